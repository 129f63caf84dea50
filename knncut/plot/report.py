"""One figure that tells a newcomer where the clusters lie and what each is like."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from knncut.description import Description, column_names, describe
from knncut.plot import canvas
from knncut.plot.axis_choice import Axis, choose_axes
from knncut.plot.embedding import layout
from knncut.plot.partition import check_cut
from knncut.points.frames import is_frame
from knncut.points.scale import column_scale
from knncut.results.cut import Cut
from knncut.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Of more columns than this, no two tell enough, and the graph is drawn instead.
_MAX_AXIS_COLUMNS = 30
_MAX_CLUSTERS, _MAX_FEATURES = 40, 12
_FULL_EFFECT, _FAR_SCORE = 2.5, 9


def overview(
    cut: Any,
    X: Any = None,
    *,
    names: Sequence[str] | None = None,
    labels: Any = None,
    figure: "Figure | None" = None,
) -> "Figure":
    """Draw the clusters beside a table of their sizes and of what sets each apart.

    The axes are the two columns that part the clusters best. A graph, sparse rows, or rows of over
    30 columns are laid out from the edges instead. The table has the 40 largest clusters.

    Parameters
    ----------
    cut : Cut, or a fitted CutClustering
    X, names : optional
        The data in its own units, as for `knncut.describe`. Without it, the table shows where each
        cluster's edges lead.
    labels : array of shape (n_rows,), optional
        The label of each row of X, if X has other rows than were cut.
    figure : matplotlib Figure, optional
        An empty figure, which is resized to fit. By default, a new one of pyplot's.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import knncut
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris(as_frame=True).data
    >>> figure = knncut.plot.overview(knncut.cluster(X, 3), X)
    >>> figure.get_suptitle()
    '3 clusters of 150 rows'
    """
    cut = check_cut(cut)
    labels = cut.labels if labels is None else np.asarray(labels)
    X = X if X is None or is_frame(X) or sparse.issparse(X) else np.asarray(X)
    description = None if X is None else describe(X, labels, names=names)
    clusters, sizes = np.unique(labels[labels >= 0], return_counts=True)
    listed = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLUSTERS])
    palette = canvas.colors(max(cut.n_clusters, clusters.max() + 1))

    figure = figure or canvas.new_figure()
    figure.set_size_inches(15, max(6.5, 2.2 + 0.21 * len(listed)))
    figure.set_layout_engine("constrained")
    left, right = figure.subplots(1, 2)
    if X is None or not _draw_on_columns(left, X, column_names(X, names), labels, palette):
        _draw_on_layout(left, cut, palette)
    if description is None:
        _draw_links(right, cut, clusters[listed])
    else:
        _draw_profiles(right, description, listed)
    _draw_key(right, clusters[listed], sizes[listed], len(labels), palette)

    heading = f"{len(clusters):,} cluster{'s' * (len(clusters) > 1)} of {len(labels):,} "
    heading += "nodes" if X is None else "rows"
    if n_left := np.sum(labels < 0):
        heading += f"; {n_left:,} in none (grey)"
    if len(listed) < len(clusters):
        heading += f"; the table has the {len(listed)} largest"
    figure.suptitle(heading, fontsize=15, fontweight="bold", color=canvas.INK)
    return figure


def _draw_on_columns(
    ax: "Axes", X: Any, names: Sequence[Any], labels: Integers, palette: Floats
) -> bool:
    """Scatter the rows on two columns, and say whether X has two that will do."""
    if sparse.issparse(X) or len(names) > _MAX_AXIS_COLUMNS:
        return False
    rows = canvas.shown_rows(labels)
    if not (axes := choose_axes(X, names, rows, labels[rows])):
        return False
    generator = np.random.default_rng(0)
    places = np.column_stack([axis.positions(generator) for axis in axes])
    is_known = ~np.isnan(places).any(axis=1)
    if not is_known.any():
        return False
    places, shown = places[is_known], labels[rows][is_known]
    canvas.draw_points(ax, places, c=palette[shown], alpha=0.75)
    ax.set_axis_on()
    ax.set_aspect("auto")
    for letter, axis, positions in zip("xy", axes, places.T, strict=True):
        _name_axis(ax, letter, axis, positions)
    _number_clusters(ax, places, shown, palette)
    canvas.tidy(ax)
    ax.set_title("The columns that tell them apart best" if len(names) > 2 else "", fontsize=11)
    return True


def _name_axis(ax: "Axes", letter: str, axis: Axis, positions: Floats) -> None:
    label, ticks = canvas.plain(axis.name, 60), getattr(ax, f"{letter}axis")
    low, middle, high = np.quantile(positions, [0.02, 0.5, 0.98])
    if axis.levels is not None:
        ticks.set_ticks(range(len(axis.levels)), [canvas.plain(level) for level in axis.levels])
        ticks.set_tick_params(rotation=45 * (letter == "x" and len(axis.levels) > 5))
    elif positions.min() > 0 and high > 20 * low and high - middle > 3 * (middle - low):
        ax.set(**{f"{letter}scale": "log"})
        ticks.set_major_formatter("{x:,.10g}")
        label += " (log scale)"
    else:
        centre, spread = column_scale(positions[:, None])
        near = positions[abs(positions - centre) <= _FAR_SCORE * spread]
        # A few mistyped cells would squeeze all the others into a corner.
        if 0 < (n_far := len(positions) - len(near)) <= 3:
            ax.set(**{f"{letter}lim": (near.min() - spread[0] / 2, near.max() + spread[0] / 2)})
            label += f" ({n_far} off the chart)"
    ticks.set_label_text(label)


def _draw_on_layout(ax: "Axes", cut: Cut, palette: Floats) -> None:
    places, rows = layout(cut.graph), canvas.shown_rows(cut.labels)
    canvas.draw_points(ax, places[rows], c=palette[cut.labels[rows]])
    canvas.draw_small_graph(ax, cut.graph, places)
    _number_clusters(ax, places[rows], cut.labels[rows], palette)
    ax.set_title("A map: what is linked or alike lies close together", fontsize=11)


def _number_clusters(ax: "Axes", places: Floats, labels: Integers, palette: Floats) -> None:
    """Write each number at the row nearest to the middle of its cluster, which may be a ring."""
    clusters, sizes = np.unique(labels[labels >= 0], return_counts=True)
    for cluster in clusters[np.argsort(-sizes, kind="stable")[:_MAX_CLUSTERS]]:
        own = places[labels == cluster]
        offsets = (own - np.median(own, axis=0)) / column_scale(own)[1]
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": palette[cluster], "lw": 1.5}
        size = 11 if len(clusters) <= _MAX_FEATURES else 7
        place = own[np.hypot(*offsets.T).argmin()]
        ax.annotate(str(cluster), place, ha="center", va="center", fontsize=size, bbox=box)


def _draw_profiles(ax: "Axes", description: Description, listed: Integers) -> None:
    traits, effects = description.traits(), description.effects[listed]
    if all(feature.is_term for feature in description.features):
        lines = description.lines()
        for row, place in enumerate(listed):
            ax.text(0.02, row, canvas.plain(lines[place], 70), va="center", fontsize=10)
        ax.set(xticks=[], xlim=(0, 1), ylim=(len(listed) - 0.5, -0.5))
        ax.set_title("The terms that set each apart", fontsize=11, loc="left")
        return
    # Every cluster's first trait comes before any second one; then come the strongest of the rest.
    rank = np.full(effects.shape[1], description.n_traits)
    for place in listed:
        rank[traits[place]] = np.minimum(rank[traits[place]], np.arange(len(traits[place])))
    shown = np.sort(np.lexsort((-abs(effects).max(axis=0), rank))[:_MAX_FEATURES])
    features = [description.features[place] for place in shown]
    cells = [
        [feature.format(mean) for feature, mean in zip(features, means, strict=True)]
        for means in description.means[np.ix_(listed, shown)]
    ]
    _draw_table(ax, effects[:, shown] / _FULL_EFFECT, cells, [feature.name for feature in features])
    ax.set_title("Averages: red is above the other clusters, and blue below", fontsize=11)


def _draw_links(ax: "Axes", cut: Cut, clusters: Integers) -> None:
    canonical = cut.graph.canonical
    members = canonical.rows.to_vertices(cut.labels)[:, None] == clusters
    members = sparse.csr_array(members).astype(np.float64)
    outgoing = members.T @ canonical.edges
    shares = (outgoing @ members).toarray() / np.maximum(outgoing.sum(axis=1), 1e-300)[:, None]
    is_roomy = len(clusters) <= _MAX_FEATURES
    cells = [[f"{share:.0%}" * is_roomy for share in row] for row in shares]
    _draw_table(ax, np.sqrt(shares), cells, list(map(str, clusters)))
    ax.set_xlabel("to cluster")
    ax.set_title("Where each cluster's links lead: darker is more", fontsize=11)


def _draw_table(ax: "Axes", shades: Floats, cells: list[list[str]], titles: list[str]) -> None:
    """Write the cells on colours from blue at -1 to red at 1."""
    n_rows, n_columns = shades.shape
    edges = np.arange(n_columns + 1) - 0.5, np.arange(n_rows + 1) - 0.5
    ax.pcolormesh(*edges, shades, cmap="RdBu_r", vmin=-1.2, vmax=1.2, ec="white", lw=1)
    ax.set_box_aspect(min(2, 1.1 * n_rows / n_columns) if n_rows < n_columns / 1.5 else None)
    ax.invert_yaxis()
    cell_size = 11 if max(n_rows, n_columns) <= 6 else 8.5
    for (row, column), shade in np.ndenumerate(shades):
        if text := cells[row][column]:
            ink = "white" if abs(shade) > 0.7 else canvas.INK
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=cell_size)
    is_slanted = max(map(len, titles)) > 3
    size = 10 if n_columns <= _MAX_FEATURES else 7
    ax.set_xticks(range(n_columns), map(canvas.plain, titles), fontsize=size)
    for label in ax.get_xticklabels() if is_slanted else ():
        label.set(rotation=40, ha="right", rotation_mode="anchor")


def _draw_key(ax: "Axes", clusters: Integers, sizes: Integers, total: int, palette: Floats) -> None:
    """The table's row headings, which are the legend too."""
    rows = range(len(clusters))
    headings = [
        f"cluster {cluster}: {size:,} ({size / total:.{int(size < total / 100)}%})"
        for cluster, size in zip(clusters, sizes, strict=True)
    ]
    ax.set_yticks(rows, headings)
    ax.tick_params(length=0)
    ax.tick_params("y", pad=20)
    ax.spines[:].set_visible(False)
    margin, by_row = [-0.022] * len(rows), ax.get_yaxis_transform()
    ax.scatter(margin, rows, s=90, c=palette[clusters], transform=by_row, clip_on=False)
