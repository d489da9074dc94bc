"Miniature runs in which the guild's two engines must agree to rounding."

from copy import deepcopy

import numpy as np

from inherit_nb.core.errors import InputError
from inherit_nb.guild.evolution import breed
from inherit_nb.guild.networks import as_vector
from inherit_nb.guild.parameters import Parameters, written_out
from inherit_nb.guild.plain import engine_for
from inherit_nb.guild.simulation import Run, advance
from inherit_nb.guild.species import Species, fresh_species
from inherit_nb.guild.tasks import toys


def require_same_results(c: Parameters) -> None:
    "Refuse a condition on which the fast engine departs from the plain one."
    small, old_age = miniature(c), c.pretraining + c.replays * c.length()
    for seed in range(3):
        try:
            with np.errstate(all="ignore"):
                difference = difference_in_steps(small, seed) or difference_in_training(small, seed, old_age)
        except FloatingPointError:  # the fast engine's networks diverge, which the real run will report
            return
        if not difference:
            return
    raise InputError(
        f"the guild's fast engine does not follow the rules as they are now written: the two engines differ in {difference}. "
        'Use engine="plain", or make the same edit in nbs/guild/fast'
    )


# fmt: off
AT_MOST = {
    "validation": 20, "pretraining": 12, "population": 4, "replaced": 1, "batch": 4, "replays": 5,
    "generation": 30, "fitness_window": 10, "election_interval": 7, "calibration_interval": 20,
    "birth_spacing": 6, "warm_up": 3, "streak": 2, "collapse_steps": 2, "rolling_window": 4, "task_window": 2,
    "debt_steps": 10,
}
# fmt: on


def miniature(c: Parameters) -> Parameters:
    "A condition with the same rules that takes a fraction of a second."
    mixes = [mix for _, mix in written_out(c.stream)]
    return c.replace(
        **{name: min(getattr(c, name), most) for name, most in AT_MOST.items()},
        rate=c.rate * min(1, AT_MOST["batch"] / c.batch),  # the same for each example
        tasks=toys(len(c.used())),
        stream=[(max(8, 36 // len(mixes)), mix) for mix in mixes],
        birth_steps=[5, 15][: len(c.birth_steps)],
        migration=c.migration and 16,
        max_species=min(c.max_species, len(c.founders) + 2),
    )


def difference_in_training(c: Parameters, seed: int, old_age: int) -> str:
    "What the engines disagree about when they train one species, or ''."
    rng, mix = np.random.default_rng(seed), (1,) * len(c.used())
    new, fast = fresh_species(c, rng), engine_for(c.replace(engine="fast"), slots=1)
    if difference := _difference_from(c, new, c.images().draw(mix, 12, rng)):
        return difference
    fast.load(0, new)
    examples = c.images().draw(mix, 12, rng)
    fast.train(0, np.concatenate([c.images().draw(mix, 2000, rng), np.tile(examples[:6], 100)]))
    breed(c, grown := fast.settle(0), rng)
    old = deepcopy(grown)
    old.trained, old.ages = old.trained + old_age, old.ages + old_age
    return _difference_from(c, grown, examples) or _difference_from(c, old, examples)


def _difference_from(c: Parameters, start: Species, examples: np.ndarray) -> str:
    plain, fast = (
        engine_for(c.replace(engine="plain"), slots=1),
        engine_for(c.replace(engine="fast"), slots=1),
    )
    for engine in plain, fast:
        engine.load(0, deepcopy(start))
    if not np.allclose(plain.predict(0, examples)[0], fast.predict(0, examples)[0], rtol=0, atol=2e-5):
        return "a network's predictions"
    for engine in plain, fast:
        engine.train(0, examples)
    if not np.array_equal(plain.champion(0).pixels, fast.champion(0).pixels):
        return "the choice of a champion"
    theirs = fast.settle(0)
    try:
        ours = plain.settle(0)
    except FloatingPointError:
        return "whether the networks diverge"
    for nets in zip(start.members, ours.members, theirs.members):
        before, a, b = (as_vector(net.weights) for net in nets)
        if not np.linalg.norm(a - b) <= 1e-4 * np.linalg.norm(a - before) + 1e-7 * np.linalg.norm(before):
            return "the weights after training"
    if not (np.array_equal(ours.hits, theirs.hits) and np.array_equal(ours.fitness, theirs.fitness)):
        return "the members' fitness"
    return ""


def difference_in_steps(c: Parameters, seed: int) -> str:
    "What the engines disagree about after a whole short run, or ''."
    rates = {"rate": c.rate, "bound_rate": c.bound_rate, "unbound_rate": c.unbound_rate}
    calm = c.replace(**{name: min(rate, 0.005) for name, rate in rates.items() if rate is not None})
    fast = _outcome(Run(calm.replace(engine="fast"), seed))
    try:
        plain = _outcome(Run(calm.replace(engine="plain"), seed))
    except FloatingPointError:
        return "whether the networks diverge"
    for name in plain:
        if np.shape(plain[name]) != np.shape(fast[name]) or not np.allclose(
            plain[name], fast[name], atol=1e-4
        ):
            return name
    return ""


def _outcome(run: Run) -> dict[str, np.ndarray]:
    advance(run, run.c.length())
    s, survivors = run.state, [run.engine.settle(slot) for slot in run.roster()]
    return {
        "births and deaths": np.array([(life.born, life.died or 0) for life in run.lives]),
        "the guild's answers": np.array(s.scores.tolist()),
        "the species' votes": np.array(s.careers.tolist()),
        "the species' energy": s.accounts.books["energy"],
        "the examples trained on": np.array([species.ages for species in survivors]),
        "the weights after a run": np.array(
            [[net.weights.a for net in species.members] for species in survivors]
        ),
    }
