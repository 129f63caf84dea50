"""A graph on disk: an uncompressed NumPy .npz archive, whose `header` member is JSON."""

import json
import os
import zipfile
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, canonical_graph
from knncut.neighbors.links import Links
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.atomic import replacing

FilePath = str | os.PathLike[str]

FORMAT = "knncut graph"
VERSION = 1
FACTS = (
    "nodes",
    "k",
    "radius",
    "dim",
    "intrinsic_dim",
    "metric",
    "period",
    "weights",
    "mutual",
    "neighbors",
)
_DAMAGE = (zipfile.BadZipFile, ValueError, LookupError, TypeError, EOFError, OSError, RuntimeError)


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
        except _DAMAGE as error:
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
    if facts["nodes"] is not None:
        facts["nodes"] = [_hashable(node) for node in facts["nodes"]]
        _require(len(facts["nodes"]) == len(graph.copies), "some nodes have no name")
    return facts


def _hashable(node: Any) -> Any:
    """JSON has no tuples, and a list cannot have been a node."""
    return tuple(map(_hashable, node)) if isinstance(node, list) else node


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _vertices(array: Array, n_vertices: int) -> Integers:
    is_valid = array.dtype.kind == "i" and ((array >= 0) & (array < n_vertices)).all()
    _require(is_valid, "it names a vertex that it does not have")
    return array.astype(np.int32, copy=False)


def _graph_of(archive: Any, has_links: bool) -> Canonical:
    # The archive's checksums catch damage. These checks guard the kernels, which trust their input.
    indptr, weights = archive["indptr"], archive["weights"].astype(np.float64, copy=False)
    n_vertices = len(indptr) - 1
    edges = sparse.csr_array((weights, archive["indices"], indptr), shape=(n_vertices,) * 2)
    edges.check_format(full_check=True)
    _require(((weights > 0) & (weights < np.inf)).all(), "it has a weight that is not positive")
    probe = np.random.default_rng(0).random(n_vertices)
    is_symmetric = np.allclose(edges @ probe, probe @ edges, rtol=1e-9, atol=0)
    _require(is_symmetric and not edges.diagonal().any(), "its edges are not those of a graph")
    links = Links(*_vertices(archive["links"], n_vertices)) if has_links else None
    graph = canonical_graph(edges, _vertices(archive["vertex_of_row"], n_vertices), lambda _: links)
    _require(len(graph.copies) == n_vertices and graph.copies.all(), "a vertex has no row")
    _require(links is None or len(links.first) >= graph.component.max(), "links are missing")
    return graph
