"Starts, wandering worlds and counts: the checks that need no reference, and the work that arms share."

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lattice_runs import Watched
from scipy import stats

from inherit_nb import (
    InputError,
    Lattice,
    RunError,
    around,
    conditions,
    contrast,
    endpoints,
    grid,
    load,
    merge,
    robustness,
    save,
    simulate,
    trace,
    verify,
)
from inherit_nb.lattice.simulation import Simulation

ADAPTED = Lattice(size=10, sweeps=1000, start_value=-0.04)
LATER = Lattice(size=10, sweeps=1000, start_from=ADAPTED)


def test_a_start_and_the_same_fields_are_one_long_run():
    def ages(condition, seeds):
        return [condition.replace(record="mean_energy").run(seed)["mean_energy"][-1] for seed in seeds]

    whole = ages(ADAPTED.replace(sweeps=2000), range(100, 200))
    assert stats.ks_2samp(ages(LATER, range(100)), whole).pvalue > 0.01
    assert (
        stats.ks_2samp(ages(LATER.replace(start_with="tables", sweeps=200), range(100)), whole).pvalue < 0.01
    )


def test_a_start_value_is_the_same_as_taking_it_from_every_reward():
    def richer(value, reward, rate):
        return value + rate * (reward + 0.04 - value)

    def births(**fields):
        return [Lattice(size=10, sweeps=600, writeback=0, **fields).run(seed)["births"] for seed in range(40)]

    lowered = births(start_value=-0.04)
    assert (
        stats.ttest_ind(lowered, births(learn=richer)).pvalue
        > 0.01
        > stats.ttest_ind(lowered, births()).pvalue
    )


def test_the_second_part_has_random_numbers_of_its_own_which_arms_share():
    keys = [
        Simulation(c, 3).key
        for c in (ADAPTED, LATER, LATER.replace(quota=5), LATER.replace(start_from=LATER))
    ]
    assert keys[1] == keys[2] and len(set(keys)) == 3


def test_types_and_traits_are_carried_over_by_name():
    types, halves = {"a": {}, "b": {"writeback": 0.3}}, {"a": 0.5, "b": 0.5}
    first = ADAPTED.replace(types=types, start_shares=halves, evolve={"writeback": 0.05, "exploration": 0.01})
    earlier = Simulation(first, 1)
    earlier.advance(1000)
    alive, was_b = earlier.world.energy > 0, earlier.column("type") == 1
    assert 0 < was_b[alive].mean() < 1
    later = LATER.replace(
        start_from=first, types=dict(reversed(types.items())), evolve={"writeback": 0.05, "marker": 0.05}
    )
    kept = Simulation(later, 1)
    np.testing.assert_array_equal(kept.column("type") == 0, was_b)
    np.testing.assert_array_equal(kept.column("writeback")[alive], earlier.column("writeback")[alive])
    assert set(kept.column("exploration")) == {0.05} and set(kept.column("marker")[alive]) == {0.3, 1}
    dealt = Simulation(
        later.replace(types={"c": {"writeback": 0.6}, "d": {}}, start_shares={"c": 0.5, "d": 0.5}), 1
    )
    expected = np.where(dealt.column("type") == 0, 0.6, earlier.column("writeback"))
    np.testing.assert_array_equal(dealt.column("writeback")[alive], expected[alive])


@pytest.mark.parametrize("first", ["a", "x"])
@pytest.mark.parametrize("dealt", [True, False])
def test_a_type_that_sets_a_trait_anew_sets_it_for_all_its_members(first, dealt):
    halves, evolve = {"a": 0.5, "x": 0.5}, {"writeback": 0}
    earlier = ADAPTED.replace(types={"a": {}, "x": {}}, start_shares=halves, evolve=evolve)
    types = {first: {}} | {"a": {}, "x": {"writeback": 0}}
    run = Simulation(
        LATER.replace(start_from=earlier, types=types, start_shares=halves if dealt else {}, evolve=evolve), 1
    )
    alive = run.world.energy > 0
    is_x = run.column("type")[alive] == list(types).index("x")
    assert 0 < is_x.mean() < 1
    np.testing.assert_array_equal(run.column("writeback")[alive], np.where(is_x, 0, 1))


def test_a_table_with_labelled_actions_is_placed_by_them():
    labelled = pd.DataFrame({"harvest": 0.1, "divide": 0.2, "rest": 0.0}, index=range(128))
    for table in labelled, xr.DataArray(labelled, dims=("state", "action")).T:
        condition = Lattice(start_value=table, record={"z": {"measure": "price", "weights": table}})
        assert condition.start_value[0] == condition.record["z"]["weights"][0] == (0, 0.1, 0.2)


def test_a_measure_sees_the_fields_of_each_type():
    def frailty(world):
        return np.nanmean(world.mortality)

    types, halves = {"a": {"mortality": 0.001}, "b": {"mortality": 0.003}}, {"a": 0.5, "b": 0.5}
    run = ADAPTED.replace(types=types, start_shares=halves, record=frailty).run(0)
    np.testing.assert_allclose(run["frailty"], run["type_share"] @ [0.001, 0.003])


def test_sides_that_are_named_by_their_fields_are_followed_next_door():
    pair = grid(ADAPTED, writeback=[1, 0])
    births = simulate(around(pair, "writeback"), range(4), progress=False).births
    by_field, by_label = robustness(births, {"writeback": 1}, {"writeback": 0}), robustness(births, *pair)
    assert by_field.table.estimate.notna().all() and by_field.table.equals(by_label.table)


