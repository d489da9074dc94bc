"What each field of `Lattice` means, as seen from outside a run."

import numpy as np
import pytest
from lattice_runs import Watched
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from inherit_nb import Lattice
from inherit_nb.lattice.parameters import CHANGEABLE

TESTED = set()
BASE = {"size": 12, "sweeps": 400, "sample_every": 1, "start_occupancy": 0.5}
STILL = {"start_occupancy": 1, "mortality": 0}  # a full lattice, so nobody is born


def means(*fields):
    "Mark a test as showing what these fields mean."
    TESTED.update(fields)
    return lambda test: test


def run(until=None, seed=0, **fields):
    simulation = Watched(Lattice(**BASE | fields), seed, count_visits=True)
    simulation.advance(simulation.condition.sweeps if until is None else until)
    return simulation


def living(simulation, table):
    world = simulation.world
    return getattr(world, table)[world.energy > 0, : 2 * simulation.condition.bins**2]


def visited_once(action, **fields):
    "The energy, resource and learned value on a site that has had one visit, at which it took this action."
    simulation = run(1, **STILL | fields)
    world = simulation.world
    site = np.flatnonzero((simulation.extra.visits.sum(1) == 1) & world.learned[:, :, action].any(1))[0]
    return world.energy[site], world.resource[site], world.learned[site].sum()


@means("size", "start_occupancy", "start_energy", "start_resource")
def test_the_start():
    world = run(0, size=40, start_occupancy=0.7, start_energy=2.5, start_resource=0.3).world
    assert len(world.energy) == 1600 and set(world.energy) == {0, 2.5} and set(world.resource) == {0.3}
    assert np.mean(world.energy > 0) == approx(0.7, abs=0.04)


@means("sweeps", "sample_every")
def test_the_length_of_a_run_and_its_samples():
    assert run(**STILL, sweeps=7, start_energy=4).extra.all_visits.sum() == 7 * 144
    assert_array_equal(run(sample_every=50).samples, run().samples[::50])


@means("regrowth")
def test_regrowth():
    assert run(3, regrowth=0.1, start_resource=0, harvest_size=0).world.resource == approx(0.3)


@means("mortality")
def test_mortality_is_a_chance_at_each_visit():
    simulation = run(5, size=40, start_occupancy=1, mortality=0.1)
    deaths = simulation.world.counts[2]
    assert deaths / (deaths + simulation.extra.all_visits.sum()) == approx(0.1, abs=0.015)


@means("rest_cost", "harvest_cost", "divide_cost", "harvest_size", "max_energy", "learning_rate")
def test_what_each_action_costs_and_teaches():
    assert visited_once(0, rest_cost=0.3) == approx((1.2, 1, 0.2 * -0.3))
    assert visited_once(1, harvest_cost=0.3) == approx((1.7, 0.5, 0.2 * 0.2))
    assert visited_once(2, divide_cost=0.3) == approx((1.2, 1, 0.2 * -0.3))
    assert visited_once(1, harvest_size=0.9) == approx((2.32, 0.1, 0.2 * 0.82))
    assert visited_once(1, max_energy=1.6) == approx((1.6, 0.5, 0.2 * 0.1))
    assert visited_once(1, learning_rate=0.7) == approx((1.92, 0.5, 0.7 * 0.42))


@means("death_penalty")
def test_starving_is_punished():
    world = run(1, **STILL, start_energy=0.01, death_penalty=3, engine="plain").world
    assert world.learned.min() == approx(0.2 * (-0.01 - 3))


@means("child_share", "birth_bonus", "birth_threshold")
def test_a_birth():
    rich = {"size": 40, "start_occupancy": 0.1, "start_energy": 3, "mortality": 0, "writeback": 0}
    world = (simulation := run(1, **rich, child_share=0.25, birth_bonus=5)).world
    visits, alive = simulation.extra.visits.sum(1), world.energy > 0
    parents = (visits == 1) & (world.learned[:, :, 2].max(1) > 0) & alive
    assert parents.any() and world.energy[parents] == approx(0.75 * 2.88)
    assert world.learned[parents].max(axis=(1, 2)) == approx(0.2 * (5 - 0.12))
    assert np.isclose(world.energy[(visits == 0) & alive], 0.25 * 2.88).any()
    births = [run(1, **rich, harvest_size=0, birth_threshold=x).world.counts[1] for x in (2.87, 2.89)]
    assert births[0] > births[1] == 0


