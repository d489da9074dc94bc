"The compiled model against a second statement of its rules, which shares only the random numbers."

import math

import numpy as np
import pytest

from inherit_nb import Lattice
from inherit_nb.lattice.fast.random_bits import draw
from inherit_nb.lattice.simulation import Simulation

U, V = np.array([1, -1, 0]) / 2**0.5, np.array([1, 1, -2]) / 6**0.5


def rotate(d, rng):
    out = d.copy()
    for state in np.ndindex(d.shape[:-1]):
        if np.ptp(d[state]) > 0:
            m, phi = d[state].mean(), 2 * math.pi * rng.random()
            out[state] = m + np.linalg.norm(d[state] - m) * (math.cos(phi) * U + math.sin(phi) * V)
    return out


def make_step(c, g, theta, rng):
    d = c.writeback * (theta - g)
    norm = np.linalg.norm(d)
    if c.step_norm:
        if norm < 1e-12:
            return 0 * d
        d *= c.step_norm / norm
    if c.norm_cap:
        d *= min(1, c.norm_cap / norm)
    both = np.array([d, rotate(d, rng)])
    if c.bounds:
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(both == 0, 1, (np.where(both > 0, c.bounds[1], c.bounds[0]) - g) / both)
        alpha = room.min((0, -1))[..., None]
        both *= np.where(alpha < 1, 0.99 * alpha, 1)
    step = both[int(c.direction == "rotated")]
    return 0 * step if c.step_norm and np.linalg.norm(step) < c.step_norm - 1e-10 else step


def reference(c, seed):
    n, shape = c.size, (2, c.bins, c.bins, 3)
    ecology, directions, mutations = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(3))
    alive = {
        site: {"E": 1.5, "g": np.zeros(shape), "theta": np.zeros(shape), "eta": c.learning_rate}
        for site in np.flatnonzero(ecology.random(n * n) < c.start_occupancy)
    }
    key, R, updates = ecology.integers(2**64, dtype=np.uint64), np.ones(n * n), 0
    for t in range(c.sweeps):
        R = np.minimum(1, R + c.regrowth)
        for k in range(t * n * n, (t + 1) * n * n):
            site, fate, pick, place = draw(key, k, n * n)
            if (me := alive.get(site)) is None:
                continue
            if fate < c.mortality:
                del alive[site]
                continue
            around = [(site // n + i) % n * n + (site + j) % n for i in (-1, 0, 1) for j in (-1, 0, 1)]
            empty, E = [other for other in around if other not in alive], me["E"]
            feasible = E - 0.12 > 2 and bool(empty)
            bins = min(int(E * c.bins / 4), c.bins - 1), min(int(R[site] * c.bins), c.bins - 1)
            row = me["theta"][int(not feasible), *bins]
            explores = (fate - c.mortality) / (1 - c.mortality) < c.exploration
            options = [a for a in range(3) if explores or row.max() - row[a] <= 1e-12]
            a = options[int(pick * len(options))]
            harvested = min(0.5, R[site]) * (a == 1)
            R[site] -= harvested
            me["E"] = after = min(4, E + harvested - [0.04, 0.08, 0.12][a])
            birth = a == 2 and feasible
            row[a] += me["eta"] * (after - E + c.birth_bonus * birth - row[a])
            if after <= 0:
                del alive[site]
            if not birth:
                continue
            g, quota = me["g"].copy(), c.quota or math.inf
            available = quota * sum(r <= t for r in c.releases) // len(c.releases) if c.releases else quota
            if updates < available and t < (c.cutoff or math.inf):
                step = make_step(c, g, me["theta"], directions)
                g, updates = g + step, updates + step.any()
            g += c.mutation * mutations.standard_normal(shape)
            child = {"E": c.child_share * after, "g": g, "theta": g.copy(), "eta": c.learning_rate}
            if updates == quota and c.newborn == "erase":
                child["theta"][:] = g.mean(-1, keepdims=True)
            if updates == quota and c.newborn_learning_rate is not None:
                child["eta"] = c.newborn_learning_rate
            me["E"], alive[empty[int(place * len(empty))]] = (1 - c.child_share) * after, child
    return alive, R, updates


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"direction": "rotated", "step_norm": 0.2, "quota": 12, "releases": [0, 80, 160]},
        {"norm_cap": 0.1, "bounds": (-0.1, 0.12), "child_share": 0.65, "bins": 4},
        {"direction": "rotated", "step_norm": 0.05, "bounds": (-0.05, 0.05)},
        {"writeback": 0.5, "cutoff": 100, "mutation": 0.01, "birth_bonus": 0.5},
        {"quota": 6, "newborn": "erase", "newborn_learning_rate": 0.8},
    ],
)
def test_model_follows_the_rules(fields):
    c = Lattice(size=9, sweeps=300, sample_every=100, start_occupancy=0.5, **fields)
    alive, resource, updates = reference(c, seed=5)
    run = Simulation(c, seed=5)
    run.advance(c.sweeps)
    assert updates == run.ledger["updates"][0] > 5
    assert sorted(alive) == list(np.flatnonzero(run.world.energy)) != []
    np.testing.assert_array_equal(run.world.resource, resource)
    for site, me in alive.items():
        assert run.world.energy[site] == me["E"]
        for table, expected in (run.world.inherited, me["g"]), (run.world.learned, me["theta"]):
            np.testing.assert_allclose(table[site, : 2 * c.bins**2], expected.reshape(-1, 3), atol=1e-12)
