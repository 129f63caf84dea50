"""Limits on the sizes of clusters: whether they can be met, and a way to meet them."""

import heapq

import numpy as np

from knncut.runtime.arrays import Array, Integers
from knncut.solvers.problem import Problem


def check_size_limits(problem: Problem) -> None:
    """Refuse limits that no partition can meet."""
    copies, n_clusters, (low, high) = problem.copies, problem.n_clusters, problem.size_range
    out_of = f"out of {copies.sum():,.10g} rows"
    if copies.max() != 1:
        out_of += ", when no row is split and copies stay together"
    if np.minimum(copies, low).sum() < n_clusters * low * (1 - 1e-12):
        raise ValueError(
            f"Cannot give {n_clusters:,} clusters min_size={problem.min_size:,.10g} rows each "
            f"{out_of}. Lower min_size or n_clusters."
        )
    # The largest cluster has at least the mean size, and at least the mean number of vertices.
    needed = max(copies.sum() / n_clusters, -(-len(copies) // n_clusters) * copies.min())
    if high < (needed := max(needed, copies.max(), problem.min_size)):
        raise ValueError(
            f"Cannot make {n_clusters:,} clusters of at most max_size={problem.max_size:,.10g} "
            f"rows {out_of}. Raise max_size to {needed:,.10g} or more."
        )


def spread_evenly(sizes: Array, n_bins: int) -> Integers:
    """Give each item, largest first, to the emptiest bin."""
    bins = [(0.0, 0, number) for number in range(n_bins)]
    bin_of_item = np.empty(len(sizes), dtype=np.int32)
    for item in np.argsort(-sizes, kind="stable").tolist():
        load, n_items, bin_of_item[item] = emptiest = bins[0]
        heapq.heapreplace(bins, (load + float(sizes[item]), n_items + 1, emptiest[2]))
    return bin_of_item


def meet_size_limits(problem: Problem, labels: Integers) -> Integers:
    """Move the cheapest vertices into small clusters and out of large ones, neighbours or not."""
    check_size_limits(problem)
    labels, copies, (low, high) = labels.copy(), problem.copies, problem.size_range
    sizes = np.bincount(labels, copies, problem.n_clusters)
    for cluster in np.flatnonzero((sizes < low) | (sizes > high)):
        is_member, is_small = labels == cluster, sizes[cluster] < low
        joining_cost = problem.degree - 2 * (problem.edges @ is_member.astype(np.float64))
        offered = np.flatnonzero(is_member != is_small)
        costs = joining_cost[offered] * (1 if is_small else -1)
        for vertex in offered[np.argsort(costs, kind="stable")]:
            if low <= sizes[cluster] <= high:
                break
            source, target = labels[vertex], cluster if is_small else sizes.argmin()
            if sizes[source] - copies[vertex] >= low and sizes[target] + copies[vertex] <= high:
                sizes[source] -= copies[vertex]
                sizes[target] += copies[vertex]
                labels[vertex] = target
    if not problem.admits(labels):
        labels = spread_evenly(copies, problem.n_clusters)
    if not problem.admits(labels):
        limits, remedy = f"min_size={problem.min_size:,.10g}", "Lower min_size"
        if high < np.inf:
            limits, remedy = f"{limits} to max_size={problem.max_size:,.10g}", "Widen the limits"
        raise ValueError(
            f"Found no way to give {problem.n_clusters:,} clusters {limits} rows each, "
            f"since no row is split and copies must stay together. {remedy}."
        )
    return labels
