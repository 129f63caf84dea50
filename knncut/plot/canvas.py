"""Axes, colours, and the drawing of points and edges at any scale."""

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from knncut.graph.graph import Graph
from knncut.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, FAINT, ACCENT = "#22303c", "#9aa7b1", "#d1103a"

# Okabe and Ito's colours for colour-blind readers come first. None is the red of a cut edge.
_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#6f4cb0", "#8c5a2b", "#a6c639", "#1b4f5a", "#f2a985"),
)
_MAX_POINTS = 100_000
_MIN_POINTS_PER_GROUP = 100
_MANY_POINTS = 5000
_MAX_BATCHES, _MAX_LAYERS = 256, 16
_MAX_EDGES = 3000


def new_figure(size: tuple[float, float] = (7, 5)) -> "Figure":
    """A figure of pyplot's, so that a notebook or `pyplot.show` displays it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib.") from error
    return pyplot.figure(figsize=size, layout="constrained")


def axes(ax: "Axes | None") -> "Axes":
    """The given axes, or those of a new figure."""
    return new_figure().subplots() if ax is None else ax


def plain(text: str, width: int = 28) -> str:
    """A user's text on one short line, escaped so that matplotlib takes none for mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return (line if len(line) <= width else f"{line[: width - 1]}…").replace("$", r"\$")


def colors(n_clusters: int) -> Floats:
    """The colours of the clusters in every plot.

    Parameters
    ----------
    n_clusters : int

    Returns
    -------
    ndarray of shape (n_clusters + 1, 3)
        An RGB row for each cluster, and a last, grey one for the label -1.

    Examples
    --------
    >>> import knncut
    >>> knncut.plot.colors(2)[[0, 1, 1, -1]].shape
    (4, 3)
    """
    from matplotlib.colors import hsv_to_rgb, to_rgba_array

    # Steps of the golden angle keep successive hues far apart.
    steps = np.arange(max(0, n_clusters - len(_PALETTE)))
    hues = 0.08 + 0.8 * ((0.95 + 0.618 * steps) % 1)
    more = np.column_stack([hues, 0.45 + 0.2 * (steps % 3), 0.9 - 0.25 * (steps % 2)])
    named = to_rgba_array([*_PALETTE[:n_clusters], FAINT])[:, :3]
    return np.vstack([named[:-1], hsv_to_rgb(more), named[-1:]])


def shown_rows(groups: Integers) -> Integers:
    """The rows to draw, shuffled: all of them, or a sample in which no group is lost."""
    sizes = np.bincount(groups + 1)[groups + 1]
    chance = np.maximum(_MAX_POINTS / len(groups), _MIN_POINTS_PER_GROUP / sizes)
    generator = np.random.default_rng(0)
    return generator.permutation(np.flatnonzero(generator.random(len(groups)) < chance))


def draw_points(ax: "Axes", places: Floats, **style: Any) -> Any:
    """Scatter the places, with marks whose size suits their number and the axes."""
    square_inches = ax.bbox.width * ax.bbox.height / ax.figure.dpi**2
    area = np.clip(square_inches * 60 / len(places) ** 0.62, 0.6, 110)
    are_many = len(places) > _MANY_POINTS
    style = {"s": area, "linewidths": 0, "zorder": 2, "rasterized": are_many, **style}
    marks = ax.scatter(places[:, 0], places[:, 1], **style)
    if are_many and all(np.ndim(value) == 0 for name, value in style.items() if name != "c"):
        marks.draw = partial(_draw_by_color, marks)  # type: ignore[method-assign]
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return marks


def _draw_by_color(marks: Any, renderer: Any) -> None:
    """Draw marks of one colour together, which matplotlib does twenty times faster."""
    marks.update_scalarmappable()
    places = np.asarray(marks.get_offsets())
    faces = np.broadcast_to(marks.get_facecolor(), (len(places), 4))
    codes = np.ascontiguousarray(faces * 255, np.uint8).view(np.uint32).ravel()
    palette, color = np.unique(codes, return_inverse=True)
    # The colours take turns in several layers, so that the last does not hide all the others.
    n_layers = np.clip(_MAX_BATCHES // len(palette), 1, _MAX_LAYERS)
    batch = np.arange(len(places)) * n_layers // len(places) * len(palette) + color
    batches = np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])
    stamp = copy(marks)
    stamp.set_array(None)
    for rows in sorted(filter(len, batches), key=lambda rows: rows[0]):
        stamp.set_offsets(places[rows])
        stamp.set_facecolor(faces[rows[0]])
        type(marks).draw(stamp, renderer)


def edge_rows(graph: Graph, labels: Integers | None = None) -> Integers:
    """A pair of rows for each edge, or for each edge between two clusters."""
    edges, row_of_vertex = graph.canonical.edges, graph.canonical.rows.first_row
    key = row_of_vertex if labels is None else labels[row_of_vertex]
    key = (key + 1).astype(np.min_scalar_type(key.max() + 1))  # small keys stay in the cache
    wanted = np.flatnonzero(np.repeat(key, np.diff(edges.indptr)) < key[edges.indices])
    first = np.searchsorted(edges.indptr, wanted, side="right") - 1
    return row_of_vertex[np.column_stack([first, edges.indices[wanted]])]


def draw_edges(ax: "Axes", places: Floats, pairs: Integers, ink: float, **style: Any) -> None:
    """Draw the edges, or a sample of them, faded if together they are over `ink` pictures long."""
    from matplotlib.collections import LineCollection

    segments = places[np.random.default_rng(0).permutation(pairs)[:_MAX_EDGES]]
    length = np.hypot(*(segments[:, 0] - segments[:, 1]).T).sum()
    allowed = ink * np.ptp(places, axis=0).max()
    strength = (allowed / length) ** 0.5 if length > allowed else 1.0
    style = {"alpha": max(0.03, strength**1.5), "capstyle": "round", **style}
    if strength < 1:
        style["zorder"] = min(style["zorder"], 1.5)
    style["linewidths"] *= max(0.4, strength)
    ax.add_collection(LineCollection(list(segments), **style), autolim=False)


def draw_small_graph(ax: "Axes", graph: Graph, places: Floats) -> None:
    """Draw all the edges faintly, if they are few enough to tell apart."""
    if graph.n_edges <= _MAX_EDGES:
        draw_edges(ax, places, edge_rows(graph), 60, colors=FAINT, linewidths=0.5, zorder=1)


def tidy(ax: "Axes") -> None:
    """Strip a chart to its two axes."""
    ax.spines[["top", "right"]].set_visible(False)
