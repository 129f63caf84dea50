"""A graph on disk: an uncompressed NumPy .npz archive, whose `header` member is JSON."""

import json
import os
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, canonical_graph, find_components
from knncut.graph.supplied import is_tidy
from knncut.neighbors.links import Links
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.atomic import replacing

FilePath = str | os.PathLike[str]

FORMAT = "knncut graph"
VERSION = 1
# What each fact is in JSON, unless it is null.
FACTS: dict[str, Any] = {
    "nodes": list,
    "k": int,
    "radius": int | float,
    "dim": int,
    "intrinsic_dim": int | float,
    "metric": str,
    "period": int | float | list,
    "weights": str,
    "mutual": bool | int,
    "neighbors": str,
}


def write_graph(path: FilePath, graph: Canonical, facts: dict[str, Any]) -> None:
    """Write the graph, and the `FACTS` about it."""
    if callable(facts["metric"]):
        facts = {**facts, "metric": "custom"}
    header = json.dumps({"format": FORMAT, "version": VERSION, **facts}, default=_plain)
    arrays: dict[str, Any] = {
        "header": np.frombuffer(header.encode(), dtype=np.uint8),
        "indptr": graph.edges.indptr,
        "indices": graph.edges.indices,
        "weights": graph.edges.data,
        "vertex_of_row": graph.vertex_of_row,
    }
    if graph.links is not None:
        arrays["links"] = np.array(graph.links)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_stored(path: FilePath) -> tuple[Canonical, dict[str, Any]]:
    """Return what `write_graph` wrote."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                header = json.loads(archive["header"].tobytes())
                _require(header["format"] == FORMAT, "its header names another format")
                if header["version"] <= VERSION:
                    graph = _graph_of(archive, has_links=header["dim"] is not None)
                    return graph, _facts_of(header, graph)
        except MemoryError:
            raise
        # A zip archive, its arrays and JSON each have errors of their own.
        except Exception as error:
            raise ValueError(f"{path} is damaged, or is not a saved graph: {error}") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this knncut reads up to {VERSION}. "
        "Upgrade knncut."
    )


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return value.tolist()
    raise TypeError(
        f"Cannot save {value!r}: node names must be strings, numbers or tuples of them. "
        "Rename the nodes with networkx.relabel_nodes."
    )


def _facts_of(header: dict[str, Any], graph: Canonical) -> dict[str, Any]:
    facts = {name: header[name] for name in FACTS}
    for name, fact in facts.items():
        _require(isinstance(fact, FACTS[name] | None), f"its {name!r} has the wrong type")
    if facts["nodes"] is not None:
        nodes = facts["nodes"] = list(map(_hashable, facts["nodes"]))
        _require(len(nodes) == len(set(nodes)) == len(graph.copies), "some nodes have no name")
    return facts


def _hashable(node: Any) -> Any:
    """JSON has no tuples, and a list cannot have been a node."""
    return tuple(map(_hashable, node)) if isinstance(node, list) else node


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _vertices(array: Array, n_vertices: int, ndim: int) -> Integers:
    _require(array.dtype.kind == "i" and array.ndim == ndim, "an array has the wrong type")
    _require(((array >= 0) & (array < n_vertices)).all(), "it names a vertex that it lacks")
    return array.astype(np.int32, copy=False)


def _graph_of(archive: Any, has_links: bool) -> Canonical:
    # The archive's checksums catch damage. These checks guard the kernels, which trust their input.
    indptr, indices, weights = archive["indptr"], archive["indices"], archive["weights"]
    n_vertices = len(indptr) - 1
    edges = sparse.csr_array((weights, indices, indptr), shape=(n_vertices,) * 2, dtype=np.float64)
    _require((np.diff(edges.indptr) >= 0).all() and is_tidy(edges), "its edges are not a graph's")
    links = Links(*_vertices(archive["links"], n_vertices, 2)) if has_links else None
    rows = _vertices(archive["vertex_of_row"], n_vertices, 1)
    graph = canonical_graph(edges, rows, lambda _: links)
    _require(len(graph.copies) == n_vertices > 0 and graph.copies.all(), "a vertex has no row")
    if links is not None:
        ends = graph.component[links.first], graph.component[links.second]
        joined = sparse.csr_array((np.ones(len(ends[0])), ends), (graph.component.max() + 1,) * 2)
        _require(not find_components(joined + joined.T).any(), "links are missing")
    return graph
