"""Cuts out the band round the boundary of two clusters, as a flow network."""

from typing import NamedTuple

import numpy as np

from knncut.linalg.flow_kernels import Network
from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel, subroutine
from knncut.solvers.multilevel.kernels.model import SIZE, Partition

OUTSIDE = -1
# The rest of each cluster holds the cut in place.
_MAX_CLUSTER_SHARE = 0.5


class Band(NamedTuple):
    """The vertices that may change sides, and the network of the edges between them.

    `depth` is a member's distance from the boundary in edges, negative in the second cluster.
    `anchor` is its weight to the first cluster beyond the band, less that to the second, and
    `outside` is its weight to other clusters. `capacity` has the weight of each arc.
    """

    members: Integers
    depth: Floats
    anchor: Floats
    outside: Floats
    capacity: Floats
    network: Network


@subroutine
def _grow(
    level: Level,
    partition: Partition,
    cluster: int,
    seeds: Integers,
    band: Band,
    begin: int,
    limit: int,
    index_in_band: Integers,
) -> int:
    """Add the cluster's vertices nearest the seeds to members[begin:limit]; return the end."""
    size_left = _MAX_CLUSTER_SHARE * partition.totals[cluster, SIZE]
    arcs_left = len(band.capacity) // 2
    candidates, depth, end = seeds, 0.5, begin
    for expanding in range(begin, limit + 1):
        for vertex in candidates:
            taken = index_in_band[vertex] != OUTSIDE
            if partition.labels[vertex] != cluster or taken or level.held[vertex]:
                continue
            n_arcs = np.int64(level.indptr[vertex + 1]) - level.indptr[vertex]
            if end == limit or n_arcs > arcs_left:
                return end
            if level.size[vertex] > size_left:
                continue
            size_left, arcs_left = size_left - level.size[vertex], arcs_left - n_arcs
            band.members[end], band.depth[end], index_in_band[vertex] = vertex, depth, end
            end += 1
        if expanding == end:
            break
        vertex = band.members[expanding]
        candidates = level.indices[level.indptr[vertex] : level.indptr[vertex + 1]]
        depth = band.depth[expanding] + 1
    return end


@kernel
def build_band(
    level: Level,
    partition: Partition,
    first: int,
    second: int,
    seeds: Integers,
    per_side: int,
    band: Band,
    index_in_band: Integers,
) -> int:
    """Fill the band with up to `per_side` vertices of each cluster, and return how many it has.

    `index_in_band` is all OUTSIDE, before and after.
    """
    labels, network = partition.labels, band.network
    n_first = n_members = n_arcs = 0
    for cluster in (first, second):
        n_first = n_members
        n_members = _grow(
            level, partition, cluster, seeds, band, n_first, n_first + per_side, index_in_band
        )
    for index in range(n_members):
        vertex = band.members[index]
        network.start[index] = network.stop[index] = n_arcs
        n_arcs += np.int64(level.indptr[vertex + 1]) - level.indptr[vertex]
        anchor = outside = 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other, weight = level.indices[arc], level.edge_weight[arc]
            earlier = index_in_band[other]
            if earlier == OUTSIDE:
                sign = (labels[other] == first) - (labels[other] == second)
                anchor, outside = anchor + sign * weight, outside + (sign == 0) * weight
            elif earlier < index:
                forward, backward = network.stop[index], network.stop[earlier]
                network.head[forward], network.head[backward] = earlier, index
                network.reverse[forward], network.reverse[backward] = backward, forward
                network.residual[forward] = network.residual[backward] = weight
                band.capacity[forward] = band.capacity[backward] = weight
                network.stop[index], network.stop[earlier] = forward + 1, backward + 1
        band.anchor[index], band.outside[index] = anchor, outside
        if index >= n_first:
            band.depth[index] *= -1
    for index in range(n_members):
        index_in_band[band.members[index]] = OUTSIDE
    return n_members
