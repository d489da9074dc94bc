"No cache outlives an edit to the model, and none is lost to an edit elsewhere."

import json
import shutil
import subprocess
import sys

import numba
import pytest
from conftest import edit, python

from inherit_nb import Lattice, conditions, load, save, simulate
from inherit_nb.core.source import outline

PROJECT = {
    "model.py": """
import direct
from importlib import import_module
from inherit_nb.core.condition import Condition, Variable
from summary import summarise
from tools import outer

class Sum(Condition):
    variables = {"x": Variable((), "1", "a sum")}
    endpoints = staticmethod(summarise)

    def run(self, seed):
        from loose.deep import late
        return {"x": direct.X + outer.X + late.X + import_module("named").X}
""",
    "direct.py": "X = 1",
    "named.py": "X = 1",
    "tools/__init__.py": "X = 1",
    "tools/outer.py": "from . import X as Y\nfrom .inner import X as Z\nX = 1 * Y * Z",
    "tools/inner.py": "from tools import outer\nX = 1",
    "loose/deep/late.py": "X = 1",
    "summary.py": "def summarise(cube): X = 1",
    "unused.py": "X = 1",
}
SOURCE = "import model; print(model.Sum.source)"
STORED = """
import model
from inherit_nb import simulate
def x(): return int(simulate({"a": model.Sum()}, [0], store="store", progress=False).x.item())
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python itself misses an edit within one second
    return write(tmp_path / "project", PROJECT)


def test_the_source_covers_what_a_model_imports(project):
    seen = [python(SOURCE, project)]
    for name in (
        "direct.py",
        "named.py",
        "tools/__init__.py",
        "tools/inner.py",
        "loose/deep/late.py",
        "summary.py",
    ):
        edit(project / name, "X = 1", "X = 2")
        seen.append(python(SOURCE, project))
    assert len(set(seen)) == 7 and not any(source.startswith("unsaved") for source in seen)

    edit(project / "unused.py", "X = 1", "X = 2")
    edit(project / "direct.py", "X = 2", '"Prose."\nX=2  # two')
    for file in project.rglob("*.py"):
        file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert python("import model; model.Sum().run(0); print(model.Sum.source)", project) == seen[-1]


@pytest.mark.parametrize(
    "before",
    [
        "import direct; change(); import model",  # before anything of ours was watching
        "import model; change(); importlib.reload(model.direct)",
        "import model; change(); del sys.modules['direct']; import direct",
    ],
)
def test_code_that_no_file_describes_is_unsaved(project, before):
    start = "import importlib, pathlib, sys, time; time.sleep(0.05)\n"
    start += "def change(): pathlib.Path('direct.py').write_text('X = 22')\n"
    assert python(f"{start}{before}\nprint(model.Sum.source)", project).startswith("unsaved")


def test_the_source_is_as_it_was_imported(project):
    original = python(SOURCE, project)
    code = "import inherit_nb.core.condition, direct; open('direct.py', 'w').write('X = 22')\n" + SOURCE
    assert python(code, project) == original


def test_files_written_after_python_started_are_saved(project, tmp_path):
    code = f"""
import shutil, sys, time
time.sleep(0.05)
sys.path.insert(0, shutil.copytree({str(project)!r}, "later"))
"""
    assert python(code + SOURCE, tmp_path) == python(SOURCE, project)


def test_a_model_typed_at_a_prompt_is_unsaved_though_the_prompt_has_a_file(project):
    (project / "prompt.py").write_text("exec(open('model.py').read()); print(Sum.source)")
    assert python("import runpy; runpy.run_path('prompt.py', run_name='__main__')", project).startswith(
        "unsaved"
    )


def test_the_hash_is_the_same_in_every_python():
    sample = b"""
@decorated(*a, **k)
class A(B, metaclass=M):
    x: int = 1_0
    async def f(self, a, /, b=1e3, *, c=None) -> None:
        match a:
            case [1, *rest] | {"k": rest} if rest: del b[1:2, ...]
        try: return lambda: f"{a!r:>{b}.2f} {c=}" u"\\N{SNOWMAN}"
        except* E as e: yield [i async for i in c if not i]
