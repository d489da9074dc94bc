"""Cubes that users have joined, cut down or added to."""

import datetime
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from conftest import posix

from inherit_nb import (
    Condition,
    InputError,
    Lattice,
    Variable,
    conditions,
    contrast,
    endpoints,
    grid,
    load,
    merge,
    save,
    select,
    simulate,
    verify,
)
from inherit_nb.run.cube import groups, runs_table
from inherit_nb.run.merge import side_by_side
from inherit_nb.run.specs import require_unmixed
from inherit_nb.run.verify import require_design

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # xarray's notices of its new defaults
same = xr.testing.assert_identical
SMALL = Lattice(size=8, sweeps=40, sample_every=10, quota=5)


def design_of(**fields):
    return grid(SMALL.replace(**fields), direction=["directed", "rotated"])


def made(seeds, **fields):
    return simulate(design_of(**fields), seeds, workers=1, progress=False)


def verified(cube, runs="all", **supplied):
    return verify(cube, runs, workers=1, progress=False, **supplied)


@pytest.fixture(scope="module")
def first():
    return made([0, 1])


@pytest.fixture(scope="module")
def more():
    return made([2, 3])


@pytest.fixture(scope="module")
def whole():
    return made(range(4))


class Flock(Condition):
    thread_safe = True
    ends_early = ("time",)
    "A model with JSON, a second dimension, and runs that end early."

    most: int = 3
    variables = {
        "energy": Variable(("time", "species"), "1", "energy"),
        "best": Variable((), "json", "a network"),
    }
    dimensions = {dim: Variable((dim,), "1", dim) for dim in ("time", "species")}

    def axes(self):
        return {"time": np.arange(4), "species": np.arange(self.most)}

    def run(self, seed):
        return {"energy": np.random.default_rng(seed).random((seed, self.most)), "best": json.dumps([seed])}


def flocks(seeds, **design):
    return simulate(design or {"few": Flock(most=1), "many": Flock()}, seeds, workers=1, progress=False)


# Joining with xarray

OPTIONS = [
    {},
    {"coords": "all"},
    {"coords": "minimal", "compat": "override", "data_vars": "minimal", "join": "outer"},
    {"coords": "different", "compat": "equals", "join": "outer"},
    {"coords": ["quota"], "compat": "override", "combine_attrs": "drop_conflicts"},
    {"join": "override"},
]
WAYS = list(itertools.product([False, True], OPTIONS))


def joined(parts, new_defaults, options):
    with xr.set_options(use_new_combine_kwarg_defaults=new_defaults):
        return xr.concat(parts, "run", **options)


@pytest.mark.parametrize("fields", [{"quota": 50}, {"sweeps": 80, "sample_every": 20}])
def test_other_conditions_under_one_label_are_refused(first, fields, tmp_path):
    other = made([2, 3], **fields)
    uses = [endpoints, conditions, verify, lambda c: select(c, size=8), lambda c: save(c, tmp_path / "c.nc")]
    ends = endpoints(first), endpoints(other)
    for way in WAYS:
        both_ends = joined(ends, *way)
        with pytest.raises(InputError, match="different conditions"):
            contrast(both_ends.auc, "directed", "rotated")
        if "sweeps" in fields and way[0] and "join" not in way[1]:
            continue  # xarray itself refuses unequal axes
        mixed = joined([first, other], *way)
        for use in uses:
            with pytest.raises(InputError, match="different conditions"):
                use(mixed)
    assert not list(tmp_path.iterdir())


def test_endpoints_of_other_horizons_are_refused():
    ends = endpoints(made([0, 1], sweeps=80)), endpoints(made([2, 3], sweeps=80), horizon=40)
    for way in WAYS:
        with pytest.raises(InputError, match="length"):
            require_unmixed(joined(ends, *way).auc)


