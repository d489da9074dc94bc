"The reference is complete, agrees with what the models accept, and has examples that run."

import inspect
import json
import pydoc
import re

import jedi
import nbformat
import pytest
import xarray as xr
from conftest import ROOT

import inherit_nb
from inherit_nb import Forage, Guild, InputError, Lattice, Life, endpoints, load
from inherit_nb.study.field_help import as_text, field_help
from tools import findings, reference, stub
from tools.reference_terms import LATTICE_ENDPOINTS, endpoint_table

MODELS = [Lattice, Forage, Guild]
PUBLIC = reference.functions() | {name: thing for name, (thing, _) in reference.figures().items()}


@pytest.mark.parametrize("model", [*MODELS, Life])
def test_every_field_is_explained_in_help_and_on_its_page(model):
    shown, page = inspect.getdoc(model), reference.model_page(model.__name__)
    for name, field in field_help(model).items():
        assert len(model.model_fields[name].description.split()) >= 3, name
        assert field.accepts, name
        assert field.none or not re.search(r"\bNone\b", field.accepts), f"what does {name}=None mean?"
        assert as_text(field) in shown and f"{{#{name}}}" in page
    assert "Accepts:" in pydoc.render_doc(model)


@pytest.mark.parametrize("model", MODELS)
def test_a_stated_range_is_the_one_that_is_enforced(model):
    ranges = {
        name: [float(end.replace(",", "")) for end in found.groups()]
        for name, field in field_help(model).items()
        if (found := re.fullmatch(r"a (?:whole )?number from (\S+) to (\S+?)(?:, or None)?", field.accepts))
    }
    assert len(ranges) > 20

    def is_out_of_range(name, value):
        try:
            model(**{name: value})
        except InputError as error:
            return f"{name}: Input should be" in str(error)
        return False

    for name, (low, high) in ranges.items():
        refused = [is_out_of_range(name, value) for value in (low - 1, low, high, high + 1)]
        assert refused == [True, False, False, True], name


@pytest.mark.parametrize(
    "model, fields",
    [
        (Lattice, {"step_norm": 0.1, "norm_cap": 0.2}),
        (Lattice, {"bounds": (-1, 1), "mutation": 0.1}),
        (Lattice, {"types": {"a": {}}, "leader": Lattice()}),
        (Lattice, {"bounds": (-1, 1), "fading": 0.1}),
        (Life, {"of": Lattice(sweeps=200), "at": [400]}),
        (Guild, {"niches": True, "founders_learn": "frozen"}),
        (Forage, {"agents": 4, "elitism": 5}),
    ],
)
def test_a_refusal_is_listed_under_each_of_its_fields(model, fields):
    with pytest.raises(InputError):
        model(**fields)
    entries = reference.model_page(model.__name__).split("\n## ")
    for name in fields:
        (entry,) = (entry for entry in entries if f"{{#{name}}}" in entry)
        rules = re.findall(r"Restriction:.*", entry)
        assert any(all(f"`{other}`" in rule for other in fields) for rule in rules), name


@pytest.mark.parametrize("model", [*MODELS, Life])
def test_restrictions_name_real_fields_and_the_index_links_to_all(model):
    named = set(re.findall(r"`(\w+)`", " ".join(reference.restrictions(model.__name__))))
    assert named and named <= set(model.model_fields)
    index = reference.model_page(model.__name__).split("\n## ")[0]
    assert sorted(re.findall(r"\[`(\w+)`\]", index)) == sorted(model.model_fields)


def test_the_reference_lists_every_variable_of_the_committed_cubes():
    page = reference.model_page("Lattice")
    for name in "invasion", "evolving-writeback", "changing-world":
        with xr.open_dataset(ROOT / "reports" / name / "cube.nc") as cube:
            own = {name for spec in cube.spec.values for name in json.loads(spec).get("record", ())}
            for variable in set(cube.data_vars) - own:
                assert f"| `{re.sub('.*_in_force', '*_in_force', variable)}` |" in page
    assert all(f"| `{name}` |" in page for name in ("started", "switched", "converted", "*_in_force"))


def test_every_figure_in_the_reference_has_a_picture():
    drawn = {name: thing for name, (thing, _) in reference.figures().items() if "table" not in name}
    assert [name for name, thing in drawn.items() if not reference.picture(name, thing)] == []


