"Designs from tables as spreadsheets save them, and designs drawn from ranges."

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inherit_nb import Condition, InputError, Lattice, cases, grid, sample
from inherit_nb.run.sampling import Range, unit_points
from inherit_nb.stats.sobol import mixed_points, sensitivity

PLAIN = 'label,direction,child_share,quota,releases\nNA,directed,0.35,,\nÜn,rotated,0.5,512,"[0, 500]"\n'
WANTED = {
    "NA": Lattice(child_share=0.35),
    "Ün": Lattice(direction="rotated", quota=512, releases=[0, 500]),
}


def read(tmp_path, text, base=None, encoding="utf-8"):
    (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
    return cases(base or Lattice(), tmp_path / "cases.csv")


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("label,direction,child_share", " Label , DIRECTION,Child share"),
        "\n,,,,\n" + PLAIN.replace("\n", ",,\n\n ,,\n"),
        PLAIN.replace("512", "512.0").replace("0.35,,", "35%,NA,None"),
        PLAIN.replace('"[0, 500]"', '"0, 500"'),
        "sep=;\nlabel;direction;child_share;quota;releases\nNA;directed;0,35;;\nÜn;rotated;0,5;512,0;0, 500\n",
        "label\tdirection\tchild_share\tquota\treleases\nNA\tdirected\t3.5E-01\t\t\nÜn\trotated\t.5\t512\t(0, 500)",
        '"",' + PLAIN.replace("\nNA", "\n1,NA").replace("\nÜn", "\n2,Ün"),
    ],
)
def test_one_table_however_it_is_saved(text, tmp_path):
    assert read(tmp_path, text) == WANTED


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "empty"),
        ("quota\n", "rows under the headers"),
        ("qouta\n5", "column 1.*did you mean 'quota'"),
        ("My cases\nqouta,size\n5,8", "did you mean 'quota'"),
        ("quota,size,Quota\n5,8,6", "columns 1 and 3 both give quota"),
        ("label,quota\na,5\n\na,6", "row 2 and row 4 are both labelled 'a'"),
        ("quota\n5\n5.0", "row 2 and row 3 are both labelled 'quota=5'"),
        ('label,quota\n"a\nb",5\n\nc,-1', "row 4: quota"),
        ("size,regrowth\n8,0,04", "row 2 has '04' in column 3, which has no header"),
        ("quota\n1,024", "decimals or thousands"),
        (",quota\npoor,5", "no header. It needs a field's name, or label"),
        ("size;sweeps\n8;20.000", "row 2: sweeps: does 20.000 have decimals or thousands"),
        ("size;max_energy\n8;4.000", "decimals or thousands"),
        ('quota\n"1,024"', "decimals or thousands"),
        ('quota,releases\n8,"1,500"', "one number or two"),
        ("quota\nTRUE", "true and false are not allowed"),
        ("quota\n5.5", "row 2: quota"),
        ("regrowth\nNone", "row 2: regrowth"),
        ("regrowth\n#DIV/0!", "row 2: regrowth"),
        ('label,quota\n"a,5\nb,6', "quotation marks"),
    ],
)
def test_a_faulty_table_is_refused_by_its_cause(text, words, tmp_path):
    with pytest.raises(InputError, match=f"cases.csv: .*{words}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text, clean",
    [
        ("regrowth\n0,04\n0,05", "regrowth\n0.04\n0.05"),
        (pd.DataFrame({"quota": [None, 512]}).to_csv(index=False), "quota\nNA\n512"),
        ('"quota"\n"4",64\n"9",512', "quota\n64\n512"),
        ("Quota,\nregrowth,quota\n0.04,5", "regrowth,quota\n0.04,5"),
        ("Evolve.Writeback\n0.1", "evolve.writeback\n0.1"),
    ],
)
def test_narrow_tables_and_loose_headers(text, clean, tmp_path):
    assert read(tmp_path, text) == read(tmp_path, clean)


def test_a_type_keeps_a_name_that_resembles_a_field(tmp_path):
    (one,) = read(tmp_path, "start_shares.Mutation\n0.25", Lattice(types={"a": {}, "Mutation": {}})).values()
    assert one.start_shares["Mutation"] == 0.25


def test_what_is_not_a_table(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path, PLAIN, encoding="utf-16")
    for table, words in (
        ("cases.xlsx", "save it as CSV"),
        (tmp_path / "none.csv", "No such"),
        (3, "DataFrame"),
    ):
        with pytest.raises(InputError, match=words):
            cases(Lattice(), table)


class Trial(Condition):
    blind: bool = False
    country: str = "NO"
    dose: float | None = 1.0


def test_words_are_read_by_the_type_of_their_field(tmp_path):
    design = read(tmp_path, "blind,country,dose\nTRUE,NA,NA\nFALSE,None,2\n,007,None", Trial())
    assert [tuple(dict(c).values()) for c in design.values()] == [
        (True, "NA", None),
        (False, "None", 2),
        (False, "007", None),
    ]


def test_a_frame_and_its_file_agree(tmp_path):
    frame = pd.DataFrame({"quota": [512, None], "regrowth": [None, 0.04]}, index=["few", "poor"])
    wanted = {"few": Lattice(quota=512), "poor": Lattice(regrowth=0.04)}
    assert cases(Lattice(), frame) == cases(Lattice(), frame.convert_dtypes()) == wanted
    assert read(tmp_path, frame.to_csv(index_label="label")) == wanted
    assert list(read(tmp_path, frame.reset_index(drop=True).to_csv())) == ["quota=512", "regrowth=0.04"]


