"""The choice of basis, scaling and size for a direct solve, by small fits to a sample."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regression.bases import Basis, CosineCross, MaternLandmarks
from regression.ridge import RidgeFit
from regression.rows import Source
from regression.sample import Sample
from regression.scaling import CubeMap
from regression.scores import best_share
from regression.threads import spread

_TRIAL_SIZE = 96
_CHECK_SIZE = 250
_MIN_FINAL_SIZE = 160
_MAX_SECOND_SIZE = 500
_FUNCTIONS_PER_FREEDOM = 2
_CROWDED = 0.7  # a fit that uses this share of its functions may need many more
_FULL = 0.9  # a fit that uses this share says little about how a larger one should be tuned
# Classes count as separable where a trial makes under this share of a constant guess's mistakes.
_SEPARABLE = 0.1
# Their size is this times √(features × classes), and at least the minimum. On five Gaussian
# classes in ten features, more than 500 functions gained nothing.
_SEPARABLE_SIZE_FACTOR = 70
_MIN_SEPARABLE_SIZE = 500
_SOLVED = 0.002  # under this share, too few mistakes are left to tune a larger fit on
_MIN_SHARE = 1 / 8
_MAX_CROSS_FEATURES = 100
_LENGTH_STEP = 3.0
_STRETCH_STEPS = 3
_STRETCH_LOSS_RATIO = 0.995
_POINTS_PER_OBLIQUE_FEATURE = 50
_PROBES = 128


@dataclass(frozen=True)
class _Trial:
    """A basis of at most `size` functions, on the pilot's points as `to_cube` maps them."""

    pilot: Sample
    to_cube: CubeMap
    coordinates: np.ndarray
    family: Any
    size: int
    settings: dict[str, Any] = field(default_factory=dict)

    def basis(self, coordinates: np.ndarray, size: int) -> Basis:
        return self.family(coordinates, size, **self.settings)

    @cached_property
    def fit(self) -> RidgeFit:
        basis = self.basis(self.coordinates, self.size)
        return RidgeFit(self.to_cube, basis, self.pilot, self.coordinates)

    def loss(self) -> float:
        return self.fit.loss

    def varied(self, **settings: Any) -> "_Trial":
        return replace(self, settings=self.settings | settings)

    def enlarged(self) -> "_Trial":
        return self if self.size == _CHECK_SIZE else replace(self, size=_CHECK_SIZE)

    @property
    def share_used(self) -> float:
        return self.fit.degrees_of_freedom / self.fit.basis.size

    @property
    def is_solved(self) -> bool:
        """Whether to stop tuning here. A table no larger than the pilot is cheap to tune fully."""
        return not self.pilot.is_complete and self.fit.held_out.relative_mistakes() < _SOLVED

    def wanted_size(self, population: float) -> int:
        """The final size: a multiple of the degrees of freedom, extrapolated to all the rows."""
        # A trial that uses nearly all of its functions underestimates the degrees of freedom.
        freedom = self.fit.degrees_of_freedom / max(1 - self.share_used**2, 0.01)
        growth = (population / len(self.pilot)) ** (1 / 3)
        size = max(_FUNCTIONS_PER_FREEDOM * freedom * growth, _MIN_FINAL_SIZE)
        # Without noise, squared error keeps falling with the size, though few labels change. A row
        # costs size², which is then kept in proportion to features × classes, as for boosting.
        if self.is_solved:
            size = min(size, _CHECK_SIZE)
        elif self.fit.held_out.relative_mistakes() < _SEPARABLE:
            width = len(self.coordinates) * len(self.pilot.counts)
            size = min(size, max(_SEPARABLE_SIZE_FACTOR * width**0.5, _MIN_SEPARABLE_SIZE))
        return int(size)


