"""The committed reports are judged by behaviour: their runs replay, and what they compute follows from their cubes.

So an edit that changes no number and no computed sentence needs no new runs and no new reports."""

import ast
import base64
import json
import math
import re
import shutil

import nbformat
import numba
import numpy as np
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT, run
from legibility import checking
from nbclient import NotebookClient

from inherit_nb import Forage, Guild, InputError, Lattice, Life, load, verify
from inherit_nb.core.settings import read_settings
from inherit_nb.replication.published import FIRST_SEEDS, PAPER, counterparts, published
from inherit_nb.run.specs import model_of
from inherit_nb.study.notebooks import cells, experiments
from inherit_nb.study.output import computed

REPORTS = ROOT / "reports"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
A4 = 718  # CSS pixels, inside margins of a centimetre


@pytest.mark.parametrize("name", PAPER)
def test_the_nine_designs_are_the_published_conditions(name):
    cube = load(REPORTS / name / "cube.nc")
    cube = cube.sel(condition=[label for label in cube.condition.values if " | runs " not in label])
    assert len(counterparts(cube, name)) == cube.sizes["condition"] == len(published(name))
    assert (cube.seed.transpose(..., "run") == list(range(FIRST_SEEDS[name], FIRST_SEEDS[name] + 20))).all()


@pytest.mark.parametrize("name", ["quota", "stability"])
def test_a_few_committed_runs_replay(name):
    found = verify(load(REPORTS / name / "cube.nc"), runs=4, workers=1, progress=False)
    assert found, found


def own_rules(name):
    "The functions of an experiment's notebook that are compiled, or that its cube names."
    code = "\n".join(cell["source"] for cell in cells(experiments()[name]) if cell["cell_type"] == "code")
    named = " ".join(load(REPORTS / name / "cube.nc").spec.values)
    functions = [node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)]
    rules = [node for node in functions if node.decorator_list or f"def {node.name}(" in named]
    exec(compile(ast.Module(rules, []), name, "exec"), namespace := {"math": math, "np": np, "numba": numba})
    return {rule.name: namespace[rule.name] for rule in rules}


def test_a_sample_says_which_conditions_it_cannot_replay():
    cube = load(REPORTS / "critical-quota" / "cube.nc").isel(run=[0])
    found = verify(cube, runs=2, workers=1, progress=False)
    assert not found.differences and "Not verified" in repr(found)
    assert set(found.left_out) == set(cube.condition.values[cube.direction.values == "permuted"]) != set()
    with pytest.raises(InputError, match="supply the function"):
        verify(cube, "all")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(experiments()) - {"benchmark", "benchmark-extensions"}))
def test_committed_runs_replay(name):
    cube, settings = load(REPORTS / name / "cube.nc"), read_settings()
    if model_of(cube) is Guild and not ((settings.datasets or settings.data / "datasets") / "mnist").is_dir():
        pytest.skip("needs the images; test_guild_replay.py replays runs on toy images instead")
    sample = {Lattice: "conditions", Life: 16, Forage: 4, Guild: 1}[model_of(cube)]
    if cube.sizes["condition"] > 1000:
        sample = 64
    found = verify(cube, runs=sample, workers=1, progress=False, **own_rules(name))
    assert found, found


def test_no_committed_table_holds_the_text_of_an_object():
    tables = {path: path.read_text(encoding="utf-8-sig") for path in REPORTS.glob("*/*.csv")}
    assert tables and not [
        path for path, text in tables.items() if re.search(r"<\w+\.\w|\bnp\.|array\(", text)
    ]


NOT_BIOLOGY = [
    "benchmark",
    "benchmark-extensions",
    "sweep",
]  # their answers name what the user typed or timed
JARGON = r"\b(AUC|capped|directed|rotated|sweeps?|seeds?|lattice|quota|norm|writeback|λ)\b"
NUMBER = r"\d(?:[\d,.]*\d)?"


def marked(report, mark):
    "The outputs of an executed notebook that carry a mark."
    outputs = [output for cell in cells(report) for output in cell.get("outputs", [])]
    return [output for output in outputs if output.get("metadata", {}).get(mark)]


def broken_limits(answer, is_biology=True):
    "The limits that keep an answer quick to read, and that this one breaks."
    first_sentence = re.split(r"(?<=\.) ", answer)[0]
    broken = {
        "about 60 words": len(answer.split()) > 65,
        "four numbers": len(re.findall(NUMBER, answer)) > 4,
        "no intervals": re.search(rf"\[.?{NUMBER}|±|\binterval\b", answer),
        "no counts of neighbours": re.search(rf"{NUMBER} of (the |its )?{NUMBER} (neighbour|nearby)", answer),
        "no field names or labels": is_biology and re.search(r"\w_\w|=|`", answer),
        "no jargon at the start": is_biology and re.search(JARGON, first_sentence),
    }
    return [limit for limit, is_broken in broken.items() if is_broken]


