"""Decides which columns of a table are measurements, and which rows are observations."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knncut.files.numbers import Numbers, looks_numeric, read_numbers
from knncut.files.options import ReadOptions
from knncut.files.sheet import Sheet, as_text, listing
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn

# Names are matched in lower case, with their words parted by single spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|no|nr|num|number|idx|key|code|zip|zipcode|postcode|phone)|id .*"
    r"|#|index|row|row name|unnamed 0|(row|user|customer|patient|sample|subject)(id)?"
)
_LABEL_NAME = re.compile(
    r"(.* )?(label|class|cluster|target|group|category|species|type|outcome|truth)s?( \d+)?"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|dob)( .*)?")
_SUMMARY_NAME = r"(?i)^(grand |sub)?(totals?|sum|mean|average):?$"
_MISSING_CODES = (-99, -999, -9999, -99999, 999, 9999, 99999)
_EARLIEST_SERIAL_DATE = 3000
_FEW_VALUES = 20
_CATEGORY_VALUES = 5
_FOOTER_ROWS = 3
_SAMPLE = 2000


@dataclass(frozen=True)
class Features:
    """The measurements, with NaN for a missing cell, and why each other column is not one."""

    values: Floats
    used: list[str]
    left_out: dict[str, str]


def choose_features(
    sheet: Sheet, options: ReadOptions, chosen: list[str], excluded: dict[str, str]
) -> Features:
    """Read the `chosen` columns, or else all that measure something, except those `excluded`."""
    left_out = {name: "not chosen" for name in sheet.cells.columns if chosen and name not in chosen}
    left_out |= excluded
    for name in sheet.cells.columns:
        if name not in left_out and not chosen and (reason := _why_not_read(sheet, name)):
            left_out[name] = reason
    sheet = _with_vectors_spread(sheet, left_out)
    names = [name for name in sheet.cells.columns if name not in left_out]
    numbers = read_numbers(sheet, names, options)
    _drop_summary_rows(sheet, numbers)
    if not chosen:
        left_out |= _find_non_measurements({name: numbers[name] for name in names})
    used = [name for name in names if name not in left_out]
    if not used:
        reasons = listing([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(
            f"No column holds measurements: {reasons}. Name the ones to use with --columns, or say "
            "how the file is laid out with --delimiter, --header or --format."
        )
    values = np.array([numbers[name].values for name in used]).T
    # A row without one number is a note, a line of units or a repeated header.
    has_number = ~np.isnan(values).all(axis=1)
    for name in used:
        _check_column(sheet, name, numbers[name], has_number, is_chosen=bool(chosen))
    in_order = {name: left_out[name] for name in sheet.cells.columns if name in left_out}
    return Features(values, used, in_order)


def _holds_vectors(column: pl.Series) -> bool:
    """Whether each cell is a list of as many numbers, as embeddings are stored."""
    dtype = column.dtype
    if not isinstance(dtype, pl.List | pl.Array) or not dtype.inner.is_numeric():
        return False
    return isinstance(dtype, pl.Array) or column.list.len().drop_nulls().n_unique() == 1


def _with_vectors_spread(sheet: Sheet, left_out: dict[str, str]) -> Sheet:
    columns: list[pl.Series] = []
    for column in sheet.cells:
        if column.name in left_out or not _holds_vectors(column):
            columns.append(column)
        else:
            entries = column.cast(pl.List(pl.Float64)).list
            length = len(column.drop_nulls()[0])
            columns += [entries.get(at).alias(f"{column.name}[{at}]") for at in range(length)]
    return replace(sheet, cells=pl.DataFrame(columns))


def _words(name: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", parted.lower()))


def _why_not_read(sheet: Sheet, name: str) -> str | None:
    column = sheet.cells[name]
    if column.dtype.is_numeric() or _holds_vectors(column):
        return None
    if column.dtype not in (pl.String, pl.Object):
        return "not numbers"
    sample = as_text(column.gather_every(1 + len(column) // _SAMPLE)).drop_nulls().str.strip_chars()
    if not looks_numeric(sample):
        return "text"
    if sample.str.contains(r"[.,][0-9]*[1-9]").any():
        return None
    is_padded = sample.str.contains(r"^0[0-9]{3,}$").any() and sample.str.len_chars().n_unique() < 3
    # pandas and R write their row numbers under no name.
    is_index = name == sheet.cells.columns[0] and not sheet.titles[0].strip()
    return "id" if is_padded or is_index or _ID_NAME.fullmatch(_words(name)) else None


def _find_non_measurements(numbers: dict[str, Numbers]) -> dict[str, str]:
    known = {name: read.values[~np.isnan(read.values)] for name, read in numbers.items()}
    most = max(map(len, known.values()), default=0)
    reasons = {
        name: reason
        for name, values in known.items()
        if (reason := _why_not_measured(name, values, most))
    }
    rest = [name for name in known if name not in reasons]
    coded = [name for name in rest if _has_few_whole_values(known[name])]
    # Among scores, counts or pixels, a few whole values say nothing about a column.
    if 2 * len(coded) > len(rest):
        return reasons
    for name in coded:
        levels = np.unique(known[name]).tolist()
        is_code = levels == [-1, 1] or (levels[0] in (0, 1) and set(np.diff(levels)) == {1})
        if _words(name) == "y" or (is_code and name in (rest[0], rest[-1])):
            reasons[name] = "label"
        elif len(levels) <= _CATEGORY_VALUES:
            # Such wide steps would slice the graph into one layer for each value.
            reasons[name] = "category"
    if doubtful := [repr(name) for name in coded if name not in reasons]:
        warn(
            f"Used as a measurement, but with only a few whole values: {listing(doubtful)}. "
            "Leave a label or a code out with --ignore."
        )
    return reasons


def _why_not_measured(name: str, values: Floats, most: int) -> str | None:
    if 2 * len(values) < most or not len(values):
        return "mostly empty" if len(values) else "empty"
    if values.min() == values.max():
        return "constant"
    if not (values == values.round()).all():
        return None
    if _DATE_NAME.fullmatch(_words(name)) and values.min() > _EARLIEST_SERIAL_DATE:
        return "date"
    if _LABEL_NAME.fullmatch(_words(name)):
        return "label"
    return "id" if _ID_NAME.fullmatch(_words(name)) or _numbers_the_rows(values) else None


def _numbers_the_rows(values: Floats) -> bool:
    """Whether these are serial numbers, in any order and with up to half of them gone."""
    is_dense = len(values) > 5 and np.ptp(values) < 2 * len(values)
    steps = np.diff(np.sort(values) if is_dense else values)
    # Distinct and close together can be chance in a short column, but not in order as well.
    is_telling = len(values) > _FEW_VALUES or (len(values) > 5 and (np.diff(values) == 1).all())
    return bool(is_telling and (steps > 0).all() and (is_dense or np.median(steps) == 1))


def _has_few_whole_values(values: Floats) -> bool:
    limit = min(_FEW_VALUES, len(values) // 4)
    return all(
        (part == part.round()).all() and len(np.unique(part)) <= limit
        for part in (values[:_SAMPLE], values)
    )


def _drop_summary_rows(sheet: Sheet, numbers: dict[str, Numbers]) -> None:
    """Blank the totals and averages at the foot of a table."""
    has_number = np.zeros(len(sheet.cells), dtype=bool)
    for read in numbers.values():
        has_number |= ~np.isnan(read.values)
    rows = np.flatnonzero(has_number)
    for row in rows[: -_FOOTER_ROWS - 1 : -1].tolist() if len(rows) > 2 * _FOOTER_ROWS else []:
        if not (_is_named_summary(sheet, row) or _is_sum(numbers, row)):
            return
        warn(f"{sheet.place(row).capitalize()} sums up the rows above it, so it was set aside.")
        for read in numbers.values():
            read.values[row] = np.nan


def _is_named_summary(sheet: Sheet, row: int) -> bool:
    cells = sheet.cells.row(row, named=True).items()
    return any(
        (sheet.text(name) == cell.strip()).sum() == 1
        for name, cell in cells
        if isinstance(cell, str) and re.match(_SUMMARY_NAME, cell.strip())
    )


def _is_sum(numbers: dict[str, Numbers], row: int) -> bool:
    stated = [read.values for read in numbers.values() if np.isfinite(read.values[row])]
    with np.errstate(all="ignore"):
        n_sums = sum(
            abs(values[row]) > 2 * np.nanmax(abs(values[:row]), initial=0)
            and np.isclose(values[row], np.nansum(values[:row]), rtol=1e-3)
            for values in stated
        )
    return bool(2 * n_sums > len(stated))


def _check_column(
    sheet: Sheet, name: str, read: Numbers, has_number: Flags, is_chosen: bool
) -> None:
    values = read.values
    is_empty = np.isnan(values).all()
    if (bad := read.unreadable & (has_number | is_empty)).any():
        raise ValueError(
            f"{sheet.cell(int(bad.argmax()), name)} is not a number like the others there. Correct "
            "it, name it with --missing if it marks a missing value, or --ignore the column."
        )
    if is_empty:
        raise ValueError(f"Column {name!r} is empty. Leave it out of --columns.")
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise ValueError(
            f"{sheet.cell(row, name)} is infinite. Correct it, pass --missing={values[row]} to "
            "count it as missing, or --ignore the column."
        )
    for code in {np.nanmin(values), np.nanmax(values)} & set(() if is_chosen else _MISSING_CODES):
        others = values[(values != code) & ~np.isnan(values)]
        if abs(others - code).min() > np.ptp(others) > 0:
            raise ValueError(
                f"{sheet.cell(int((values == code).argmax()), name)} may be a value or a code for "
                f"a missing one. Pass --missing={code:g}, or name the column in --columns to take "
                "it as it is."
            )
