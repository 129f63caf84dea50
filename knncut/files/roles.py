"""Tells the columns that measure something from text, ids, labels and dates."""

import re

import numpy as np
import polars as pl

from knncut.files.numbers import are_numbers
from knncut.files.sheet import Sheet, as_text, listing, stacked
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import warn

# Names are matched in lower case, with their words separated by single spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|idx|code|zip|zipcode|postcode|phone)|id .*|phone .*"
    r"|#|row|row name|unnamed 0|(row|user|customer|patient|sample|subject)(id)?"
)
# These also name measurements, such as NO or a Reynolds number.
_NUMBER_NAME = re.compile(r"(.* )?(no|nr|num|number|key)|index")
_LABEL_NAME = re.compile(
    r"(.* )?(label|class|cluster|target|group|category|species|type|outcome|truth|segment"
    r"|cultivar|variety)s?( \d+)?"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|dob)( .*)?")
_EARLIEST_SERIAL_DATE = 3000
# The years 1990 to 2039 as a spreadsheet's days, as YYYYMMDD, and in Unix seconds and milliseconds.
_DATE_SPANS = (32_874, 51_136), (19_900_101, 20_400_101), (6.3e8, 2.21e9), (6.3e11, 2.21e12)
_FEW_VALUES = 20
_CATEGORY_VALUES = 5
_SAMPLE = 2000


def holds_vectors(column: pl.Series) -> bool:
    """Whether each cell is a list of as many numbers, as embeddings are stored."""
    dtype = column.dtype
    if not isinstance(dtype, pl.List | pl.Array) or not dtype.inner.is_numeric():
        return False
    lengths = column.cast(pl.List(pl.Float64)).list.len().drop_nulls()
    return lengths.n_unique() == 1 and lengths[0] > 0