def test_more_seeds_pass_however_they_are_joined(first, more, whole):
    expected, ends = endpoints(whole), [endpoints(first), endpoints(more)]
    for way in WAYS:
        assert endpoints(joined([first, more], *way)).auc.variable.equals(expected.auc.variable)
        effect = contrast(joined(ends, *way).auc, "directed", "rotated")
        assert effect.estimate == contrast(expected.auc, "directed", "rotated").estimate


def test_a_file_does_not_launder_mixed_runs(first, tmp_path):
    save(first, tmp_path / "a.nc")
    save(made([2, 3], quota=50), tmp_path / "b.nc")
    joined([xr.load_dataset(tmp_path / name) for name in ("a.nc", "b.nc")], True, {}).to_netcdf(
        tmp_path / "c.nc"
    )
    mixed = load(tmp_path / "c.nc")
    with pytest.raises(InputError, match="different conditions"):
        endpoints(mixed)
    assert verified(mixed.sel(run=[0, 1]))


def test_concat_of_single_runs_or_conditions_loses_nothing_silently(first):
    with xr.set_options(use_new_combine_kwarg_defaults=True):
        with pytest.raises(InputError, match="only one condition's fields"):
            endpoints(xr.concat([first.isel(condition=i) for i in (0, 1)], "condition"))
        with pytest.raises(InputError, match="seeds of some runs are lost"):
            verified(xr.concat([first.isel(run=i) for i in (0, 1)], "run"))


def test_concat_keeps_every_source(first, more):
    parts = [
        cube.assign_coords(source=("condition", [name] * 2)) for cube, name in [(first, "a"), (more, "b")]
    ]
    assert require_unmixed(joined(parts, False, {})).source.values.tolist() == ["a+b", "a+b"]


def test_one_label_twice_is_refused(first):
    with pytest.raises(InputError, match="quota is 5 and 50"):
        endpoints(xr.concat([first, made([0, 1], quota=50)], "condition"))


def test_a_users_coordinate_changes_no_result(first):
    relabelled = first.assign_coords(sweeps=("condition", [1, 2]), size=("run", ["a", "b"]))
    ends = endpoints(relabelled)
    assert (ends.auc.values == endpoints(first).auc.values).all()
    assert ends.sweeps.values.tolist() == [1, 2]
    assert select(relabelled, sweeps=40).sizes["condition"] == 2


# Merging


def test_merge_gives_what_one_job_would(first, more, whole):
    same(merge([more, first]), whole)
    same(merge([whole.sel(condition="directed"), whole.sel(condition=["rotated"]), whole.sel(run=2)]), whole)
    longer = {"long": SMALL.replace(sweeps=100, sample_every=25, bounds=(-1, 1))}
    expected = simulate(design_of() | longer, [0, 1], progress=False)
    same(merge([first, simulate(longer, [0, 1], progress=False)]), expected)
    same(merge([flocks([3]), flocks([1, 2])]), flocks([1, 2, 3]))


def test_ragged_cubes(tmp_path):
    ragged = merge([flocks([1, 2], few=Flock(most=1)), flocks([2, 3], many=Flock())])
    assert ragged.best.values.tolist() == [["[1]", ""], ["[2]", "[2]"], ["", "[3]"]]
    assert runs_table(ragged).seed.tolist() == [1, 2, 2, 3]
    save(ragged, tmp_path / "cube.nc")
    same(load(tmp_path / "cube.nc"), ragged)
    answer = verified(ragged)
    assert answer and answer.replayed == answer.held == 4
    same(merge([ragged, flocks([1, 2, 3])]), flocks([1, 2, 3]))


def test_seed_blocks(first):
    blocks = side_by_side([first.sel(condition=["directed"]), made([7, 8]).sel(condition=["rotated"])])
    merged = merge([blocks, made([9]).sel(condition=["rotated"])])
    np.testing.assert_equal(merged.seed.values, [[0, 7], [1, 8], [np.nan, 9]])
    answer = verified(merged)
    assert answer and answer.replayed == 5
    assert not verified(blocks.assign_coords(seed=blocks.seed + 1))


