"Our genes follow neat-python's, rivals meet on equal terms, and every accepted condition runs."

import random

import neat
import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from neat.attributes import FloatAttribute
from neat.genes import BaseGene

from inherit_nb import Forage, InputError
from inherit_nb.forage import model
from inherit_nb.forage.arithmetic import normals
from inherit_nb.forage.genomes import Link, Node, Number, PlasticLink, breed, genomes_of, lineages, population
from inherit_nb.forage.parameters import Gene
from inherit_nb.stats.effects import effect_of

BRIEF = {"agents": 12, "ratio": 3, "steps": 100, "generations": 12, "threshold": None}


def test_a_number_mutates_as_neat_pythons_does(monkeypatch):
    gene = Gene(mean=1, stdev=2, limit=2.5, mutate_power=0.7, mutate_rate=0.5, replace_rate=0.3)
    with population(Forage(agents=4, weight=gene), 0) as founders:
        config = founders.config.genome_config
        theirs = {
            "init_mean": 1,
            "init_stdev": 2,
            "min_value": -2.5,
            "max_value": 2.5,
            "init_type": "gaussian",
        }
        vars(config).update({f"weight_{name}": value for name, value in (dict(gene) | theirs).items()})
        monkeypatch.setattr(neat.attributes, "gauss", lambda mean, stdev: mean + stdev * next(config.normals))
        histories = []
        for number in Number("weight"), FloatAttribute("weight"):
            random.seed(0)
            config.normals = normals(np.random.default_rng(0))
            history = [number.init_value(config)]
            for _ in range(200):
                history.append(number.mutate_value(history[-1], config))
            histories.append(history)
    assert histories[0] == histories[1]
    assert {-2.5, 2.5} <= set(histories[0])


@pytest.mark.parametrize("fields", [{}, {"enabled_mutate_rate": 0}, {"enabled_mutate_rate": 0.3}])
def test_neat_pythons_own_methods_breed_the_same_run(fields, monkeypatch):
    c = Forage(**BRIEF, **fields, response=Gene(mean=1), node_add_prob=0.6)
    ours = c.run(0)
    for kind in Node, Link:
        monkeypatch.setattr(kind, "mutate", BaseGene.mutate)
        monkeypatch.setattr(kind, "crossover", BaseGene.crossover)
    np.testing.assert_equal(c.run(0), ours)


def test_a_plastic_link_is_bred_as_neat_python_would():
    with population(Forage(agents=4, learning="hebbian", enabled_mutate_rate=0.5), 0) as founders:
        config, children = founders.config.genome_config, []
        mother, father = (founders.population[key].connections[-1, 0] for key in (1, 2))
        for methods in PlasticLink, BaseGene:
            random.seed(0)
            config.normals = normals(np.random.default_rng(0))
            brood = [methods.crossover(mother, father) for _ in range(50)]
            for child in brood:
                methods.mutate(child, config)
            children.append([vars(child) for child in brood])
    assert children[0] == children[1]


def test_founders_with_hidden_nodes_share_them_and_evolve():
    with population(Forage(num_hidden=5), 0) as lineage:
        assert {tuple(genome.nodes) for genome in lineage.population.values()} == {tuple(range(7))}
        breed(lineage, list(range(50)))
    assert sum(key > 50 for key in lineage.population) > 40


def test_with_too_many_species_the_fittest_breed():
    with population(Forage(agents=20, compatibility_threshold=1e-6), 0) as lineage:
        assert len(lineage.species.species) == 20
        breed(lineage, list(range(20)))
    parents = {key for pair in lineage.reproduction.ancestors.values() for key in pair}
    assert len(lineage.population) == 20 and parents == {16, 17, 18, 19, 20}


def test_nothing_but_the_genomes_passes_between_generations():
    "Unchanging genomes fare in a late generation's arena exactly as they do when born into it afresh."
    c = Forage(**BRIEF, inputs=7, layout="patches", food_patches=20, beacon="activity", elitism=12)
    births = []
    run = model.evolve(c, 0, watch=lambda _, arena, net: births.append(net))
    assert sorted(births[0].weights) == sorted(births[-1].weights)
    arena = model.draw_arena(c, 11, model.generator(c, 0, model.ARENAS, 11))
    assert model.lifetime(c, arena, births[-1]).mean() == pytest.approx(run["mean_fitness"][-1]) != 0


# Rivals


