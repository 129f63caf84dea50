"""The choice of scaling, basis and link, and the fitted model that results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regression import grid
from regression.bases import Basis, CosineCross, MaternLandmarks
from regression.link import Clip, Sigmoid, choose_link
from regression.ridge import RidgeFit
from regression.rows import DistinctRows, Rows, blocks
from regression.scaling import CubeMap, candidate_maps, linear_map
from regression.scores import HeldOut, Smoother

_SAMPLE_POINTS = 8192
_MIN_GRID_POINTS = 1000
_PILOT_POINTS = 3000
_PILOT_BASIS_SIZE = 250
_MAX_CROSS_SIZE = 1000
_MAX_CROSS_FEATURES = 100
_MAX_LANDMARKS = 2000
_FUNCTIONS_PER_FREEDOM = 12
_RELATIVE_LENGTHS = (0.3, 1.0, 3.0)


@dataclass(frozen=True)
class Model:
    """Columns, then the unit cube, then scores, then probabilities."""

    basis: str
    columns: np.ndarray
    to_cube: CubeMap
    smoother: Smoother
    link: Clip | Sigmoid

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """Map points of shape (n, n_features) to shape (n, n_classes)."""
        parts = [
            self.link(self.smoother(self.to_cube(points[block, self.columns]))).T
            for block in blocks(len(points), 1 << 14)
        ]
        return np.concatenate(parts)


class Training:
    """The data seen so far, and its model, which is worked out when first asked for.

    On a known domain of up to three features, the data is a histogram and a sample of fixed size.
    Otherwise the scaling and the basis depend on all of the rows, so they are kept.
    """

    def __init__(self, basis: str, domain: np.ndarray | None, calibrate: bool) -> None:
        self._basis, self._domain, self._calibrate = basis, domain, calibrate
        self._model: Model | None = None
        self._parts: list[Rows] = []
        self._histogram: np.ndarray | None = None

    def add(self, rows: Rows) -> None:
        """Take in more rows."""
        self._model = None
        self._parts.append(rows)
        if self._domain is not None and self._may_use_grid(len(self._domain)):
            counts = grid.histogram(rows, linear_map(self._domain))
            self._histogram = counts if self._histogram is None else self._histogram + counts
            self._parts = [Rows.concatenate(self._parts).sample(_SAMPLE_POINTS)]

    def model(self) -> Model:
        """Return the tuned model of all the rows."""
        if self._model is None:
            self._model = self._tune()
        return self._model

    def _tune(self) -> Model:
        rows = Rows.concatenate(self._parts)
        bounds = self._domain
        if bounds is None:
            bounds = np.array([(column.min(), column.max()) for column in rows.points.T])
        columns = np.flatnonzero(bounds[:, 0] < bounds[:, 1])
        if len(columns) == 0:
            columns = np.array([0])  # any one will do: the fit is then its intercept
        if len(columns) < len(bounds):
            rows, bounds = replace(rows, points=rows.points[:, columns]), bounds[columns]

        sample_rows = rows.sample(_SAMPLE_POINTS)
        sample = sample_rows.distinct()
        fixed_map = self._domain is not None or len(sample) == 1
        maps = [linear_map(bounds)] if fixed_map else candidate_maps(sample, bounds)
        if self._may_use_grid(len(columns)) and len(sample) > _MIN_GRID_POINTS:
            to_cube, grid_fit = self._tune_grid(rows, sample_rows, maps)
            link = self._link(grid_fit.held_out)
            smoother = grid_fit.smoother(calibrated=isinstance(link, Sigmoid))
            return Model("grid", columns, to_cube, smoother, link)
        basis, to_cube, fit = _tune_basis(rows.distinct(), maps, self._basis)
        return Model(basis, columns, to_cube, fit.smoother(), self._link(fit.held_out))

    def _may_use_grid(self, n_features: int) -> bool:
        return self._basis == "auto" and n_features <= grid.MAX_FEATURES

    def _tune_grid(
        self, rows: Rows, sample: Rows, maps: list[CubeMap]
    ) -> tuple[CubeMap, grid.GridFit]:
        # Hashes are uniform, so the sample's greatest tells how many distinct points there are.
        n_points = len(np.unique(sample.hashes)) * 2.0**64 / float(sample.hashes.max())
        fits = (
            (to_cube, grid.GridFit(self._counts(rows, to_cube), n_points)) for to_cube in maps
        )
        to_cube, fit = min(fits, key=lambda pair: pair[1].held_out.loss())
        fit.refine()
        return to_cube, fit

    def _counts(self, rows: Rows, to_cube: CubeMap) -> np.ndarray:
        return grid.histogram(rows, to_cube) if self._histogram is None else self._histogram

    def _link(self, held_out: HeldOut) -> Clip | Sigmoid:
        clip = Clip(held_out.counts.sum(axis=1) / held_out.counts.sum())
        return choose_link(held_out, clip) if self._calibrate else clip


def _tune_basis(
    rows: DistinctRows, maps: list[CubeMap], choice: str
) -> tuple[str, CubeMap, RidgeFit]:
    """Compare small bases on a sample, then fit the winner at full size to every point."""
    n_features = rows.points.shape[1]

    def cross(coordinates: np.ndarray, size: int) -> Basis:
        return CosineCross(n_features, min(size, _MAX_CROSS_SIZE, 4 * coordinates.shape[1]))

    def kernel(coordinates: np.ndarray, size: int, length: float) -> Basis:
        return MaternLandmarks(coordinates, size, length)

    if choice == "cross" and n_features > _MAX_CROSS_SIZE:
        raise ValueError(f"basis='cross' takes up to {_MAX_CROSS_SIZE} features, not {n_features}.")
    builders: list[Callable[[np.ndarray, int], Basis]] = []
    if choice == "cross" or (choice == "auto" and n_features <= _MAX_CROSS_FEATURES):
        builders.append(cross)
    if choice != "cross":
        builders.extend(partial(kernel, length=length) for length in _RELATIVE_LENGTHS)

    pilot = rows.head(_PILOT_POINTS)
    trials = []
    for to_cube in maps:
        coordinates = to_cube(pilot.points)
        for build in builders:
            fit = RidgeFit(build(coordinates, _PILOT_BASIS_SIZE), coordinates, pilot.counts)
            trials.append((fit.held_out.loss(), fit.degrees_of_freedom, to_cube, build))
    _, freedom, to_cube, build = min(trials, key=lambda trial: trial[0])
    # Functions far beyond those that the data can pay for would only cost time, as would more
    # than one landmark to three points.
    wanted = _FUNCTIONS_PER_FREEDOM * freedom * np.sqrt(len(rows) / len(pilot))
    wanted = min(wanted, max(_MAX_LANDMARKS / 2, len(rows) / 3))
    coordinates = to_cube(rows.points)
    basis = build(coordinates, int(np.clip(wanted, _PILOT_BASIS_SIZE, _MAX_LANDMARKS)))
    return basis.name, to_cube, RidgeFit(basis, coordinates, rows.counts)
