"An experiment never loses a user's file or run, and says no more than its runs show."

import io
import json
import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import xarray as xr
from conftest import ROOT, edit, files
from filelock import FileLock, Timeout

from inherit_nb import InputError, Lattice, grid, load, merge, save, simulate
from inherit_nb.core import source
from inherit_nb.run import files as cube_files
from inherit_nb.stats.effects import effect_of
from inherit_nb.study import experiment as module
from inherit_nb.study import gathering
from inherit_nb.study.cli import main
from inherit_nb.study.experiment import Experiment
from inherit_nb.study.output import folder_lock, write_folder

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
    monkeypatch.setattr("inherit_nb.study.experiment.require_all_exported", lambda: None)


ENCODED, DECODED = {}, {}


@pytest.fixture(autouse=True)
def each_cube_is_coded_once(monkeypatch):
    "These tests write and read the same few cubes again and again, and netCDF would take most of their time."
    encode, decode = cube_files._encode, cube_files.from_netcdf

    def encoded(cube):
        if (key := repr(cube.to_dict())) not in ENCODED:
            ENCODED[key] = bytes(encode(cube))
        return ENCODED[key]

    def decoded(file):
        if (key := file.read()) not in DECODED:
            DECODED[key] = decode(io.BytesIO(key))
        return DECODED[key].copy(deep=True)

    monkeypatch.setattr(cube_files, "_encode", encoded)
    monkeypatch.setattr(cube_files, "from_netcdf", decoded)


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
    with pytest.raises(InputError, match=f"{name}.*replace = True"):
        execute()
    assert files(OUT) | {".lock": b""} == {name: b"mine", ".lock": b""} and bool(calls) != is_early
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
    assert {path.name for path in OUT.glob("[!.]*")} == {
        *("cube.nc", "runs.csv", "second.csv", "code"),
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


def test_saved_runs_do_not_stand_in_for_a_second_set_of_seeds():
    execute()
    experiment = begin(cube="out/cube.nc", out="again")
    experiment.simulate(DESIGN)
    with pytest.raises(InputError, match="does not fit"):
        experiment.simulate({"fresh": next(iter(DESIGN.values()))}, {"fresh": 50})


def test_a_label_cannot_change_its_meaning_under_the_command(calls, monkeypatch, tmp_path):
    monkeypatch.setenv("INHERIT_NB_COMMAND", str(tmp_path))
    monkeypatch.setattr(module, "running_notebook", lambda name: None)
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


@pytest.mark.parametrize("busy", ["cube.nc", "means.csv", "runs.csv", ".written.json"])
def test_a_file_that_is_open_elsewhere_stops_all_of_them(busy, monkeypatch):
    execute()
    before, move = files(OUT), Path.replace

    def as_on_windows(source, target):
        if OUT / busy in (source, target):
            raise PermissionError(13, "The process cannot access the file")
        return move(source, target)

    with (
        monkeypatch.context() as patched,
        pytest.raises(InputError, match=f"{busy} cannot be replaced.*Excel"),
    ):
        patched.setattr(Path, "replace", as_on_windows)
        execute(seeds=3, table="other", replace=True)
    assert files(OUT) == before and [path.name for path in OUT.iterdir() if path.is_dir()] == ["code"]
    execute(seeds=3, table="other", replace=True)
    assert len(pd.read_csv(OUT / "runs.csv")) == 6 and not (OUT / "means.csv").exists()


def test_an_older_cube_may_lack_variables():
    execute()
    as_if_by_other_code(lambda cube: cube.drop_vars("births"))
    before = files(OUT)["cube.nc"]
    execute()
    execute(cube="out/cube.nc", out="again")
    assert files(OUT)["cube.nc"] == files("again")["cube.nc"] == before


def test_a_kept_effect_has_all_its_digits():
    experiment, effect = begin(), effect_of([-1.23456, -2, -4])
    experiment.simulate(DESIGN)
    experiment.show("gaps", pd.DataFrame({"gap": [effect, "not run"]}, ["a", "b"]))
    experiment.finish("An answer.")
    table = pd.read_csv(OUT / "gaps.csv", index_col=0)
    assert table.iloc[0, :3].tolist() == pytest.approx([effect.estimate, effect.low, effect.high], rel=1e-9)
    assert table["gap note"].tolist() == ["only 3 seeds", "not run"]


class Lab:
    "A notebook in any front end, whose cells can be edited, saved and executed in any order."

    def __init__(self, monkeypatch):
        self.cells = {
            "parameters": CELL.replace('"out"', "None"),
            "start": "experiment = Experiment('demo', globals())",
            "design": "cube = experiment.simulate(grid(BASE.replace(sweeps=sweeps), quota=[2, 4]))",
            "table": "experiment.table('births', cube.births.to_pandas())",
            "finish": "experiment.finish('An answer.')",
        }
        self.namespace = {"In": [""], "Experiment": Experiment, "grid": grid, "BASE": BASE}
        monkeypatch.setenv("JPY_SESSION_NAME", str(Path("demo.ipynb").absolute()))
        self.save()

    def save(self):
        cells = [
            nbformat.v4.new_code_cell(text, metadata={"tags": [name]}) for name, text in self.cells.items()
        ]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), "demo.ipynb")

    def edit(self, old, new):
        self.cells = {name: text.replace(old, new) for name, text in self.cells.items()}

    def run(self, *names):
        for name in names or self.cells:
            self.namespace["In"].append(source := self.cells.get(name, name))
            exec(source, self.namespace)
        return self.namespace["experiment"].folder