@means("bins")
def test_bins_divide_energy_and_resource():
    visits = run(1, **STILL, bins=5, start_resource=0.5, regrowth=0).extra.all_visits.reshape(2, 5, 5)
    assert np.unravel_index(visits.argmax(), visits.shape) == (1, 1, 2)


@means("exploration")
@pytest.mark.parametrize("exploration", [0, 0.6])
def test_exploration(exploration):
    costs = {"rest_cost": 0, "harvest_cost": 0.01, "divide_cost": 0.01, "harvest_size": 0}
    simulation = run(0, **STILL, **costs, exploration=exploration, learning_rate=0)
    simulation.world.learned[:, :, 0] = 1  # everyone prefers to rest, which is free
    simulation.advance(50)
    others = (1.5 - simulation.world.energy).mean() / 0.01 / 50
    assert others == approx(2 / 3 * exploration, abs=0.02)


@means("stop")
def test_stop():
    assert [run(**STILL, stop=stop).t for stop in ("established", None)] == [4, 400]


@means("engine")
def test_the_plain_engine_makes_no_batches():
    fast, plain = (run(engine=engine) for engine in ("fast", "plain"))
    assert fast._batches.records["E"].any() and plain._batches is None
    assert_array_equal(fast.samples, plain.samples)


def only_step(**fields):
    "The step of a run's first update, which is all that anyone has inherited just after it."
    sweep = int(run(quota=1, **fields).updates()[0, 0])
    tables = living(run(sweep + 1, quota=1, **fields), "inherited")
    return tables[norm(tables, axis=(1, 2)).argmax()]


@means("writeback", "step_norm", "norm_cap")
def test_the_size_of_a_step():
    lesson = only_step()
    assert norm(lesson) > 0.05
    assert_allclose(only_step(writeback=0.25), 0.25 * lesson)
    assert_allclose(only_step(step_norm=3), 3 * lesson / norm(lesson))
    assert_allclose(only_step(norm_cap=0.05), 0.05 * lesson / norm(lesson))
    assert_array_equal(only_step(norm_cap=9), lesson)
    without = run(writeback=0)
    assert not without.world.inherited.any() and living(without, "learned").any()


@means("direction")
def test_the_direction_of_a_step():
    lesson, rotated, shuffled, isotropic = (
        only_step(direction=d) for d in ("directed", "rotated", "shuffled", "isotropic")
    )
    assert not np.allclose(rotated, lesson) and not np.allclose(abs(shuffled), abs(lesson))
    assert_allclose(norm(rotated, axis=1), norm(lesson, axis=1))
    assert_array_equal(np.sort(abs(shuffled), None), np.sort(abs(lesson), None))
    assert isotropic.all() and norm(isotropic) == approx(norm(lesson))


@means("bounds")
def test_bounds():
    free, bounded = run().world.inherited, run(bounds=(-0.02, 0.05)).world.inherited
    assert free.min() < -0.02 <= bounded.min() < -0.015 and 0.02 < bounded.max() <= 0.05 < free.max()


@means("quota", "cutoff", "releases")
def test_allocation():
    free = run().updates()
    assert_array_equal(run(quota=20).updates(), free[:20])
    cutoff = int(free[20, 0])
    assert_array_equal(run(cutoff=cutoff).updates(), free[free[:, 0] < cutoff])
    sweeps = run(quota=11, releases=[150, 0]).updates()[:, 0]
    assert (sum(sweeps < 150), len(sweeps)) == (5, 11)


@means("newborn", "newborn_learning_rate")
def test_treated_children():
    kept, erased = (
        run(100, quota=5, start_energy=2.5, newborn=n, newborn_learning_rate=0) for n in ("keep", "erase")
    )
    for simulation, start in (kept, lambda g: g), (erased, lambda g: g.mean(2, keepdims=True) + 0 * g):
        treated = simulation.world.treated[simulation.world.energy > 0] > 0
        g, theta = living(simulation, "inherited"), living(simulation, "learned")
        assert g[treated].any()
        assert_allclose(theta[treated], start(g[treated]), atol=1e-15)  # they have learned nothing
        assert (theta != g)[~treated].any()


