"""The choice of scaling, basis and link, and the fitted model that results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regression.cells import MAX_FEATURES, histogram
from regression.grid import GridFit
from regression.link import Clip, Sigmoid, choose_link
from regression.ridge import RidgeFit
from regression.rows import Rows, blocks
from regression.scaling import CubeMap, candidate_maps, linear_map
from regression.scores import HeldOut, Smoother, fitted_classes
from regression.selection import fit_finalists

_SAMPLE_POINTS = 8192
_MIN_GRID_POINTS = 1000


@dataclass(frozen=True)
class Member:
    """One way from features to the unit cube, then to scores, then to probabilities."""

    basis: str
    to_cube: CubeMap
    smoother: Smoother
    link: Clip | Sigmoid
    share: float


@dataclass(frozen=True)
class Model:
    """A weighted mean of one or two members, on the columns that vary."""

    columns: np.ndarray
    members: list[Member]

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """Map points of shape (n, n_features) to shape (n, n_classes)."""
        parts = [self._mean(points[block, self.columns]) for block in blocks(len(points), 1 << 14)]
        return np.concatenate(parts, axis=1).T

    def _mean(self, points: np.ndarray) -> np.ndarray:
        terms = [one.share * one.link(one.smoother(one.to_cube(points))) for one in self.members]
        return np.sum(terms, axis=0)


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
            counts = histogram(rows, linear_map(self._domain))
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
            return Model(columns, self._members([self._tune_grid(rows, sample_rows, maps)]))
        return Model(columns, self._members(fit_finalists(rows.distinct(), maps, self._basis)))

    def _may_use_grid(self, n_features: int) -> bool:
        return self._basis == "auto" and n_features <= MAX_FEATURES

    def _tune_grid(self, rows: Rows, sample: Rows, maps: list[CubeMap]) -> tuple[CubeMap, GridFit]:
        fits = ((cube, GridFit(self._counts(rows, cube), sample, cube)) for cube in maps)
        to_cube, fit = min(fits, key=lambda pair: pair[1].held_out.loss())
        fit.refine()
        return to_cube, fit

    def _counts(self, rows: Rows, to_cube: CubeMap) -> np.ndarray:
        return histogram(rows, to_cube) if self._histogram is None else self._histogram

    def _members(self, fits: Sequence[tuple[CubeMap, GridFit | RidgeFit]]) -> list[Member]:
        links = [self._link(fit.held_out) for _, fit in fits]
        shares = [1.0]
        if len(fits) == 2:
            shares = _best_blend(
                *[(fit.held_out, link) for (_, fit), link in zip(fits, links, strict=True)]
            )
        return [
            Member(fit.name, to_cube, fit.smoother(), link, share)
            for (to_cube, fit), link, share in zip(fits, links, shares, strict=True)
            if share > 0
        ]

    def _link(self, held_out: HeldOut) -> Clip | Sigmoid:
        clip = Clip(held_out.counts.sum(axis=1) / held_out.counts.sum())
        return choose_link(held_out, clip) if self._calibrate else clip


def _best_blend(*pair: tuple[HeldOut, Clip | Sigmoid]) -> list[float]:
    """Return the shares, in eighths, of two fits that held out the same points."""
    first, second = (fitted_classes(link(held_out.scores)) for held_out, link in pair)

    def loss(share: float) -> float:
        return replace(pair[0][0], scores=share * first + (1 - share) * second).loss()

    share = min((eighths / 8 for eighths in range(9)), key=loss)
    return [share, 1 - share]
