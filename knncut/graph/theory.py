"""The two numbers that the continuum limit asks of a sample: its k and its dimension."""

import math

import numpy as np

from knncut.runtime.arrays import Floats
from knncut.runtime.checks import check_count

_SAMPLED_POINTS = 4096
# Nearer neighbours see less of the data's curvature and boundary.
_NEIGHBORS_USED = 10


def theory_k(n_points: int) -> int:
    """The k that `k="theory"` stands for: (ln n)² / 2, rounded up.

    Cuts converge if log n ≪ k ≪ n, and in two dimensions if (log n)^(3/2) ≪ k ≪ n. This rule
    meets both, so the data's dimension need not be known.

    Parameters
    ----------
    n_points : int

    Returns
    -------
    int

    Examples
    --------
    >>> from knncut.continuum import theory_k
    >>> [theory_k(n) for n in (100, 10_000, 1_000_000)]
    [11, 43, 96]
    """
    return max(1, math.ceil(math.log(check_count("n_points", n_points)) ** 2 / 2))


def estimate_dimension(distances: Floats) -> float | None:
    """The intrinsic dimension, from each point's sorted distances; None if they cannot tell.

    In d dimensions, log(r / s) has mean 1 / d for a point at distance s in a ball of radius r.
    This is the maximum-likelihood estimate of Levina and Bickel (NIPS 2004), pooled over points.
    """
    sample = distances[:: 1 + len(distances) // _SAMPLED_POINTS, :_NEIGHBORS_USED]
    logs = np.log(sample[(sample[:, 0] > 0) & (sample[:, -1] < np.inf)])
    gaps = logs[:, -1:] - logs[:, :-1]
    return float(1 / gaps.mean()) if gaps.any() else None
