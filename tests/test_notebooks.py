"Every library and guide notebook runs from top to bottom, with the checks that it shows."

import nbformat
import pytest
from conftest import ROOT
from nbdev.test import test_nb as run_notebook

NOTEBOOKS = sorted(
    p
    for p in (ROOT / "nbs").rglob("[!_.]*.ipynb")
    if not {"experiments", ".ipynb_checkpoints"} & set(p.parts)
)


# Each makes a long study with features whose own chapters are among the quick tests.
SLOW = {"index.ipynb", "guide/forage.ipynb", "guide/robustness.ipynb"}


def case(path):
    name = path.relative_to(ROOT / "nbs").as_posix()
    return pytest.param(path, id=name, marks=[pytest.mark.slow] if name in SLOW else [])


@pytest.mark.parametrize("path", list(map(case, NOTEBOOKS)))
def test_notebook(path):
    import matplotlib.pyplot as plt

    passed, _ = run_notebook(path, skip_flags=["notest"], profile=False)
    plt.close("all")
    assert passed


def test_the_site_loses_no_text_from_a_title_cell():
    titles = {path.name: nbformat.read(path, 4).cells[0].source for path in NOTEBOOKS}
    assert not [name for name, text in titles.items() if text.startswith("#") and text.count("\n") > 2]
