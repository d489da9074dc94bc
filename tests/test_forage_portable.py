"A forage run is the same on any processor, with any maths library, and in any version of Python."

import ast
import hashlib
import json
from fractions import Fraction
from pathlib import Path

import neat
import numpy as np
import pytest
from conftest import python

from inherit_nb import Forage, conditions, endpoints, forage, load, simulate, verify
from inherit_nb.forage.genomes import Reproduction
from inherit_nb.forage.model import evolve, lifetime

SMALL = {"agents": 20, "ratio": 2, "steps": 300, "generations": 12, "threshold": None}
PATCHES = {"layout": "patches", "edges": "wrap", "beacon": "activity", "food_patches": 9}
CONDITIONS = {
    "direct": {"inputs": 4, "offset_unit": 100, "num_hidden": 2},
    "rivals": {"inputs": 7, "rivals": "scrambled", "offset_unit": 50, **PATCHES},
    "learners": {"inputs": 10, "learning": "neuromodulated", "inheritance": "random", "social": "scrambled"},
    "species": {"inputs": 2, "item_fitness": 0.1, "compatibility_threshold": 1.2},
}
PINNED = {
    "direct": [5.0, "c19661ae6e32aea7"],
    "rivals": [18.4, "14ad42cb5e6e99b5"],
    "learners": [8.5, "6ae79a7651b753fc"],
    "species": [0.08499999999999999, "3889acc47194398a"],
}


def outcome(**fields):
    "A run's last mean fitness, and a digest of every digit of its last places and weights."
    c, births = Forage(**SMALL | fields), []
    run = evolve(c, seed=1, watch=lambda _, arena, net: births.append((arena, net)))
    arena, net = births[-1]
    lifetime(c, arena, net)
    numbers = np.concatenate([run["mean_fitness"], arena.x, arena.y, net.weights, net.bias])
    return [run["mean_fitness"][-1], hashlib.sha256(numbers.astype("<f8").tobytes()).hexdigest()[:16]]


def outcomes():
    return {name: outcome(**fields) for name, fields in CONDITIONS.items()}


def test_runs_give_their_pinned_numbers():
    assert outcomes() == PINNED


@pytest.mark.slow
def test_a_processor_without_modern_instructions_gives_the_same_runs(tmp_path):
    code = "import json, test_forage_portable as here; print(json.dumps(here.outcomes()))"
    old_processor = {
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4,-AVX512F",
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
    }
    printed = python(code, Path(__file__).parent, NUMBA_CACHE_DIR=str(tmp_path), **old_processor)
    assert json.loads(printed) == PINNED


def test_breeding_adds_only_numbers_whose_sum_is_exact(monkeypatch):
    "So Python 3.12, whose `sum` corrects for rounding, gives what 3.11 does."
    added, reproduce = [], Reproduction.reproduce

    def watched_sum(values):
        added.append(values)
        return sum(values)

    def watched_reproduce(self, config, species_set, *rest):
        added.extend(species.get_fitnesses() for species in species_set.species.values())
        return reproduce(self, config, species_set, *rest)

    monkeypatch.setattr(neat.reproduction, "sum", watched_sum, raising=False)
    monkeypatch.setattr(Reproduction, "reproduce", watched_reproduce)
    assert outcome(**CONDITIONS["species"]) == PINNED["species"]
    assert sum(len(values) > 2 and np.any(np.mod(values, 1)) for values in added) > 10
    assert all(sum(map(Fraction, values)) == np.cumsum(values)[-1].item() for values in added)


EXACT = {"sqrt", "floor", "frexp", "ldexp", "copysign", "factorial", "pi"}
INEXACT_IN_NUMPY = {"exp", "log", "log1p", "sin", "cos", "tanh", "hypot", "power", "dot", "linalg"}
NORMAL_DRAWS = {"normal", "standard_normal", "gauss", "normalvariate"}


def unsafe(node):
    "Whether this piece of code may reach the maths library."
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return not (isinstance(node.left, ast.Constant) and isinstance(node.left.value, int))
    if isinstance(node, ast.Attribute):
        owner = ast.unparse(node.value)
        inexact = {"math": node.attr not in EXACT, "np": node.attr in INEXACT_IN_NUMPY}
        return inexact.get(owner, False) or node.attr in NORMAL_DRAWS
    if isinstance(node, ast.ImportFrom):
        return node.module == "math" or any(each.name in NORMAL_DRAWS for each in node.names)
    return isinstance(node, ast.keyword) and node.arg == "fastmath"


def test_no_rule_calls_the_maths_library():
    files = list(Path(forage.__file__).parent.rglob("*.py"))
    trees = {file.name: ast.parse(file.read_bytes()) for file in files}
    assert "networks.py" in trees
    found = [(name, ast.unparse(node)) for name in trees for node in ast.walk(trees[name]) if unsafe(node)]
    assert found == []
    for code in "x**2", "math.exp(x)", "np.tanh(x)", "rng.normal()", "from random import gauss":
        assert any(map(unsafe, ast.walk(ast.parse(code)))), code


@pytest.mark.slow
def test_a_cube_from_before_runs_were_portable_opens_and_says_why_it_does_not_replay():
    old = load(Path(__file__).parent / "fixtures" / "forage-0.1.0.nc")
    assert endpoints(old).late_fitness.values == pytest.approx(old.mean_fitness.mean("time").values)
    found = verify(old, workers=1, progress=False)
    assert not found and "depended on the processor" in repr(found)
    new = simulate(conditions(old), range(1), workers=1, progress=False)
    assert verify(new, workers=1, progress=False)
    edited = verify(new.assign(mean_fitness=new.mean_fitness + 1), workers=1, progress=False)
    assert not edited and "0.1.0" not in repr(edited)
