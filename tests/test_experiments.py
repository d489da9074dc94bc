"Every experiment runs, with small parameters, and leaves a whole report."

import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from conftest import run

from inherit_nb import conditions, load
from inherit_nb.replication.published import PAPER, published
from inherit_nb.study.notebooks import expand, experiments
from inherit_nb.study.parameters import parameters_of

SMALL = ("-p", "seeds", 2, "-p", "sweeps", 800)
TOY_GUILD = {"seeds": 2, "scale": 0.002, "tasks": "toy-1,toy-2,toy-3,toy-4", "validation": 50}


def whole(folder):
    cube, page = load(folder / "cube.nc"), (folder / "report.html").read_text(encoding="utf-8")
    assert len(pd.read_csv(folder / "runs.csv")) == cube.sizes["run"] * cube.sizes["condition"]
    assert list(folder.glob("*.pdf")) and "data:image/png" in page
    assert not re.search(r"""<script|<link|src=["'](?!data:)""", page)
    assert str(folder.parent) not in (folder / "report.ipynb").read_text(encoding="utf-8")
    return cube


@pytest.mark.slow
def test_paper(tmp_path):
    text = run("run", "paper", *SMALL, "--out", "out", cwd=tmp_path)
    for name in PAPER:
        ours = [c.replace(sweeps=20000).text() for c in conditions(whole(tmp_path / "out" / name)).values()]
        assert sorted(ours) == sorted(c.text() for c in published(name).condition)
    whole(tmp_path / "out" / "replication")
    assert (
        "that it rests on: the runs are of the paper's length" in text
    )  # short runs say nothing about the paper
    with closing(sqlite3.connect(tmp_path / "data" / "store" / "runs.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM runs").fetchone() == (
            2 * (164 + 10),
        )  # shared, bar two faults


SHORT = {"seeds": 2, "sweeps": 800}
SMALL_RUNS = {
    "coverage": SHORT | {"seeds": 6, "studies": 20, "resamples": 20},
    "phase": SHORT | {"writebacks": "[0, 1]", "norms": "[0, 1e-1]"},
    "critical-quota": SHORT | {"quotas": "64, 512", "twice_quotas": "64, 512"},
    "yoked": SHORT,
    "learners": SHORT | {"temperatures": "[0.001, 0.05]"},
    "invasion": {"seeds": 2, "size": 8, "warm_up": 2000, "sweeps": 1000, "longest": 2000, "writebacks": 0.3},
    "foresight": {"seeds": 2, "size": 8, "warm_up": 2000, "sweeps": 800, "evolution": 2000, "lives": 100},
    "evolving-writeback": SHORT | {"sample_every": 100, "durations": 200, "costs": 0.5},
    "space": SHORT | {"sizes": 16, "spreads": 0.5},
    "sensitivity": SHORT | {"rows": 4},
    "changing-world": SHORT | {"periods": 200, "mortalities": 0.002},
    "robustness": {"seeds": 2, "base": "{size: 8, sweeps: 800, quota: 64}", "fields": "mortality"},
    "why": SHORT | {"lives": 100, "foods": "0.06, 0.07", "mortalities": "0.002, 0.004"},
    "baldwin": SHORT | {"short": 200, "lives": 100},
    "long-run": {"seeds": 2, "size": 8, "warm_ups": "400, 1000, 2000", "sweeps": 1200, "longer": 2400}
    | {"evolution": 2000, "lives": 100},
    "benchmark": SHORT | {"seeds": 1, "many": 100, "paper_seeds": 2},
    "benchmark-extensions": SHORT,
    "forage-inputs": {"seeds": 2, "generations": 2, "agents": 30, "items": 50, "ratios": 2}
    | {"long_runs": 2, "long_generations": 3},
    "forage-social": {"seeds": 2, "generations": 20, "visions": 50},
    "forage-plastic": {"seeds": 2, "generations": 20, "steps": 20},
    "guild-speciation": TOY_GUILD,
    "guild-economy": TOY_GUILD,
    "guild-learning": TOY_GUILD,
    "guild-adaptation": TOY_GUILD | {"fifth_task": "toy-5"},
}


def test_every_experiment_has_a_small_run_with_parameters_that_it_knows():
    assert {*expand("paper"), "sweep", *SMALL_RUNS} == set(experiments())
    for name, small in SMALL_RUNS.items():
        assert set(small) <= set(parameters_of(experiments()[name])), name


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL_RUNS)
def test_a_small_run(name, tmp_path):
    given = [word for pair in SMALL_RUNS[name].items() for word in ("-p", *pair)]
    run("run", name, *given, "--out", "out", cwd=tmp_path, timeout=900)
    whole(tmp_path / "out")


@pytest.mark.slow
def test_sweep_from_a_file(tmp_path):
    lines = [
        "Base:",
        "  size: 12",
        "vary:",
        "  mutation: [0, 1e-3]",
        "  quota: [50, None]",
        "seeds: 3",
        "sweeps: 800",
    ]
    (tmp_path / "my 100%.yaml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    run("run", "sweep", "-f", "my 100%.yaml", "--out", "out", cwd=tmp_path)
    design = conditions(whole(tmp_path / "out")).values()
    assert [(c.size, c.mutation, c.quota) for c in design] == [
        (12, 0, 50),
        (12, 0, None),
        (12, 0.001, 50),
        (12, 0.001, None),
    ]
    assert (tmp_path / "out" / "heat-map.pdf").exists()
