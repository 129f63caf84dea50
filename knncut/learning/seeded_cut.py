"""The balanced cut that keeps labelled vertices in their classes."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from knncut.learning.centering import center, margins, one_hot
from knncut.learning.laplace import interpolate
from knncut.learning.task import Task
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.anchored import Anchors, solve_anchored
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# With one label a class, overruling all the Poisson solution costs this many times its own cut.
_TRUST = 1.5
# Each further label a class adds this much ballast: the labels take over from the balance.
_BALLAST_PER_LABEL = 0.1
_MAX_BALLAST = 10
# The unsupervised start spends no cluster on a clump under this much of an even share.
_FLOOR_SHARE = 0.25
# Where labels are many, each is tested by holding it with only this share of a vertex's edges.
# It is outvoted if its class then has under _OUTVOTED of the best score there.
_GENTLE, _OUTVOTED = 0.03, 0.4
_MIN_VOTERS = 10


def seeded_cut(
    task: Task, objective: Objective, settings: Settings, shares: Floats | None = None
) -> Integers:
    """The class of each vertex. `shares` are the classes' proportions, if they are known."""
    problem = Problem(task.edges, task.copies, objective, task.n_classes)
    labels = _blend(_without_outvoted(task, settings.workers), problem, shares, settings)
    return np.where(task.labeled, task.votes.argmax(axis=1), labels)


def _without_outvoted(task: Task, workers: Workers) -> Task:
    """The task less the labels that those around them outvote, as where classes overlap."""
    fidelity = _GENTLE * task.degree.mean()
    if task.labeled.sum() < _MIN_VOTERS * task.n_classes or not fidelity:
        return task
    scores = center(task, task.for_each_class(interpolate(task, fidelity, workers)))
    upheld = np.max(scores * (task.votes > 0), axis=1) >= _OUTVOTED * scores.max(axis=1)
    kept = task.votes * upheld[:, None]
    # No component loses its last label of a class.
    is_gone = task.by_component(np.ones(task.n_vertices)) @ kept == 0
    upheld |= (task.votes * is_gone[task.component]).any(axis=1)
    return replace(task, votes=task.votes * upheld[:, None])


def _blend(task: Task, problem: Problem, shares: Floats | None, settings: Settings) -> Integers:
    """The best blend of Poisson learning and the unsupervised cut."""
    scores = center(task, task.for_each_class(interpolate(task, np.inf, settings.workers)))
    preferred = np.where(task.labeled, task.votes.argmax(axis=1), scores.argmax(axis=1))
    arcs = task.edges.tocoo()
    crossing = preferred[arcs.row] != preferred[arcs.col]
    contested = np.isin(task.component, task.component[arcs.row[crossing]])
    sureness = task.degree * margins(scores) * (contested & ~task.labeled)
    if not sureness.any() and shares is None:
        return preferred

    labels_per_class = max(1.0, task.labeled.sum() / task.n_classes)
    price = _TRUST * np.sqrt(labels_per_class) * arcs.data[crossing].sum() / 2
    anchors = Anchors(
        preferred,
        attachment=price * sureness / (sureness.sum() or 1),
        held=task.labeled | ~contested,
        ballast=min(_BALLAST_PER_LABEL * (labels_per_class - 1), _MAX_BALLAST),
        proportions=shares,
    )
    starts = [preferred]
    if task.n_vertices >= task.n_classes:
        starts.append(_match_clusters(problem, scores, settings))
    return solve_anchored(problem, anchors, starts, settings)


def _match_clusters(problem: Problem, scores: Floats, settings: Settings) -> Integers:
    """The unsupervised cut, its clusters paired with the classes that they score highest for."""
    floor = max(1, int(_FLOOR_SHARE * problem.n_vertices / problem.n_clusters))
    clusters = solve_multilevel(replace(problem, min_size=floor), settings)
    agreement = one_hot(clusters, problem.n_clusters).T @ scores
    return linear_sum_assignment(agreement, maximize=True)[1][clusters]