@means("mutation", "mutate")
def test_mutation():
    rich = {"size": 30, "start_occupancy": 0.1, "start_energy": 3, "writeback": 0, "mutation": 0.03}
    everywhere, visited = (living(run(1, **rich, mutate=where), "inherited") for where in ("all", "visited"))
    children = everywhere[everywhere.any((1, 2))]
    assert children.all() and children.std() == approx(0.03, rel=0.05)
    assert 1 <= visited.any(2).sum(1).max() <= 4 and not visited[:, :32].any()


LATER = {
    **dict.fromkeys(CHANGEABLE, 0.3),
    **{"birth_threshold": 3, "direction": "rotated", "mutate": "visited"},
}


@means("changes")
@pytest.mark.parametrize("field", CHANGEABLE)
def test_a_change_acts_as_the_field_does(field):
    "Nothing that is random is used up in sweep 0, so a change at sweep 1 must do what the field does."
    base, new = BASE | {"mutation": 0.01, "start_energy": 1}, {field: LATER[field]}
    changed, restarted = run(1, **base, changes={1: new}), run(0, **base | new)
    for ours, theirs in zip(
        [*restarted.world, restarted.extra.visits], [*changed.world, changed.extra.visits]
    ):
        ours[:] = theirs
    restarted.t, restarted.samples = 1, changed.samples.copy()
    for simulation in changed, restarted:
        simulation.advance(400)
    assert_array_equal(changed.world.energy, restarted.world.energy)
    assert_array_equal(changed.world.inherited, restarted.world.inherited)
    assert_array_equal(changed.samples, restarted.samples)


def test_a_change_lasts_until_the_next_change_of_its_field():
    changes = {2: {"regrowth": 0.1}, 3: {"mortality": 0}, 5: {"regrowth": 0.001}}
    resource = run(7, regrowth=0.01, start_resource=0, harvest_size=0, changes=changes).world.resource
    assert resource == approx(2 * 0.01 + 3 * 0.1 + 2 * 0.001)


