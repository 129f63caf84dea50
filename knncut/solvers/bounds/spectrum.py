"""Proven lower bounds on the lowest eigenvalues of L u = λ M u.

An iterative solver's value is an upper bound, and less its residual it bounds only *some*
eigenvalue. So the proof here is a dense solve, or Sylvester's law of inertia, each less a bound on
its rounding error; iterative values only say where to count.
"""

from contextlib import suppress

import numpy as np
from scipy import linalg, sparse

from knncut.linalg.eigenpairs import MAX_DENSE, MAX_VECTORS, lowest_eigenpairs
from knncut.linalg.matrices import factor_size, scaled_laplacian
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.child import Isolated
from knncut.runtime.resources import free_memory
from knncut.runtime.workers import Workers
from knncut.solvers.problem import Problem

_EPSILON = np.finfo(np.float64).eps
_MAX_VERTICES = 300_000
_MAX_FACTOR_SIZE = 200_000_000
_BYTES_PER_FACTOR_ENTRY = 24
_MAX_COUNTS = 8
# The solvers have no clock, so they get only what should take a third of the time or less.
_ENTRIES_PER_SECOND = 100_000
_DENSE_CUBE_PER_SECOND = 4e9
_ALWAYS_DENSE = 200
# A count is taken this far under an estimate, which is itself a little high.
_MARGIN = 0.995


def fits_dense(n_vertices: int, seconds: float) -> bool:
    """Whether a dense solve is affordable."""
    in_time = n_vertices**3 <= _DENSE_CUBE_PER_SECOND * seconds
    return n_vertices <= (MAX_DENSE if in_time else _ALWAYS_DENSE)


def dense_bounds(edges: sparse.csr_array, mass: Floats, count: int) -> Floats:
    """A lower bound on each of the `count` lowest eigenvalues, from LAPACK."""
    matrix = scaled_laplacian(edges, mass)
    with single_threaded_blas():
        values = linalg.eigvalsh(matrix.toarray(), driver="ev")[:count]
    # LAPACK's values are exact for a matrix within a small multiple of n ε ‖matrix‖.
    return np.maximum(values - 20 * len(mass) * _EPSILON * _norm_bound(matrix), 0.0)


def estimate_spectrum(
    problem: Problem, component: Integers, seconds: float, workers: Workers
) -> Floats:
    """Unproven values just under the n_clusters lowest eigenvalues; 0 if no count could follow."""
    n_components = int(component.max()) + 1
    affordable = _ENTRIES_PER_SECOND * seconds / problem.n_vertices
    count = int(min(problem.n_clusters - n_components, MAX_VECTORS, affordable))
    if count < 1 or not _factor_fits(problem.edges):
        return np.zeros(problem.n_clusters)
    values, _ = lowest_eigenpairs(problem.edges, problem.mass, component, count, 0, workers)
    n_unestimated = problem.n_clusters - n_components - count
    return np.pad(np.pad(_MARGIN * values, (0, n_unestimated), "edge"), (n_components, 0))


def inertia_bounds(
    edges: sparse.csr_array, mass: Floats, estimates: Floats, child: Isolated
) -> Floats:
    """Lower bounds on the eigenvalues that were estimated, as far as the child's time allows."""
    bounds, levels = np.zeros(len(estimates)), np.unique(estimates[estimates > 0])
    picks = np.unique(np.linspace(0, len(levels), _MAX_COUNTS, endpoint=False).astype(int))
    # Time may run out, so the count that proves the most comes first.
    shifts = sorted(levels[picks], key=lambda shift: -shift * np.sum(estimates >= shift))
    with suppress(TimeoutError, MemoryError, ChildProcessError):
        child.keep(InertiaCounter, edges, mass)
        # The last two are for an eigenvalue that the estimates have missed.
        for shift in [*shifts, levels[0] / 2, levels[0] / 8]:
            if (bounds[estimates > 0] < _MARGIN * shift).any():
                n_below, bound = child.call_kept(shift)
                bounds[n_below:] = np.maximum(bounds[n_below:], bound)
    return bounds


def _factor_fits(edges: sparse.csr_array) -> bool:
    room = free_memory() / _BYTES_PER_FACTOR_ENTRY
    return edges.shape[0] <= _MAX_VERTICES and factor_size(edges) <= min(_MAX_FACTOR_SIZE, room)


class InertiaCounter:
    """Counts the eigenvalues under a shift, by the signs of D in A - shift I ≈ L D Lᵀ."""

    def __init__(self, edges: sparse.csr_array, mass: Floats) -> None:
        self._matrix = scaled_laplacian(edges, mass).tocsc()

    def __call__(self, shift: float) -> tuple[int, float]:
        """A count and a bound: at most that many eigenvalues are under that bound."""
        n_vertices = self._matrix.shape[0]
        shifted = self._matrix - shift * sparse.eye_array(n_vertices, format="csc")
        options = {"SymmetricMode": True, "Equil": False}
        try:
            factors = sparse.linalg.splu(
                shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options
            )
        except RuntimeError:
            return n_vertices, 0.0
        if not np.array_equal(factors.perm_r, factors.perm_c):
            return n_vertices, 0.0
        lower, upper = factors.L, factors.U
        pivots = upper.diagonal()

        # Without pivoting the factors can grow, so their error is bounded from the factors
        # themselves: |A - L U| ≤ k ε |L| |U| for sums of k terms (Higham, Accuracy and Stability
        # of Numerical Algorithms, Theorem 9.3), and U is not quite D Lᵀ.
        n_terms = max(np.bincount(lower.indices).max(), np.diff(shifted.indptr).max()) + 8
        slack = abs(upper - sparse.diags_array(pivots) @ lower.T) + n_terms * _EPSILON * abs(upper)
        lower, ones = abs(lower), np.ones(n_vertices)
        error = max((lower @ (slack @ ones)).max(), (ones @ lower @ slack).max())
        error += n_terms * _EPSILON * (_norm_bound(self._matrix) + shift)
        bound = shift - 2 * error
        return (int(np.sum(pivots <= 0)), float(bound)) if bound > 0 else (n_vertices, 0.0)


def _norm_bound(laplacian: sparse.sparray) -> float:
    """No eigenvalue of a scaled Laplacian, or of its absolute values, is larger."""
    return 2 * float(laplacian.diagonal().max())
