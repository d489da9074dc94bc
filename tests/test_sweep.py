"The `sweep` experiment with cases, dotted names and other models."

import re
import shutil
import subprocess

import pandas as pd
import pytest
from conftest import python, run

from inherit_nb import conditions, load

pytestmark = pytest.mark.slow

MODEL = """
import numpy as np
from inherit_nb import Condition, Variable


class Dice(Condition):
    sides: int
    bonus: float = 0
    variables = {"score": Variable((), "points", "a throw and the bonus")}

    def run(self, seed):
        return {"score": np.random.default_rng(seed).integers(self.sides) + self.bonus}
"""


def sweep(folder, text, *more):
    (folder / "s.yaml").write_text(text, encoding="utf-8")
    return run("run", "sweep", "-f", "s.yaml", "-p", "seeds", 3, "--out", "out", *more, cwd=folder)


def test_cases_crossed_with_a_field(tmp_path):
    (tmp_path / "worlds.csv").write_bytes(
        "Label;Regrowth;Quota\r\nrich;0,1;8\r\npoor;;16\r\n".encode("utf-8-sig")
    )
    text = "cases: worlds.csv\nbase: {size: 8, sweeps: 800, releases: [0, 100]}\nvary: {writeback: [0.1, 1]}"
    answer = next(
        line for line in sweep(tmp_path, text).splitlines() if "did best" in line or "None does best" in line
    )
    design = conditions(load(tmp_path / "out" / "cube.nc"))
    assert [(c.regrowth, c.quota, c.writeback) for c in design.values()] == [
        (0.1, 8, 0.1),
        (0.1, 8, 1),
        (0.06, 16, 0.1),
        (0.06, 16, 1),
    ]
    assert list(pd.read_csv(tmp_path / "out" / "effects-auc.csv").iloc[:, 0]) == [
        f"({world}, writeback=1) − ({world}, writeback=0.1)" for world in ("rich", "poor")
    ]
    assert answer in run("run", "sweep", "-p", "cube", "out/cube.nc", "--out", "again", cwd=tmp_path)


def test_cases_of_an_own_model(tmp_path):
    (tmp_path / "dice.py").write_text(MODEL, encoding="utf-8")
    (tmp_path / "dice.csv").write_text("label,sides,bonus\nplain,1,\nloaded,1,10\n", encoding="utf-8")
    text = sweep(tmp_path, "model: dice.py\ncases: dice.csv")
    assert "“loaded” came highest: its mean score is 10 points, against 0 points" in text


def test_parts_of_fields(tmp_path):
    lines = [
        "base:",
        "  size: 8",
        "  sweeps: 800",
        "  regrowth: 0.2",
        "  types: {lamarck: {}, darwin: {writeback: 0}}",
        "  switching: {fields: {harvest_cost: 0.1}}",
        "vary:",
        "  start_shares: {few: {lamarck: 0, darwin: 1}, many: {lamarck: 1, darwin: 0}}",
        "  Switching.duration: [50, 200]",
        "endpoint: final_share lamarck",
    ]
    text = sweep(tmp_path, "\n".join(lines))
    assert "is 1 in every setting that has a value. All 6 runs of “few, switching.duration=50”" in text
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert runs["switching.duration"].tolist() == ([50] * 3 + [200] * 3) * 2
    assert runs["final_share lamarck"].fillna(-1).tolist() == [-1] * 6 + [1] * 6  # missing if it never lived
    assert (tmp_path / "out" / "heat-map.pdf").exists()
    assert (tmp_path / "out" / "type-share-lamarck.pdf").exists()


def test_the_headline_names_a_condition_that_always_died(tmp_path):
    text = (
        "base: {size: 8, sweeps: 800, regrowth: 0.2, evolve: {writeback: 0.05}}\nendpoint: final_writeback\n"
    )
    text += "vary: {mortality: [0.001, 0.002, 0.5], exploration: [0.05, 0.1]}"
    answer = next(line for line in sweep(tmp_path, text).splitlines() if "came highest" in line)
    assert (
        "All 6 runs of “mortality=0.5, exploration=0.05”, “mortality=0.5, exploration=0.1” left out" in answer
    )
    effects = pd.read_csv(tmp_path / "out" / "effects-final-writeback.csv")
    assert (
        effects.estimate.isna().tolist()
        == effects.caution.str.contains("All 3 runs").tolist()
        == [False, True] * 2
    )


def test_a_joined_cube_supplies_its_parameters_and_its_model(tmp_path):
    (tmp_path / "dice.py").write_text(MODEL, encoding="utf-8")
    for part in range(2):
        more = "-p", "first_seed", 3 * part, "--out", part
        sweep(tmp_path, "model: dice.py\nbase: {sides: 6}\nvary: {bonus: [0, 10]}", *more)
    join = "import dice; from inherit_nb import *; save(merge([load('0/cube.nc'), load('1/cube.nc')]), 'joined.nc')"
    python(join, tmp_path)
    assert "bonus=10" in run("run", "sweep", "-p", "cube", "joined.nc", "--out", "all", cwd=tmp_path)
    assert pd.read_csv(tmp_path / "all" / "runs.csv").seed.tolist() == 2 * [*range(6)]
    (tmp_path / "dice.py").write_text("open('ran', 'w')", encoding="utf-8")
    assert "give the file of dice:Dice" in run(
        "run", "sweep", "-p", "cube", "joined.nc", cwd=tmp_path, status=2
    )
    assert not (tmp_path / "ran").exists()


RAMP = """
import numpy as np
from inherit_nb import Condition, Variable


class Ramp(Condition):
    slope: int = 1
    variables = {"height": Variable(("time",), "m", "so far"), "top": Variable((), "m", "at the end")}
    dimensions = {"time": Variable(("time",), "years", "age")}

    def axes(self):
        return {"time": np.arange(5)}

    def run(self, seed):
        return {"height": self.slope * np.arange(5.0), "top": 4.0 * self.slope}
"""


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize(("levels", "drawn"), [(30, range(30)), (31, [*range(6), *range(25, 31)])])
def test_too_many_curves_give_way_to_the_two_ends_of_the_ranking(tmp_path, levels, drawn):
    (tmp_path / "ramp.py").write_text(RAMP, encoding="utf-8")
    slopes = [100 + 7 * i % levels for i in range(levels)]  # not in the order of the ranking
    sweep(tmp_path, f"model: ramp.py\nendpoint: top\nvary: {{slope: {slopes}}}")
    legend = subprocess.check_output(["pdftotext", tmp_path / "out" / "height.pdf", "-"], text=True)
    assert sorted(map(int, re.findall(r"slope=(\d+)", legend))) == [100 + i for i in drawn]
