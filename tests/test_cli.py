"The command line, and plain papermill, on a user's own notebook."

import json
import os
import re
import shutil
import subprocess
import zipfile
from importlib.metadata import version
from urllib.parse import unquote

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT, edit, files, python, run, start
from nbformat.v4 import new_code_cell, new_notebook
from test_sweep import MODEL

from inherit_nb import Lattice, conditions, load, save, simulate
from inherit_nb.study.cli import main
from inherit_nb.study.jobs import Job, run_jobs
from inherit_nb.study.output import computed

SMALL = ("-p", "seeds", 2, "-p", "sweeps", 800)


@pytest.fixture
def home(tmp_path):
    run("new", "mine", cwd=tmp_path)
    return tmp_path


def page_of(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.mark.slow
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


@pytest.mark.slow
def test_plain_papermill_does_the_same_job_with_the_first_releases_template(home):
    template = (ROOT / "tests" / "fixtures" / "template-0.1.0.ipynb").read_text(encoding="utf-8")
    (home / "mine.ipynb").write_text(template.replace("NAME", "mine"), encoding="utf-8")
    options = ("-p", "step_norms", "[1e-1]", "-p", "out", "out", "--no-progress-bar")
    run("mine.ipynb", "done.ipynb", *SMALL, *options, program="papermill", cwd=home)
    assert {"cube.nc", "runs.csv", "occupancy.pdf"} <= set(files(home / "out"))
    assert list(load(home / "out" / "cube.nc").step_norm) == [0.1, 0.1]


@pytest.mark.slow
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
    "arguments, reason",
    [
        (("-p", "step_norms", "-1e-3"), "step_norm: Input should be greater"),
        (("-p", "sweeps", 10**9, "-p", "seeds", 10**5), "memory"),
    ],
)
def test_bad_input_is_refused_before_simulating(home, arguments, reason):
    assert reason in run("run", "mine.ipynb", *arguments, cwd=home, status=2)
    assert [path.name for path in home.iterdir()] == ["mine.ipynb"]


def test_an_edit_that_was_not_exported_is_refused(package_copy):
    "The installed command hands over to the working folder's own copy of the package."
    shutil.copytree(ROOT / "nbs", package_copy / "nbs")
    shutil.copy(ROOT / "pyproject.toml", package_copy)
    edit(package_copy / "nbs" / "study" / "02_parameters.ipynb", "le=4096", "le=4095")
    (package_copy / ".tools" / "bin").mkdir(parents=True)
    (package_copy / ".tools" / "bin" / "uv").touch()
    assert "Run: .tools/bin/uv run nbdev-export" in run("run", "quota", cwd=package_copy, status=2)


def test_list_imports_nothing_heavy():
    code = "import sys; from inherit_nb.study.cli import main; main(['list']); print(*sys.modules)"
    assert not {"numpy", "IPython", "nbformat"} & set(python(code, ROOT).split())


def test_the_command_leaves_the_heavy_imports_to_its_notebook():
    loaded = python("import sys, inherit_nb.study.jobs, inherit_nb.study.report; print(*sys.modules)", ROOT)
    assert not {"numba", "xarray", "pandas"} & set(loaded.split())


def test_the_wheel_holds_an_edited_rule(package_copy):
    with (package_copy / "inherit_nb" / "lattice" / "ecology.py").open("a") as file:
        file.write("EDITED = True\n")
    code = "from inherit_nb.study.handing_on import wheel; open('../copy.whl', 'wb').write(wheel()[1])"
    python(code, package_copy)
    with zipfile.ZipFile(package_copy.parent / "copy.whl") as wheel:
        assert b"EDITED = True" in wheel.read("inherit_nb/lattice/ecology.py")
        assert not [name for name in wheel.namelist() if name.endswith((".pyc", ".nbi", ".nbc"))]


