"""What every distribution offers: samples, its density, and rules for integrating over it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import RandomState, check_count, check_memory, check_seed

Field = Callable[[Floats], Any]  # from points of shape (n, n_columns) to n values

_SURVEY_POINTS = 2**18
_DRAWS_PER_ROUND = 2**14
_MAX_DRAWS = 2**30
_HEADROOM = 1.1


def even_draws(n_draws: int, n_columns: int) -> Floats:
    """Fixed Sobol points strictly inside the unit cube; their number is rounded up to 2^m."""
    from scipy.stats import qmc

    return qmc.Sobol(n_columns, seed=0).random_base2((n_draws - 1).bit_length()) + 2.0**-31


def evaluate(field: Field, points: Floats, name: str) -> Floats:
    """Call a user's function on points, and check that it gives one finite number for each."""
    if not callable(field):
        raise TypeError(f"{name} must be a function of points; got {type(field).__name__}.")
    values = np.asarray(field(points), dtype=np.float64) if len(points) else np.empty(0)
    if values.shape != (len(points),):
        raise ValueError(
            f"{name} must give one value for each row; for shape {points.shape} it gave shape "
            f"{values.shape}."
        )
    if not np.isfinite(values).all():
        raise ValueError(f"{name} is not finite at {points[np.isfinite(values).argmin()]}.")
    return values


class _Survey(NamedTuple):
    """The domain's volume, and the integral and highest known value of the unscaled density."""

    volume: float
    total: float
    peak: float