@pytest.fixture
def lab(monkeypatch):
    lab = Lab(monkeypatch)
    assert lab.run() == Path("reports/demo").absolute()
    return lab


@pytest.mark.parametrize("is_saved", [False, True])
def test_edited_parameters_are_not_the_defaults(lab, is_saved, capsys):
    before = files("reports/demo")
    lab.edit("seeds = 2", "seeds = 3")
    lab.edit("replace = False", "replace = True")
    if is_saved:
        lab.save()
    folder = lab.run()
    assert files("reports/demo") == before and load(folder / "cube.nc").sizes["run"] == 3
    assert re.search(r"run demo.ipynb -p seeds 3(</code>|\n)", capsys.readouterr().out)


def test_a_parameter_that_is_changed_in_place_is_no_default(monkeypatch, capsys):
    lab = Lab(monkeypatch)
    lab.edit("quota=[2, 4]", "quota=quotas")
    lab.edit("replace = False", "replace = True\nquotas = [2, 4]")
    lab.save()
    before = files(lab.run())
    folder = lab.run("quotas.remove(4)", "design", "finish")
    assert files("reports/demo") == before and load(folder / "cube.nc").sizes["condition"] == 1
    assert "-p quotas" in capsys.readouterr().out


def test_a_notebook_may_reuse_a_parameters_name_for_its_analysis(lab):
    before = files("reports/demo")
    lab.run("parameters", "start", "design", "sweeps //= 10", "out = [1]", "table", "finish")
    assert files("reports/demo") == before


@pytest.mark.parametrize("cells", [("parameters",), ("seeds = 5",)])
def test_more_seeds_are_run_without_any_word_from_the_front_end(lab, cells, monkeypatch):
    monkeypatch.delenv("JPY_SESSION_NAME")
    lab.edit("seeds = 2", "seeds = 5")
    folder = lab.run(*cells, "design", "table", "finish")
    assert lab.namespace["cube"].sizes["run"] == len(pd.read_csv(folder / "births.csv")) == 5
    assert load("reports/demo/cube.nc").sizes["run"] == 2


def test_a_corrected_table_replaces_the_first(lab):
    lab.edit("cube.births.to_pandas()", "0 * cube.births.to_pandas()")
    folder = lab.run("table", "finish")
    assert [path.name for path in folder.glob("births*")] == ["births.csv"]
    assert not pd.read_csv(folder / "births.csv")["quota=2"].any()


def test_a_page_of_other_runs_is_not_deleted_in_silence(lab, capsys):
    write_folder({"report.html": b"old", "report.ipynb": b"old"}, Path("reports/demo"))
    lab.run("finish")
    assert Path("reports/demo/report.html").exists() and "Deleted" not in capsys.readouterr().out
    lab.edit("quota=[2, 4]", "quota=[2, 5]")
    lab.run("replace = True", "design", "finish")
    assert "Deleted report.html and report.ipynb" in capsys.readouterr().out


