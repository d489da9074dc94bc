"An edit to one of the guild's rules reaches the engine that runs, or the job is refused."

import numpy as np
import pytest
from conftest import ROOT, edit, python
from guild_trials import difference_in_steps, difference_in_training, miniature, require_same_results

from inherit_nb import Guild, InputError, RunError, conditions, load, simulate
from inherit_nb.guild import founders, networks, plain, species
from inherit_nb.guild.tasks import TOYS
from inherit_nb.replication.guild_source import SOURCE, source_condition

SMALL = Guild(
    tasks=TOYS,
    validation=20,
    population=2,
    replaced=1,
    pretraining=40,
    stream=[(30, (1, 1))],
    founders_learn="replay",
)


@pytest.fixture(autouse=True)
def forget_founders():
    "Founders that were trained under a patched rule must not be remembered by the next test."
    founders._remembered.cache_clear()
    yield
    founders._remembered.cache_clear()


def agree(c):
    return not (difference_in_steps(miniature(c), 0) or difference_in_training(miniature(c), 0, 10**6))


def test_the_engines_agree_on_every_choice():
    design = conditions(load(ROOT / "tests" / "fixtures" / "guild-toys-1.nc"))
    assert [label for label, c in design.items() if not agree(c)] == []


@pytest.mark.slow
def test_the_engines_agree_on_the_sources_experiments():
    assert [name for name in SOURCE if not agree(source_condition(Guild(), name))] == []


def test_a_short_plain_run_gives_the_fast_one_to_rounding():
    fast, slow = SMALL.run(0), SMALL.replace(engine="plain").run(0)
    for name in set(fast) - {"champions"}:
        np.testing.assert_allclose(slow[name], fast[name], atol=1e-5, err_msg=name)


def sharper(z, softmax=networks.softmax):
    return softmax(1.01 * z)


def slower_with_age(c, net, image, label, rate, age, descend=networks.descend):
    return descend(c, net, image, label, rate / 2 if age > 50000 else rate, age)


def lazy_when_sure(c, net, image, label, rate, age, descend=networks.descend):
    is_sure = networks.forward(net, image)[-1][label] > 0.5
    return descend(c, net, image, label, 0 if is_sure else rate, age)


def one_replay_fewer(s, data, slot, draws, i, assign=plain.assign):
    return max(0, assign(s, data, slot, draws, i) - 1)


@pytest.mark.parametrize(
    "module, name, edited",
    [
        (networks, "softmax", sharper),
        (species, "descend", slower_with_age),
        (species, "descend", lazy_when_sure),
        (plain, "assign", one_replay_fewer),
    ],
)
def test_the_trials_notice_an_edit_to_a_plain_form(module, name, edited, monkeypatch):
    monkeypatch.setattr(module, name, edited)
    with pytest.raises(InputError, match='engine="plain"'):
        require_same_results(Guild(population=2, replaced=1))


@pytest.mark.parametrize("engine", ["fast", "plain"])
def test_divergence_names_the_condition_and_the_seed(engine):
    with pytest.raises(RunError, match="'hot', seed 7.*a network diverged"), np.errstate(all="ignore"):
        simulate({"hot": SMALL.replace(rate=1e3, engine=engine)}, [7], progress=False)


TRY = """
from inherit_nb import Guild, InputError, simulate

def run(**fields):
    c = Guild(tasks=["toy-1", "toy-2", "toy-3"], validation=20, population=2, replaced=1, pretraining=40)
    c = c.replace(stream=[(30, (1, 1))], economy="split", **fields)
    return simulate({"": c}, [0], progress=False).squeeze(["run", "condition"])
"""


@pytest.mark.slow
def test_edits_behind_new_fields(package_copy):
    "The guide's tax is in a rule that both engines call. Weight decay is in one that the fast engine restates."
    guild = package_copy / "inherit_nb" / "guild"
    edit(
        guild / "parameters.py",
        "    attempt_cost:",
        "    vote_tax: Amount = 0\n    decay: Amount = 0\n    attempt_cost:",
    )
    edit(
        guild / "births.py",
        "    return const.attempt_cost\n",
        "    return const.attempt_cost + const.vote_tax\n",
    )
    edit(
        guild / "networks.py", "weight -= rate * slope\n", "weight -= rate * (slope + const.decay * weight)\n"
    )
    script = """
for engine in "fast", "plain":
    print((run(engine=engine).energy - run(engine=engine, vote_tax=0.1).energy).values[-1].round(6).tolist())
print(bool((run(engine="plain", decay=1).top_probability < run(engine="plain").top_probability).all()))
print(bool((run(decay=1).top_probability == run(engine="plain", decay=1).top_probability).all()))
"""
    *taxes, decayed, followed = python(TRY + script, package_copy).splitlines()
    assert taxes == ["[3.0, 3.0]"] * 2 and decayed == followed == "True"


@pytest.mark.slow
def test_the_plain_engine_runs_without_the_compiler(tmp_path):
    script = TRY + 'print(run(engine="plain", founders_learn="replay", generation=50).hits.values.tolist())'
    assert python(script, tmp_path, NUMBA_DISABLE_JIT="1") == python(script, tmp_path)