@pytest.mark.slow
def test_verify_notices_an_edited_answer_in_a_folder_that_lost_its_hidden_files(home):
    run("run", "mine.ipynb", *SMALL, "--out", "out", cwd=home)
    (home / "out" / ".written.json").unlink()
    assert "Not checked" not in run("verify", "out", cwd=home)
    for name in "report.html", "report.ipynb":
        edit(home / "out" / name, "The runs were made by", "The runs were not made by")
    assert "Edited: report.html, report.ipynb." in run("verify", "out", cwd=home, status=1)


@pytest.mark.slow
def test_papermill_on_a_finished_report_keeps_its_parameters(home):
    run("run", "mine.ipynb", *SMALL, "-p", "step_norms", "0.3, 0.4", "--out", "out", cwd=home)
    run(
        "out/report.ipynb",
        "done.ipynb",
        "-p",
        "out",
        "again",
        "-p",
        "seeds",
        3,
        program="papermill",
        cwd=home,
    )
    again = load(home / "again" / "cube.nc")
    assert again.sizes["run"] == 3 and again.time.max() == 800 and set(again.step_norm.values) == {0.3, 0.4}


def test_help_imports_nothing_heavy():
    loaded = python("import sys, json, inherit_nb.study.cli; print(json.dumps(list(sys.modules)))", ROOT)
    assert not {"numpy", "numba", "xarray", "pydantic"} & set(json.loads(loaded))


def test_verify_and_export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cube = simulate({"a": Lattice(size=6, sweeps=200)}, range(12), store="data/store", progress=False)
    save(cube.assign(births=cube.births + (cube.seed == 7)), "edited.nc")
    assert main(["verify", "edited.nc", "--all"]) == 1
    assert main(["store", "--export", "cubes"]) == 0
    (exported,) = (tmp_path / "cubes").iterdir()
    assert main(["verify", str(exported), "--each-condition"]) == 0
    assert main(["store", "--export", "cubes"]) == 0  # the same runs are left alone
    exported.write_text("mine")
    assert main(["store", "--export", "cubes", "--prune"]) == 2
    assert exported.read_text() == "mine" and "--replace" in capsys.readouterr().err


@pytest.mark.slow
def test_plain_papermill_refuses_a_mistyped_name(home):
    done = start("mine.ipynb", "done.ipynb", "-p", "seed", 2, program="papermill", cwd=home)
    assert "did you mean 'seeds'?" in done.communicate()[0] and done.returncode


@pytest.mark.slow
def test_a_clone_stays_clean(home):
    "Git keeps neither times nor line ends nor our record, and the cube is by other code."

    def git(*arguments, cwd=home):
        options = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "core.autocrlf=true"]
        return subprocess.run(["git", *options, *arguments], cwd=cwd, check=True, capture_output=True).stdout

    edit(home / "mine.ipynb", "seeds = 10", "seeds = 3")
    edit(home / "mine.ipynb", "sweeps = 20000", "sweeps = 800")
    run("run", "mine.ipynb", cwd=home)
    path = home / "reports" / "mine" / "cube.nc"
    cube = load(path)
    cube = cube.assign_coords(source=("condition", ["0123456789abcdef"] * 4))
    save(cube.assign_attrs(versions='{"python": "3.0"}'), path)
    shutil.copy(ROOT / ".gitignore", home)
    git("init"), git("add", "."), git("commit", "-m", "Report"), git("clone", ".", "clone")
    clone = home / "clone"
    for _ in range(2):
        run("run", "mine.ipynb", cwd=clone)
        assert not git("status", "--porcelain", cwd=clone)
    assert "0123456789abcdef" in page_of(clone / "reports" / "mine" / "report.html").text
    edit(clone / "mine.ipynb", "This is one ecology", "This is a single ecology")
    run("run", "mine.ipynb", cwd=clone)  # the committed report is ours, so it may be replaced
    assert (
        git("status", "--porcelain", cwd=clone).split() == b"M mine.ipynb M reports/mine/report.ipynb".split()
    )
    edit(clone / "reports" / "mine" / "report.ipynb", "a single ecology", "my own note")
    assert "report.ipynb (edited since" in run("run", "mine.ipynb", cwd=clone, status=2)