def test_the_findings_give_every_reports_question_and_first_sentence():
    page = findings.findings_page()
    names = {path.stem for path in (ROOT / "nbs" / "experiments").glob("*.ipynb")} - {"sweep"}
    for name in names & {path.name for path in (ROOT / "reports").iterdir()}:
        assert f"(experiments/{name}.ipynb)" in page, "add it to nbs/_quarto.yml"
    assert "[Does the paper replicate?](experiments/replication.ipynb)\n: " in page
    whole = [
        o.data["text/plain"] for o in findings.outputs("quota") if o.get("metadata", {}).get("headline")
    ][-1]
    first = findings.answer("quota")
    assert whole.startswith(first) and first.endswith(".") and ". " not in first and first != whole
    assert {"yoked", "quota"} <= set(findings.related("native")) and "native" not in findings.related(
        "native"
    )


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_explains_its_arguments_and_result_and_has_an_example(name):
    thing = PUBLIC[name]
    sections = reference.sections(thing)
    assert sections[""] and reference.example(thing)
    if inspect.isfunction(thing):
        assert "Returns" in sections or "Yields" in sections
    elif "Parameters" not in sections or thing is inherit_nb.Condition:
        return
    heads = [head for head, _, description in reference.items(sections.get("Parameters", "")) if description]
    assert set(re.findall(r"\w+", " ".join(heads))) == set(inspect.signature(thing).parameters)


def test_only_examples_that_need_a_cluster_or_an_experiment_are_not_run():
    skipped = {name for name, thing in PUBLIC.items() if not reference.stands_alone(thing)}
    assert skipped == {"cluster", "Experiment", "Report"}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_runs_as_it_stands(name, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    for thing in PUBLIC[name], *reference.methods(PUBLIC[name]).values():
        code = compile(reference.example(thing), name, "exec")
        if reference.stands_alone(thing):
            exec(code, {"__name__": "__main__"})
    plt.close("all")


@pytest.mark.parametrize(
    "model, cube",
    [
        ("Lattice", "tests/fixtures/cube-1.nc"),
        ("Forage", "reports/forage-social/cube.nc"),
        ("Guild", "tests/fixtures/guild-toys-1.nc"),
    ],
)
def test_every_endpoint_is_defined(model, cube):
    defined = LATTICE_ENDPOINTS if model == "Lattice" else re.findall(r"`(\w+)`", endpoint_table(model))
    assert set(endpoints(load(ROOT / cube))) <= set(defined)


def test_every_page_is_filled_and_has_no_anchor_twice():
    filled = []
    for path in [
        *(ROOT / "nbs/reference").glob("*.ipynb"),
        ROOT / "nbs/guide/api.ipynb",
        ROOT / "nbs/findings.ipynb",
    ]:
        cells = nbformat.read(path, 4).cells
        for cell in cells:
            filled += reference.MARKER.findall(cell.source)
            reference.fill(cell)
        text = "\n".join(cell.source for cell in cells)
        anchors = re.findall(r"\{#([\w-]+)", text)
        assert [anchor for anchor in anchors if anchors.count(anchor) > 1] == []
        assert set(re.findall(r"\]\(#([\w-]+)\)", text)) <= set(anchors)
    assert sorted(filled) == sorted(reference.PAGES)


def test_the_stub_lists_the_public_names():
    assert stub.STUB.read_text(encoding="utf-8") == stub.stub(), "run `python -m tools.stub`"
    assert stub.STUB.with_name("py.typed").exists()


@pytest.mark.slow
def test_an_editor_completes_names_and_fields():
    def offered(code):
        return {found.name for found in jedi.Script(code, project=jedi.Project(ROOT)).complete()}

    assert set(inherit_nb.__all__) <= offered("from inherit_nb import ")
    assert "step_norm" in offered("from inherit_nb import Lattice\nLattice().step_")
    assert "step_norm=" in offered("from inherit_nb import Lattice\nLattice(step_")
    typed = jedi.Interpreter("Lattice(step_", [{"Lattice": Lattice}])
    assert "step_norm=" in {found.name for found in typed.complete()}
