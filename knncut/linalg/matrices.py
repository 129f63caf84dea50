"""A graph in the forms that convex programs, eigensolvers and factorisations need."""

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Floats, Integers


def positive_mass(mass: Floats, share: float = 1.0) -> Floats:
    """The masses, where a vertex with no volume gets a share of the lightest other one's."""
    lightest = mass[mass > 0].min() if mass.any() else 1.0
    return np.where(mass > 0, mass, share * lightest)


def scaled_laplacian(edges: sparse.csr_array, mass: Floats) -> sparse.csr_array:
    """M^(-1/2) L M^(-1/2), which has the eigenvalues of L u = λ M u."""
    scaling = sparse.diags_array(mass**-0.5)
    return (sparse.diags_array(edges.sum(axis=1) / mass) - scaling @ edges @ scaling).tocsr()


def incidence(edges: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    """The matrix D with (D u)_e = u_i - u_j for each edge e = ij, and the edges' weights."""
    upper = sparse.triu(edges, format="coo")
    identity = sparse.eye_array(edges.shape[0], format="csr")
    return identity[upper.row] - identity[upper.col], upper.data


def reverse_arcs(edges: sparse.csr_array) -> Integers:
    """The entry ji for each entry ij of a symmetric matrix with sorted rows."""
    arcs = np.arange(edges.nnz, dtype=np.uint32)
    return sparse.csr_array((arcs, edges.indices, edges.indptr), shape=edges.shape).tocsc().data


def factor_size(edges: sparse.csr_array) -> int:
    """The entries in a banded Cholesky factor of the Laplacian; good orderings need fewer."""
    rank = np.argsort(sparse.csgraph.reverse_cuthill_mckee(edges, symmetric_mode=True))
    linked = np.diff(edges.indptr) > 0
    first_neighbor = np.minimum.reduceat(rank[edges.indices], edges.indptr[:-1][linked])
    return int(np.maximum(rank[linked] - first_neighbor, 0).sum())
