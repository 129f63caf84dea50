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
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.rng import random_state
from knncut.runtime.workers import Workers, blocks

# The constants were tuned for the value of cuts against time, on k-NN graphs, networks and meshes.
_RUN, _MAX_SHUFFLED, _SAMPLE = 256, 4096, 1024
# A group may grow to _SIZE_SLACK times the size that would shrink the level _SHRINK times.
_SHRINK, _SIZE_SLACK = 5, 2.5
# A vertex is left alone when it has under this share of the median degree for its mass.
_LOOSE_SHARE = 0.3
# The connection to a group is divided by its size plus this many vertices, to favour small groups.
_SIZE_BIAS = 20
# A large level is cut into blocks of consecutive vertices, for as many threads. No group may span
# two, so they are used for grouping only if almost no edge does.
_N_BLOCKS, _MIN_BLOCKED, _MAX_CROSSING_SHARE = 4, 100_000, 0.05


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
        step = _contract_once(level, fence, shrink, target, generator, workers)
        if len(step.level.mass) > 0.95 * n_vertices or len(step.level.mass) < target / 3:
            break
        steps.append(step)
        level, fence = step.level, restrict(fence, step)
    return steps


def _blocks(n_vertices: int) -> list[slice]:
    return blocks(n_vertices, -(-n_vertices // (1 if n_vertices < _MIN_BLOCKED else _N_BLOCKS)))


def _local_blocks(level: Level) -> list[slice]:
    """Blocks that few edges leave, or else the whole level as one."""
    parts, n_arcs = _blocks(len(level.mass)), len(level.indices)
    if len(parts) == 1:
        return parts
    arcs = np.arange(0, n_arcs, 1 + n_arcs // _SAMPLE, dtype=level.indptr.dtype)
    tails, length = level.indptr.searchsorted(arcs, "right") - 1, parts[0].stop
    n_crossing = np.count_nonzero(tails // length != level.indices[arcs] // length)
    return parts if n_crossing <= _MAX_CROSSING_SHARE * len(arcs) else [slice(0, len(level.mass))]


def _visiting_order(block: slice, generator: np.random.Generator) -> Integers:
    """Shuffled runs of consecutive vertices: random enough, and memory is read in sequence."""
    run = _RUN if block.stop - block.start > _MAX_SHUFFLED else 1
    starts = generator.permutation(np.arange(block.start, block.stop, run)).astype(np.uint32)
    order = np.add.outer(starts, np.arange(run, dtype=np.uint32)).ravel()
    return order[order < block.stop]


def _contract_once(
    level: Level,
    fence: Integers,
    shrink: float,
    target: int,
    generator: np.random.Generator,
    workers: Workers,
) -> Contraction:
    n_vertices, total_size = len(level.mass), level.size.sum()
    mean_size = total_size / n_vertices
    max_size = _SIZE_SLACK * shrink * mean_size
    sample = slice(None, None, 1 + n_vertices // _SAMPLE)
    sampled = np.sort(attachment(level, sample))
    limits = Limits(max_size, _LOOSE_SHARE * sampled[len(sampled) // 2], _SIZE_BIAS * mean_size)
    group, group_size = np.arange(n_vertices, dtype=np.uint32), level.size.copy()

    def propagate(job: tuple[slice, Integers, Array]) -> None:
        block, order, state = job
        scratch = np.zeros(n_vertices), np.empty(n_vertices + 1, dtype=np.uint32)
        span = block.start, block.stop
        propagate_groups(level, fence, limits, span, order, state, group, group_size, *scratch)

    parts = _local_blocks(level)
    workers.map(
        propagate,
        [(each, _visiting_order(each, generator), random_state(generator)) for each in parts],
    )
    if np.count_nonzero(group_size) > max(0.7 * n_vertices, 2 * target):
        # The loosest vertices are the likeliest clusters, so they stay apart even now.
        loosest = np.argpartition(attachment(level), target // 4)[: target // 4]
        fence = fence.copy()
        fence[loosest] = fence.max() + 1 + np.arange(len(loosest))
        group_two_hop(
            level, fence, max_size, group, group_size, np.full(n_vertices + 1, -1, np.int32)
        )
    return contract_groups(level, group, workers)


def contract_groups(level: Level, group: Integers, workers: Workers | None = None) -> Contraction:
    """Make a vertex of each group. The groups are renumbered in place, by their first vertices."""
    first, following = np.empty((2, len(group)), dtype=np.int32)
    n_groups = number_groups(group, np.full_like(first, -1), first, following)
    degree, mass, size = np.empty((3, n_groups))
    indptr, held = np.zeros(n_groups + 1, dtype=np.uint32), np.zeros(n_groups, dtype=bool)
    held[group[level.held]] = True

    def contract_block(block: slice) -> tuple[Integers, Floats]:
        indices, weights = np.empty(len(level.indices) + 1, np.uint32), np.empty(len(level.indices))
        coarse = Level(indptr, indices, weights, degree, mass, size, held)
        span = block.start, block.stop
        n_arcs = contract(level, group, first, following, span, coarse, np.zeros(n_groups))
        return indices[:n_arcs], weights[:n_arcs]

    if workers is None or n_groups < _MIN_BLOCKED:
        indices, weights = contract_block(slice(0, n_groups))
    else:
        parts = workers.map(contract_block, _blocks(n_groups))
        indices, weights = workers.map(np.concatenate, list(zip(*parts, strict=True)))
    np.cumsum(indptr, out=indptr)
    return Contraction(Level(indptr, indices, weights, degree, mass, size, held), group)
