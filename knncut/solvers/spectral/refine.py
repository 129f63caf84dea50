"""Two ways to improve approximate eigenvectors on one level.

A Chebyshev filter needs only products with the Laplacian, about sqrt(highest / wanted eigenvalue)
of them, so it wins in many dimensions and for many vectors. LOBPCG with a multigrid preconditioner
costs more a step, and takes few steps however low the eigenvalues lie.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lobpcg

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.spectral.kernels import PANEL, apply_laplacian, filter_panel

# An eigenvalue under this is lost in rounding, since the highest is near 1.
NOISE = 1e-14

_MAX_PASSES = 12
_MAX_DEGREE = 50
# A pass magnifies the lowest vectors by e to this power, which leaves the others enough digits.
_GAIN = 6.0
# Damping starts this far above the highest value in hand, or a repeated one could stall it.
_CUTOFF = 1.1
_MAX_ITERATIONS = 60
# Each of these can lean a vector 100 times further towards the lowest one, so there are few.
_INVERSE_STEPS = 2


class Eigenpairs(NamedTuple):
    """Rising eigenvalues, and their eigenvectors in columns, with Σ mass u² = 1."""

    values: Floats
    vectors: Floats


def null_basis(level: Level, component: Integers) -> sparse.csc_array:
    """Orthonormal rows that span the null space of M^(-1/2) L M^(-1/2)."""
    share = level.mass / np.bincount(component, level.mass)[component]
    return sparse.csc_array((np.sqrt(share), component, np.arange(len(component) + 1)))


def filtered(
    level: Level,
    component: Integers,
    pairs: Eigenpairs,
    count: int,
    tolerance: float,
    workers: Workers,
) -> tuple[Eigenpairs, bool]:
    """Filter for as long as that is cheap, and say whether the first `count` pairs converged.

    The number of pairs is a multiple of PANEL.
    """
    root, null = np.sqrt(level.mass)[:, None], null_basis(level, component)
    top = 2 * (level.degree / level.mass).max()
    for _ in range(_MAX_PASSES):
        cutoff = _CUTOFF * pairs.values[-1]
        if not (_GAIN / _MAX_DEGREE / 2) ** 2 * top < cutoff < top / _CUTOFF:
            break
        degree = 2 * int(np.ceil(_GAIN / 2 / np.arccosh((top + cutoff) / (top - cutoff))))
        basis, image = _filter(level, pairs.vectors, degree, cutoff, top, workers)
        basis *= root
        image *= root
        basis -= null.T @ (null @ basis)
        values, rotation = linalg.eigh(basis.T @ image, basis.T @ basis, check_finite=False)
        basis, residual = basis @ rotation, image @ rotation[:, :count]
        residual -= basis[:, :count] * values[:count]
        basis /= root
        pairs = Eigenpairs(values, basis)
        # A residual r adds about r² / values[-1] to an eigenvalue.
        excess = np.einsum("ij,ij->j", residual, residual) / values[-1]
        if (excess <= tolerance**2 * np.maximum(values[:count], NOISE)).all():
            return pairs, True
    return pairs, False


def _filter(
    level: Level, vectors: Floats, degree: int, low: float, high: float, workers: Workers
) -> Floats:
    """The vectors with all between `low` and `high` damped, and M⁻¹ L times those."""
    both = np.empty((2, *vectors.shape))

    def run(first: int) -> None:
        columns = slice(first, first + PANEL)
        panels = np.zeros((2, len(vectors), PANEL))
        panels[0] = vectors[:, columns]
        filter_panel(level, degree, low, high, *panels)
        both[:, :, columns] = panels

    workers.map(run, range(0, vectors.shape[1], PANEL))
    return both


def preconditioned(
    level: Level,
    component: Integers,
    start: Eigenpairs,
    invert: Callable[[Floats], Floats],
    tolerance: float,
    workers: Workers,
) -> Eigenpairs:
    """Run LOBPCG on the symmetric form M^(-1/2) L M^(-1/2). `invert` roughly undoes L."""
    root, null = np.sqrt(level.mass), null_basis(level, component)

    def deflate(vector: Floats) -> Floats:
        return vector - null.T @ (null @ vector)

    def multiply(vector: Floats) -> Floats:
        image = np.empty(len(vector))
        apply_laplacian(level, vector / root, image)
        return image / root

    def precondition(vector: Floats) -> Floats:
        return deflate(invert(vector * root) * root)

    def improve(u: Floats) -> Floats:
        """Smooth a coarse start by inverse iteration, whose steps cost less than LOBPCG's."""
        vector = deflate(u * root)
        for _ in range(_INVERSE_STEPS):
            image = multiply(vector)
            vector -= precondition(image - (vector @ image) / (vector @ vector) * vector)
        return vector

    def by_column(operator: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        def apply(block: Floats) -> Floats:
            image = np.empty(block.shape, order="F")
            workers.map(
                lambda j: np.copyto(image[:, j], operator(block[:, j])), range(block.shape[1])
            )
            return image

        return apply

    # A residual r that is rough adds about r² / stiffness to an eigenvalue.
    stiffness = level.degree.sum() / level.mass.sum()
    max_residual = tolerance * np.sqrt(max(start.values[-1], NOISE) * stiffness)
    # LOBPCG warns when it stops short, and its vectors are then still the best that there are.
    # Unlike catch_warnings, a filter on this module is safe when two threads are here at once.
    warnings.filterwarnings("ignore", module=__name__)
    values, vectors = lobpcg(
        by_column(multiply),
        by_column(improve)(start.vectors),
        M=by_column(precondition),
        tol=max_residual,
        maxiter=_MAX_ITERATIONS,
        largest=False,
    )
    return Eigenpairs(values, vectors / root[:, None])
