"A table of effects compiles, and its labels can be read back from the page."

import math
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from inherit_nb import effect_frame, effect_latex
from inherit_nb.analysis import for_papers as latex_text
from inherit_nb.stats.effects import effect_of

EFFECT = effect_of(np.array([-1.0, -2, -4, -3]))
LABELS = [
    "[first] row",
    "*starred",
    "[1ex] row",
    "step_norm=5% & #2",
    r"$x$ {y} \input{z} \\",
    "~home^2 <a> b|c",
    "a--b---c,,d",
    "\"double\" 'single' `tick` ''",
    "!` ?` “curly” ‘too’",
    "λ=1 − η × 2 ≤ μ",
    "Müller Straße",
]


def squeezed(text):
    "The default font draws an underscore as a line, which is not text."
    return "".join(unicodedata.normalize("NFKC", text).replace("_", "").split())


def printed(table, folder):
    preamble = r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=40cm"
    (folder / "effects.tex").write_text(table, encoding="ascii")
    (folder / "paper.tex").write_text(preamble + r"\begin{document}\input{effects}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (folder / "paper.log").read_text(errors="replace")
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, encoding="utf-8")


def test_the_frame_holds_plain_numbers():
    frame = effect_frame({"some": EFFECT, "unpaired": effect_of(np.ones(3), np.ones(3))})
    assert frame.estimate.tolist() == [-2.5, 0] and frame.n.tolist() == [4, 3]
    assert frame.holm_p["some"] == 2 * EFFECT.p and frame.low.isna().tolist() == [False, True]
    assert frame.caution["some"] == "only 4 seeds" and frame.method["some"] == EFFECT.method


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX")
def test_labels_are_printed_as_typed(tmp_path):
    effects = dict.fromkeys(LABELS, EFFECT)
    effects["unbounded"] = replace(EFFECT, low=-math.inf, high=math.inf, scale="ratio")
    effects["alike"] = effect_of(np.ones(3))
    text = printed(effect_latex(effects), tmp_path)
    for words in *LABELS, "[−∞, ∞]", "−2.5", "95% interval", "a ratio; only 4 seeds", "no interval: the":
        assert squeezed(words) in squeezed(text), text
    assert "nan" not in text
    assert squeezed("[time] [a]") in squeezed(printed(effect_latex({"[time]": {"[a]": EFFECT}}), tmp_path))
    accented = [
        unicodedata.normalize("NFC", letter + mark)
        for letter, mark in zip("aeinogzuaocc", latex_text._ACCENTS)
    ]
    printed(latex_text.as_latex(" ".join([*latex_text._WRITTEN, *latex_text._LETTERS, *accented])), tmp_path)