@pytest.mark.slow
def test_an_awkward_notebook_in_an_old_terminal_and_the_command_at_its_foot(home):
    name, out = "Ann's {own}/mine.ipynb", home / "my out"
    (home / name).parent.mkdir()
    edit(
        home / "mine.ipynb",
        "experiment.finish(",
        "(lambda text, rests_on: experiment.finish('λ − ' + text))(",
    )
    (home / name).write_bytes(b"\xef\xbb\xbf" + (home / "mine.ipynb").read_bytes())
    options = (*SMALL, "-p", "step_norms", "0.3, 1e-1", "--out", out.name)
    cp1252 = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "errors": "replace"}
    assert "λ − " in run("run", name, *options, cwd=home, **cp1252)
    page, said = page_of(out / "report.html"), computed(out / "report.ipynb")
    assert page.select_one(".shortcuts").find_next("p").text.startswith("λ − ")
    assert all(len(picture["alt"]) > 40 for picture in page.find_all("img"))
    assert {unquote(a["href"]) for a in page.select("a[download]")} == {
        name for name in files(out) if "/." not in f"/{name}" and name != "report.html"
    }
    for command in [code.text for code in page("code") if " run " in code.text][::-1]:
        (out / "report.ipynb").unlink()
        subprocess.run(command, shell=True, cwd=home, check=True, capture_output=True)
        assert computed(out / "report.ipynb") == said
    run("run", "mine.ipynb", "-p", "cube", out / "cube.nc", "--out", "elsewhere", cwd=home)
    assert computed(home / "elsewhere" / "report.ipynb") == said


@pytest.mark.slow
def test_several_experiments_share_their_runs_and_an_index(home):
    for name in "other", "same":
        run("new", name, cwd=home)
    edit(home / "other.ipynb", "first_seed = 0", "first_seed = 1")
    command = ["run", "mine.ipynb", "other.ipynb", "same.ipynb", *SMALL, "--out", "out"]
    assert set(re.findall(r"\| (\d+)/\1 ", run(*command, cwd=home))) == {"8", "4"}
    links = [a["href"] for a in page_of(home / "out" / "index.html")("a")]
    assert links == [f"{name}/report.html" for name in ("mine", "other", "same")]
    assert all(page_of(home / "out" / link).img for link in links)
    (home / "out" / "index.html").write_text("mine")
    assert "index.html (edited since" in run(*command, cwd=home, status=2)


@pytest.mark.slow
@pytest.mark.parametrize("more, length", [((), 1000), (("-p", "sweeps", 800), 800)])
def test_the_sweeps_foot_gives_the_length_that_was_run(tmp_path, more, length):
    (tmp_path / "s.yaml").write_text("seeds: 2\nbase: {size: 8, sweeps: 1000}\nvary: {quota: [2, 4]}")
    run("run", "sweep", "-f", "s.yaml", *more, "--out", "out", cwd=tmp_path)
    assert {c.sweeps for c in conditions(load(tmp_path / "out" / "cube.nc")).values()} == {length}
    assert f"sweeps = {length}, base = {{'size': 8}}," in page_of(tmp_path / "out" / "report.html").text


@pytest.mark.slow
def test_several_experiments_share_a_cluster(home):
    from distributed import Client, LocalCluster

    run("new", "same", cwd=home)
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        where = ("--scheduler", cluster.scheduler_address, "--out", "out")
        text = run("run", "mine.ipynb", "same.ipynb", *SMALL, *where, cwd=home)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert "8/8" in text
    assert files(home / "out" / "mine")["runs.csv"] == files(home / "out" / "same")["runs.csv"]