class Distribution(ABC):
    """A probability density on part of a simple space: a box, a torus or a sphere.

    Attributes
    ----------
    dim : int
        The intrinsic dimension.
    n_columns : int
        The number of coordinates of a point.
    period : ndarray of shape (n_columns,) or None
        The sides of a periodic box, to pass to `knn_graph`.
    """

    dim: int
    n_columns: int
    period: Floats | None = None

    # The volume of the whole space, and how many uniform numbers pick a point in it.
    space_volume: float
    draws_per_point: int

    def __init__(self, density: Field | None, inside: Field | None) -> None:
        self._density, self._inside = density, inside

    @abstractmethod
    def place(self, draws: Floats) -> Floats:
        """Turn rows of uniform numbers into points that are uniform on the whole space."""

    @abstractmethod
    def walk(self, draws: Floats, progress: Floats) -> tuple[Floats, Floats]:
        """Points along straight paths, of shape (n_paths, n_stops, n_columns), and path lengths.

        Each row of `draws` has 2 * draws_per_point uniform numbers and picks a path; `progress`
        runs from 0 to 1 along it. A uniform place on a random path, with the path's direction, is
        uniform over the whole space and all directions.
        """

    @property
    def volume(self) -> float:
        """The volume of the domain, found numerically."""
        return self._survey.volume

    def contains(self, X: Any) -> Flags:
        """Which of the points lie in the domain."""
        points = self.check_points(X)
        if self._inside is None:
            return np.ones(len(points), dtype=bool)
        return evaluate(self._inside, points, "inside") != 0

    def density(self, X: Any) -> Floats:
        """The density at points of shape (n, n_columns). It integrates to 1, and is 0 outside."""
        return self._unscaled_density(self.check_points(X)) / self._survey.total

    def sample(self, n_points: int, random_state: RandomState = 0) -> Floats:
        """Independent points, of shape (n_points, n_columns). The same seed gives the same ones."""
        n_points = check_count("n_points", n_points)
        check_memory(16 * n_points * self.n_columns, "This sample", "Draw fewer points.")
        generator = np.random.default_rng(check_seed(random_state))
        total, ceiling, n_kept = self._survey.total, _HEADROOM * self._survey.peak, 0
        kept: list[Floats] = []
        for _ in range(2 * _MAX_DRAWS // _DRAWS_PER_ROUND):
            if n_points * ceiling * self.space_volume / total > _MAX_DRAWS:
                break
            points = self.place(generator.random((_DRAWS_PER_ROUND, self.draws_per_point)))
            heights = self._unscaled_density(points)
            if heights.max() > ceiling:
                # The density is higher than the rejection bound, so the points so far are biased.
                ceiling, kept, n_kept = _HEADROOM * heights.max(), [], 0
                continue
            kept.append(rows_where(points, ceiling * generator.random(len(points)) < heights))
            n_kept += len(kept[-1])
            if n_kept >= n_points:
                kept[-1] = kept[-1][: len(kept[-1]) - (n_kept - n_points)]
                return np.concatenate(kept, out=np.empty((n_points, self.n_columns)))
        raise ValueError(
            f"{n_points:,} points would take over {_MAX_DRAWS:,} draws, as only "
            f"{total / ceiling / self.space_volume:.2g} of them are kept. Draw fewer points, or "
            "use tighter bounds or a flatter density."
        )

    def quadrature(self, n_points: int = _SURVEY_POINTS) -> tuple[Floats, Floats]:
        """Evenly spread points and their masses, which sum to 1: ∫ f dν ≈ masses @ f(points).

        About `n_points` are spread over the whole space, and those in the domain are returned.
        """
        points = self.place(even_draws(check_count("n_points", n_points), self.draws_per_point))
        masses = self._unscaled_density(points)
        return rows_where(points, masses > 0), masses[masses > 0] / masses.sum()

    def check_points(self, X: Any) -> Floats:
        """Return X as points of this space, and refuse any other shape."""
        points = np.asarray(X, dtype=np.float64)
        if points.ndim != 2 or points.shape[1] != self.n_columns:
            raise ValueError(f"X must have shape (n, {self.n_columns}); got {points.shape}.")
        return points

    def _unscaled_density(self, points: Floats) -> Floats:
        inside = self.contains(points)
        heights = inside.astype(np.float64)
        if self._density is not None:
            heights[inside] = evaluate(self._density, rows_where(points, inside), "density")
        if (heights < 0).any():
            raise ValueError(f"density is negative at {points[heights.argmin()]}.")
        return heights

    @cached_property
    def _survey(self) -> _Survey:
        draws = even_draws(_SURVEY_POINTS, self.draws_per_point)
        rounds = np.split(draws, _SURVEY_POINTS // _DRAWS_PER_ROUND)
        heights = np.concatenate([self._unscaled_density(self.place(part)) for part in rounds])
        if not heights.any():
            raise ValueError(
                f"The density is 0 at all {len(heights):,} points that were tried: the domain is "
                "empty, or too small a part of its box, as in many dimensions."
            )
        share = self.space_volume / len(heights)
        return _Survey(share * int(np.count_nonzero(heights)), share * heights.sum(), heights.max())

    def __repr__(self) -> str:
        periodic = "" if self.period is None else ", periodic"
        return f"<{type(self).__name__}: {self.dim}-D in {self.n_columns} columns{periodic}>"


def directions(draws: Floats) -> Floats:
    """Turn rows of uniform numbers into uniform unit vectors."""
    from scipy.special import ndtri

    normal = ndtri(np.maximum(draws, np.finfo(np.float64).tiny, order="F"))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def along(vectors: Floats, multiples: Floats) -> Floats:
    """Multiples of each row, of shape (n_rows, n_multiples, n_columns), stored column by column."""
    return np.moveaxis(np.multiply(vectors.T[:, :, None], multiples, order="C"), 0, -1)


def rows_where(points: Floats, wanted: Flags) -> Floats:
    """`points[wanted]`, several times faster, and with no copy if all are wanted."""
    return points if wanted.all() else points.T.compress(wanted, axis=1).T


def check_distribution(distribution: Any) -> None:
    """Refuse anything but a `Distribution`."""
    if not isinstance(distribution, Distribution):
        raise TypeError(
            "Expected a distribution, such as knncut.datasets.dumbbell() or a "
            f"knncut.datasets.Region; got {type(distribution).__name__}."
        )
