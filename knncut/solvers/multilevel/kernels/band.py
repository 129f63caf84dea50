"""Cuts out the band round the boundary of two clusters, as a flow network."""

from typing import NamedTuple

from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.runtime.compiler import kernel
from knncut.solvers.flow_kernels import Network
from knncut.solvers.multilevel.kernels.model import SIZE, Level, Partition

OUTSIDE = -1


class Band(NamedTuple):
    """For each vertex of the band: its weights to the rest of the graph, and its mass and size.

    `anchor` is the weight to the first cluster beyond the band, less that to the second, and
    `outside` is the weight to other clusters.
    """

    anchor: Floats
    outside: Floats
    mass: Floats
    size: Floats
    capacity: Floats


@kernel
def list_boundary(level: Level, partition: Partition, pull: Floats, pair_of: Integers) -> None:
    """Set pair_of[v] to lower * n_clusters + higher, of v's cluster and its strongest rival."""
    labels, n_clusters = partition.labels, len(partition.totals)
    for vertex in range(len(labels)):
        pair_of[vertex] = OUTSIDE
        if not partition.frontier[vertex]:
            continue
        own = rival = labels[vertex]
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other = labels[level.indices[arc]]
            if other != own:
                pull[other] += level.edge_weight[arc]
                if pull[other] > pull[rival]:
                    rival = other
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            pull[labels[level.indices[arc]]] = 0.0
        if rival != own:
            pair_of[vertex] = min(own, rival) * n_clusters + max(own, rival)


@kernel
def grow_band(
    level: Level,
    partition: Partition,
    cluster: int,
    seeds: Integers,
    max_share: float,
    index_in_band: Integers,
    first_index: int,
    members: Integers,
    depth: Floats,
) -> int:
    """Add a cluster's vertices nearest the seeds, from members[first_index] on; return the end.

    It stops when `members` is full, or at `max_share` of the cluster's rows.
    """
    labels, end = partition.labels, first_index
    room = max_share * partition.totals[cluster, SIZE]
    candidates, next_depth, expanded = seeds, 0.5, first_index
    while True:
        for vertex in candidates:
            if labels[vertex] == cluster and index_in_band[vertex] == OUTSIDE:
                if end == len(members):
                    return end
                if level.size[vertex] <= room:
                    room -= level.size[vertex]
                    members[end], depth[end], index_in_band[vertex] = vertex, next_depth, end
                    end += 1
        if expanded == end:
            return end
        vertex = members[expanded]
        candidates = level.indices[level.indptr[vertex] : level.indptr[vertex + 1]]
        next_depth, expanded = depth[expanded] + 1, expanded + 1


@kernel
def build_network(
    level: Level,
    labels: Integers,
    first: int,
    second: int,
    members: Integers,
    index_in_band: Integers,
    band: Band,
    network: Network,
) -> None:
    """Fill the band, and the arcs of a network that has room for all the members' edges."""
    n_arcs = 0
    for index in range(len(members)):
        vertex = members[index]
        network.start[index] = network.stop[index] = n_arcs
        n_arcs += level.indptr[vertex + 1] - level.indptr[vertex]
        anchor = outside = 0.0
        for arc in range(level.indptr[vertex], level.indptr[vertex + 1]):
            other, weight = level.indices[arc], level.edge_weight[arc]
            if labels[other] != first and labels[other] != second:
                outside += weight
            elif index_in_band[other] == OUTSIDE:
                anchor += weight if labels[other] == first else -weight
            elif index_in_band[other] < index:
                earlier = index_in_band[other]
                forward, backward = network.stop[index], network.stop[earlier]
                network.head[forward], network.head[backward] = earlier, index
                network.reverse[forward], network.reverse[backward] = backward, forward
                network.residual[forward] = network.residual[backward] = weight
                band.capacity[forward] = band.capacity[backward] = weight
                network.stop[index], network.stop[earlier] = forward + 1, backward + 1
        band.anchor[index], band.outside[index] = anchor, outside
        band.mass[index], band.size[index] = level.mass[vertex], level.size[vertex]


@kernel
def switch_sides(
    band: Band, network: Network, in_first: Flags, switching: Integers
) -> tuple[float, float, float, float]:
    """Move these vertices to the other side, and return the `transfer` that this amounts to."""
    between = outside = mass = size = 0.0
    for vertex in switching:
        preference = band.anchor[vertex]
        for arc in range(network.start[vertex], network.stop[vertex]):
            preference += band.capacity[arc] * (2 * in_first[network.head[arc]] - 1)
        sign = 2 * in_first[vertex] - 1
        in_first[vertex] = not in_first[vertex]
        between, outside = between + sign * preference, outside + sign * band.outside[vertex]
        mass, size = mass + sign * band.mass[vertex], size + sign * band.size[vertex]
    return between, outside, mass, size
