"""Rules that set λ and ω of `TorusRegressor` from the sample."""

from math import ceil, pi
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar


class Schedule(NamedTuple):
    """Settings for ``TorusRegressor(**schedule._asdict())``."""

    lam: float
    omega: tuple[int, ...]
    k: int


def check_order(k: int | None, n_features: int) -> int:
    """Return `k`, which must exceed n_features / 2, or by default the least order that does."""
    least = check_scalar(n_features, "n_features", Integral, min_val=1) // 2 + 1
    if k is not None and check_scalar(k, "k", Integral) < least:
        raise ValueError(f"k must exceed n_features / 2 = {n_features / 2}, but is {k}.")
    return int(least if k is None else k)


def convergent_schedule(n_samples: float, n_features: int, *, k: int | None = None) -> Schedule:
    """Return ω ∝ n^(1/(m+1)) and λ = (πω)^(2k), which balance noise against the blur of a jump.

    For independent uniform points and a probability with jumps, the L² error falls as
    n^(-1/(2m+2)). The penalty halves the frequency ω/2.

    Parameters
    ----------
    n_samples : float
        n, the number of rows.
    n_features : int
        m.
    k : int, default=None
        The order of the derivative, above n_features / 2; by default the least such.

    Returns
    -------
    Schedule
        Pass it as ``TorusRegressor(**schedule._asdict())``.

    Examples
    --------
    >>> convergent_schedule(10_000, 2).omega
    (11, 11)
    """
    k = check_order(k, n_features)
    if not 1 <= n_samples < np.inf:
        raise ValueError(f"n_samples must be at least 1, not {n_samples}.")
    omega = n_samples ** (1 / (n_features + 1)) / 2
    return Schedule((pi * omega) ** (2 * k), (ceil(omega),) * n_features, k)


def discrepancy_schedule(
    zeta: float,
    n_features: int,
    *,
    alpha: float,
    beta: float,
    k: int | None = None,
    kappa: ArrayLike = 1.0,
) -> Schedule:
    """Return λ = ζ^(-β) and ω = κ ζ^(-α), rounded down, as in the paper's first theorem.

    Parameters
    ----------
    zeta : float
        The star discrepancy of the points. The paper also allows their fill distance.
    n_features : int
    alpha, beta : float
        They must satisfy 0 < α < 2/(2k-1) and 2 < β < 4k/(2k-1). The theorem's last condition,
        α/β < 1/(2k-1), follows from these.
    k : int, default=None
        Above n_features / 2; by default the least such.
    kappa : float or array-like of shape (n_features,), default=1.0

    Returns
    -------
    Schedule
        Pass it as ``TorusRegressor(**schedule._asdict())``.

    References
    ----------
    R. Dachiraju, "Binary Regression for BV Class Conditional Probability".

    Examples
    --------
    >>> discrepancy_schedule(0.25, 1, alpha=1, beta=3)
    Schedule(lam=64.0, omega=(4,), k=1)
    """
    k = check_order(k, n_features)
    kappas = np.asarray(kappa, np.float64)
    _require(0 < zeta < np.inf, "ζ > 0", f"ζ = {zeta}")
    _require(0 < alpha < 2 / (2 * k - 1), "0 < α < 2/(2k-1)", f"α = {alpha} and k = {k}")
    _require(2 < beta < 4 * k / (2 * k - 1), "2 < β < 4k/(2k-1)", f"β = {beta} and k = {k}")
    _require(
        kappas.shape in ((), (n_features,)) and bool(np.all((kappas > 0) & (kappas < np.inf))),
        "one κ > 0, or one for each feature",
        f"κ = {kappas}",
    )
    omega = np.broadcast_to(kappas, n_features) * zeta**-alpha
    return Schedule(float(zeta**-beta), tuple(map(int, omega)), k)


def mesh_norm_schedule(
    zeta: float,
    n_features: int,
    *,
    alpha: float,
    beta: float,
    k: int | None = None,
    kappa: ArrayLike = 1.0,
) -> Schedule:
    """Return the schedule of the paper's second theorem, in which ζ is the mesh norm.

    It is `discrepancy_schedule` with two more conditions, α > 1/2 and β > α + 1/2, and is here
    for study. **It need not converge**: with m = k = 1, α = 1.5 and β = 3 it interpolates the
    noise. Prefer `convergent_schedule`.

    Parameters
    ----------
    zeta : float
        The mesh norm of the points.
    n_features, alpha, beta, k, kappa
        As in `discrepancy_schedule`.

    Returns
    -------
    Schedule
        Pass it as ``TorusRegressor(**schedule._asdict())``.

    References
    ----------
    R. Dachiraju, "Binary Regression for BV Class Conditional Probability".

    Examples
    --------
    >>> mesh_norm_schedule(0.25, 1, alpha=1.5, beta=3)
    Schedule(lam=64.0, omega=(8,), k=1)
    """
    _require(alpha > 0.5, "α > 1/2", f"α = {alpha}")
    _require(beta > alpha + 0.5, "β > α + 1/2", f"α = {alpha} and β = {beta}")
    return discrepancy_schedule(zeta, n_features, alpha=alpha, beta=beta, k=k, kappa=kappa)


def _require(holds: bool, condition: str, found: str) -> None:
    if not holds:
        raise ValueError(f"The schedule needs {condition}, but {found}.")