def find_non_numbers(sheet: Sheet, missing: tuple[str, ...]) -> dict[str, str]:
    """The columns that are not worth reading as numbers, each with the reason."""
    reasons, samples = {}, []
    for column in sheet.cells.gather_every(1 + len(sheet.cells) // _SAMPLE):
        if column.dtype in (pl.String, pl.Object):
            samples.append(column)
        elif not (column.dtype.is_numeric() or holds_vectors(sheet.cells[column.name])):
            reasons[column.name] = "not numbers"
    if not samples:
        return reasons
    cells = stacked(samples).str.strip_chars()

    def count(flags: pl.Series) -> Integers:
        return flags.fill_null(False).to_numpy().reshape(len(samples), -1).sum(axis=1)

    is_number = are_numbers(cells, missing)
    for place in np.flatnonzero(count(cells.str.contains(r"^0[0-9]{3,}$"))):
        text = as_text(samples[place]).drop_nulls().str.strip_chars()
        if text.str.len_chars().n_unique() < 3 and not text.str.contains("[.,][0-9]*[1-9]").any():
            reasons[text.name] = "id"
    is_text = count(~is_number) > count(is_number)
    return reasons | {samples[place].name: "text" for place in np.flatnonzero(is_text)}


def find_non_measurements(columns: dict[str, Floats], sheet: Sheet) -> dict[str, str]:
    """The columns of numbers that measure nothing, each with the reason."""
    # pandas and R write their row numbers in a first column with no title.
    index_name = None if sheet.titles[0].strip() else sheet.cells.columns[0]
    known = {name: values[~np.isnan(values)] for name, values in columns.items()}
    found = {name: _role(name, values, name == index_name) for name, values in known.items()}
    most = max((len(known[name]) for name in known if not found[name]), default=0)
    found |= {name: "mostly empty" for name in known if 0 < 2 * len(known[name]) < most}
    reasons = {name: reason for name, reason in found.items() if reason}
    rest = [name for name in known if name not in reasons]
    doubts = {name: _named_role(name) for name in rest if _is_whole(known[name])}
    doubts |= {name: "date" for name in rest if _spans_dates(known[name])}
    coded = [name for name in rest if _has_few_whole_values(known[name])]
    # Among scores, counts or pixels, a few whole values say nothing about a column.
    for name in coded if 2 * len(coded) <= len(rest) else []:
        levels = np.unique(known[name]).tolist()
        is_code = levels == [-1, 1] or (levels[0] in (0, 1) and set(np.diff(levels)) == {1})
        may_be_label = is_code and name in (rest[0], rest[-1])
        if _words(name) == "y" or (may_be_label and (sheet.header is None or levels[0] < 0)):
            reasons[name] = "label"
        elif len(levels) <= _CATEGORY_VALUES and levels[0] > _FEW_VALUES:
            # Years and codes, unlike ratings and counts, do not start near zero.
            reasons[name] = "category"
        elif may_be_label:
            doubts[name] = "label"
    if shown := [f"{n!r} ({role}?)" for n, role in doubts.items() if role and n not in reasons]:
        warn(f"Taken as a measurement: {listing(shown)}. If it is none, --ignore the column.")
    return reasons


def _role(name: str, values: Floats, is_index: bool) -> str | None:
    if not len(values):
        return "empty"
    if values.min() == values.max():
        return "constant"
    words, is_whole = _words(name), _is_whole(values)
    is_serial = is_whole and values.min() > _EARLIEST_SERIAL_DATE
    if _DATE_NAME.fullmatch(words) and (is_serial or _spans_dates(values)):
        return "date"
    if not is_whole:
        return None
    if (role := _named_role(name)) and not _repeats_like_a_measurement(values, words):
        return role
    return "id" if is_index or _numbers_the_rows(values) else None


def _named_role(name: str) -> str | None:
    if _LABEL_NAME.fullmatch(words := _words(name)):
        return "label"
    return "id" if _ID_NAME.fullmatch(words) or _NUMBER_NAME.fullmatch(words) else None


def _repeats_like_a_measurement(values: Floats, words: str) -> bool:
    """Whether whole numbers repeat because they crowd a range, which scattered codes do not."""
    levels = np.unique(values)
    steps, low, high = np.diff(levels), *np.quantile(values, [0.25, 0.75])
    is_crowded = len(levels) < 0.9 * len(values) and np.median(steps) <= 4 * steps.min()
    # Codes are few, count from 0 or 1, or are uniform, with quartiles half their range apart.
    is_peaked = len(levels) > _FEW_VALUES and levels[0] > 1 and high - low < 0.4 * np.ptp(levels)
    is_vague = _NUMBER_NAME.fullmatch(words) and not _ID_NAME.fullmatch(words)
    is_counted = np.isin(np.diff(values), (0, 1)).mean() > 0.8
    return bool(is_crowded and (is_peaked or (is_vague and not is_counted)))


def _words(name: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", parted.lower()))


def _spans_dates(values: Floats) -> bool:
    spans = (span for span in _DATE_SPANS if span[0] <= values[0] < span[1])
    return any(low <= values.min() and values.max() < high for low, high in spans)


def _numbers_the_rows(values: Floats) -> bool:
    """Whether these are serial numbers, in any order and with up to half of them gone."""
    with np.errstate(all="ignore"):
        is_dense = len(values) > 5 and np.ptp(values) < 2 * len(values)
        steps, in_order = np.diff(np.sort(values) if is_dense else values), np.diff(values) == 1
    # A short column can be distinct and dense by chance, so it must also count up by one.
    is_conclusive = len(values) > _FEW_VALUES or (len(values) > 5 and in_order.all())
    return bool(is_conclusive and (steps > 0).all() and (is_dense or np.median(steps) == 1))


def _has_few_whole_values(values: Floats) -> bool:
    limit = min(_FEW_VALUES, len(values) // 4)
    parts = values[:_SAMPLE], values
    return all(_is_whole(part) and len(np.unique(part)) <= limit for part in parts)


def _is_whole(values: Floats) -> bool:
    return bool((values == values.round()).all() and np.isfinite(values).all())
