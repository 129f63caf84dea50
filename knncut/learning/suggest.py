"""Chooses the rows whose labels would teach the most."""

import numpy as np

from knncut.graph.canonical import Canonical
from knncut.learning.task import Task
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

# A label says much about its neighbours, which smooth eigenvectors miss, so they count for less.
_NEIGHBOR_DISCOUNT = 0.5
_MIN_NOISE_SHARE = 0.01


def most_informative(
    task: Task,
    factor: Floats,
    label_variance: Floats,
    uncertainty: Floats,
    count: int,
    workers: Workers,
) -> Integers:
    """Pick uncertain vertices greedily, each to remove the most variance from the uncertain ones.

    The covariance is `factor` times its transpose, and the rest of `label_variance` is noise. A
    Gaussian's covariance does not depend on what a label turns out to be, so each pick can allow
    for the ones before it.
    """
    gram = factor.T @ ((task.copies * uncertainty / label_variance)[:, None] * factor)
    variance = np.einsum("ij,ij->i", factor, factor)
    noise = np.maximum(label_variance - variance, _MIN_NOISE_SHARE * label_variance)
    benefit = np.einsum("ij,ij->i", factor @ gram, factor)
    # The covariance after the picks so far is factor @ remaining @ factor.T.
    remaining = np.eye(factor.shape[1])
    eligible, uncertainty, edges = ~task.labeled, uncertainty.copy(), task.edges
    picks = np.empty(min(count, eligible.sum()), dtype=np.int64)
    for index in workers.track(range(len(picks)), len(picks), "choosing"):
        gain = np.where(eligible, uncertainty * benefit / (variance + noise), -np.inf)
        best = picks[index] = gain.argmax()
        eligible[best] = False
        uncertainty[edges.indices[edges.indptr[best] : edges.indptr[best + 1]]] *= (
            _NEIGHBOR_DISCOUNT
        )
        learnt = remaining @ factor[best]
        learnt /= np.sqrt(learnt @ factor[best] + noise[best])
        shared, weighted = factor @ learnt, factor @ (remaining @ (gram @ learnt))
        benefit += shared * (shared * (learnt @ gram @ learnt) - 2 * weighted)
        variance = np.maximum(variance - shared**2, 0)
        remaining -= np.outer(learnt, learnt)
    return picks


def rank_rows(graph: Canonical, task: Task, picks: Integers, count: int) -> Integers:
    """Rows for the picks, after one for each large component with no label, and before the rest."""
    first_rows = graph.rows.first_row
    reached = task.reached[first_rows]
    unreached = np.flatnonzero(~reached)
    sizes = np.bincount(graph.component, graph.rows.copies)[graph.component[unreached]]
    leads = np.zeros(len(unreached), dtype=bool)
    leads[np.unique(graph.component[unreached], return_index=True)[1]] = True
    n_urgent = np.sum(leads & (sizes > graph.rows.total / (task.labeled.sum() + count)))
    unreached = unreached[np.lexsort((-sizes, ~leads))]
    return first_rows[np.insert(unreached, n_urgent, np.flatnonzero(reached)[picks])[:count]]