"""
    assert outline(sample).hash == "dd88554e8725b583"


@pytest.mark.slow
def test_an_edited_helper_never_gives_stale_runs(project):
    assert python(STORED + "print(x())", project) == "4"
    edit(project / "tools/inner.py", "X = 1", "X = 2")
    assert python(STORED + "print(x())", project) == "5"
    edited_before_its_import = "print(x()); open('named.py', 'w').write('X = 11'); print(x())"
    assert python(STORED + edited_before_its_import, project).split() == ["5", "15"]


@pytest.mark.slow
def test_a_helper_edited_during_a_job_is_not_stored_as_the_old_one(project):
    edit(
        project / "model.py",
        "        from loose",
        "        open('named.py', 'w').write('X = 11')\n        from loose",
    )
    with pytest.raises(AssertionError, match="different model source"):
        python(STORED + "x()", project)
    assert python("from inherit_nb.run.store import Store; print(Store('store').counts())", project) == "[]"


@pytest.mark.slow
def test_a_script_takes_its_source_to_other_processes(project):
    edit(project / "model.py", "    endpoints =", "    thread_safe = False\n    endpoints =")
    with (project / "model.py").open("a") as script:
        script.write(STORED.replace("import model", "import sys").replace("model.Sum", "Sum"))
        script.write("if sys.argv[1:]: open('direct.py', 'w').write('X = 33')\nprint(x())")

    def run(*arguments):
        command = [sys.executable, "model.py", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    assert "Restart" in run("edit the helper").stderr
    assert run().stdout == "36\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "cells",
    [
        [
            "%load_ext autoreload",
            "%autoreload 2",
            "import model",
            "old = model.Sum.source",
            "EDIT",
            "model.Sum",
        ],
        ["%run model.py", "old = Sum.source", "EDIT", "%run model.py", "Sum"],
    ],
    ids=["autoreload", "run"],
)
def test_edits_that_ipython_brings_in_are_seen(project, cells):
    change = (
        "text = open('model.py').read(); open('model.py', 'w').write(text.replace('+ late', '- 2 * late'))"
    )
    *first, model = [change if cell == "EDIT" else cell for cell in cells]
    code = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell()
for cell in {first!r} + ["print(old, {model}.source)"]:
    shell.run_cell(cell).raise_error()
"""
    old, new = python(code, project, IPYTHONDIR=str(project / "ipython")).split()[-2:]
    assert not old.startswith("unsaved") and new.startswith("unsaved")


@pytest.mark.parametrize("origin, counts", [({"dir_info": {}}, True), (None, False)], ids=["folder", "index"])
def test_an_installed_helper_counts_if_it_came_from_a_folder(project, tmp_path, origin, counts):
    files = {"direct.py": "X = 1", "direct-1.dist-info/RECORD": "direct.py,,"}
    if origin:
        files["direct-1.dist-info/direct_url.json"] = json.dumps(origin)
    packages = write(tmp_path / "site-packages", files)
    (project / "direct.py").unlink()
    code = f"import site; site.USER_SITE = {str(packages)!r}; site.addsitedir(site.USER_SITE); {SOURCE}"
    before = python(code, project)
    edit(packages / "direct.py", "1", "2")
    assert (python(code, project) != before) == counts


KERNELS = {
    "callee.py": "from inherit_nb.core.kernel import inlined\n@inlined\ndef gain(x): return 2 * x",
    "caller.py": "import callee\nfrom inherit_nb.core.kernel import kernel\n@kernel\ndef f(x): return callee.gain(x)",
}
CALL = "import caller; print(caller.f(1), *(sum(k.stats.cache_hits.values()) for k in (caller.f, caller.callee.gain)))"


@pytest.mark.slow
def test_an_edit_recompiles_what_it_must_and_no_more(project, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(project / "cache"))
    write(project, KERNELS)
    assert [python(CALL, project) for _ in range(2)] == ["2 0 0", "2 1 0"]
    edit(project / "caller.py", "gain(x)", "gain(x) + 1")
    assert python(CALL, project) == "3 0 1"
    edit(project / "callee.py", "2 * x", "5 * x")
    reload = "import caller, importlib; text = open('callee.py').read(); open('callee.py', 'w').write(text.replace('5', '7'))"
    assert python(f"{reload}; importlib.reload(caller.callee); {CALL}", project) == "8 0 0"
    edit(project / "callee.py", "7 * x", "5 * x")
    assert python(CALL, project) == "6 0 0"