def test_the_lock_is_in_the_folder_that_it_guards():
    with folder_lock(OUT), pytest.raises(Timeout):
        FileLock(OUT / ".lock").acquire(timeout=0)


@pytest.mark.parametrize("holds", [True, False])
def test_a_conclusion_is_shown_only_while_its_facts_hold(holds, capsys):
    experiment = begin()
    cube = experiment.simulate(DESIGN)
    facts = {"some were born": (cube.births >= 0).all(), "the other fact": holds}
    experiment.conclude("A finding.", rests_on=facts)
    experiment.finish("An answer.", rests_on=facts)
    shown = capsys.readouterr().out
    assert ("A finding." in shown) == ("An answer." in shown) == holds
    assert ("rests on: the other fact." in shown) != holds and (OUT / "cube.nc").exists()


@pytest.mark.parametrize(
    "cells", [("parameters",), ("parameters", "start"), ("sweeps = 80",), ("sweeps = 80", "start")]
)
def test_running_again_from_the_middle_uses_the_new_values(lab, cells):
    lab.edit("sweeps = 40", "sweeps = 80")
    folder = lab.run(*cells, "design", "finish")
    cube = load(folder / "cube.nc")
    assert set(cube.sweeps.values) == {80} and json.loads(cube.attrs["parameters"])["sweeps"] == 80
    assert folder.name != "demo" and not (folder / "births.csv").exists()  # that table was of the old runs


def test_running_again_from_the_middle_with_no_edit_changes_nothing(lab):
    before = files("reports/demo")
    for cells in ("design", "finish"), ("start", "design", "table", "finish"), ("table", "finish"):
        lab.run(*cells)
        assert files("reports/demo") == before


def test_old_runs_are_not_finished_under_new_parameters(lab):
    lab.edit("seeds = 2", "seeds = 3")
    with pytest.raises(InputError, match="seeds: changed since"):
        lab.run("parameters", "finish")


def test_a_refusal_in_a_notebook_can_be_followed(lab):
    lab.edit("quota=[2, 4]", "quota=[2, 5]")
    with pytest.raises(InputError, match="demo holds .* replace = True") as error:
        lab.run("design")
    assert "--" not in str(error.value).partition(" holds ")[2]
    assert load(lab.run("replace = True", "design", "finish") / "cube.nc").quota.values.tolist() == [2, 5]
    assert [path.name for path in Path("reports").iterdir()] == ["demo"]


def test_code_that_was_edited_since_its_import_is_refused(monkeypatch):
    older = source.OUR_FILES[module.__name__]._replace(text=b"older = True")
    monkeypatch.setitem(source.OUR_FILES, module.__name__, older)
    with pytest.raises(InputError, match="Restart"):
        begin()


def test_saved_runs_are_handed_on_with_the_code_that_made_them(capsys):
    execute()
    as_if_by_other_code()
    older = {"code/requirements.txt": b"numpy==1", "code/inherit_nb-0.1-py3-none-any.whl": b"older"}
    write_folder(older, OUT, outdated=[name for name in files(OUT) if name.endswith(".whl")])
    capsys.readouterr()
    execute(cube="out/cube.nc", out="again")
    assert files("again/code") == files(OUT / "code") and len(files("again/code")) == 3
    assert "code/ holds not that package, but the one that came with the runs" in capsys.readouterr().out
    execute()  # these runs are made here
    assert b"numba==" in files(OUT)["code/requirements.txt"]


@pytest.mark.parametrize("name, keeps_record", [("runs.csv", True), ("runs.csv", False), ("means.csv", True)])
def test_verify_notices_an_edited_table(name, keeps_record, capsys):
    execute()
    assert main(["verify", "out", "--runs", "1"]) == 0
    edit(OUT / name, "1", "7")
    if not keeps_record:
        (OUT / ".written.json").unlink()
    assert main(["verify", "out", "--runs", "1"]) == 1
    assert f"Edited: {name}." in capsys.readouterr().out


def test_an_experiment_knows_what_was_published_about_its_runs():
    experiment = execute()
    assert experiment.paper is None
    experiment.name, experiment.cube = "quota", load(ROOT / "reports" / "quota" / "cube.nc")
    assert len(experiment.paper.figures) == experiment.cube.sizes["condition"]
