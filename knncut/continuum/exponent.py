"""Measures how a graph's total variation depends on the density."""

from typing import Any

import numpy as np

from knncut.datasets.distribution import Distribution, check_distribution
from knncut.graph.graph import Graph, check_graph

_BINS = 10
_MIN_DENSITY_RATIO = 1.01


def density_exponent(distribution: Distribution, X: Any, graph: Graph) -> float:
    """Fit γ in: graph total variation per unit volume ∝ ρ^γ.

    Theory gives 1 - 1/d for a k-NN graph and 2 for an ε-graph. The variation is that of the
    coordinate functions, averaged over points of similar density. A boundary biases the fit, so
    measure on a torus or a sphere.

    Parameters
    ----------
    distribution : Distribution
        Its density must vary.
    X : array of shape (n_rows, n_columns)
        A sample of it.
    graph : Graph
        Any graph on the rows of X.

    Returns
    -------
    float
        The exponent γ.

    Examples
    --------
    >>> import knncut
    >>> torus = knncut.datasets.torus(2)
    >>> X = torus.sample(20_000)
    >>> graph = knncut.knn_graph(X, 30, weights="binary", period=torus.period)
    >>> round(knncut.continuum.density_exponent(torus, X, graph), 1)
    0.5
    """
    check_distribution(distribution)
    points, graph = distribution.check_points(X), check_graph(graph)
    if not len(points) == graph.n_rows == graph.n_vertices >= _BINS:
        raise ValueError(
            f"The graph needs a vertex for each row of X, and at least {_BINS}; it has "
            f"{graph.n_vertices:,} for {len(points):,}."
        )
    points = points[np.argsort(graph.canonical.rows.vertex_of_row)]
    density = distribution.density(points)
    if density.min() == 0:
        raise ValueError("X has points outside the distribution's domain.")
    bins = np.array_split(np.argsort(density), _BINS)
    if density[bins[-1]].mean() < _MIN_DENSITY_RATIO * density[bins[0]].mean():
        raise ValueError("The density is nearly constant, so no exponent can be fitted.")

    edges = graph.canonical.edges.tocoo()
    variation = np.zeros(len(points))
    for axis, column in enumerate(points.T):
        jumps = np.abs(column[edges.row] - column[edges.col])
        if distribution.period is not None:
            jumps = np.minimum(jumps, distribution.period[axis] - jumps)
        variation += np.bincount(edges.row, edges.data * jumps, len(points))
    per_point = np.array([variation[members].mean() for members in bins])
    if not per_point.all():
        raise ValueError("The graph has no edges at some densities. Use a larger radius.")
    log_density = [np.log(density[members]).mean() for members in bins]
    # A unit of volume holds points in proportion to ρ, which adds 1.
    return float(1 + np.polyfit(log_density, np.log(per_point), 1)[0])
