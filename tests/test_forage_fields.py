"What each field of `Forage` means, in scenes that can be worked by hand."

import copy
import random
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from inherit_nb import Forage
from inherit_nb.forage import model
from inherit_nb.forage.arena import (
    AGENT_X,
    AGENT_Y,
    BRIGHTNESS,
    EATEN,
    FEEDBACK,
    FOOD,
    IDENTITY,
    ITEM_X,
    ITEM_Y,
    OWN_ENERGY,
    POISON,
    constants,
    draw_arena,
)
from inherit_nb.forage.fast.engine import live
from inherit_nb.forage.genomes import population
from inherit_nb.forage.networks import flatten
from inherit_nb.forage.parameters import Gene

TESTED = set()
SOCIAL = [AGENT_X, AGENT_Y, BRIGHTNESS]


def means(*fields):
    TESTED.update(fields)
    return pytest.mark.filterwarnings("error::RuntimeWarning")


def test_every_field_has_a_test():
    assert set(Forage.model_fields) == TESTED


def drawn(generation=0, seed=0, **fields):
    return draw_arena(Forage(**fields), generation, np.random.default_rng(seed))


class Scene:
    "Agent 0 is at (100, 100), with only the given links. Three agents with none stand far from it."

    def __init__(self, item=(700, 100, FOOD), links=None, **fields):
        usual = {"agents": 4, "items": 1, "respawn_rate": 0, "bias": Gene(stdev=0)}
        self.c, self.t = Forage(**usual | fields), 0
        with population(self.c, seed=0) as founders:
            genomes = list(founders.population.values())
        for genome in genomes:
            for key, link in genome.connections.items():
                link.enabled = genome is genomes[0] and key in (links or {})
                link.weight = links[key] if link.enabled else 0
        self.net, self.genes = flatten(genomes, founders.config, self.c.learns())
        self.arena = arena = draw_arena(self.c, 0, np.random.default_rng(0))
        arena.x[:], arena.y[:] = (100, 10, 400, 790), (100, 590, 590, 590)
        arena.item_x[0], arena.item_y[0], arena.item_kind[0] = item

    def after(self, steps=1):
        live(self.arena, constants(self.c), self.net, self.t, self.t + steps)
        self.t += steps
        return self.arena


CHASE = {(-1, 0): 1.0, (-2, 1): 1.0}
ONE_PATCH = {"layout": "patches", "food_patches": 1, "poison_patches": 0}


# The arena


@means("agents", "start_energy")
def test_agents_start_alike():
    assert list(drawn(agents=7, start_energy=33).energy) == [33] * 7
    with population(Forage(agents=7), seed=0) as founders:
        assert len(founders.population) == 7


@means("items", "ratio")
def test_the_ratio_divides_the_items():
    assert list(drawn(items=8, ratio=3).item_kind) == [FOOD] * 6 + [POISON] * 2


@means("layout", "food_patches", "poison_patches")
def test_patches_replace_the_items():
    assert list(drawn(layout="patches", food_patches=1, poison_patches=2).item_kind) == [FOOD, POISON, POISON]


@means("width", "height")
def test_everything_is_spread_over_the_arena():
    arena = drawn(width=30, height=2000, agents=500, items=500)
    assert [v.max() for v in (arena.x, arena.y, arena.item_x, arena.item_y)] == approx(
        [30, 2000] * 2, rel=0.02
    )


@means("edges", "width", "height")
@pytest.mark.parametrize("edges, place", [("walls", [102, 103]), ("wrap", [3, 2])])
def test_an_edge_stops_or_wraps(edges, place):
    arena = Scene((200, 200, FOOD), CHASE, edges=edges, width=102, height=103).after()
    assert [arena.x[0], arena.y[0]] == place


@means("speed")
def test_speed_is_the_move_at_full_output():
    arena = Scene((200, 0, FOOD), CHASE, speed=3).after(2)
    assert [arena.x[0], arena.y[0]] == [106, 94]


@means("contact")
@pytest.mark.parametrize("x, y, eaten", [(129, 71, True), (130, 100, False), (100, 70, False)])
def test_contact_is_a_square(x, y, eaten):
    assert (Scene((x, y, FOOD), contact=30).after().item_x[0] == EATEN) == eaten


