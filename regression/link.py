"""From least-squares scores to probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from regression.scores import HeldOut, all_classes

_CORNER_SHARE = 0.02
_SCORE_BINS = 256
_MAX_POINTS = 20_000
_MAX_SLOPE = 60.0


@dataclass(frozen=True)
class Clip:
    """Clipping at 0 with a rounded corner, which keeps the scores' order and avoids log(0)."""

    prior: np.ndarray  # (n_classes,)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Map scores of shape (n_fitted_classes, n) to probabilities, (n_classes, n)."""
        scores = all_classes(scores)
        corner = np.maximum(_CORNER_SHARE * self.prior, 1e-6)[:, None]
        # This is s + sqrt(s² + 4 corner²), in a form that does not cancel to 0.
        size = np.abs(scores)
        positive = scores + size + 4 * corner**2 / (size + np.sqrt(size**2 + 4 * corner**2))
        return positive / positive.sum(axis=0)


@dataclass(frozen=True)
class Sigmoid:
    """A softmax of the scores, squeezed so that each class keeps a floor."""

    slope: float
    offsets: np.ndarray  # (n_classes,)
    shares: np.ndarray  # (n_classes + 1,): each class's floor, then what the softmax hands out

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Map scores of shape (n_fitted_classes, n) to probabilities, (n_classes, n)."""
        sharpened = _softmax(self.slope * all_classes(scores) + self.offsets[:, None])
        return self.shares[:-1, None] + self.shares[-1] * sharpened


Link = Clip | Sigmoid


def choose_link(held_out: HeldOut, clip: Clip, population: float) -> Link:
    """Fit a sigmoid to held-out scores, and keep it if it beats `clip` by more than chance."""
    scores, counts = _condense(held_out)
    frequencies = counts / counts.sum()
    # One more observation, spread over all classes, stops a perfect split from giving 0 and 1.
    doubt = 1 / (held_out.n_observations + 1)
    frequencies += doubt * (frequencies.sum(axis=0) / len(counts) - frequencies)
    sigmoid = _fit_sigmoid(scores, frequencies)
    gain = (frequencies * np.log(sigmoid(scores) / clip(scores))).sum()
    # An AIC-like penalty. It is larger where the sigmoid saw only a sample of the points.
    chance = 2 * len(counts) * (1 + np.log(max(population / held_out.n_observations, 1)))
    return sigmoid if gain * held_out.n_observations > chance else clip


def _condense(held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """Bound the work of a fit: pool close scores for two classes, thin the points for more."""
    # An isolated point can have a wild held-out score, which would stretch the bins.
    scores, counts = held_out.scores.astype(np.float64).clip(-1, 2), held_out.counts
    if len(scores) > 1:
        stride = 1 + scores.shape[1] // _MAX_POINTS
        return scores[:, ::stride], counts[:, ::stride]
    position = (scores[0] - scores.min()) / (np.ptp(scores) or 1.0)
    bins = (position * _SCORE_BINS).astype(np.intp)
    pooled = np.array([np.bincount(bins, class_counts) for class_counts in counts])
    used = pooled.any(axis=0)
    score_sums = np.bincount(bins, scores[0] * counts.sum(axis=0))
    pooled = pooled.compress(used, axis=1)
    return score_sums[None, used] / pooled.sum(axis=0), pooled


def _fit_sigmoid(scores: np.ndarray, frequencies: np.ndarray) -> Sigmoid:
    """Minimise the log-loss. An early stop is harmless, as the caller checks the gain."""
    n_classes = len(frequencies)
    class_scores = all_classes(scores)

    def unpack(parameters: np.ndarray) -> Sigmoid:
        log_shares = np.append(parameters[1 + n_classes :], 0.0)
        return Sigmoid(np.exp(parameters[0]), parameters[1 : 1 + n_classes], _softmax(log_shares))

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        link = unpack(parameters)
        sharpened = _softmax(link.slope * class_scores + link.offsets[:, None])
        probabilities = link.shares[:-1, None] + link.shares[-1] * sharpened
        by_probability = -frequencies / probabilities
        by_spread = (by_probability * sharpened).sum(axis=0)
        by_logit = link.shares[-1] * sharpened * (by_probability - by_spread)
        by_share = np.append(by_probability.sum(axis=1), by_spread.sum())
        gradient = (
            [link.slope * np.vdot(by_logit, class_scores)],
            by_logit.sum(axis=1),
            (link.shares * (by_share - by_share @ link.shares))[:-1],
        )
        return -np.vdot(frequencies, np.log(probabilities)), np.concatenate(gradient)

    start = np.r_[np.log(4.0), np.zeros(n_classes), np.full(n_classes, -3 - np.log(n_classes))]
    bounds = [(-3, np.log(_MAX_SLOPE))] + [(-60, 60)] * n_classes + [(-20, 5)] * n_classes
    options = {"maxiter": 100, "ftol": 1e-8, "gtol": 1e-6}
    return unpack(minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x)


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Over axis 0. On the small arrays of a fit, SciPy's checks cost more than its work."""
    powers = np.exp(logits - logits.max(axis=0))
    return powers / powers.sum(axis=0)
