"""Laplace learning with soft labels, for classes that overlap.

Soft labels average the noise away, but they also shrink every score towards its class's share of
the labels. Held-out labels choose how soft they are, and the gain that undoes the shrinking.
"""

import numpy as np

from knncut.learning.centering import normalize
from knncut.learning.laplace import interpolate
from knncut.learning.task import Task
from knncut.learning.validation import draw_folds, without_labels
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

# Fidelity weights to try, in mean degrees, once each class has this many labels on average.
# Overlapping moons and Gaussians did best between 0.1 and 0.03.
_FIDELITIES, _MIN_LABELS_TO_VALIDATE = (np.inf, 0.4, 0.12, 0.04), 10
_ENOUGH_HELD_OUT = 300
_DIFFUSION_STEPS = 4
# Exact labels that predict worse than this show an overlap, even if chance makes them the best.
# Sets of digits, letters and objects reach 0.7 with twelve labels a class.
_MIN_EXACT_COSINE = 0.6


def soft_scores(task: Task, seed: int, workers: Workers) -> Floats | None:
    """Each vertex's distribution over the classes, or None if exact labels predict better."""
    if task.labeled.sum() < _MIN_LABELS_TO_VALIDATE * task.n_classes or not task.edges.nnz:
        return None
    folds = draw_folds(task, seed, _ENOUGH_HELD_OUT)
    best, highest, gain = np.inf, -np.inf, 0.0
    for fidelity in np.multiply(_FIDELITIES, task.degree.mean()):
        cosine, slope = _regress_held_out(task, folds, fidelity, workers)
        if np.isinf(fidelity) and cosine < _MIN_EXACT_COSINE:
            continue
        if cosine <= highest:
            break
        best, highest, gain = fidelity, cosine, slope
    if np.isinf(best):
        return None
    return normalize(_shares(task) + gain * _deviations(task, best, workers))


def _regress_held_out(
    task: Task, folds: list[Integers], fidelity: float, workers: Workers
) -> tuple[float, float]:
    """The cosine and the slope between held-out labels and their scores, both less the shares."""
    given, scores, truth = task.for_each_class(task.targets), [], []
    for fold in folds:
        rest = without_labels(task, fold)
        scores.append(_deviations(rest, fidelity, workers, tolerance=1e-2)[fold])
        truth.append((given - _shares(rest))[fold])
    x, y = np.vstack(scores).ravel(), np.vstack(truth).ravel()
    if np.allclose(x, 0):  # Each component has labels of one class, so nothing shows an overlap.
        return 1.0, 1.0
    if (product := x @ y) <= 0:
        return 0.0, 1.0
    return float(product / np.sqrt((x @ x) * (y @ y))), float(product / (x @ x))


def _deviations(task: Task, fidelity: float, workers: Workers, tolerance: float = 1e-5) -> Floats:
    """Each class's function, less its mean at the labels."""
    functions, degree = interpolate(task, fidelity, workers, tolerance), task.degree[:, None]
    # Among soft labels some are stray, and the spike at each would pass it on to its neighbours.
    for _ in range(_DIFFUSION_STEPS if np.isfinite(fidelity) else 0):
        np.divide(task.edges @ functions, degree, out=functions, where=degree > 0)
    functions = task.for_each_class(functions)
    return functions - _mean_at_labels(task, functions)


def _shares(task: Task) -> Floats:
    return _mean_at_labels(task, task.for_each_class(task.targets))


def _mean_at_labels(task: Task, values: Floats) -> Floats:
    """For each vertex, the mean over the labelled rows of its component."""
    weights = task.n_votes / np.bincount(task.component, task.n_votes)[task.component]
    return (task.by_component(weights) @ values)[task.component]
