"An edit to the lattice's rules reaches the default engine. Each is made in a copy of the package."

import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
from conftest import ROOT, edit

from inherit_nb.core.kernel import CHECKED
from tools import check_engines

PLAIN = "Using the plain engine"


def test_the_list_of_checked_code_is_not_stale():
    advice = "make the same edit in the fast engine, and then run `python -m tools.check_engines`"
    assert CHECKED.read_text(encoding="utf-8") == check_engines.text(), advice


def in_copy(code, package_copy):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=package_copy, env=env, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def add_below(package_copy, module, line, new):
    "Add code below a line of a module, at the same depth."
    path = package_copy / "inherit_nb" / "lattice" / f"{module}.py"
    (whole,) = [
        text for text in path.read_text(encoding="utf-8").splitlines() if text.strip().startswith(line)
    ]
    depth = whole[: -len(whole.lstrip())]
    edit(path, whole + "\n", "\n".join([whole, *(depth + text for text in new.splitlines()), ""]))


def worked_edit(package_copy, title, modules):
    "Make one of the guide's edits, and check that its example prints what the guide shows."
    guide = "\n".join(cell.source for cell in nbformat.read(ROOT / "nbs/guide/develop.ipynb", 4).cells)
    section = guide.partition(f"### {title}\n")[2].partition("\n### ")[0]
    for module, (line, new) in zip(
        modules, re.findall(r"```diff\n (.*)\n((?:\+.*\n)+)```", section), strict=True
    ):
        depth = len(line) - len(line.lstrip())
        add_below(
            package_copy, module, line.strip(), "\n".join(text[1 + depth :] for text in new.splitlines())
        )
    code, shown = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)\n```", section, re.DOTALL).groups()
    printed, notices = in_copy(code, package_copy)
    assert printed == shown
    return notices


BOTH = """
import json
from inherit_nb import Lattice
def both(**fields):
    runs = [Lattice(size=16, sweeps=1000, quota=100, engine=e, **fields).run(0) for e in ("fast", "plain")]
    return [[run["births"].item(), run["background_deaths"].item(), run["norm_sum"].item()] for run in runs]
"""
# Each edit hides behind a new field that is off by default: field → (module, the line above it, the edit).
SHARED = {
    "crowding": ("ecology", "after, left = act(", "after -= c.crowding * (8 - vacancies)"),
    "frailty": ("ecology", "died_by_chance = fate", "died_by_chance |= treated and fate < c.frailty"),
    "numbness": ("ecology", "resource_bin = least(", "resource_bin = 0.0 if c.numbness else resource_bin"),
    "levy": ("ecology", "birth = (action == DIVIDE)", "after -= c.levy * c.writeback * (1 + me.type)"),
}


@pytest.mark.slow
def test_ageing_and_other_edits_to_shared_rules_stay_fast(package_copy):
    for field, (module, line, new) in SHARED.items():
        add_below(package_copy, "parameters", "death_penalty: Amount", f"{field}: Amount = 0.0")
        add_below(package_copy, module, line, new)
    add_below(package_copy, "extensions/columns", '"birth_bonus": False,', '"harvest_size": True,')
    assert PLAIN not in worked_edit(package_copy, "Mortality that rises with age", ["parameters", "ecology"])
    rivals = {"types": {"a": {"writeback": 0.2}, "b": {}}, "start_shares": {"a": 0.5, "b": 0.5}}
    cases = [{}, {"ageing": 1e-5}, {"evolve": {"harvest_size": 0.1}}, *({field: 0.05} for field in SHARED)]
    printed, notices = in_copy(
        f"{BOTH}print(json.dumps([both(**{rivals}, **case) for case in {cases}]))", package_copy
    )
    (unedited, _), *edited = json.loads(printed)
    assert PLAIN not in notices
    for case, (fast, plain) in zip(cases[1:], edited):
        assert fast == plain != unedited, case


@pytest.mark.slow
def test_movement_and_a_late_edit_to_a_visit_use_the_plain_engine(package_copy):
    add_below(package_copy, "parameters", "death_penalty: Amount", "lifespan: Count = 10**9")
    edit(
        package_copy / "inherit_nb/lattice/visit.py",
        "if outcome.died_by_chance:",
        "if outcome.died_by_chance or me.age >= c.lifespan:",
    )
    assert worked_edit(package_copy, "Movement", ["parameters", "plain", "plain"]).count(PLAIN) == 1
    script = """
import numpy as np
from inherit_nb import lives, trace
inside = trace(Lattice(size=12, sweeps=600, mobility=0.5, mutate="visited", mutation=0.001), 0, genealogy="all")
living = lives(inside).query("death.isna()")
assert sorted(living.site) == list(np.flatnonzero(inside.energy.notnull())) and len(living) > 0
print(json.dumps([both(), both(lifespan=300)]))
"""
    (unedited, _), (default, plain) = json.loads(in_copy(BOTH + script, package_copy)[0])
    assert default == plain != unedited


@pytest.mark.parametrize(
    "module, old, new",
    [
        ("extensions/schedule", "    return is_new", "    by_type[:] *= 0.99\n    return is_new"),
        ("fast/constants", "t - individuals[site, BORN]", "t - individuals[site, BORN] + 1"),
    ],
)
def test_the_fast_engine_relies_on_the_schedule_and_restates_age(package_copy, module, old, new):
    edit(package_copy / f"inherit_nb/lattice/{module}.py", old, new)
    script = "from inherit_nb.lattice.simulation import ENGINES, fast_is_safe; print(fast_is_safe(ENGINES))"
    printed, notices = in_copy(script, package_copy)
    assert printed.strip() == "False" and PLAIN in notices


def test_a_kernel_that_was_not_restarted_is_refused(package_copy):
    script = """
import pathlib
from inherit_nb import InputError, Lattice, simulate
file = pathlib.Path("inherit_nb/lattice/ecology.py")
file.write_text(file.read_text(encoding="utf-8").replace("eta * (r - value)", "eta * r"), encoding="utf-8")
try:
    simulate({"a": Lattice()}, [0])
except InputError as error:
    print(error)
"""
    assert "Restart" in in_copy(script, package_copy)[0]
