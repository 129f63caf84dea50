"""The prior precision (Δ + τ²)^α, and other functions of the Laplacian, without dense matrices.

A function is exact on the lowest eigenvectors, and a polynomial on the rest of the spectrum,
where it is smooth. A small graph has all its eigenvectors, and needs no polynomial.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev

from knncut.learning.kernels import clenshaw_step
from knncut.learning.task import Task
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.levels import finest_level
from knncut.solvers.problem import Problem
from knncut.solvers.spectral.eigen import lowest_eigenpairs

Operator = Callable[[Floats], Floats]

_MAX_COMPLETE = 800
_MAX_DEGREE = 1000
_POWER_ERROR = 1e-4
_INVERSE_ERROR = 0.4


class Prior:
    """The Gaussian of precision (Δ + τ²)^α. With `tau` None, τ² is the least positive eigenvalue.

    `basis` has orthonormal eigenvectors in its columns, and `stiffness` their precisions. It is
    `complete` if they span everything. `tie` is about the precision of a vertex given the others.
    """

    def __init__(
        self, task: Task, alpha: float, tau: float | None, n_modes: int, seed: int, workers: Workers
    ) -> None:
        copies = np.ones(task.n_vertices, dtype=np.int64)
        problem = Problem(task.edges, copies, OBJECTIVES["ratio"], 1)
        self.complete = task.n_vertices <= _MAX_COMPLETE
        count = task.n_vertices if self.complete else n_modes
        self._values, self._vectors = lowest_eigenpairs(
            problem, task.component, count, seed, workers
        )
        self._level = finest_level(problem)
        self.alpha = alpha
        self.tau = float(np.sqrt(np.append(self._values, 1)[0])) if tau is None else tau

        sizes = np.bincount(task.component)
        largest = np.argsort(-sizes, kind="stable")[:count]
        constants = (task.component[:, None] == largest) / np.sqrt(sizes[largest])
        self.basis = np.hstack([constants, self._vectors])
        self.stiffness = (np.append(np.zeros(len(largest)), self._values) + self.tau**2) ** alpha
        # Merris's bound on the top eigenvalue: a degree plus the mean degree of the neighbours.
        degree = task.degree
        bounds = degree + (task.edges @ degree) / np.where(degree > 0, degree, 1)
        self.tie = (degree + self.tau**2) ** alpha
        self._top = float(bounds.max()) * 1.01 or 1.0

    def power(self, exponent: float, workers: Workers) -> Operator:
        """Multiplication by (Δ + τ²)^exponent, of blocks with LANES columns."""
        shift, values, vectors = self.tau**2, self._values, self._vectors
        at_zero = shift**exponent
        polynomial = Chebyshev([at_zero], domain=[0, self._top])
        if len(values) and not self.complete:
            # As a constant plus x times a polynomial, it is exact on every component's constant.
            quotient = self._fit(
                lambda x: ((x + shift) ** exponent - at_zero) / x, values[-1] / 1.1, _POWER_ERROR
            )
            polynomial += quotient * Chebyshev.identity(domain=quotient.domain)
            if polynomial.degree() == exponent:
                return lambda block: self._apply(polynomial, block, workers)
        shortfall = ((values + shift) ** exponent - polynomial(values))[:, None]

        def multiply(block: Floats) -> Floats:
            correction = vectors @ (shortfall * (vectors.T @ block))
            return self._apply(polynomial, block, workers) + correction

        return multiply

    def rough_inverse(self, floor: float, workers: Workers) -> Operator:
        """A positive definite operator that is near ((Δ + τ²)^α + floor)⁻¹ above the basis."""
        floor, n_factors = max(floor, self.stiffness.max()), int(np.ceil(self.alpha / 2))
        factor = self._fit(
            lambda x: ((x + self.tau**2) ** self.alpha + floor) ** (-1 / n_factors),
            0.0,
            _INVERSE_ERROR,
        )

        def apply(block: Floats) -> Floats:
            for _ in range(n_factors):
                block = self._apply(factor, block, workers)
            return block

        return apply

    def _fit(self, function: Operator, low: float, tolerance: float) -> Chebyshev:
        """A polynomial of low degree, within a relative tolerance from `low` up."""
        degree = 0
        while degree <= _MAX_DEGREE:
            angles = np.linspace(0, np.pi, 3 * degree + 20)
            nodes = low + (self._top - low) * (1 - np.cos(angles)) / 2
            values = function(nodes)
            polynomial, _ = Chebyshev.fit(
                nodes, values, degree, domain=[0, self._top], w=1 / values, full=True
            )
            if np.abs(polynomial(nodes) / values - 1).max() <= tolerance:
                return polynomial
            degree += 1 + degree // 5
        raise ValueError(
            f"The prior is too ill-conditioned on this graph: the Laplacian's eigenvalues run "
            f"from {self._values[-1]:.1e} to {self._top:.1e}. Raise tau, or lower alpha."
        )

    def _apply(self, polynomial: Chebyshev, block: Floats, workers: Workers) -> Floats:
        """Clenshaw's recurrence. Its last step is half of an ordinary one."""
        constant, *others = np.asarray(polynomial.coef, dtype=np.float64)
        if not others:
            return constant * block
        block = np.ascontiguousarray(block)
        last, older = others[-1] * block, np.zeros(block.shape)
        for coefficient in others[-2::-1]:
            workers.checkpoint()
            clenshaw_step(self._level, 4 / self._top, coefficient, block, last, older)
            last, older = older, last
        older *= 2
        clenshaw_step(self._level, 4 / self._top, 2 * constant, block, last, older)
        return older / 2
