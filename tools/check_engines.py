"""List today's code as the code that each fast engine was written for.

Run this only after making your edit in the fast engine too. The tests that follow are a sample, and no proof."""

import subprocess
import sys

from inherit_nb.core.kernel import CHECKED
from inherit_nb.core.settings import ROOT
from inherit_nb.forage.model import ENGINES as FORAGE
from inherit_nb.guild.plain import ENGINES as GUILD
from inherit_nb.lattice.simulation import ENGINES as LATTICE


def text() -> str:
    "What the list should hold."
    return "".join(f"{engines.line()}\n" for engines in (LATTICE, FORAGE, GUILD))


if __name__ == "__main__":
    before = CHECKED.read_bytes()
    CHECKED.write_bytes(text().encode())
    tests = sorted((ROOT / "tests").glob("test_*_engines.py"))
    if subprocess.run([sys.executable, "-m", "pytest", *tests], cwd=ROOT).returncode:
        CHECKED.write_bytes(before)
        sys.exit("The engines disagree, so the list is as it was.")
    print(f"Updated {CHECKED.relative_to(ROOT)}. Commit it.")
