"""Reads Matrix Market files with SciPy, less those that it would crash on or misread."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

from knncut.files.source import open_file, parsing
from knncut.runtime.checks import check_memory

_BYTES_PER_ENTRY, _BYTES_PER_ROW = 64, 200


def read_matrix_market(path: Path) -> Any:
    """The file's sparse or dense matrix."""
    from scipy.io import mminfo, mmread

    with open_file(path) as file, parsing("mtx"):
        # SciPy reads past the end of a last line that has a space and no line end.
        content = file.read() + b"\n"
        n_rows, n_columns, n_entries, _, field, symmetry = mminfo(BytesIO(content))
        if symmetry != "general" and n_rows != n_columns:
            raise ValueError(f"a {symmetry} matrix must be square.")
        _refuse_strays(content, b"" if field == "integer" else b".eE")
        check_memory(
            _BYTES_PER_ENTRY * n_entries + _BYTES_PER_ROW * n_rows,
            f"A matrix of {n_rows:,} rows and {n_entries:,} entries",
            "Check the file's line of sizes.",
        )
        return mmread(BytesIO(content), spmatrix=False)


def _refuse_strays(content: bytes, fraction_marks: bytes) -> None:
    """SciPy would take 2,5 for 2, and 1D+3 for 1."""
    start = next(re.finditer(rb"(?m)^[ \t\r]*[^%\s]", content)).start()
    if strays := content[start:].translate(None, b"0123456789+- \t\r\n" + fraction_marks):
        line = content.count(b"\n", 0, content.index(strays[0], start))
        shown = content.split(b"\n")[line][:40].decode(errors="replace")
        raise ValueError(
            f"line {line + 1}: {shown!r} holds more than the header's kind of numbers."
        )