@means("step_cost", "move_cost")
def test_only_movers_pay_for_moving():
    assert list(Scene((300, 100, FOOD), CHASE, step_cost=1, move_cost=2).after(3).energy[:2]) == [91, 97]


@means("death_tolerance")
def test_death_comes_at_the_tolerance_and_ends_the_costs():
    scene = Scene(step_cost=1, death_tolerance=97)
    assert scene.after(2).alive.all()
    assert not scene.after().alive.any()
    assert scene.after(5).energy[0] == 97


@means("item_energy", "item_fitness")
@pytest.mark.parametrize("kind", [FOOD, POISON])
def test_an_item_counts_once(kind):
    arena = Scene((100, 100, kind), item_energy=7, item_fitness=3, step_cost=0).after(4)
    assert [arena.energy[0], arena.fitness[0]] == [100 + 7 * kind, 3 * kind]


@means("layout", "patch_energy", "patch_fitness")
@pytest.mark.parametrize("kind", [FOOD, POISON])
def test_a_patch_counts_at_every_step(kind):
    arena = Scene((100, 100, kind), patch_energy=7, patch_fitness=3, step_cost=0, **ONE_PATCH).after(4)
    assert [arena.energy[0], arena.fitness[0]] == [100 + 28 * kind, 12 * kind]


@means("patch_period")
def test_patches_jump_in_turn():
    scene, jumps = Scene(layout="patches", patch_period=9), []
    for _ in range(18):
        before = scene.arena.item_x.copy()
        jumps += [(scene.t, k) for k in np.flatnonzero(scene.after().item_x != before)]
    assert jumps == [(3, 1), (6, 2), (9, 0), (12, 1), (15, 2), (18, 0)]


@means("respawn_interval")
def test_one_item_returns_at_each_interval_until_none_is_missing():
    scene = Scene(items=2, respawn_rate=1, respawn_interval=3, contact=0)
    scene.arena.item_x[:] = EATEN
    assert [sum(scene.after().item_x != EATEN) for _ in range(9)] == [0, 0, 1, 1, 1, 2, 2, 2, 2]


@means("respawn_rate", "ratio")
def test_items_return_at_the_rate_times_the_ratio():
    scene = Scene(items=1000, respawn_rate=0.1, ratio=4, respawn_interval=1, contact=0)
    scene.arena.item_x[:] = EATEN
    arena = scene.after(1000)
    kinds = arena.item_kind[arena.item_x != EATEN]
    assert len(kinds) == approx(400, abs=50)
    assert np.mean(kinds == FOOD) == approx(0.8, abs=0.06)


@means("steps")
def test_a_generation_lasts_its_steps():
    scene = Scene(steps=12, step_cost=1)
    model.lifetime(scene.c, scene.arena, scene.net)
    assert scene.arena.energy[0] == 88


# The senses

ITEM, KIND, OWN, OTHER = [30, 40], [-1], [100 / 150], [-60, 80, 2]


def with_neighbour(energy=200, **fields):
    "Agent 0 has poison at 50 pixels, and agent 1 at 100."
    scene = Scene((130, 140, POISON), **{"inputs": 10} | fields)
    scene.arena.x[1], scene.arena.y[1], scene.arena.energy[1] = 40, 180, energy
    return scene


@means("inputs")
@pytest.mark.parametrize(
    "inputs, fed",
    [
        (1, ITEM),
        (2, ITEM + KIND),
        (3, ITEM + OWN),
        (4, ITEM + KIND + OWN),
        (5, OTHER),
        (6, OTHER + OWN),
        (7, ITEM + OTHER),
        (8, ITEM + KIND + OTHER),
        (9, ITEM + OWN + OTHER),
        (10, ITEM + KIND + OWN + OTHER),
    ],
)
def test_each_combination_feeds_its_senses(inputs, fed):
    scene = with_neighbour(inputs=inputs)
    scene.after()
    assert list(scene.net.values[: scene.net.first_input[1]]) == [*fed, 0, 0]  # then the two outputs


