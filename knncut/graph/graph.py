"""The graph that everything else works on."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, find_components
from knncut.graph.edge_lists import from_table, is_from
from knncut.graph.rows import RowMap
from knncut.graph.storage import FilePath, read_stored, write_graph
from knncut.graph.supplied import as_matrix, check_names, read_graph
from knncut.migrations import upgrade_graph
from knncut.points.table import read_only, type_name
from knncut.runtime.arrays import Array, Integers


def _from_geometry(name: str) -> Any:
    """A property that is None for a graph with no geometry."""
    return property(lambda graph: getattr(graph.canonical.geometry, name, None))


class Graph:
    """An undirected, weighted graph whose vertices stand for the rows of some data.

    `knn_graph` and `epsilon_graph` build one from points; this constructor takes a graph that you
    already have. Self-loops are dropped, parallel edges add up, and a directed graph is made
    symmetric with a warning. A graph cannot be changed once it is made.

    Parameters
    ----------
    adjacency : sparse or dense matrix of shape (n, n), or a networkx or igraph graph
        Non-negative similarities. Edges weigh their "weight" attribute, or 1. A dense matrix that
        looks like distances is refused; see `knn_graph` for those.
    nodes : iterable of n distinct names, optional
        Names for the rows of a matrix. A pandas frame's index, and igraph's "name", serve as well.
    vertex_weights : array of shape (n,), or a mapping from node to weight, optional
        How much each vertex counts towards the size of its cluster; positive numbers.

    Attributes
    ----------
    nodes : list or None
        The node names, in the order of the rows.
    k, radius, dim, metric, period, weights, mutual
        How a graph was built from points or distances; None where they do not apply. `dim` counts
        columns.
    intrinsic_dim : float or None
        The dimension of the surface that the points lie on, estimated from the distances to their
        neighbours. Only a k-NN graph with k of 2 or more has one. It runs low in high
        dimensions: 5.4 for 10,000 points in a 6-D cube.
    neighbors : "exact", "approximate" or None
        Which kind of search found the edges.

    Examples
    --------
    >>> import knncut
    >>> knncut.Graph([[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    <Graph: 3 vertices, 2 edges, connected>
    """

    canonical: Canonical

    k: int | None = _from_geometry("k")
    radius: float | None = _from_geometry("radius")
    dim: int | None = _from_geometry("dim")
    intrinsic_dim: float | None = _from_geometry("intrinsic_dim")
    metric: Any = _from_geometry("metric")
    period: Any = _from_geometry("period")
    weights: str | None = _from_geometry("weights")
    mutual: bool | None = _from_geometry("mutual")

    def __init__(
        self,
        adjacency: Any,
        *,
        nodes: Iterable[Hashable] | None = None,
        vertex_weights: Any = None,
    ) -> None:
        if isinstance(adjacency, Graph):
            canonical = adjacency.canonical
        else:
            edges, names = read_graph(adjacency, nodes)
            rows = RowMap(np.arange(edges.shape[0], dtype=np.int32), names=names)
            canonical, nodes = Canonical(edges, find_components(edges), rows, None), None
        rows = canonical.rows
        if nodes is not None:
            rows = replace(rows, names=check_names(nodes, rows.n_rows))
        if vertex_weights is not None and canonical.geometry is not None:
            raise ValueError("To weigh the rows of points, pass sample_weight to knn_graph.")
        rows = rows.weighted(vertex_weights, "vertex_weights")
        vars(self)["canonical"] = replace(canonical, rows=rows)

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        source: Hashable = None,
        target: Hashable = None,
        weight: Hashable = None,
        *,
        vertex_weights: Any = None,
    ) -> Self:
        """Make an undirected graph from a table with a row for each edge.

        Repeated edges add up, in either direction. The nodes are in sorted order.

        Parameters
        ----------
        edges : pandas or polars frame, or rows of (source, target) or (source, target, weight)
        source, target : column names, optional
            By default, the columns "source" and "target", or else the first two.
        weight : column name, optional
            By default the column "weight"; without one, each edge weighs 1.
        vertex_weights : mapping from node to weight, optional

        Returns
        -------
        Graph

        Examples
        --------
        >>> import knncut
        >>> knncut.Graph.from_edges([("b", "a", 2.0), ("b", "c", 0.5)]).nodes
        ['a', 'b', 'c']
        """
        return cls(from_table(edges, source, target, weight), vertex_weights=vertex_weights)

    @classmethod
    def from_bipartite(cls, matrix: Any) -> Self:
        """Make a graph that joins the rows of a matrix to its columns, as documents to words.

        Parameters
        ----------
        matrix : sparse or dense matrix of shape (n, m)
            Non-negative weights.

        Returns
        -------
        Graph
            Its first n vertices are the rows, and the other m the columns.

        Examples
        --------
        >>> import knncut
        >>> knncut.Graph.from_bipartite([[1, 2, 0], [0, 0, 3]])
        <Graph: 5 vertices, 3 edges, 2 components>
        """
        weights = sparse.coo_array(as_matrix(matrix, "weights").astype(np.float64))
        return cls(sparse.block_array([[None, weights], [weights.T, None]]))

    @classmethod
    def of(cls, canonical: Canonical) -> Self:
        """Wrap the internal form of a graph. This is for knncut's own use."""
        graph = cls.__new__(cls)
        vars(graph)["canonical"] = canonical
        return graph

    def with_edges(self, edges: sparse.csr_array) -> Self:
        """This graph with other weights on `canonical.edges`. This is for knncut's own use."""
        return self.of(replace(self.canonical, edges=edges, clumps=None))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Graph cannot be changed. For another {name}, build a new one.")

    def __getstate__(self) -> dict[str, Any]:
        return {"canonical": self.canonical}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_graph(state))

    @property
    def neighbors(self) -> str | None:
        """Which kind of search found the edges."""
        geometry = self.canonical.geometry
        return None if geometry is None else "exact" if geometry.exact else "approximate"

    @cached_property
    def nodes(self) -> list[Hashable] | None:
        """The node names, in the order of the rows."""
        names = self.canonical.rows.names
        return None if names is None else list(names)

    @property
    def n_rows(self) -> int:
        """The number of rows, copies included: the length of labels and functions."""
        return self.canonical.rows.n_rows

    @property
    def n_vertices(self) -> int:
        """The number of distinct rows."""
        return self.canonical.rows.n_vertices

    @property
    def n_edges(self) -> int:
        """The number of edges, each counted once."""
        return self.canonical.edges.nnz // 2

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self.canonical.component.max()) + 1

    @cached_property
    def _public_order(self) -> Integers:
        """The canonical vertices in the order of their first rows, which is how users see them."""
        return np.argsort(self.canonical.rows.first_row)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric weights, with vertices numbered by their first row. Cuts ignore edits."""
        if self.canonical.geometry is None:
            return self.canonical.edges.copy()
        # A transpose sorts the rows, and costs less than sorting them.
        return self.canonical.edges[self._public_order].T.tocsr()[self._public_order]

    @cached_property
    def mass(self) -> Array:
        """How many rows each vertex of `adjacency` stands for, or the sum of their weights."""
        return read_only(self.canonical.rows.copies[self._public_order])

    @cached_property
    def vertex_of_row(self) -> Integers:
        """Each row's vertex in `adjacency`."""
        return read_only(self.canonical.rows.to_rows(self._public_order.argsort().astype(np.int32)))

    def to_networkx(self) -> Any:
        """Return a `networkx.Graph`, with "weight" on its edges and "mass" on its nodes."""
        import networkx as nx

        graph, names = nx.Graph(), self.nodes or list(range(self.n_vertices))
        graph.add_nodes_from(zip(names, ({"mass": m} for m in self.mass.tolist()), strict=True))
        upper = sparse.triu(self.adjacency)
        ends = (map(names.__getitem__, end.tolist()) for end in upper.coords)
        graph.add_edges_from(zip(*ends, ({"weight": w} for w in upper.data.tolist()), strict=True))
        return graph

    def save(self, path: FilePath) -> None:
        """Write the graph to one file, whole or not at all. The usual suffix is .knng.

        The file holds no pickles, so a callable metric is recorded only as "custom", and node
        names must be strings, numbers or tuples of them.
        """
        write_graph(path, self.canonical)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a graph that `save` wrote. It gives the same cuts as the original."""
        return cls.of(read_stored(path))

    def summary(self) -> str:
        """One line on the graph's size and how it was built."""
        facts = [f"{self.n_vertices:,} vertices", f"{self.n_edges:,} edges"]
        if self.n_rows != self.n_vertices:
            facts[0] += f" for {self.n_rows:,} rows"
        if self.canonical.rows.weights is not None:
            facts[0] += f" of total weight {self.canonical.rows.total:,.10g}"
        facts.append("connected" if self.n_components == 1 else f"{self.n_components:,} components")
        if self.k is not None:
            mutual = " mutual" if self.mutual else ""
            facts += [f"k={self.k}{mutual}", f"{self.weights} weights"]
            facts.append(f"{self.neighbors} neighbours")
        if self.radius is not None:
            facts.append(f"radius={self.radius:g}")
        if self.period is not None:
            facts.append("periodic")
        return ", ".join(facts)

    def __repr__(self) -> str:
        return f"<Graph: {self.summary()}>"


def is_graph(data: object) -> bool:
    """Whether the data is a graph. Arrays and sparse matrices are always points."""
    return isinstance(data, Graph) or is_from("networkx", data) or is_from("igraph", data)


def check_graph(graph: Any) -> Graph:
    """Return a `Graph` for any kind of graph, and refuse anything else."""
    if not is_graph(graph):
        raise TypeError(
            f"Expected a graph of knncut, networkx or igraph; got {type_name(graph)}. Use "
            "knncut.knn_graph(X) for points, or knncut.Graph(A) for an adjacency matrix."
        )
    return graph if isinstance(graph, Graph) else Graph(graph)
