"""Designs, labels and tables as users type and read them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inherit_nb import InputError, Lattice, grid, select, simulate
from inherit_nb.run.building import require_room
from inherit_nb.run.cube import blank_cube, find
from inherit_nb.run.files import csv_bytes
from inherit_nb.run.parts import as_written, draft

SMALL = Lattice(size=6, sweeps=20, sample_every=5)


def test_a_swept_number_is_found_as_written():
    cube = blank_cube(grid(SMALL, child_share=np.arange(0.1, 0.45, 0.1)))
    label = "child_share=0.3"
    assert cube.sel(condition=label).child_share == 0.3
    assert cube.swap_dims(condition="child_share").sel(child_share=0.3).condition == label
    for value in 0.3, 0.1 + 0.2, np.float32(0.3), cube.child_share[2]:
        assert select(cube, child_share=value).condition.item() == label
    for words in label, "child_share=.30", "child_share=3e-1", f"child_share={0.1 + 0.2}":
        assert find(cube, words) == label
    with pytest.raises(InputError, match="choose from"):
        find(cube, "child_share=0.35")


def test_close_numbers_stay_apart():
    cube = blank_cube(grid(SMALL, child_share=[0.3, 0.1 + 0.2]))
    assert select(cube, child_share=0.3).condition.item() == "child_share=0.3"
    assert select(cube, child_share=0.1 + 0.2).condition.item() == "child_share=0.30000000000000004"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(-50, 50), st.integers(1, 25), st.integers(1, 4))
def test_any_decimal_sweep_is_written_as_typed(start, step, places):
    typed = [(start + step * i) / 10**places for i in range(30)]
    swept = np.arange(typed[0], typed[-1] + step / 10**places / 2, step / 10**places)
    assert as_written(swept) == typed == as_written(np.linspace(typed[0], typed[-1], 30))


def test_counts_are_whole():
    assert list(grid(SMALL, quota=np.geomspace(128, 1024, 4))) == [f"quota={2**k}" for k in range(7, 11)]
    with pytest.raises(InputError, match="quota"):
        grid(SMALL, quota=[1.5])


def test_labelled_values():
    drought = {10: {"regrowth": 0.03}}
    assert grid(SMALL, changes={"calm": {}, "dry": drought}) == {
        "calm": SMALL,
        "dry": SMALL.replace(changes=drought),
    }
    cube = blank_cube(grid(SMALL, changes={"calm": {}, "dry": drought}))
    assert select(cube, changes=drought).condition.item() == "dry"
    assert grid(SMALL, quota={"tight": 3, "free": None}) == {"tight": SMALL.replace(quota=3), "free": SMALL}


@pytest.mark.parametrize(
    "axes, words",
    [
        ({"limit": {"a": {"quota": 3}}, "quota": [4]}, "'limit' and 'quota' both set quota"),
        ({"changes": {10: {"regrowth": 0.03}}}, "changes: expected a list"),
        ({"changes": {"10": {"regrowth": 0.03}}}, "changes: expected a list"),
        ({"world": {"a": {10: {"regrowth": 0.03}}}}, "world"),
        ({"limit": {"a": {None: 3}}}, "unknown field None"),
        ({"quota": np.array(3)}, "expected a list"),
        ({"leader": SMALL}, "expected a list"),
    ],
)
def test_axes_that_are_refused(axes, words):
    with pytest.raises(InputError, match=words):
        grid(SMALL, **axes)


def test_sizes_are_checked_before_axes_are_built(monkeypatch):
    condition = Lattice(sweeps=10**9)
    monkeypatch.setattr(Lattice, "axes", lambda self: pytest.fail("an axis was built"))
    with pytest.raises(InputError, match="the cube needs"):
        require_room({"huge": condition}, 10**6)
    with pytest.raises(InputError, match="GB of memory"):
        simulate({"huge": condition}, range(10**5))


@pytest.mark.parametrize(
    "table, text",
    [
        (pd.DataFrame({"x": [1, 2]}).iloc[::-1], "x|2|1|"),
        (pd.DataFrame({"x": {128: 1, 512: 2}}), ",x|128,1|512,2|"),
        (pd.DataFrame({"x": [1]}, index=["=a"]), ",x|'=a,1|"),
        (pd.DataFrame({"=x": [1]}, index=pd.Index([512], name="@q")), "'@q,'=x|512,1|"),
        (
            pd.DataFrame({"x": [-1]}, index=pd.MultiIndex.from_tuples([("a", -2)], names=["p", "q"])),
            "p,q,x|a,-2,-1|",
        ),
        (pd.DataFrame({"x": pd.Categorical(["+a"])}), "x|'+a|"),
        (pd.DataFrame([["=a", "-b"]], columns=["x", "x"]), "x,x|'=a,'-b|"),
        (pd.Series([0.5], index=["a"], name="mean"), ",mean|a,0.5|"),
    ],
)
def test_tables_keep_their_labels_as_text(table, text):
    assert csv_bytes(table).decode() == "\ufeff" + text.replace("|", "\r\n")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "typed",
    [
        {"types": {"plain": None, "frozen": {"writeback": 0}}},
        {"types": [["plain", {}]]},
        {"types": None},
        {"changes": None},
        {"changes": {"400": {"regrowth": 0.1}}},
        {"start_from": {"sweeps": 400}},
        {"record": "mean_age"},
    ],
    ids=str,
)
def test_the_base_of_a_sweep_takes_whatever_the_model_takes(typed):
    assert grid({"": draft(Lattice, typed)}, quota=[1, 2]) == grid(Lattice(**typed), quota=[1, 2])
