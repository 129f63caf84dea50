"""The prior precision (Δ + τ²)^α, and other functions of the Laplacian, without dense matrices.

A function is exact on the lowest eigenvectors, and a polynomial on the rest of the spectrum,
where it is smooth. A small graph has all its eigenvectors, and needs no polynomial.
"""

import numpy as np
from numpy.polynomial import Chebyshev

from knncut.learning.task import Task
from knncut.linalg.eigenpairs import lowest_eigenpairs
from knncut.linalg.iterative import Operator
from knncut.linalg.kernels import Grid, clenshaw_step
from knncut.linalg.level import level_of
from knncut.runtime.arrays import Floats
from knncut.runtime.lanes import zeros
from knncut.runtime.workers import Workers

_MAX_COMPLETE = 800
_MAX_DEGREE = 1000
_POWER_ERROR = 1e-4
_INVERSE_ERROR = 0.4
# No polynomial of a usable degree inverts more of the spectrum. The iterations make up the rest.
_MAX_INVERTED_RANGE = 5e4


def is_small(task: Task) -> bool:
    """Whether all the eigenvectors can be had in a moment."""
    return task.n_vertices <= _MAX_COMPLETE


class Prior:
    """The Gaussian of precision (Δ + τ²)^α. With `tau` None, τ² is the least positive eigenvalue.

    `basis` has orthonormal eigenvectors in its columns, and `stiffness` their precisions. It is
    `complete` if they span everything. `smooth` is its first columns: the constants of all
    components but those `left_out`, and `n_modes` more. `diagonal` is about the precision's
    diagonal. Δ's positive eigenvalues lie between `gap` and `top`.
    """

    def __init__(
        self, task: Task, alpha: float, tau: float | None, n_modes: int, seed: int, workers: Workers
    ) -> None:
        ones = np.ones(task.n_vertices)
        self.complete = is_small(task)
        count = task.n_vertices if self.complete else n_modes
        self._values, self._vectors = lowest_eigenpairs(
            task.edges, ones, task.component, count, seed, workers
        )
        # Merris's bound on the top eigenvalue: a degree plus the mean degree of the neighbours.
        degree = task.degree
        bounds = degree + (task.edges @ degree) / np.where(degree > 0, degree, 1)
        self.top = float(bounds.max()) * 1.01 or 1.0
        # Rounding can turn a positive eigenvalue into 0, which would leave the prior flat.
        self._values = np.maximum(self._values, np.finfo(float).eps * self.top)
        self._polynomials: dict[tuple[str, float], Chebyshev] = {}
        self.alpha, self.n_arcs = alpha, task.edges.nnz
        self.gap = float(np.append(self._values, 1)[0])
        self.tau = float(np.sqrt(self.gap)) if tau is None else tau

        sizes = np.bincount(task.component)
        largest = np.argsort(-sizes, kind="stable")[:count]
        constants = (task.component[:, None] == largest) / np.sqrt(sizes[largest])
        self.basis = np.hstack([constants, self._vectors])
        self.stiffness = (np.append(np.zeros(len(largest)), self._values) + self.tau**2) ** alpha
        self.component, self.left_out = task.component, np.ones(len(sizes), dtype=bool)
        self.left_out[largest] = False
        self.smooth = self.basis[:, : len(largest) + n_modes]
        self.diagonal = (degree + self.tau**2) ** alpha
        # Chebyshev's recurrence wants a spectrum that is centred on 0.
        level, shift = (
            level_of(task.edges, degree, ones, ones),
            np.full(task.n_vertices, -self.top / 2),
        )
        self._centered = Grid(level.indptr, level.indices, level.edge_weight, shift, np.empty(0))

    def power(self, exponent: float, workers: Workers) -> Operator:
        """Multiplication of a block by (Δ + τ²)^exponent."""
        shift, values, vectors = self.tau**2, self._values, self._vectors
        at_zero = shift**exponent
        polynomial = Chebyshev([at_zero], domain=[0, self.top])
        if exponent % 1 == 0 and exponent <= Chebyshev.maxpower:
            polynomial = (Chebyshev.identity(domain=polynomial.domain) + shift) ** int(exponent)
            return lambda block: self._apply(polynomial, block, workers)
        if len(values):
            # As a constant plus x times a polynomial, it is exact on every component's constant.
            quotient = self._fit(
                ("power", exponent),
                lambda x: ((x + shift) ** exponent - at_zero) / x,
                values[-1] / 1.1,
                _POWER_ERROR,
            )
            polynomial += quotient * Chebyshev.identity(domain=quotient.domain)
        errors = (values + shift) ** exponent - polynomial(values)
        return lambda block: (
            self._apply(polynomial, block, workers) + vectors @ (block.T @ vectors * errors).T
        )

    def rough_inverse(self, extra: float, workers: Workers) -> Operator:
        """A positive definite operator that is near ((Δ + τ²)^α + extra)⁻¹ past `smooth`."""
        least = self.stiffness[self.smooth.shape[1] - 1] or 1.0
        # Rounding to a power of two lets Newton's steps share their polynomials.
        extra = least * 2.0 ** round(np.log2(max(extra / least, 1)))
        extra = max(extra, (self.top / _MAX_INVERTED_RANGE) ** self.alpha)
        n_factors = int(np.ceil(self.alpha / 2))
        factor = self._fit(
            ("inverse", extra),
            lambda x: ((x + self.tau**2) ** self.alpha + extra) ** (-1 / n_factors),
            0.0,
            _INVERSE_ERROR,
        )

        def apply(block: Floats) -> Floats:
            for _ in range(n_factors):
                block = self._apply(factor, block, workers)
            return block

        return apply

    def _fit(
        self, name: tuple[str, float], function: Operator, low: float, tolerance: float
    ) -> Chebyshev:
        """A polynomial of low degree, within a relative tolerance from `low` up."""
        if name in self._polynomials:
            return self._polynomials[name]
        degree = 0
        while degree <= _MAX_DEGREE:
            angles = np.linspace(0, np.pi, 3 * degree + 20)
            nodes = low + (self.top - low) * (1 - np.cos(angles)) / 2
            values = function(nodes)
            polynomial, _ = Chebyshev.fit(
                nodes, values, degree, domain=[0, self.top], w=values.min() / values, full=True
            )
            if np.abs(polynomial(nodes) / values - 1).max() <= tolerance:
                return self._polynomials.setdefault(name, polynomial)
            degree += 1 + degree // 5
        raise ValueError(
            f"The prior is too ill-conditioned on this graph: the Laplacian's eigenvalues run "
            f"from {self._values[-1]:.1e} to {self.top:.1e}. Raise tau, or lower alpha."
        )

    def _apply(self, polynomial: Chebyshev, block: Floats, workers: Workers) -> Floats:
        """Clenshaw's recurrence. Its last step has half the usual factor."""
        last, older, scale = zeros(block.shape), zeros(block.shape), 4 / self.top
        np.multiply(block, polynomial.coef[-1], out=last)
        for degree in reversed(range(polynomial.degree())):
            workers.checkpoint()
            share = scale if degree else scale / 2
            clenshaw_step(self._centered, polynomial.coef[degree], block, last, share, older)
            last, older = older, last
        return last