def test_a_count_converts_exactly_that_many():
    arrivals = {0: {"b": {"count": 5}}, 600: {"b": {"count": 999}}}
    found = LATER.replace(types={"a": {}, "b": {}}, introduce=arrivals).run(0)
    np.testing.assert_array_equal(found["converted"], [[0, 5], [0, round(100 * found["occupancy"][3])]])


def test_a_birth_uses_the_parents_mutation():
    run = Watched(Lattice(size=10, sweeps=200, writeback=0, evolve={"mutation": 0.1}), 0)
    while not (births := run.world.counts[1]):
        run.advance(run.t + 1)
    assert births and run.column("mutation").any() and not run.world.inherited.any()
    run.advance(200)
    assert run.world.inherited.any()


def test_each_field_of_each_seed_wanders_in_its_own_way():
    how, base = {"sd": 0.01, "duration": 50}, Lattice(size=3, sweeps=400, sample_every=1)
    both = base.replace(environment={"regrowth": how, "harvest_cost": how})
    path = both.run(0)["harvest_cost_in_force"]
    np.testing.assert_array_equal(
        base.replace(environment={"harvest_cost": how}, quota=3).run(0)["harvest_cost_in_force"], path
    )
    assert not np.allclose(both.run(0)["regrowth_in_force"] - 0.06, path - 0.08)
    assert not np.allclose(both.run(1)["harvest_cost_in_force"], path)
    switching = base.replace(switching={"duration": 20, "fields": {"regrowth": 0.1}}).run(0)
    np.testing.assert_array_equal(switching["regrowth_in_force"], np.where(switching["switched"], 0.1, 0.06))
    with pytest.raises(RunError, match="environment: regrowth"):
        base.replace(environment={"regrowth": lambda sweeps, rng: np.full(sweeps, -1.0)}).run(0)


@pytest.mark.parametrize("remote", [False, True])
def test_arms_make_their_warm_up_once(remote, monkeypatch):
    started, original = [], Simulation.__init__
    Lattice().prepare()
    monkeypatch.setattr(
        Simulation,
        "__init__",
        lambda run, c, seed, *a, **k: started.append((c.sweeps, seed)) or original(run, c, seed, *a, **k),
    )
    arms = grid(LATER.replace(sweeps=200), regrowth=[0.04, 0.05, 0.06, 0.07])
    others = grid(LATER.replace(sweeps=200, start_from=ADAPTED.replace(sweeps=800)), quota=[1, 2, 3, 4])
    mixed = {
        f"{i} {j}": c
        for i, pair in enumerate(zip(arms.values(), others.values()))
        for j, c in enumerate(pair)
    }
    with ThreadPoolExecutor(3) as threads:
        simulate(mixed, range(5), workers=3, executor=threads if remote else None, progress=False)
    assert sorted(one for one in started if one[0] > 200) == [
        (n, seed) for n in (800, 1000) for seed in range(5)
    ]


def seasons(sweeps, rng):
    return 0.06 + 0.01 * (np.arange(sweeps) // 100 % 2)


def test_it_all_works_through_the_rest_of_the_package(tmp_path):
    base = LATER.replace(
        start_seed=7,
        types={"a": {}, "b": {"mortality": 0.003}},
        introduce={0: {"b": {"count": 9}}},
        record="price",
    )
    base = base.replace(environment={"harvest_cost": {"sd": 0.01, "duration": 50}, "regrowth": seasons})
    design = grid(
        base,
        **{
            "start_from.sweeps": [600, 1000],
            "introduce.0.b.count": [3],
            "environment.harvest_cost.sd": [0.02],
        },
    )
    save(
        merge([simulate(design, seeds, progress=False, workers=1) for seeds in ([0], [1, 2])]),
        tmp_path / "cube.nc",
    )
    cube, (first, second) = load(tmp_path / "cube.nc"), design
    assert conditions(cube, seasons=seasons) == design and (cube.converted.sum("type") == 3).all()
    assert verify(cube, 2, progress=False, workers=1, seasons=seasons)
    np.testing.assert_array_equal(trace(design[first], 1).price, cube.price.sel(run=1, condition=first))
    assert "one starting population" in contrast(endpoints(cube).auc, first, second).caution


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"start_value": float("nan")}, "start_value"),
        ({"start_value": -1, "bounds": (-0.5, 0.5)}, "within the bounds"),
        ({"start_with": "tables"}, "need a start_from"),
        ({"start_from": {"bins": 4}, "start_with": "tables"}, "bins must be 4"),
        ({"start_from": {"qouta": 4}}, "start_from: unknown field 'qouta'"),
        ({"start_from": {}, "bounds": (-1, 1)}, "own bounds"),
        ({"start_from": {"types": {"a": {}}}, "types": {"b": {}}}, "a of start_from is missing"),
        ({"types": {"a": {}}, "introduce": {0: {"a": {"count": -1}}}}, "introduce: 0: a: count"),
        ({"types": {"a": {}}, "introduce": {0: {"a": {"number": 1}}}}, "expected a chance, or"),
        ({"evolve": {"mutation": 0.1}, "bounds": (-1, 1)}, "cannot evolve under bounds"),
        (
            {"environment": {"mutation": {"sd": 1, "duration": 9}}, "bounds": (-1, 1)},
            "bounds need mutation=0",
        ),
        ({"record": {"x": {"measure": "mean_age", "per": "type"}}}, "there are no types"),
    ],
)
def test_bad_values_are_refused_by_name(fields, words):
    with pytest.raises(InputError, match=words):
        Lattice(**fields)
