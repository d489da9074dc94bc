"""What each of the guild's claims means.

Every check must hold on made-up runs that agree with the source, and fail on runs that contradict it.
"""

import numpy as np
import pytest
import xarray as xr

from inherit_nb.replication import guild_claims as claims
from inherit_nb.replication.claims import judge

SEEDS, NAN = 6, np.nan
ACCURACIES = (
    "own",
    "final",
    "held_out",
    "gated_held_out",
    "test_accuracy",
    "species_accuracy",
    "routed",
    "top_probability",
)
DIMS = {
    "own": ("species", "task"),
    "captured": ("species", "task"),
    "attempts": ("species", "task"),
    "hits": ("species", "task"),
    "final": ("task",),
    "test_accuracy": ("exam", "task"),
    "species_accuracy": ("exam", "species", "task"),
    "energy": ("time", "species"),
}


def runs(exam=(0, 1000), **values):
    "The same run in every seed, but for a little noise in its accuracies. A plain list goes along `species`."
    rng, data = np.random.default_rng(list(repr(values).encode())), {}
    for name, value in values.items():
        dims = DIMS.get(name, ("task",) if name.startswith("routed") else ("species",) * np.ndim(value))
        table = np.broadcast_to(np.array(value, float), (SEEDS, *np.shape(value)))
        noise = rng.normal(0, 1e-4, table.shape) if name.startswith(ACCURACIES) else 0
        data[name] = ("run", *dims), table + noise
    made = xr.Dataset(data, {"exam": list(exam)})
    return made.assign_coords({dim: range(n) for dim, n in made.sizes.items() if dim != "exam"})


def learning(agree):
    def curve(early, end):
        return runs((0, 10, 20), test_accuracy=[[0.1, 0.1], [early, early], [end, end]])

    better, worse = curve(0.8, 0.9), curve(0.7, 0.8)
    return {
        "G7, fresh": better if agree else worse,
        "G7, warm": worse if agree else better,
        "SGD 0.64": curve(0.90, 0.961) if agree else curve(0.95, 0.90),
        "Adam 0.001": curve(0.80, 0.94),
        "Adam 0.003": curve(0.85, 0.95),
        "Adam 0.01": curve(0.93, 0.96),
    }


def speciation(agree):
    def structure(spread):
        return dict.fromkeys(claims.STRUCTURE, spread * np.arange(5))

    def routed(**levels):
        return {f"routed_{name}": [level, level] for name, level in levels.items()}

    graded = np.array([[0.93, 0], [0.92, 0.8], [0.91, 0.82], [0.9, 0.83], [0, 0.84]])
    if agree:
        scores = routed(oracle=0.94, learned=0.9, naive=0.88, tempered=0.8, confidence=0.76, entropy=0.762)
        varied = runs(own=graded, captured=[[1, 0.3]] * 5, **structure(2), **scores)
        return {
            "varied": varied,
            "control": runs(own=[[0.9, 0.8]] * 5, **structure(1)),
            "migration": runs(own=graded - 0.01),
        }
    own = 0.8 + 0.01 * np.outer(np.arange(5), [1, -1])
    scores = routed(oracle=0.6, learned=0.65, naive=0.7, tempered=0.85, confidence=0.9, entropy=0.8)
    varied = runs(own=own, captured=[[1, 0.05]] * 5, **structure(1), **scores)
    return {"varied": varied, "control": runs(own=graded, **structure(2)), "migration": runs(own=own + 0.02)}


def adaptation(agree):
    def pick(as_published, contrary):
        return as_published if agree else contrary

    three, five, start = (0, 20000, 50000, 200000), (0, 20, 50, 110, 160, 240), [[0.9, 0], [0, 0.8]]
    g8_own = pick(
        [[0.9, 0, 0, 0], [0, 0.8, 0, 0], [0.6, 0.6, 0.7, 0.8], [0.6, 0.6, 0.6, 0.9]],
        [[0.9] * 4] + [[0.5] * 4] * 4,
    )
    return {
        "G4": runs(births=pick(0, 1), own=[[0.8, 0.7, 0.7], [0.8, 0.7, pick(0.7, 0.5)]]),
        "G4b": runs(
            three,
            first_birth=pick(20103, 21000),
            own=[[0, 0, 0]] * 2 + [[0, 0, pick(0.77, 0.5)]],
            final=[0.9, 0.8, 0.66],
        ),
        "G4c": runs(held_out=pick(0.7, 0.95)),
        "G5": runs(
            three,
            held_out=0.88,
            final=[0.9, 0.8, pick(0.79, 0.6)],
            born=[0, 0, 20100, pick(50100, 30000)],
            births=2,
        ),
        "G6": runs(
            held_out=pick(0.82, 0.92),
            births=pick(1, 3),
            species_accuracy=[start, start],
            own=pick([[0.78, 0.95], [0.95, 0.68]], [[0.95, 0], [0, 0.9]]),
        ),
        "G6, migration": runs(held_out=pick(0.81, 0.95)),
        "G8": runs(five, births=pick(2, 3), born=pick([0, 0, 21, 111], [0, 0, 21, 60, 111]), own=g8_own),
    }


