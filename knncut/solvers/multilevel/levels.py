"""Builds the hierarchy of ever smaller graphs. The objective is exact on every one of them."""

from typing import NamedTuple

import numpy as np

from knncut.runtime.arrays import Array, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.coarsen import (
    Limits,
    contract,
    group_strays,
    number_groups,
    propagate_groups,
)
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.problem import Problem


_RUN = 1024
SHRINK = 5
# A group may grow to this many times the size that would give the wanted shrinkage.
SIZE_SLACK = 1.5
# A vertex is left alone when it has under this share of the usual degree for each row.
_LOOSE_SHARE = 0.2
# A group's pull is divided by its size plus this many vertices, to favour small groups a little.
SIZE_BIAS = 4


class Contraction(NamedTuple):
    """A coarse level, and the vertex there of each vertex of the level below."""

    level: Level
    group: Integers


def finest_level(problem: Problem) -> Level:
    """The problem's own graph."""
    edges = problem.edges
    return Level(
        edges.indptr.astype(np.int64),
        np.require(edges.indices, np.int32, "CW"),
        np.require(edges.data, np.float64, "CW"),
        problem.degree,
        problem.mass,
        problem.copies.astype(np.float64),
    )


def random_state(generator: np.random.Generator) -> Array:
    """A state for the kernels' generator."""
    return generator.bit_generator.random_raw(1)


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
    """Contract to about `target` vertices, never joining two whose `fence` values differ."""
    steps: list[Contraction] = []
    fence = np.zeros(len(level.mass), dtype=np.int32) if fence is None else fence
    while (n_vertices := len(level.mass)) > target * 1.3:
        workers.checkpoint()
        shrink = min(SHRINK, n_vertices / target)
        step = _contract_once(level, fence, shrink, target, generator)
        if len(step.level.mass) > 0.95 * n_vertices or len(step.level.mass) < target / 4:
            break
        steps.append(step)
        level, fence = step.level, restrict(fence, step)
    return steps


def _visiting_order(n_vertices: int, generator: np.random.Generator) -> Integers:
    """Shuffled runs of shuffled vertices: random enough, and the cache stays warm in a run."""
    if n_vertices <= 4 * _RUN:
        return generator.permutation(n_vertices).astype(np.int32)
    starts = generator.permutation(-(-n_vertices // _RUN)).astype(np.int32) * _RUN
    order = (starts[:, None] + generator.permutation(_RUN).astype(np.int32)).ravel()
    return order[order < n_vertices]


def _contract_once(
    level: Level, fence: Integers, shrink: float, target: int, generator: np.random.Generator
) -> Contraction:
    n_vertices, total_size = len(level.mass), level.size.sum()
    mean_size = total_size / n_vertices
    max_size = SIZE_SLACK * shrink * mean_size
    limits = Limits(max_size, _LOOSE_SHARE * level.degree.sum() / total_size, SIZE_BIAS * mean_size)
    group, group_size = np.arange(n_vertices, dtype=np.int32), level.size.copy()
    pull, nearby = np.zeros(n_vertices), np.empty(n_vertices + 1, dtype=np.int32)
    order, state = _visiting_order(n_vertices, generator), random_state(generator)
    propagate_groups(level, fence, limits, order, state, group, group_size, pull, nearby)
    if np.count_nonzero(group_size) > max(0.7 * n_vertices, 2 * target):
        group_strays(level, fence, max_size, group, group_size, np.full_like(nearby, -1))

    first, following = np.empty((2, n_vertices), dtype=np.int32)
    n_groups = number_groups(group, np.full_like(group, -1), first, following)
    indptr = np.empty(n_groups + 1, dtype=np.int64)
    indices = np.empty(len(level.indices) + 1, dtype=np.int32)
    edge_weight = np.empty(len(level.indices))
    coarse = Level(indptr, indices, edge_weight, *np.empty((3, n_groups)))
    contract(level, group, first, following, coarse, pull)
    n_arcs = indptr[-1]
    return Contraction(
        coarse._replace(indices=indices[:n_arcs], edge_weight=edge_weight[:n_arcs]), group
    )
