"""What the estimators are measured against: other tools, and plain baselines where there is none."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

import knncut

KNN_GRID = (5, 9, 15, 23, 35, 55, 85, 131, 201)
# The classifier's defaults: 1 / gamma², and the draws behind its deviations.
_SHARPNESS, _N_DRAWS = 4, 16


def label_spreading(X: Any, y: np.ndarray) -> np.ndarray:
    """scikit-learn on the same neighbours, with labels free to spread far, as few labels need."""
    model = LabelSpreading(kernel="knn", n_neighbors=11, alpha=0.99, n_jobs=-1)
    return model.fit(X, y).transduction_


def graphlearning(method: str, graph: knncut.Graph, y: np.ndarray, **options: Any) -> np.ndarray:
    """One of GraphLearning's classifiers."""
    from graphlearning import ssl

    model = getattr(ssl, method)(sparse.csr_matrix(graph.adjacency), **options)
    return model.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


def poisson_mbo(graph: knncut.Graph, y: np.ndarray) -> np.ndarray:
    """GraphLearning's PoissonMBO, told that the classes are of one size."""
    return graphlearning("poisson_mbo", graph, y, class_priors=np.ones(y.max() + 1) / (y.max() + 1))


def suggest_by_variance(graph: knncut.Graph, y: np.ndarray, count: int) -> np.ndarray:
    """GraphLearning's variance minimisation, on 50 eigenvectors as its manual has it."""
    import graphlearning as gl

    values, vectors = gl.graph(sparse.csr_matrix(graph.adjacency)).eigen_decomp("normalized", k=50)
    gain = gl.active_learning.var_opt(np.diag(1 / (values + 1e-11)), vectors)
    gain.update(np.flatnonzero(y >= 0), None)
    candidates, picks = np.flatnonzero(y < 0), []
    for _ in range(count):
        picks.append(candidates[gain.compute(None, candidates).argmax()])
        gain.update(picks[-1:], None)
    return np.array(picks)


def lbfgs(graph: knncut.Graph, y: np.ndarray, p: float) -> np.ndarray:
    """Two classes by the p-Laplacian with hard labels, from the solution at p = 2."""
    upper, free = sparse.triu(graph.adjacency, format="coo"), y < 0
    u = knncut.PLaplaceClassifier().fit(graph, y).function_
    scale = knncut.total_variation(graph, u, p)

    def energy(values: np.ndarray) -> tuple[float, np.ndarray]:
        u[free] = values
        jump = u[upper.row] - u[upper.col]
        flow = upper.data * np.abs(jump) ** (p - 1) * np.sign(jump) / scale
        gradient = np.bincount(upper.row, flow, len(u)) - np.bincount(upper.col, flow, len(u))
        return flow @ jump, p * gradient[free]

    limits = {"ftol": 1e-6, "gtol": 0, "maxiter": 2000}
    u[free] = minimize(energy, u[free], jac=True, method="L-BFGS-B", options=limits).x
    return 1 * (u > u.mean())


def best_k(X: np.ndarray, y: np.ndarray, n_held_out: int = 4000) -> int:
    """The k of the grid whose vote best predicts labels that are left out one at a time."""
    index = NearestNeighbors(n_neighbors=1 + max(KNN_GRID), n_jobs=-1).fit(X)
    nearest = y[index.kneighbors(X[:n_held_out], return_distance=False)[:, 1:]]
    rows, votes, hits = np.arange(len(nearest)), np.zeros((len(nearest), y.max() + 1)), {}
    for k, column in enumerate(nearest.T, start=1):
        votes[rows, column] += 1
        if k in KNN_GRID:
            hits[k] = np.sum(votes.argmax(axis=1) == y[:n_held_out])
    return max(hits, key=hits.get)


def knn_denoise(X: np.ndarray, y: np.ndarray, k: int | None) -> np.ndarray:
    """Each row's class by a vote of k rows, or of the best number."""
    return KNeighborsClassifier(k or best_k(X, y), n_jobs=-1).fit(X, y).predict(X)


def draw_by_lu(
    graph: knncut.Graph, y: np.ndarray, tau: float, n_draws: int
) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian posterior's mean for each class at alpha = 2, and deviations from it."""
    root = laplacian(graph.adjacency) + tau**2 * sparse.eye_array(len(y))
    sharpness = _SHARPNESS * (y >= 0)[:, None]
    precision = sparse.csc_array(root @ root + sparse.diags_array(1.0 * sharpness[:, 0]))
    factor = splu(precision, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    noise = np.random.default_rng(0).standard_normal((2, len(y), n_draws))
    signs = np.where(y[:, None] == np.arange(y.max() + 1), 1.0, -1.0)
    return factor.solve(sharpness * signs), factor.solve(
        root @ noise[0] + sharpness**0.5 * noise[1]
    )


def classify_by_lu(graph: knncut.Graph, y: np.ndarray) -> np.ndarray:
    """The MAP and draws for its deviations, with a fixed tau in place of an eigenvalue."""
    return draw_by_lu(graph, y, 0.02, _N_DRAWS)[0].argmax(axis=1)


def stay_by_products(adjacency: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """The chance that three random steps stay in the cluster."""
    staying = inside = 1.0 * (labels[:, None] == np.arange(labels.max() + 1))
    share = inside / adjacency.sum(axis=1)[:, None]
    for _ in range(3):
        staying = share * (adjacency @ staying)
    return staying.sum(axis=1)