def test_merge_names_the_clash(first, more):
    for other, words in [
        (made([2], quota=50), "cube 2 has quota=50, not 5"),
        (made([2], sweeps=80), "sweeps=80, not 40"),
        (more.sel(time=slice(0, 20)), "cut from cube 2"),
        (more.drop_vars("births"), "births"),
        (first.assign(births=first.births.where(first.run == 0)), "values of births, run 1"),
        (xr.concat([more, more], "run"), "a seed twice"),
        (flocks([1]), "Flock"),
        (endpoints(more), "none of the model's variables"),
        (more.assign_attrs(note="second"), "attribute 'note'"),
        (
            more.assign_coords(colour=("condition", ["red", "red"])),
            "conflicting values for variable 'colour'",
        ),
    ]:
        annotated = first.assign_attrs(note="first").assign_coords(colour=("condition", ["red", "blue"]))
        with pytest.raises(InputError, match=words):
            merge([annotated, other])


def test_merge_keeps_what_users_added(first, more):
    mine = first.assign(grew=first.births > 0).assign_coords(size=("condition", ["s", "t"]))
    merged = merge([mine.assign_attrs(pilot=True), more])
    assert merged.pilot is True and merged["size"].values.tolist() == ["s", "t"]
    assert merged.grew.sel(run=[0, 1]).all() and merged.grew.sel(run=[2, 3]).isnull().all()


def test_merge_states_its_provenance(first, more):
    older = first.assign_coords(source=("condition", ["old", "old"]))
    older.attrs |= {"versions": '{"python": "3.9"}', "parameters": '{"seeds": 2, "first_seed": 0}'}
    newer = more.sel(condition=["rotated"]).assign_attrs(parameters='{"seeds": 2, "first_seed": 2}')
    merged = merge([older, newer], progress=False)
    assert merged.source.values.tolist() == ["old", f"{Lattice.source}+old"]
    assert "3.9" in json.loads(merged.versions)["python"].split(" and ")
    assert "first_seed" not in json.loads(merged.parameters)
    older["births"] = older.births + [0, 1]
    with pytest.raises(InputError, match="(?s)cube 1 was made by other code.*'rotated'"):
        merge([older, newer], progress=False)


# Cubes that are older than a field


def older(cube, field):
    "`cube`, as other code would have made it before the model had this field, at any depth."
    texts = [re.sub(rf'"{field}": [^,]*, ', "", text) for text in cube.spec.values]
    cube = cube.drop_vars(["spec_hash", field]).assign_coords(spec=("condition", texts, cube.spec.attrs))
    return cube.assign_coords(source=cube.source.copy(data=["older"] * len(texts)))


def test_old_runs_are_not_given_a_new_default(first, more, tmp_path):
    save(older(first, "mortality"), tmp_path / "cube.nc")
    old = load(tmp_path / "cube.nc")
    assert "mortality" not in old.coords and "mortality" not in old.spec.values[0]
    assert endpoints(old).auc.variable.equals(endpoints(first).auc.variable)
    with pytest.raises(InputError, match="before Lattice had the field 'mortality'.*earlier_values"):
        conditions(old)
    assert verified(old)  # the default does give these runs, so they can take more seeds
    assert merge([old, more], progress=False).mortality.values.tolist() == [0.002, 0.002]
    with pytest.raises(InputError, match="gave other results"):
        merge([older(made([0, 1], mortality=0.05), "mortality"), more], progress=False)


def test_the_model_says_what_old_runs_had(monkeypatch, tmp_path):
    cube = made([0], mortality=0.0, start_from=SMALL.replace(mortality=0.0))
    older(cube, "mortality").to_netcdf(tmp_path / "cube.nc")
    monkeypatch.setattr(Lattice, "earlier_values", Lattice.earlier_values | {"mortality": 0.0})
    same(
        load(tmp_path / "cube.nc").drop_vars(["source", "start_from"]),
        cube.drop_vars(["source", "start_from"]),
    )
    assert conditions(load(tmp_path / "cube.nc")) == conditions(cube)