@means("item_vision", "agent_vision")
def test_vision_includes_its_limit():
    senses = with_neighbour(item_vision=50, agent_vision=99.9).after().senses[0]
    assert list(senses[[ITEM_X, ITEM_Y, IDENTITY, *SOCIAL]]) == [*ITEM, *KIND, 0, 0, 0]
    senses = with_neighbour(item_vision=49.9, agent_vision=100).after().senses[0]
    assert list(senses[[ITEM_X, ITEM_Y, IDENTITY, *SOCIAL]]) == [0, 0, 0, *OTHER]


@means("offset_unit")
def test_the_unit_scales_offsets_and_not_brightness():
    assert list(with_neighbour(offset_unit=10).after().senses[0, [ITEM_X, ITEM_Y, *SOCIAL]]) == [
        3,
        4,
        -6,
        8,
        2,
    ]


@means("energy_scale")
def test_energy_is_felt_up_to_its_scale():
    assert list(with_neighbour(900, energy_scale=400).after().senses[:2, OWN_ENERGY]) == [0.25, 1]


@means("distance_floor")
def test_within_the_floor_nearness_adds_no_brightness():
    scene = with_neighbour(distance_floor=200)
    scene.arena.x[2], scene.arena.y[2] = 110, 100  # nearer than agent 1, with half its energy
    assert list(scene.after().senses[0, SOCIAL]) == [-60, 80, 1]


@means("beacon", "least_trace", "least_brightness")
@pytest.mark.parametrize(
    "fields, brightness",
    [
        ({"beacon": "energy", "least_trace": 500, "least_brightness": 500}, 2),
        ({"beacon": "activity", "least_trace": 50, "least_brightness": 0.5}, 0.5),
        ({"beacon": "activity", "least_trace": 51}, 0),
        ({"beacon": "activity", "least_brightness": 0.51}, 0),
    ],
)
def test_an_activity_beacon_shows_a_strong_enough_trace(fields, brightness):
    scene = with_neighbour(**fields)
    scene.arena.trace[1] = 50
    assert scene.after().senses[0, BRIGHTNESS] == brightness


@means("trace_decay")
def test_a_trace_fades_after_a_meal():
    scene = Scene((100, 100, FOOD), trace_decay=0.5)
    assert [scene.after().trace[0] for _ in range(3)] == [50, 25, 12.5]


@means("social")
def test_scrambled_senses_are_a_donors_turned():
    fields = {"inputs": 7, "agent_vision": 1000}
    real, scrambled = with_neighbour(**fields).after(), with_neighbour(**fields, social="scrambled").after()
    donors, angles = (scrambled.mixing[0] * [4, 2 * np.pi]).T
    x, y, brightness = real.senses[donors.astype(int)][:, SOCIAL].T
    turned = (x + 1j * y) * np.exp(1j * angles)
    assert scrambled.senses[:, SOCIAL] == approx(np.transpose([turned.real, turned.imag, brightness]))
    assert scrambled.senses[:, SOCIAL] != approx(real.senses[:, SOCIAL])
    assert (scrambled.senses[:, [ITEM_X, ITEM_Y]] == real.senses[:, [ITEM_X, ITEM_Y]]).all()


@means("social", "rivals")
@pytest.mark.parametrize("first, second", [("real", "scrambled"), ("blind", "real"), ("scrambled", "blind")])
def test_each_lineage_senses_as_a_whole_population_of_its_kind_would(first, second):
    def sensed(**fields):
        c = Forage(agents=4, inputs=7, agent_vision=1000, **fields)
        arena = draw_arena(c, 0, np.random.default_rng(0))
        live(arena, constants(c), Scene(inputs=7).net, 0, 1)
        return arena.senses[:, SOCIAL].tolist()

    assert sensed(social=first, rivals=second) == sensed(social=first)[:2] + sensed(social=second)[2:]
    assert np.all(sensed(social="real")) and not np.any(sensed(social="blind"))


@means("scramble_period")
def test_an_angle_lasts_one_period():
    scene = with_neighbour(social="scrambled", scramble_period=3)
    angles = [scene.after().cos[0] for _ in range(7)]
    assert list(np.flatnonzero(np.diff(angles)) + 1) == [3, 6]


