"Workers run the code and the values that the user has, and the store is keyed on just those."

import functools
import json
import os
import pickle
import random
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from random import gauss
from typing import ClassVar

import numba
import numpy as np
import pytest
from conftest import edit, python
from numpy.random import normal
from pydantic import BaseModel, Field

from inherit_nb import (
    Condition,
    InputError,
    Lattice,
    RunError,
    Variable,
    endpoints,
    load_model,
    simulate,
    verify,
)
from inherit_nb.core.condition import checkpoint
from inherit_nb.core.snapshot import Snapshot
from inherit_nb.run.store import Store, filing

X = {"x": Variable((), "1", "a number")}
PROJECT = {
    "model.py": """
import dataclasses, enum, functools, typing
import direct
from inherit_nb import Condition, Variable
from pydantic import BaseModel, field_validator
from kit import outer

RATE = 1
NAMES = {"ash", "oak", "elm", "yew"}
Kind = enum.Enum("Kind", "A B")
T = typing.TypeVar("T")

@dataclasses.dataclass(frozen=True)
class Box(typing.Generic[T]):
    held: int = 1

class Inner(BaseModel):
    x: int = 1

@functools.cache
def cached():
    return RATE

class Sum(Condition):
    inner: Inner = Inner()
    kind: Kind = Kind.A
    variables = {"x": Variable((), "1", "a sum")}
    thread_safe = True

    @field_validator("inner")
    @classmethod
    def same(cls, value):
        return value

    def run(self, seed):
        from loose.deep import late
        copy = self.replace(inner={"x": len(NAMES)})
        return {"x": direct.X + outer.total() + late.X + cached() + Box().held + copy.inner.x + (self.kind is Kind.A)}
""",
    "direct.py": "import threading\nX = 1\nUNUSED = threading.Lock()",
    "kit/__init__.py": "X = 1",
    "kit/outer.py": "from . import X as Y\nfrom . import inner\ndef total():\n    return Y * inner.X",
    "kit/inner.py": "from kit import outer\nX = 1",
    "loose/deep/late.py": "X = 1",
    "unused.py": "X = 1",
}
SOURCE = "import model; print(model.Sum.source)"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python itself misses an edit within one second
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(folder := write(tmp_path / "project", PROJECT))
    yield folder
    forget()


def forget():
    for name in [
        name for name in sys.modules if name.partition(".")[0] in ("model", "direct", "kit", "loose")
    ]:
        del sys.modules[name]


def x(condition, **options):
    return simulate({"a": condition}, [0], progress=False, **options).x.item()


def counts(folder):
    with closing(Store(folder)) as store:
        return sorted(count for *_, count in store.counts())


@pytest.mark.parametrize("thread_safe", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_value_that_was_set_after_the_import_is_run_stored_and_verified(project, thread_safe):
    import model

    model.Sum.thread_safe, store = thread_safe, project / "store"
    cube = simulate({"a": model.Sum()}, [0], store=store, progress=False)
    assert cube.x.item() == model.Sum().run(0)["x"] == 10
    for module, name in ("model", "RATE"), ("direct", "X"), ("kit.inner", "X"), ("loose.deep.late", "X"):
        setattr(sys.modules[module], name, 5)
        assert x(model.Sum(), store=store) == 14
        assert not verify(cube, progress=False)
        setattr(sys.modules[module], name, 1)
    assert x(model.Sum(), store=store) == 10 and verify(cube, progress=False)
    assert counts(store) == [1] * 5


def test_an_edit_to_whatever_the_model_uses_is_a_new_source_and_no_other_is(project):
    def source():
        forget()
        return __import__("model").Sum.source

    seen = [source()]
    for name in "direct.py", "kit/__init__.py", "kit/inner.py", "loose/deep/late.py":
        edit(project / name, "X = 1", "X = 2")
        seen.append(source())
    for old, new in (
        ("held: int = 1", "held: int = 2"),
        ("x: int = 1", "x: int = 2"),
        ('r("inner")', 'r("kind")'),
    ):
        edit(project / "model.py", old, new)
        seen.append(source())
    assert len(set(seen)) == len(seen) and not any(name.startswith("unsaved") for name in seen)
    edit(project / "unused.py", "X = 1", "X = 2")
    edit(project / "model.py", "seed):", 'seed):\n        "Prose."\n        # and a comment')
    assert source() == seen[-1]


def test_an_unchanged_model_has_one_source_in_every_process(project):
    import model

    used = "import model; model.Sum().run(0); import copy; copy.deepcopy(model.Sum()); " + SOURCE
    assert python(used, project, PYTHONHASHSEED="7") == model.Sum.source


def test_an_edited_file_is_refused_until_it_is_read_again(project):
    first = load_model(project / "model.py")
    edit(project / "model.py", "RATE = 1", "RATE = 2")
    with pytest.raises(InputError, match="model.py has been edited.*Restart"):
        x(first())
    assert x(load_model(project / "model.py")(), store=project / "store") == 11
    assert counts(project / "store") == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "cells",
    [
        ["%load_ext autoreload", "%autoreload 2", "import model", "x(model.Sum)", "EDIT", "x(model.Sum)"],
        ["%run model.py", "x(Sum)", "EDIT", "%run model.py", "x(Sum)"],
    ],
    ids=["autoreload", "run"],
)
def test_edits_that_ipython_brings_in_are_run(project, cells):
    change = "text = open('model.py').read(); _ = open('model.py', 'w').write(text.replace('+ late', '- 2 * late'))"
    start = "from inherit_nb import simulate\ndef x(m): print(simulate({'a': m()}, [0], store='s', progress=False).x.item())"
    code = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell()
