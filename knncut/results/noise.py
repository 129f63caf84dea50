"""Scores how far each row lies from the others, and decides which rows are noise."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import gammaincc, gammaincinv

from knncut.graph.canonical import Canonical
from knncut.graph.geometry import Geometry, last_known
from knncut.runtime.arrays import Flags, Floats, Integers

# Each of these thresholds is the lowest that flags under 3% of Gaussian groups in 2 to 100 columns.
# The first suits clusters of even density, and the second many columns.
_TIMES_TYPICAL_EXCESS = 4.3
_LOG_DENSITY_DROP = 3.7
# There is a haze if the sparse rows outnumber twice a Gaussian's by this share, and this many.
_MIN_HAZE_SHARE, _MIN_HAZE_ROWS = 0.01, 20
# A haze is about evenly dense. Past its edge, the excess varied by up to 0.63 of its mean, and that
# of a long tail, such as a log-normal's, by 0.88 or more.
_MAX_HAZE_SPREAD = 0.75
# A cluster stands alone if less than this share of its neighbours lies outside it. A patch of
# uniform background that was made a cluster had 8%.
_MAX_LEAK = 0.03
_MAX_DIMENSION = 1000


@dataclass(frozen=True, eq=False)
class Outliers:
    """Each row's `score`: its `remoteness` over the `usual` one. Above `threshold` it is noise."""

    score: Floats
    usual: Floats
    threshold: float
    is_noise: Flags

    @property
    def limits(self) -> Floats:
        """For each row, the `remoteness` above which a new point nearest to it is noise."""
        return self.usual * self.threshold


def check_noise(noise: Any) -> bool | float:
    """Return False, True, or a share above 0, and refuse anything else."""
    if isinstance(noise, bool | np.bool_):
        return bool(noise)
    if not isinstance(noise, Real) or not 0 <= float(noise) < 1:
        raise ValueError(
            f"noise must be True, False, or a share of the rows from 0 to under 1; got {noise!r}."
        )
    return float(noise) or False


def check_has_lengths(canonical: Canonical) -> Geometry:
    """The geometry, or an error if there are no distances by which to tell outliers."""
    if canonical.geometry is None or not canonical.geometry.has_lengths:
        raise ValueError(
            "Noise is told by the distances to a row's nearest neighbours, and this graph has "
            "none. Pass the points, or their distances with metric='precomputed'."
        )
    return canonical.geometry


def remoteness(lengths: Floats) -> Floats:
    """A mean of each sorted list of lengths, in which the longest count most.

    The fourth-power mean is nearly as steady as the last length, and also sees the first ones.
    An unknown length counts as the last known one, and a list with none known is infinitely remote.
    """
    last = last_known(lengths).astype(np.float64)
    ratios = np.minimum(lengths / np.where(last > 0, last, 1)[:, None], 1)
    return np.where(np.isinf(lengths[:, 0]), np.inf, last * np.mean(ratios**4, axis=1) ** 0.25)


def find_outliers(canonical: Canonical, labels: Integers, noise: bool | float = True) -> Outliers:
    """Score the rows that have these labels, and mark all the noise, or that share of the rows.

    Copies are marked together, and no cluster loses its last row.
    """
    geometry, rows = check_has_lengths(canonical), canonical.rows
    clusters = np.unique(rows.to_vertices(labels), return_inverse=True)[1]
    levels = np.log(np.minimum(remoteness(geometry.lengths), geometry.reach))
    inverse_dimension = _inverse_dimension(geometry, levels >= np.quantile(levels, 0.75))
    # Copies raise the density as nearer neighbours would.
    levels -= inverse_dimension * np.log(rows.copies / np.median(rows.copies))
    usual = _usual_levels(geometry, clusters, levels)
    excess = levels - usual

    if noise is True:
        typical = np.median(excess[excess > 0]) if excess.max() > 0 else np.inf
        threshold = min(
            _TIMES_TYPICAL_EXCESS * typical,
            _LOG_DENSITY_DROP * inverse_dimension,
            _edge_of_haze(excess, 1 / inverse_dimension),
        )
    else:
        farthest_first = np.argsort(-excess)
        weights = rows.copies[farthest_first]
        is_kept = np.cumsum(weights) - weights / 2 > noise * rows.total
        threshold = excess[farthest_first[is_kept]].max(initial=excess.min())
    least = _cluster_quantiles(excess, clusters, 0)
    is_noise = excess > np.maximum(threshold, least[clusters])
    score, usual = rows.to_rows(np.exp(excess)), rows.to_rows(np.exp(usual))
    return Outliers(score, usual, float(np.exp(threshold)), rows.to_rows(is_noise))


def _edge_of_haze(excess: Floats, dimension: float) -> float:
    """The excess past which vertices most outnumber a Gaussian's tail, or infinity without a haze.

    A thick background is denser than the far tail of a clean cluster, so only its amount tells.
    """
    levels, shape = -np.sort(-excess[excess > 0]), dimension / 2
    # A Gaussian's log density falls below its peak's by a gamma variable.
    expected = len(excess) * gammaincc(shape, gammaincinv(shape, 0.5) + dimension * levels)
    found = np.arange(len(levels))
    if not (found - 2 * expected > max(_MIN_HAZE_SHARE * len(excess), _MIN_HAZE_ROWS)).any():
        return np.inf
    edge = levels[np.argmax(found - expected)]
    beyond = levels[levels > edge] - edge
    return edge if len(beyond) and beyond.std() < _MAX_HAZE_SPREAD * beyond.mean() else np.inf


def _inverse_dimension(geometry: Geometry, vertices: Flags) -> float:
    """By Levina and Bickel's estimate. In real data it is much lower among the sparsest rows."""
    reach = geometry.reach[vertices, None]
    logs = np.log(reach / np.minimum(geometry.lengths[vertices, :-1], reach), dtype=np.float64)
    return max(logs.sum() / max(logs.size, 1), 1 / (geometry.dim or _MAX_DIMENSION))


def _usual_levels(geometry: Geometry, clusters: Integers, levels: Floats) -> Floats:
    """The median of all vertices, or that of the vertex's cluster if it is sparser and alone."""
    leaving = np.mean(clusters[geometry.neighbors] != clusters[:, None], axis=1)
    is_alone = np.bincount(clusters, leaving) < _MAX_LEAK * np.bincount(clusters)
    own = _cluster_quantiles(levels, clusters, 0.5)
    return np.maximum(np.median(levels), np.where(is_alone, own, -np.inf))[clusters]


def _cluster_quantiles(values: Floats, clusters: Integers, share: float) -> Floats:
    sizes = np.bincount(clusters)
    places = np.cumsum(sizes) - sizes + (share * sizes).astype(np.intp)
    return values[np.lexsort((values, clusters))[places]]
