"""Builds ever smaller graphs. Weights and masses add up, so a cut has one value on all of them."""

from typing import NamedTuple

import numpy as np

from knncut.linalg.coarsening_kernels import (
    Limits,
    contract,
    group_two_hop,
    number_groups,
    propagate_groups,
)
from knncut.linalg.level import Level, attachment
from knncut.runtime.arrays import Integers
from knncut.runtime.rng import random_state
from knncut.runtime.workers import Workers

# The constants were tuned for the value of cuts against time, on k-NN graphs, networks and meshes.
_RUN, _MAX_SHUFFLED, _SAMPLE = 256, 4096, 1024
# A group may grow to _SIZE_SLACK times the size that would shrink the level _SHRINK times.
_SHRINK, _SIZE_SLACK = 5, 2.5
# A vertex is left alone when it has under this share of the median degree for its mass.
_LOOSE_SHARE = 0.3
# The connection to a group is divided by its size plus this many vertices, to favour small groups.
_SIZE_BIAS = 20


class Contraction(NamedTuple):
    """A coarse level, and the vertex there of each vertex of the level below."""

    level: Level
    group: Integers


def restrict(values: Integers, step: Contraction) -> Integers:
    """Carry values that are constant on each group to the coarse level."""
    coarse = np.empty(len(step.level.mass), dtype=values.dtype)
    coarse[step.group] = values
    return coarse


def coarsen(
    level: Level,
    target: int,
    generator: np.random.Generator,
    workers: Workers,
    fence: Integers | None = None,
) -> list[Contraction]:
    """Contract to about `target` vertices, and never under a third of it.

    No two vertices are joined whose `fence` values differ.
    """
    steps: list[Contraction] = []
    fence = np.zeros(len(level.mass), dtype=np.int32) if fence is None else fence.astype(np.int32)
    while (n_vertices := len(level.mass)) > target * 1.3:
        workers.checkpoint()
        shrink = min(_SHRINK, n_vertices / target)
        step = _contract_once(level, fence, shrink, target, generator)
        if len(step.level.mass) > 0.95 * n_vertices or len(step.level.mass) < target / 3:
            break
        steps.append(step)
        level, fence = step.level, restrict(fence, step)
    return steps


def _visiting_order(n_vertices: int, generator: np.random.Generator) -> Integers:
    """Shuffled runs of consecutive vertices: random enough, and memory is read in sequence."""
    run = _RUN if n_vertices > _MAX_SHUFFLED else 1
    starts = generator.permutation(-(-n_vertices // run)).astype(np.uint32) * run
    order: Integers = (starts[:, None] + np.arange(run, dtype=np.uint32)).ravel()
    return order[order < n_vertices]


def _contract_once(
    level: Level, fence: Integers, shrink: float, target: int, generator: np.random.Generator
) -> Contraction:
    n_vertices, total_size = len(level.mass), level.size.sum()
    mean_size = total_size / n_vertices
    max_size = _SIZE_SLACK * shrink * mean_size
    sample = slice(None, None, 1 + n_vertices // _SAMPLE)
    sampled = np.sort(attachment(level, sample))
    limits = Limits(max_size, _LOOSE_SHARE * sampled[len(sampled) // 2], _SIZE_BIAS * mean_size)
    group, group_size = np.arange(n_vertices, dtype=np.uint32), level.size.copy()
    connection, nearby = np.zeros(n_vertices), np.empty(n_vertices + 1, dtype=np.uint32)
    order, state = _visiting_order(n_vertices, generator), random_state(generator)
    propagate_groups(level, fence, limits, order, state, group, group_size, connection, nearby)
    if np.count_nonzero(group_size) > max(0.7 * n_vertices, 2 * target):
        # The loosest vertices are the likeliest clusters, so they stay apart even now.
        loosest = np.argpartition(attachment(level), target // 4)[: target // 4]
        fence = fence.copy()
        fence[loosest] = fence.max() + 1 + np.arange(len(loosest))
        group_two_hop(
            level, fence, max_size, group, group_size, np.full(n_vertices + 1, -1, np.int32)
        )
    return contract_groups(level, group)


def contract_groups(level: Level, group: Integers) -> Contraction:
    """Make a vertex of each group. The groups are renumbered in place, by their first vertices."""
    first, following = np.empty((2, len(group)), dtype=np.int32)
    n_groups = number_groups(group, np.full_like(first, -1), first, following)
    indptr = np.empty(n_groups + 1, dtype=np.uint32)
    indices = np.empty(len(level.indices) + 1, dtype=np.uint32)
    edge_weight = np.empty(len(level.indices))
    degree, mass, size = np.empty((3, n_groups))
    coarse = Level(indptr, indices, edge_weight, degree, mass, size, np.zeros(n_groups, dtype=bool))
    coarse.held[group[level.held]] = True
    contract(level, group, first, following, coarse, np.zeros(n_groups))
    n_arcs = indptr[-1]
    return Contraction(
        coarse._replace(indices=indices[:n_arcs], edge_weight=edge_weight[:n_arcs]), group
    )
