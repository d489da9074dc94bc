"The guide's notebooks, run in a real JupyterLab as a newcomer would."

import json
import os
import re
import secrets
import shutil
import subprocess
from contextlib import contextmanager

import nbformat
import pytest
from conftest import BIN, ROOT, wait_for
from playwright.sync_api import expect, sync_playwright

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]


@contextmanager
def jupyterlab(folder):
    "The address of page.ipynb on a server that keeps all its files in `folder`."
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
        yield f"{json.loads(running.read_text())['url']}lab/tree/page.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def after_run_all(name, folder, *more):
    "A browser in which a copy of a guide page, with `more` cells at its end, has been run up to those."
    notebook = nbformat.read(ROOT / "nbs" / "guide" / f"{name}.ipynb", 4)
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in ["print('the' + ' end')", *more]]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
    nbformat.write(notebook, folder / "page.ipynb")
    with jupyterlab(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": 1280, "height": 7000}
        )  # JupyterLab draws only what is in view
        page.set_default_timeout(180_000)
        expect.set_options(timeout=60_000)
        page.goto(address)
        page.get_by_text("| Idle").wait_for()
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.locator(".jp-OutputArea-output", has_text=re.compile("^the end|Traceback")).wait_for()
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)  # the pink
        yield page


def test_the_tutorial_shows_progress_and_its_answer(tmp_path):
    with after_run_all("tutorial", tmp_path) as page:
        expect(page.locator(".jp-OutputArea-output", has_text="40/40")).to_have_count(1)
        expect(page.locator(".jp-OutputArea-output", has_text="Yes. With random steps")).to_have_count(1)


REPEAT = """again = view.condition.run(view.seed)['occupancy'][: view.sweep // 50 + 1]
assert (again == view.exploration.occupancy()[1]).all()
print(f'Repeated: {view.sweep:,}, with {again[-1] * 32**2:,.0f} alive; moves: {len(view.condition.changes)}')"""


def test_the_live_lattice_can_be_steered_shown_twice_and_reloaded(tmp_path):
    with after_run_all("explore", tmp_path, "view", REPEAT) as page:
        expect(page.locator(".jp-MarkdownCell img")).to_have_count(0)
        expect(page.locator(".widget-vbox")).to_have_count(2)
        view = page.locator(".widget-vbox").first
        status = view.get_by_text(re.compile(r"^Sweep [\d,]+, with"))

        def click(name):
            view.locator(".jupyter-button", has_text=name).click()

        def goes_on():
            for _ in range(3):
                expect(status).not_to_have_text(status.inner_text())
                expect(status).to_contain_text("playing")

        click("Step")
        expect(status).to_contain_text("Sweep 50,")
        click("Play")
        goes_on()
        slider = view.locator(".widget-slider", has_text="regrowth")
        slider.locator(".noUi-handle").drag_to(slider.locator(".noUi-base"))
        expect(view.locator("svg[aria-label='occupancy over time'] path[d$='v10']")).to_have_count(1)
        click("Pause")
        expect(status).to_contain_text("paused")
        shown = status.inner_text().removeprefix("Sweep ").partition(" (seed")[0]
        page.locator(".jp-CodeCell .cm-content").last.click()
        page.keyboard.press("Control+Enter")
        expect(page.locator(".jp-OutputArea-output pre").last).to_have_text(f"Repeated: {shown}; moves: 1")
        click("Reset")
        expect(status).to_contain_text("Sweep 0,")
        expect(slider.locator(".widget-readout")).to_have_text("0.0600")
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        click("Play")
        goes_on()
        page.reload()
        expect(status).to_contain_text("paused")
        click("Play")
        goes_on()
