"""Chooses the columns of a table to cluster by, and reads them as numbers or categories."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from knncut.files.measurements import read_measurements
from knncut.files.numbers import BLANKS
from knncut.files.roles import find_non_numbers
from knncut.files.sheet import Sheet, listing
from knncut.files.source import ReadOptions

# For each column of categories, those that are known already.
Levels = dict[str, list[str]]


@dataclass(frozen=True)
class Features:
    """The columns to cluster by, why each other one is left out, and the sheet to write back.

    `frame` has floats for measurements, strings for categories, and null for a missing cell.
    """

    frame: pl.DataFrame
    left_out: dict[str, str]
    sheet: Sheet


def choose_features(
    sheet: Sheet, options: ReadOptions, chosen: list[str], excluded: dict[str, str]
) -> Features:
    """Read the `chosen` columns, or else all that measure something, except those `excluded`."""
    not_numbers = find_non_numbers(sheet, options.missing)
    others = dict.fromkeys(set(sheet.cells.columns) - set(chosen), "not chosen")
    left_out = (others if chosen else not_numbers) | excluded
    used = (name for name in sheet.cells.columns if name not in left_out)
    categorical: Levels = {name: [] for name in used if name in not_numbers}
    features = read_features(sheet, options, left_out, categorical, are_chosen=bool(chosen))
    if not features.frame.width:
        reasons = listing([f"{name} ({reason})" for name, reason in features.left_out.items()])
        raise ValueError(
            f"No column holds measurements: {reasons}. Name the ones to use with --columns, which "
            "takes categories too, or say how the file is laid out with --delimiter, --header or "
            "--format."
        )
    return features


def read_features(
    sheet: Sheet,
    options: ReadOptions,
    left_out: dict[str, str],
    categorical: Levels,
    are_chosen: bool = True,
) -> Features:
    """Read the `categorical` columns as text, and the others that are not left out as numbers."""
    skipped = left_out | dict.fromkeys(categorical, "")
    measured = read_measurements(sheet, options, skipped, are_chosen)
    columns = [pl.Series(*named, nan_to_null=True) for named in measured.columns.items()]
    for name, known in categorical.items():
        text = _categories(sheet.text(name), known, options.missing)
        columns.append(text.set(pl.Series(measured.is_note), None))
    reasons = {name: reason for name, reason in measured.left_out.items() if reason}
    return Features(pl.DataFrame(columns), reasons, measured.sheet)


def _categories(text: pl.Series, known: list[str], missing: tuple[str, ...]) -> pl.Series:
    """Each cell in the known spelling of its category, or else in the commonest one."""
    # "NA" is a category like any other, as it may stand for North America.
    blanks = {*BLANKS} - {"na"} | {word.strip().lower() for word in missing}
    counts = text.drop_nulls().alias("cell").value_counts(name="n")
    spelled = counts.sort("n", "cell", descending=[True, False])["cell"]
    spelled = pl.concat([pl.Series("cell", known, dtype=pl.String), spelled])
    plain = pl.col("cell").str.normalize("NFKC").str.replace_all(r"\s+", " ")
    # Short codes, such as a and A, are often meant to differ.
    key = pl.when(plain.str.len_chars() > 2).then(plain.str.to_lowercase()).otherwise(plain)
    usual = pl.when(~plain.str.to_lowercase().is_in(blanks)).then(pl.col("cell").first().over(key))
    table = spelled.to_frame().with_columns(usual=usual).unique("cell")
    table = table.filter(pl.col("cell").ne_missing(pl.col("usual")))
    return text.replace(table["cell"], table["usual"]) if len(table) else text


def find_columns(sheet: Sheet, wanted: Iterable[str]) -> list[str]:
    """The columns that these names, numbers, ranges and comma-separated lists stand for."""
    names, found = sheet.cells.columns, []
    for words in wanted:
        whole = _matches(words, names)
        for word in [words] if whole else filter(str.strip, words.split(",")):
            if not (matches := whole or _matches(word, names)):
                raise ValueError(f"There is no column {word!r}. The columns are {listing(names)}.")
            found += matches
    return list(dict.fromkeys(found))


def one_column(sheet: Sheet, wanted: str) -> str:
    """The column that a name or a number stands for."""
    if len(found := find_columns(sheet, [wanted])) != 1:
        raise ValueError(f"{wanted!r} must be one column, of {listing(sheet.cells.columns)}.")
    return found[0]


def named_alike(word: str, names: list[str]) -> list[str]:
    """The name that equals the word, or those that differ in capitals, spaces or underscores."""
    if word in names:
        return [word]
    return [name for name in names if _words(name) == _words(word)]


def _words(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()


def _matches(word: str, names: list[str]) -> list[str]:
    alike = named_alike(word, names)
    if not alike and (span := re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", word)):
        first, last = int(span[1]), int(span[2] or span[1])
        return names[first - 1 : last] if first >= 1 and last <= len(names) else []
    return alike
