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
    "chance": {1: 0.5, 2: 0.4, 3: 0.4, 4: 0.4, 5: 0, 6: 0, 7: 0.3, 8: 0.2, 9: 0.2, 10: 0.2},
    "ratio": {1: 0.7, 2: 1.3},
    "agents": {30: 1.2, 70: 0.8},
    "items": {40: 1, 60: 1},
    "at_once": {"direct": 0.1, "indirect": 0, "combined": 0.01},
    "time": {"direct": 20, "indirect": 60, "combined": 60},
    "winner": {1: CHASER, 3: CHASER},
    "long": {"successes": 0, "runs": 50, "generations": 1000},
}


def made_up(**changes):
    "200 runs of each condition, in which successes are exactly as common as asked, and some long runs."
    world = {name: usual | changes.get(name, {}) for name, usual in AS_THE_PAPER_SAYS.items()}
    rank, parts = np.arange(200), []
    for group, members in GROUPS.items():
        for inputs, ratio, agents, items in itertools.product(members, [1, 2], [30, 70], [40, 60]):
            chance = world["chance"][inputs] * world["ratio"][ratio] * world["agents"][agents]
            wins = round(200 * chance * world["items"][items])
            success, at_once = rank < wins, rank < round(wins * world["at_once"][group])
            columns = {"group": group, "inputs": inputs, "ratio": ratio, "agents": agents, "items": items}
            columns |= {"success": success, "first_generation": at_once}
            columns["capped_time"] = np.select([at_once, success], [1, world["time"][group]], 120)
            columns["network"] = np.where(success, world["winner"].get(inputs, CHASER), CHASER)
            parts.append(pd.DataFrame(columns))
    long = world["long"]
    long_runs = {"success": np.arange(long["runs"]) < long["successes"], "generations": long["generations"]}
    return pd.concat(parts, ignore_index=True), pd.DataFrame(long_runs)


def judged(runs, long_runs):
    return judge([*calibrated_claims(runs), *untuned_claims(runs, long_runs)])


def test_runs_that_behave_as_the_paper_says():
    assert list(verdict_of_each(judged(*made_up()))) == ["replicated"] * 11


CONTRADICTIONS = [
    ("the share is within 6–14%", {"at_once": {"direct": 0.03}}),
    ("the share is within 6–14%", {"at_once": {"direct": 0.18}}),
    ("the share is below 4%", {"at_once": {"combined": 0.06}}),
    ("at most 1 in 1,000 does", {"chance": {5: 0.02}, "at_once": {"indirect": 1}}),
    ("direct's interval is above combined's", {"chance": {7: 0.6, 8: 0.5, 9: 0.5, 10: 0.5}}),
    ("combined's is above indirect's", {"chance": {5: 0.04, 6: 0.04, 7: 0.02, 8: 0.01, 9: 0.01, 10: 0.01}}),
    ("indirect is below 5%", {"chance": {5: 0.07, 6: 0.06}}),
    ("more by generation 30", {"time": {"direct": 31, "combined": 30}}),
    ("a rising trend", {"ratio": {1: 1.3, 2: 0.7}}),
    ("a falling trend", {"agents": {30: 0.8, 70: 1.2}}),
    ("a spread under 10 points", {"items": {40: 0.75, 60: 1.25}}),
    ("a spread under 10 points", {"items": {40: 1.25, 60: 0.75}}),
    ("inputs 1 rank first", {"chance": {4: 0.55}}),
    ("inputs 5 rank first", {"chance": {6: 0.02}}),
    ("inputs 7 rank first", {"chance": {9: 0.35}}),
    ("no success", {"long": {"successes": 1}}),
    ("some winners with inputs 1 or 3 do that", {"winner": {1: FLEER, 3: FLEER}}),
]


@pytest.mark.parametrize("check, changes", CONTRADICTIONS)
def test_a_contradiction_fails_its_own_check_and_no_other(check, changes):
    table = judged(*made_up(**changes))
    assert list(table.check[table.status != "holds"]) == [check]
    assert list(table.verdict[table.check == check]) == ["not replicated"]


def test_every_check_is_contradicted():
    assert set(judged(*made_up()).check) == {check for check, _ in CONTRADICTIONS}


@pytest.mark.parametrize(
    "check, changes",
    [
        ("a rising trend", {"ratio": {1: 1, 2: 1}}),
        ("no success", {"long": {"runs": 49}}),
        ("no success", {"long": {"generations": 999}}),
    ],
)
def test_too_little_evidence_is_undecided(check, changes):
    table = judged(*made_up(**changes))
    assert list(table.verdict[table.check == check]) == ["undecided"]


def test_no_runs_decide_nothing():
    runs, long_runs = made_up()
    assert set(judged(runs.iloc[:0], long_runs.iloc[:0]).status) == {"undecided"}
