"""What the estimators are measured against: other tools, or plain baselines in SciPy."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from scipy.special import log_ndtr
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

import knncut

KNN_GRID = (1, 3, 5, 9, 15, 23, 35, 55, 85, 131, 201)
# The classifier's defaults: 1 / gamma², and the draws behind its deviations.
_SHARPNESS, _N_DRAWS = 4, 16


def label_spreading(X: Any, y: np.ndarray) -> np.ndarray:
    """scikit-learn on the same neighbours, with labels free to spread far, as few labels need."""
    model = LabelSpreading(kernel="knn", n_neighbors=11, alpha=0.99, n_jobs=-1)
    return model.fit(X, y).transduction_


def graphlearning(method: str, graph: knncut.Graph, y: np.ndarray) -> np.ndarray:
    """One of GraphLearning's classifiers."""
    from graphlearning import ssl

    model = getattr(ssl, method)(sparse.csr_matrix(graph.adjacency))
    return model.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


def _errors_of_votes(nearest: np.ndarray, truth: np.ndarray) -> list[float]:
    """For each k of the grid, the error of a vote of the first k labels in each row."""
    rows, votes, errors = np.arange(len(nearest)), np.zeros((len(nearest), nearest.max() + 1)), []
    for k, column in enumerate(nearest.T, start=1):
        votes[rows, column] += 1
        if k in KNN_GRID:
            errors.append(np.mean(votes.argmax(axis=1) != truth))
    return errors


def knn_errors(X: np.ndarray, y: np.ndarray, queries: np.ndarray, truth: np.ndarray) -> list[float]:
    """The error of a k-NN classifier at each k of the grid, up to the number of rows."""
    index = NearestNeighbors(n_neighbors=min(max(KNN_GRID), len(X)), n_jobs=-1).fit(X)
    return _errors_of_votes(y[index.kneighbors(queries, return_distance=False)], truth)


def knn_denoise(X: np.ndarray, y: np.ndarray, n_held_out: int = 4000) -> np.ndarray:
    """Each row's class by a vote of as many rows as best predict labels left out one at a time."""
    index = NearestNeighbors(n_neighbors=1 + max(KNN_GRID), n_jobs=-1).fit(X)
    nearest = y[index.kneighbors(X[:n_held_out], return_distance=False)[:, 1:]]
    k = KNN_GRID[np.argmin(_errors_of_votes(nearest, y[:n_held_out]))]
    return KNeighborsClassifier(k, n_jobs=-1).fit(X, y).predict(X)


def _factorize(matrix: sparse.sparray) -> Any:
    return splu(sparse.csc_array(matrix), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})


def _draw_by_lu(
    graph: knncut.Graph, y: np.ndarray, tau: float, n_draws: int
) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian posterior's mean for each class at alpha = 2, and deviations from it."""
    root = laplacian(graph.adjacency) + tau**2 * sparse.eye_array(len(y))
    sharpness = _SHARPNESS * (y >= 0)[:, None]
    factor = _factorize(root @ root + sparse.diags_array(1.0 * sharpness[:, 0]))
    noise = np.random.default_rng(0).standard_normal((2, len(y), n_draws))
    signs = np.where(y[:, None] == np.arange(y.max() + 1), 1.0, -1.0)
    return factor.solve(sharpness * signs), factor.solve(
        root @ noise[0] + sharpness**0.5 * noise[1]
    )


def _default_tau(graph: knncut.Graph) -> float:
    n_components = connected_components(graph.adjacency)[0]
    matrix = sparse.csc_array(laplacian(graph.adjacency))
    factor = _factorize(matrix + 1e-6 * sparse.eye_array(matrix.shape[0]))
    inverse = LinearOperator(matrix.shape, factor.solve, dtype=float)
    return eigsh(matrix, n_components + 1, sigma=-1e-6, OPinv=inverse, tol=1e-4)[0].max() ** 0.5


def classify_by_lu(graph: knncut.Graph, y: np.ndarray) -> np.ndarray:
    """The Gaussian MAP, and draws for its deviations."""
    return _draw_by_lu(graph, y, _default_tau(graph), _N_DRAWS)[0].argmax(axis=1)


def probit_by_lu(graph: knncut.Graph, y: np.ndarray) -> np.ndarray:
    """The probit MAP alone, by Newton's method on the labelled rows' dense covariance."""
    known, shift = np.flatnonzero(y >= 0), _default_tau(graph) ** 2
    factor = _factorize(laplacian(graph.adjacency) + shift * sparse.eye_array(len(y)))
    half = factor.solve(1.0 * (np.arange(len(y))[:, None] == known)) * _SHARPNESS**0.5
    covariance, pulls = half.T @ half, np.zeros((y.max() + 1, len(known)))
    for name, pull in enumerate(pulls):
        signs, z = np.where(y[known] == name, 1, -1), np.zeros(len(known))
        for _ in range(50):
            hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
            root = np.sqrt(hazard * (z + hazard))
            target = signs * (root**2 * z + hazard)
            system = linalg.cho_factor(np.eye(len(z)) + root[:, None] * covariance * root)
            pull[:] = target - root * linalg.cho_solve(system, root * (covariance @ target))
            before, z = z, signs * (covariance @ pull)
            if np.abs(z - before).max() < 1e-2:
                break
    return factor.solve(half @ pulls.T).argmax(axis=1)
