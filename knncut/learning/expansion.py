"""A prior as a few basis functions, plus a remainder that the labels say nothing about.

The posterior is then dense algebra on the coefficients. On a small graph the basis is all the
eigenvectors. On a large one, a draw from the prior is G ξ for white noise ξ, where G is
(Δ + τ²)^(-α/2). The labels see only the part of ξ in the span of their own columns of G, so G times
that span is a basis, which takes two multigrid solves for each label.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from knncut.learning.prior import Prior
from knncut.learning.task import Task
from knncut.linalg.hierarchy import Hierarchy
from knncut.linalg.iterative import ConvergenceError, Operator, conjugate_gradients
from knncut.linalg.kernels import multiply
from knncut.linalg.multigrid import Multigrid
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import check_memory
from knncut.runtime.lanes import LANES, map_blocks, zeros
from knncut.runtime.workers import Workers

# Random directions catch the prior's strongest modes, which draws would estimate poorly (Hutch++).
_RANDOM_DIRECTIONS = 16
_TOLERANCE, _MAX_INVERTED = 3e-3, 300
# An error of little energy can be large along a weak link, so past this ratio of eigenvalues the
# tolerance tightens.
_MAX_SLACK = 1e5
# At τ = 0 the prior on constants is flat, and this share of the next precision stands for that.
_FLAT = 1e-12
_BYTES_PER_ENTRY = 40


@dataclass(frozen=True, eq=False)
class Expansion:
    """u = basis @ c + remainder, where c has the diagonal precision `stiffness`.

    remainder(ξ) turns columns of white noise into draws, which are 0 at the labelled `vertices`.
    """

    basis: Floats
    stiffness: Floats
    vertices: Integers
    remainder: Callable[[Floats], Floats] | None = None

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """M with Mᵀ M the precision at the vertices, and the map from M u to the likeliest c."""
        least = _FLAT * self.stiffness[self.stiffness > 0].min(initial=1.0)
        deviation = np.maximum(self.stiffness, least)[:, None] ** -0.5
        q, r = np.linalg.qr(deviation * self.basis[self.vertices].T)
        return np.linalg.inv(r).T, deviation * q

    @cached_property
    def marginal_precision(self) -> Floats:
        """The prior's precision at the vertices, with all the others integrated out."""
        return self._factors[0].T @ self._factors[0]

    def interpolate(self, values: Floats) -> Floats:
        """The likeliest functions with these values at the vertices."""
        return self.basis @ (self._factors[1] @ (self._factors[0] @ values))

    def solve_marginal(self, fidelity: Floats, sources: Floats) -> Floats:
        """Solve (marginal_precision + diag(fidelity)) u = sources, for each lane of a block."""
        if sources.ndim == 2:
            return np.column_stack(list(map(self.solve_marginal, fidelity.T, sources.T)))
        matrix = self.marginal_precision.copy()
        # The excess keeps the matrix definite in spite of rounding.
        matrix.flat[:: len(matrix) + 1] = (1 + 1e-12) * matrix.diagonal() + fidelity
        _, solution, failed = linalg.lapack.dposv(matrix.T, sources, lower=True, overwrite_a=True)
        if failed:
            raise ConvergenceError("The posterior is too ill-conditioned. Raise gamma or tau.")
        return solution


def expand(task: Task, prior: Prior, seed: int, workers: Workers) -> Expansion:
    """The expansion for the task's labels. Unless the prior is complete, α must be even."""
    vertices = np.flatnonzero(task.labeled)
    if prior.complete:
        return Expansion(prior.basis, prior.stiffness, vertices)
    n_random = _RANDOM_DIRECTIONS + -len(vertices) % LANES
    check_memory(
        _BYTES_PER_ENTRY * task.n_vertices * (len(vertices) + n_random),
        f"The posterior of {len(vertices):,} labels on {task.n_vertices:,} points",
        "PLaplaceClassifier needs less.",
    )
    apply_root = _covariance_root(task, prior, workers)

    def root(columns: Floats) -> Floats:
        return map_blocks(apply_root, [columns], workers, "posterior")

    sources = np.zeros((task.n_vertices, len(vertices) + n_random), order="F")
    sources[vertices, np.arange(len(vertices))] = 1
    noise = np.random.default_rng(seed).standard_normal((task.n_vertices, n_random))
    sources[:, len(vertices) :] = noise
    span = linalg.qr(root(sources), mode="economic", overwrite_a=True, check_finite=False)[0]

    def remainder(white: Floats) -> Floats:
        draws = root(white - span @ (span.T @ white))
        draws[vertices] = 0
        return draws

    sizes = np.bincount(task.component)
    constants = (task.component[:, None] == np.arange(len(sizes))) / np.sqrt(sizes)
    stiffness = np.repeat([prior.tau ** (2 * prior.alpha), 1], [len(sizes), span.shape[1]])
    return Expansion(np.hstack([constants, root(span)]), stiffness, vertices, remainder)


def _covariance_root(task: Task, prior: Prior, workers: Workers) -> Operator:
    """G, but for the components' constants, which it sends to 0."""
    shift = np.full(task.n_vertices, max(prior.tau**2, 1e-6 * prior.gap))
    hierarchy = Hierarchy.from_edges(task.edges, shift, workers)
    grids = hierarchy.preconditioner().grids
    # With so many solves, inverting a larger level pays for itself.
    depth = min(sum(len(grid.absorption) > _MAX_INVERTED for grid in grids), len(grids) - 1)
    system = Multigrid(grids[: depth + 1], hierarchy.groups[:depth], _MAX_INVERTED)
    means = task.by_component(1 / np.bincount(task.component)[task.component])
    least = prior.gap + prior.tau**2

    def centered(block: Floats) -> Floats:
        return block - (means @ block)[task.component]

    def laplacian(block: Floats) -> Floats:
        workers.checkpoint()
        multiply(system.grids[0], block, image := zeros(block.shape))
        return image

    def apply(block: Floats) -> Floats:
        # The error must be small beside the roughest part of the solution, not the greatest.
        error = _TOLERANCE**2 * np.sum(block**2, axis=0) * min(prior.top, _MAX_SLACK * least)
        for _ in range(int(prior.alpha) // 2):
            error /= prior.top**2
            block = conjugate_gradients(laplacian, system.cycle, centered(block), lambda *_: error)  # noqa: B023
        return centered(block)

    return apply
