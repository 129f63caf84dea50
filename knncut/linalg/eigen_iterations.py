"""Two ways to improve approximate eigenvectors on one level.

A Chebyshev filter needs only products with the Laplacian, about sqrt(highest / wanted eigenvalue)
of them, so it wins in many dimensions and for many vectors. LOBPCG with a multigrid preconditioner
costs more a step, and takes few steps however low the eigenvalues lie.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from knncut.linalg.kernels import Grid, clenshaw_step, multiply
from knncut.linalg.level import Level
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.lanes import LANES, map_blocks, zeros
from knncut.runtime.workers import Workers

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
# Fewer vectors than this are quicker one at a time.
_MIN_LANES = 4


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

    The number of pairs is a multiple of LANES.
    """
    root, null = np.sqrt(level.mass)[:, None], null_basis(level, component)
    top = 2 * (level.degree / level.mass).max()
    # The filter costs a whole block however few vectors are wanted, and LOBPCG does not.
    max_degree = _MAX_DEGREE if count + 1 >= _MIN_LANES else _MAX_DEGREE / 2
    walk = cache(lambda: _without_absorption(level, level.mass.repeat(np.diff(level.indptr))))
    for _ in range(_MAX_PASSES):
        cutoff = _CUTOFF * pairs.values[-1]
        if not (_GAIN / max_degree / 2) ** 2 * top < cutoff < top / _CUTOFF:
            break
        degree = int(np.ceil(_GAIN / np.arccosh((top + cutoff) / (top - cutoff))))
        basis, image = _filter(walk(), pairs.vectors, degree, cutoff, top, workers)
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


def _without_absorption(level: Level, divisor: Floats | None = None) -> Grid:
    """L, with each arc's weight divided if a divisor is given."""
    weight = level.edge_weight if divisor is None else level.edge_weight / divisor
    return Grid(level.indptr, level.indices, weight, *np.zeros((2, len(level.mass))))


def _filter(
    walk: Grid, vectors: Floats, degree: int, low: float, high: float, workers: Workers
) -> Floats:
    """The vectors with all between `low` and `high` damped, and `walk`, or M⁻¹ L, times those."""
    both, radius = np.empty((2, *vectors.shape)), (high - low) / 2
    centered = walk._replace(absorption=walk.absorption - (low + radius))

    def run(first: int) -> None:
        columns = slice(first, first + LANES)
        last, older = zeros((len(vectors), LANES)), zeros((len(vectors), LANES))
        last[:] = vectors[:, columns]
        for step in range(degree):
            workers.checkpoint()
            clenshaw_step(centered, 0.0, last, last, (2 if step else 1) / radius, older)
            last, older = older, last
        multiply(walk, last, older)
        both[0, :, columns], both[1, :, columns] = last, older

    workers.map(run, range(0, vectors.shape[1], LANES))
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
    is_narrow, null = len(start.values) < _MIN_LANES, null_basis(level, component)
    roots, laplacian = np.sqrt(level.mass), _without_absorption(level)

    def root_for(block: Floats) -> Floats:
        return roots if block.ndim == 1 else roots[:, None]

    def deflate(block: Floats) -> Floats:
        return block - null.T @ (null @ block)

    def apply(block: Floats) -> Floats:
        image = zeros(block.shape)
        multiply(laplacian, block / root_for(block), image)
        return image / root_for(block)

    def precondition(block: Floats) -> Floats:
        return deflate(invert(block * root_for(block)) * root_for(block))

    def improve(u: Floats) -> Floats:
        """Smooth a coarse start by inverse iteration, whose steps cost less than LOBPCG's."""
        block, dots = deflate(u * root_for(u)), partial(np.einsum, "i...,i...->...")
        for _ in range(_INVERSE_STEPS):
            image = apply(block)
            block -= precondition(image - dots(block, image) / dots(block, block) * block)
        return block

    def by_block(task: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        return lambda vectors: map_blocks(task, [vectors], workers, "", 1 if is_narrow else LANES)

    # A residual r that is rough adds about r² / stiffness to an eigenvalue.
    stiffness = level.degree.sum() / level.mass.sum()
    max_residual = tolerance * np.sqrt(max(start.values[-1], NOISE) * stiffness)
    # LOBPCG warns when it stops short, and its vectors are then still the best that there are.
    # Unlike catch_warnings, a filter on this module is safe when two threads are here at once.
    warnings.filterwarnings("ignore", module=__name__)
    values, vectors = sparse.linalg.lobpcg(
        by_block(apply),
        by_block(improve)(start.vectors),
        M=by_block(precondition),
        tol=max_residual,
        maxiter=_MAX_ITERATIONS,
        largest=False,
    )
    return Eigenpairs(values, vectors / roots[:, None])
