"""Whether a cluster is harder to cut in two than to cut off from its neighbours."""

import hashlib

import numpy as np
from scipy import sparse

from knncut.graph.per_row import UNLABELED
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers
from knncut.selection.density import Rated
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

# Parts of data without clusters stay, on the whole, under a ratio of this over the dimension.
_CHANCE = 5.0
# Separation beyond this adds nothing, so one remote cluster cannot pay for splitting others.
_CONVINCING = 3.0
# Edges added to every cut, so that a gap among a handful of points proves little.
_PRIOR_EDGES = 1.0
_DIMENSION_SAMPLE = 500


class Judge:
    """Rates partitions of one graph.

    Clusters are cut in two along `edges`, and all cuts are measured in `rated`, which has the same
    pattern and may have other weights.
    """

    def __init__(self, edges: sparse.csr_array, rated: Rated, seed: int, workers: Workers) -> None:
        self._edges, self._rated, self._links = edges, rated.edges, rated.links
        self._settings = Settings("fast", seed, workers)
        self._chance = _CHANCE / growth_dimension(edges)
        self._typical_weight = rated.edges.sum(axis=1) / np.maximum(np.diff(edges.indptr), 1)
        self._known_halvings: dict[bytes, tuple[float, int]] = {}

    def separations(self, labels: Integers, picked: slice = slice(None)) -> Floats:
        """For each picked cluster, the cost of halving it over that of its strongest outside link.

        Both costs are cut weight over the smaller side's size. The ratio is scaled so that chance
        gives less than 1.
        """
        kept = np.flatnonzero(labels != UNLABELED)
        shape = int(labels.max()) + 1, len(labels)
        members = sparse.csr_array((np.ones(len(kept)), (labels[kept], kept)), shape=shape)
        sizes = np.diff(members.indptr)
        prior = _PRIOR_EDGES * (members @ self._typical_weight) / sizes
        prior[prior == 0] = 1.0

        between = (members @ self._rated @ members.T).toarray()
        np.fill_diagonal(between, 0)
        between += (prior * np.where(between.any(axis=1), 1, self._closeness(labels)))[:, None]
        np.fill_diagonal(between, 0)
        outer_cost = (between / np.minimum.outer(sizes, sizes)).max(axis=1)
        clusters = np.split(members.indices, members.indptr[1:-1])[picked]
        weight, smaller_half = np.transpose([self._halving(cluster) for cluster in clusters])
        inner_cost = (weight + prior[picked]) / smaller_half
        return inner_cost / outer_cost[picked] / self._chance

    def _closeness(self, labels: Integers) -> Floats:
        """The worth of each cluster's best link to another; 1 where there are no links."""
        first, second = (labels[end] for end in self._links.coords)
        closeness = np.zeros(labels.max() + 1)
        np.maximum.at(closeness, first[first != second], self._links.data[first != second])
        return np.where(closeness > 0, closeness, 1)

    def _halving(self, vertices: Integers) -> tuple[float, int]:
        """The weight of a cluster's cheapest fairly even cut, and the size of its smaller side."""
        if len(vertices) < 2:
            return 0.0, 1
        # Most clusters recur from one count to the next.
        key = hashlib.blake2b(vertices.tobytes()).digest()
        if key not in self._known_halvings:
            inner, copies = self._edges[vertices][:, vertices], np.ones(len(vertices), np.int64)
            problem = Problem(inner, copies, OBJECTIVES["cheeger"], 2, max(1, len(vertices) // 4))
            side = solve_multilevel(problem, self._settings) == 1
            weight = self._rated[vertices[side]][:, vertices[~side]].sum()
            self._known_halvings[key] = weight, int(min(side.sum(), (~side).sum()))
        return self._known_halvings[key]


def votes(separations: Floats) -> Floats:
    """What each cluster adds to the case for its partition; less than 0 unless it beats chance."""
    return np.log(np.minimum(separations, _CONVINCING))


def growth_dimension(edges: sparse.csr_array) -> float:
    """The base-2 logarithm of how many more vertices lie within two steps than within one.

    It is near 1 along a curve, 1.5 in a plane and 3 in many dimensions. The lower it is, the fewer
    edges a cut crosses, and the more chance can do.
    """
    pattern = (edges != 0) + sparse.eye_array(edges.shape[0], dtype=bool, format="csr")
    near = pattern[:: 1 + edges.shape[0] // _DIMENSION_SAMPLE]
    return max(0.8, float(np.log2((near @ pattern).nnz / near.nnz)))
