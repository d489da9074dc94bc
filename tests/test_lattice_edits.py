"An edit to the lattice's rules reaches the fast engine, or is refused. Each is made in a copy of the package."

import json
import re

import nbformat
import pytest
from conftest import ROOT, edit, python

pytestmark = pytest.mark.slow


def in_copy(code, copy):
    return python(code, copy, NUMBA_CACHE_DIR=str(copy / "cache"), PYTHONDONTWRITEBYTECODE="1")


def add_below(path, line, new):
    "Add code below a line of a module, at the same depth."
    (whole,) = [
        text for text in path.read_text(encoding="utf-8").splitlines() if text.strip().startswith(line)
    ]
    depth = whole[: -len(whole.lstrip())]
    edit(path, whole, "\n".join([whole, *(depth + text for text in new.splitlines())]))


def test_the_guides_worked_edit(package_copy):
    guide = "\n".join(cell.source for cell in nbformat.read(ROOT / "nbs/guide/develop.ipynb", 4).cells)
    for module, (line, new) in zip(
        ["parameters", "ecology"], re.findall(r"```diff\n (.*)\n\+(.*)\n```", guide), strict=True
    ):
        add_below(package_copy / f"inherit_nb/lattice/{module}.py", line.strip(), new.strip())
    code, shown = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)\n```", guide, re.DOTALL).groups()
    assert in_copy(code, package_copy) == shown
    births = (
        "[int(Lattice(sweeps=1000, living_cost=0.02, engine=e).run(0)['births']) for e in ('fast', 'plain')]"
    )
    assert in_copy(f"from inherit_nb import Lattice; print({births})", package_copy) == "[129, 129]"


# Each edit hides behind a new field that is off by default: field → (module, the line above it, the edit).
REACHING = {
    "crowding": ("ecology", "after, left = act(", "after -= c.crowding * (8 - vacancies)"),
    "frailty": ("ecology", "died_by_chance = fate", "died_by_chance |= treated and fate < c.frailty"),
    "numbness": ("ecology", "resource_bin = least(", "resource_bin = 0.0 if c.numbness else resource_bin"),
    "dowry": ("visit", "world.energy[child] = c.child_share", "world.energy[child] += c.dowry"),
    "drought": ("sweeps", "regrow(c, world.resource", "world.resource[t % 100] *= 1 - c.drought"),
    "rot": ("world", "resource[site] = least(", "resource[site] *= 1 - c.rot"),
    "forgetting": ("inheritance", "step.flat[i] = c.writeback", "step.flat[i] -= c.forgetting * g.flat[i]"),
    "head_start": ("newborn", "copy(g, theta)", "theta[100, 1] += c.head_start"),
}
REFUSED = {
    "toll": ("visit", "count_visit(world, site, state)", "world.resource[site] *= 1 - c.toll"),
    "late_toll": (
        "visit",
        "count_visit(world, site, state)",
        "world.resource[site] *= 1 - c.late_toll * world.treated[site]",
    ),
    "trampling": (
        "visit",
        "world.events[BIRTHS] += 1",
        "world.resource[(child + 50) % len(world.resource)] *= 1 - c.trampling",
    ),
    "old_age": ("plain", "site, fate, pick, place = draw(", "fate *= 1 - c.old_age * (t > 900)"),
    "drift": ("newborn", "ledger = h.ledger[0]", "for s in range(len(step)):\n    step[s, 0] += c.drift"),
}
TRIALS = """
import json
from inherit_nb import InputError, Lattice, simulate, trace
base = Lattice(size=16, sweeps=1000, quota=100)

def outcome(action):
    try:
        return repr(action())
    except InputError as error:
        return "refused" if 'engine="plain"' in str(error) else str(error)

def by_simulate(c, **options):
    cube = simulate({"a": c}, [0], workers=1, progress=False, **options)
    return cube.births.item(), cube.norm_sum.item(), cube.occupancy.values.ravel().tolist()

def both(c):
    return [outcome(lambda: by_simulate(c, engine=engine)) for engine in ("fast", "plain")]

found = {field: both(base.replace(**{field: 0.05})) for field in FIELDS}
found["off"] = both(base)
found["later stage"] = both(base.replace(changes={300: {"toll": 0.05}, 310: {"toll": 0}}))
found["leader"] = both(base.replace(leader=base.replace(toll=0.05)))
found["no quota"] = both(base.replace(quota=None, late_toll=0.05))
found["other ways in"] = [outcome(lambda: way(base.replace(toll=0.05), 0)) for way in (trace, Lattice.run)]
print(json.dumps(found))
"""


def test_edits_behind_new_fields(package_copy):
    folder = package_copy / "inherit_nb/lattice"
    for field, (module, line, new) in (REACHING | REFUSED).items():
        add_below(folder / "parameters.py", "# Living", f"{field}: Amount = 0.0")
        add_below(folder / f"{module}.py", line, new)
    edit(folder / "parameters.py", "CHANGEABLE = (", 'CHANGEABLE = ("toll",')
    found = json.loads(in_copy(f"FIELDS = {list(REACHING | REFUSED)}\n{TRIALS}", package_copy))
    unedited, plain = found["off"]
    assert unedited == plain != "refused"
    for field in REACHING:
        fast, plain = found[field]
        assert fast == plain and plain not in (unedited, "refused"), field
    for field in *REFUSED, "later stage", "leader":
        fast, plain = found[field]
        assert fast == "refused" and plain not in (unedited, "refused"), field
    assert found["no quota"][0] == found["no quota"][1] != "refused"
    assert found["other ways in"] == ["refused", "refused"]
