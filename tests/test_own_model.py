"A model of one's own has the commands, the store, the cluster and the report that ours have."

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from conftest import edit, files, run
from legibility import faults
from test_cluster import dask_cluster

from inherit_nb import Condition, Forage, Guild, InputError, Lattice, Variable, grid, load, simulate
from inherit_nb.analysis.sections import Report, against_first
from inherit_nb.analysis.show import settle
from inherit_nb.analysis.style import use_style
from inherit_nb.study.cli import main
from inherit_nb.study.gathering import part
from inherit_nb.study.output import safe_name


class Kept:
    "Stands in for an experiment, and checks each figure."

    def __init__(self, design, seeds=3):
        use_style()
        self.cube = simulate(design, range(seeds), progress=False)
        self.captions, self.tables = {}, {}

    def figure(self, name, caption):
        settle(plt.gcf())
        assert not faults(plt.gcf())
        plt.close()
        self.captions[safe_name(name)] = caption

    def show(self, name, table, caption):
        self.tables[safe_name(name)] = table


def whole_report(design, seeds=3):
    report = Report(kept := Kept(design, seeds))
    report.curves()
    report.outcomes()
    return kept, report.effects(against_first(kept.cube))


class Timeless(Condition):
    bias: float = 0
    variables = {
        "gain ($)": Variable((), "dollars", "what was won"),
        "ruin": Variable((), "throws", "when all was lost; NaN if never"),
    }

    def run(self, seed):
        return {"gain ($)": seed * self.bias, "ruin": seed or np.nan}


class Endless(Condition):
    ages: int = 3
    variables = {"height": Variable(("age", "kind"), "cm", "how tall")}
    dimensions = {"age": Variable(("age",), "years", "age"), "kind": Variable(("kind",), "1", "kind of tree")}

    def axes(self):
        return {"age": np.arange(self.ages), "kind": np.array(["oak", "ash"][: self.ages - 2])}

    def run(self, seed):
        return {"height": np.outer(np.arange(self.ages), [seed + 1, -1][: self.ages - 2])}


def test_a_report_of_a_model_without_time():
    kept, effects = whole_report(grid(Timeless(), bias=[0, 2]))
    assert list(kept.captions) == ["outcomes", "effects"]
    assert kept.tables["outcomes"]["runs with a value"].tolist() == [3, 3, 2, 2]
    assert list(effects) == ["gain ($)", "ruin"]
    assert all("left out" in effect.left_out for effect in effects["ruin"].values())
    assert kept.tables["effects-gain"].estimate.tolist() == [2]
    with pytest.raises(InputError, match="lattice"):
        Report(kept).sensitivity("bias=0", "bias=2")


def test_a_report_of_a_model_without_endpoints():
    kept, effects = whole_report(grid(Endless(), ages=[3, 4]))
    assert list(kept.captions) == ["height-oak", "height-ash", "outcomes", "effects"]
    np.testing.assert_array_equal(kept.tables["outcomes"]["mean"], [4, 6, np.nan, -3])
    assert [effect.estimate for effect in effects["final height oak"].values()] == [2]


def test_a_report_of_a_contest_that_stops_at_fixation():
    types = {"a": {}, "b": {"writeback": 0}}
    contest = Lattice(size=5, sweeps=400, sample_every=50, types=types, start_shares={"a": 0.5, "b": 0.5})
    report = Report(kept := Kept(grid(contest.replace(stop="fixed"), regrowth=[0.2, 0.5])))
    report.curves("type_share")
    report.outcomes("final_share")
    effects = report.effects(against_first(kept.cube))
    assert list(kept.captions) == ["type-share-a", "type-share-b", "outcomes", "effects"]
    assert "final_share a" in effects and "auc" not in effects


