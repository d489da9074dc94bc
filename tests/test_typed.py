"What users type is read rightly, or refused."

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inherit_nb import InputError
from inherit_nb.replication.published import PAPER, PAPER_SEEDS
from inherit_nb.study.cli import parse
from inherit_nb.study.commands import wanted
from inherit_nb.study.notebooks import expand
from inherit_nb.study.parameters import as_python, as_typed, convert, converted, declared


@pytest.mark.parametrize(
    "declaration, text, value",
    [
        ("x = 0.5", "-1e-3", -0.001),
        ("x = 1", "010", 10),
        ("x = False", "True", True),
        ("x = 'a'", "1.10", "1.10"),
        ("x = 'a'", "None", "None"),
        ("x: str | None = 'a'", "None", None),
        ("x: Optional[int] = 1", "null", None),
        ("x: list[int] | None = [1]", "None", None),
        ("x: list[int | None] = [1]", "None", [None]),
        ("x = None", "[1, a]", [1, "a"]),
        ("x = (0, 1)", "(-1, 2.5)", (-1, 2.5)),
        ("x = (0, 1)", "3", (3,)),
        ("x: tuple[int, ...] = ()", "(3,)", (3,)),
        ("x: list[tuple[int, int]] = []", "[(1, 2), (3, 4)]", [(1, 2), (3, 4)]),
        ("x = {1}", "{2, 3}", {2, 3}),
        ("x = {}", "{269: {quota: None}}", {269: {"quota": None}}),
        ("x: List[str] = []", "none, 007", ["none", "007"]),
        ("x: Literal['no', 'yes'] = 'no'", "yes", "yes"),
        ("x: Literal[1, 2] = 1", "2", 2),
        ("x: 'float | str' = 1.0", "auto", "auto"),
        ("X = 1", "2", 2),
    ],
)
def test_every_plain_type_can_be_set(declaration, text, value):
    known = declared(declaration)
    ((name, found),) = converted({"x": text}, known).items()
    assert found == value and type(found) is type(value)
    kind = known[name].kind
    assert convert(name, eval(as_python(found)), kind) == value  # the notebook converts it once more
    assert convert(name, as_typed(found, kind), kind) == value


def values_of(tmp_path, text, *more):
    (tmp_path / "p.yaml").write_text(text, encoding="utf-8")
    return wanted(parse(["run", "sweep", "-f", str(tmp_path / "p.yaml"), *more]))[0][0].values


def test_p_beats_f_in_any_letter_case(tmp_path):
    assert values_of(tmp_path, "SEEDS: 3\nout: 2026-01-02", "-p", "Seeds", "4") == {
        "seeds": 4,
        "out": "2026-01-02",
    }


@pytest.mark.parametrize(
    "text, words",
    [
        ("vary:\n  quota: [512, 1,024]", "one number or two"),
        ("vary:\n  writeback: [0,1, 0,3]", "one number or two"),
        ("base: {quota: 1,500}", "one number or two"),
        ("sweeps: 20,000", "sweeps"),
        ("out: Study #2/reports", "in quotes"),
        ("seeds: 1\nSeeds: 2", "given twice"),
        ("seeds: 2026-13-45", "not valid YAML"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        values_of(tmp_path, text)


texts = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Zl", "Zp"]), max_size=8)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(texts, max_size=3), st.lists(st.floats(allow_nan=False), max_size=3))
def test_the_foots_command_gives_the_same_values(names, numbers):
    for value, kind in (names, list[str]), (numbers, list[float]):
        args = parse(shlex.split(shlex.join(["run", "quota", "-p", "x", as_typed(value, kind)])))
        assert convert("x", args.p[0][1], kind) == value


def test_paper_is_the_published_experiments_and_their_scorecard():
    batch = expand("paper")
    assert list(batch) == [*PAPER, "replication"] and batch["replication"]["seeds"] == PAPER_SEEDS
