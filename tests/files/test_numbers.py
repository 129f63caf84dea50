from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from knncut.files.numbers import read_numbers
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions

NAN = np.nan


def first_column(*columns, delimiter=",", **options):
    header = [f"c{place}" for place in range(len(columns))]
    sheet = Sheet.of(
        [c if isinstance(c, pl.Series) else pl.Series(c) for c in columns],
        header,
        first_line=2,
        delimiter=delimiter,
    )
    values, unreadable = read_numbers(sheet, header, ReadOptions(**options))
    return SimpleNamespace(values=values[0], unreadable=unreadable[0])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" 1.5 ", "+2", "1E-3", ".5"], [1.5, 2, 0.001, 0.5]),
        (["1,5", "2", "1,25e2", "1,234"], [1.5, 2, 125, 1.234]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "7"], [1234.5, 1234, 7]),
        (["1\u202f234,5", "1 000"], [1234.5, 1000]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1'234.5"], [1234.5]),
        (["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["12,5 %", "3%"], [12.5, 3]),
        (["3750 g", "12g"], [3750, 12]),
        (["1.234", "950"], [1.234, 950]),
        (["1", "NA", None, "", "#N/A", " ? ", "-", "NaN"], [1, *[NAN] * 7]),
        ([*["7"] * 3000, "0,5"], [*[7] * 3000, 0.5]),
    ],
)
def test_spellings(cells, values):
    read = first_column(cells)
    np.testing.assert_array_equal(read.values, values)
    assert not read.unreadable.any()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2.5", "about 3"],
        ["1.5", "2.5", "3,5"],
        ["1.5", "2.5", "1.2.3"],
        ["1.5", "2.5", "<0.1"],
        ["300 g", "200 g", "3 kg"],
        ["12%", "15%", "0.2"],
    ],
)
def test_the_odd_cell_out_is_unreadable(cells):
    assert first_column(cells).unreadable.tolist() == [False, False, True]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ","), ("1,234", "\t"), ("1.234", ";")])
def test_a_mark_before_three_digits_is_not_guessed(cell, delimiter):
    with pytest.raises(ValueError, match=f"line 3: '{cell}' in column 'c0' .* --decimal"):
        first_column(["950", cell], delimiter=delimiter)
    assert first_column([cell], delimiter=delimiter, decimal=cell[1]).values[0] == 1.234


def test_another_column_settles_the_mark():
    assert first_column(["1.234"], ["0,5"], delimiter=";").values[0] == 1234
    assert first_column(["1.234"], ["0.5"], delimiter=";").values[0] == 1.234
    assert first_column(["1,234"], ["0.5"]).values[0] == 1234


def test_a_number_that_a_workbook_stores_has_no_decimal_mark():
    cells = pl.Series([1.234, "NA", "2,5"], dtype=pl.Object)
    np.testing.assert_array_equal(first_column(cells, delimiter=None).values, [1.234, NAN, 2.5])


def test_more_spellings_of_a_missing_cell():
    read = first_column(["1", "-999.0", "N.D."], missing=("-999", "n.d."))
    np.testing.assert_array_equal(read.values, [1, NAN, NAN])
    assert not read.unreadable.any()
