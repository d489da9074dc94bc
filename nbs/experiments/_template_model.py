"A model of your own. Edit it freely: a run must depend only on the fields and the seed."

import numpy as np
from pydantic import Field

from inherit_nb import Condition, Variable


class Selection(Condition):
    "A variant spreads or vanishes in a population of fixed size (the Wright-Fisher model)."

    # The fields are the parameters. Each is checked against its type and its limits.
    population: int = Field(default=200, ge=1, description="number of individuals")
    advantage: float = Field(default=0.0, gt=-1, description="the variant's extra fitness")
    start_share: float = Field(default=0.1, ge=0, le=1, description="the variant's share at the start")
    generations: int = Field(default=100, ge=1, description="length of a run")

    # What a run returns: the dimensions, unit and meaning of each result. Single numbers are the endpoints.
    variables = {
        "share": Variable(("time",), "1", "the variant's share of the population"),
        "final_share": Variable((), "1", "the variant's share in the last generation"),
    }
    dimensions = {"time": Variable(("time",), "generations", "generations completed")}

    def axes(self):
        return {"time": np.arange(self.generations + 1)}

    def run(self, seed):
        rng = np.random.default_rng(seed)
        shares = [self.start_share]
        for _ in range(self.generations):
            weight = shares[-1] * (1 + self.advantage)
            chance = weight / (weight + (1 - shares[-1]))
            shares.append(rng.binomial(self.population, chance) / self.population)
        return {"share": shares, "final_share": shares[-1]}
