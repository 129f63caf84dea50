"""Louvain's communities (Blondel and others, 2008), refined again on every level."""

import numpy as np

from knncut.linalg.coarsening import contract_groups
from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.selection.tree_kernels import move_for_modularity

# More sweeps move next to no vertex.
_MAX_SWEEPS = 8


def find_communities(level: Level, resolution: float, generator: np.random.Generator) -> Integers:
    """Each vertex's community. `level.mass` holds volumes, and `resolution` is over their sum."""
    group: Integers = np.arange(len(level.mass), dtype=np.uint32)
    order = generator.permutation(group)
    if not _move_vertices(level, resolution, order, group):
        return group
    coarse, group = contract_groups(level, group)
    if len(coarse.mass) < len(group):
        group = find_communities(coarse, resolution, generator)[group]
        _move_vertices(level, resolution, order, group)
    return group


def _move_vertices(level: Level, resolution: float, order: Integers, group: Integers) -> bool:
    """Raise the modularity of the groups in place, and say whether any vertex moved."""
    n_vertices = len(group)
    pending, masses = (
        np.ones(n_vertices, dtype=bool),
        np.bincount(group, level.mass, n_vertices).astype(float),
    )
    scratch = np.zeros(n_vertices), np.empty(n_vertices + 1, dtype=np.uint32)
    for sweep in range(_MAX_SWEEPS):
        if not move_for_modularity(level, resolution, order, pending, group, masses, *scratch):
            return sweep > 0
    return True