for cell in {[start, *(change if cell == "EDIT" else cell for cell in cells)]!r}:
    shell.run_cell(cell).raise_error()
"""
    assert python(code, project, IPYTHONDIR=str(project / "ipython")).split()[-2:] == ["10.0", "7.0"]


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_users_model_follows_ours(package_copy, project):
    edit(project / "model.py", "import direct", "import direct, inherit_nb")
    edit(project / "model.py", "        copy =", "        inherit_nb.Lattice()\n        copy =")
    before = python(SOURCE, project, PYTHONPATH=str(package_copy))
    (package_copy / "inherit_nb/analysis/style.py").write_text("EDITED = True")
    assert python(SOURCE, project, PYTHONPATH=str(package_copy)) == before
    edit(package_copy / "inherit_nb/lattice/ecology.py", "eta * (r - value)", "eta * r")
    assert python(SOURCE, project, PYTHONPATH=str(package_copy)) != before


# What a copy keeps

RATE, CALLS, LOCK = 2.0, 0, threading.Lock()


def copied(value):
    return pickle.loads(Snapshot().pickled(value))


def count():
    global CALLS
    CALLS += 1


def counted():
    count()
    return CALLS


def counter():
    total = 0

    def add():
        nonlocal total
        total += 1

    return lambda: add() or total


@functools.lru_cache(maxsize=8)
def ways(n):
    return RATE if n < 2 else ways(n - 1) + ways(n - 2)


@numba.extending.register_jitable
def rate():
    return RATE


@numba.experimental.jitclass([("size", numba.float64)])
class Herd:
    def __init__(self):
        self.size = rate()


@dataclass(frozen=True, slots=True)
class Base:
    size: float = 1

    def grown(self):
        return RATE * self.size


class Derived(Base):
    @functools.cached_property
    def twice(self):
        return 2 * super().grown()


def seeded():
    random.seed(1)
    np.random.seed(1)
    return gauss(0, 1) + normal()


USES = {
    "a global that two functions share": (counted, 1),
    "a variable that two functions enclose": (counter(), 1),
    "a cache": (lambda: ways(3), 6),
    "classes": (lambda: Derived().twice, 4),
    "a compiled function": (numba.njit(lambda: rate()), 2),
    "a compiled class": (lambda: Herd().size, 2),
    "the global generators": (seeded, random.Random(1).gauss(0, 1) + np.random.RandomState(1).normal()),
}


@pytest.mark.parametrize("kind", USES)
def test_a_copy_does_what_the_code_did_when_it_was_taken(kind, monkeypatch):
    function, expected = USES[kind]
    digest, copy = Snapshot().digest(function), copied(function)
    monkeypatch.setitem(globals(), "RATE", 100.0)
    assert copy() == expected
    assert (Snapshot().digest(function) == digest) == (expected not in (2, 4, 6))


def test_a_function_that_is_looked_up_by_its_name_comes_along():
    exec("RATE = 3\ndef fast(): return RATE\ndef run(kind): return globals()[kind]()", scope := {})
    assert copied(scope["run"])("fast") == 3


def test_a_change_during_a_job_reaches_no_run(monkeypatch):
    class Rated(Condition):
        variables, thread_safe = X, True

        def run(self, seed):
            return {"x": RATE}

    cube = simulate({"a": Rated()}, range(5), progress=lambda *_: monkeypatch.setitem(globals(), "RATE", 7.0))
    assert RATE == 7 and (cube.x == 2).all()


def test_a_cached_property_is_computed_again(monkeypatch):
    class Lazy(Condition):
        variables, thread_safe = X, True

        @functools.cached_property
        def rate(self):
            return RATE

        def run(self, seed):
            return {"x": self.rate}

    lazy = Lazy()
    assert lazy.rate == 2 and filing(lazy) == filing(Lazy())
    monkeypatch.setitem(globals(), "RATE", 7.0)
    assert x(lazy) == 7


class Guarded(Condition):
    lock: ClassVar = threading.Lock()
    variables, thread_safe = X, True

    def run(self, seed):
        with self.lock:
            return {"x": RATE}


def test_what_cannot_be_copied_is_named_and_turns_the_store_off(tmp_path):
    class Locked(Condition):
        variables, thread_safe = X, True

        def run(self, seed):
            with LOCK:
                return {"x": RATE}

    class Computed(Locked):
        def run(self, seed):
            return {"x": __import__("ma" + "th").sqrt(4)}

    for model, words in (
        (Locked, "LOCK cannot be"),
        (Computed, "computed name"),
        (Guarded, "Guarded.lock cannot"),
    ):
        with pytest.warns(UserWarning, match=f"not using the store.*{words}"):
            assert x(model(), store=tmp_path) == 2
    assert not list(tmp_path.iterdir())


# Keys


class Shape(BaseModel):
    size: int = 1

    def area(self):
        return self.size


class Tall(Shape):
    height: int = 2

    def area(self):
        return self.size * self.height


class Plot(Condition):
    shape: Shape = Shape()
    secret: int = Field(0, exclude=True)
    variables, thread_safe = X, True

    def run(self, seed):
        return {"x": self.shape.area() + self.secret}


def test_values_that_a_cube_writes_alike_have_their_own_runs(tmp_path):
    plots = [Plot(), Plot(shape=Tall()), Plot(shape=Tall(height=3)), Plot(secret=10), Plot(secret=20)]
    for _ in range(2):
        assert [x(plot, store=tmp_path) for plot in plots] == [1, 2, 3, 11, 21]
    assert counts(tmp_path) == [5]


def test_a_users_class_inside_one_of_our_conditions_is_part_of_the_key(monkeypatch):
    class Mine(Lattice):
        def run(self, seed):
            return super().run(seed + int(RATE))

    keys = [filing(Lattice(start_from=kind())).key for kind in (Lattice, Mine)]
    monkeypatch.setitem(globals(), "RATE", 3.0)
    assert len({*keys, filing(Lattice(start_from=Mine())).key}) == 3


def test_a_class_that_a_function_made_has_its_own_endpoints_and_verifies():
    def made(factor):
        class Scaled(Condition):
            variables, thread_safe = X, True

            def run(self, seed):
                return {"x": factor}

            @staticmethod
            def endpoints(cube):
                return cube[["x"]] * factor

        return Scaled

    cubes = [simulate({"a": made(factor)()}, [0], progress=False) for factor in (2, 3)]
    assert [endpoints(cube).x.item() for cube in cubes] == [4, 9]
    assert all(verify(cube, progress=False) for cube in cubes)


# Workers


class Fragile(Condition):
    how: str
    variables = X

    def run(self, seed):
        if seed == 37 and self.how != "not":
            sys.exit() if self.how == "exit" else os._exit(3)
        return {"x": seed}


class FragileInThreads(Fragile):
    thread_safe = True


@pytest.mark.parametrize("model", [FragileInThreads, pytest.param(Fragile, marks=pytest.mark.slow)])
def test_sys_exit_is_a_failure_of_its_run(model):
    with pytest.raises(RunError, match="condition 'b', seed 37, failed: SystemExit"):
        simulate({"a": model(how="not"), "b": model(how="exit")}, range(60), progress=False)


@pytest.mark.slow
def test_a_crash_is_blamed_on_its_run_and_the_runs_before_it_are_kept(tmp_path):
    design = {"a": Fragile(how="not"), "b": Fragile(how="crash")}
    with pytest.raises(RunError, match="lost the worker of condition 'b', seed 37"):
        simulate(design, range(60), workers=1, store=tmp_path, progress=False)
    assert counts(tmp_path)[0] >= 2 * 37 + 1


@pytest.mark.parametrize("in_threads", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_long_sum_is_the_same_on_any_number_of_cores(in_threads):
    from threadpoolctl import threadpool_info, threadpool_limits

    class Dot(Condition):
        variables, thread_safe = X, in_threads

        def run(self, seed):
            numbers = np.random.default_rng(seed).normal(size=(2, 10**6))
            return {"x": np.dot(*numbers)}

    with threadpool_limits(1):
        expected = [Dot().run(seed)["x"] for seed in range(3)]
    with threadpool_limits(2):
        before = threadpool_info()
        assert simulate({"a": Dot()}, range(3), progress=False).x.values.ravel().tolist() == expected
        assert threadpool_info() == before


@pytest.mark.slow
@pytest.mark.parametrize("in_threads", [True, False])
def test_the_arms_of_a_warm_up_are_kept_as_they_finish(tmp_path, in_threads):
    class Arm(Condition):
        number: int
        variables, thread_safe, reproducible = X, in_threads, False

        def shared_work(self, seed):
            return "one warm-up"

        def run(self, seed):
            time.sleep(1.05)
            while self.number == 1:
                checkpoint()
                time.sleep(0.05)
            return {"x": os.getpid() + threading.get_ident()}

    def interrupt(done, total, note):
        if done == 2 or time.monotonic() > deadline:
            raise KeyboardInterrupt

    design, deadline = {str(number): Arm(number=number) for number in range(3)}, time.monotonic() + 60
    with pytest.raises(KeyboardInterrupt):
        simulate(design, [0], workers=2, store=tmp_path, progress=interrupt)
    assert counts(tmp_path) == [2]
    del design["1"]
    assert (
        len(np.unique(simulate(design, [0], store=tmp_path, progress=False).x)) == 1
    )  # one worker made both
