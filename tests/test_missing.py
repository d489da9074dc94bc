"What did not happen is missing, and how a run is observed is never an effect."

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from inherit_nb import InputError, Lattice, contrast, endpoints, grid, merge, simulate, tidy, verify

TWINS = {"types": {"a": {}, "b": {}}, "start_shares": {"a": 0.5, "b": 0.5}}
INVADED = Lattice(size=16, sweeps=2000, types={"old": {}, "mut": {}}, introduce={1500: {"mut": 1 / 256}})


def cube_of(seeds, **design):
    return simulate(design, range(seeds), progress=False)


def test_a_contest_ends_when_one_type_is_left():
    doomed = Lattice(size=8, sweeps=4000, writeback=0, **TWINS)
    ends = endpoints(cube_of(40, whole=doomed, stopped=doomed.replace(stop="fixed")))
    assert ends.extinct.sel(condition="whole").sum() > 30
    for name in "final_share", "fixed", "lost", "fixation_time", "loss_time":
        np.testing.assert_array_equal(*ends[name].transpose("condition", ...).values)
    np.testing.assert_allclose(ends.final_share.sum("type"), 1)
    np.testing.assert_array_equal(ends.fixed.sel(type="a"), ends.lost.sel(type="b"))


def test_nobody_is_fixed_or_lost_if_all_die_first():
    ends = endpoints(cube_of(3, a=Lattice(size=8, sweeps=1000, mortality=0.5, **TWINS)))
    assert not ends.fixed.any() and not ends.lost.any() and (ends.final_share > 0).all()


def test_an_invader_that_never_came_is_not_lost():
    cube = cube_of(20, rare=INVADED, dead=INVADED.replace(mortality=0.5))
    came, lost = cube.converted.sel(type="mut").sum("introduction") > 0, endpoints(cube).lost.sel(type="mut")
    assert 0 < came.sum() < 20 and (lost.notnull() == came).all()
    assert endpoints(cube, horizon=1400).final_share.sel(type="mut").isnull().all()


def test_a_cube_without_counts_of_conversions_guesses_nothing():
    many = INVADED.replace(introduce={1500: {"mut": 0.2}}, types={"old": {}, "mut": {"mortality": 1}})
    cube = cube_of(8, rare=INVADED, many=many)
    lost = endpoints(cube.drop_vars(["converted", "introduction"])).lost.sel(type="mut")
    assert lost.sel(condition="rare").isnull().all()
    np.testing.assert_array_equal(
        lost.sel(condition="many"), endpoints(cube).lost.sel(type="mut", condition="many")
    )


def test_a_job_with_a_type_that_can_never_appear_is_refused():
    with pytest.raises(InputError, match="mut can never appear"):
        cube_of(1, a=INVADED.replace(introduce={}))


@pytest.mark.parametrize("paired", [True, False])
def test_an_effect_counts_the_runs_that_it_left_out(paired):
    base = Lattice(size=8, sweeps=3000, evolve={"writeback": 0.05})
    cube = cube_of(20, safe=base.replace(start_value=-0.04), risky=base.replace(writeback=0.1))
    ends = endpoints(cube)
    died = [int(ends.extinct.sel(condition=name).sum()) for name in ("safe", "risky")]
    effect = contrast(ends.final_writeback, "safe", "risky", paired=paired)
    assert 0 < died[1] < 20
    for text in repr(effect), effect.words(), effect.brief():
        assert f"{died[0]} and {died[1]} runs left out" in text and "died out" in text


def test_padding_is_not_a_run_that_was_left_out():
    small = Lattice(size=8, sweeps=1000)
    ends = endpoints(merge([cube_of(4, a=small), cube_of(6, b=small.replace(quota=9))]))
    assert not contrast(ends.auc, "a", "b", paired=False).left_out


WAYS_TO_LOOK = st.fixed_dictionaries(
    {
        "sample_every": st.sampled_from([20, 100, 400]),
        "stop": st.sampled_from([None, "established", "fixed"]),
        "record": st.sampled_from([["early_reward"], ["mean_age", "early_reward"]]),
    }
)


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(WAYS_TO_LOOK, WAYS_TO_LOOK, st.sampled_from([0.0, 1.0]))
def test_how_a_run_is_observed_is_never_an_effect(first, second, writeback):
    base = Lattice(
        size=5, sweeps=2400, start_occupancy=0.6, writeback=writeback, evolve={"marker": 0.1}, **TWINS
    )
    cube = cube_of(6, a=base.replace(**first), b=base.replace(**second))
    found = {**endpoints(cube), "births": cube.births, "mean": cube.occupancy.mean("time")}
    found |= {name: cube[name].sel(time=400) for name in ("occupancy", "early_reward")}
    for name, values in found.items():
        try:
            effect = contrast(values.sel(type="a") if "type" in values.dims else values, "a", "b")
        except InputError:
            assert first != second or values.isnull().any(), name
        else:
            assert not effect.samples[0].any(), name


@pytest.mark.parametrize("along", ["run", "condition"])
def test_endpoints_of_different_thresholds_are_not_compared(along):
    cube = simulate(grid(Lattice(size=8, sweeps=1000), quota=[64, 128]), range(4), progress=False)
    halves = [cube.isel({along: part}) for part in (slice(1), slice(1, None))]
    for threshold in 0.95, 0.5:
        parts = [endpoints(halves[0]).capped_time, endpoints(halves[1], threshold=threshold).capped_time]
        joined = xr.concat(parts, along, coords="minimal", compat="override")
        if threshold == 0.95:
            assert contrast(joined, "quota=64", "quota=128").n == 4
        else:
            with pytest.raises(InputError, match="options"):
                contrast(joined, "quota=64", "quota=128")


def test_endpoints_of_a_thinned_cube_are_not_compared_with_those_of_a_whole_one():
    cube = cube_of(4, **dict.fromkeys("ab", Lattice(size=8, sweeps=2000)))
    thin, whole = endpoints(cube.isel(time=slice(None, None, 2))).auc, endpoints(cube).auc
    assert contrast(thin, "a", "b").estimate == 0
    with pytest.raises(InputError, match="different options or samples"):
        contrast(xr.concat([thin.sel(condition=["a"]), whole.sel(condition=["b"])], "condition"), "a", "b")


def test_the_state_at_one_sample_is_compared_however_it_was_sampled():
    base = Lattice(size=6, sweeps=400, record="mean_age", **TWINS)
    at_400 = cube_of(3, a=base, b=base.replace(sample_every=20)).sel(time=400, type="a")
    assert [contrast(at_400[name], "a", "b").estimate for name in ("mean_age", "type_share")] == [0, 0]


def test_verify_is_false_if_it_skipped_a_condition():
    def reverse(step, rng):
        step *= -1.0

    small = Lattice(size=6, sweeps=200)
    cube = cube_of(1, ours=small, own=small.replace(direction=reverse))
    assert not verify(cube, progress=False) and verify(cube, progress=False, reverse=reverse)


def test_a_run_that_never_starts_has_a_row_and_no_results():
    dead = Lattice(size=6, sweeps=200, mortality=0.5)
    cube = cube_of(2, after=Lattice(size=6, sweeps=1000, start_from=dead, record="mean_age"))
    assert not cube.started.any() and all(
        values.isnull().all() for values in cube.drop_vars("started").values()
    )
    assert len(tidy(cube)) == 2 and tidy(cube).extinct.isna().all() and verify(cube, "all", progress=False)
