"""Guild runs give exactly the numbers of version 0.1.0, but for the learned router, which had another solver.

That version made `fixtures/guild-toys-1.nc`, which is never regenerated. It uses toy images, so nothing is downloaded.
"""

from typing import get_args

import numpy as np
import pytest
import xarray as xr
from conftest import ROOT

from inherit_nb import Guild, conditions, load, simulate


@pytest.fixture(scope="module")
def saved():
    return load(ROOT / "tests" / "fixtures" / "guild-toys-1.nc")


def test_every_run_replays_exactly(saved, monkeypatch):

    again = simulate(conditions(saved), saved.run.values.tolist(), workers=1, progress=False)
    refitted = {"accuracy", "gated_accuracy", "test_accuracy", "gated_test_accuracy"}
    for label, c in conditions(saved).items():
        new, old = (cube.sel(condition=label).reset_coords(drop=True) for cube in (again, saved))
        for name in saved.data_vars:
            if name == "routed_learned" or (c.router == "learned" and name in refitted):
                xr.testing.assert_allclose(new[name], old[name], atol=0.04)
            else:
                xr.testing.assert_equal(new[name], old[name])


def test_the_fixture_covers_every_choice(saved):
    design = conditions(saved).values()
    for name in [
        "geometry",
        "init",
        "optimiser",
        "selection",
        "buffered",
        "gate",
        "transform",
        "transformed",
        "router",
        "birth",
        "economy",
        "surcharge",
    ]:
        assert {getattr(c, name) for c in design} == set(get_args(Guild.model_fields[name].annotation)), name
    assert len({way for c in design for way in (c.founders_learn, c.newcomers_learn)}) == 5
    assert np.isfinite(saved.died).any() and np.isfinite(saved.parent).any()
