"Every series reaches the page in its legend's colour, and the check that says so can fail."

import base64
import io

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
import seaborn as sns
from conftest import ROOT, run, start
from legibility import checking, cramped, faults
from matplotlib.colors import to_rgb
from PIL import Image

from inherit_nb import Forage, Guild, InputError, Lattice, contrast, endpoints, load, select, simulate, trace
from inherit_nb.analysis import foraging, guild_pictures, pictures, plots, show
from inherit_nb.analysis.pictures import animate
from inherit_nb.analysis.style import COLOURS, use_style
from inherit_nb.guild.tasks import TOYS
from inherit_nb.stats.dose import fit_dose


@pytest.fixture(autouse=True)
def styled():
    with plt.rc_context():
        use_style()
        yield
    plt.close("all")


@pytest.fixture(scope="module")
def quota():
    return load(ROOT / "reports" / "quota" / "cube.nc")


def test_the_shown_picture_is_the_drawn_one_and_the_thriving_band_is_shuffleds(quota, monkeypatch, tmp_path):
    shown = []
    monkeypatch.setattr(show, "display", lambda thing, **_: shown.append(thing))
    ax = plots.plot_occupancy(select(quota, quota=128))
    show.show_figure("A caption.", tmp_path / "figure.pdf")
    ax.figure.savefig(drawn := io.BytesIO(), format="png", dpi=show.DPI)
    pixels = np.asarray(Image.open(io.BytesIO(shown[0].data)).convert("RGB"))
    assert np.array_equal(pixels, np.asarray(Image.open(drawn).convert("RGB")))
    assert shown[0].alt == shown[1]["text/plain"] == "A caption."
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    x, y = ax.transData.transform((15000, 0.3)) * show.DPI / ax.figure.dpi
    red, green, blue = pixels[-round(y), round(x)].astype(int)
    assert green > blue > red  # every directed population is dead by then, so this is not its blue


@pytest.mark.parametrize("plot", [plots.plot_occupancy, plots.plot_incidence])
def test_four_series_that_coincide_can_all_be_seen(quota, plot):
    dead = select(quota, quota=128)
    dead["occupancy"] = dead.occupancy * 0
    assert faults(plot(dead if plot is plots.plot_occupancy else endpoints(dead)).figure) == []


def test_odd_labels_stay_in_the_legend(quota):
    values = select(quota, quota=512).occupancy.reset_coords(drop=True)
    figure = plots.panels(values.assign_coords(condition=["_a", "$b^$", "_nolegend_", ""]), plots.plot_curves)
    names = [text.get_text().strip("\N{ZERO WIDTH SPACE}") for text in figure.legends[0].get_texts()]
    assert names == ["_a", r"\$b^\$", "_nolegend_", "''"]
    assert faults(figure) == []


def test_panels_that_colour_differently_do_not_share_a_legend(quota):
    by = {
        "one": ["quota=256, directed", "quota=512, directed"],
        "two": ["quota=512, rotated", "quota=256, rotated"],
    }
    figure = plots.panels(quota, plots.plot_occupancy, by)
    assert not figure.legends and faults(figure) == []
    figure.legend(*figure.axes[0].get_legend_handles_labels())
    for ax in figure.axes:
        ax.get_legend().remove()
    assert len(faults(figure)) == 2 and all("'two'" in fault for fault in faults(figure))


def test_the_check_finds_white_points_that_seaborn_drew():
    ax = sns.scatterplot(x=[0, 1], y=[0, 1], hue=["a", "b"], palette={"a": "black", "b": "#FCFCFC"})
    assert faults(ax.figure) == ["'b' is too pale to see"]
    _, ax = plt.subplots()
    ax.scatter([0, 1], [0, 1], color="white")
    assert "drawn in white" in faults(ax.figure)[0]


def test_the_check_finds_each_kind_of_fault_and_passes_a_sound_figure():
    figure, ax = plt.subplots(figsize=(5, 2))
    ax.plot([0, 1], color="tab:green", label="hidden")
    ax.plot([0, 1], color="tab:blue", label="on top", lw=3)
    ax.plot([1, 0], color="tab:blue", label="twin")
    ax.plot([0.2, 0.2], color="white", label="white")
    ax.plot([0.4, 0.4], color="black", label="_private")
    (line,) = ax.plot([0.8, 0.8], color="tab:red", label="repainted")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    line.set_color("tab:orange")
    ax.set_title("A")
    found = faults(figure)
    for name in "hidden", "twin", "white", "_private", "repainted":
        assert any(repr(name) in fault for fault in found), name
    figure, ax = plt.subplots(figsize=(3, 2))
    ax.plot([0, 1], label="line")
    ax.fill_between([0, 1], 0.2, 0.4, alpha=0.2, label="band")
    ax.bar([0.5], [0.1], color="red", label="bar")
    ax.scatter([0.2], [0.8], color="green", label="dot")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    assert faults(figure) == []