@pytest.mark.parametrize(
    "answer, limit",
    [
        ("Yes. " * 66, "about 60 words"),
        ("It took 1, 2.5, 3,000, 4% and 5.", "four numbers"),
        ("It grows at −0.08 [−0.11, −0.06].", "no intervals"),
        ("It holds in 3 of 8 neighbouring settings.", "no counts of neighbours"),
        ("It reverses when mortality=0.001.", "no field names or labels"),
        ("A larger step_norm helps.", "no field names or labels"),
        ("Directed beats rotated.", "no jargon at the start"),
    ],
)
def test_each_limit_can_be_broken(answer, limit):
    assert broken_limits(answer) == [limit]


@pytest.mark.parametrize("name", experiments())
def test_a_committed_answer_keeps_to_the_limits(name):
    (output,) = marked(REPORTS / name / "report.ipynb", "headline")
    answer = "".join(output["data"]["text/plain"])
    assert not broken_limits(answer, name not in NOT_BIOLOGY), answer


@pytest.mark.parametrize("name", experiments())
def test_no_check_of_a_committed_report_has_failed(name):
    checks = [output["metadata"]["facts"] for output in marked(REPORTS / name / "report.ipynb", "facts")]
    assert [fact for facts in checks for fact, holds in facts.items() if not holds] == []
    if name not in (*PAPER, "robustness", *NOT_BIOLOGY):  # these compute their answers
        assert marked(REPORTS / name / "report.ipynb", "of_answer"), "its answer rests on nothing"


def layout_faults(page_file):
    "Tables that are wider than the page, and a first figure that leaves the first screen."
    from playwright.sync_api import sync_playwright

    too_wide = """[...document.querySelectorAll('table')]
        .filter(table => table.getBoundingClientRect().right > document.body.getBoundingClientRect().right + 1)
        .map(table => table.rows[0].innerText)"""
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(page_file.as_uri())
        figure = page.locator("img").first.bounding_box()
        if figure["y"] + figure["height"] > 800:
            faults.append(("first figure", figure))
        for media, width in ("screen", 1280), ("print", A4):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            faults += [(media, head) for head in page.evaluate(too_wide)]
    return faults


@pytest.mark.slow
@pytest.mark.parametrize("name", experiments())
def test_a_committed_report_follows_from_its_cube(name, tmp_path):
    committed, rebuilt = REPORTS / name, tmp_path / "out"
    env = checking(tmp_path / "ipython")
    run("run", name, "-p", "cube", committed / "cube.nc", "--out", rebuilt, cwd=tmp_path, env=env)
    assert computed(rebuilt / "report.ipynb") == computed(committed / "report.ipynb")
    for table in committed.glob("*.csv"):
        ours, theirs = (path.read_text(encoding="utf-8-sig") for path in (rebuilt / table.name, table))
        assert ours == theirs, table.name

    page = BeautifulSoup((rebuilt / "report.html").read_bytes(), "html.parser")
    assert page.select("img") and all(
        len(picture.get("alt", "").split()) > 7 for picture in page.select("img")
    )
    linked = {link.get("href") for link in page.select("a")}
    assert {path.name for path in rebuilt.iterdir() if path.suffix in (".nc", ".csv", ".pdf")} <= linked
    if CHROMIUM:
        assert not layout_faults(rebuilt / "report.html")


def test_the_front_page_shows_the_first_figure_of_why():
    outputs = [out for cell in cells(REPORTS / "why" / "report.ipynb") for out in cell.get("outputs", [])]
    first = next(out["data"]["image/png"] for out in outputs if "image/png" in out.get("data", {}))
    assert (ROOT / "nbs" / "images" / "ladder.png").read_bytes() == base64.b64decode(first)


@pytest.mark.slow
def test_the_front_page_follows_from_the_cubes():
    stored = ROOT / "nbs" / "index.ipynb"
    again = NotebookClient(
        nbformat.read(stored, 4), resources={"metadata": {"path": stored.parent}}
    ).execute()

    def shown(notebook):
        outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
        return ["".join(text) for output in outputs for _, text in sorted(output.get("data", {}).items())]

    assert shown(again) == shown(json.loads(stored.read_bytes())) != []
