"""Pictures of the function that a relaxation rounds to a cut."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knncut.objectives.objective import OBJECTIVES
from knncut.plot import canvas
from knncut.plot.partition import check_cut, shade
from knncut.results.cut import Cut
from knncut.runtime.arrays import Floats
from knncut.selection.components import without
from knncut.solvers.problem import Problem
from knncut.solvers.sweep import ClusterPair

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def relaxed(
    cut: Any, X: Any = None, *, column: int = 0, ax: "Axes | None" = None, **style: Any
) -> "Axes":
    """Colour the rows by the function that `method="tv"` or `"spectral"` rounded.

    Parameters
    ----------
    cut, X, ax, **style
        See `clusters`.
    column : int
        Which of the functions of a cut into more than two clusters.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> cut = knncut.cheeger(networkx.barbell_graph(5, 2), method="spectral")
    >>> knncut.plot.relaxed(cut).get_title()
    'Relaxed function (spectral)'
    """
    from matplotlib.colors import LinearSegmentedColormap

    cut = check_cut(cut)
    first, second, _ = canvas.colors(2)
    ramp = LinearSegmentedColormap.from_list("sides", [first, (0.8, 0.8, 0.8), second])
    ax = shade(cut.graph, X, _function(cut, column), ax, {"cmap": ramp, **style})
    ax.set_title(f"Relaxed function ({cut.method})")
    return ax


def sweep(cut: Any, *, column: int = 0, ax: "Axes | None" = None, **style: Any) -> "Axes":
    """Draw the value of every cut in two at a level of the relaxed function, and mark the best.

    One deep dip is a clear cut; a flat curve means that many cuts are about as good.

    Parameters
    ----------
    cut, column, ax
        See `relaxed`.
    **style
        Passed to `Axes.plot`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import knncut, networkx
    >>> cut = knncut.cheeger(networkx.barbell_graph(5, 0), method="spectral")
    >>> float(knncut.plot.sweep(cut).lines[0].get_ydata().min())
    0.2
    """
    cut = check_cut(cut)
    canonical, objective = cut.graph.canonical, OBJECTIVES[cut.objective]
    function = canonical.rows.to_vertices(_function(cut, column))
    fragments = np.isnan(function)
    copies = canonical.rows.copies[~fragments]
    problem = Problem(without(canonical.edges, fragments), copies, objective, 2, cut.min_size)
    levels = ClusterPair(problem).sweep(function[~fragments])
    share = np.cumsum(copies[levels.order])[:-1] / copies.sum()
    values = levels.cost * objective.factor(copies.sum(), 2)

    ax = canvas.axes(ax)
    ax.plot(share, values, **{"color": canvas.INK, "linewidth": 1.5, **style})
    if levels.best is not None:
        best = share[levels.best], values[levels.best]
        ax.plot(*best, "o", color=canvas.ACCENT, markersize=8)
        ax.annotate(f"{best[1]:.3g}", best, (9, 0), textcoords="offset points", va="center")
    ax.set(xlabel="share of the rows above the level", ylabel=f"{cut.objective} value", xlim=(0, 1))
    ax.set(title="Sweep over its levels", yscale="log" if values.min() > 0 else "linear")
    canvas.tidy(ax)
    return ax


def _function(cut: Cut, column: int) -> Floats:
    if cut.relaxed is None:
        raise ValueError(
            'This cut has no relaxed function. Only method="tv" and method="spectral" make one, '
            "and not when whole components are the clusters."
        )
    functions = cut.relaxed.reshape(len(cut.relaxed), -1)
    if column not in range(functions.shape[1]):
        raise ValueError(f"column must be from 0 to {functions.shape[1] - 1}; got {column!r}.")
    return functions[:, column]
