"""Chooses the columns of a table to cluster by, and reads them as numbers or categories."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from knncut.files.measurements import read_measurements
from knncut.files.numbers import BLANKS
from knncut.files.roles import find_non_numbers
from knncut.files.sheet import Sheet, listing
from knncut.files.source import ReadOptions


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
    not_numbers = find_non_numbers(sheet)
    others = dict.fromkeys(set(sheet.cells.columns) - set(chosen), "not chosen")
    left_out = (others if chosen else not_numbers) | excluded
    categorical = [n for n in sheet.cells.columns if n in not_numbers and n not in left_out]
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
    categorical: list[str],
    are_chosen: bool = True,
) -> Features:
    """Read the `categorical` columns as text, and the others that are not left out as numbers."""
    skipped = left_out | dict.fromkeys(categorical, "")
    measured = read_measurements(sheet, options, skipped, are_chosen)
    columns = [pl.Series(*named, nan_to_null=True) for named in measured.columns.items()]
    # "NA" is a category like any other, as it may stand for North America.
    missing = {*BLANKS} - {"na"} | {word.strip().lower() for word in options.missing}
    for text in map(sheet.text, categorical):
        is_missing = text.str.to_lowercase().is_in(missing).fill_null(True)
        columns.append(text.set(is_missing | pl.Series(measured.is_note), None))
    reasons = {name: reason for name, reason in measured.left_out.items() if reason}
    return Features(pl.DataFrame(columns), reasons, measured.sheet)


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
    """The name that equals the word, or else those that differ only in capitals and spacing."""
    if word in names:
        return [word]
    return [name for name in names if name.casefold() == " ".join(word.casefold().split())]


def _matches(word: str, names: list[str]) -> list[str]:
    alike = named_alike(word, names)
    if not alike and (span := re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", word)):
        first, last = int(span[1]), int(span[2] or span[1])
        return names[first - 1 : last] if first >= 1 and last <= len(names) else []
    return alike
