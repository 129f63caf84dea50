"""Allocates what the kernels work in."""

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.runtime.heap import Heaps
from knncut.runtime.rng import random_state
from knncut.solvers.multilevel.kernels.model import Partition
from knncut.solvers.multilevel.kernels.moves import Scratch


def open_partition(labels: Integers, n_clusters: int) -> Partition:
    """A partition that takes over these labels, with every vertex on its frontier."""
    return Partition(labels, np.ones(len(labels), dtype=bool), np.empty((n_clusters, 3)))


def new_scratch(n_vertices: int, n_clusters: int, generator: np.random.Generator) -> Scratch:
    """Scratch for moves on any level of up to `n_vertices` vertices."""
    rival, partner, touched, moved = np.empty((4, n_vertices), dtype=np.uint32)
    by_first, by_second, last_change = np.empty((3, n_clusters), dtype=np.int32)
    return Scratch(
        heaps=Heaps(
            priority=np.empty((2, n_vertices + 1)),
            vertex=np.empty((2, n_vertices + 1), dtype=np.uint32),
            length=np.zeros(2, dtype=np.int64),
            place=np.zeros(n_vertices, dtype=np.int32),
        ),
        state=random_state(generator),
        weight_to=np.empty((n_vertices, 3)),
        rival=rival,
        partner=partner,
        touched=touched,
        moved=moved,
        following=np.empty(n_vertices, dtype=np.int32),
        pull=np.zeros(n_clusters),
        nearby=np.empty(n_clusters + 1, dtype=np.uint32),
        by_first=by_first,
        by_second=by_second,
        last_change=last_change,
    )
