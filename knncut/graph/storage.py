"""A graph on disk. docs/graphs.md describes the format."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.geometry import Geometry, Links
from knncut.graph.rows import RowMap
from knncut.graph.supplied import check_names, is_tidy
from knncut.runtime.archive import ArchiveFormat
from knncut.runtime.arrays import Array, Floats, Integers

FilePath = str | os.PathLike[str]

_FORMAT = ArchiveFormat("graph", version=2)
_CLUMPS = "clumps_"
# The fields of a `Geometry` that the header holds, with their types in JSON.
_FACTS: dict[str, Any] = {
    "unit": int | float,
    "metric": str,
    "weights": str,
    "exact": bool,
    "dim": int | None,
    "k": int | None,
    "radius": int | float | None,
    "mutual": bool | int | None,
    "period": int | float | list | None,
    "intrinsic_dim": int | float | None,
}


def write_graph(path: FilePath, graph: Canonical) -> None:
    """Write the graph in the current format."""
    arrays: dict[str, Any] = {}
    _FORMAT.write(path, _take_apart(graph, arrays, prefix=""), arrays, default=_plain)


def _take_apart(graph: Canonical, arrays: dict[str, Array], prefix: str) -> dict[str, Any]:
    """Add the graph's arrays to `arrays`, and return the rest of it."""
    header: dict[str, Any] = {"nodes": graph.rows.names}
    own = {
        "indptr": graph.edges.indptr,
        "indices": graph.edges.indices,
        "weights": graph.edges.data,
    }
    own |= {"vertex_of_row": graph.rows.vertex_of_row, "row_weights": graph.rows.weights}
    if geometry := graph.geometry:
        header |= {name: getattr(geometry, name) for name in _FACTS}
        header["metric"] = "custom" if callable(geometry.metric) else geometry.metric
        own |= {"neighbors": geometry.neighbors, "lengths": geometry.lengths}
        own |= {"links": np.array(geometry.links[:2]), "link_lengths": geometry.links.lengths}
    arrays |= {prefix + name: array for name, array in own.items() if array is not None}
    if graph.clumps is not None:
        header["clumps"] = _take_apart(graph.clumps, arrays, prefix + _CLUMPS)
    return header


def read_stored(path: FilePath) -> Canonical:
    """Return what `write_graph` wrote, in this or an earlier format."""
    return _FORMAT.read(path, _graph_of)


def upgrade_version_1(
    edges: sparse.csr_array, vertex_of_row: Integers, links: Any, facts: Mapping[str, Any]
) -> Canonical:
    """The graph that knncut 0.1 or 0.2 saved as these parts, in a file or a pickle.

    `links` is two arrays of vertices, or None for a supplied graph. `facts` holds the attributes of
    the `Graph`. No lengths were saved, so the geometry has none.
    """
    geometry = None
    if links is not None:
        first, second = links
        known: dict[str, Any] = {name: facts.get(name) for name in _FACTS}
        known |= {"unit": 1.0, "exact": facts["neighbors"] == "exact"}
        geometry = Geometry(
            np.empty((edges.shape[0], 0), dtype=np.int32),
            np.empty((edges.shape[0], 0), dtype=np.float32),
            Links(first, second, np.full(len(first), np.inf, dtype=np.float32)),
            **known,
        )
    names = facts.get("nodes")
    rows = RowMap(vertex_of_row, names=None if names is None else tuple(names))
    return Canonical(edges, find_components(edges), rows, geometry)


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return value.tolist()
    raise TypeError(
        f"Cannot save {value!r}: node names must be strings, numbers or tuples of them. "
        "Rename the nodes with networkx.relabel_nodes."
    )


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


def _positive(array: Array, shape: tuple[int, ...], dtype: type) -> Floats:
    _require(array.dtype == dtype and array.shape == shape, "an array has the wrong type")
    _require((array > 0).all(), "a length or weight is not positive")
    return array


def _graph_of(archive: Any, header: dict[str, Any]) -> Canonical:
    # The archive's checksums catch damage. These checks guard the kernels, which trust their input.
    indptr, indices, weights = archive["indptr"], archive["indices"], archive["weights"]
    n_vertices = len(indptr) - 1
    edges = sparse.csr_array((weights, indices, indptr), shape=(n_vertices,) * 2, dtype=np.float64)
    _require((np.diff(edges.indptr) >= 0).all() and is_tidy(edges), "its edges are not a graph's")
    vertex_of_row = _vertices(archive["vertex_of_row"], n_vertices, 1)
    names = header["nodes"] and check_names(map(_hashable, header["nodes"]), len(vertex_of_row))
    ends = None if header.get("metric") is None else _vertices(archive["links"], n_vertices, 2)
    if header["version"] == 1:
        graph = upgrade_version_1(edges, vertex_of_row, ends, header | {"nodes": names})
    else:
        row_weights = archive.get("row_weights")
        if row_weights is not None:
            _require(
                _positive(row_weights, vertex_of_row.shape, float).sum() < np.inf, "bad weights"
            )
        geometry = None if ends is None else _geometry_of(archive, header, ends, n_vertices)
        rows = RowMap(vertex_of_row, row_weights, names)
        graph = Canonical(edges, find_components(edges), rows, geometry)
    copies = graph.rows.copies
    _require(len(copies) == n_vertices > 0 and copies.all(), "a vertex has no row")
    if graph.geometry is not None:
        _check_geometry(graph.geometry, graph.component)
    if "clumps" in header:
        own = {name.removeprefix(_CLUMPS): archive[name] for name in archive if _CLUMPS in name}
        clumps = _graph_of(own, header["clumps"] | {"version": header["version"]})
        _require(clumps.rows.n_rows == n_vertices and clumps.geometry, "its clumps do not fit")
        graph = replace(graph, clumps=clumps)
    return graph


def _geometry_of(archive: Any, header: dict[str, Any], ends: Integers, n_vertices: int) -> Geometry:
    neighbors = _vertices(archive["neighbors"], n_vertices, 2)
    _require(len(neighbors) == n_vertices, "a vertex has no list of neighbours")
    lengths = _positive(archive["lengths"], neighbors.shape, np.float32)
    first, second = ends
    links = Links(first, second, _positive(archive["link_lengths"], first.shape, np.float32))
    return Geometry(neighbors, lengths, links, **{name: header[name] for name in _FACTS})


def _check_geometry(geometry: Geometry, component: Integers) -> None:
    for name, kind in _FACTS.items():
        _require(isinstance(getattr(geometry, name), kind), f"its {name!r} has the wrong type")
    ends = component[geometry.links.first], component[geometry.links.second]
    joined = sparse.csr_array((np.ones(len(ends[0])), ends), (component.max() + 1,) * 2)
    is_joined = not find_components(joined + joined.T).any()
    _require(is_joined or geometry.metric == "precomputed", "links are missing")
