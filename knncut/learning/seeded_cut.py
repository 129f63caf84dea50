"""The balanced cut that keeps labelled vertices in their classes."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from knncut.learning.centering import center, margins, one_hot
from knncut.learning.laplace import interpolate
from knncut.learning.overlap import soft_scores
from knncut.learning.task import Task
from knncut.objectives.objective import Objective
from knncut.runtime.arrays import Floats, Integers
from knncut.selection.ladder import ladder_of
from knncut.solvers.multilevel.anchored import Anchors, solve_anchored
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# These constants were chosen on optdigits, USPS and MNIST.
# With one label a class, overruling all the Poisson solution costs this many times its own cut.
_TRUST = 1.5
# Each further label a class adds this much mass to every cluster, so that balance matters less.
_BALLAST_PER_LABEL, _MAX_BALLAST = 0.1, 10


def seeded_cut(
    task: Task, objective: Objective, settings: Settings, shares: Floats | None = None
) -> Integers:
    """The class of each vertex. `shares` are the classes' proportions, if they are known."""
    given, soft = task.votes.argmax(axis=1), soft_scores(task, settings.seed, settings.workers)
    if soft is None:
        scores = center(task, task.for_each_class(interpolate(task, np.inf, settings.workers)))
        labels = np.where(task.labeled, given, scores.argmax(axis=1))
    else:
        scores, labels = soft, soft.argmax(axis=1)
    # Where classes overlap, a cut would follow chance gaps between the points.
    if soft is None or shares is not None:
        problem = Problem(task.edges, task.copies, objective, task.n_classes)
        labels = _improve(task, problem, scores, labels, shares, settings)
    return np.where(task.labeled, given, labels)


def _improve(
    task: Task,
    problem: Problem,
    scores: Floats,
    preferred: Integers,
    shares: Floats | None,
    settings: Settings,
) -> Integers:
    """The best recombination of the preferred classes and the unsupervised cut."""
    held = task.labeled & (preferred == task.votes.argmax(axis=1))
    arcs = task.edges.tocoo()
    crossing = preferred[arcs.row] != preferred[arcs.col]
    contested = np.isin(task.component, task.component[arcs.row[crossing]])
    margin = task.degree * margins(scores) * (contested & ~held)
    if not margin.any() and shares is None:
        return preferred

    labels_per_class = max(1.0, task.labeled.sum() / task.n_classes)
    price = _TRUST * np.sqrt(labels_per_class) * arcs.data[crossing].sum() / 2
    anchors = Anchors(
        preferred,
        attachment=price * margin / (margin.sum() or 1),
        held=held | ~contested,
        ballast=min(_BALLAST_PER_LABEL * (labels_per_class - 1), _MAX_BALLAST),
        proportions=shares,
    )
    starts = [preferred]
    if task.n_vertices >= task.n_classes:
        starts.append(_match_clusters(problem, scores, settings))
    return solve_anchored(problem, anchors, starts, settings)


def _match_clusters(problem: Problem, scores: Floats, settings: Settings) -> Integers:
    """The unsupervised cut, its clusters paired with the classes that they score highest for."""
    price = ladder_of(problem, settings).even_price(problem.n_clusters)
    clusters = solve_multilevel(problem.varied(price=price), settings)
    agreement = one_hot(clusters, problem.n_clusters).T @ scores
    return linear_sum_assignment(agreement, maximize=True)[1][clusters]
