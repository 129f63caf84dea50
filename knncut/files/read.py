"""Chooses the reader for a file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from knncut.files.delimited import parse_delimited
from knncut.files.edge_list import holds_edges, parse_edge_table, read_edges, refuse_bare_pairs
from knncut.files.graphs import Network, read_gml, read_graphml, read_saved
from knncut.files.matrix_market import read_matrix_market
from knncut.files.metis import read_metis
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions, open_file, parsing, read_text, suffix_of
from knncut.files.workbook import read_workbook
from knncut.graph.graph import Graph
from knncut.runtime.checks import check_choice

# A table, a graph, or points in a dense or sparse array.
Content = Sheet | Network | Any
_BINARY_TABLES = ("xlsx", "parquet")


def read_file(path: Path, options: ReadOptions) -> Content:
    """Read a file in the format that the options or its suffix name."""
    name = options.format or format_of(path)
    if options.format == "table" and format_of(path) in _BINARY_TABLES:
        name = format_of(path)
    if name is None:
        raise ValueError(
            f"The suffix {suffix_of(path)} names no known format. If the file is in one of these, "
            f"say so with --format: {', '.join(FORMATS)}."
        )
    content = FORMATS[name][0](path, options)
    if isinstance(content, Sheet) and options.format is None and holds_edges(content):
        return read_edges(content, options)
    return content


def read_rows(path: Path, options: ReadOptions) -> Sheet:
    """Read a file that can only be a table, or an array of one value a row."""
    name = format_of(path)
    name = name if name in (*_BINARY_TABLES, "npy") else "table"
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
        raise ValueError(f"{path} holds points. If it is an edge list, pass format='edges'.")
    return content.graph


def format_of(path: Path) -> str | None:
    return next((name for name, (_, *ends) in FORMATS.items() if suffix_of(path) in ends), None)


def _read_text_table(path: Path, options: ReadOptions) -> Sheet:
    # A line end inside a cell comes back as it is.
    marked = read_text(path, options.encoding.removesuffix("-sig"), newline="")
    text = marked.removeprefix("\ufeff")
    if options.format is None and options.decimal != ",":
        refuse_bare_pairs(text)
    return replace(parse_delimited(text, options), has_byte_order_mark=len(text) < len(marked))


def _read_edge_list(path: Path, options: ReadOptions) -> Network:
    if format_of(path) in _BINARY_TABLES:
        return read_edges(read_rows(path, options), options)
    return read_edges(parse_edge_table(read_text(path, options.encoding), options), options)


def _read_parquet(path: Path, options: ReadOptions) -> Sheet:
    with open_file(path) as file, parsing("parquet"):
        cells = pl.read_parquet(file.read())
    return Sheet(cells, cells.columns)


def _read_npy(path: Path, options: ReadOptions) -> Content:
    with open_file(path) as file, parsing("npy"):
        return np.lib.format.read_array(file, allow_pickle=False)


FORMATS: dict[str, tuple[Callable[[Path, ReadOptions], Content], *tuple[str, ...]]] = {
    "table": (_read_text_table, ".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".data", ""),
    "xlsx": (read_workbook, ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (_read_parquet, ".parquet", ".pq"),
    "npy": (_read_npy, ".npy"),
    "edges": (_read_edge_list, ".edges", ".edgelist", ".el", ".ncol"),
    "metis": (read_metis, ".graph", ".mgraph", ".metis", ".chaco"),
    "mtx": (read_matrix_market, ".mtx"),
    "gml": (read_gml, ".gml"),
    "graphml": (read_graphml, ".graphml"),
    "knng": (read_saved, ".knng"),
}
