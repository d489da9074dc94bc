"The forage engines against each other, against independent statements of the model, and after edits."

import json
import random
from concurrent.futures import ThreadPoolExecutor, wait

import neat
import numpy as np
import pytest
import xarray as xr
from conftest import edit, python
from forage_trials import require_same_lives, shortened, stages

from inherit_nb import Forage, grid, simulate
from inherit_nb.benchmark.companions import PythonWorld
from inherit_nb.forage.arena import EATEN, constants, draw_arena
from inherit_nb.forage.fast.engine import live
from inherit_nb.forage.genomes import genomes_of, lineages, population
from inherit_nb.forage.networks import activate, flatten

WORLDS = [
    {"inputs": 10, "ratio": 1.3},
    {"inputs": 6, "respawn_interval": 1, "agent_vision": 100, "offset_unit": 50},
    {
        "inputs": 8,
        "edges": "wrap",
        "social": "scrambled",
        "flip": "steps",
        "flip_steps": 90,
        "item_vision": 50,
    },
    {"inputs": 7, "edges": "wrap", "layout": "patches", "beacon": "activity", "patch_period": 100},
    {"inputs": 7, "social": "blind", "rivals": "scrambled"},
    {"inputs": 5, "rivals": "blind", "edges": "wrap"},
]
LEARNERS = [
    {
        "inputs": 8,
        "learning": "hebbian",
        "inheritance": "lamarckian",
        "flip": "generations",
        "flip_generations": 1,
    },
    {
        "inputs": 9,
        "learning": "neuromodulated",
        "inheritance": "random",
        "layout": "patches",
        "edges": "wrap",
    },
]
EXTREMES = [
    {"inputs": 7, "items": 0},
    {"inputs": 7, "width": 40, "height": 30, "distance_floor": 20},  # a crowd, full of ties
    {"inputs": 7, "speed": 300, "contact": 60, "edges": "wrap"},
    {"inputs": 7, "start_energy": 1, "social": "scrambled"},  # all die
]


@pytest.mark.parametrize("fields", WORLDS + LEARNERS + EXTREMES)
def test_both_engines_give_the_same_run(fields):
    c = Forage(agents=20, steps=500, generations=4, threshold=None, **fields)
    require_same_lives(c)
    np.testing.assert_equal(c.replace(engine="plain").run(3), c.run(3))


def test_a_shortened_check_keeps_every_stage():
    c = shortened(Forage(agents=1000, inputs=8, flip="generations", layout="patches", steps=10**5))
    assert 2 * max(c.patch_period, c.flip_steps, c.scramble_period) < c.steps < 100
    expected = [("real", 0), ("real", 10), ("scrambled", 0)]
    assert [(stage.social, generation) for stage, generation in stages(c)] == expected


@pytest.mark.parametrize("fields", WORLDS)
def test_an_independent_world_agrees_step_by_step(fields):
    "Rounding makes long paths drift apart, so after each step the other world's agents are set to ours."
    c = Forage(agents=20, steps=400, width=400, height=300, start_energy=60, **fields)
    with lineages(c, seed=1) as founders:
        genomes, config = genomes_of(founders), founders[0].config
    arena, const = draw_arena(c, 0, np.random.default_rng(1)), constants(c)
    net, _ = flatten(genomes, config, learns=False)
    world = PythonWorld(c, arena, genomes, config)
    for t in range(c.steps):
        live(arena, const, net, t, t + 1)
        world.step(t)
        for name in "x", "y", "energy", "fitness", "trace":
            assert abs([getattr(me, name) for me in world.agents] - getattr(arena, name)).max() < 1e-8
        assert [me.alive for me in world.agents] == list(arena.alive)
        assert [item.x if item else EATEN for item in world.items] == list(arena.item_x)
        for me, x, y, outputs in zip(world.agents, arena.x, arena.y, net.first_input + len(arena.wiring)):
            me.x, me.y = x, y
            me.net.values[me.net.active] |= {0: net.values[outputs], 1: net.values[outputs + 1]}
    assert arena.fitness.any() and not arena.alive.all()  # there were meals and deaths to compare


def test_evolved_networks_follow_neat_pythons():
    def drift(members, config):
        for _, genome in members:
            genome.fitness = random.random()

    with population(Forage(inputs=10, threshold=None, node_add_prob=0.4), seed=0) as evolved:
        evolved.run(drift, 60)
    genomes, rng = list(evolved.population.values()), np.random.default_rng(0)
    assert max(len(genome.nodes) for genome in genomes) > 4
    net, _ = flatten(genomes, evolved.config, learns=False)
    for i, genome in enumerate(genomes):
        theirs, own = (
            neat.nn.RecurrentNetwork.create(genome, evolved.config),
            net.values[net.first_input[i] :],
        )
        for inputs in rng.normal(size=(8, 7)) * rng.choice([0.1, 100], (8, 1)):
            own[:7] = inputs
            activate(net, i)
            assert own[7:9] == pytest.approx(theirs.activate(inputs), abs=1e-9)


