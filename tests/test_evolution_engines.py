"Types, traits, switching, space and users' rules: both engines agree, and the rules are the stated ones."

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lattice_runs import Watched, difference
from numpy.testing import assert_allclose, assert_array_equal

from inherit_nb import InputError, Lattice
from inherit_nb.lattice.extensions.records import BIRTH, CONVERSION

SMALL = Lattice(size=10, sweeps=400, sample_every=50, start_occupancy=0.5, mortality=0.005)
HALVES = {"a": 0.5, "b": 0.5}
OTHER_LIFE = {
    "exploration": 0.2,
    "birth_bonus": 0.5,
    "child_share": 0.4,
    "mortality": 0.01,
    "harvest_size": 0.3,
}
OTHER_LIFE |= {"rest_cost": 0.02, "harvest_cost": 0.06, "divide_cost": 0.3}
ENGINES = pytest.mark.parametrize("engine", ["fast", "plain"])


def finished(c, seed=0, pauses=(), **options):
    run = Watched(c, seed, **options)
    for until in *pauses, c.sweeps:
        run.advance(until)
    return run


def greedy(rest, harvest, divide, u):
    if u < 0.3:
        return int(u * 10)
    return 0 if rest > max(harvest, divide) else 1 if harvest >= divide else 2


def pessimist(value, reward, rate):
    return value + (rate if reward < value else rate / 2) * (reward - value)


def from_neighbour(step, parent, rng):
    for s in range(len(step)):
        for a in range(3):
            step[s, a] = parent.writeback * (parent.neighbour[s, a] - parent.inherited[s, a])
    step[0, 0] += 1e-3 * rng.random() + 1e-6 * parent.age + 1e-4 * parent.energy


def one_of(*choices):
    return st.sampled_from(choices)