@means("flip", "flip_steps")
def test_identity_flips_within_a_life_from_a_random_start():
    scene = with_neighbour(flip="steps", flip_steps=2)
    signs = [scene.after().senses[0, IDENTITY] / POISON / scene.arena.sign for _ in range(6)]
    assert signs == [1, 1, -1, -1, 1, 1]
    assert scene.arena.item_kind[0] == POISON
    assert {drawn(seed=seed, inputs=2, flip="steps").sign for seed in range(9)} == {-1, 1}
    assert with_neighbour(flip_steps=2).after(3).senses[0, IDENTITY] == POISON


@means("flip", "flip_generations")
def test_identity_flips_between_lives():
    signs = [
        drawn(generation, inputs=2, flip="generations", flip_generations=2).sign for generation in range(6)
    ]
    assert signs == [1, 1, -1, -1, 1, 1]
    assert drawn(2, inputs=2, flip_generations=2).sign == 1


# Learning


@means("learning")
@pytest.mark.parametrize("learning, m", [("fixed", 0), ("hebbian", 1), ("neuromodulated", np.tanh(-0.75))])
def test_one_step_of_learning(learning, m):
    scene = Scene((130, 100, FOOD), {(-1, 0): 0.02, (-1, 2): -0.01}, learning=learning)
    scene.after()
    gene, pre, post = scene.genes[0], 1, np.tanh(2.5 * 0.02 * 30)
    change = gene.eta * m * (gene.a * pre * post + gene.b * pre + gene.c * post + gene.d)
    assert scene.net.weights[0] - 0.02 == approx(change, abs=1e-15)


@means("learning")
def test_a_learner_feels_its_last_meal():
    scene = Scene((100, 100, POISON), learning="fixed")
    felt = [(scene.after().senses[0, FEEDBACK], scene.net.values[2]) for _ in range(3)]
    assert felt == [(-1, 0), (0, -1), (0, 0)]


@means("weight")
def test_learned_weights_stay_within_the_limit():
    steady = {"eta": Gene(mean=1, stdev=0), "hebb": Gene(mean=1, stdev=0), "weight": Gene(limit=2)}
    scene = Scene((300, 100, FOOD), {(-1, 0): 1.0}, learning="hebbian", **steady)
    scene.after(5)
    assert scene.net.weights[0] == 2


@means("inheritance")
@pytest.mark.parametrize("inheritance", ["darwinian", "lamarckian", "random"])
def test_what_the_next_generation_is_born_with(inheritance):
    everyone_survives = {"agents": 4, "elitism": 4, "generations": 2, "threshold": None, "steps": 20}
    c, births = Forage(learning="hebbian", inheritance=inheritance, **everyone_survives), []
    model.evolve(c, 0, watch=lambda _, arena, net: births.append((arena, net)))
    (arena, parents), (_, children) = births
    at_birth = parents.weights.copy()
    model.lifetime(c, arena, parents)
    shape = 4, -1  # a row for each agent; breeding may reorder them, so match them by a gene
    order = [
        list(children.genes[:, 0].reshape(shape)[:, 0]).index(eta)
        for eta in parents.genes[:, 0].reshape(shape)[:, 0]
    ]
    inherited, learned = children.weights.reshape(shape)[order].ravel() - at_birth, parents.weights - at_birth
    assert learned.all()
    assert (inherited == learned).all() == (inheritance == "lamarckian")
    lengths = np.bincount(parents.target, inherited**2)
    assert lengths == approx(0 if inheritance == "darwinian" else np.bincount(parents.target, learned**2))


def test_with_no_learning_rate_every_arm_is_the_fixed_one():
    world = {"inputs": 8, "layout": "patches", "edges": "wrap", "agents": 12, "generations": 3, "steps": 400}
    base = Forage(**world, threshold=None, learning="fixed", eta=Gene(stdev=0, mutate_power=0))
    fixed = base.run(0)["mean_fitness"]
    assert fixed.any()
    for learning in "hebbian", "neuromodulated":
        for inheritance in "darwinian", "lamarckian", "random":
            assert (
                base.replace(learning=learning, inheritance=inheritance).run(0)["mean_fitness"] == fixed
            ).all()


# A run

SHORT = {"agents": 10, "ratio": 3, "steps": 200, "generations": 6, "threshold": None}