def test_a_part_of_a_saved_cube_is_as_if_simulated_alone():
    base = Lattice(size=6, sweeps=50, sample_every=10)
    lattices = {"plain": base, "recorded": base.replace(record={"mean": "mean_energy"})}
    for design in lattices, grid(Endless(), ages=[3, 4]):
        saved = simulate(design, range(2), progress=False)
        for label, condition in design.items():
            alone = simulate({label: condition}, range(2), progress=False)
            xr.testing.assert_equal(part(saved, {label: condition}), alone)


@pytest.mark.slow
def test_reports_of_the_companion_models():
    forage = Forage(agents=10, steps=100, generations=3)
    guild = Guild(
        tasks=["toy-1", "toy-2"], validation=50, pretraining=200, generation=100, stream=[(200, (1, 1))]
    )
    for design in grid(forage, inputs=[1, 7]), grid(guild, founders_learn=["frozen", "replay"]):
        kept, effects = whole_report(design, seeds=2)
        assert effects and len(kept.captions) > 2 and "outcomes" in kept.tables


@pytest.mark.parametrize("name", ["my-model", "random", "numpy", "class", "2 loci", "NAME", "λ"])
def test_new_never_overwrites_and_names_a_file_that_python_can_import(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["new", name, "--model"]) == 0
    (model,) = tmp_path.glob("*.py")
    notebook = tmp_path / f"{name}.ipynb"
    code = "".join(line for cell in json.loads(notebook.read_bytes())["cells"] for line in cell["source"])
    assert f'load_model("{model.name}")' in code and f'Experiment("{name}"' in code
    assert model.stem.isidentifier() and "model" in model.stem
    for kept, removed in (model, notebook), (notebook, model):
        kept.write_text("mine")
        removed.unlink()
        assert main(["new", name, "--model"]) == 2
        assert files(tmp_path) == {kept.name: b"mine"}


@pytest.mark.slow
def test_the_new_model_runs_and_an_edit_is_noticed(tmp_path):
    (home := tmp_path / "project").mkdir()
    run("new", "random", "--model", cwd=home)
    command = "run", "project/random.ipynb", "-p", "seeds", 4, "--out", "out"
    assert "final share" in run(*command, cwd=tmp_path)
    assert "12 runs" in run("store", cwd=tmp_path)
    before = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert "All match exactly" in run("verify", "../out/cube.nc", "--all", cwd=home)
    assert "--model" in run("verify", "out/cube.nc", cwd=tmp_path, status=2)
    run(*command, "-p", "cube", "out/cube.nc", cwd=tmp_path)
    run("project/random.ipynb", "done.ipynb", "--cwd", "project", cwd=tmp_path, program="papermill")
    assert load(home / "reports" / "random" / "cube.nc").sizes["run"] == 30

    edit(home / "random_model.py", "(1 + self.advantage)", "(2 + self.advantage)")
    run("verify", "out/cube.nc", "--model", "project/random_model.py", cwd=tmp_path, status=1)
    assert "other numbers" in run(*command, cwd=tmp_path, status=2)
    run(*command, "--replace", cwd=tmp_path)
    assert pd.read_csv(tmp_path / "out" / "runs.csv").final_share.min() == 1 > before.final_share.min()


@pytest.mark.slow
def test_workers_need_no_copy_of_the_model_file(tmp_path):
    (home := tmp_path / "project").mkdir()
    run("new", "mine", "--model", cwd=home)
    edit(home / "mine_model.py", "import numpy as np", "import helper\nimport numpy as np")
    edit(home / "mine_model.py", '"final_share": shares[-1]', '"final_share": helper.scaled(shares[-1])')
    with dask_cluster(tmp_path, tmp_path) as (address, client, _):
        for factor in 1, 100:
            (home / "helper.py").write_text(f"def scaled(x):\n    return {factor} * x\n")
            run("run", "mine.ipynb", "--scheduler", address, "--out", "out", "--replace", cwd=home)
            cube = load(home / "out" / "cube.nc")
            np.testing.assert_array_equal(cube.final_share, factor * cube.share.isel(time=-1))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
