"""Guild runs give exactly the numbers of version 0.1.0.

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
    monkeypatch.setattr(Guild, "check_engines", lambda self: None)  # test_guild_engines.py does that
    again = simulate(conditions(saved), saved.run.values.tolist(), workers=1, progress=False)
    for name in saved.data_vars:
        xr.testing.assert_equal(again[name].reset_coords(drop=True), saved[name].reset_coords(drop=True))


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
