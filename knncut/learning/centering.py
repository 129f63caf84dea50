"""Turns functions that spread from few labels into class distributions.

Far from its few labels such a function is almost a constant, and the class with the highest
constant would take nearly every point. Less its mean, a harmonic function solves Poisson's
equation with a source at each label, as in Poisson learning (Calder, Cook, Thorpe and Slepčev,
2020). With many labels the mean is instead the class's share, and has to stay. Of those two
shifts and one in between, the one whose classes have the lowest ratio cut is taken.
"""

import numpy as np

from knncut.learning.task import Task
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers

_MAX_ROUNDS = 8
_SHARE_PRECISION = 0.005


def margins(scores: Floats) -> Floats:
    """How far each row's highest score is above its next."""
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return first - second


def center(task: Task, functions: Floats) -> Floats:
    """Distributions from functions in [0, 1], one for each class, component by component."""
    weight = np.maximum(task.degree, np.finfo(float).tiny)
    average = task.by_component(weight / np.bincount(task.component, weight)[task.component])
    present = task.by_component(np.ones(task.n_vertices)) @ task.votes > 0
    even = present / present.sum(axis=1, keepdims=True)
    mean = average @ functions

    def shifted(offset: Floats) -> Floats:
        return functions + np.where(present, offset, -1)[task.component]

    def ratio_cut(scores: Floats) -> float:
        return OBJECTIVES["ratio"].value(task.edges, task.copies, scores.argmax(axis=1))

    # In between, a function is constant + contrast × indicator, and only the constant comes off.
    between = centered = shifted(even - mean)
    shares = np.zeros(even.shape)
    for _ in range(_MAX_ROUNDS):
        cells = task.component.astype(np.int64) * task.n_classes + between.argmax(axis=1)
        before, shares = shares, np.bincount(cells, average.data, even.size).reshape(even.shape)
        if np.abs(shares - before).max() < _SHARE_PRECISION:
            break
        contrast = (average @ margins(between))[:, None]
        between = shifted(contrast * shares + (1 - contrast) * even - mean)
    return normalize(min(centered, between, functions, key=ratio_cut))


def one_hot(labels: Integers, n_classes: int) -> Floats:
    """Distributions that are sure of these classes."""
    return (labels[:, None] == np.arange(n_classes)).astype(np.float64)


def normalize(scores: Floats) -> Floats:
    """Scale the positive scores of each row to add up to 1."""
    scores = np.maximum(scores, np.finfo(float).tiny)
    return scores / scores.sum(axis=1, keepdims=True)
