"""Dachiraju's estimator as published, with no scaling, tuning or calibration."""

from math import prod
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from regression import trigonometric
from regression.checks import check_present, check_readable, check_weights, unchanged_on_failure
from regression.schedules import check_order, convergent_schedule

_MAX_MODES = 1 << 21
_MAX_MATRIX_SIDE = 5000
_CHEAP_OPERATIONS = 1e9


class TorusRegressor(RegressorMixin, BaseEstimator):
    """The trigonometric polynomial u on the unit torus that minimises Dachiraju's functional.

    The functional is ``(λ²/n) Σ_i (u(p_i) - y_i)² + λ Σ_j ‖∂_j^k u‖² + ‖u‖²``. Points are read
    modulo 1, and nothing is rescaled, clipped or calibrated: for that, use `FourierClassifier`.

    Parameters
    ----------
    lam : float, default=None
        λ: the larger, the closer the fit. By default from `convergent_schedule`.
    omega : int or array-like of shape (n_features,), default=None
        ω: the highest frequency on each axis. By default from `convergent_schedule`.
    k : int, default=None
        The order of the derivative, above n_features / 2. By default the least such.
    solver : {"auto", "primal", "dual", "nufft"}, default="auto"
        A direct solve with one unknown for each mode, or for each row (up to 5,000 of either),
        or conjugate gradients after a non-uniform FFT (up to three features).

    Attributes
    ----------
    coef_ : complex ndarray of shape (2 ω_1 + 1, ..., 2 ω_m + 1)
        The coefficient of exp(2πi l·x), for l from -ω to ω.
    functional_ : float
        The least value of the functional.
    lam_, omega_, k_, solver_
        The settings in use.

    References
    ----------
    R. Dachiraju, "Binary Regression for BV Class Conditional Probability".

    Examples
    --------
    >>> import numpy as np
    >>> from regression import TorusRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((20_000, 1))
    >>> y = rng.random(20_000) < 0.5 + 0.4 * np.sin(2 * np.pi * X[:, 0])
    >>> TorusRegressor(lam=1e6, omega=4, k=2).fit(X, y).predict([[0.25], [0.75]]).round(1)
    array([0.9, 0.1])
    """

    def __init__(
        self,
        *,
        lam: float | None = None,
        omega: ArrayLike | None = None,
        k: int | None = None,
        solver: Literal["auto", "primal", "dual", "nufft"] = "auto",
    ) -> None:
        self.lam = lam
        self.omega = omega
        self.k = k
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimise the functional for X of shape (n_samples, n_features) and numeric y.

        With `sample_weight`, the mean over the rows is a weighted mean.
        """
        check_present(y)
        check_readable(X=X)
        with unchanged_on_failure(self):
            points, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
            weights = check_weights(sample_weight, len(points))
            # A weight of k counts as k rows. Weights that sum to less still count as one row each.
            n_rows = float(max(weights.sum(), np.count_nonzero(weights)))
            self._settle_parameters(n_rows, points.shape[1])
            self.solver_ = self._choose_solver(*points.shape)
            self.coef_ = trigonometric.SOLVERS[self.solver_](
                points % 1,
                targets.astype(np.float64),
                weights / weights.sum(),
                self._multipliers() / self.lam_**2,
            )
            self.functional_ = self.functional(X, y, weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate u, in shape (n_samples,). Values can fall outside [0, 1]."""
        check_is_fitted(self, "coef_")
        check_readable(X=X)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        if np.shape(self.coef_) != tuple(2 * omega + 1 for omega in self.omega_):
            raise ValueError(f"coef_ has shape {np.shape(self.coef_)}, but ω is {self.omega_}.")
        return trigonometric.evaluate(self.coef_, points % 1)

    def functional(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the functional of the polynomial in `coef_`, on the rows X and y."""
        check_present(y)
        targets = validate_data(self, X, y, reset=False, y_numeric=True)[1]
        weights = check_weights(sample_weight, len(targets))
        misfit = np.average((self.predict(X) - targets) ** 2, weights=weights)
        return float(self.lam_**2 * misfit + (self._multipliers() * abs(self.coef_) ** 2).sum())

    def _settle_parameters(self, n_rows: float, n_features: int) -> None:
        self.k_ = check_order(self.k, n_features)
        default = convergent_schedule(n_rows, n_features, k=self.k_)
        self.lam_ = float(default.lam if self.lam is None else check_scalar(self.lam, "lam", Real))
        if not 1e-100 < self.lam_ < 1e90:
            raise ValueError(f"lam must be positive, between 1e-100 and 1e90, not {self.lam_}.")
        omega = np.ravel(default.omega if self.omega is None else self.omega).tolist()
        if len(omega) not in (1, n_features):
            raise ValueError(f"omega needs 1 or {n_features} entries, not {len(omega)}.")
        omega = [check_scalar(entry, "omega", Integral, min_val=0) for entry in omega]
        self.omega_ = tuple(omega * (n_features // len(omega)))

    def _choose_solver(self, n_rows: int, n_features: int) -> str:
        if self.solver not in ("auto", *trigonometric.SOLVERS):
            raise ValueError(f"solver must be auto, primal, dual or nufft, not {self.solver!r}.")
        n_modes = prod(2 * omega + 1 for omega in self.omega_)
        possible = {
            "primal": n_modes <= _MAX_MATRIX_SIDE,
            "dual": n_rows <= _MAX_MATRIX_SIDE,
            "nufft": n_features <= trigonometric.MAX_NUFFT_FEATURES,
        }
        solver: str = self.solver
        if solver == "auto":
            solver = "primal" if n_modes <= n_rows else "dual"
            costly = n_modes * min(n_rows, n_modes) ** 2 > _CHEAP_OPERATIONS
            if costly and possible["nufft"]:
                solver = "nufft"
        if n_modes > _MAX_MODES or not possible[solver]:
            raise ValueError(
                f"{n_modes:,} modes on {n_rows:,} rows of {n_features} features are too many for "
                f"solver={self.solver!r}. Lower omega, or use FourierClassifier."
            )
        return solver

    def _multipliers(self) -> np.ndarray:
        """Return what each |coefficient|² costs. The paper's kernel omits the factor 2π."""
        axes = np.ix_(*[2 * np.pi * np.arange(-omega, omega + 1) for omega in self.omega_])
        return 1 + self.lam_ * np.sum(np.broadcast_arrays(*[a ** (2 * self.k_) for a in axes]), 0)