# Verifying


def test_verify_cut_and_extended_cubes(whole):
    cuts = [
        whole.isel(time=[3, 1]),
        whole.sel(run=2),
        whole.sel(condition="rotated", time=10),
        whole[["births"]],
    ]
    for cut in *cuts, whole.transpose("condition", "time", "run"), whole.where(whole.run < 2):
        assert verified(cut)
        assert not verified(cut + 1)
    assert "does not return them: mine" in str(verified(whole.assign(mine=whole.births * 2)))
    assert verified(whole, "conditions").replayed == 2 and verified(whole, 3).replayed == 3


def test_verify_sees_text_and_padding():
    cube = flocks([1, 2])
    cube.best.loc[{"run": 1, "condition": "few"}] = "[7]"
    cube.energy.loc[{"run": 2, "condition": "many", "time": 3, "species": 0}] = 0.0
    found = [(d.label, d.seed, d.variable, d.where) for d in verified(cube).differences]
    assert found == [("few", 1, "best", {}), ("many", 2, "energy", {"time": 3, "species": 0})]


def test_verify_refuses_what_it_cannot_replay(whole, monkeypatch):
    for runs in 0, "every", 1.5, True:
        with pytest.raises(InputError, match="runs: expected"):
            verified(whole, runs)
    monkeypatch.setattr(Flock, "reproducible", False)
    with pytest.raises(InputError, match="no run repeats"):
        verified(flocks([1]))


# Saving


def test_what_users_add_comes_back(first, tmp_path):
    notes = {
        "none": None,
        "yes": True,
        "plan": {1: (2, "x")},
        "list": ["a"],
        "big": 10**30,
        "text": "",
        "x": 1.5,
    }
    cube = first.assign_attrs(notes).assign(
        {
            "grew": first.births > 0,
            "age": first.births.assign_attrs(units="days since birth"),
            "when": ("run", pd.to_datetime(["2026-01-05", None])),
            "took": ("run", pd.to_timedelta([1, 2], unit="s")),
            "remark": ("run", np.array(["é", "=1"], object)),
            "births per day (%)": first.births.astype("float32").assign_attrs(checked=False),
        }
    )
    cube = cube.assign_coords(quota=("condition", ["low", "high"]), size=("run", [1, 2]), batch=3)
    for worked in cube, first.sel(condition="rotated"), first.sel(run=1, time=10).drop_vars("quota"):
        save(worked, tmp_path / "cube.nc")
        same(load(tmp_path / "cube.nc"), worked)
    assert cube.attrs["none"] is None and "python_literals" not in cube.attrs


@pytest.mark.parametrize("unit", ["days since introduction", "days since 2026-01-01", "days", "seconds"])
def test_a_unit_of_time_is_not_taken_for_a_date(first, unit, tmp_path):
    cube = first.assign(births=first.births.assign_attrs(units=unit))
    cube = cube.assign_coords(time=cube.time.assign_attrs(units=unit))
    save(cube, tmp_path / "cube.nc")
    same(load(tmp_path / "cube.nc"), cube)
    assert xr.load_dataset(tmp_path / "cube.nc").births.variable.equals(cube.births.variable)


def test_what_cannot_come_back_is_refused_by_name(first, tmp_path):
    for cube, name in [
        (first.assign_attrs(day=datetime.date(2026, 1, 5)), "day"),
        (first.assign_attrs(folder=Path("x")), "folder"),
        (first.assign_attrs({3: "x"}), "3"),
        (first.assign_attrs(coordinates="north"), "coordinates"),
        (first.assign(things=("run", np.array([{}, {}]))), "things"),
        (first.assign({"a/b": first.births}), "a/b"),
        (first.assign({7: first.births}), "7"),
        (first.assign(half=first.births.assign_attrs(scale_factor=0.5)), "half"),
        (first.assign_coords({"my colour": ("condition", ["red", "blue"])}), "my colour"),
        (first.stack(sample=["run", "condition"]), "sample"),
    ]:
        with pytest.raises(InputError, match=f"cannot save.*{name}"):
            save(cube, tmp_path / "cube.nc")
    assert not list(tmp_path.iterdir())


