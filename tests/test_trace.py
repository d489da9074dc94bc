"A trace shows the history that `simulate` gives, and its genealogy is that history's."

import tracemalloc
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from inherit_nb import InputError, Lattice, Variable, phylogeny, simulate, trace

EVERYTHING = Lattice(
    size=8,
    sweeps=1500,
    sample_every=50,
    mortality=0.004,
    regrowth=0.1,
    types={"a": {}, "b": {"direction": "rotated"}, "c": {"writeback": 0.3}},
    start_shares={"a": 0.5, "b": 0.5},
    introduce={700: {"c": 0.4}},
    evolve={"writeback": 0.05, "learning_rate": 0.02, "marker": 0.1},
    writeback_cost=0.1,
    switching={"duration": 100, "fields": {"harvest_cost": 0.12}},
    landscape=np.linspace(0.8, 1.2, 64).reshape(8, 8),
    neighbourhood="random",
    record={"age": "mean_age", "rests": "rest_share"},
)
SNAPSHOTS = [0, 33, 700, 701, 1234, 1500]
SMALL = {"size": 8, "sweeps": 1000}


@pytest.fixture(scope="module")
def inside():
    return trace(EVERYTHING, 1, SNAPSHOTS, tables=False, genealogy="all")


def test_a_trace_holds_all_that_the_cube_does(inside):
    run = simulate({"all": EVERYTHING}, [1], workers=1, progress=False).isel(run=0, condition=0)
    assert run.occupancy[-1] > 0.5 and {"age", "rests", "type_share", "sd_marker"} <= set(run)
    for name in run:
        np.testing.assert_array_equal(inside[name], run[name].transpose(*inside[name].dims), name)


def test_a_record_may_have_a_name_that_a_trace_uses():
    names = {"energy": "mean_energy", "x": "mean_age", "recorded_x": "diversity"}
    c = Lattice(**SMALL, record=names)
    found, run = trace(c, 0), c.run(0)
    assert found.energy.dims == ("snapshot", "y", "x")
    for ours, theirs in (
        ("recorded_energy", "energy"),
        ("recorded_recorded_x", "x"),
        ("recorded_x", "recorded_x"),
    ):
        np.testing.assert_array_equal(found[ours], run[theirs])


class Measuring(Lattice):
    variables: ClassVar = Lattice.variables | {"peak": Variable((), "1", "highest occupancy")}

    def run(self, seed):
        found = super().run(seed)
        return found | {"peak": np.nanmax(found["occupancy"])}


class Reseeded(Lattice):
    def run(self, seed):
        return super().run(seed + 1)


class ReseededToStop(Lattice):
    def run(self, seed):
        return super().run(seed + 1 if self.stop else seed)


@pytest.mark.parametrize("stop", [None, "established"])
def test_a_subclass_that_keeps_the_history_is_traced(stop):
    found = trace(Measuring(**SMALL, stop=stop), 0)
    assert found.peak == found.occupancy.max()
    xr.testing.assert_equal(found.drop_vars("peak"), trace(Lattice(**SMALL), 0))


@pytest.mark.parametrize("condition", [Reseeded(**SMALL), ReseededToStop(**SMALL, stop="established")])
def test_a_subclass_with_another_history_is_refused(condition):
    with pytest.raises(InputError, match="Reseeded.* has its own `run`"):
        trace(condition, 0)


def parents(table):
    "The row of each child's parent, and the children's own rows."
    children = table[table.ancestor_list != "[]"]
    return table.set_index("id").loc[children.ancestor_list.str.strip("[]").astype(int)], children


@pytest.mark.parametrize("sweep", SNAPSHOTS)
def test_the_table_says_who_was_alive_where(inside, sweep):
    table, now = phylogeny(inside), inside.sel(snapshot=sweep)
    alive = table[(table.origin_time <= sweep) & (sweep < table.destruction_time)].sort_values("site")
    assert list(alive.site) == list(np.flatnonzero(now.energy.notnull()))
    types = inside["type"].values[now.site_type.values.flat[alive.site].astype(int)]
    assert list(types) == list(alive.birth_type if sweep <= 700 else alive.type)
    if sweep > 700:
        for trait in EVERYTHING.evolve:
            assert list(now[trait].values.flat[alive.site]) == list(alive[trait])


