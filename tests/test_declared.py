"Conditions that return different things share one cube, wherever that cube goes."

import numpy as np
import pytest
import xarray as xr

from inherit_nb import (
    Condition,
    InputError,
    RunError,
    Variable,
    conditions,
    endpoints,
    grid,
    load,
    merge,
    save,
    select,
    simulate,
    verify,
)
from inherit_nb.run.cube import blank_cube, groups, runs_table
from inherit_nb.run.merge import side_by_side
from inherit_nb.run.specs import varying

same = xr.testing.assert_identical


class Zoo(Condition):
    thread_safe = True
    "Each animal's weight is its ration plus the seed."

    rations: dict[str, float] = {}
    extra: str | None = None
    unit: str = "kg"
    dimensions = {"animal": Variable(("animal",), "1", "its name")}
    variables = {"visitors": Variable((), "1", "the seed")}

    def declared_variables(self):
        weight = {"weight": Variable(("animal",), self.unit, "weight")} if self.rations else {}
        return self.variables | weight | ({self.extra: Variable((), "1", "seven")} if self.extra else {})

    def axes(self):
        return {"animal": np.array(sorted(self.rations, reverse=True))} if self.rations else {}

    def run(self, seed):
        weights = [self.rations[name] + seed for name in self.axes().get("animal", ())]
        everything = {"visitors": seed, "weight": weights, self.extra: 7}
        return {name: everything[name] for name in self.declared_variables()}


DESIGN = {
    "empty": Zoo(),
    "plains": Zoo(rations={"zebra": 10, "gnu": 20}),
    "river": Zoo(rations={"hippo": 30, "gnu": 40}, extra="luck"),
}


def run(design=DESIGN, seeds=(0, 1), **options):
    return simulate(design, seeds, workers=1, progress=False, **options)


@pytest.fixture(scope="module")
def cube():
    return run()


def test_the_cube_holds_the_union(cube):
    assert list(cube.animal.values) == ["zebra", "gnu", "hippo"]
    nan = np.nan
    np.testing.assert_equal(cube.weight.sel(run=1).values, [[nan, 11, nan], [nan, 21, 41], [nan, nan, 31]])
    np.testing.assert_equal(cube.luck.sel(run=0).values, [nan, nan, 7])
    assert list(run({"empty": Zoo()})) == ["visitors"]
    assert list(blank_cube(DESIGN)) == list(cube)


def test_files_and_the_store(cube, tmp_path):
    save(cube, tmp_path / "cube.nc")
    same(load(tmp_path / "cube.nc"), cube)
    assert conditions(load(tmp_path / "cube.nc")) == DESIGN
    run({"river": DESIGN["river"]}, store=tmp_path)
    same(run(store=tmp_path), cube)


def test_merging_gives_the_cube_of_one_job(cube):
    same(merge([run({label: condition}) for label, condition in DESIGN.items()]), cube)
    same(merge([run(seeds=[1]), run(seeds=[0])]), cube)
    with pytest.raises(InputError, match="only one of cubes 2 and 3 has weight"):
        merge([run({"empty": Zoo()}), cube.drop_vars("weight"), run(seeds=[2])])
    with pytest.raises(InputError, match="some animal in cube 2 that was cut from cube 1"):
        merge([cube.sel(animal=["gnu"]), run(seeds=[2])])
    with pytest.raises(InputError, match="'units' of weight"):
        merge([cube, run({"old": Zoo(rations={"gnu": 1}, unit="lb")})])


def test_seed_blocks(cube):
    joined = side_by_side([run({label: c}, [10 * i]) for i, (label, c) in enumerate(DESIGN.items())])
    assert list(joined.animal.values) == list(cube.animal.values)
    assert joined.weight.sel(animal="gnu", run=0).fillna(-1).values.tolist() == [-1, 30, 60]
    assert verify(joined, "all", progress=False)


