"""The committed reports are judged by behaviour: their runs replay, and what they compute follows from their cubes.

So an edit that changes no number and no computed sentence needs no new runs and no new reports."""

import ast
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

from inherit_nb import Forage, Guild, InputError, Lattice, load, verify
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
    sample = {Lattice: "conditions", Forage: 4, Guild: 1}[model_of(cube)]
    if cube.sizes["condition"] > 1000:
        sample = 64
    found = verify(cube, runs=sample, workers=1, progress=False, **own_rules(name))
    assert found, found


JARGON = r"\b(AUC|capped|directed|rotated|sweeps?|seeds?|lattice|quota|norm|writeback|λ)\b"


def first_sentence(report):
    "The start of a report's answer."
    outputs = [output for cell in nbformat.read(report, 4).cells for output in cell.get("outputs", [])]
    (answer,) = {
        output.data["text/plain"] for output in outputs if output.get("metadata", {}).get("headline")
    }
    return re.split(r"(?<=\.) ", answer)[0]


def tables_wider_than_the_page(page_file):
    from playwright.sync_api import sync_playwright

    too_wide = """[...document.querySelectorAll('table')]
        .filter(table => table.getBoundingClientRect().right > document.body.getBoundingClientRect().right + 1)
        .map(table => table.rows[0].innerText)"""
    with sync_playwright() as playwright:
        page, found = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.goto(page_file.as_uri())
        for media, width in ("screen", 1280), ("print", A4):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            found += [(media, head) for head in page.evaluate(too_wide)]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", experiments())
def test_a_committed_report_follows_from_its_cube(name, tmp_path):
    committed, rebuilt = REPORTS / name, tmp_path / "out"
    env = checking(tmp_path / "ipython")
    run("run", name, "-p", "cube", committed / "cube.nc", "--out", rebuilt, cwd=tmp_path, env=env)
    if name not in ("benchmark", "benchmark-extensions", "sweep"):  # these answer no question of biology
        opening = first_sentence(rebuilt / "report.ipynb")
        assert len(re.findall(r"\d[\d,.]*", opening)) <= 3 and not re.search(JARGON, opening), opening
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
        assert not tables_wider_than_the_page(rebuilt / "report.html")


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
