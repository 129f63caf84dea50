"""The choice of basis, scaling and size for a direct solve, by small fits to a sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from regression.bases import Basis, CosineCross, MaternLandmarks
from regression.ridge import RidgeFit
from regression.rows import Source
from regression.sample import Sample
from regression.scaling import CubeMap

_PILOT_BASIS_SIZE = 250
_MAX_CROSS_FEATURES = 100
_FUNCTIONS_PER_FREEDOM = 2
_FINALIST_LOSS_RATIO = 1.1
_MAX_BLENDED_SIZE = 500
_OTHER_LENGTHS = (3.0, 0.3)
_STRETCH_STEPS = 3
_STRETCH_LOSS_RATIO = 0.995
_PROBES = 256


@dataclass(frozen=True)
class _Candidate:
    to_cube: CubeMap
    build: Callable[[np.ndarray, int], Basis]  # from the coordinates and the greatest size
    pilot: Sample

    @cached_property
    def trial(self) -> RidgeFit:
        return self.fit(self.pilot, _PILOT_BASIS_SIZE)

    def loss(self) -> float:
        return self.trial.held_out.loss()

    def fit(self, sample: Sample, size: int, source: Source | None = None) -> RidgeFit:
        basis = self.build(self.to_cube(sample.points), size)
        return RidgeFit(self.to_cube, basis, sample, source)

    def wanted_size(self, population: float) -> int:
        """Functions far beyond those that the data can pay for would only cost time."""
        freedom = self.trial.degrees_of_freedom
        # A trial that uses nearly all of its functions understates what it wanted.
        freedom /= max(1 - freedom / self.trial.size, 0.01)
        growth = (population / len(self.pilot)) ** (1 / 3)
        return max(int(_FUNCTIONS_PER_FREEDOM * freedom * growth), _PILOT_BASIS_SIZE)


def fit_finalists(
    source: Source, sample: Sample, pilot: Sample, maps: list[CubeMap], choice: str
) -> list[tuple[CubeMap, RidgeFit]]:
    """Find the best cross and the best kernel, then fit the winner, or both if they are close."""
    few_features = pilot.points.shape[1] <= _MAX_CROSS_FEATURES

    def best_map(build: Callable[[np.ndarray, int], Basis]) -> _Candidate:
        return min((_Candidate(to_cube, build, pilot) for to_cube in maps), key=_Candidate.loss)

    leaders = []
    if choice == "cross" or (choice == "auto" and few_features):
        leaders.append(best_map(CosineCross))
    if choice != "cross":
        kernel = _tune_length(best_map(partial(MaternLandmarks, relative_length=1.0)))
        leaders.append(_tune_stretch(kernel, leaders) if few_features else kernel)

    leaders.sort(key=_Candidate.loss)
    # Two small bases beat one large one in time, and on few points in accuracy too.
    blend = len(leaders) == 2 and leaders[1].loss() <= _FINALIST_LOSS_RATIO * leaders[0].loss()
    blend = blend and sample.is_complete
    fits = []
    for leader in leaders if blend else leaders[:1]:
        size = leader.wanted_size(sample.population)
        size = min(size, _MAX_BLENDED_SIZE) if blend else size
        is_done = size == _PILOT_BASIS_SIZE and pilot.is_complete
        fits.append((leader.to_cube, leader.trial if is_done else leader.fit(sample, size, source)))
    return fits


def _tune_length(kernel: _Candidate) -> _Candidate:
    for length in _OTHER_LENGTHS:
        other = replace(kernel, build=partial(MaternLandmarks, relative_length=length))
        if other.loss() < kernel.loss():
            return other
    return kernel


def _tune_stretch(kernel: _Candidate, rivals: list[_Candidate]) -> _Candidate:
    """Shrink the axes that matter little, so that fewer landmarks cover the rest."""
    guide = min([kernel, *rivals], key=_Candidate.loss)
    plain = kernel.to_cube
    spread = plain(kernel.pilot.points).std(axis=1)
    for _ in range(_STRETCH_STEPS):
        slopes = _effects(guide) / np.where(spread > 0, spread, np.inf)
        if not slopes.any():
            break
        guide = replace(kernel, to_cube=plain.stretched(slopes / slopes.max()))
        if guide.loss() > _STRETCH_LOSS_RATIO * kernel.loss():
            break
        kernel = guide
    return kernel


def _effects(candidate: _Candidate) -> np.ndarray:
    """Return for each feature how far the scores move when it is taken from another point."""
    smoother = candidate.trial.smoother()
    probes = candidate.to_cube(candidate.pilot.points[:_PROBES])
    scores, others = smoother(probes), np.roll(probes, 1, axis=1)
    axes = np.eye(len(probes), dtype=bool)[:, :, None]
    return np.array([np.linalg.norm(smoother(np.where(a, others, probes)) - scores) for a in axes])
