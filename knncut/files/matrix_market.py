"""Reads Matrix Market files with SciPy, and refuses those that it would crash on or misread."""

from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from knncut.files.graphs import from_matrix
from knncut.files.source import ReadOptions, open_file, parsing
from knncut.runtime.checks import check_memory

_BYTES_PER_ENTRY, _BYTES_PER_ROW = 64, 200
_REAL = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_VALUES = {"pattern": [], "integer": ["[-+]?[0-9]+"], "complex": [_REAL, _REAL]}


def read_matrix_market(path: Path, options: ReadOptions) -> Any:
    """The graph of a square matrix, or any other matrix, which has one point a row."""
    from scipy.io import mminfo, mmread

    with open_file(path) as file, parsing("mtx"):
        # SciPy reads past the end of a last line that has a space and no line end.
        content = file.read() + b"\n"
        n_rows, n_columns, n_entries, layout, field, symmetry = mminfo(BytesIO(content))
        if symmetry != "general" and n_rows != n_columns:
            raise ValueError(f"a {symmetry} matrix must be square.")
        indices = [r"\+?[0-9]+"] * 2 if layout == "coordinate" else []
        _refuse_malformed_lines(content, [*indices, *_VALUES.get(field, [_REAL])])
        check_memory(
            _BYTES_PER_ENTRY * n_entries + _BYTES_PER_ROW * n_rows,
            f"A matrix of {n_rows:,} rows and {n_entries:,} entries",
            "Check the file's line of sizes.",
        )
        # SciPy refuses a plus sign before a number, and an exponent does not need one.
        matrix = mmread(BytesIO(content.replace(b"+", b"")), spmatrix=False)
    return from_matrix(matrix, options) if n_rows == n_columns else matrix


def _refuse_malformed_lines(content: bytes, entry: list[str]) -> None:
    """SciPy stops at a character that it does not expect: 2,5 gives 2, and 2.5-101 gives 2.5."""
    lines = pl.Series([content.decode("latin-1")]).str.split("\n").explode()
    sizes = next(row for row, line in enumerate(lines) if line.strip()[:1] not in "%")
    pattern = r"(?-u)^\s*(?:" + r"\s+".join(entry) + r")?\s*$"
    for row in (~lines[sizes + 1 :].str.contains(pattern)).arg_true()[:1] + sizes + 1:
        raise ValueError(f"line {row + 1}: {lines[row][:40]!r} is not what the header announces.")
