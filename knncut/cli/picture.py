"""Saves the picture that --plot asks for."""

from pathlib import Path
from typing import Any

from knncut.runtime.atomic import replacing
from knncut.selection.cut import Cut

_MAX_LEGEND_ENTRIES = 20


def draw(cut: Cut, points: Any, path: Path) -> None:
    """Draw the clusters, with a key from each colour to its number in the output."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    from knncut.plot import canvas, clusters

    # A bare figure needs no screen, and no choice of backend.
    figure = Figure(figsize=(8, 6), layout="constrained")
    clusters(cut, points, ax=figure.subplots())
    if cut.n_clusters <= _MAX_LEGEND_ENTRIES:
        colors = canvas.colors(cut.n_clusters)
        key = [Patch(color=colors[label], label=str(label)) for label in range(cut.n_clusters)]
        figure.legend(handles=key, title="cluster", loc="outside right center", frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)
