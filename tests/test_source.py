"No cache outlives an edit to the model, and none is lost to an edit elsewhere."

import numba
from conftest import edit, python

from inherit_nb import Lattice, conditions, load, save, simulate

SOURCE = "from inherit_nb import Lattice; print(Lattice.source)"
BIRTHS = """
from inherit_nb import Lattice, simulate
from inherit_nb.lattice.plain import plain
cube = simulate({"a": Lattice(sweeps=400, engine="plain")}, [0], store="store", progress=False)
print(int(cube.births.item()), sum(plain.stats.cache_hits.values()))
"""


def test_editing_a_callee_is_never_hidden(package_copy):
    def births(code=BIRTHS):
        return python(
            code, package_copy, NUMBA_CACHE_DIR=str(package_copy / "cache"), PYTHONDONTWRITEBYTECODE="1"
        ).split()

    original, _ = births()
    assert births(BIRTHS.replace('"store"', "None")) == [original, "1"]  # the cache really is in use
    edit(package_copy / "inherit_nb/lattice/ecology.py", "return value + eta * (r - value)", "return value")
    assert births()[0] != original

    command = "from inherit_nb.study.cli import main; main(['store', '--store', 'store', %s])"
    assert "other code" in python(command % "", package_copy)
    assert "pruned" in python(command % "'--prune'", package_copy)
    remaining = python(command % "", package_copy)
    assert "current" in remaining and "other code" not in remaining


def test_plots_and_prose_are_not_source(package_copy):
    edit(package_copy / "inherit_nb/analysis/plots.py", "lw=1.6", "lw=3")
    edit(package_copy / "inherit_nb/lattice/ecology.py", "after one reward", "after a reward")
    assert python(SOURCE, package_copy) == Lattice.source


def test_source_is_as_it_was_imported(package_copy):
    code = """
import importlib, pathlib
from inherit_nb import Lattice
from inherit_nb.lattice import ecology, model
file = pathlib.Path(ecology.__file__)
file.write_text(file.read_text(encoding="utf-8") + "EDITED = True", encoding="utf-8")
print(Lattice.source)
importlib.reload(ecology)
print(Lattice.source, importlib.reload(model).Lattice.source)
"""
    edited, *reloaded = python(code, package_copy).split()
    assert edited == Lattice.source
    assert all(source.startswith("unsaved") for source in reloaded)


def test_an_unwritable_cache_is_not_used(tmp_path):
    (tmp_path / "file").touch()
    code = "from inherit_nb.lattice.ecology import learn; print(learn(0.0, 1.0, 0.5), learn.stats.cache_path)"
    assert python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "0.5 None"


def scaling(factor):
    @numba.njit
    def scaled(step, rng):
        for row in step:
            for a in range(3):
                row[a] *= factor

    return scaled


def test_a_users_rule_is_part_of_the_key(tmp_path):
    def norm(direction, **fields):
        c = Lattice(size=10, sweeps=200, quota=5, direction=direction, **fields)
        return simulate({"a": c}, [0], store=tmp_path, progress=False)

    half, double = norm(scaling(0.5), step_norm=1), norm(scaling(2.0), step_norm=1)
    assert [round(cube.norm_sum.item(), 9) for cube in (half, double)] == [2.5, 10]
    save(half, tmp_path / "cube.nc")
    assert "row[a] *= factor" in load(tmp_path / "cube.nc").spec.item()
    assert conditions(load(tmp_path / "cube.nc"), scaled=scaling(0.5))["a"].text() == half.spec.item()