@pytest.mark.slow
def test_the_check_reaches_the_figures_of_a_report(tmp_path):
    code = "import matplotlib.pyplot as plt\nfrom inherit_nb.analysis.show import show_figure\n"
    code += "plt.plot([0, 1], label='beneath'); plt.plot([0, 1], label='above'); plt.legend(); show_figure()"
    run("new", "mine", cwd=tmp_path)
    notebook = nbformat.read(tmp_path / "mine.ipynb", 4)
    notebook.cells.insert(3, nbformat.v4.new_code_cell(code))
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    env = checking(tmp_path / "ipython")
    process = start("run", "mine.ipynb", cwd=tmp_path, env=env)
    assert "'beneath' cannot be seen" in process.communicate(timeout=240)[0] and process.returncode


def test_foragers_and_guilds_can_be_seen():
    easy = Forage(agents=10, ratio=2, steps=200, generations=5, threshold=40)
    ends = endpoints(simulate({"easy": easy}, range(2), workers=1, progress=False))
    assert faults(foraging.plot_success({"_first": ends, "$econd$": ends}).figure) == []
    small = Guild(
        tasks=TOYS,
        validation=200,
        population=3,
        replaced=1,
        pretraining=2000,
        birth_spacing=700,
        sample_every=100,
    )
    design = {
        "arrives": small.replace(stream=[(1000, (1, 1, 0)), (2000, (1, 1, 2))], warm_up=100),
        "vanishes": small.replace(stream=[(500, (1, 1)), (3500, (1, 0))], gate="label", economy="split"),
    }
    cube = simulate(design, range(2), progress=False)
    assert faults(guild_pictures.guild_panels(cube, guild_pictures.plot_accuracy, list(design), 2)) == []
    for label in design:
        assert faults(guild_pictures.plot_lifelines(cube, label).figure) == []


def test_an_effect_with_a_caution_says_so_and_shows_its_runs(quota):
    times = endpoints(select(quota, quota=512)).capped_time.isel(run=range(5))
    effect = contrast(times, "rotated", "directed")
    ax = plots.plot_effects({"a": effect})
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [effect.caution]
    assert any(np.array_equal(line.get_xdata(), effect.samples[0]) for line in ax.lines)


def test_a_heat_map_keeps_near_values_apart_and_owns_up_to_pooling(quota):
    auc = endpoints(select(quota, writeback=1)).auc
    near = auc.assign_coords(x=0.1 + 1e-10 * auc.quota)
    assert plots.plot_heat_map(near, "x", "direction").collections[0].get_array().shape == (4, 5)
    pooled = plots.plot_heat_map(auc, "mortality", "direction")
    assert "up to 5 conditions" in pooled.figure.axes[-1].get_ylabel().replace("\n", " ")


def test_plots_refuse_what_stopped_runs_cannot_give():
    cube = simulate({"cut": Lattice(size=8, sweeps=800, stop="established")}, [0], progress=False)
    with pytest.raises(InputError, match="run without stop"):
        plots.plot_runs(endpoints(cube).auc)
    with pytest.raises(InputError, match="run without stop"):
        plots.plot_heat_map(endpoints(cube).auc, "size", "direction")


@pytest.mark.parametrize("second, colour", [("rotated", COLOURS["rotated"]), ("directed", "#E69F00")])
def test_an_animation_keeps_its_colours(second, colour, tmp_path):
    base = Lattice(size=12, sweeps=400, start_occupancy=0.9)
    runs = {"a": (base, 0), "b": (base.replace(direction=second), 1)}
    movie = animate({name: trace(c, seed, [0, 400], tables=False) for name, (c, seed) in runs.items()})
    drawn = np.asarray(movie.pictures[-1])
    played = Image.open(io.BytesIO(base64.b64decode(movie._repr_html_().split("base64,")[1][:-2])))
    movie.save(tmp_path / "movie.gif")
    with Image.open(tmp_path / "movie.gif") as saved:
        assert saved.format == "GIF"
        saved.seek(1), played.seek(1)
        assert np.array_equal(played.convert("RGB"), drawn)
        error = abs(np.asarray(saved.convert("RGB")).astype(int) - drawn).max(2)
    painted = (drawn == np.round(255 * np.array(to_rgb(colour)))).all(2)
    assert painted.sum() > 50 and not error[painted].any() and error.max() < 16


