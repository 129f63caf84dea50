"""Finds the labels that `label` and `score` start from."""

from argparse import Namespace
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knncut.cli.dataset import naming
from knncut.files.numbers import BLANKS
from knncut.files.options import NO_HEADER, ReadOptions
from knncut.files.read import read_rows
from knncut.files.sheet import Sheet, as_text, listing
from knncut.runtime.arrays import Integers


@dataclass(frozen=True)
class Labels:
    """The `column` of `sheet` that has the labels, and each row's index in `classes`, or -1."""

    sheet: Sheet
    column: str
    classes: list[str]
    codes: Integers

    def filled(self, codes: Integers) -> Sheet:
        """The sheet with these labels in its blanks, and a column that says which they are."""
        is_new = codes != self.codes
        # Copying a cell of the same class keeps the column's type and spelling.
        example_row = np.unique(self.codes, return_index=True)[1][-len(self.classes) :]
        source_row = np.where(is_new, example_row[codes], np.arange(len(codes)))
        cells = self.sheet.cells.with_columns(self.sheet.cells[self.column].gather(source_row))
        return replace(self.sheet, cells=cells).with_column("inferred", pl.Series(is_new))


def find_labels(sheet: Sheet, args: Namespace) -> Labels:
    """The labels in FILE's own column, or in a column added from --labels-file."""
    with naming(args.labels_file or args.file):
        if args.labels_file:
            sheet = sheet.with_column(*_from_file(sheet, args))
        name = sheet.cells.columns[-1] if args.labels_file else _one_column(sheet, args.labels)
    # A column of whole numbers with blanks is often saved as 1.0, 2.0.
    text = sheet.text(name).str.replace(r"^(-?\d+)\.0+$", "$1")
    is_blank = text.str.to_lowercase().is_in([*BLANKS, (args.unlabeled or "").strip().lower()])
    text = text.set(is_blank.fill_null(False), None)
    classes = text.drop_nulls().unique(maintain_order=True)
    if len(classes) < 2:
        raise ValueError(f"Column {name!r} needs two different labels; it has {len(classes)}.")
    _refuse_near_twins(sheet, name, text, classes)
    codes = text.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1)
    return Labels(sheet, name, classes.to_list(), codes.to_numpy())


def _one_column(sheet: Sheet, wanted: str | None) -> str:
    if not wanted or len(found := sheet.find([wanted])) != 1:
        raise ValueError(
            f"Name one column with --labels ({listing(sheet.cells.columns)}), or another file "
            "with --labels-file."
        )
    return found[0]


def _refuse_near_twins(sheet: Sheet, name: str, text: pl.Series, classes: pl.Series) -> None:
    twins = classes.filter(~classes.str.to_lowercase().is_first_distinct())
    # Short codes, such as a and A, are often meant to differ.
    if len(twins := twins.filter(twins.str.len_chars() > 2)):
        raise ValueError(
            f"{sheet.cell((text == twins[0]).arg_true()[0], name)} differs from an earlier label "
            "only in its capitals. Spell them alike, or rename one."
        )


def _from_file(rows: Sheet, args: Namespace) -> tuple[str, pl.Series]:
    """The name of the labels' column, and a label for each of the rows."""
    source = read_rows(args.labels_file, ReadOptions(encoding=args.encoding, header=NO_HEADER))
    is_keyed = rows.titles[0] in ("node", "row") and source.cells.width > 1
    keys = rows.text(rows.cells.columns[0])
    # Labels may be words, so only what the file is matched against can reveal a header.
    first, last = (source.text(source.cells.columns[end]) for end in (0, -1))
    if is_keyed:
        has_header = first[0] not in keys and last[0] not in last[1:]
    else:
        has_header = len(source.cells) == len(keys) + 1
    if source.header is None and has_header:
        header = [as_text(cells)[0] or "" for cells in source.cells]
        named = Sheet.of(source.cells[1:].get_columns(), header)
        source = replace(source, cells=named.cells, header=header, first_line=source.first_line + 1)
    name = _one_column(source, args.labels) if args.labels else source.cells.columns[-1]
    title, labels = name if source.header else "label", source.text(name)
    if is_keyed:
        return title, _by_key(source, labels, keys)
    if len(labels) != len(keys):
        raise ValueError(f"It has {len(labels):,} labels for {len(keys):,} rows.")
    return title, labels


def _by_key(source: Sheet, labels: pl.Series, keys: pl.Series) -> pl.Series:
    key_column = source.cells.columns[0]
    given, is_filled = source.text(key_column), ~source.is_empty()
    for is_bad, fault in (
        (~given.is_in(keys.implode()).fill_null(False), "names no node or row of the data"),
        (~given.is_first_distinct(), "stands there twice"),
    ):
        if len(bad := np.flatnonzero(is_bad.to_numpy() & is_filled)):
            raise ValueError(f"{source.cell(bad[0], key_column)} {fault}. Correct or remove it.")
    return keys.replace_strict(given.filter(is_filled), labels.filter(is_filled), default=None)
