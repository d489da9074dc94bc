"""Test that each model's two engines agree, and then list today's source as checked.

A job skips its own comparison of the engines for listed source, which saves compiling the plain one."""

import subprocess
import sys

from inherit_nb import Condition, Forage, Guild, Lattice
from inherit_nb.core.agreement import CHECKED, is_checked
from inherit_nb.core.paths import ROOT

MODELS: tuple[type[Condition], ...] = Lattice, Forage, Guild

if __name__ == "__main__":
    if all(map(is_checked, MODELS)):
        sys.exit()
    tests = sorted((ROOT / "tests").glob("test_*_engines.py"))
    subprocess.run([sys.executable, "-m", "pytest", "-m", "not slow", *tests], check=True, cwd=ROOT)
    lines = [f"{model.__name__} {model.source}\n" for model in MODELS]
    CHECKED.write_text("".join(lines), encoding="utf-8")
    print(f"Updated {CHECKED.relative_to(ROOT)}. Commit it, and users of this code skip the comparison.")