PARTS = st.tuples(
    one_of(*({"size": size} for size in (10, 3, 4, 17))),
    one_of(
        {},
        {"types": {"a": {}, "b": OTHER_LIFE}, "introduce": {3: {"b": {"count": 20}}}},
        {
            "types": {"a": {"writeback": 0, "mutation": 0.02}, "b": {"direction": "rotated"}},
            "start_shares": HALVES,
        },
        {
            "types": {"a": {}, "b": {"learning_rate": 0.6, "step_norm": 0.2}},
            "introduce": {0: {"b": 0.3}, 77: HALVES},
        },
        {
            "types": {"a": {"mutation": 0.02, "mutate": "visited"}, "b": {"lesson": from_neighbour}},
            "start_shares": HALVES,
        },
    ),
    one_of(
        {},
        {"evolve": {"writeback": 0.3, "marker": 0.3}},
        {"evolve": {"learning_rate": 0.2}},
        {"evolve": {"exploration": 0.1, "mutation": 0.01, "birth_bonus": 0.2, "mutation_marker": 0.1}},
    ),
    one_of({}, {}, {"start_value": -0.04}, {"start_from": "world"}, {"start_from": "tables"}),
    one_of({}, {"writeback_cost": 0.4}, {"quota": 15}, {"neighbourhood": "random"}, {"landscape": True}),
    one_of(
        {},
        {
            "environment": {
                "harvest_cost": {"sd": 0.05, "duration": 5},
                "mortality": {"sd": 0.01, "duration": 1},
            }
        },
        {"switching": {"duration": 9, "fields": {"harvest_cost": 0.2, "direction": "isotropic"}}},
        {"switching": {"duration": 5, "fields": {"learning_rate": 0.7}}, "changes": {40: {"regrowth": 0.1}}},
    ),
    one_of({}, {"choose": greedy}, {"learn": pessimist}, {"choose": greedy, "learn": pessimist}),
    one_of({}, {"record": ["early_reward", "price"]}),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(PARTS, st.integers(0, 1000))
def test_the_engines_agree_wherever_a_run_is_paused(parts, seed):
    fields = {name: value for part in parts for name, value in part.items()}
    if "landscape" in fields:
        fields["landscape"] = np.random.default_rng(seed).uniform(0, 3, (fields["size"],) * 2)
    if "start_from" in fields:
        earlier = SMALL.replace(size=fields["size"], sweeps=100, evolve={"writeback": 0.1}, engine="plain")
        fields |= {"start_from": earlier, "start_with": fields["start_from"], "start_occupancy": 0.25}
    try:
        c = SMALL.replace(sweeps=200, **fields)
    except InputError:
        assume(False)
    fast = finished(c, seed)
    plain = finished(c.replace(engine="plain"), seed, pauses=(1, 77, 130))
    assert fast.take_events().tobytes() == plain.take_events().tobytes()
    assert difference(fast, plain) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"types": {"a": {}, "b": {}}, "start_shares": HALVES, "introduce": {99: {"b": 0.5}}},
        {"evolve": {"writeback": 0, "learning_rate": 0}},
        {"evolve": {"marker": 0.2}},
        {"landscape": np.ones((10, 10))},
        {"switching": {"duration": 3, "fields": {"harvest_cost": 0.08}}},
        {"record": ["early_reward", "price"]},
        {"environment": {"harvest_cost": {"sd": 0, "duration": 5}}},
        {"evolve": {"exploration": 0, "mutation": 0, "birth_bonus": 0, "exploration_marker": 0.3}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_an_idle_extension_changes_nothing(fields):
    base = SMALL.replace(writeback=0.7, direction="rotated", mutation=0.001, mortality=0.001)
    without, idle = finished(base), finished(base.replace(**fields))
    assert without.population > 10
    assert_array_equal(idle.world.energy, without.world.energy)
    assert_array_equal(idle.world.inherited, without.world.inherited)


@ENGINES
def test_a_type_that_everyone_has_is_the_same_as_its_fields(engine):
    own = {"writeback": 0.5, "direction": "rotated", "norm_cap": 0.1, "mutation": 0.002, "learning_rate": 0.4}
    own |= OTHER_LIFE | {"mortality": 0.004}
    base = SMALL.replace(engine=engine, writeback_cost=0.2)
    typed = base.replace(types={"a": {}, "b": own}, start_shares={"b": 1}, changes={9: {"writeback": 0.1}})
    assert_array_equal(finished(typed).world.inherited, finished(base.replace(**own)).world.inherited)


def test_switching_at_every_sweep_is_a_list_of_changes():
    base, other = SMALL.replace(sweeps=100), {"regrowth": 0.2, "learning_rate": 0.5}
    changes = {t: {"regrowth": 0.06, "learning_rate": 0.2} if t % 2 else other for t in range(1, 100)}
    switching = finished(base.replace(switching={"duration": 1, "fields": other}))
    assert_array_equal(switching.world.energy, finished(base.replace(**other, changes=changes)).world.energy)


@ENGINES
def test_the_child_alone_pays_the_cost_of_its_parents_writeback(engine):
    free = dict.fromkeys(
        ["rest_cost", "harvest_cost", "divide_cost", "mortality", "regrowth", "start_resource"], 0
    )
    c = SMALL.replace(**free, engine=engine, start_energy=3, start_occupancy=0.1, child_share=0.4)
    run = finished(c.replace(writeback=0.5, evolve={"writeback": 0.3}, writeback_cost=0.2))
    alive = run.world.energy > 0
    children = alive & (run.column("founder") == 0)  # each founder can afford one child, and no child any
    assert children.sum() > 3 and len(set(run.column("writeback")[children])) > 3
    assert_allclose(run.world.energy[children], 0.4 * 3 * (1 - 0.2 * 0.5))
    assert_allclose(run.world.energy[alive & ~children], 0.6 * 3)


def test_a_step_uses_the_parents_writeback_and_not_the_childs():
    run, births = Watched(SMALL.replace(writeback=0, evolve={"writeback": 0.3}), 0), 0
    by_those_who_inherit = 0
    run.advance(SMALL.sweeps)
    writeback = np.zeros(100)
    for event in run.take_events():
        if event["what"] == BIRTH:
            births, by_those_who_inherit = (
                births + 1,
                by_those_who_inherit + (writeback[int(event["other"])] > 0),
            )
            writeback[int(event["site"])] = event["writeback"]
    assert 0 < run.ledger["updates"][0] == by_those_who_inherit < births


def test_a_childs_trait_differs_from_its_parents_by_the_stated_deviation():
    run = finished(Lattice(size=16, sweeps=2000, writeback=0.5, evolve={"marker": 0.01}))
    marker, steps = np.full(256, 0.5), []
    for event in (events := run.take_events())[events["what"] == BIRTH]:
        steps.append(event["marker"] - marker[int(event["other"])])
        marker[int(event["site"])] = event["marker"]
    assert len(steps) > 800 and np.std(steps) == pytest.approx(0.01, rel=0.1)


def test_an_introduction_comes_after_the_sample_and_gives_the_types_traits():
    types, evolve = {"a": {}, "b": {"writeback": 0.25}}, {"writeback": 0.1, "marker": 0.1}
    run = Watched(SMALL.replace(types=types, evolve=evolve, introduce={200: {"b": 1}}), 0)
    run.advance(200)
    assert not run.column("type").any()
    alive, _ = np.flatnonzero(run.world.energy), run.take_events()
    run.advance(201)
    converted = (events := run.take_events())[events["what"] == CONVERSION]
    assert_array_equal(converted["site"], alive)
    assert {tuple(event) for event in converted[["sweep", "type", "writeback", "marker"]]} == {
        (200, 1, 0.25, 0.25)
    }


def test_a_landscape_is_indexed_by_row_and_then_column():
    landscape = np.arange(9).reshape(3, 3) * 3
    c = Lattice(size=3, sweeps=1, sample_every=1, start_resource=0, start_occupancy=1, mortality=1)
    assert_allclose(
        finished(c.replace(landscape=landscape)).world.resource, np.minimum(1, 0.06 * landscape).ravel()
    )


@pytest.mark.parametrize("size", [3, 4, 12])
def test_a_random_neighbourhood_is_symmetric_and_of_eight_distinct_others(size):
    first, second = (Watched(Lattice(size=size, neighbourhood="random"), s).world.neighbours for s in (0, 1))
    for site, others in enumerate(first):
        assert len(set(others) - {site}) == 8 and all(site in first[other] for other in others)
    assert (first != second).any() == (size > 3)


def half_an_action(rest, harvest, divide, u):
    return 1.5 if u < 0.01 else 1


def blows_up(value, reward, rate):
    return np.inf if reward < -0.1 else value


def not_a_number(step, parent, rng):
    step[3, 1] = np.nan


@ENGINES
@pytest.mark.parametrize(
    "field, rule", [("choose", half_an_action), ("learn", blows_up), ("lesson", not_a_number)]
)
def test_a_senseless_answer_stops_the_run(engine, field, rule):
    with pytest.raises((ValueError, FloatingPointError), match=f"your function `{field}`"):
        finished(SMALL.replace(engine=engine, **{field: rule}))


def test_a_run_can_go_on_under_a_further_change():
    changed, run = (
        SMALL.replace(changes={120: {"learning_rate": 0.9, "direction": "rotated"}}),
        Watched(SMALL, 0),
    )
    run.advance(120)
    run.continue_under(changed)
    run.advance(SMALL.sweeps)
    assert difference(run, finished(changed)) is None