def guild(died, born=(0, 0, 5000, 10000), exam=(0, 400000), **values):
    deaths = np.isfinite(died).sum()
    return runs(exam, born=born, died=died, deaths=deaths, survivors=len(died) - deaths, **values)


def economy(agree):
    def pick(as_published, contrary):
        return as_published if agree else contrary

    alive, halves, apart = [NAN] * 4, (0, 200000, 400000), 1000 * np.eye(4)
    return {
        "G9": guild(
            pick([42744, NAN, NAN, NAN], [NAN, 42744, NAN, NAN]),
            attempts=np.full((4, 4), pick(97000, 50000)),
            gated_held_out=pick(0.82, 0.9),
        ),
        "G9b": guild(
            pick(alive, [NAN, NAN, NAN, 300000]),
            attempts=apart,
            birth_task=[NAN, NAN, 2, 3],
            gated_held_out=0.87,
            energy=np.ones((3, 4)),
            own=0.85 * np.eye(4),
        ),
        "G9bd": runs(energy=np.full((3, 4), pick(1, 2))),
        "G9d": guild(
            pick([154000, NAN, NAN, 10850], [NAN, NAN, 90000, NAN]),
            attempts=np.full((4, 4), 100),
            hits=[[91] * 4, [0] * 4, [78] * 4, [78] * 4],
            top_probability=pick([0.7, 0.8, 0.8, 0.99], [0.8, 0.8, 0.9, 0.8]),
        ),
        "G9e": guild(pick([1854, 389858, 6000, NAN], alive)),
        "G9f": guild(
            pick([NAN, NAN, 6000, NAN], [NAN, NAN, 250000, NAN]), exam=halves, own=pick(0.91, 0.8) * np.eye(4)
        ),
        "G9g": guild([pick(250000, NAN), NAN, NAN, NAN], (0, 0, 5000, pick(10000, 300000)), halves),
        "G9h": guild(pick(alive, [9000, 9000, NAN, NAN]), top_probability=[pick(0.7, 0.9)] * 4),
    }


ECONOMY = (
    claims.shared_rewards,
    claims.winner_takes_all,
    claims.bound_winners,
    claims.changing_tasks,
    claims.upkeep,
)
GROUPS = {
    claims.learning: learning,
    **dict.fromkeys([claims.niches, claims.routers], speciation),
    **dict.fromkeys([claims.frozen_founders, claims.learning_founders, claims.two_new_tasks], adaptation),
    **dict.fromkeys(ECONOMY, economy),
}


def statuses(group, made):
    return judge(group(made.__getitem__)).set_index(["claim", "check"]).status


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.__name__)
@pytest.mark.parametrize("agree, expected", [(True, "holds"), (False, "fails")])
def test_every_check_follows_the_runs(group, agree, expected):
    found = statuses(group, GROUPS[group](agree))
    assert found[found != expected].to_dict() == {}


def test_every_group_is_tested():
    functions = (getattr(claims, name) for name in claims.__all__)
    assert {
        f for f in functions if "of" in getattr(f, "__annotations__", {}) and f is not claims.best_adam
    } == set(GROUPS)


def test_claims_about_rivals_are_untestable_if_every_newcomer_starves():
    made = economy(True)
    for label in "G9", "G9d":
        made[label] = made[label].assign(guild([NAN, NAN, 6000, 11000]).data_vars)
    for group in claims.winner_takes_all, claims.upkeep:
        assert set(statuses(group, made)) == {"untestable"}
    assert statuses(claims.shared_rewards, made).value_counts().to_dict() == {"untestable": 4, "holds": 2}


def test_a_slow_death_is_not_a_quick_one():
    made = economy(True) | {"G9g": guild([350000, NAN, NAN, NAN], exam=(0, 200000, 400000))}
    assert statuses(claims.changing_tasks, made).tolist()[2:] == ["holds", "fails", "holds"]


def test_a_rival_is_a_second_living_species_of_one_task():
    def rivalry(first_newcomer_dies):
        made = guild([NAN, NAN, first_newcomer_dies, NAN], birth_task=[NAN, NAN, 2, 2])
        return claims.first_rivalry(made).values[0]

    assert [rivalry(6000), rivalry(12000), rivalry(NAN)] == [np.inf, 10000, 10000]
