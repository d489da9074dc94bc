"Interruptions, crashes and full disks, for real."

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
import xarray as xr
from conftest import edit, files, posix, run, start, wait_for

from inherit_nb import Lattice, conditions, load, simulate

JOB = """
from inherit_nb import Lattice, RunError, save, simulate
try:
    save(simulate({"a": Lattice(sweeps=1000, sample_every=5)}, range(200), workers=1, store="store"), "%s")
except RunError as error:
    raise SystemExit(str(error))
"""


def stored(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/runs.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0


def assert_as_if_uninterrupted(path):
    cube = load(path)
    xr.testing.assert_equal(cube, simulate(conditions(cube), cube.seed.values, progress=False))


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


@pytest.mark.slow
@posix
@pytest.mark.parametrize("how, status", [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_experiment_resumes(tmp_path, how, status):
    run("new", "mine", cwd=tmp_path)
    command, store = (
        ("run", "mine.ipynb", "-p", "seeds", 10, "-p", "sweeps", 6000, "--workers", 1, "--out", "out"),
        tmp_path / "data/store",
    )
    process = start(*command, cwd=tmp_path)
    wait_for(lambda: stored(store))
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, how))
    text = process.communicate(timeout=30)[0]
    assert process.returncode == status and "Traceback" not in text, text
    assert children
    wait_for(lambda: gone(children), 15)
    kept = stored(store)
    assert not (tmp_path / "out" / "cube.nc").exists()
    assert (tmp_path / "out" / "failed.ipynb").exists() == (how == "SIGINT")
    assert kept > 0 and "| 0/40" not in run(*command, cwd=tmp_path)
    assert_as_if_uninterrupted(tmp_path / "out" / "cube.nc")
    assert not (tmp_path / "out" / "failed.ipynb").exists()


@posix
@pytest.mark.parametrize("thread_safe, how", [(True, "SIGINT"), (False, "SIGINT"), (False, "SIGKILL")])
@pytest.mark.slow
def test_a_run_that_would_take_hours_is_stopped(tmp_path, thread_safe, how):
    (tmp_path / "job.py").write_text(
        "from pathlib import Path\nfrom inherit_nb import Lattice, simulate\n"
        f"class Long(Lattice):\n    thread_safe = {thread_safe}\n"
        "    def run(self, seed):\n        Path('started').touch()\n        return Lattice.run(self, seed)\n"
        "simulate({'a': Long(sweeps=10**9, sample_every=10**6)}, range(4))\n"
    )
    process = start("job.py", program="python", cwd=tmp_path)
    wait_for((tmp_path / "started").exists)
    time.sleep(1)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, how))
    assert process.wait(timeout=30) == -getattr(signal, how)
    wait_for(lambda: gone(children), 15)
    process.communicate()


@posix
@pytest.mark.slow
def test_a_full_disk_then_two_commands_at_once(tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))

    full = subprocess.run(
        [sys.executable, "-c", JOB % "a.nc"],
        cwd=tmp_path,
        preexec_fn=small_disk,
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1 and "If the disk is full" in full.stderr and "Traceback" not in full.stderr
    assert 0 < stored(tmp_path / "store") < 200
    for process in [start("-c", JOB % name, program="python", cwd=tmp_path) for name in ("a.nc", "b.nc")]:
        assert "damaged" not in process.communicate()[0] and process.returncode == 0
    assert_as_if_uninterrupted(tmp_path / "a.nc")
    xr.testing.assert_identical(load(tmp_path / "a.nc"), load(tmp_path / "b.nc"))


@posix
def test_a_failed_save_leaves_the_old_file(tmp_path):
    code = """
import resource
from inherit_nb import Lattice, save, simulate
cube = simulate({"a": Lattice(sweeps=200)}, [0], progress=False)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
save(cube, "cube.nc")
"""
    (tmp_path / "cube.nc").write_bytes(b"old")
    assert "File too large" in start("-c", code, program="python", cwd=tmp_path).communicate()[0]
    assert files(tmp_path) == {"cube.nc": b"old"}


@pytest.mark.slow
def test_a_failing_run_leaves_the_previous_report(tmp_path):
    run("new", "mine", cwd=tmp_path)
    command = ("run", "mine.ipynb", "-p", "seeds", 2, "-p", "sweeps", 800, "--out", "out", "--workers", 1)
    run(*command, cwd=tmp_path)
    before = files(tmp_path / "out")
    rule = "def spoil(step, rng): step[0, 0] = float('nan')\\ndesign |= {'new': base, 'bad': base.replace(direction=spoil)}\\n"
    edit(tmp_path / "mine.ipynb", "cube = experiment", rule + "cube = experiment")
    assert "condition 'bad', seed 0, failed" in run(*command, "--replace", cwd=tmp_path, status=1)
    after = files(tmp_path / "out")
    assert b"not finite" in after.pop("failed.ipynb")
    assert after.pop(".written.json") != before.pop(".written.json") and after == before
    assert stored(tmp_path / "data/store") == 8


def test_a_dead_worker_is_an_error():
    class Fatal(Lattice):
        thread_safe = False

        def run(self, seed):
            psutil.Process().kill()

    with pytest.raises(RuntimeError, match="lost the worker of condition 'a', seed 3"):
        simulate({"a": Fatal()}, [3], progress=False)


@posix
@pytest.mark.slow
@pytest.mark.parametrize("how, status", [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9), ("kernel", 1)])
def test_stopping_several_experiments_leaves_no_process(tmp_path, how, status):
    for name in "first", "second":
        run("new", name, cwd=tmp_path)
    (tmp_path / "out" / "first").mkdir(parents=True)
    (tmp_path / "out" / "first" / "failed.ipynb").write_text("mine")
    process = start(
        "run", "first.ipynb", "second.ipynb", "-p", "seeds", 200, "--workers", 1, "--out", "out", cwd=tmp_path
    )
    wait_for(lambda: stored(tmp_path / "data/store"))
    children = psutil.Process(process.pid).children(recursive=True)
    if how == "kernel":
        max(children, key=lambda child: child.cpu_times().user).kill()
    else:
        process.send_signal(getattr(signal, how))
    text = process.communicate(timeout=30)[0]
    assert process.returncode == status and "Traceback" not in text, text
    wait_for(lambda: gone(children), 15)
    assert (tmp_path / "out" / "first" / "failed.ipynb").read_text() == "mine"
    assert (tmp_path / "out" / "first" / "failed-2.ipynb").exists() == (how != "SIGKILL")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["first"]


@pytest.mark.slow
def test_no_experiment_starts_after_a_refusal(tmp_path):
    for name in "first", "second":
        run("new", name, cwd=tmp_path)
    (tmp_path / "out" / "first").mkdir(parents=True)
    (tmp_path / "out" / "first" / "report.ipynb").write_text("mine")
    text = run("run", "first.ipynb", "second.ipynb", "--out", "out", cwd=tmp_path, status=2)
    assert "first: " in text and not stored(tmp_path / "data/store")
    assert files(tmp_path / "out") == {"first/report.ipynb": b"mine"}
