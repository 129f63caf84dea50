"""Makes a `Graph`, and a table of its nodes, from what a graph file holds."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import polars as pl

from knncut.files.sheet import Sheet, stored_column
from knncut.files.source import ReadOptions, open_file, parsing, read_text
from knncut.graph.graph import Graph
from knncut.runtime.checks import warn

WEIGHT_NAMES = ("weight", "weights", "value", "w", "similarity", "strength", "count")


@dataclass(frozen=True)
class Network:
    """A graph, and a row for each of its nodes: the name, then any attributes."""

    graph: Graph
    nodes: Sheet


def from_matrix(
    matrix: Any, options: ReadOptions, names: pl.Series | None = None, vertex_weights: Any = None
) -> Network:
    """The graph of a square matrix. Without names, nodes count from 1 as they do in the file."""
    if options.weights == "binary":
        matrix = abs(matrix) + abs(matrix.T) != 0
    elif matrix.dtype.kind == "c":
        raise ValueError("Edges cannot have complex weights. Pass --weights binary to count each.")
    names = pl.int_range(1, matrix.shape[0] + 1, eager=True) if names is None else names
    graph = Graph(matrix, nodes=names.to_list(), vertex_weights=vertex_weights)
    return Network(graph, Sheet.of([names], ["node"]))


def read_gml(path: Path, options: ReadOptions) -> Network:
    """A GML file's graph, its nodes named by their ids."""
    import networkx as nx

    # networkx refuses a repeated edge unless the file says that it may have some.
    text = read_text(path, options.encoding)
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # It also reads 5e-05 as 5 followed by a key "e", unless the 5 has a decimal point.
    skipped_or_mantissa = r'"[^"]*"|#.*|(?<![\w.])(\d+)(?=[eE][-+]?\d)'
    text = re.sub(skipped_or_mantissa, lambda found: found[0] + "." * bool(found[1]), text)
    with parsing("gml"):
        source = nx.parse_gml(text, label="id")
    return _from_networkx(source, options)


def read_graphml(path: Path, options: ReadOptions) -> Network:
    """A GraphML file's one graph."""
    import networkx as nx

    with open_file(path) as file, parsing("graphml"):
        root = ElementTree.fromstring(content := file.read())
        # Of the graphs after the first, networkx reads only yEd's groups.
        groups = root.findall(".//{*}node[@yfiles.foldertype='group']/{*}graph")
        if len(root.findall(".//{*}graph")) > 1 + len(groups):
            raise ValueError("it has nested graphs, or several. Save it as one flat graph.")
        source = nx.read_graphml(BytesIO(content))
    # networkx leaves out the defaults of keys that serve both nodes and edges.
    for key in root.iterfind("{*}key/{*}default/.."):
        for kind in ("node_default", "edge_default") if key.get("for", "all") == "all" else ():
            source.graph[kind][key.get("attr.name")] = key.findtext("{*}default")
    return _from_networkx(source, options)


def _from_networkx(source: Any, options: ReadOptions) -> Network:
    import networkx as nx

    edges = [attributes for *_, attributes in source.edges(data=True)]
    edge_defaults = source.graph.get("edge_default", {})
    keys = {key.lower(): key for attributes in [edge_defaults, *edges] for key in attributes}
    key = next((keys[name] for name in WEIGHT_NAMES if name in keys), None)
    is_binary = options.weights == "binary" and edges
    if key and not is_binary:
        for attributes in edges:
            attributes["weight"] = attributes.get(key, edge_defaults.get(key, 1))
        if key.lower() != "weight":
            warn(f"Edges weigh their {key!r} attribute; --weights binary counts each as 1.")
    pattern = nx.to_scipy_sparse_array(source, weight=None) if is_binary else None
    graph = Graph(from_matrix(pattern, options).graph if is_binary else source, nodes=source)
    nodes = [attributes for _, attributes in source.nodes(data=True)]
    defaults = source.graph.get("node_default", {})
    names = list(dict.fromkeys(name for attributes in [*nodes, defaults] for name in attributes))
    columns = [[node.get(name, defaults.get(name)) for node in nodes] for name in names]
    table = Sheet.of([stored_column(cells) for cells in [list(source), *columns]], ["node", *names])
    return Network(graph, table)


def read_saved(path: Path, options: ReadOptions) -> Network:
    """A graph that `Graph.save` wrote."""
    graph = Graph.load(path)
    named = graph.nodes and Sheet.of([stored_column(graph.nodes)], ["node"])
    return Network(graph, named or numbered_rows(graph.n_rows))


def numbered_rows(n_rows: int) -> Sheet:
    """The table that stands for an array's rows, which count from 0."""
    return Sheet.of([pl.int_range(n_rows, eager=True)], ["row"], first_line=0)
