"A run that stops once established says what the whole run says, or nothing."

import numpy as np
import pytest
import xarray as xr

from inherit_nb import InputError, Lattice, endpoints, simulate, trace
from inherit_nb.lattice.endpoints import outcomes

WHOLE = Lattice(size=12, sweeps=3000, sample_every=50, quota=40, step_norm=0.3)
STOPPED = WHOLE.replace(stop="established")
KNOWN = ["established", "capped_time", "established_90", "failed", "failure_time"]


@pytest.fixture(scope="module")
def cube():
    return simulate({"whole": WHOLE, "stopped": STOPPED}, range(24), workers=1, progress=False)


def sides(data):
    return (data.sel(condition=label).reset_coords(drop=True) for label in ("whole", "stopped"))


def test_a_run_ends_at_the_fifth_full_sample(cube):
    whole, stopped = sides(cube)
    ends = endpoints(cube).sel(condition="whole")
    assert 0 < ends.established.sum() < 24 and ends.failed.any()
    last = xr.where(ends.established, ends.capped_time + 4 * 50, 3000)
    np.testing.assert_array_equal(stopped.occupancy, whole.occupancy.where(whole.time <= last))


def test_totals_over_part_of_a_run_are_not_reported(cube):
    whole, stopped = sides(cube)
    xr.testing.assert_equal(stopped.founders, whole.founders)
    assert stopped.drop_vars(["occupancy", "founders"]).to_dataarray().isnull().all()


@pytest.mark.parametrize("options", [{}, {"threshold": 0.6}, {"horizon": 1500}])
def test_endpoints_are_the_whole_runs_or_missing(cube, options):
    ends = endpoints(cube, **options)
    whole, stopped = sides(ends)
    xr.testing.assert_equal(stopped[KNOWN], whole[KNOWN])
    assert ends.cap.values.tolist() == [options.get("horizon", 3000)] * 2
    for name in set(ends.data_vars) - set(KNOWN):
        assert stopped[name].isnull().all() and whole[name].notnull().all()
        assert "stop=" in ends[name].attrs["unavailable"]
    xr.testing.assert_equal(*sides(outcomes(ends, cube.time.values)))


def test_a_higher_threshold_is_refused(cube):
    with pytest.raises(InputError, match="'stopped' stopped once established at 0.95"):
        endpoints(cube, threshold=0.96)
    assert "unavailable" not in endpoints(cube.sel(condition=["whole"]), threshold=0.96).auc.attrs


def test_a_stump_is_known_for_one_whatever_was_done_to_the_cube(cube):
    stopped = cube.sel(condition="stopped")
    run = endpoints(stopped).capped_time.argmin("run").item()
    one = stopped.isel(run=run)
    assert endpoints(one).cap == 3000
    for worked_on in one.dropna("time", subset=["occupancy"]), one.fillna(1):
        assert endpoints(worked_on).auc.isnull()
        assert endpoints(worked_on).capped_time == endpoints(one).capped_time
    with pytest.raises(InputError, match="lacks some"):
        endpoints(stopped.isel(time=slice(None, None, 2)))


def test_leaders_and_traces_run_to_their_end():
    leader = Lattice(size=12, sweeps=3000, sample_every=50)
    assert np.isnan(leader.replace(stop="established").run(0)["occupancy"][-1])
    follower = leader.replace(direction="rotated", leader=leader)
    np.testing.assert_equal(
        follower.replace(leader=leader.replace(stop="established")).run(0), follower.run(0)
    )
    xr.testing.assert_identical(trace(leader.replace(stop="established"), 0), trace(leader, 0))
