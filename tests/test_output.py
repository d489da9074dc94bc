"An experiment never loses a user's file or run, and says no more than its runs show."

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from conftest import files

from inherit_nb import InputError, Lattice, grid, load, merge, save, simulate
from inherit_nb.study import gathering
from inherit_nb.study.experiment import Experiment

CELL = """
seeds = 2
first_seed = 0
sweeps = 40
cube: str | None = None
out: str | None = "out"
workers: int | None = 1
replace = False
"""
BASE = Lattice(size=6, sweeps=40, sample_every=10)
DESIGN = grid(BASE, quota=[2, 4])
OUT = Path("out")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inherit_nb.study.experiment.require_exported", lambda: None)


@pytest.fixture
def calls(monkeypatch):
    "The seeds of each call of `simulate`."
    found = []

    def counted(design, seeds, **options):
        found.append(list(seeds))
        return simulate(design, seeds, **options)

    monkeypatch.setattr(gathering, "simulate", counted)
    return found


def begin(**given):
    added = "# Parameters\n" + "\n".join(f"{name} = {value!r}" for name, value in given.items())
    notebook = {"In": ["", CELL, added, "x = (", "experiment = Experiment('demo', globals())"]}
    exec(f"{CELL}\n{added}", notebook)
    return Experiment("demo", notebook)


def execute(design=DESIGN, table="means", value=1.0, **given):
    experiment = begin(**given)
    experiment.simulate(design)
    experiment.table(table, pd.DataFrame({"mean": [value]}, index=pd.Index(["=a"], name="side")))
    experiment.finish("An answer.")
    return experiment


def as_if_by_other_code(change=lambda cube: cube):
    cube = load(OUT / "cube.nc")
    other = cube.assign_coords(source=cube.source.copy(data=["0123456789abcdef"] * len(DESIGN)))
    save(change(other).assign_attrs(versions='{"python": "3.0"}'), OUT / "cube.nc")


def test_a_table_keeps_its_labels():
    execute()
    assert pd.read_csv(OUT / "means.csv").to_dict("list") == {"side": ["'=a"], "mean": [1.0]}


@pytest.mark.parametrize("name, is_early", [("runs.csv", True), ("cube.nc", True), ("means.csv", False)])
def test_a_users_file_is_not_replaced(name, is_early, calls):
    OUT.mkdir()
    (OUT / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}.*--replace"):
        execute()
    assert files(OUT) == {name: b"mine"} and bool(calls) != is_early
    execute(replace=True)
    assert (OUT / name).read_bytes() != b"mine"


def test_an_edited_file_is_refused_before_simulating(calls):
    execute()
    execute(value=2.0)  # still ours, so it is replaced
    assert pd.read_csv(OUT / "means.csv")["mean"].item() == 2
    with (OUT / "means.csv").open("a") as file:
        file.write("my note\n")
    calls.clear()
    with pytest.raises(InputError, match=r"means.csv \(edited since"):
        execute()
    assert not calls


def test_only_our_own_outdated_files_are_deleted():
    execute(table="first")
    for name in "failed.ipynb", "report.html", "notes.csv":
        (OUT / name).write_text("mine")
    execute(table="second", seeds=3, replace=True)
    assert set(files(OUT)) - {".written.json"} == {
        *("cube.nc", "runs.csv", "second.csv"),
        *("failed.ipynb", "report.html", "notes.csv"),
    }


def test_a_damaged_record_vouches_for_nothing():
    execute()
    Path("victim.csv").write_text("")
    mark = "e3b0c44298fc1c149afbf4c8996fb924"  # of an empty file
    (OUT / ".written.json").write_text(json.dumps({"written": {"../victim.csv": mark}}))
    execute(replace=True)
    assert Path("victim.csv").exists()
    (OUT / ".written.json").write_text("[1")
    with pytest.raises(InputError, match="runs.csv"):
        execute()


def test_the_same_numbers_keep_their_cube_and_its_provenance(capsys):
    execute()
    as_if_by_other_code()
    before = files(OUT)
    capsys.readouterr()
    execute()
    assert files(OUT)["cube.nc"] == before["cube.nc"]
    assert "python 3.0, model source 0123456789abcdef" in capsys.readouterr().out


def test_other_numbers_are_refused_after_one_seed(calls):
    execute(seeds=6)
    as_if_by_other_code(lambda cube: cube.assign(births=cube.births + 1))
    shutil.rmtree("data")
    before = files(OUT)
    calls.clear()
    with pytest.raises(InputError, match="other numbers"):
        execute(seeds=6)
    assert calls == [[0]] and files(OUT) == before


def test_one_other_number_in_the_last_run_is_refused():
    execute()
    as_if_by_other_code(lambda cube: cube.assign(births=cube.births + (cube.seed == 1)))
    with pytest.raises(InputError, match="other numbers"):
        execute()


@pytest.mark.parametrize("first_seeds", [None, {"longer": 50}])
def test_a_second_simulation_keeps_the_first(first_seeds):
    def twice(**given):
        experiment = begin(**given)
        cubes = [
            experiment.simulate(DESIGN),
            experiment.simulate({"longer": BASE.replace(sweeps=80)}, first_seeds),
        ]
        experiment.finish("An answer.")
        return cubes

    simulated = twice()
    assert list(load(OUT / "cube.nc").condition) == [*DESIGN, "longer"]
    assert len(pd.read_csv(OUT / "runs.csv")) == 6
    twice()  # the same results again
    for ours, theirs in zip(simulated, twice(cube="out/cube.nc", out="again")):
        xr.testing.assert_equal(ours, theirs)
    assert files("again")["runs.csv"] == files(OUT)["runs.csv"]


def test_a_label_cannot_change_its_meaning(calls):
    experiment = begin()
    experiment.simulate(DESIGN)
    with pytest.raises(InputError, match="another label"):
        experiment.simulate(grid(BASE.replace(size=8), quota=[2]))
    assert len(calls) == 1


def test_seeds_are_counted_in_the_runs():
    execute()
    cube = load(OUT / "cube.nc")
    more = merge([cube, simulate(DESIGN, [7], progress=False)]).assign_attrs(cube.attrs)
    save(more, "more.nc")
    assert execute(cube="more.nc", out="again").parameters["seeds"] == 3
    assert json.loads(load("again/cube.nc").attrs["parameters"])["seeds"] == 3
    one = dict(list(DESIGN.items())[:1])
    save(merge([cube, simulate(one, [7], progress=False)]), "ragged.nc")
    with pytest.raises(InputError, match="'quota=4' has only 2 of its 3 seeds"):
        execute(cube="ragged.nc", out="ragged")


@pytest.mark.slow
def test_an_edited_rule_is_not_shown_with_old_results():
    def design(source):
        namespace = {}
        exec(f"def mine(step, rng):\n    step *= {source}", namespace)
        return {"a": BASE.replace(direction=namespace["mine"])}

    execute(design(0.5))
    execute(design(0.5), cube="out/cube.nc", out="same")
    with pytest.raises(InputError, match="mine"):
        execute(design(2.0), cube="out/cube.nc", out="edited")
    with pytest.raises(InputError, match="other conditions"):
        execute(design(2.0))


def test_a_size_is_refused_before_anything_is_built(monkeypatch):
    monkeypatch.setattr(gathering, "blank_cube", None)
    with pytest.raises(InputError, match="memory"):
        execute(grid(Lattice(sweeps=10**9), quota=range(1, 50)), seeds=10_000)
    assert not list(Path().iterdir())