@pytest.mark.slow
def test_processors_do_not_share_machine_code(project, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(project / "cache"))
    write(project, KERNELS)
    assert python(CALL, project) == python(CALL, project, NUMBA_CPU_NAME="generic") == "2 0 0"
    assert [len(list(machine.rglob("*.nbc"))) for machine in (project / "cache").iterdir()] == [2, 2]
    for file in (project / "cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert [python(CALL, project) for _ in range(2)] == ["2 0 0", "2 1 0"]


@pytest.mark.slow
def test_kernels_work_without_a_cache_and_without_the_compiler(project):
    write(project, KERNELS)
    assert python(CALL, project, NUMBA_CACHE_DIR=str(project / "model.py" / "cache")) == "2 0 0"
    code = "import caller; print(caller.f(1), type(caller.f).__name__)"
    assert python(code, project, NUMBA_DISABLE_JIT="1") == "2 function"


OURS = "from inherit_nb import Forage, Guild, Lattice; print(Lattice.source, Forage.source, Guild.source)"


def append(file, text="\nEDITED = True\n"):
    file.write_text(file.read_text(encoding="utf-8") + text, encoding="utf-8")


@pytest.mark.slow
def test_endpoints_figures_and_messages_are_not_source(package_copy, tmp_path):
    original, package = python(OURS, tmp_path).split(), package_copy / "inherit_nb"
    for pattern in (
        "*/endpoints.py",
        "analysis/*.py",
        "run/*.py",
        "core/errors.py",
        "*/*/trace.py",
        "*/*/contests.py",
    ):
        for file in package.glob(pattern):
            append(file)
    for file in package.rglob("*.py"):
        append(file, '\n"Prose."  # and a comment\n')
    assert python(OURS, package_copy).split() == original
    installed = shutil.move(package_copy, tmp_path / "site-packages")
    assert python(OURS, installed).split() == original
    append(installed / "inherit_nb/lattice/ecology.py")
    assert [a == b for a, b in zip(python(OURS, installed).split(), original)] == [False, True, True]


@pytest.mark.slow
def test_a_users_model_follows_ours(package_copy, project):
    edit(project / "model.py", "import direct", "import direct\nfrom inherit_nb import Lattice")
    before = python(SOURCE, project, PYTHONPATH=str(package_copy))
    append(package_copy / "inherit_nb/lattice/ecology.py")
    assert python(SOURCE, project, PYTHONPATH=str(package_copy)) != before


@pytest.mark.slow
def test_editing_a_rule_of_the_lattice_is_never_hidden(package_copy):
    births = """
from inherit_nb import Lattice, simulate
print(simulate({"a": Lattice(sweeps=400, engine="plain")}, [0], store="store", progress=False).births.item())
"""
    original = python(births, package_copy, PYTHONDONTWRITEBYTECODE="1")
    edit(package_copy / "inherit_nb/lattice/ecology.py", "return value + eta * (r - value)", "return value")
    assert python(births, package_copy) != original

    command = "from inherit_nb.study.cli import main; main(['store', '--store', 'store', %s])"
    assert "other code" in python(command % "", package_copy)
    assert "pruned" in python(command % "'--prune'", package_copy)
    remaining = python(command % "", package_copy)
    assert "current" in remaining and "other code" not in remaining


def scaling(factor):
    @numba.njit
    def scaled(step, rng):
        for row in step:
            for a in range(3):
                row[a] *= factor

    return scaled


def test_a_users_rule_is_part_of_the_key(tmp_path):
    def norm(direction, **fields):
        c = Lattice(size=10, sweeps=200, quota=5, direction=direction, **fields)
        return simulate({"a": c}, [0], store=tmp_path, progress=False)

    half, double = norm(scaling(0.5), step_norm=1), norm(scaling(2.0), step_norm=1)
    assert [round(cube.norm_sum.item(), 9) for cube in (half, double)] == [2.5, 10]
    save(half, tmp_path / "cube.nc")
    assert "row[a] *= factor" in load(tmp_path / "cube.nc").spec.item()
    assert conditions(load(tmp_path / "cube.nc"), scaled=scaling(0.5))["a"].text() == half.spec.item()
