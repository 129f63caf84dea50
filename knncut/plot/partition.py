"""Pictures of a partition."""

from typing import TYPE_CHECKING, Any

from knncut.cuts.result import Cut
from knncut.plot import canvas
from knncut.plot.embedding import layout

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


def check_cut(cut: Any) -> Cut:
    """The `Cut` itself, or that of a fitted estimator."""
    found = getattr(cut, "cut_", cut)
    if not isinstance(found, Cut):
        raise TypeError(
            f"Expected a knncut.Cut or a fitted CutClustering first; got {type(cut).__name__}."
        )
    return found
