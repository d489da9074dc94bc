"Forage endpoints of cubes that a user has worked on: the right numbers, or a refusal."

import numpy as np
import pytest
import xarray as xr

from inherit_nb import Forage, InputError, contrast, endpoints, simulate
from inherit_nb.analysis.foraging import success_curve
from inherit_nb.replication.forage_claims import forage_runs

SMALL = Forage(agents=10, ratio=3, steps=150, generations=20)
DESIGN = {
    "easy": SMALL.replace(threshold=70),
    "hopeless": SMALL.replace(threshold=999),
    "endless": SMALL.replace(threshold=None),
    "slow": SMALL.replace(threshold=None, speed=1),
}


@pytest.fixture(scope="module")
def cube():
    return simulate(DESIGN, range(3), workers=1, progress=False)


def same_numbers(first, second):
    for name in first.data_vars:
        np.testing.assert_array_equal(first[name].astype(float), second[name].transpose(*first[name].dims))


def test_each_endpoint_by_hand(cube):
    ends = endpoints(cube, window=5)
    for seed in range(3):
        own, when = ends.sel(run=seed), DESIGN["easy"].run(seed)["success_generation"]
        np.testing.assert_array_equal(own.success, [1, 0, np.nan, np.nan])
        np.testing.assert_array_equal(own.first_generation, [when == 1, 0, np.nan, np.nan])
        np.testing.assert_array_equal(own.capped_time, [when, 20, np.nan, np.nan])
        late = [DESIGN[label].run(seed)["mean_fitness"][-5:].mean() for label in ("endless", "slow")]
        np.testing.assert_allclose(own.late_fitness, [np.nan, np.nan, *late])


@pytest.mark.parametrize(
    "work",
    [
        lambda cube: cube.transpose("condition", "time", "run"),
        lambda cube: cube.sortby("time", ascending=False),
        lambda cube: cube.drop_vars(["network", "best_fitness"]),
        lambda cube: cube.drop_vars("network").fillna(0),
        lambda cube: cube.where(cube.run >= 0),
        lambda cube: xr.concat([cube.isel(run=[0]), cube.isel(run=[1, 2])], "run"),
    ],
)
def test_harmless_work_changes_nothing(cube, work):
    same_numbers(endpoints(cube), endpoints(work(cube)))


@pytest.mark.parametrize("label", DESIGN)
def test_a_selection_has_the_same_endpoints(cube, label):
    same_numbers(endpoints(cube).sel(condition=[label]), endpoints(cube.sel(condition=[label])))
    same_numbers(endpoints(cube).sel(condition=label), endpoints(cube.sel(condition=label)))


@pytest.mark.parametrize(
    "work",
    [
        lambda cube: cube.sel(time=slice(15)),
        lambda cube: cube.sel(time=slice(5, None)),
        lambda cube: cube.isel(time=slice(None, None, 2)),
        lambda cube: cube.sel(time=20),
        lambda cube: cube.where(cube.time < 15),
    ],
)
def test_lost_generations_are_refused(cube, work):
    with pytest.raises(InputError, match="every generation"):
        endpoints(work(cube))


def test_a_missing_run_is_not_a_failure(cube):
    masked = cube.sel(condition=["easy"]).where(cube.run > 0)
    assert endpoints(masked).sel(run=0).to_dataarray().isnull().all()
    assert success_curve(endpoints(masked))[1][-1] == 1
    assert list(forage_runs(masked).success) == [True, True]


def test_an_endpoint_that_a_condition_lacks_is_refused_with_the_reason(cube):
    ends = endpoints(cube)
    with pytest.raises(InputError, match="needs threshold=None"):
        contrast(ends.late_fitness, "easy", "endless")
    with pytest.raises(InputError, match="cannot succeed"):
        contrast(ends.success, "easy", "endless")
    with pytest.raises(InputError, match="cannot succeed"):
        success_curve(ends)


@pytest.mark.parametrize("name, a, b", [("success", "easy", "hopeless"), ("late_fitness", "endless", "slow")])
def test_a_contrast_scales_with_its_endpoint(cube, name, a, b):
    values = endpoints(cube)[name]
    plain, scaled = contrast(values, a, b), contrast(100 * values, a, b)
    assert [scaled.low, scaled.high] == pytest.approx([100 * plain.low, 100 * plain.high])


def test_a_horizon_gives_the_endpoints_of_shorter_runs(cube):
    horizon = int(cube.success_generation.max()) - 1  # so that one success comes too late
    shorter = {label: c.replace(generations=horizon) for label, c in DESIGN.items()}
    expected = endpoints(simulate(shorter, range(3), workers=1, progress=False), window=1)
    for whole_or_cut in cube, cube.sel(time=slice(horizon)):
        ends = endpoints(whole_or_cut, window=1, horizon=horizon)
        same_numbers(expected, ends)
        assert set(ends.cap.values) == {horizon}
    with pytest.raises(InputError, match="from 1 to 20"):
        endpoints(cube, horizon=21)


def test_late_lead_needs_rivals_and_no_threshold():
    base = Forage(agents=8, inputs=7, ratio=3, steps=100, generations=4, threshold=None)
    design = {"alone": base, "rivals": base.replace(rivals="blind")}
    design["stopping"] = base.replace(rivals="blind", threshold=999)
    cube = simulate(design, range(2), workers=1, progress=False)
    lead = endpoints(cube, window=2).late_lead
    expected = [design["rivals"].run(seed)["lead"][2:].mean() for seed in range(2)]
    assert list(lead.sel(condition="rivals")) == expected and any(expected)
    assert lead.sel(condition=["alone", "stopping"]).isnull().all()
    assert "late_lead" not in endpoints(cube.sel(condition=["alone"]), window=2)
