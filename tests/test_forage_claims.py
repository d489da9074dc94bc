"Each claim of the forage paper holds on runs that behave as it says, and fails on runs that contradict it."

import itertools

import numpy as np
import pandas as pd
import pytest

from inherit_nb.forage.parameters import GROUPS
from inherit_nb.replication.claims import judge, verdict_of_each
from inherit_nb.replication.forage_claims import calibrated_claims, untuned_claims

CHASER, FLEER = '{"links": [[-1, 0, 1], [-2, 1, 1]]}', '{"links": [[-1, 0, -1], [-2, 1, -1]]}'
AS_THE_PAPER_SAYS = {
    "chance": {1: 0.5, 2: 0.4, 3: 0.4, 4: 0.4, 5: 0.03, 6: 0.005, 7: 0.3, 8: 0.2, 9: 0.2, 10: 0.2},
    "ratio": {1: 0.7, 2: 1.3},
    "agents": {30: 1.2, 70: 0.8},
    "items": {40: 1, 50: 1, 60: 1},
    "at_once": {"direct": 0.1, "indirect": 0, "combined": 0.01},
    "time": {"direct": 20, "indirect": 60, "combined": 60},
    "winner": {1: CHASER, 3: CHASER},
    "long": {"successes": 0, "runs": 50, "generations": 1000},
}


def made_up(**changes):
    "400 seeds of each condition, in which successes are exactly as common as asked, and some long runs."
    world = {name: usual | changes.get(name, {}) for name, usual in AS_THE_PAPER_SAYS.items()}
    rng, parts = np.random.default_rng(0), []
    for group, members in GROUPS.items():
        for inputs, ratio, agents, items in itertools.product(members, [1, 2], [30, 70], [40, 50, 60]):
            chance = world["chance"][inputs] * world["ratio"][ratio] * world["agents"][agents]
            wins, rank = round(400 * chance * world["items"][items]), rng.permutation(400)
            success, at_once = rank < wins, rank < round(wins * world["at_once"][group])
            columns = {"group": group, "inputs": inputs, "ratio": ratio, "agents": agents, "items": items}
            columns |= {"seed": range(400), "success": success, "first_generation": at_once}
            columns["capped_time"] = np.select([at_once, success], [1, world["time"][group]], 120)
            columns["network"] = np.where(success, world["winner"].get(inputs, CHASER), CHASER)
            parts.append(pd.DataFrame(columns))
    long = world["long"]
    long_runs = {"success": np.arange(long["runs"]) < long["successes"], "generations": long["generations"]}
    return pd.concat(parts, ignore_index=True), pd.DataFrame(long_runs)


def judged(runs, long_runs):
    return judge([*calibrated_claims(runs), *untuned_claims(runs, long_runs)])


def test_runs_that_behave_as_the_paper_says():
    assert list(verdict_of_each(judged(*made_up()))) == ["replicated"] * 13


TREND, LEVELS = "the trend is within 10 points", "any two levels are within 10 points"
NEVER = "the chance is below about 7%, as none in 50 implies"
CONTRADICTIONS = [
    (["the share is within 6–14%"], {"at_once": {"direct": 0.03}}),
    (["the share is within 6–14%"], {"at_once": {"direct": 0.18}}),
    (["the share is below 4%"], {"at_once": {"combined": 0.06}}),
    (["at most 1 in 1,000 does"], {"at_once": {"indirect": 1}}),
    (["direct minus combined is above 0 points"], {"chance": {7: 0.6, 8: 0.5, 9: 0.5, 10: 0.5}}),
    (
        ["combined minus indirect is above 0 points"],
        {"chance": {5: 0.05, 6: 0.03, 7: 0.03, 8: 0.01, 9: 0.01, 10: 0.01}},
    ),
    (["indirect is below 5%"], {"chance": {5: 0.09, 6: 0.06}}),
    (["by generation 30, direct leads by over 0 points"], {"time": {"direct": 31, "combined": 30}}),
    (["the trend is above 0 points"], {"ratio": {1: 1.3, 2: 0.7}}),
    (["the trend is below 0 points"], {"agents": {30: 0.8, 70: 1.2}}),
    ([TREND, LEVELS], {"items": {40: 0.75, 60: 1.25}}),
    ([TREND, LEVELS], {"items": {40: 1.25, 60: 0.75}}),
    ([LEVELS], {"items": {50: 0.5}}),
    (["inputs 1 lead by over 0 points"], {"chance": {4: 0.55}}),
    (["inputs 5 lead by over 0 points"], {"chance": {6: 0.05}}),
    (["inputs 7 lead by over 0 points"], {"chance": {9: 0.35}}),
    ([NEVER], {"long": {"successes": 10}}),
    (["some winners with inputs 1 or 3 do that"], {"winner": {1: FLEER, 3: FLEER}}),
]


@pytest.mark.parametrize("checks, changes", CONTRADICTIONS)
def test_a_contradiction_fails_its_own_checks_and_no_other(checks, changes):
    table = judged(*made_up(**changes))
    assert list(table.check[table.status != "holds"]) == checks
    assert set(table.status[table.check.isin(checks)]) == {"fails"}


def test_every_check_is_contradicted():
    assert set(judged(*made_up()).check) == {check for checks, _ in CONTRADICTIONS for check in checks}


@pytest.mark.parametrize(
    "check, changes, verdict",
    [
        ("the trend is above 0 points", {"ratio": {1: 1, 2: 1}}, "undecided"),
        (TREND, {"items": {40: 0.82, 60: 1.18}}, "undecided"),  # a clear trend of 9.6 points
        ("inputs 7 lead by over 0 points", {"chance": {9: 0.305}}, "undecided"),  # a narrow second place
        ("inputs 5 lead by over 0 points", {"chance": {5: 0, 6: 0}}, "untestable"),
        (NEVER, {"long": {"successes": 1}}, "undecided"),
        (NEVER, {"long": {"runs": 49}}, "undecided"),
        (NEVER, {"long": {"generations": 999}}, "undecided"),
    ],
)
def test_too_little_evidence_decides_nothing(check, changes, verdict):
    table = judged(*made_up(**changes))
    assert list(table.verdict[table.check == check]) == [verdict]


def test_no_runs_decide_nothing():
    runs, long_runs = made_up()
    assert set(judged(runs.iloc[:0], long_runs.iloc[:0]).status) == {"undecided"}