def test_a_run_may_use_many_directions():
    def scaling(factor):
        def scaled(step, rng):
            step *= factor

        return scaled

    changes = {
        100: {"direction": scaling(2.0)},
        200: {"direction": "rotated"},
        300: {"direction": scaling(3.0)},
    }
    sweeps, norms = run(step_norm=0.1, changes=changes).updates().T
    assert_allclose(norms, np.array([0.1, 0.2, 0.1, 0.3])[(sweeps // 100).astype(int)])
    assert sweeps.max() > 300


def test_reset_inherited_wipes_the_inherited_tables_once():
    reset = {200: {"reset_inherited": True}}
    before, after = (run(until, changes=reset, cutoff=200) for until in (200, 201))
    assert living(before, "inherited").any() and not after.world.inherited.any()
    assert abs(living(after, "learned")).sum() > 0.9 * abs(living(before, "learned")).sum()
    paused = run(300, changes=reset)
    paused.advance(301)
    assert_array_equal(paused.world.inherited, run(301, changes=reset).world.inherited)
    assert living(paused, "inherited").any((1, 2)).sum() > 10


LEADER = Lattice(**BASE, direction="isotropic", step_norm=0.02, quota=24, releases=[0, 150])


@means("leader", "yoke")
@pytest.mark.parametrize(("yoke", "timed", "sized"), [("both", 1, 1), ("timing", 1, 0), ("norm", 0, 1)])
def test_what_is_taken_from_a_leader(yoke, timed, sized):
    follower = run(leader=LEADER, yoke=yoke)
    (sweeps, norms), (led_sweeps, led_norms) = follower.updates().T, run(**dict(LEADER)).updates().T
    assert len(sweeps) == len(led_sweeps) == 24
    assert (sweeps >= led_sweeps).all() == timed
    assert np.allclose(norms, led_norms) == sized
    if not sized:
        assert norms[0] == run().updates()[0, 1]


def test_updates_that_a_follower_misses_are_unmet():
    result = Lattice(**BASE | {"sweeps": 100}, leader=LEADER).run(0)
    assert (result["updates"], result["unmet"]) == (12, 12)


@means("leader_seed_offset")
def test_the_leader_may_have_another_seed():
    leader = Lattice(**BASE, quota=10)
    norms = run(seed=2, leader=leader, yoke="norm", leader_seed_offset=5).updates()[:, 1]
    assert_allclose(norms, run(seed=7, quota=10).updates()[:, 1])
    assert not np.allclose(norms, run(seed=2, quota=10).updates()[:, 1])


def measured(seed=0, **fields):
    return Lattice(**BASE | fields).run(seed)


@means("types", "start_shares")
def test_a_birth_follows_the_parents_type():
    types = {"darwin": {"writeback": 0}, "lamarck": {}}
    assert measured(types=types)["updates"] == 0  # all are of the first type
    simulation = run(types=types, start_shares={"darwin": 0.5, "lamarck": 0.5}, sweeps=100)
    kinds, has_inherited = living_types(simulation), living(simulation, "inherited").any((1, 2))
    assert has_inherited[kinds == 1].any() and not has_inherited[kinds == 0].any()
    shares = measured(size=40, sweeps=1, types=types, start_shares={"darwin": 0.8, "lamarck": 0.2})
    assert shares["type_share"][0] == approx([0.8, 0.2], abs=0.04)


def living_types(simulation):
    return simulation.column("type")[simulation.world.energy > 0]


@means("introduce")
def test_an_introduction_comes_after_the_sample():
    types, introduce = {"a": {}, "b": {}, "c": {}}, {2: {"b": 0.3, "c": 0.5}}
    shares = measured(**STILL, size=40, sweeps=4, types=types, introduce=introduce)["type_share"]
    assert list(shares[2]) == [1, 0, 0] and shares[3] == approx([0.2, 0.3, 0.5], abs=0.04)


@means("evolve")
def test_traits_mutate_at_birth():
    rich = {"size": 40, "start_occupancy": 0.1, "start_energy": 3, "writeback": 0.5, "mortality": 0}
    evolve = {"writeback": 0.05, "marker": 0.1, "learning_rate": 0.01}
    simulation, found = run(1, **rich, evolve=evolve), measured(**rich, sweeps=1, evolve=evolve)
    for trait, start in {"writeback": 0.5, "marker": 0.5, "learning_rate": 0.2}.items():
        values = simulation.column(trait)[simulation.world.energy > 0]
        assert np.sqrt(np.mean((values[values != start] - start) ** 2)) == approx(evolve[trait], rel=0.3)
        assert found[f"mean_{trait}"] == approx([start, values.mean()])
        assert found[f"sd_{trait}"] == approx([0, values.std()])


@means("writeback_cost")
def test_the_child_pays_for_writeback():
    rich = {"size": 40, "start_occupancy": 0.1, "start_energy": 3, "mortality": 0}
    energy = run(1, **rich, writeback=0.5, writeback_cost=0.4).world.energy
    assert np.isclose(energy, 1.44 * 0.8).any() and np.isclose(energy, 1.44).any()


@means("switching")
def test_switching_flips_with_the_chance_that_its_duration_gives():
    def resource(world):
        return world.resource[0]

    fields = {**STILL, "size": 3, "start_resource": 0, "harvest_size": 0, "regrowth": 0, "sweeps": 2000}
    free = dict.fromkeys(["rest_cost", "harvest_cost", "divide_cost"], 0)
    switching = {"duration": 10, "fields": {"regrowth": 1e-4}}
    switched = np.diff(measured(**fields, **free, switching=switching, record=resource)["resource"]) > 0
    assert np.diff(switched).mean() == approx(1 / 10, abs=0.02) and switched.mean() == approx(0.5, abs=0.1)


@means("landscape")
def test_a_landscape_scales_regrowth_by_row_and_column():
    factors = np.arange(144).reshape(12, 12) / 10
    resource = run(2, landscape=factors, start_resource=0, harvest_size=0).world.resource
    assert_allclose(resource.reshape(12, 12), np.minimum(1, 2 * 0.06 * factors))


@means("neighbourhood")
def test_a_random_neighbourhood_has_no_geometry():
    def share_nearby(neighbourhood):
        rows_apart = (run(0, neighbourhood=neighbourhood).world.neighbours // 12).T - np.arange(144) // 12
        return np.isin(rows_apart % 12, [11, 0, 1]).mean()

    assert share_nearby("moore") == 1 and share_nearby("random") == approx(0.25, abs=0.07)


@means("lesson")
def test_a_lesson_is_sized_and_directed_as_any_step():
    def harvest_more(step, parent, rng):
        step[70, 1] = 2.0

    step, rotated = (
        only_step(lesson=harvest_more, step_norm=0.3, direction=d) for d in ("directed", "rotated")
    )
    assert step[70, 1] == approx(0.3) and np.count_nonzero(step) == 1
    assert norm(rotated[70]) == approx(0.3) and np.count_nonzero(rotated) == 3


@means("choose", "learn", "record")
def test_a_users_choice_and_update():
    rules = {"choose": lambda rest, harvest, divide, u: 1, "learn": lambda value, reward, rate: reward + rate}
    assert visited_once(1, **rules) == approx((1.92, 0.5, 0.42 + 0.2))
    assert set(measured(**STILL, **rules, sweeps=5, record="harvest_share")["harvest_share"][1:]) == {1}


@means("start_value")
def test_a_start_value_fills_both_tables():
    table = np.arange(384.0).reshape(128, 3)
    for name in "inherited", "learned":
        assert (living(run(0, start_value=-0.04), name) == -0.04).all()
        assert (living(run(0, start_value=table), name) == table).all()


@means("start_from", "start_with", "start_seed")
def test_a_start_carries_over_the_world_or_only_the_tables():
    earlier = run(seed=3, quota=9, newborn="erase")
    fields = {"start_from": earlier.condition, "start_seed": 3, "start_occupancy": 0.25}
    whole, garden = run(0, **fields), run(0, **fields, start_with="tables", size=20)
    for name in "energy", "resource", "inherited", "vacancies":
        assert_array_equal(getattr(whole.world, name), getattr(earlier.world, name))
    assert_array_equal(living(whole, "learned"), living(earlier, "learned"))
    assert_array_equal(whole.column("born"), earlier.column("born") - 400)
    assert whole.ledger["updates"] == 0 and not whole.world.treated.any() and earlier.world.treated.any()
    assert_array_equal(living(garden, "learned"), living(garden, "inherited"))
    donors = {table.tobytes() for table in living(earlier, "inherited")}
    assert len({table.tobytes() for table in living(garden, "inherited")} & donors) > 1
    assert {table.tobytes() for table in living(garden, "inherited")} <= donors
    assert set(garden.world.energy) == {0, 1.5}


@means("environment")
def test_a_wandering_field_is_a_change_at_every_sweep():
    wandering = {"harvest_cost": {"sd": 0.1, "duration": 5}}
    path = measured(environment=wandering)["harvest_cost_in_force"]
    assert path.min() == 0 and len(set(path)) > 200  # clipped to the field's range
    changes = {t: {"harvest_cost": path[t]} for t in range(1, 400)}
    expected = run(30, harvest_cost=path[0], changes=changes).world.energy
    assert_array_equal(run(30, environment=wandering).world.energy, expected)
    assert_array_equal(
        run(30, environment={"harvest_cost": lambda sweeps, rng: path[:sweeps]}).world.energy, expected
    )


@means("learning_cost")
def test_learning_makes_every_action_dearer():
    assert visited_once(0, learning_cost=0.5, learning_rate=0.4) == approx((1.26, 1, 0.4 * -0.24))


@means("discount")
def test_the_next_state_counts():
    idle = {
        "rest_cost": 0,
        "harvest_cost": 0,
        "divide_cost": 0,
        "harvest_size": 0,
    }  # so the state never changes
    simulation = run(1, **STILL, **idle, start_value=1.0, discount=0.5)
    once = simulation.extra.visits.sum(1) == 1
    assert living(simulation, "learned")[once].min(axis=(1, 2)) == approx(1 + 0.2 * (0.5 - 1))


@means("fading")
def test_lessons_fade_once_no_more_are_written():
    kept, faded = (
        abs(
            living(run(1500, sweeps=1500, regrowth=0.1, mortality=0.01, cutoff=300, fading=phi), "inherited")
        ).max()
        for phi in (0, 0.9)
    )
    assert faded < 0.01 * kept


@pytest.mark.slow  # so that it does not get in the way of trying out a new field
def test_every_field_has_a_test_of_its_meaning():
    assert not set(Lattice.model_fields) - TESTED, "add a test to this file, marked with @means"
