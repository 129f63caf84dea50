"""The picture of a scan over numbers of clusters."""

from typing import TYPE_CHECKING

import numpy as np

from knncut.plot import canvas
from knncut.runtime.checks import check_choice
from knncut.scans import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = {"evidence": "evidence", "values": "value of the cut", "stability": "stability"}
_LINEAR_UP_TO = 30


def scan(found: Scan, show: str = "evidence", *, ax: "Axes | None" = None) -> "Axes":
    """Draw a scan against the number of clusters, and mark the number that it chose.

    Parameters
    ----------
    found : Scan
        From `knncut.scan`.
    show : {"evidence", "values", "stability"}
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> found = knncut.scan(networkx.ring_of_cliques(3, 10), counts=range(1, 6))
    >>> knncut.plot.scan(found).get_title()
    'The data shows 3 clusters'
    """
    if not isinstance(found, Scan):
        raise TypeError(f"Expected the result of knncut.scan; got {type(found).__name__}.")
    check_choice("show", show, _SHOWN)
    ax, heights = canvas.axes(ax), getattr(found, show)
    ax.plot(found.counts, heights, "o-", color=canvas.INK, markersize=4, linewidth=1.3)
    ax.plot(found.best, heights[found.counts == found.best], "o", color=canvas.ACCENT, markersize=9)
    ax.set(xlabel="clusters", ylabel=_SHOWN[show])
    if found.counts[-1] > _LINEAR_UP_TO:
        ticks = np.outer([1, 10, 100, 1000], [1, 2, 5]).ravel()
        ticks = ticks[(ticks >= found.counts[0]) & (ticks <= found.counts[-1])]
        ax.set_xscale("log")
        ax.set_xticks(ticks, map(str, ticks))
    else:
        ax.locator_params("x", integer=True)
    if show == "evidence":
        ax.axhline(0, color=canvas.FAINT, linewidth=1, zorder=1)
        ax.set_title(found.verdict.split(":")[0].rstrip("."))
    if show == "stability":
        ax.set_ylim(min(0, heights.min()), 1.05)
    canvas.tidy(ax)
    return ax