@pytest.mark.parametrize("method", ["sobol", "latin"])
def test_a_sample_is_even_on_its_scales(method):
    ranges = {"writeback": (0, 1), "mortality": (1e-5, 1e-1, "log"), "bins": (5, 8)}
    design = sample(Lattice(), 64, ranges, method=method)
    table = pd.DataFrame([dict(c) for c in design.values()])
    assert table.bins.value_counts().to_dict() == dict.fromkeys([5, 6, 7, 8], 16)
    assert np.histogram(table.writeback, 4, (0, 1))[0].tolist() == [16] * 4
    assert np.histogram(np.log10(table.mortality), 4, (-5, -1))[0].tolist() == [16] * 4
    for label, c in design.items():
        assert label == f"writeback={c.writeback}, mortality={c.mortality}, bins={c.bins}"
    assert design == sample(Lattice(), 64, **ranges, method=method)
    assert not design.keys() & sample(Lattice(), 64, ranges, method=method, seed=1).keys()


def test_no_point_is_lost_to_a_label():
    assert len(grid(sample(Lattice(), 50, bins=(4, 5)), direction=["directed", "rotated"])) == 100


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(1e-12, 1e12), st.floats(1.000001, 1e6), st.floats(0, 1), st.booleans())
def test_rounding_keeps_a_value_in_its_place(low, factor, place, logarithmic):
    high, scale = low * factor, np.log if logarithmic else float
    value = Range(low, high, logarithmic).at(place)
    assert low <= value <= high
    assert (scale(value) - scale(low)) / (scale(high) - scale(low)) == pytest.approx(place, abs=1e-4)


@pytest.mark.parametrize(
    "n, options, words",
    [
        (8, {}, "one range for each"),
        (0, {"bins": (4, 8)}, "number of points"),
        (10**9, {"bins": (4, 8)}, "number of points"),
        (8, {"bins": (8, 4)}, "low end must be below"),
        (8, {"bins": (4.5, 8)}, "must be whole"),
        (8, {"bins": (4, np.inf)}, "expected .low, high."),
        (8, {"direction": "rotated"}, "expected .low, high."),
        (8, {"bin": (4, 8)}, "did you mean 'bins'"),
        (8, {"bins": (4, 8), "method": "halton"}, "unknown method"),
        (8, {"bins": (4, 8), "seed": None}, "seed: expected"),
        (8, {"regrowth": (0, 2)}, "the ranges include regrowth=1.*less than or equal to 1"),
    ],
)
def test_a_faulty_sample_is_refused(n, options, words):
    with pytest.raises(InputError, match=words):
        sample(Lattice(), n, **options)


@pytest.mark.parametrize("shared", [False, True])
def test_noise_does_not_pass_for_interactions(shared):
    "The mean is additive. The noise grows with the idle third parameter, and a row's points may share it."
    x, y, z = np.moveaxis(mixed_points(unit_points(4096, 6, "sobol", seed=0)), -1, 0)
    draws = np.random.default_rng(0).normal(size=(4096, 1 if shared else 5, 3))
    found = sensitivity((2 * x + y)[..., None] + z[..., None] * draws, list("xyz"), resamples=9)
    np.testing.assert_allclose(found.first.estimate, [0.8, 0.2, 0], atol=0.05)
    np.testing.assert_allclose(found.total.estimate, [0.8, 0.2, 0], atol=0.03)
    assert found.seeds.estimate == pytest.approx((1 / 3) / (1 / 3 + 5 / 12), abs=0.02)


@pytest.mark.parametrize(
    "text",
    [
        '"","quota","direction"\n"4",128,"rotated"\n"9",512,"directed"\n',  # R's write.csv, after filtering
        '"quota" "direction"\n"4" 128 "rotated"\n"9" 512 "directed"\n',  # and its write.table
        "Quota sweep, first try\n\nquota;direction\n128;rotated\n512;directed\n",
        "quota   direction\n  128   rotated \n  512   directed\n",
    ],
)
def test_ordinary_files_are_read(text, tmp_path):
    (tmp_path / "cases.csv").write_text(text)
    expected = [Lattice(quota=128, direction="rotated"), Lattice(quota=512)]
    assert list(cases(Lattice(), tmp_path / "cases.csv").values()) == expected


@pytest.mark.parametrize(
    "text, words",
    [
        ("label;introduce\na;{1.000: {b: 0.1}}\n", "decimals or thousands"),
        ("label;switching\na;{duration: 2.000, fields: {regrowth: 0.1}}\n", "decimals or thousands"),
        ('quota,releases\n9,"[1.000, 2.000]"\n', "decimals or thousands"),
        ("label,regrowth,quota\na,0.05\n", "row 2 has 2 of the 3 cells"),
    ],
)
def test_ambiguous_files_are_refused(text, words, tmp_path):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        cases(Lattice(types={"a": {}, "b": {}}), tmp_path / "cases.csv")


def test_an_empty_part_is_unset():
    table = pd.DataFrame({"evolve.writeback": ["NA", 0.1]})
    found = cases(Lattice(evolve={"writeback": 0.05}), table).values()
    assert [dict(condition.evolve) for condition in found] == [{}, {"writeback": 0.1}]


def test_a_sample_of_levels():
    design = sample(Lattice(), 8, direction=["directed", "rotated"], bins={"levels": [4, 16]})
    assert sorted((c.direction, c.bins) for c in design.values()) == sorted(
        [(d, b) for d in ("directed", "rotated") for b in (4, 16)] * 2
    )