def test_each_lineage_is_bred_from_its_own_fitness(monkeypatch):
    monkeypatch.setattr(model, "lifetime", lambda c, arena, net: np.array([0, 9, 1, 2, 7, 3, 4, 8.0]))
    c, births = Forage(agents=8, inputs=7, rivals="real", generations=2, elitism=1), []
    run = model.evolve(c, 0, watch=lambda _, arena, net: births.append(net))
    parents, children = (np.split(net.weights, net.first_link[1:-1]) for net in births)
    np.testing.assert_equal([children[0], children[4]], [parents[1], parents[7]])  # the two elites
    assert [run["lead"][0], run["mean_fitness"][0]] == [3 - 5.5, 4.25]


def test_lineages_have_founders_of_their_own():
    with lineages(Forage(agents=8, inputs=7, rivals="real"), 0) as founders:
        assert len({genome.connections[-1, 0].weight for genome in genomes_of(founders)}) == 8


def test_equal_rivals_tie_unless_one_always_moves_first(monkeypatch):
    def lead():
        crowd = Forage(
            agents=8, inputs=7, rivals="real", ratio=9, width=80, height=60, steps=20, generations=1
        )
        return effect_of(np.array([crowd.run(seed)["lead"][0] for seed in range(200)]), confidence=0.999)

    fair, draw = lead(), model.draw_arena
    assert fair.low < 0 < fair.high
    in_line = np.arange(8, dtype=np.uint32)
    monkeypatch.setattr(model, "draw_arena", lambda *given: draw(*given)._replace(order=in_line))
    assert lead().low > 0


# Every accepted condition runs

SIZES = {"agents": 12, "steps": 12, "generations": 8, "num_hidden": 6}  # the most, to keep the runs brief
SIZES |= {"elitism": 6, "min_species_size": 6, "items": 30, "food_patches": 4, "poison_patches": 4}


def values(name, schema):
    "Any value that a field's schema allows, and often one at its limits."
    if "anyOf" in schema:
        return st.one_of([values(name, each) for each in schema["anyOf"]])
    if "$ref" in schema:
        return st.fixed_dictionaries({}, optional=fields_of(Gene))
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if schema["type"] == "null":
        return st.none()
    low, high = schema["minimum"], SIZES.get(name, schema["maximum"])
    if schema["type"] == "integer":
        return st.integers(low, min(high, low + 9)) | st.just(high)
    return st.sampled_from([low, high]) | st.floats(low, min(high, 5)) | st.floats(low, high)


def fields_of(kind):
    return {name: values(name, schema) for name, schema in kind.model_json_schema()["properties"].items()}


def conditions():
    optional = fields_of(Forage) | {"engine": st.just("fast")}
    always = {name: optional.pop(name) for name in ("agents", "steps", "generations", "inputs")}
    return st.fixed_dictionaries(always, optional=optional)


def runs_to_its_end(fields):
    try:
        c = Forage(**fields)
    except InputError:
        reject()
    run = c.run(0)
    last = run["success_generation"] if run["success_generation"] > 0 else c.generations
    assert set(run) == set(c.variables)
    for name in "best_fitness", "mean_fitness", "links", "species":
        assert len(run[name]) == last and np.isfinite(run[name]).all()
    assert np.isfinite(run["lead"]).all() == bool(c.rivals)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("examples", [40, pytest.param(600, marks=pytest.mark.slow)])
def test_every_accepted_condition_runs(examples):
    seeded = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    seeded(given(conditions())(lambda fields: runs_to_its_end(fields)))()


@pytest.mark.parametrize(
    "fields",
    [
        {"num_hidden": 5},
        {"compatibility_threshold": 1e-6},
        {"compatibility_threshold": 1, "min_species_size": 3},
        {"compatibility_threshold": 1, "elitism": 12, "species_elitism": 1000},
        {"compatibility_disjoint_coefficient": 1e6},
        {"weight": {"stdev": 30}},
        {"learning": "hebbian", "inheritance": "lamarckian", "compatibility_weight_coefficient": 0.5},
        {"learning": "hebbian", "inheritance": "random", "conn_delete_prob": 1, "generations": 30},
        {"agents": 4, "inputs": 7, "rivals": "blind", "compatibility_threshold": 0.1},
    ],
)
def test_conditions_with_more_species_than_room_run(fields):
    runs_to_its_end(BRIEF | fields)