def fit_finalists(
    source: Source, sample: Sample, pilot: Sample, maps: list[CubeMap], choice: str
) -> list[RidgeFit]:
    """Find the best cross and the best kernel, then fit the winner, or both if a blend gains."""
    n_features = pilot.points.shape[1]
    few_features = n_features <= _MAX_CROSS_FEATURES
    mapped = [(to_cube, to_cube(pilot.points)) for to_cube in maps]

    def best_map(family: Any, size: int) -> _Trial:
        return min((_Trial(pilot, *one, family, size) for one in mapped), key=_Trial.loss)

    leaders = []
    if choice == "cross" or (choice == "auto" and few_features):
        has_pairs = n_features * (n_features + 3) // 2 <= _TRIAL_SIZE
        leaders.append(best_map(CosineCross, _TRIAL_SIZE if has_pairs else _CHECK_SIZE))
    if choice != "cross":
        kernel = best_map(MaternLandmarks, _TRIAL_SIZE)
        kernel = kernel.enlarged() if kernel.share_used > _FULL else kernel
        kernel = _tune_length(kernel, _LENGTH_STEP, 1 / _LENGTH_STEP)
        may_gain = few_features and not kernel.is_solved
        leaders.append(_tune_stretch(kernel, leaders) if may_gain else kernel)

    if min(leaders, key=_Trial.loss).share_used > _CROWDED:
        leaders = [leader.enlarged() for leader in leaders]
    leaders = _contenders(leaders)
    # On many points a second basis would cost another pass, for little gain.
    leaders = leaders if sample.is_complete else leaders[:1]

    def finish(leader: _Trial) -> RidgeFit:
        size = leader.wanted_size(sample.population)
        size = size if leader is leaders[0] else min(size, _MAX_SECOND_SIZE)
        if pilot.is_complete and size <= 1.25 * leader.size:
            return leader.fit
        coordinates = leader.to_cube(sample.points)
        basis = leader.basis(coordinates, size)
        return RidgeFit(leader.to_cube, basis, sample, coordinates, source)

    return list(spread(finish, leaders))


def _contenders(trials: list[_Trial]) -> list[_Trial]:
    """Return the best trial, then the other if their best blend gives it a share."""
    best, *others = sorted(trials, key=_Trial.loss)
    shares = [best_share(other.fit.held_out, best.fit.held_out) for other in others]
    return [best, *others] if max(shares, default=0) >= _MIN_SHARE else [best]


def _tune_length(kernel: _Trial, *factors: float) -> _Trial:
    for factor in factors:
        other = kernel.varied(length=factor * kernel.settings.get("length", 1))
        if other.loss() < kernel.loss():
            return other
    return kernel


def _tune_stretch(plain: _Trial, rivals: list[_Trial]) -> _Trial:
    """Shrink the directions that matter little, so that fewer landmarks cover the rest.

    Each axis is scaled before any rotation is tried, since noise from features that do not matter
    would tilt the rotation.
    """
    # Where one class dominates, only the others' points tell which directions matter.
    sizes = np.count_nonzero(plain.pilot.counts, axis=1)
    telling = np.clip(2 * (sizes.sum() - sizes.max()), 1, len(plain.pilot))
    features_per_point = len(plain.coordinates) / telling
    best, guide = plain, min([plain, *rivals], key=_Trial.loss)
    for _ in range(_STRETCH_STEPS):
        trial = _stretched(best, guide, obliqueness=0)
        if trial.loss() >= _STRETCH_LOSS_RATIO * best.loss():
            break
        best = guide = trial
    obliqueness = 1 - _POINTS_PER_OBLIQUE_FEATURE * features_per_point
    if obliqueness > 0:
        trial = _stretched(best, min(best, guide, key=_Trial.loss), obliqueness)
        if trial.loss() < _STRETCH_LOSS_RATIO * best.loss() and trial.share_used <= _FULL:
            best = trial
    # The stretch was fitted to the held-out labels too, which lowers its loss by about two errors
    # for each feature. It must gain more than that.
    if best.loss() >= (1 - 2.5 * features_per_point) * plain.loss():
        return plain
    return _tune_length(best, _LENGTH_STEP)


def _stretched(kernel: _Trial, guide: _Trial, obliqueness: float) -> _Trial:
    """The kernel with a metric from the average gradient outer product of the guide's scores."""
    probes, n_features = guide.coordinates[:, :_PROBES], len(guide.coordinates)
    # Steps are long, and lead inwards, because the cross is flat at the faces of the cube.
    inwards = np.where(probes < guide.coordinates.mean(axis=1, keepdims=True), 1, -1)
    steps = inwards * (guide.coordinates.std(axis=1, keepdims=True) + 1e-6)
    moved = probes[:, None] + np.eye(n_features, n_features + 1)[:, :, None] * steps[:, None]
    scores = guide.fit.smoother()(moved.reshape(n_features, -1)).reshape(-1, *moved.shape[1:])
    slopes = np.hstack(tuple((scores[:, :-1] - scores[:, -1:]) / steps))
    if not slopes.any():
        return kernel
    squares, axes = np.linalg.eigh(slopes @ slopes.T * np.where(np.eye(n_features), 1, obliqueness))
    return kernel.varied(stretch=(axes * np.sqrt(abs(squares) / squares[-1])).T)
