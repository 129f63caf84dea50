"""The total-variation step: the best boundary between two clusters within a band round it."""

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.runtime.workers import Workers
from knncut.solvers.flow_kernels import Network, push_flow
from knncut.solvers.multilevel.kernels.band import (
    OUTSIDE,
    Band,
    build_network,
    grow_band,
    list_boundary,
    switch_sides,
)
from knncut.solvers.multilevel.kernels.model import (
    Goal,
    Level,
    Partition,
    linearize,
    load_pair,
    pair_score,
    store_pair,
    transfer,
)
from knncut.solvers.multilevel.tune import P


def variation_step(
    level: Level, goal: Goal, partition: Partition, width: float, workers: Workers
) -> bool:
    n_vertices, n_clusters = len(level.mass), len(partition.totals)
    pair_of = np.empty(n_vertices, dtype=np.int32)
    list_boundary(level, partition, np.zeros(n_clusters), pair_of)
    boundary = np.flatnonzero(pair_of >= 0).astype(np.int32)
    boundary = boundary[np.argsort(pair_of[boundary], kind="stable")]
    pairs, starts = np.unique(pair_of[boundary], return_index=True)
    index_in_band = np.full(n_vertices, OUTSIDE, dtype=np.int32)
    changed = False
    for code, seeds in zip(pairs.tolist(), np.split(boundary, starts[1:])):
        changed |= _improve_pair(
            level, goal, partition, *divmod(code, n_clusters), seeds, width, index_in_band
        )
    return changed


def _improve_pair(level, goal, partition, first, second, seeds, width, index_in_band):
    per_side = int(width * len(seeds) / 2) + 2
    members, depth = np.empty(2 * per_side, dtype=np.int32), np.empty(2 * per_side)
    n_first = grow_band(
        level, partition, first, seeds, P["share"], index_in_band, 0, members[:per_side], depth
    )
    n = grow_band(
        level,
        partition,
        second,
        seeds,
        P["share"],
        index_in_band,
        n_first,
        members[: n_first + per_side],
        depth,
    )
    if n == 0:
        return False
    members, depth = members[:n], depth[:n]
    depth /= depth.max()
    depth[n_first:] *= -1
    n_arcs = int((level.indptr[members + 1] - level.indptr[members]).sum())
    band = Band(*np.empty((4, n)), np.empty(n_arcs))
    network = Network(
        *np.empty((2, n), dtype=np.int32),
        *np.empty((2, n_arcs), dtype=np.int32),
        np.empty(n_arcs),
        np.empty(n),
    )
    build_network(level, partition.labels, first, second, members, index_in_band, band, network)
    index_in_band[members] = OUTSIDE

    pair = best_pair = load_pair(goal, partition.totals, first, second)
    best_score, best = pair_score(goal, pair), None
    band_mass = band.mass.sum()
    outside_cost, price = linearize(goal, pair, band_mass / 8)
    scale = (pair.first_cut + pair.second_cut) / (pair.first_mass + pair.second_mass + 1e-300)
    prox = P["prox"] * scale
    network.surplus[:] = (
        band.anchor + outside_cost * band.outside + (price + prox * depth) * band.mass
    )
    low, high = price - 2 * scale - prox, price + 2 * scale + prox
    in_first = depth > 0
    free = np.arange(n, dtype=np.int32)
    height, queue = np.empty(n, dtype=np.int32), np.empty(n + 1, dtype=np.int32)
    for _ in range(int(P["bisect"])):
        push_flow(network, free, height, queue, 10000)
        source_side = height[free] == n
        pair = transfer(
            pair, *switch_sides(band, network, in_first, free[source_side != in_first[free]])
        )
        score = pair_score(goal, pair)
        if score < best_score * (1 - 1e-12):
            best_score, best_pair, best = score, pair, in_first.copy()
        wanted = linearize(goal, pair, band_mass / n)[1]
        if pair.first_size < goal.min_size:
            wanted = np.inf
        elif pair.second_size < goal.min_size:
            wanted = -np.inf
        grow = wanted > price
        if abs(wanted - price) < 0.03 * scale:
            break
        settled = source_side == grow
        height[free[settled]] = n + 1
        free = free[~settled]
        if band.mass[free].sum() < P["tol"] * 0.1 * min(pair.first_mass, pair.second_mass):
            break
        low, high = (
            (price, min(high, wanted + 0.5 * (wanted - price)))
            if grow
            else (max(low, wanted - 0.5 * (price - wanted)), price)
        )
        new_price = (low + high) / 2
        network.surplus[free] += (new_price - price) * band.mass[free]
        price = new_price
    if best is None:
        return False
    partition.labels[members] = np.where(best, first, second)
    partition.frontier[members] = True
    mark(level, members[best != (depth > 0)], partition.frontier)
    store_pair(partition.totals, first, second, best_pair)
    return True


from knncut.runtime.compiler import kernel


@kernel
def mark(level, vertices, frontier):
    for vertex in vertices:
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            frontier[level.indices[arc]] = True