@means("generations", "threshold")
def test_a_run_stops_at_the_threshold_or_the_last_generation():
    best = Forage(**SHORT).run(1)["best_fitness"]
    assert len(best) == 6 and 0 < best.argmax() < 5
    stopped = Forage(**SHORT | {"threshold": best.max()}).run(1)
    assert list(stopped["best_fitness"]) == list(best[: best.argmax() + 1])
    assert stopped["success_generation"] == best.argmax() + 1
    assert np.isnan(Forage(**SHORT | {"threshold": best.max() + 1}).run(1)["success_generation"])


@means("replicate")
def test_a_replicate_has_other_founders_and_worlds():
    def first_birth(**fields):
        seen = []
        model.evolve(
            Forage(**SHORT | {"generations": 1} | fields),
            0,
            lambda _, a, net: seen.extend([a.x, net.weights]),
        )
        return seen

    assert not any(map(np.array_equal, first_birth(), first_birth(replicate=1)))
    assert all(map(np.array_equal, first_birth(), first_birth(speed=1)))


@means("engine")
def test_the_named_engine_runs(monkeypatch):
    used = []
    for name in "fast", "plain":
        monkeypatch.setattr(model, name, SimpleNamespace(live=lambda *_, name=name: used.append(name)))
    for fields in {}, {"engine": "plain"}:
        Forage(**SHORT | {"generations": 1} | fields).run(0)
    assert used == ["fast", "plain"]


# Evolution

STILL = dict.fromkeys(
    ["conn_add_prob", "conn_delete_prob", "node_add_prob", "node_delete_prob", "enabled_mutate_rate"], 0
)


def mutated(times=1, **fields):
    "Founders, before and after mutation. The structure changes only as `fields` ask."
    with population(
        Forage(**{"agents": 200, "compatibility_threshold": 1.0} | STILL | fields), 0
    ) as founders:
        after = list(founders.population.values())
        before, config = copy.deepcopy(after), founders.config.genome_config
        config.innovation_tracker = founders.reproduction.innovation_tracker
        for genome in after * times:
            genome.mutate(config)
    return before, after


@means("num_hidden")
def test_founders_have_their_hidden_nodes():
    before, _ = mutated(0, agents=4, num_hidden=3)
    assert {len(genome.nodes) for genome in before} == {2 + 3}


@means("conn_delete_prob", "node_add_prob", "node_delete_prob")
@pytest.mark.parametrize(
    "field, part, change",
    [
        ("conn_delete_prob", "connections", -1),
        ("node_add_prob", "nodes", 1),
        ("node_delete_prob", "nodes", -1),
    ],
)
def test_structure_mutates_at_its_chance(field, part, change):
    before, after = mutated(num_hidden=1, **{field: 0.75})
    changes = [len(getattr(new, part)) - len(getattr(old, part)) for old, new in zip(before, after)]
    assert set(changes) == {0, change}
    assert np.mean(changes) == approx(0.75 * change, abs=0.1)


@means("conn_add_prob")
def test_links_are_added_more_often_at_a_higher_chance():
    def added(chance):  # many attempts pick a link that exists already
        before, after = mutated(agents=60, num_hidden=3, conn_add_prob=chance)
        return sum(len(new.connections) - len(old.connections) for old, new in zip(before, after))

    assert added(0) == 0 < 2 * added(0.25) < added(1)


@means("enabled_mutate_rate")
def test_a_link_that_is_redrawn_is_off_half_the_time():
    _, after = mutated(enabled_mutate_rate=0.6)
    assert np.mean([link.enabled for g in after for link in g.connections.values()]) == approx(0.7, abs=0.05)


@means("weight", "bias", "response", "eta", "hebb")
@pytest.mark.parametrize(
    "field, part, name",
    [
        ("bias", "nodes", "bias"),
        ("response", "nodes", "response"),
        ("weight", "connections", "weight"),
        ("eta", "connections", "eta"),
        *(("hebb", "connections", name) for name in "abcd"),
    ],
)
def test_a_gene_field_governs_its_own_numbers(field, part, name):
    with population(Forage(agents=4, learning="fixed", **{field: Gene(mean=7, stdev=0)}), 0) as founders:
        assert {getattr(gene, name) for gene in getattr(founders.population[1], part).values()} == {7}


