"""Finds the labels that `label` and `score` start from."""

from argparse import Namespace
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knncut.cli.columns import one_column
from knncut.cli.dataset import naming
from knncut.cli.labels_file import match_labels, plain_text
from knncut.files.numbers import BLANKS
from knncut.files.read import read_rows
from knncut.files.sheet import Sheet, listing
from knncut.files.source import NO_HEADER, ReadOptions
from knncut.runtime.arrays import Integers
from knncut.runtime.checks import warn


@dataclass(frozen=True)
class Labels:
    """The `column` of `sheet` that has the labels, and each row's index in `classes`, or -1."""

    sheet: Sheet
    column: str
    classes: list[str]
    codes: Integers

    def filled(self, codes: Integers) -> Sheet:
        """The sheet with these labels in its blanks."""
        is_new = codes != self.codes
        # Copying a cell of the same class keeps the column's type and spelling.
        example_row = np.unique(self.codes, return_index=True)[1][-len(self.classes) :]
        source_row = np.where(is_new, example_row[codes], np.arange(len(codes)))
        cells = self.sheet.cells.with_columns(self.sheet.cells[self.column].gather(source_row))
        return replace(self.sheet, cells=cells)


def find_labels(sheet: Sheet, args: Namespace) -> Labels:
    """The labels in FILE's own column, or in a column added from --labels-file."""
    with naming(args.labels_file or args.file):
        if args.labels_file:
            options = ReadOptions(encoding=args.encoding, header=NO_HEADER)
            source = read_rows(args.labels_file, options)
            sheet = sheet.with_column(*match_labels(source, sheet, args.labels))
        elif not args.labels:
            raise ValueError(
                f"Name one column with --labels ({listing(sheet.cells.columns)}), or another file "
                "with --labels-file."
            )
        name = sheet.cells.columns[-1] if args.labels_file else one_column(sheet, args.labels)
    text = _without_blanks(sheet, name, args.unlabeled)
    classes = text.drop_nulls().unique(maintain_order=True)
    if len(classes) < 2:
        raise ValueError(f"Column {name!r} needs two different labels; it has {len(classes)}.")
    _refuse_case_variants(sheet, name, text, classes)
    codes = text.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1)
    return Labels(sheet, name, classes.to_list(), codes.to_numpy())


def _without_blanks(sheet: Sheet, name: str, unlabeled: str | None) -> pl.Series:
    """The labels, with null for none. "NA" is a class if something else marks the blanks."""
    text = plain_text(sheet, name)
    lower, mark = text.str.to_lowercase().fill_null(""), (unlabeled or "").strip().lower()
    is_blank, is_na = lower.is_in({*BLANKS} - {"na"} | {mark}), lower == "na"
    if is_na.any() and mark != "na":
        cells = f"{text.filter(is_na)[0]!r} in column {name!r} ({is_na.sum():,} rows)"
        if is_blank.filter(~sheet.is_empty()).any():
            warn(f"{cells} is a class. If it means no label, pass --unlabeled NA.")
        else:
            warn(f"{cells} means no label. If it is a class, leave the other rows' labels empty.")
            is_blank |= is_na
    return text.set(is_blank, None)


def _refuse_case_variants(sheet: Sheet, name: str, text: pl.Series, classes: pl.Series) -> None:
    variants = classes.filter(~classes.str.to_lowercase().is_first_distinct())
    # Short codes, such as a and A, are often meant to differ.
    if len(variants := variants.filter(variants.str.len_chars() > 2)):
        raise ValueError(
            f"{sheet.cell((text == variants[0]).arg_true()[0], name)} differs from an earlier "
            "label only in its capitals. Spell them alike, or rename one."
        )
