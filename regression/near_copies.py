"""Turns rows that differ only by a little jitter into exact copies.

Tuning holds exact copies out together. A near copy that stayed in would give its twin's label
away, and the fit that follows every label's noise would look best.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from regression.ridge import MAX_HELD_OUT_SHARE
from regression.rows import Rows, Source
from regression.sample import Sample, Sampler

_PROBES = 64
_MIN_PAIRS = 24
# Points that fill even one dimension have 3 times as many neighbours in 3 times the radius.
_GAP = 3
_MAX_GROWTH = 1.5
_MAX_DISAGREEMENT = 0.1  # as a share of that between any two rows
_MAX_CANDIDATES = 1 << 17


@dataclass(frozen=True)
class _Snap:
    """Moves each point to the nearest anchor, if one is within `radius` in units of `scale`."""

    anchors: np.ndarray
    scale: np.ndarray
    radius: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.anchors / self.scale)

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distance, anchor = self.tree.query(points / self.scale, distance_upper_bound=self.radius)
        return np.isfinite(distance), anchor

    def __call__(self, rows: Rows) -> Rows:
        is_near, anchor = self.nearest(rows.points)
        points = rows.points.copy()
        points[is_near] = self.anchors[anchor[is_near]]
        return replace(rows, points=points)


def merge_near_copies(source: Source, sample: Sample) -> Source:
    """Return `source` with its near copies made equal, or itself if the sample shows none."""
    # Outliers must not set a column's scale, or real differences in it would pass for jitter.
    least, low, high, most = np.quantile(sample.points, [0, 0.05, 0.95, 1], axis=0)
    scale = np.select([low < high, least < most], [high - low, most - least], 1)
    radius = _copy_radius((sample.points - sample.points[0]) / scale, sample.counts.argmax(axis=0))
    if radius is None:
        return source
    sampler = Sampler(_MAX_CANDIDATES)
    candidates = sampler(source.reduce(sampler.thin, sampler.join)).points
    # In batches that double, so that a point with many copies is covered before most are seen.
    snap = _Snap(candidates[:1], scale, radius)
    for start in 2 ** np.arange(len(candidates).bit_length()):
        batch = candidates[start : 2 * start]
        batch = batch[~snap.nearest(batch)[0]]
        later = KDTree(batch / scale).query_pairs(radius, output_type="ndarray")[:, 1]
        snap = replace(snap, anchors=np.r_[snap.anchors, np.delete(batch, later, axis=0)])
    return source.map(snap)


def _copy_radius(points: np.ndarray, labels: np.ndarray) -> float | None:
    """A distance with pairs of one label below it, and a wide band of almost no pairs around it."""
    distances = cdist(points[:_PROBES], points)
    np.fill_diagonal(distances, np.inf)
    # A larger group than could be held out is a cluster, where new rows will land too.
    n_close = int(MAX_HELD_OUT_SHARE * _MAX_GROWTH * distances.size)
    if n_close <= _MIN_PAIRS:
        return None
    limit = np.partition(distances, n_close, axis=None)[n_close]
    probe, other = np.nonzero(distances < limit)
    close = distances[probe, other]
    radii = np.sort(close)
    growth = np.searchsorted(radii, _GAP * radii, "right") / np.arange(1, len(radii) + 1)
    growth[:_MIN_PAIRS] = growth[_GAP * radii >= limit] = np.inf
    if growth.min(initial=np.inf) > _MAX_GROWTH:
        return None
    radius = np.sqrt(_GAP) * radii[growth.argmin()]
    disagreement = np.mean((labels[probe] != labels[other])[close <= radius])
    by_chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return radius if disagreement <= _MAX_DISAGREEMENT * by_chance else None
