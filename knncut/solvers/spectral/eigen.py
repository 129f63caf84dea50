"""The lowest eigenpairs of L u = λ M u, for the Laplacian L and the masses M of a graph.

Small graphs get a dense solve. Others are coarsened, solved densely at the bottom, and refined by
LOBPCG on each level on the way up. Eigenvalue 0 belongs to the components, so it is known and
projected out: that is why a disconnected graph cannot stall the iteration.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lobpcg

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import check_memory
from knncut.runtime.workers import Workers
from knncut.solvers.matrices import positive_mass, scaled_laplacian
from knncut.solvers.multilevel.kernels.model import Level
from knncut.solvers.multilevel.levels import Contraction, coarsen, finest_level, restrict
from knncut.solvers.problem import Problem
from knncut.solvers.spectral.kernels import apply_laplacian
from knncut.solvers.spectral.multigrid import Multigrid, thin_out

MAX_VECTORS = 200

_ALWAYS_DENSE = 400
MAX_DENSE = 2000
_COARSEST = 150
# LOBPCG needs five vertices for each vector, and a coarse level should resolve them too.
_VERTICES_PER_VECTOR = 6
_BYTES_PER_ENTRY = 130
# These give eigenvalues to about 4 digits, or 8 where the graph is small and digits are cheap.
_TOLERANCE, _FINE_TOLERANCE = 3e-3, 1e-5
_MAX_FINE_VERTICES = 5000
_MAX_ITERATIONS = 60
# Each of these can lean a vector 100 times further towards the lowest one, so there are few.
_INVERSE_STEPS = 2


class Eigenpairs(NamedTuple):
    """Rising eigenvalues, and their eigenvectors in columns, with Σ mass u² = 1."""

    values: Floats
    vectors: Floats


def check_size(n_vertices: int, n_vectors: int, remedy: str) -> None:
    """Refuse more eigenvectors than can be had in reasonable time and memory."""
    job = f"Finding {n_vectors:,} eigenvectors of a graph of {n_vertices:,} vertices"
    if n_vectors > MAX_VECTORS and n_vertices > MAX_DENSE:
        raise ValueError(
            f"{job} is past the limit of {MAX_VECTORS}, which holds above {MAX_DENSE:,} vertices. "
            + remedy
        )
    check_memory(_BYTES_PER_ENTRY * n_vertices * (n_vectors + 1), job, remedy)


def lowest_eigenpairs(
    problem: Problem, component: Integers, count: int, seed: int, workers: Workers
) -> Eigenpairs:
    """The `count` lowest pairs of positive eigenvalue, or all if there are fewer."""
    n_positive = problem.n_vertices - int(component.max()) - 1
    count = min(count, n_positive)
    if count == 0:
        return Eigenpairs(np.empty(0), np.empty((problem.n_vertices, 0)))
    # LOBPCG has absolute thresholds, so the heaviest vertex gets mass 1 and the top eigenvalue
    # is near 1.
    mass = positive_mass(problem)
    unit = (problem.degree / mass).max()
    level = finest_level(problem)._replace(mass=mass * unit)
    # Spare vectors keep an eigenvalue just past the wanted ones from slowing or fooling the search.
    width = min(count + 1 + count // 8, n_positive)
    with single_threaded_blas():
        values, vectors = _solve(level, component, width, np.random.default_rng(seed), workers)
    vectors = vectors[:, :count] * np.sqrt(unit)
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return Eigenpairs(np.maximum(values[:count], 0) * unit, vectors)


def _solve(
    level: Level, component: Integers, width: int, generator: np.random.Generator, workers: Workers
) -> Eigenpairs:
    n_components = int(component.max()) + 1
    enough = _VERTICES_PER_VECTOR * width
    if len(level.mass) <= min(max(_ALWAYS_DENSE, 4 * enough), MAX_DENSE):
        values, vectors = _dense_pairs(level, component)
        return Eigenpairs(values[:width], vectors[:, :width])

    target = max(_COARSEST, enough) + n_components
    steps = coarsen(level, target, generator, workers, fence=component)
    steps = thin_out(level, [s for s in steps if len(s.level.mass) > width + n_components])
    levels, components = [level], [component]
    for step in steps:
        levels.append(step.level)
        components.append(restrict(components[-1], step))

    if len(levels[-1].mass) <= MAX_DENSE:
        values, vectors = _dense_pairs(levels[-1], components[-1])
        shift = max(values[width - 1] / 100, 1e-14)
        multigrid = Multigrid(shift, (vectors / (np.abs(values) + shift)) @ vectors.T)
        pairs, n_unsolved = Eigenpairs(values[:width], vectors[:, :width]), len(steps)
    else:
        multigrid = Multigrid(1e-9, None)
        start = generator.standard_normal((len(levels[-1].mass), width))
        pairs, n_unsolved = Eigenpairs(np.full(width, 1e-3), start), len(levels)
    tolerance = _FINE_TOLERANCE if len(level.mass) <= _MAX_FINE_VERTICES else _TOLERANCE
    for depth in workers.track(range(n_unsolved - 1, -1, -1), n_unsolved, "eigenvectors"):
        if depth < len(steps):
            pairs = pairs._replace(vectors=pairs.vectors[steps[depth].group])
        pairs = _refine(
            levels[depth], components[depth], steps[depth:], multigrid, pairs, tolerance, workers
        )
    return pairs


def _null_basis(level: Level, component: Integers) -> sparse.csc_array:
    """Orthonormal rows that span the null space of M^(-1/2) L M^(-1/2)."""
    share = level.mass / np.bincount(component, level.mass)[component]
    return sparse.csc_array((np.sqrt(share), component, np.arange(len(component) + 1)))


def _dense_pairs(level: Level, component: Integers) -> Eigenpairs:
    """All the pairs of positive eigenvalue."""
    n_vertices, null = len(level.mass), _null_basis(level, component)
    edges = sparse.csr_array(
        (level.edge_weight, level.indices, level.indptr), shape=(n_vertices, n_vertices)
    )
    # The null space moves to the top of the spectrum, where rounding cannot mix it with the rest.
    top = 3 * (level.degree / level.mass).max()
    matrix = scaled_laplacian(edges, level.mass).toarray() + top * (null.T @ null).toarray()
    values, vectors = linalg.eigh(matrix, driver="evd", overwrite_a=True)
    n_positive = n_vertices - null.shape[0]
    return Eigenpairs(values[:n_positive], vectors[:, :n_positive] / np.sqrt(level.mass)[:, None])


def _refine(
    level: Level,
    component: Integers,
    steps: Sequence[Contraction],
    multigrid: Multigrid,
    start: Eigenpairs,
    tolerance: float,
    workers: Workers,
) -> Eigenpairs:
    """Run LOBPCG on the symmetric form M^(-1/2) L M^(-1/2)."""
    root, null = np.sqrt(level.mass), _null_basis(level, component)

    def deflate(vector: Floats) -> Floats:
        return vector - null.T @ (null @ vector)

    def multiply(vector: Floats) -> Floats:
        image = np.empty(len(vector))
        apply_laplacian(level, vector / root, image)
        return image / root

    def precondition(vector: Floats) -> Floats:
        return deflate(multigrid.solve(level, steps, vector * root) * root)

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
    max_residual = tolerance * np.sqrt(max(start.values[-1], 1e-14) * stiffness)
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
