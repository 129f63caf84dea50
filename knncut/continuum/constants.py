"""The constants in front of the continuum limit."""

import math

from knncut.graph.edges import GAUSSIAN_DECAY, WEIGHTINGS
from knncut.runtime.checks import check_choice, check_count


def ball_volume(dim: int) -> float:
    """α_d, the volume of the unit ball.

    Parameters
    ----------
    dim : int
        The dimension d.

    Returns
    -------
    float

    Examples
    --------
    >>> from knncut import continuum
    >>> round(continuum.ball_volume(2), 5)
    3.14159
    """
    return math.exp(_log_ball_volume(check_count("dim", dim)))


def surface_tension(dim: int, weights: str = "gaussian") -> float:
    """σ_η, the integral of η(|z|) |z₁| over the unit ball.

    η is 1 for "binary" weights and exp(-4t²) for "gaussian" ones. On an ε-graph, `gtv` tends to
    the binary σ_η times the total variation weighted by ρ².

    Parameters
    ----------
    dim : int
        The dimension d.
    weights : {"gaussian", "binary"}
        The edge weights of the graph.

    Returns
    -------
    float

    Examples
    --------
    >>> from knncut import continuum
    >>> round(continuum.surface_tension(2, "binary"), 5)
    1.33333
    """
    return ball_volume(dim) * _mean_jump(dim, weights)


def limit_factor(dim: int, weights: str = "gaussian") -> float:
    """σ_η / α_d^(1+1/d): on a k-NN graph, `gtv` tends to this times `weighted_tv`.

    Parameters
    ----------
    dim : int
        The dimension d.
    weights : {"gaussian", "binary"}
        The edge weights of the graph.

    Returns
    -------
    float

    References
    ----------
    N. García Trillos, "Variational limits of k-NN graph-based functionals on data clouds",
    Theorem 2.4.

    Examples
    --------
    >>> from knncut import continuum
    >>> round(continuum.limit_factor(3, "binary"), 4), round(continuum.limit_factor(3), 4)
    (0.2326, 0.0264)
    """
    dim = check_count("dim", dim)
    return _mean_jump(dim, weights) * math.exp(-_log_ball_volume(dim) / dim)


def mean_projection(dim: int) -> float:
    """The mean of |θ₁| over unit vectors θ."""
    return 2 / dim * math.exp(_log_ball_volume(dim - 1) - _log_ball_volume(dim))


def _log_ball_volume(dim: int) -> float:
    return dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)


def _mean_jump(dim: int, weights: str) -> float:
    """σ_η / α_d, which stays in range in any dimension."""
    from scipy.special import hyp1f1

    check_choice("weights", weights, WEIGHTINGS)
    decay = GAUSSIAN_DECAY if weights == "gaussian" else 0.0
    # This is the integral of exp(-decay t²) t^dim from 0 to 1.
    radial = float(hyp1f1((dim + 1) / 2, (dim + 3) / 2, -decay)) / (dim + 1)
    return dim * mean_projection(dim) * radial
