"Users' code is isolated, copied and checked, and is never stored unless it repeats."

import json
import random
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr

from inherit_nb import (
    Condition,
    InputError,
    Lattice,
    RunError,
    Variable,
    contrast,
    endpoints,
    grid,
    merge,
    simulate,
    verify,
)
from inherit_nb.core.own_function import content_digest
from inherit_nb.run.building import as_meant
from inherit_nb.run.store import Store, filing
from inherit_nb.study.results import same_numbers

ONE_NUMBER = {"x": Variable((), "1", "a number")}


class Seeded(Condition):
    variables = ONE_NUMBER

    def run(self, seed):
        np.random.seed(seed)
        return {"x": sum(np.random.random() for _ in range(20000))}


class Noisy(Condition):
    noise: float = 0
    variables = ONE_NUMBER

    def run(self, seed):
        return {"x": np.random.default_rng().normal(0, self.noise)}


def xs(design, seeds, **options):
    return simulate(design, range(seeds), progress=False, **options).x


def test_a_model_may_seed_the_global_generator():
    assert xs({"a": Seeded()}, 8, workers=2).values.ravel().tolist() == [
        Seeded().run(s)["x"] for s in range(8)
    ]


def test_a_run_that_does_not_repeat_is_refused_and_not_stored(tmp_path):
    with pytest.raises(RunError, match="x came out differently"):
        xs({"noisy": Noisy(noise=1)}, 20, store=tmp_path, workers=1)
    with closing(Store(tmp_path)) as store:
        assert store.counts() == []


def test_a_global_draw_that_the_repeat_misses_still_follows_from_the_seed():
    class Rare(Condition):
        variables = ONE_NUMBER

        def run(self, seed):
            return {"x": np.random.random() + random.random() if seed else 0 * np.random.random()}

    first, again = (xs({"a": Rare()}, 4, workers=1) for _ in range(2))
    assert first.equals(again) and len(np.unique(first)) == 4


def test_every_worker_hashes_text_alike():
    class Hashed(Condition):
        variables = ONE_NUMBER

        def run(self, seed):
            return {"x": hash("wolf") % 10**9}

    assert xs({"a": Hashed()}, 1).item() == xs({"a": Hashed()}, 1).item()


def test_a_measure_may_not_draw_through_scipy():
    def jitter(world):
        return scipy.stats.norm().rvs()

    with pytest.raises(RunError, match="jitter came out differently"):
        simulate({"a": Lattice(size=4, sweeps=200, record=jitter)}, [0], progress=False)


class Curve(Condition):
    how: Any = None
    dt: float = 1
    points: int = 3
    queue: list[int] = [1, 2, 3]
    variables = {"x": Variable(("time",), "1", "a curve")}
    dimensions = {"time": Variable(("time",), "s", "time")}
    thread_safe = True

    def axes(self):
        return {"time": np.arange(self.points) * self.dt}

    def run(self, seed):
        REUSED[:] = seed
        ways = {
            "reused": lambda: REUSED,
            "eats its field": lambda: np.full(3, self.queue.pop()),
            "series": lambda: pd.Series([5, 7], index=[2, 0]),
            "array with labels": lambda: xr.DataArray([5, 7], {"time": [2, 0]}),
            "masked": lambda: np.ma.masked_equal([1, -9, 3], -9),
            "short": lambda: [1, 2],
            "off the axis": lambda: pd.Series([5], index=[9]),
        }
        return {"x": ways.get(self.how, lambda: self.axes()["time"])()}


REUSED, nan = np.zeros(3), np.nan


@pytest.mark.parametrize(
    "how, expected",
    [
        ("reused", [[seed] * 3 for seed in range(12)]),
        ("eats its field", [[3, 3, 3]] * 12),
        ("series", [[7, nan, 5]] * 12),
        ("array with labels", [[7, nan, 5]] * 12),
        ("masked", [[1, nan, 3]] * 12),
    ],
)
def test_what_goes_in_and_out_is_copied_and_placed(how, expected):
    found = xs({"a": Curve(how=how)}, 12, workers=1)
    np.testing.assert_array_equal(found.values[..., 0], expected)
    assert json.loads(found.spec.item())["queue"] == [1, 2, 3]


@pytest.mark.parametrize("how, words", [("short", "ends_early"), ("off the axis", "not on the axis")])
def test_a_curve_that_does_not_fit_is_refused(how, words):
    with pytest.raises(RunError, match=words):
        xs({"a": Curve(how=how)}, 1)


def test_axes_line_up_across_time_steps():
    cube = simulate(
        {"coarse": Curve(dt=0.1, points=11), "fine": Curve(dt=0.01, points=101)}, [0], progress=False
    )
    assert cube.sizes["time"] == 101 and cube.x.sel(time=0.3).notnull().all() and verify(cube, progress=False)


