"The fast engine, the plain engine and uncompiled Python leave the same world, to the last bit."

import numpy as np
from conftest import ROOT, python
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lattice_runs import Watched, difference

from inherit_nb import Lattice
from inherit_nb.lattice.controls import DIRECTIONS
from inherit_nb.lattice.model import result
from inherit_nb.lattice.parameters import Q


def assert_engines_agree(c, seed):
    fast, plain = (Watched(c.replace(engine=e), seed, seed % 2 == 1) for e in ("fast", "plain"))
    for run in fast, plain:
        run.advance(c.sweeps)
    assert difference(fast, plain) is None
    np.testing.assert_array_equal(fast.updates(), plain.updates())
    np.testing.assert_equal(result(fast), result(plain))


def one_of(*choices):
    return st.sampled_from(choices)


PARTS = st.tuples(
    one_of(*({"size": size} for size in (16, 3, 4, 7, 23))),
    one_of({}, {"bins": 1}, {"bins": 5, "max_energy": 3.3}, {"mortality": 0.02}, {"child_share": 0.65}),
    one_of(*({"direction": direction} for direction in [*DIRECTIONS, "signed"])),
    one_of({}, {"step_norm": Q}, {"norm_cap": 0.05}, {"writeback": 0.25}, {"writeback": 0}),
    one_of({}, {"bounds": (-0.1, 0.15)}, {"mutation": 0.01}, {"mutation": 0.01, "mutate": "visited"}),
    one_of({}, {"cutoff": 90}, {"quota": 9}, {"quota": 20, "releases": [0, 100]}),
    one_of({}, {"quota": 7, "newborn": "erase"}, {"quota": 7, "newborn_learning_rate": 0.8}),
    one_of(
        {},
        {"changes": {60: {"harvest_size": 0.3}, 110: {"learning_rate": 0.5, "reset_inherited": True}}},
        {"changes": {40: {"direction": "rotated"}, 80: {"birth_threshold": 2.9}}},
    ),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(PARTS, st.integers(0, 1000))
def test_the_engines_agree_on_any_mix_of_rules(parts, seed):
    fields = {name: value for part in parts for name, value in part.items()}
    assume("bounds" not in fields or fields["direction"] in ("directed", "rotated"))
    assert_engines_agree(Lattice(sweeps=300, sample_every=50, start_occupancy=0.5, **fields), seed)


def test_the_engines_agree_at_full_size():
    assert_engines_agree(Lattice(step_norm=Q, quota=512, sweeps=4000), seed=0)


def test_the_engines_agree_as_a_lattice_fills_and_empties():
    "The fast engine changes its method at a sixth of the sites."
    c = Lattice(size=21, sweeps=1400, start_occupancy=0.05, regrowth=0.1, changes={800: {"mortality": 0.1}})
    occupancy = c.run(1)["occupancy"]
    assert occupancy[0] < 1 / 6 < occupancy.max() and occupancy[-1] < 1 / 6
    assert_engines_agree(c.replace(record="early_reward"), seed=1)


def test_the_engines_agree_on_a_lattice_that_is_scouted():
    c = Lattice(size=105, sweeps=60, sample_every=20, start_occupancy=0.5, start_energy=3)
    assert Watched(c, 0, False)._batches.scout
    assert_engines_agree(c, seed=0)


SMALL_RUNS = """
from inherit_nb import Lattice
base = Lattice(size=6, bins=4, sweeps=120, sample_every=20, start_occupancy=0.5, start_energy=3, mortality=0.02)
runs = [
    base.replace(engine="plain", **fields).run(1)
    for fields in [
        {"direction": "rotated", "norm_cap": 0.1, "bounds": (-0.1, 0.1)},
        {"direction": "shuffled", "step_norm": 0.2, "quota": 9, "newborn": "erase", "newborn_learning_rate": 0.5},
        {"mutation": 0.01, "mutate": "visited", "changes": {30: {"direction": "isotropic", "reset_inherited": True}}},
        {"leader": base},
    ]
] + [base.run(1)]
assert all(run["updates"] > 5 for run in runs)
numbers = repr([[value.tolist() for value in run.values()] for run in runs])
"""


def test_uncompiled_python_gives_the_same_numbers():
    here = {}
    exec(SMALL_RUNS, here)
    plain_python = "import inspect, inherit_nb.lattice.visit as v; assert inspect.isfunction(v.visit)"
    code = f"import warnings; warnings.simplefilter('error', RuntimeWarning)\n{plain_python}\n{SMALL_RUNS}print(numbers)"
    assert python(code, ROOT, NUMBA_DISABLE_JIT="1") == here["numbers"]