def test_five_dose_curves_that_coincide_can_all_be_seen():
    curve = fit_dose([[0, 0], [0, 0]], [64, 512], resamples=0)
    names = ["directed", "rotated", "permuted", "shuffled", "isotropic"]
    assert faults(plots.plot_dose(dict.fromkeys(names, curve)).figure) == []


@pytest.mark.parametrize(
    "draw, wanted",
    [
        (plots.plot_occupancy, "a cube of Lattice"),
        (lambda data: plots.plot_sensitivity(data, "a", "b"), "a cube of Lattice"),
        (plots.plot_incidence, "endpoints.* for Lattice"),
        (plots.plot_outcomes, "endpoints.* for Lattice"),
        (plots.plot_distribution, "one run from"),
        (pictures.plot_lattice, "one run from"),
        (pictures.plot_policy, "one run from"),
        (lambda data: animate({"a": data}), "one run from"),
        (lambda data: foraging.plot_success({"a": data}), "endpoints.* for Forage"),
        (lambda data: guild_pictures.plot_accuracy(data, "a"), "a cube of Guild"),
        (lambda data: guild_pictures.plot_lifelines(data, "a"), "a cube of Guild"),
        (lambda data: guild_pictures.plot_patches(data, "a"), "a cube of Guild"),
        (lambda data: guild_pictures.guild_table(data, ["a"]), "a cube of Guild"),
    ],
)
def test_a_plot_says_which_kind_of_data_it_wants(draw, wanted, quota):
    for wrong in quota[["births"]], quota.occupancy:
        with pytest.raises(InputError, match=f"expected {wanted}"):
            draw(wrong)


def test_shares_can_be_drawn_from_that_variable_alone():
    cube = load(ROOT / "tests" / "fixtures" / "cube-1-types.nc")[["type_share"]]
    label = cube.type_share.count(["run", "time", "type"]).idxmax().item()
    assert plots.plot_shares(cube, label).get_legend().get_texts()


LONG = [f"types.lamarck.writeback={w}, switching.duration={d}" for w in (0.1, 1) for d in (200, 2000)]
DOSES = [128, 256, 320, 384, 512, 1024]
NARROW = {
    "occupancy": lambda cube, ends, ax: plots.plot_occupancy(cube, ax),
    "incidence": lambda cube, ends, ax: plots.plot_incidence(ends, ax),
    "outcomes": lambda cube, ends, ax: plots.plot_outcomes(ends, ax),
    "runs": lambda cube, ends, ax: plots.plot_runs(ends.capped_time.where(ends.run > ends.run[2]), ax),
    "effects": lambda cube, ends, ax: plots.plot_effects(
        {f"({x}) − ({LONG[0]})": contrast(ends.capped_time[:6], x, LONG[0]) for x in LONG[1:]},
        ax,
        xlabel="difference in capped time (sweeps)",
    ),
    "heat map": lambda cube, ends, ax: plots.plot_heat_map(
        ends.auc.assign_coords(
            dict(zip("xy", (("condition", list(part)) for part in zip(*(x.split(", ") for x in LONG)))))
        ),
        "x",
        "y",
        ax,
    ),
    "sensitivity": lambda cube, ends, ax: plots.plot_sensitivity(cube, *LONG[:2], ax),
    "dose": lambda cube, ends, ax: plots.plot_dose(
        dict.fromkeys(LONG, fit_dose([[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1]], DOSES, resamples=0)), ax
    ),
}


@pytest.fixture(scope="module")
def wordy(quota):
    "Runs whose lines are named by long labels, and not by their directions."
    labels = [f"quota={n}, {direction}" for n in (512, 1024) for direction in ("directed", "rotated")]
    return quota.sel(condition=labels).assign_coords(condition=LONG)


@pytest.mark.parametrize("name", NARROW)
def test_a_plot_with_long_labels_fits_a_journals_column(name, wordy):
    figure, ax = plt.subplots(figsize=(3.3, 2.4))
    NARROW[name](wordy, endpoints(wordy), ax)
    assert cramped(figure) == [] and figure.get_figwidth() == 3.3


@pytest.mark.parametrize("width", [3.3, None])
def test_panels_with_long_labels_fit(wordy, width):
    for by in None, {LONG[0]: LONG, LONG[1]: LONG}, {LONG[0]: LONG[::2], LONG[1]: LONG[1::2]}:
        assert cramped(plots.panels(wordy, plots.plot_occupancy, by, width=width)) == []


@pytest.mark.filterwarnings("ignore:constrained_layout not applied")
def test_the_check_finds_a_cramped_figure():
    figure, ax = plt.subplots(figsize=(3.3, 0.4))
    ax.set_yticks(range(4), LONG)
    assert all(words in str(cramped(figure)) for words in ("falls off", "runs into"))
