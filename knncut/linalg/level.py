"""A graph as bare arrays: the form in which kernels take it, at any level of coarsening."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Flags, Floats, Integers


class Level(NamedTuple):
    """A graph in CSR form. `size` counts a vertex's rows, and `mass` is what balance weighs.

    A `held` vertex never leaves the cluster that it starts in.

    Indices and labels are uint32, which spares kernels a test for a negative index at each access.
    """

    indptr: Integers
    indices: Integers
    edge_weight: Floats
    degree: Floats
    mass: Floats
    size: Floats
    held: Flags


def level_of(edges: sparse.csr_array, degree: Floats, mass: Floats, size: Floats) -> Level:
    """The `Level` of a symmetric matrix, with which it shares memory. No vertex is held."""
    indptr, indices = _unsigned(edges.indptr), _unsigned(edges.indices)
    weights = np.require(edges.data, np.float64, ["C", "W"])
    return Level(indptr, indices, weights, degree, mass, size, np.zeros(len(mass), dtype=bool))


def matrix_of(level: Level) -> sparse.csr_array:
    """The level's edges as a matrix of its own, with sorted rows."""
    shape, arrays = (len(level.mass),) * 2, (level.edge_weight, level.indices, level.indptr)
    return sparse.csr_array(arrays, shape).sorted_indices()


def attachment(level: Level, vertices: slice = slice(None)) -> Floats:
    """Degree over mass: what each vertex would cost as a cluster of its own."""
    degree, mass = level.degree[vertices], level.mass[vertices]
    return np.divide(degree, mass, out=np.zeros(len(mass)), where=mass > 0)


def _unsigned(indices: Integers) -> Integers:
    if indices.dtype == np.int32:
        return np.require(indices, requirements=["C", "W"]).view(np.uint32)
    return indices.astype(np.uint32)