@pytest.mark.slow
def test_any_workers_give_the_same_cube_while_another_thread_draws():
    design, before = grid(Forage(agents=20, generations=8, threshold=90), inputs=[1, 7]), random.getstate()
    cube = simulate(design, range(3), workers=2, progress=False)
    assert random.getstate() == before
    with ThreadPoolExecutor(1) as threads, ThreadPoolExecutor(1) as background:
        job = background.submit(simulate, design, range(3), executor=threads, progress=False)
        while not wait([job], timeout=0.001).done:
            random.random()
    xr.testing.assert_identical(job.result(), cube)
    kept = cube.mean_fitness.sel(run=1, condition="inputs=7").dropna("time")
    assert list(kept.values) == list(design["inputs=7"].run(1)["mean_fitness"])


SMALL = {"inputs": 7, "agents": 12, "ratio": 2, "generations": 3, "threshold": None}
TRY = """
import json
from inherit_nb import Forage, InputError, simulate

def outcome(fields):
    try:
        cube = simulate({{"edited": Forage(**fields)}}, [0], workers=1, progress=False)
    except InputError as error:
        return str(error)
    return cube.mean_fitness.values.ravel().tolist()

print(json.dumps([outcome(fields) for fields in {}]))
"""


def outcomes(folder, *conditions, base=SMALL, **env):
    "Each condition's mean fitness in a copy of the package, or the words with which it is refused."
    code = TRY.format([base | fields for fields in conditions])
    return json.loads(python(code, folder, NUMBA_CACHE_DIR=str(folder / "cache"), **env))


def add_field(forage, name):
    edit(forage / "parameters.py", "    engine: Literal", f"    {name}: Amount = 0\n    engine: Literal")
    edit(forage / "arena.py", "    meal_energy: float", f"    {name}: float\n    meal_energy: float")


def unedited(base=SMALL):
    return list(Forage(**base).run(0)["mean_fitness"])


@pytest.mark.slow
def test_no_edit_is_lost_under_the_default_engine(package_copy):
    forage, indent = package_copy / "inherit_nb" / "forage", "\n" + " " * 16
    edits = {  # each behind a new field that is off by default
        "upkeep": (
            "life.py",
            "gain - const.step_cost",
            "gain - const.upkeep * arena.energy[i] - const.step_cost",
        ),
        "reach": ("life.py", "abs(dx) < const.contact", "abs(dx) < const.contact + const.reach"),
        "haste": ("life.py", "const.speed * along_x", "(const.speed + const.haste) * along_x"),
        "glare": ("senses.py", "return arena.energy[k]", "return arena.energy[k] + const.glare * k"),
        "tax": ("plain.py", "meals, moving)", f"meals, moving){indent}arena.energy[i] -= const.tax"),
        "crumbs": ("plain.py", "    meals = 0.0", "    meals = const.crumbs"),
        "myopia": ("plain.py", "k != i and shine > 0", "k != i and shine > const.myopia"),
    }
    for name, (file, old, new) in edits.items():
        add_field(forage, name)
        edit(forage / file, old, new)
    shared = [{"upkeep": 0.05}, {"reach": 40}, {"haste": 30}, {"glare": 500}]
    plain_only = [{"tax": 1}, {"crumbs": 0.01}, {"myopia": 150}]
    conditions = [{}, *shared, *plain_only]
    results = outcomes(package_copy, *conditions, *(fields | {"engine": "plain"} for fields in conditions))
    for fields, fast, plain in zip(conditions, results, results[len(conditions) :]):
        assert isinstance(plain, list) and (plain == unedited()) == (not fields), fields
        assert fast == plain, fields


@pytest.mark.slow
def test_an_unconditional_edit_of_the_plain_loop_is_followed(package_copy):
    edit(
        package_copy / "inherit_nb" / "forage" / "plain.py",
        "meals = eat(arena, const, i)",
        "meals = 2 * eat(arena, const, i)",
    )
    fast, plain = outcomes(package_copy, {}, {"engine": "plain"})
    assert isinstance(plain, list) and fast == plain != unedited()


@pytest.mark.slow
def test_the_plain_engine_runs_without_compiling(package_copy):
    base = SMALL | {"steps": 60, "inputs": 10, "learning": "neuromodulated", "social": "scrambled"}
    assert outcomes(package_copy, {"engine": "plain"}, base=base, NUMBA_DISABLE_JIT="1") == [unedited(base)]
