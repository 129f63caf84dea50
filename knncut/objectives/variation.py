"""Total variation of a function on a graph."""

from typing import Any, Literal

import numpy as np

from knncut.graph.edges import weigh_copies
from knncut.graph.graph import Graph, check_graph
from knncut.graph.per_row import vertex_function
from knncut.objectives.kernels import list_jumps, sum_jumps
from knncut.points.metrics import radius_as_length
from knncut.runtime.checks import check_number


def total_variation(graph: Any, u: Any, p: float = 1) -> float:
    """The sum of w_ij |u_i - u_j|^p, each edge counted once.

    Parameters
    ----------
    graph : Graph or networkx graph
    u : array of shape (n_rows,), or a mapping from node to value
    p : positive float

    Returns
    -------
    float

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.total_variation(networkx.path_graph(3), [0, 1, 3], p=2)
    5.0
    """
    p, graph = check_number("p", p), check_graph(graph)
    edges, values = graph.canonical.edges, vertex_function(graph, u)
    if p in (1, 2):
        return sum_jumps(edges.indptr, edges.indices, edges.data, values, p == 2)
    # NumPy's powers are vectorised, and a kernel's are not.
    listed = np.empty((2, graph.n_edges + 1))
    n_listed = list_jumps(edges.indptr, edges.indices, edges.data, values, listed)
    jumps, weights = listed[:, :n_listed]
    return float(np.einsum("i,i", weights, np.power(jumps, p, out=jumps)))


def gtv(graph: Any, u: Any, dim: float | Literal["auto"] | None = None) -> float:
    """Graph total variation, scaled so that it converges as the sample grows.

    It is the sum of w_ij |u_i - u_j| over ordered pairs, divided by n² ε^(d+1). Here n counts the
    distinct points, and ε is (k/n)^(1/d) on a k-NN graph or the radius on an ε-graph.

    Parameters
    ----------
    graph : Graph
        From `knn_graph` or `epsilon_graph`.
    u : array of shape (n_rows,)
    dim : positive float or "auto", optional
        The intrinsic dimension d of the data; by default, its number of columns. "auto" is
        `graph.intrinsic_dim`, rounded to a whole number.

    Returns
    -------
    float

    References
    ----------
    N. García Trillos, "Variational limits of k-NN graph-based functionals on data clouds", SIAM
    Journal on Mathematics of Data Science 1(1), 2019.

    Examples
    --------
    >>> import knncut
    >>> graph = knncut.epsilon_graph([[0.0], [0.5], [1.0], [1.5]], 0.5)
    >>> knncut.gtv(graph, [0, 0, 1, 1])
    0.5
    """
    graph = check_graph(graph)
    if (geometry := graph.canonical.geometry) is None:
        raise ValueError(
            "gtv needs a graph built from points, since its scale depends on k or the radius. "
            "For any other graph, use knncut.total_variation."
        )
    dim = _check_dim(graph, graph.dim if dim is None else dim)
    if geometry.weights == "gaussian" and geometry.has_lengths:
        # The limit is that of the distinct points, so the weight that copies add is taken out.
        graph = graph.with_edges(
            weigh_copies(graph.canonical.edges, 1 / graph.canonical.rows.copies)
        )
    variation, n_points = total_variation(graph, u), graph.n_vertices
    if variation == 0:
        return 0.0
    if graph.k is None:
        length = radius_as_length(graph.radius or 0, graph.metric)
    else:
        length = (graph.k / n_points) ** (1 / dim)
    with np.errstate(over="ignore", under="ignore"):
        scaled = float(2 * variation / n_points**2 * np.float64(length) ** -(dim + 1))
    if not 0 < scaled < np.inf:
        raise ValueError(
            f"The scale radius^(dim + 1) is out of range at dim={dim}. Pass the data's intrinsic "
            "dimension as dim."
        )
    return scaled


def _check_dim(graph: Graph, dim: Any) -> float:
    if dim is None:
        raise ValueError("Distances have no columns to count, so pass dim, or dim='auto'.")
    if isinstance(dim, str) and dim == "auto":
        if graph.intrinsic_dim is None:
            raise ValueError(
                "dim='auto' needs a k-NN graph whose neighbours lie at different distances. "
                "Pass a number, such as round(knncut.knn_graph(X, 10).intrinsic_dim)."
            )
        return max(1, round(graph.intrinsic_dim))
    return check_number("dim", dim)