def test_different_values_have_different_keys():
    values = [np.inf, -np.inf, None, [1], (1,), {1}, {1: 0}, {"1": 0}, [np.inf], [None]]
    assert len({filing(Curve(how=value)) for value in values}) == len(values)


class Reader(Condition):
    file: str
    variables = ONE_NUMBER
    thread_safe = True

    def run(self, seed):
        return {"x": float(Path(self.file).read_text())}


def test_an_edited_data_file_is_read_again(tmp_path):
    for number in 1, 2, 1:
        (tmp_path / "data.txt").write_text(str(number))
        assert (
            xs({"a": Reader(file=str(tmp_path / "data.txt"))}, 1, store=tmp_path / "store").item() == number
        )
    with closing(Store(tmp_path / "store")) as store:
        assert store.counts() == [(Reader.name(), Reader.source, 2)]


class Loose(Condition):
    anything: Any = None
    cap: int = 1
    variables = ONE_NUMBER
    thread_safe = True

    def run(self, seed):
        return {"x": seed * self.cap + sum(int(file.read_text()) for file in Path("inputs").glob("*.txt"))}


def test_an_edit_in_a_named_folder_is_read_but_the_store_in_it_is_no_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inputs").mkdir()
    for number in 1, 2, 1:
        Path("inputs/rate.txt").write_text(str(number))
        assert xs({"a": Loose(anything="inputs")}, 1, store="inputs/store").item() == number
    with closing(Store("inputs/store")) as store:
        assert store.counts() == [(Loose.name(), Loose.source, 2)]


@pytest.mark.parametrize("value", [pd.Series([1, 2]), np.exp, range(3)])
def test_a_value_that_a_cube_cannot_record_is_refused_by_name(value):
    with pytest.raises(InputError, match="anything: a cube cannot record"):
        xs({"a": Loose(anything=value), "b": Loose()}, 1)


def test_a_field_called_cap_is_no_length_of_a_run():
    ends = endpoints(simulate(grid(Loose(), cap=[1, 3]), range(3), progress=False))
    assert contrast(ends.x, "cap=3", "cap=1").estimate == 2


class Stepped(Condition):
    variables = {"x": Variable(("time",), "1", "a curve")}
    dimensions = {"time": Variable(("time",), "s", "time")}
    thread_safe = True

    def axes(self):
        return {"time": np.arange(7) * 0.1}

    def run(self, seed):
        return {"x": seed + np.arange(7)}


def test_a_cube_whose_axis_was_stored_unrounded_takes_more_seeds():
    first, more = (simulate({"a": Stepped()}, [seed], progress=False) for seed in (0, 1))
    unrounded = first.assign_coords(time=first.time.copy(data=np.arange(7) * 0.1))
    assert merge([unrounded, more]).x.count() == 14 and same_numbers(unrounded, first)


def test_axes_in_single_precision_line_up():
    coarse, fine = (as_meant(np.arange(n, dtype=np.float32) * np.float32(30 / n)) for n in (300, 3000))
    assert np.isin(coarse, fine).all()
    assert as_meant(np.array([2**20, 2**21], np.float32)).tolist() == [2**20, 2**21]


def test_a_field_may_not_be_named_like_a_variable():
    with pytest.raises(InputError, match="both a field and a variable"):

        class Clash(Condition):
            x: float = 0
            variables = ONE_NUMBER


def test_a_rule_has_one_digest_in_a_file_and_in_a_notebook():
    rule = "def f(step, rng):\n    for s in range(len(step)):\n        if s:\n            step[s] *= np.sqrt(np.abs(step[s]))\n"
    in_file, in_cell = {}, {"np": np}
    exec("import numpy as np\n" + rule, in_file)
    exec(rule, in_cell)
    assert content_digest(in_file["f"]) == content_digest(in_cell["f"])


class Waiting(Condition):
    patience: int = 5
    rate: float = 0.2
    variables = {"wait": Variable((), "days", "time to the first event, or the patience")}
    capped = {"wait": "patience"}
    thread_safe = True

    def run(self, seed):
        return {"wait": min(self.patience, np.random.default_rng(seed).exponential(1 / self.rate))}


def test_a_users_endpoint_can_be_capped():
    waits = endpoints(
        simulate(grid(Waiting(), rate=[0.1, 1], patience=[5, 9]), range(20), progress=False)
    ).wait
    assert "runs at the cap" in contrast(waits, "rate=0.1, patience=5", "rate=1, patience=5").note
    with pytest.raises(InputError, match="different times"):
        contrast(waits, "rate=1, patience=5", "rate=1, patience=9")
