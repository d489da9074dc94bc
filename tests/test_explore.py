"An exploration hands back a condition and a seed that repeat it."

import json
import os
import re
import secrets
import shutil
import subprocess
from contextlib import contextmanager

import nbformat
import numpy as np
import pytest
from conftest import BIN, python, wait_for

from inherit_nb import Forage, InputError, Lattice, explore
from inherit_nb.lattice.model import result

BASE = Lattice(size=8, sweeps=300, sample_every=20, regrowth=0.1)
OWN = {35: {"mortality": 0.004}, 70: {"exploration": 0.2, "reset_inherited": True}, 200: {"regrowth": 0.3}}
CONDITIONS = {
    "with changes": BASE.replace(changes=OWN, quota=20),
    "with types": BASE.replace(
        types={"a": {}, "<b>": {"writeback": 0}},
        introduce={70: {"<b>": 0.5}},
        evolve={"marker": 0.05},
        switching={"duration": 30, "fields": {"rest_cost": 0.06}},
        record={"age": "mean_age"},
    ),
    "yoked": BASE.replace(leader=BASE, direction="rotated", yoke="timing"),
}


def press(view, *names):
    for name in names:
        view.buttons[name].click()


@pytest.mark.parametrize("condition", CONDITIONS.values(), ids=CONDITIONS)
def test_the_condition_repeats_the_exploration(condition):
    view, rng = explore(condition, seed=3, step=35), np.random.default_rng(0)
    while view.sweep < condition.sweeps:
        for slider in view.sliders.values():
            slider.value *= rng.uniform(0.8, 1)
        press(view, "Step")
        assert not view.message.value and view.exploration.run.population
    assert [change.sweep for change in view.condition.changes if change.sweep != 200] == list(
        range(35, 300, 35)
    )
    np.testing.assert_equal(result(view.exploration.run), view.condition.run(view.seed))
    assert view.condition.run(3)["norm_sum"] != condition.run(3)["norm_sum"]
    assert "<b>" not in "".join(str(getattr(part, "value", "")) for part in view.widget.children)


def test_moves_join_the_conditions_own_changes_and_a_reset_keeps_them():
    view = explore(CONDITIONS["with changes"], step=70)
    press(view, "Step")
    view.sliders["regrowth"].value = 0.15
    assert view.sliders["exploration"].value == 0.2
    made = BASE.replace(quota=20, changes=OWN | {70: OWN[70] | {"regrowth": 0.15}})
    press(view, "Step", "Step")
    assert view.condition == made and view.sliders["regrowth"].value == 0.3
    press(view, "Reset")
    assert (view.sweep, view.condition, view.earlier) == (0, CONDITIONS["with changes"], [made])
    assert view.sliders["regrowth"].value == 0.1


def test_nothing_moves_after_pause_or_the_end():
    view = explore(BASE, step=100)
    for button, sweep in ("Play", 100), ("Pause", 100), ("Play", 200), ("Play", 300), ("Play", 300):
        press(view, button)
        view.clock.value += 5  # the browser's ticks, which arrive as one if the kernel was busy
        assert view.sweep == sweep
    assert "last sweep" in view.status.value and not view.clock.playing
    view.sliders["regrowth"].value = 0.2
    assert "reset" in view.message.value and view.condition == BASE


def test_a_run_that_fails_says_so_and_goes_no_further():
    def spoiled(world):
        return "text" if world.time == 40 else 0

    view = explore(BASE.replace(record={"spoiled": spoiled}))
    press(view, "Step", "Step")
    assert "must return one number" in view.message.value and view.sweep == 40


def test_bad_arguments_are_refused():
    class Own(Lattice):
        def run(self, seed):
            return super().run(seed + 1)

    for condition, words in (
        (Forage(), "of the lattice"),
        ({"a": BASE}, "one condition"),
        (Own(), "run of its own"),
    ):
        with pytest.raises(InputError, match=words):
            explore(condition)
    for wrong in {"seed": -1}, {"step": 0}, {"sliders": ["size"]}, {"sliders": {"regrowth": 1}}:
        with pytest.raises(InputError, match="seed|step|slider"):
            explore(BASE, **wrong)


def test_importing_the_package_imports_no_widgets(tmp_path):
    python("import sys, inherit_nb; assert 'ipywidgets' not in sys.modules", tmp_path)


@contextmanager
def jupyterlab(folder):
    "The address of explore.ipynb on a server that keeps all its files in `folder`."
    places = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    token = secrets.token_hex()
    env = os.environ | {name: str(folder / f".{name}") for name in places} | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    offline = [
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen([BIN / "jupyter-lab", *options, *offline], cwd=folder, env=env)
    try:
        wait_for(
            lambda: any(path.stat().st_size for path in folder.glob(".JUPYTER_RUNTIME_DIR/jpserver-*.html"))
        )
        (running,) = folder.glob(".JUPYTER_RUNTIME_DIR/jpserver-*.json")
        yield f"{json.loads(running.read_text())['url']}lab/tree/explore.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


CELLS = [
    "from inherit_nb import Lattice, explore\n\nview = explore(Lattice(sweeps=10000, sample_every=50), seed=1)\nview",
    "again = view.condition.run(view.seed)['occupancy'][: view.sweep // 50 + 1]\n"
    "assert (again == view.exploration.occupancy()[1]).all()\n"
    "alive = again[-1] * 32**2\n"
    "print(f'Repeated: {view.sweep:,}, with {alive:,.0f} alive; moves: {len(view.condition.changes)}')",
]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_jupyterlab(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    with jupyterlab(tmp_path) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=60_000)
        page.goto(address)

        def run_cell(number):
            page.locator(".jp-Cell .cm-content").nth(number).click()
            page.keyboard.press("Control+Enter")

        def click(name):
            page.locator(".jupyter-button", has_text=name).click()

        page.get_by_text("| Idle").wait_for()
        run_cell(0)
        status = page.get_by_text(re.compile(r"^Sweep [\d,]+, with"))
        click("Step")
        expect(status).to_contain_text("Sweep 50,")
        click("Play")
        expect(status).to_contain_text(re.compile(r"Sweep \d,\d+,"))
        slider = page.locator(".widget-slider", has_text="regrowth")
        track = slider.locator(".noUi-base")
        slider.locator(".noUi-handle").drag_to(track)
        expect(page.locator("svg[aria-label='occupancy over time'] path[d$='v10']")).to_have_count(1)
        page.wait_for_timeout(1000)
        click("Pause")
        expect(status).to_contain_text("paused")
        seen = status.inner_text()
        page.wait_for_timeout(1000)
        assert status.inner_text() == seen
        page.locator(".widget-vbox").screenshot(path=tmp_path / "explore.png")
        run_cell(1)
        shown = seen.removeprefix("Sweep ").partition(" (seed")[0]
        expect(page.locator(".jp-OutputArea-output pre")).to_have_text(f"Repeated: {shown}; moves: 1")
        click("Reset")
        expect(status).to_contain_text("Sweep 0,")
        expect(slider.locator(".widget-readout")).to_have_text("0.0600")
        click("Play")
        expect(status).to_contain_text(re.compile(r"Sweep [1-9].*playing"))
