"""The lowest eigenpairs of L u = λ M u, for the Laplacian L and the masses M of a graph.

The graph is coarsened and solved densely at the bottom, and the vectors are refined on each level
on the way up. Eigenvalue 0 belongs to the components, so it is known and projected out: that is why
a disconnected graph cannot stall the iteration.
"""

from functools import cache, partial

import numpy as np
from scipy import linalg, sparse

from knncut.linalg.coarsening import Contraction, coarsen, restrict
from knncut.linalg.eigen_iterations import NOISE, Eigenpairs, filtered, lobpcg, null_basis
from knncut.linalg.hierarchy import Hierarchy
from knncut.linalg.level import Level, level_of
from knncut.linalg.matrices import positive_mass, scaled_laplacian
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import check_memory
from knncut.runtime.lanes import LANES
from knncut.runtime.workers import Workers

MAX_VECTORS = 200
MAX_DENSE = 2000

_ALWAYS_DENSE = 120
# Up to this many times that size, a dense solve is surer than LOBPCG and about as quick.
_DENSE_FALLBACK = 3
# LOBPCG needs this many vertices for each vector.
_VERTICES_PER_VECTOR = 5
_BYTES_PER_ENTRY = 130
# These give eigenvalues to about 4 digits, or 6 where the graph is small and digits are cheap.
_TOLERANCE, _FINE_TOLERANCE = 3e-3, 1e-4
_MAX_FINE_VERTICES = 5000
# A coarse level only gives the next its start.
_COARSE_TOLERANCE = 0.1
# On a smaller level, handing work to threads takes longer than the work.
_MIN_SHARED_ARCS = 50_000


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
    edges: sparse.csr_array,
    mass: Floats,
    component: Integers,
    count: int,
    seed: int,
    workers: Workers,
) -> Eigenpairs:
    """The `count` lowest pairs of positive eigenvalue, or all if there are fewer."""
    count = min(count, len(mass) - int(component.max()) - 1)
    if count == 0:
        return Eigenpairs(np.empty(0), np.empty((len(mass), 0)))
    mass, ones = positive_mass(mass), np.ones(len(mass))
    degree = edges @ ones
    # The iterations have absolute thresholds, so the top eigenvalue is scaled to about 1.
    unit = (degree / mass).max()
    level = level_of(edges, degree, mass * unit, ones)
    with single_threaded_blas():
        values, vectors = _solve(level, component, count, np.random.default_rng(seed), workers)
    vectors = vectors[:, :count] * np.sqrt(unit)
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return Eigenpairs(np.maximum(values[:count], 0) * unit, vectors)


def _solve(
    level: Level, component: Integers, count: int, generator: np.random.Generator, workers: Workers
) -> Eigenpairs:
    """At least `count` pairs."""
    # Spare vectors keep an eigenvalue just past the wanted ones from slowing or fooling the search.
    n_needed = count + 1 + count // 8
    width, n_components = LANES * (1 + (count + 1 + count // 5) // LANES), int(component.max()) + 1
    small = max(_ALWAYS_DENSE, _VERTICES_PER_VECTOR * width) + n_components
    if len(level.mass) <= min(small, MAX_DENSE) or len(level.mass) <= width + n_components:
        return _dense_pairs(level, component)

    steps = coarsen(level, (small + n_components) // 2, generator, workers, fence=component)
    steps = steps[: 1 + sum(len(step.level.mass) > small for step in steps)]
    hierarchy = Hierarchy(level, [s for s in steps if len(s.level.mass) > width + n_components])
    levels, groups, components = hierarchy.levels, hierarchy.groups, [component]
    for step in zip(levels[1:], groups, strict=True):
        components.append(restrict(components[-1], Contraction(*step)))

    if len(levels[-1].mass) <= MAX_DENSE:
        values, vectors = _dense_pairs(levels[-1], components[-1])
        shift = max(values[n_needed - 1] / 100, NOISE)
        pairs, n_unsolved = Eigenpairs(values[:width], vectors[:, :width]), len(groups)
    else:
        shift, start = 1e-9, generator.standard_normal((len(levels[-1].mass), width))
        pairs, n_unsolved = Eigenpairs(np.full(width, 0.1), start), len(levels)

    multigrid = cache(partial(hierarchy.preconditioner, shift * level.mass, MAX_DENSE))
    tolerance = _FINE_TOLERANCE if len(level.mass) <= _MAX_FINE_VERTICES else _TOLERANCE
    for depth in workers.track(range(n_unsolved - 1, -1, -1), n_unsolved, "eigenvectors"):
        if depth < len(groups):
            pairs = pairs._replace(vectors=pairs.vectors.take(groups[depth], axis=0))
        here, converged = (levels[depth], components[depth]), False
        threads = workers if len(levels[depth].indices) >= _MIN_SHARED_ARCS else Workers()
        if len(pairs.values) == width:
            allowed = _COARSE_TOLERANCE if depth else 2 * tolerance
            pairs, converged = filtered(*here, pairs, count, allowed, threads)
        if not converged and len(level.mass) <= min(_DENSE_FALLBACK * small, MAX_DENSE):
            return _dense_pairs(level, component)
        if not converged:
            pairs = Eigenpairs(pairs.values[:n_needed], pairs.vectors[:, :n_needed])
            invert = partial(multigrid().cycle, depth=depth)
            pairs = lobpcg(*here, pairs, invert, _TOLERANCE if depth else tolerance, threads)
    return pairs


def _dense_pairs(level: Level, component: Integers) -> Eigenpairs:
    """All the pairs of positive eigenvalue."""
    n_vertices, null = len(level.mass), null_basis(level, component).toarray()
    edges = sparse.csr_array(
        (level.edge_weight, level.indices, level.indptr), shape=(n_vertices, n_vertices)
    )
    # The null space moves to the top of the spectrum, where rounding cannot mix it with the rest.
    top = 3 * (level.degree / level.mass).max()
    matrix = scaled_laplacian(edges, level.mass).toarray() + top * (null.T @ null)
    values, vectors = linalg.eigh(matrix, driver="evd", overwrite_a=True)
    n_positive = n_vertices - null.shape[0]
    return Eigenpairs(values[:n_positive], vectors[:, :n_positive] / np.sqrt(level.mass)[:, None])
