"""Checks the files that a command will write, and writes its table."""

from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from knncut.cli.wording import option
from knncut.files.read import format_of
from knncut.files.sheet import Sheet
from knncut.files.write import TABLE_SUFFIXES, write_table
from knncut.runtime.checks import warn

# A model's file may have any name.
_SUFFIXES = {
    "output": TABLE_SUFFIXES,
    "plot": (".png", ".svg", ".pdf", ".jpg"),
    "save_graph": (".knng",),
    "save_model": (),
}


def check_outputs(args: Namespace) -> list[Path]:
    """The files to write. One that cannot be written is refused before any work."""
    outputs = {name: path for name in _SUFFIXES if (path := getattr(args, name))}
    inputs = [path for path in (args.file, args.labels_file, args.model) if path and path.exists()]
    for name, path in outputs.items():
        if path.exists() and any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is an input, which is never replaced. Choose another name.")
        if _SUFFIXES[name] and path.suffix.lower() not in _SUFFIXES[name]:
            suffixes = ", ".join(_SUFFIXES[name])
            raise ValueError(f"{option(name)} {path}: the name must end in one of {suffixes}.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise ValueError(f"--save-model {args.save_model} would replace another output.")
    if args.plot and not find_spec("matplotlib"):
        raise ImportError("--plot needs matplotlib: pip install matplotlib.")
    return list(outputs.values())


def write_rows(
    sheet: Sheet, added: list[pl.Series], args: Namespace, profile: pl.DataFrame | None = None
) -> None:
    """Write the rows with these columns added, if there is an output."""
    if not args.output:
        return
    for column in added:
        sheet = sheet.with_column(column.name, column)
        if (title := sheet.titles[-1]) != column.name:
            warn(f"There already is a column {column.name!r}, so the new one is {title!r}.")
    write_table(sheet, args.output, profile, args.bare_text)
    if "xlsx" in (args.format, format_of(args.file)):
        warn("The workbook's formulas and cell formats, such as leading zeros, are not kept.")
