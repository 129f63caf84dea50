import numpy as np
import polars as pl
import pytest

from knncut.cli.columns import choose_features
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions

N = 40
RANDOM = np.random.default_rng(0)
XY = RANDOM.normal(size=(N, 2)).round(4)
SCATTERED = RANDOM.permutation(5000)[:N] + 1000


def table(name="z", cells=SCATTERED):
    return f"x,y,{name}\n" + "".join(f"{x},{y},{z}\n" for (x, y), z in zip(XY, cells, strict=True))


@pytest.fixture
def features(read):
    return lambda text, chosen=(): choose_features(read(text), ReadOptions(), list(chosen), {})


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customerID", SCATTERED, "id"),
        ("Sample Number", np.arange(N) % 17, "id"),
        ("store number", SCATTERED[np.arange(N) % 6], "id"),
        ("patient_id", SCATTERED % 30, "id"),
        ("z", range(N), "id"),
        ("z", RANDOM.permutation(N) + 500, "id"),
        ("z", [f"{code:06}" for code in SCATTERED], "id"),
        ("true_label", SCATTERED % 30, "label"),
        ("z", [-1, 1] * 20, "label"),
        ("year", [2007, 2009] * 20, "category"),
        ("Start date", SCATTERED + 40000, "date"),
        ("timestamp", SCATTERED / 7 + 45000, "date"),
        ("z", ["2024-01-31", "31.01.2024"] * 20, "text"),
        ("z", [3] * N, "constant"),
        ("z", ["NA"] * N, "empty"),
        ("z", [1.5, 2.5, *[""] * 38], "mostly empty"),
    ],
)
def test_what_is_no_measurement_is_left_out_with_its_reason(features, name, cells, reason):
    found = features(table(name, cells))
    assert (found.frame.columns, found.left_out) == (["x", "y"], {name: reason})
    np.testing.assert_array_equal(found.frame.to_numpy(), XY)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("number of shops", SCATTERED),
        ("NO", XY[:, 0]),
        ("mass", np.sort(SCATTERED)),
        ("mid", SCATTERED),
    ],
)
def test_a_measurement_is_kept_whatever_its_name_or_order(features, name, cells):
    assert features(table(name, cells)).frame.columns == ["x", "y", name]


def test_an_index_without_a_name_is_an_id_and_odd_names_are_no_patterns(features):
    rows = "".join(f"{index},{x},{y}\n" for index, (x, y) in zip(SCATTERED, XY, strict=True))
    found = features(",*,^x$\n" + rows)
    assert (found.frame.columns, found.left_out) == (["[*]", "[^x$]"], {"column_1": "id"})


@pytest.mark.parametrize("dtype", [pl.List(pl.Float64), pl.Array(pl.Float64, 2)])
def test_a_column_of_vectors_gives_a_feature_for_each_entry(dtype):
    vectors = pl.Series("v", [*XY.tolist(), None], dtype=dtype)
    sheet = Sheet(pl.DataFrame({"v": vectors, "tags": [[1], *[[1, 2]] * N]}))
    found = choose_features(sheet, ReadOptions(), [], {})
    assert (found.frame.columns, found.left_out) == (["v[0]", "v[1]"], {"tags": "not numbers"})
    np.testing.assert_array_equal(found.frame.to_numpy(), [*XY, [np.nan] * 2])


def test_a_chosen_column_is_used_even_if_it_looks_like_an_id(features):
    assert features(table("id", range(N)), ["id"]).frame.to_numpy()[:, 0].tolist() == list(range(N))


def test_scores_are_measurements_when_most_columns_hold_them(features):
    rows = "".join(f"{a},{b},{c}\n" for a, b, c in RANDOM.integers(1, 6, (N, 3)))
    assert features("q1,q2,q3\n" + rows).frame.columns == ["q1", "q2", "q3"]


def test_a_rating_in_the_last_place_is_used_unless_no_header_tells_it_from_a_class(features):
    text = table("rating", 1 + np.arange(N) % 5)
    with pytest.warns(UserWarning, match=r"'rating' \(label\?\)"):
        assert features(text).frame.columns == ["x", "y", "rating"]
    assert features(text.partition("\n")[2]).left_out == {"column_3": "label"}


@pytest.mark.parametrize("name", ["NO", "Reynolds number", "pipe ID", "sales target"])
def test_a_name_does_not_drop_whole_numbers_that_repeat_like_a_measurement(features, name):
    rows = np.random.default_rng(1).normal([0, 100], [1, 8], (300, 2))
    with pytest.warns(UserWarning, match=f"Taken as a measurement: '{name}'"):
        found = features(f"x,{name}\n" + "".join(f"{x:.3f},{z:.0f}\n" for x, z in rows))
    assert found.frame.columns == ["x", name]


@pytest.mark.parametrize("first", [40_000, 20_000_000, 1_700_000_000])
def test_a_possible_date_is_not_used_silently(features, first):
    with pytest.warns(UserWarning, match=r"'z' \(date\?\)"):
        assert "z" in features(table("z", SCATTERED + first)).frame.columns


@pytest.mark.parametrize("foot", ["Total,,7", "{},{},{}".format(*XY.sum(axis=0), SCATTERED.sum())])
def test_a_row_of_totals_is_set_aside(features, foot):
    with pytest.warns(UserWarning, match="Line 42 sums up"):
        assert np.isnan(features(table() + foot).frame.to_numpy()[-1]).all()


def test_a_column_with_many_missing_cells_of_a_named_spelling_holds_numbers(read):
    sheet = read("x,y\n1.5,2.5\n2.5,ND\n3.5,ND\n", header=1)
    found = choose_features(sheet, ReadOptions(missing=("nd",)), ["y"], {})
    assert found.frame["y"].to_list() == [2.5, None, None]


def test_units_and_notes_are_rows_without_numbers(features):
    values = features(table().replace("z\n", "z\nmm,mm,g\n") + "Source: us\n").frame.to_numpy()
    assert np.isnan(values[[0, -1]]).all()
    np.testing.assert_array_equal(values[1:-1, :2], XY)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("n.d.", "is not a number.* --missing"), ("inf", "is infinite"), ("-999", "--missing=-999")],
)
def test_a_bad_cell_is_named(features, cell, message):
    with pytest.raises(ValueError, match=f"line 42: '{cell}' in column 'y' .*{message}"):
        features(table() + f"0.5,{cell},2000\n")


def test_a_table_with_no_measurement_says_why(features):
    with pytest.raises(ValueError, match=r"name \(text\), id \(id\)"):
        features("name,id\nAl,1\nBo,2\n")


def test_the_spellings_of_a_category_are_one_but_short_codes_keep_their_capitals(features):
    cells = ["CAFÉ  bar", "Café bar", "Café bar", "Cafe\u0301 bar", "a", "A"]
    found = features("place,x\n" + "".join(f"{cell},1.5\n" for cell in cells), ["place"])
    assert found.frame["place"].to_list() == ["Café bar"] * 4 + ["a", "A"]


def test_chosen_text_is_a_category_in_which_na_is_a_name(features):
    found = features("region,x\n EU ,1.5\nNA,2.5\n,3.5\n?,4.5\nland,mm\n", ["region", "x"])
    assert found.frame["region"].to_list() == ["EU", "NA", None, None, None]