def test_each_setting_of_a_gene():
    def weights(**gene):
        both = mutated(weight=Gene(**{"mutate_rate": 0, "replace_rate": 0} | gene))
        return [
            np.array([link.weight for g in genomes for link in g.connections.values()]) for genomes in both
        ]

    before, after = weights(mean=3, stdev=2, mutate_rate=0.3, mutate_power=0.1)
    assert [before.mean(), before.std()] == approx([3, 2], abs=0.2)
    assert np.mean(after != before) == approx(0.3, abs=0.05)
    assert (after - before)[after != before].std() == approx(0.1, abs=0.02)
    before, after = weights(replace_rate=0.4)
    assert np.mean(after != before) == approx(0.4, abs=0.05)
    assert (after - before)[after != before].std() == approx(2**0.5, abs=0.2)
    before, _ = weights(stdev=9, limit=2)
    assert [before.min(), before.max()] == [-2, 2]


@means("compatibility_disjoint_coefficient", "compatibility_weight_coefficient")
@pytest.mark.parametrize(
    "fields, for_a_weight, for_a_link",
    [
        ({}, 0.5, 1),
        ({"learning": "fixed"}, 0, 1),
        ({"compatibility_weight_coefficient": 3, "compatibility_disjoint_coefficient": 7}, 3, 7),
    ],
)
def test_the_distance_between_genomes(fields, for_a_weight, for_a_link):
    with population(Forage(agents=4, compatibility_threshold=1e6, **fields), 0) as founders:
        genome, config = founders.population[1], founders.config.genome_config
    heavier, shorter, links = copy.deepcopy(genome), copy.deepcopy(genome), len(genome.connections)
    heavier.connections[-1, 0].weight += 1
    del shorter.connections[-1, 0]
    assert genome.distance(heavier, config) == approx(for_a_weight / links)
    assert genome.distance(shorter, config) == approx(for_a_link / links)


def bred(generations=1, fitness=lambda key: key, **fields):
    "A population of 40 after some generations. Founders have the keys 1 to 40."

    def evaluate(members, config):
        for key, genome in members:
            genome.fitness = fitness(key)

    with population(Forage(**{"agents": 40, "threshold": None} | STILL | fields), 0) as evolving:
        evolving.run(evaluate, generations)
    return evolving


@means("compatibility_threshold")
def test_a_lower_threshold_makes_more_species():
    assert [len(bred(0, compatibility_threshold=t).species.species) for t in (1e-6, 1e6)] == [40, 1]


@means("elitism", "survival_threshold")
def test_the_best_survive_and_the_better_breed():
    evolving = bred(compatibility_threshold=1e6, elitism=3, survival_threshold=0.125)
    assert {key for key in evolving.population if key <= 40} == {38, 39, 40}
    assert {key for parents in evolving.reproduction.ancestors.values() for key in parents} == set(
        range(36, 41)
    )


FROZEN = dict.fromkeys(["weight", "bias"], Gene(mutate_rate=0, replace_rate=0)) | {
    "compatibility_threshold": 1.0
}


@means("max_stagnation", "species_elitism")
def test_stagnant_species_die_out_but_for_the_best():
    def species(generations, **fields):
        return len(bred(generations, lambda key: 1, survival_threshold=0, **FROZEN, **fields).species.species)

    assert species(0) > 3
    assert species(3, max_stagnation=3, species_elitism=3) == species(3, max_stagnation=1000) > 3
    assert species(4, max_stagnation=3, species_elitism=3) == 3


@means("min_species_size")
def test_an_unfit_species_keeps_its_least_size():
    def smallest(size):
        evolving = bred(0, survival_threshold=0, elitism=1, min_species_size=size, **FROZEN)
        reproduction, config = evolving.reproduction, evolving.config
        least = config.reproduction_config.min_species_size
        return min(reproduction.compute_spawn([1, 0], [39, 1], config.pop_size, least))

    assert [smallest(1), smallest(5)] == [1, 5]


def test_a_run_leaves_the_global_generator_as_it_was():
    before = random.getstate()
    Forage(**SHORT).run(0)
    assert random.getstate() == before