RULES = """
import functools, numba
SIGNS = np.array([1.0, -1.0, 1.0])
@numba.njit
def signed(x):
    return x * SIGNS
def scaled_by(factor):
    def mine(step, rng, more=1.0):
        step[:] = signed(step) * factor * more
    return mine
rules = ["directed", scaled_by(0.5), functools.partial(scaled_by(2.0), more=3.0)]
design = {f"rule {i}": Lattice(size=6, sweeps=200, sample_every=20, direction=rule) for i, rule in enumerate(rules)}
"""


def write_notebook(path, *cells):
    tagged = new_code_cell(
        "seeds = 2\nfirst_seed = 0\nout: str | None = None", metadata={"tags": ["parameters"]}
    )
    start = "import numpy as np\nfrom inherit_nb import *\nfrom inherit_nb.study.experiment import Experiment"
    end = "experiment = Experiment('own', globals())\nexperiment.simulate(design)\nexperiment.finish('Done.')"
    nbformat.write(new_notebook(cells=[tagged, *map(new_code_cell, [start, *cells, end])]), path)


def run_and_move_away(home):
    "The output folder of own.ipynb, in a folder that holds nothing else."
    run("run", "own.ipynb", "--out", "../out", cwd=home)
    shutil.rmtree(home)
    return home.parent / "out"


@pytest.mark.slow
def test_a_folder_holds_the_users_functions(tmp_path):
    (home := tmp_path / "home").mkdir()
    write_notebook(home / "own.ipynb", RULES)
    out = run_and_move_away(home)
    text = (out / "code" / "functions.txt").read_text(encoding="utf-8")
    assert all(
        part in text for part in ("def mine", "def signed", "SIGNS = array", "factor = 0.5", "more=3.0")
    )
    assert "add --run-code" in run("verify", "out/cube.nc", cwd=tmp_path, status=1)
    assert "6 of the cube's 6 runs. All match" in run("verify", "out", "--all", "--run-code", cwd=tmp_path)


@pytest.mark.slow
def test_a_folder_holds_the_users_model_and_runs_it_only_on_request(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "tools").mkdir()
    (home / "tools" / "__init__.py").write_text("import networkx\nopen('ran', 'w').close()\nBONUS = 3")
    (home / "dice.py").write_text(
        MODEL.replace("import numpy", "import tools\nimport numpy").replace("self.bonus", "tools.BONUS")
    )
    write_notebook(home / "own.ipynb", "design = {'six': load_model('dice.py')(sides=6)}")
    out = run_and_move_away(home)
    assert {name for name in files(out / "code") if name.endswith((".py", ".txt"))} == {
        "dice.py",
        "tools/__init__.py",
        "requirements.txt",
    }
    pins = (out / "code" / "requirements.txt").read_text().splitlines()
    assert {f"{name}=={version(name)}" for name in ("numpy", "numba", "networkx")} <= set(pins)
    load(out / "cube.nc")
    assert "--run-code" in run("verify", "cube.nc", cwd=out, status=2) and not (out / "ran").exists()
    assert "All match" in run("verify", "cube.nc", "--run-code", cwd=out) and (out / "ran").exists()


@pytest.mark.slow
def test_a_job_of_a_batch_starts_while_the_one_before_writes_its_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design = "design = {'a': Lattice(size=6, sweeps=200, sample_every=20)}"
    write_notebook(tmp_path / "first.ipynb", design)
    write_notebook(tmp_path / "second.ipynb", design, "open('begun', 'w').close()")
    waits = f"import sys; sys.path.append({str(ROOT / 'tests')!r}); import conftest, os; conftest.wait_for(lambda: os.path.exists('begun')); "
    edit(tmp_path / "first.ipynb", "experiment.finish(", json.dumps(waits)[1:-1] + "experiment.finish(")
    jobs = [Job(tmp_path / f"{name}.ipynb", {"out": name}, tmp_path / name) for name in ("first", "second")]
    run_jobs(jobs, at_once=2)
    assert [job.answer for job in jobs] == ["Done.", "Done."]
