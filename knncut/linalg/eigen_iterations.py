"""Two ways to improve approximate eigenvectors on one level.

A Chebyshev filter needs only products with the Laplacian, about sqrt(highest / wanted eigenvalue)
of them, so it wins in many dimensions and for many vectors. LOBPCG with a multigrid preconditioner
costs more a step, and takes few steps however low the eigenvalues lie.
"""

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
# Each step of inverse iteration can magnify the lowest vector 100 times, so there are few.
_INVERSE_STEPS = 2
# A direction whose squared length is under this, once the others are projected out, is rounding.
_DEPENDENT = 1e-10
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


def lobpcg(
    level: Level,
    component: Integers,
    start: Eigenpairs,
    invert: Callable[[Floats], Floats],
    tolerance: float,
    workers: Workers,
) -> Eigenpairs:
    """Knyazev's LOBPCG (2001) on M^(-1/2) L M^(-1/2). `invert` roughly undoes L.

    SciPy's warns when it stops short, and no warning can be silenced for one thread alone.
    """
    width, null = len(start.values), null_basis(level, component)
    root, laplacian = np.sqrt(level.mass)[:, None], _without_absorption(level)

    def by_block(task: Callable[[Floats], Floats], vectors: Floats) -> Floats:
        return map_blocks(task, [vectors], workers, "", 1 if width < _MIN_LANES else LANES)

    def apply(block: Floats) -> Floats:
        multiply(laplacian, block, image := zeros(block.shape))
        return image

    def smooth(u: Floats) -> Floats:
        """Inverse iteration, whose steps mend a coarse start at less cost than LOBPCG's."""
        mass, dots = (
            level.mass[:, None] if u.ndim > 1 else level.mass,
            partial(np.einsum, "i...,i..."),
        )
        for _ in range(_INVERSE_STEPS):
            image, weighted = apply(u), mass * u
            u = u - invert(image - dots(u, image) / dots(u, weighted) * weighted)
        return u

    # A residual r that is rough adds about r² / stiffness to an eigenvalue.
    stiffness = level.degree.sum() / level.mass.sum()
    vectors = image = np.empty((len(root), 0))
    search = by_block(smooth, start.vectors) * root
    for _ in range(_MAX_ITERATIONS):
        # The second pass removes what rounding left in the first.
        for _ in range(2):
            search -= null.T @ (null @ search)
            search = _orthonormal(search - vectors @ (vectors.T @ search))
        n_old, basis = vectors.shape[1], np.hstack([vectors, search])
        image = np.hstack([image, by_block(apply, search / root) / root])
        values, rotation = linalg.eigh(basis.T @ image, subset_by_index=[0, width - 1])
        vectors, image = basis @ rotation, image @ rotation
        residual = image - vectors * values
        excess = np.einsum("ij,ij->j", residual, residual) / stiffness
        active = excess > tolerance**2 * max(values[-1], NOISE)
        if not active.any():
            break
        last_step = search @ rotation[n_old:, active] if n_old else search[:, :0]
        search = np.hstack([by_block(invert, residual[:, active] * root) * root, last_step])
    return Eigenpairs(values, vectors / root)


def _orthonormal(vectors: Floats) -> Floats:
    """An orthonormal basis of the columns' span (Stathopoulos and Wu's SVQB, 2002)."""
    gram = vectors.T @ vectors
    scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))[:, None]
    squares, axes = np.linalg.eigh(scale * gram * scale.T)
    kept = squares > _DEPENDENT
    return vectors @ (scale * axes[:, kept] / np.sqrt(squares[kept]))
