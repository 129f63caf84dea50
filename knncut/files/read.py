"""Chooses the reader for a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from traceback import walk_tb
from typing import Any

import numpy as np
import polars as pl

from knncut.files.delimited import parse_delimited
from knncut.files.edge_list import holds_edges, parse_edge_table, read_edges, refuse_bare_pairs
from knncut.files.graphs import Network, from_matrix, read_gml, read_graphml, read_saved
from knncut.files.metis import parse_metis
from knncut.files.options import ReadOptions
from knncut.files.sheet import Sheet
from knncut.files.text import read_bytes, read_text, suffix_of
from knncut.files.workbook import read_workbook
from knncut.graph.graph import Graph
from knncut.runtime.checks import check_choice, check_memory

# A table, a graph, or points in a dense or sparse array.
Content = Sheet | Network | Any

_BINARY_TABLES = ("xlsx", "parquet")
_BYTES_PER_ITEM = 64


def read_file(path: Path, options: ReadOptions) -> Content:
    """Read a file in the format that the options or its suffix name."""
    name = options.format or _format_of(path)
    if options.format == "table" and _format_of(path) in _BINARY_TABLES:
        name = _format_of(path)
    if name is None:
        raise ValueError(
            f"The suffix {suffix_of(path)} names no known format. If the file is in one of these, "
            f"say so with --format: {', '.join(FORMATS)}."
        )
    with _reading(path, name):
        content = FORMATS[name][0](path, options)
    if isinstance(content, Sheet) and options.format is None and holds_edges(content):
        return _network_of(content, options)
    return content


def read_rows(path: Path, options: ReadOptions) -> Sheet:
    """Read a file that can only be a table, or an array of one value a row."""
    name = _format_of(path)
    name = name if name in (*_BINARY_TABLES, "npy") else "table"
    with _reading(path, name):
        content: Any = FORMATS[name][0](path, replace(options, format=name))
        return content if isinstance(content, Sheet) else Sheet.of([pl.Series(np.ravel(content))])


def read_graph(path: str | Path, format: str | None = None) -> Graph:
    """Read a graph from a file, which may be gzipped.

    Parameters
    ----------
    path : str or Path
    format : {"metis", "edges", "mtx", "gml", "graphml", "knng"}, optional
        By default the suffix tells it.

    Returns
    -------
    Graph
        Its `nodes` are the names or numbers that the file uses.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "path.graph")
    ...     _ = path.write_text("3 2\\n2\\n1 3\\n2\\n")
    ...     read_graph(path)
    <Graph: 3 vertices, 2 edges, connected>
    """
    if format is not None:
        check_choice("format", format, FORMATS)
    content = read_file(Path(path), ReadOptions(format=format))
    if not isinstance(content, Network):
        raise ValueError(
            f"{path} holds points, not a graph. For an edge list, pass format='edges'."
        )
    return content.graph


def _format_of(path: Path) -> str | None:
    return next((name for name, (_, *ends) in FORMATS.items() if suffix_of(path) in ends), None)


@contextmanager
def _reading(path: Path, format_name: str) -> Iterator[None]:
    """Each library has errors of its own for a missing or damaged file."""
    path.stat()
    try:
        yield
    except (MemoryError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        if type(error) is ValueError and _is_ours(error):
            raise
        raise ValueError(f"This cannot be read as {format_name}: {error}") from error


def _is_ours(error: Exception) -> bool:
    *_, (frame, _) = walk_tb(error.__traceback__)
    return frame.f_globals["__name__"].startswith("knncut.")


def _read_text_table(path: Path, options: ReadOptions) -> Sheet:
    text = read_text(path, options.encoding)
    if options.format is None and options.decimal != ",":
        refuse_bare_pairs(text)
    return parse_delimited(text, options)


def _network_of(sheet: Sheet, options: ReadOptions) -> Network:
    edges, nodes = read_edges(sheet, options)
    return from_matrix(edges, options, nodes)


def _read_edge_list(path: Path, options: ReadOptions) -> Network:
    if _format_of(path) in _BINARY_TABLES:
        return _network_of(read_rows(path, options), options)
    return _network_of(parse_edge_table(read_text(path, options.encoding), options), options)


def _read_parquet(path: Path, options: ReadOptions) -> Sheet:
    cells = pl.read_parquet(read_bytes(path))
    return Sheet(cells, cells.columns)


def _read_npy(path: Path, options: ReadOptions) -> Content:
    return np.lib.format.read_array(BytesIO(read_bytes(path)), allow_pickle=False)


def _read_metis(path: Path, options: ReadOptions) -> Network:
    return from_matrix(parse_metis(read_text(path, options.encoding)), options)


def _read_matrix_market(path: Path, options: ReadOptions) -> Content:
    """A square matrix is a graph, and any other has one point a row."""
    from scipy.io import mminfo, mmread

    content = read_bytes(path)
    n_rows, _, n_entries, *_ = mminfo(BytesIO(content))
    job = f"A matrix of {n_rows:,} rows and {n_entries:,} entries"
    check_memory(_BYTES_PER_ITEM * (n_rows + n_entries), job, "Check the file's line of sizes.")
    matrix = mmread(BytesIO(content))
    return from_matrix(matrix, options) if matrix.shape[0] == matrix.shape[1] else matrix


FORMATS: dict[str, tuple[Callable[[Path, ReadOptions], Content], *tuple[str, ...]]] = {
    "table": (_read_text_table, ".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".data", ""),
    "xlsx": (read_workbook, ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (_read_parquet, ".parquet", ".pq"),
    "npy": (_read_npy, ".npy"),
    "edges": (_read_edge_list, ".edges", ".edgelist", ".el", ".ncol"),
    "metis": (_read_metis, ".graph", ".mgraph", ".metis", ".chaco"),
    "mtx": (_read_matrix_market, ".mtx"),
    "gml": (read_gml, ".gml"),
    "graphml": (read_graphml, ".graphml"),
    "knng": (read_saved, ".knng"),
}