@posix
def test_load_asks_for_no_lock(first, tmp_path):
    import fcntl

    save(first, tmp_path / "cube.nc")
    with open(tmp_path / "cube.nc") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        same(load(tmp_path / "cube.nc"), first)


# Users' functions


def scaling(factor):
    def scaled(step, rng):
        step *= factor

    return scaled


def from_another_python(cube):
    texts = [re.sub(r'("digest": "\w+)-\w+', r"\1", text) for text in cube.spec.values]
    return cube.drop_vars("spec_hash").assign_coords(spec=("condition", texts)).assign_attrs(versions="{}")


def test_functions_are_matched_by_content():
    flip, half, other = scaling(-1.0), scaling(0.5), scaling(-30.0)
    design = grid(SMALL.replace(quota=None, sweeps=200), direction=[flip, half])
    assert list(design) == ["scaled(factor=-1.0)", "scaled(factor=0.5)"]
    here = simulate(design, [0, 1], progress=False)
    assert len(set(here.direction.values)) == 2 and len(groups(here, "quota")) == 2
    assert select(here.births, direction=half).condition.item() == "scaled(factor=0.5)"
    assert conditions(here, scaled=[half, flip]) == design and verified(here, scaled=[half, flip])
    with pytest.raises(InputError, match="scaled"):
        conditions(here, scaled=[flip, other])
    with pytest.raises(InputError, match="no condition has"):
        select(here, direction=other)
    foreign, label = from_another_python(here), "scaled(factor=0.5)"
    with pytest.raises(InputError, match="could be any of several"):
        conditions(foreign, scaled=[half, flip])
    with pytest.raises(InputError, match="cannot tell"):
        select(foreign, direction=half)
    assert verified(foreign.sel(condition=[label]), scaled=half)
    assert not verified(foreign.sel(condition=[label]), scaled=other)
    for cube in here, foreign:
        require_design(cube, design)
        with pytest.raises(InputError, match="scaled"):
            require_design(cube, {label: design[label].replace(direction=other)})
    with pytest.raises(InputError, match="supply the function"):
        verified(here)
    here = here.sel(condition=[label])
    parts = [from_another_python(here.sel(run=[0])), here.sel(run=[1])]
    with pytest.raises(InputError, match="another digest"):
        merge(parts)
    assert (merge(parts, scaled=half, progress=False).births == here.births).all()


def test_an_edit_is_seen_even_where_no_replay_would_show_it():
    def rule(step, rng):
        step *= -1.0

    original = rule

    def rule(step, rng):
        step *= -1.0 if step[0, 0] < 1e9 else 1.0

    cube = from_another_python(simulate(grid(SMALL, direction=[original]), [0], progress=False))
    assert select(endpoints(cube).auc, direction=original).size == 1
    with pytest.raises(InputError, match="another 'rule'"):
        conditions(cube, rule=rule)


def test_timings_from_another_version_are_recognised_without_a_replay(monkeypatch):
    from inherit_nb.benchmark.timing import Timing

    def design(learn):
        return {"own": Timing(measure="engine", subject=Lattice(size=4, sweeps=200, learn=learn))}

    def halfway(value, reward, rate):
        return (value + reward) / 2

    def forgetful(value, reward, rate):
        return reward

    with monkeypatch.context() as older_version:
        older_version.setattr("inherit_nb.core.own_function.source_of", lambda *modules: "older code")
        cube = simulate(design(halfway), [0], workers=1, progress=False)
    assert json.loads(cube.spec.item()) != json.loads(design(halfway)["own"].text())
    assert require_design(cube, design(halfway)).seconds.item() == cube.seconds.item()
    with pytest.raises(InputError, match="in the cube, 'own'"):
        require_design(cube, design(forgetful))
