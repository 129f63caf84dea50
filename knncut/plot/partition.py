"""Pictures of a partition."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.plot import canvas
from knncut.plot.embedding import layout
from knncut.results.cut import Cut
from knncut.results.membership import confidence
from knncut.runtime.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_ROWS = 500


def clusters(
    cut: Any, X: Any = None, *, ax: "Axes | None" = None, cut_edges: bool = True, **style: Any
) -> "Axes":
    """Draw the rows in the colours of their clusters, and the edges between clusters in red.

    Past 100,000 rows or 3,000 cut edges a random sample is drawn, which keeps small clusters.

    Parameters
    ----------
    cut : Cut, or a fitted CutClustering
    X : points of shape (n_rows, n_columns), optional
        The data, or any coordinates to draw it at; see `layout`. Without it the graph is laid out.
    ax : matplotlib Axes, optional
        By default, those of a new figure.
    cut_edges : bool
        Whether to mark the cut.
    **style
        Passed to `Axes.scatter`, as in `s=4`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> ax = knncut.plot.clusters(knncut.balanced_cut(networkx.barbell_graph(5, 0)))
    >>> ax.get_title()
    '2 clusters, conductance value 0.0476'
    """
    cut = check_cut(cut)
    places = layout(cut.graph, X)
    ax = canvas.axes(ax)
    rows = canvas.shown_rows(cut.labels)
    style = {"c": canvas.colors(cut.n_clusters)[cut.labels[rows]], **style}
    canvas.draw_points(ax, places[rows], **style)
    canvas.draw_small_graph(ax, cut.graph, places)
    if cut_edges:
        pairs = canvas.edge_rows(cut.graph, cut.labels)
        # Among many rows the edges are short, and the marks would hide them.
        layer = 3 if len(rows) > _FEW_ROWS else 1.5
        canvas.draw_edges(ax, places, pairs, 5, colors=canvas.ACCENT, linewidths=1.6, zorder=layer)
    count = "1 cluster" if cut.n_clusters == 1 else f"{cut.n_clusters:,} clusters"
    ax.set_title(f"{count}, {cut.objective} value {cut.value:.3g}")
    return ax


def uncertainty(model: Any, X: Any = None, *, ax: "Axes | None" = None, **style: Any) -> "Axes":
    """Colour the rows by how doubtful their labels are, the most doubtful on top.

    Parameters
    ----------
    model : Cut, a fitted CutClustering, or a fitted classifier of this package
        For a cut the colour is 1 - `CutClustering.confidence_`, and for a classifier 1 - the
        probability of the likeliest class.
    X, ax, **style
        See `clusters`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> knncut.plot.uncertainty(knncut.cheeger(networkx.barbell_graph(5, 2))).get_title()
    'Uncertainty'
    """
    from matplotlib.colors import LinearSegmentedColormap

    if hasattr(model, "label_distributions_"):
        graph, doubt = model.graph_, 1 - model.label_distributions_.max(axis=1)
    else:
        cut = check_cut(model)
        graph, doubt = cut.graph, 1 - confidence(cut.graph.canonical, cut.labels, cut.fragments)
    ramp = LinearSegmentedColormap.from_list("doubt", ["#c9d2d9", "#e69f00", canvas.ACCENT])
    style = {"cmap": ramp, "vmin": 0, "vmax": max(doubt.max(), 0.1), **style}
    ax = shade(graph, X, doubt, ax, style, highest_on_top=True)
    ax.set_title("Uncertainty")
    return ax


def shade(
    graph: Graph,
    X: Any,
    values: Floats,
    ax: "Axes | None",
    style: dict[str, Any],
    highest_on_top: bool = False,
) -> "Axes":
    """Draw the rows in the colours of a function, with a colour bar. NaN is left out."""
    places, ax = layout(graph, X), canvas.axes(ax)
    rows = canvas.shown_rows(np.zeros(graph.n_rows, dtype=np.int32))
    if highest_on_top:
        rows = rows[np.argsort(values[rows])]
    marks = canvas.draw_points(ax, places[rows], c=values[rows], **style)
    canvas.draw_small_graph(ax, graph, places)
    ax.figure.colorbar(marks, ax=ax, shrink=0.7, aspect=25)
    return ax


def check_cut(cut: Any) -> Cut:
    """The `Cut` itself, or that of a fitted estimator."""
    found = getattr(cut, "cut_", cut)
    if not isinstance(found, Cut):
        raise TypeError(
            f"Expected a knncut.Cut or a fitted CutClustering first; got {type(cut).__name__}."
        )
    return found
