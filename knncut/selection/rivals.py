"""Tries a lower and a higher price, since no one price suits both even and uneven classes."""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from knncut.runtime.arrays import Integers
from knncut.selection.components import SMALL_SHARE
from knncut.selection.separation import quick_separations
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

_RIVAL_PRICES = 0.45, 2.2
# In fewer dimensions, valleys are so cheap beside slices that the price hardly matters.
_MIN_DIMENSION = 4
# These are in logarithms of separation. No cluster counts for more than clearly apart, and a rival
# must win by a margin.
_CLIP, _MARGIN = (-2.0, 1.5), 0.1
# Small clusters stand apart more easily, so among many clusters uneven sizes count against a cut.
_UNEVEN_COST = 0.6
# A rival that makes this share more of the clusters small ones has only picked off clumps.
_MORE_SMALL = 0.1


def challenge(problem: Problem, labels: Integers, dimension: float, settings: Settings) -> Integers:
    """The labels, or those of a quick cut at another price if its clusters stand further apart."""
    if dimension < _MIN_DIMENSION or (bar := _merit(problem, labels) + _MARGIN) >= _CLIP[1]:
        return labels
    most_small = _share_small(problem, labels) + _MORE_SMALL

    def rival(multiple: float) -> tuple[float, Integers]:
        varied = problem.varied(price=multiple * problem.price)
        found = solve_multilevel(varied, replace(settings, effort="fast"))
        picks_clumps = _share_small(problem, found) > most_small
        return -np.inf if picks_clumps else _merit(problem, found), found

    rivals = settings.workers.map(rival, _RIVAL_PRICES)
    return max((bar, labels), *rivals, key=lambda rated: rated[0])[1]


def _share_small(problem: Problem, labels: Integers) -> float:
    masses = np.bincount(labels, problem.mass)
    return float(np.mean(masses < SMALL_SHARE * masses.mean()))


def _merit(problem: Problem, labels: Integers) -> float:
    level, n_clusters = problem.level, problem.n_clusters
    found = quick_separations(level, level.edge_weight, labels)
    shares = np.bincount(labels, level.mass) / level.mass.sum()
    unevenness = np.log(n_clusters) - entr(shares).sum()
    apart = np.log(found.clip(*np.exp(_CLIP))).mean()
    return apart - _UNEVEN_COST * np.log(n_clusters / 2) * unevenness
