"Short trials in which the foragers' two engines must agree in every array."

from collections.abc import Iterator

import numpy as np

from inherit_nb.core.errors import InputError
from inherit_nb.forage import plain
from inherit_nb.forage.arena import constants, draw_arena
from inherit_nb.forage.fast import engine as fast
from inherit_nb.forage.genomes import genomes_of, lineages
from inherit_nb.forage.networks import flatten
from inherit_nb.forage.parameters import Parameters


def differences(c: Parameters, generation: int = 0, seed: int = 0) -> list[str]:
    "The arrays in which the two engines differ, after the same founders have lived through a generation."
    with lineages(c, seed) as founders:
        genomes, config = genomes_of(founders), founders[0].config
    states = []
    for live in plain.live, fast.live:
        arena = draw_arena(c, generation, np.random.default_rng(seed))
        net, _ = flatten(genomes, config, c.learns())
        live(arena, constants(c), net, 0, c.steps)
        states.append(arena._asdict() | net._asdict())
    by_plain, by_fast = states
    return [name for name in by_plain if not np.array_equal(by_plain[name], by_fast[name], equal_nan=True)]


def shortened(c: Parameters) -> Parameters:
    "`c`, with fewer steps if a generation would be slow in the plain engine."
    items = c.food_patches + c.poison_patches if c.layout == "patches" else c.items
    steps = max(40, 2**25 // (c.agents * (c.agents + items)))
    if c.steps <= steps:
        return c
    periods = "respawn_interval", "patch_period", "scramble_period", "flip_steps"
    return c.replace(steps=steps, **{name: min(getattr(c, name), steps // 4) for name in periods})


def stages(c: Parameters) -> Iterator[tuple[Parameters, int]]:
    "A condition and a generation for each kind of life that a run of `c` holds."
    yield c, 0
    if c.flip == "generations":
        yield c, c.flip_generations
    if "NA_B" in c.senses() and c.lineages() != ["scrambled"]:
        yield c.replace(social="scrambled", rivals=None), 0


def require_same_lives(c: Parameters) -> None:
    "Raise `InputError` unless the two engines agree on every stage of a condition."
    for stage, generation in stages(shortened(c)):
        if names := differences(stage, generation):
            raise InputError(
                f"the fast engine does not follow the plain one for {c!r}: after one generation they differ in "
                f'{", ".join(names[:4])}. Use engine="plain", or make the same edit in nbs/forage/fast'
            )
