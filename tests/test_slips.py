"Mistakes in a user's function or model that would otherwise give wrong numbers without a word."

from typing import ClassVar

import pytest

from inherit_nb import Condition, InputError, Lattice, RunError, Variable, simulate


def forgets_the_brackets(step, parent, rng):
    step = parent.learned - parent.inherited  # noqa: F841


def in_another_order(reward, value, rate):
    return value + rate * (reward - value)


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"lesson": forgets_the_brackets}, r"write `step\[:\] = "),
        ({"learn": in_another_order}, "reward in the place of value"),
    ],
)
def test_a_slip_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        Lattice(**fields)


def test_a_result_that_is_not_declared_is_not_dropped():
    class Forgetful(Condition):
        variables: ClassVar = {"kept": Variable((), "1", "a number")}

        def run(self, seed):
            return {"kept": 1, "new": 2}

    with pytest.raises(RunError, match="'new', which would be lost"):
        simulate({"a": Forgetful()}, [0], progress=False)
