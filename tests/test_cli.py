"The command line, and plain papermill, on a user's own notebook."

import json
import shutil

import pandas as pd
import pytest
from conftest import ROOT, edit, files, python, run

from inherit_nb import load

SMALL = ("-p", "seeds", 2, "-p", "sweeps", 800)


@pytest.fixture
def home(tmp_path):
    run("new", "mine", cwd=tmp_path)
    return tmp_path


def test_results_are_never_overwritten_by_different_ones(home):
    (home / "settings.ini").write_text("[inherit_nb]\nreports = 100% results\ndata = elsewhere\n")
    (home / "below").mkdir()
    run("run", "../mine.ipynb", *SMALL, cwd=home / "below")
    (folder,) = (home / "100% results").iterdir()
    assert folder.name.startswith("mine-") and "8 runs" in run("store", cwd=home)
    before = files(folder)
    other = ("run", "mine.ipynb", *SMALL, "-p", "step_norms", "1e-1", "--out", folder)
    assert "--replace" in run(*other, cwd=home, status=2)
    assert files(folder) == before
    run(*other, "--replace", cwd=home)
    assert list(load(folder / "cube.nc").step_norm) == [0.1, 0.1]


def test_plain_papermill_does_the_same_job(home):
    options = ("-p", "step_norms", "[1e-1]", "-p", "out", "out", "--no-progress-bar")
    run("mine.ipynb", "done.ipynb", *SMALL, *options, program="papermill", cwd=home)
    assert {"cube.nc", "runs.csv", "occupancy.pdf"} <= set(files(home / "out"))
    assert list(load(home / "out" / "cube.nc").step_norm) == [0.1, 0.1]


def test_labels_stay_text(home):
    labels = ["=1+1", "<script>alert(1)</script>", "$x^$", "../../escape"]
    edit(
        home / "mine.ipynb",
        "cube = experiment",
        f"design = dict(zip({labels!r}, design.values())); cube = experiment",
    )
    edit(home / "mine.ipynb", "against_directed(cube)", "{label: (label, '$x^$') for label in design}")
    run("run", "mine.ipynb", *SMALL, "--out", "out", cwd=home)
    page = (home / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert list(pd.read_csv(home / "out" / "runs.csv").condition.unique()) == ["'=1+1", *labels[1:]]
    assert {path.name for path in home.iterdir()} == {"mine.ipynb", "out", "data"}


@pytest.mark.parametrize(
    "arguments, words",
    [
        (("-p", "step_norms", "[-1]"), "step_norm: Input should be greater"),
        (("-p", "sweeps", 400), "at least 5 samples"),
    ],
)
def test_bad_input_is_refused_before_simulating(home, arguments, words):
    assert words in run("run", "mine.ipynb", *arguments, cwd=home, status=2)
    assert [path.name for path in home.iterdir()] == ["mine.ipynb"]


def test_an_edit_that_was_not_exported_is_refused(package_copy):
    shutil.copytree(ROOT / "nbs", package_copy / "nbs")
    shutil.copy(ROOT / "pyproject.toml", package_copy)
    edit(package_copy / "nbs" / "lattice" / "05_ecology.ipynb", "eta * (r - value)", "eta * r")
    code = "import sys; sys.stderr = sys.stdout; from inherit_nb.study.cli import main; print(main(['run', 'quota']))"
    assert python(code, package_copy).endswith("Run: uv run nbdev-export\n2")


def test_help_imports_nothing_heavy():
    loaded = python("import sys, json, inherit_nb.study.cli; print(json.dumps(list(sys.modules)))", ROOT)
    assert not {"numpy", "numba", "xarray", "pydantic"} & set(json.loads(loaded))