def test_the_table_accounts_for_every_life(inside):
    table = phylogeny(inside)
    assert list(table.id) == list(range(int(inside.founders + inside.births)))
    assert (table.ancestor_list == "[]").sum() == inside.founders
    assert np.isfinite(table.destruction_time).sum() == inside.background_deaths + inside.energy_deaths
    parent, child = parents(table)
    born = child.origin_time.values
    assert (parent.origin_time.values <= born).all() and (born <= parent.destruction_time.values).all()
    assert list(child.birth_type) == list(np.where(born <= 700, parent.birth_type, parent.type))
    assert set(table.type[table.type != table.birth_type]) == {"c"}


def test_parents_are_the_true_ones():
    c = Lattice(size=8, sweeps=3000, evolve={"marker": 1e-3}, writeback=0.5)
    parent, child = parents(phylogeny(trace(c, 1, tables=False, genealogy="all")))
    steps = (np.array(np.divmod(parent.site.values, 8)) - np.divmod(child.site.values, 8)) % 8
    assert len(child) > 300 and np.isin(steps, (0, 1, 7)).all() and steps.any(0).all()
    assert np.std(child.marker.values - parent.marker.values) == pytest.approx(1e-3, rel=0.15)


def test_pruning_keeps_exactly_the_ancestors_of_the_living(inside):
    whole = phylogeny(inside)
    wanted = set(whole.id[whole.destruction_time == np.inf])
    for row in whole[::-1].itertuples():
        if row.id in wanted and row.ancestor_list != "[]":
            wanted.add(int(row.ancestor_list.strip("[]")))
    pruned = phylogeny(trace(EVERYTHING, 1, tables=False, genealogy=True))
    pd.testing.assert_frame_equal(pruned, whole[whole.id.isin(wanted)].reset_index(drop=True))
    assert len(pruned) < len(whole) / 2


def test_both_engines_give_one_genealogy(inside):
    plain = trace(EVERYTHING.replace(engine="plain"), 1, tables=False, genealogy="all")
    pd.testing.assert_frame_equal(phylogeny(plain), phylogeny(inside))


@pytest.mark.slow
def test_memory_does_not_grow_with_births():
    def peak(sweeps, genealogy):
        c = Lattice(size=16, sweeps=sweeps, sample_every=sweeps, mortality=0.004, regrowth=0.2, cutoff=2000)
        tracemalloc.start()
        try:
            trace(c, 0, tables=False, genealogy=genealogy)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10, True)  # so that loading the engine is not counted
    short = peak(9000, True)
    assert peak(27000, True) - short < (peak(27000, "all") - short) / 20


def test_a_genealogy_that_fills_the_memory_is_stopped(monkeypatch):
    c = Lattice(size=16, sweeps=4000, quota=200)
    monkeypatch.setattr("inherit_nb.lattice.extensions.trace.free_memory", lambda: c.memory() + 60_000)
    with pytest.raises(InputError, match="genealogy has filled the memory"):
        trace(c, 0, tables=False, genealogy="all")


def test_a_population_that_died_out_has_no_ancestors():
    doomed = EVERYTHING.replace(mortality=0.5)
    assert phylogeny(trace(doomed, 0, genealogy=True)).empty
    assert np.isfinite(phylogeny(trace(doomed, 0, genealogy="all")).destruction_time).all()
    with pytest.raises(InputError, match="genealogy: expected"):
        trace(doomed, 0, genealogy="living")


def test_a_public_reader_opens_the_table_and_its_file(tmp_path):
    import alifedata_phyloinformatics_convert as convert

    table = phylogeny(trace(EVERYTHING, 1, tables=False, genealogy=True))
    assert list(table)[:5] == ["id", "ancestor_list", "origin_time", "destruction_time", "type"]
    table.to_csv(tmp_path / "run.csv", index=False)
    parent, child = parents(table)
    for read in table, pd.read_csv(tmp_path / "run.csv"):
        convert.RosettaTree(read, validate="error")
        trees = convert.alife_dataframe_to_dendropy_trees(read, setup_edge_lengths=True)
        assert len(trees) == len(table) - len(child)
        found = {node.id: node.parent_node.id for tree in trees for node in tree if node.parent_node}
        assert found == dict(zip(child.id, parent.index))
