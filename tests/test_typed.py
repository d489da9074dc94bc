"What users type is read rightly, or refused."

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inherit_nb import InputError
from inherit_nb.replication.published import PAPER, PAPER_SEEDS
from inherit_nb.study import notebooks
from inherit_nb.study.cli import parse, wanted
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


@pytest.mark.parametrize("shell", ["sh", "pwsh"])
def test_a_printed_command_reaches_its_program_unchanged(shell, monkeypatch, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    script = tmp_path / "my python"
    script.symlink_to(sys.executable)
    monkeypatch.setattr(notebooks, "program", lambda name: [str(script)])
    plain = [
        "[64, 128]",
        "{a: [1, 2]}",
        "-1e-3",
        "-0.5",
        "1.10",
        "010",
        "1,2",
        "@a",
        "~",
        "*",
        "a;b",
        "#1",
        "--%x",
    ]
    for words in plain, ["Ann's", "Ann’s", "['1.10']", "$HOME", "a\\b", "λ"], ["Ann's $5", "a \"b' `c`"]:
        line = notebooks.command_lines("", "-c", "import sys, json; print(json.dumps(sys.argv[1:]))", *words)
        done = subprocess.run(
            [shell, "-c", line[0 if shell == "sh" else -1]], capture_output=True, check=True
        )
        assert json.loads(done.stdout) == words


def test_a_printed_command_starts_as_the_readme_does(monkeypatch, tmp_path):
    monkeypatch.setattr(notebooks, "ROOT", tmp_path)
    monkeypatch.setenv("UV", "uv")
    monkeypatch.chdir(tmp_path)
    assert shutil.which(*notebooks.program("inherit-nb"), path="nowhere")  # outside a clone, its whole path
    (tmp_path / "pyproject.toml").touch()
    assert notebooks.command_lines("inherit-nb", "list") == ["uv run inherit-nb list"]
    (tmp_path / ".tools" / "bin").mkdir(parents=True)
    (tmp_path / ".tools" / "bin" / "uv.exe").touch()
    (tmp_path / "nbs").mkdir()
    monkeypatch.chdir("nbs")
    assert notebooks.program("inherit-nb") == ["../.tools/bin/uv", "run", "inherit-nb"]
