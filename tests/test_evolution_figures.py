"Figures of types and traits show the run's own numbers, whatever the types are called."

import matplotlib.pyplot as plt
import numpy as np
import pytest
from legibility import faults
from matplotlib.colors import to_rgba

from inherit_nb import InputError, Lattice, simulate, trace
from inherit_nb.analysis.curves import plot_curves, plot_occupancy
from inherit_nb.analysis.evolution import plot_distribution, plot_shares
from inherit_nb.analysis.pictures import animate, plot_lattice
from inherit_nb.analysis.style import series

NAMES = ["_hidden", "$5 or $6"]
MIXED = Lattice(
    size=6,
    sweeps=3000,
    sample_every=100,
    regrowth=0.2,
    types={name: {} for name in NAMES},
    start_shares=dict.fromkeys(NAMES, 0.5),
    evolve={"marker": 0.1},
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cube():
    design = {"cut": MIXED.replace(stop="fixed", mortality=0.02), "from 0": MIXED.replace(writeback=0)}
    return simulate(design, range(6), workers=1, progress=False)


def test_runs_that_stopped_stay_in_the_mean_share(cube):
    ax, shares = plot_shares(cube, "cut"), cube.type_share.sel(condition="cut", type=NAMES[0])
    last = [run.dropna("time").values[-1] for run in shares.transpose("run", "time")]
    assert {0, 1} <= set(last)
    assert ax.get_legend_handles_labels()[0][0].get_ydata()[-1] == pytest.approx(np.mean(last))
    assert len(ax.get_legend().get_texts()) == 2 and not faults(ax.figure)


def test_a_median_ends_with_the_first_run_that_is_fixed(cube):
    cut = cube.sel(condition=["cut"])
    (median,), _ = plot_occupancy(cut).get_legend_handles_labels()
    assert len(median.get_xdata()) == cut.occupancy.count("time").min() < cut.occupancy.count("time").max()
    with pytest.raises(InputError, match="by run, time and condition"):
        plot_curves(cube.type_share)


def test_a_population_with_types_is_not_called_the_reference(cube):
    assert "no writeback" not in series(cube)


def test_each_site_has_the_colour_that_the_legend_gives_its_type():
    inside = trace(MIXED, 0, [0], tables=False)
    ax, kinds = plot_lattice(inside, by="type"), inside.site_type.values[0]
    painted = ax.images[0].to_rgba(ax.images[0].get_array())
    for i, key in enumerate(ax.get_legend().legend_handles):
        assert (kinds == i).any() and np.allclose(painted[kinds == i], key.get_facecolor())
    assert np.allclose(painted[np.isnan(kinds)], to_rgba("white"))


@pytest.mark.parametrize("by", ["type", "marker"])
def test_a_population_that_dies_out_can_be_drawn(by):
    traces = {
        f"mortality {m}": trace(MIXED.replace(mortality=m), 0, [0, 300], tables=False) for m in (0.002, 0.5)
    }
    first, last = animate(traces, by=by).pictures
    assert first.tobytes() != last.tobytes()
    assert plot_distribution(traces["mortality 0.5"], "marker").collections[0].get_array()[:, 1].mask.all()
