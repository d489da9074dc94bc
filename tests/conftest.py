import gc
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


# As the command does: keep the bytecode of what is imported, and look for garbage less often.
sys.dont_write_bytecode = False
gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()  # the libraries are here to stay


def pytest_sessionstart(session):
    "Compile once, before the parallel workers would each do it."
    if not hasattr(session.config, "workerinput"):
        python("from inherit_nb import Lattice; Lattice().prepare()", ROOT)


def python(code, cwd, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def start(*arguments, cwd, program="inherit-nb", **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    if os.name == "posix":  # a shell's background jobs inherit a deaf ear to Ctrl-C
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen([BIN / program, *map(str, arguments)], cwd=cwd, **pipes, **options)


def run(*arguments, cwd, status=0, timeout=240, **options):
    process = start(*arguments, cwd=cwd, **options)
    text = process.communicate(timeout=timeout)[0]
    assert process.returncode == status, text
    assert "Traceback" not in text, text
    return text


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.fixture
def package_copy(tmp_path):
    "A folder whose copy of the package is the one that Python imports there."
    shutil.copytree(
        ROOT / "inherit_nb", tmp_path / "copy" / "inherit_nb", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "copy" / "data").mkdir()
    shutil.copy(ROOT / "data" / "checked-sources.txt", tmp_path / "copy" / "data")
    return tmp_path / "copy"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
