"""The graph that everything else works on."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from knncut.graph.canonical import Canonical, canonical_graph
from knncut.graph.storage import FACTS, FilePath, read_stored, write_graph
from knncut.graph.supplied import is_networkx, read_graph
from knncut.neighbors.keyed import invert
from knncut.points.cloud import Metric
from knncut.runtime.arrays import Integers


class Graph:
    """An undirected, weighted graph whose vertices stand for the rows of some data.

    `knn_graph` and `epsilon_graph` build one from points; this constructor takes a graph that you
    already have. Self-loops are dropped, parallel edges add up, and a directed graph is made
    symmetric with a warning.

    Parameters
    ----------
    adjacency : SciPy sparse or dense matrix of shape (n, n), or a networkx graph
        Non-negative similarities. networkx edges weigh their "weight" attribute, or 1.

    Attributes
    ----------
    nodes : list or None
        The node names of a networkx graph, in the order of the rows.
    k, radius, dim, metric, period, weights, mutual
        How a graph was built from points; None where they do not apply. `dim` counts columns.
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

    nodes: list[Hashable] | None = None
    k: int | None = None
    radius: float | None = None
    dim: int | None = None
    intrinsic_dim: float | None = None
    metric: Metric | None = None
    period: Any = None
    weights: str | None = None
    mutual: bool | None = None
    neighbors: str | None = None

    def __init__(self, adjacency: Any) -> None:
        if isinstance(adjacency, Graph):
            vars(self).update(vars(adjacency))
            return
        edges, self.nodes = read_graph(adjacency)
        rows = np.arange(edges.shape[0], dtype=np.int32)
        self.canonical = canonical_graph(edges, rows, link=lambda _: None)

    @classmethod
    def _assembled(cls, canonical: Canonical, **recipe: Any) -> Self:
        graph = cls.__new__(cls)
        vars(graph).update(canonical=canonical, **recipe)
        return graph

    @property
    def n_rows(self) -> int:
        """The number of rows, copies included: the length of labels and functions."""
        return len(self.canonical.vertex_of_row)

    @property
    def n_vertices(self) -> int:
        """The number of distinct rows."""
        return len(self.canonical.copies)

    @property
    def n_edges(self) -> int:
        """The number of edges, each counted once."""
        return self.canonical.edges.nnz // 2

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self.canonical.component.max()) + 1

    @cached_property
    def _by_first_appearance(self) -> Integers:
        vertex_of_row, rows = self.canonical.vertex_of_row, np.arange(self.n_rows)
        first_row = np.full(self.n_vertices, self.n_rows)
        np.minimum.at(first_row, vertex_of_row, rows)
        return vertex_of_row[first_row[vertex_of_row] == rows]

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric weights, with vertices numbered by their first row. Cuts ignore edits."""
        if self.dim is None:
            return self.canonical.edges.copy()
        order = self._by_first_appearance
        # A transpose sorts the rows, and costs less than sorting them.
        return self.canonical.edges[order].T.tocsr()[order]

    @cached_property
    def mass(self) -> Integers:
        """How many rows each vertex of `adjacency` stands for."""
        return self.canonical.copies[self._by_first_appearance]

    @cached_property
    def vertex_of_row(self) -> Integers:
        """Each row's vertex in `adjacency`."""
        return invert(self._by_first_appearance)[self.canonical.vertex_of_row]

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
        write_graph(path, self.canonical, {name: getattr(self, name) for name in FACTS})

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a graph that `save` wrote. It gives the same cuts as the original."""
        canonical, facts = read_stored(path)
        return cls._assembled(canonical, **facts)

    def summary(self) -> str:
        """One line on the graph's size and how it was built."""
        facts = [f"{self.n_vertices:,} vertices", f"{self.n_edges:,} edges"]
        if self.n_rows != self.n_vertices:
            facts[0] += f" for {self.n_rows:,} rows"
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
    return isinstance(data, Graph) or is_networkx(data)


def check_graph(graph: Any) -> Graph:
    """Return a `Graph` for a `Graph` or a networkx graph, and refuse anything else."""
    if not is_graph(graph):
        raise TypeError(
            f"Expected a knncut.Graph or a networkx graph; got {type(graph).__name__}. Use "
            "knncut.knn_graph(X) for points, or knncut.Graph(A) for an adjacency matrix."
        )
    return graph if isinstance(graph, Graph) else Graph(graph)
