"""The choice of basis and scaling for a direct solve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from regression.bases import Basis, CosineCross, MaternLandmarks
from regression.ridge import RidgeFit
from regression.rows import DistinctRows
from regression.scaling import CubeMap

_PILOT_POINTS = 3000
_PILOT_BASIS_SIZE = 250
_MAX_CROSS_FEATURES = 100
_FUNCTIONS_PER_FREEDOM = 8
_FINALIST_LOSS_RATIO = 1.1
_MAX_BLENDED_POINTS = 20_000
_RELATIVE_LENGTHS = (0.3, 1.0, 3.0)


@dataclass(frozen=True)
class _Candidate:
    to_cube: CubeMap
    build: Callable[[np.ndarray, int], Basis]  # from the coordinates and the greatest size

    def fit(self, rows: DistinctRows, size: int) -> RidgeFit:
        coordinates = self.to_cube(rows.points)
        return RidgeFit(self.build(coordinates, size), coordinates, rows.counts)


def fit_finalists(
    rows: DistinctRows, maps: list[CubeMap], choice: str
) -> list[tuple[CubeMap, RidgeFit]]:
    """Compare small bases on a sample, then fit the best of each close family to every point."""
    n_features = rows.points.shape[1]
    families = []
    if choice == "cross" or (choice == "auto" and n_features <= _MAX_CROSS_FEATURES):
        families.append([_Candidate(to_cube, CosineCross) for to_cube in maps])
    if choice != "cross":
        kernels = [partial(MaternLandmarks, relative_length=r) for r in _RELATIVE_LENGTHS]
        families.append([_Candidate(to_cube, build) for to_cube in maps for build in kernels])

    pilot = rows.stratified_sample(_PILOT_POINTS)
    leaders = []
    for family in families:
        trials = ((candidate, candidate.fit(pilot, _PILOT_BASIS_SIZE)) for candidate in family)
        leaders.append(min(trials, key=lambda pair: pair[1].held_out.loss()))
    # A runner-up doubles the cost, which is only worth it while a fit takes a second or so.
    ratio = _FINALIST_LOSS_RATIO if len(rows) <= _MAX_BLENDED_POINTS else 1
    close = ratio * min(trial.held_out.loss() for _, trial in leaders)
    finalists = []
    for candidate, trial in leaders:
        if trial.held_out.loss() <= close:
            # Functions far beyond those that the data can pay for would only cost time.
            freedom = trial.degrees_of_freedom * np.sqrt(len(rows) / len(pilot))
            size = max(_PILOT_BASIS_SIZE, int(_FUNCTIONS_PER_FREEDOM * freedom))
            finalists.append((candidate.to_cube, candidate.fit(rows, size)))
    return finalists
