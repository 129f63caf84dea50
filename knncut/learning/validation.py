"""Holds labels out, to choose a learner's settings by how well they are predicted."""

from dataclasses import replace

import numpy as np

from knncut.learning.task import Task
from knncut.runtime.arrays import Floats, Integers

_N_FOLDS = 5


def draw_folds(task: Task, seed: int, enough: int = 4000) -> list[Integers]:
    """Two to five disjoint fifths of the labelled vertices: as many as hold `enough` of them.

    One label of each component is in no fold.
    """
    labeled = np.random.default_rng(seed).permutation(np.flatnonzero(task.labeled))
    spare = np.delete(labeled, np.unique(task.component[labeled], return_index=True)[1])
    folds = np.array_split(spare, _N_FOLDS)
    return folds[: max(2, -(-enough // max(len(folds[0]), 1)))]


def without_labels(task: Task, vertices: Integers) -> Task:
    """The task with these vertices unlabelled."""
    votes = task.votes.copy()
    votes[vertices] = 0
    return replace(task, votes=votes)


def best_of_noisy(scores: Floats) -> int:
    """The peak of a noisy curve, once each point is averaged with the two beside it."""
    smooth = np.convolve(np.pad(scores, 1, mode="edge"), [1, 2, 1], mode="valid")
    best = np.flatnonzero(smooth == smooth.max())
    return int(best[len(best) // 2])