@pytest.mark.parametrize("label, animal", [("river", "gnu"), ("river", "zebra"), ("empty", "gnu")])
def test_verify_sees_a_wrong_number_even_where_there_should_be_none(cube, label, animal):
    altered = cube.copy(deep=True)
    altered.weight.loc[{"run": 1, "animal": animal, "condition": label}] = 5
    (found,) = verify(altered, "all", progress=False).differences
    assert (found.label, found.seed, found.where) == (label, 1, {"animal": animal})


def test_verify_accepts_any_selection(cube):
    for part in cube, cube.sel(condition="empty"), cube.sel(animal="gnu"), cube.sel(animal=["hippo", "gnu"]):
        answer = verify(part, "all", progress=False)
        assert answer and not answer.unchecked


def test_the_table_has_a_column_for_each_name(cube):
    row = runs_table(cube).set_index(["condition", "seed"]).loc["river", 1]
    assert (row["weight gnu"], row["weight hippo"], row["luck"]) == (41, 31, 7)
    assert np.isnan(row["weight zebra"])
    assert list(endpoints(cube)) == ["visitors", "luck"]


@pytest.mark.parametrize(
    "other, words",
    [
        (Zoo(rations={"gnu": 1}, unit="lb"), "'weight' means different things in 'plains' and 'other'"),
        (Zoo(extra="weight"), "'weight' means different things"),
        (Zoo(extra="seed"), "cannot hold anything called 'seed'"),
        (Zoo(extra="a/b"), "cannot hold anything called 'a/b'"),
        (Zoo(extra="animal"), "already a field or a dimension"),
        (Zoo(extra="unit"), "already a field or a dimension"),
    ],
)
def test_clashes_are_refused_before_any_run(other, words, monkeypatch):
    monkeypatch.setattr(Zoo, "run", lambda self, seed: pytest.fail("a run was started"))
    with pytest.raises(InputError, match=words):
        run(DESIGN | {"other": other})


@pytest.mark.parametrize(
    "result, words",
    [
        (None, "a dictionary that holds 'visitors'"),
        ({"visitors": 1}, "holds 'weight'"),
        ({"visitors": 1, "weight": 3}, r"weight with the shape \(\)"),
        ({"visitors": 1, "weight": [1, 2, 3]}, r"shape \(3,\), and its axes have \(2,\)"),
        ({"visitors": [1, 2], "weight": [1, 2]}, "visitors with the shape"),
    ],
)
def test_a_result_that_is_not_as_declared_fails_the_run(result, words, monkeypatch):
    monkeypatch.setattr(Zoo, "run", lambda self, seed: result)
    with pytest.raises(RunError, match=words):
        run({"plains": DESIGN["plains"]})


def test_a_part_of_a_field_is_a_label_and_a_coordinate():
    design = grid(DESIGN["plains"], **{"rations.gnu": [1, 2]}, extra=["luck", "fate"])
    cube = run(design)
    assert list(design)[0] == "rations.gnu=1, luck"
    assert varying(cube) == ["extra", "rations.gnu"]
    assert cube["rations.gnu"].values.tolist() == [1, 1, 2, 2] and (cube["rations.zebra"] == 10).all()
    assert (select(cube.weight, **{"rations.gnu": 2}).sel(animal="gnu", run=0) == 2).all()
    assert list(groups(cube, "rations")) == list(groups(cube, "rations.gnu")) == ["luck", "fate"]
    assert runs_table(cube)["rations.gnu"].tolist() == [1] * 4 + [2] * 4
    with pytest.raises(InputError, match="did you mean 'rations.gnu'"):
        select(cube, **{"rations.gnus": 2})


def test_a_long_design_survives_its_compressed_file(tmp_path):
    cube = run(grid(Zoo(), unit=[f"é {i}" for i in range(250)], extra=[None, "luck"]), [0])
    save(cube, tmp_path / "cube.nc")
    same(load(tmp_path / "cube.nc"), cube)
