"""Makes a `Graph`, and a table of its nodes, from what a graph file holds."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from knncut.files.edge_list import WEIGHT_NAMES
from knncut.files.options import ReadOptions
from knncut.files.sheet import Sheet, stored_column
from knncut.files.source import open_file, parsing, read_text
from knncut.graph.graph import Graph
from knncut.runtime.checks import warn


@dataclass(frozen=True)
class Network:
    """A graph, and a row for each of its nodes: the name, then any attributes."""

    graph: Graph
    nodes: Sheet


def from_matrix(matrix: Any, options: ReadOptions, names: pl.Series | None = None) -> Network:
    """The graph of a square matrix. Without names, nodes count from 1 as they do in the file."""
    if options.weights == "binary":
        matrix = abs(matrix) + abs(matrix.T) != 0
    elif matrix.dtype.kind == "c":
        raise ValueError("Edges cannot have complex weights. Pass --weights binary to count each.")
    elif matrix.size and (matrix.data if sparse.issparse(matrix) else matrix).min() < 0:
        _refuse_negative(sparse.coo_array(matrix))
    if names is None:
        names = pl.int_range(1, matrix.shape[0] + 1, eager=True)
    graph = Graph(matrix, nodes=names)
    return Network(graph, Sheet.of([names], ["node"]))


def _refuse_negative(entries: sparse.coo_array) -> None:
    rows, columns = entries.coords
    for first in np.flatnonzero((rows != columns) & (entries.data < 0))[:1]:
        raise ValueError(
            f"Entry ({rows[first] + 1}, {columns[first] + 1}) is {entries.data[first]:g}, and an "
            "edge cannot weigh less than 0. Pass --weights binary to count every entry as an edge "
            "of weight 1."
        )


def read_gml(path: Path, options: ReadOptions) -> Network:
    """A GML file's graph, its nodes named by their ids."""
    import networkx as nx

    # networkx refuses a repeated edge unless the file says that it may have some.
    text = read_text(path, options.encoding)
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    with parsing("gml"):
        source = nx.parse_gml(text, label="id")
    return _from_networkx(source, options)


def read_graphml(path: Path, options: ReadOptions) -> Network:
    """A GraphML file's first graph."""
    import networkx as nx

    with open_file(path) as file, parsing("graphml"):
        source = nx.read_graphml(file)
    return _from_networkx(source, options)


def _from_networkx(source: Any, options: ReadOptions) -> Network:
    import networkx as nx

    edges = [attributes for *_, attributes in source.edges(data=True)]
    keys = {key.lower(): key for attributes in edges for key in attributes}
    if options.weights == "binary" and edges:
        graph = from_matrix(nx.to_scipy_sparse_array(source, weight=None), options).graph
        graph = Graph(graph, nodes=source)
    else:
        if key := next((keys[name] for name in WEIGHT_NAMES if name in keys), None):
            default = source.graph.get("edge_default", {}).get(key, 1)
            for attributes in edges:
                attributes["weight"] = attributes.get(key, default)
            if key.lower() != "weight":
                warn(f"Edges weigh their {key!r} attribute; --weights binary counts each as 1.")
        graph = Graph(source)
    nodes = [attributes for _, attributes in source.nodes(data=True)]
    names = list(dict.fromkeys(name for attributes in nodes for name in attributes))
    defaults = source.graph.get("node_default", {})
    columns = [[node.get(name, defaults.get(name)) for node in nodes] for name in names]
    table = Sheet.of([stored_column(cells) for cells in [list(source), *columns]], ["node", *names])
    return Network(graph, table)


def read_saved(path: Path, options: ReadOptions) -> Network:
    """A graph that `Graph.save` wrote."""
    graph = Graph.load(path)
    if graph.nodes is None:
        return Network(graph, numbered_rows(graph.n_rows))
    return Network(graph, Sheet.of([stored_column(graph.nodes)], ["node"]))


def numbered_rows(n_rows: int) -> Sheet:
    """The table that stands for an array's rows, which count from 0."""
    return Sheet.of([pl.Series(np.arange(n_rows))], ["row"], first_line=0)
