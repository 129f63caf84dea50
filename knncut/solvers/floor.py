"""Meets a floor on cluster sizes where moves along the boundaries could not."""

import heapq

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.solvers.problem import Problem


def spread_evenly(sizes: Integers, n_bins: int) -> Integers:
    """Give each item, largest first, to the emptiest bin."""
    bins = [(0, number) for number in range(n_bins)]
    bin_of_item = np.empty(len(sizes), dtype=np.int32)
    for item in np.argsort(-sizes, kind="stable").tolist():
        load, bin_of_item[item] = emptiest = bins[0]
        heapq.heapreplace(bins, (load + int(sizes[item]), emptiest[1]))
    return bin_of_item


def meet_floor(problem: Problem, labels: Integers) -> Integers:
    """Top up each small cluster with the cheapest vertices that the others can spare."""
    labels, copies, floor = labels.copy(), problem.copies, problem.min_size
    sizes = np.bincount(labels, copies, problem.n_clusters)
    for needy in np.flatnonzero(sizes < floor):
        cost = problem.degree - 2 * (problem.edges @ (labels == needy).astype(np.float64))
        offered = np.flatnonzero(sizes[labels] - copies >= floor)
        for vertex in offered[np.argsort(cost[offered], kind="stable")]:
            if sizes[needy] >= floor:
                break
            if sizes[labels[vertex]] - copies[vertex] >= floor:
                sizes[labels[vertex]] -= copies[vertex]
                sizes[needy] += copies[vertex]
                labels[vertex] = needy
    if not problem.admits(labels):
        labels = spread_evenly(copies, problem.n_clusters)
    if not problem.admits(labels):
        raise ValueError(
            f"Found no way to give {problem.n_clusters} clusters min_size={floor} rows each, "
            "since copies of a row must stay together. Lower min_size."
        )
    return labels
