"""Recognises a graph that was passed as points, and distances that were passed as a graph."""

from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.frames import is_frame
from knncut.runtime.arrays import Array

_END_COLUMNS = (("source", "target"), ("from", "to"), ("src", "dst"))
# A smaller matrix can show any of the patterns below by chance.
_MIN_ROWS = 8
_ROUNDING = 1e-6
# Each pattern is sought in a part of the matrix, so that the search takes no time.
_CORNER_ROWS, _SAMPLED_ROWS, _TRIANGLE_ROWS = 1024, 256, 40


def refuse_graph_as_points(X: Any, remedy: str) -> None:
    """Refuse a table of edges, or a matrix of weights or distances. `remedy` lets X through."""
    names = [str(name).lower() for name in X.columns] if is_frame(X) else []
    if tuple(names[:2]) in _END_COLUMNS or (len(names) == 3 and {"source", "target"} < {*names}):
        raise ValueError(
            f"X has the columns {', '.join(names[:3])}, so it looks like a list of edges. If it is "
            f"one, pass knncut.Graph.from_edges(X). If its rows are points, {remedy}."
        )
    if pattern := _pairwise_pattern(X):
        raise ValueError(
            f"X is a square matrix, and {pattern}, so it looks like a graph. If it is one, pass "
            "knncut.Graph(X). If it holds distances, pass metric='precomputed'. If its rows are "
            f"points, {remedy}."
        )


def _pairwise_pattern(X: Any) -> str | None:
    """What suggests that X has a number for each pair of its rows, if anything does."""
    is_nested = isinstance(X, list) and X and isinstance(X[0], list | tuple | np.ndarray)
    shape: Any = (len(X), np.size(X[0])) if is_nested else getattr(X, "shape", ())
    if len(shape) != 2 or not 0 < shape[0] == shape[1]:
        return None
    if sparse.issparse(X):
        matrix = sparse.csr_array(X, copy=True)
    elif shape[0] >= _MIN_ROWS and (hasattr(X, "__array__") or isinstance(X, list)):
        matrix = np.asarray(X[:_CORNER_ROWS])[:, :_CORNER_ROWS]
    else:
        return None
    if matrix.dtype.kind not in "biuf":
        return None
    matrix = matrix.astype(np.float64)
    if not 0 < (peak := abs(matrix).max()) < np.inf:
        return None
    if abs(matrix - matrix.T).max() <= _ROUNDING * peak:
        return "it is symmetric"
    if shape[0] >= _MIN_ROWS and matrix.min() >= 0 and not matrix.diagonal().any():
        return "its diagonal is zero"
    return None


def refuse_distances_as_graph(matrix: Array) -> None:
    """Refuse a dense matrix that has the marks of distances, where similarities were expected."""
    rows = np.random.default_rng(0).permutation(len(matrix))[:_SAMPLED_ROWS]
    sample = matrix[np.ix_(rows, rows)].astype(np.float64)
    if len(sample) >= _MIN_ROWS and 0 < sample.max() < np.inf and _is_metric(sample / sample.max()):
        raise ValueError(
            "This matrix looks like distances, but a graph's weights are similarities: higher for "
            "closer pairs. For distances, pass the matrix itself with metric='precomputed'. If "
            "these are weights, pass them as scipy.sparse.csr_array(matrix)."
        )


def _is_metric(sample: Array) -> bool:
    """Whether a matrix, whose largest entry is 1, behaves as distances or their squares do."""
    if sample.diagonal().max() > 1e-3 or sample.min() < -_ROUNDING or np.mean(sample > 0) <= 0.5:
        return False
    # Squared and cosine distances meet the triangle inequality only under a root.
    roots = np.sqrt(abs(sample[:_TRIANGLE_ROWS, :_TRIANGLE_ROWS]))
    if np.mean(roots[:, None, :] > roots[:, :, None] + roots[None, :, :] + 1e-3) > 0.01:
        return False
    # Nearly equal weights meet it too. But once the matrix is centred, as in classical scaling,
    # groups show as negative eigenvalues of distances, and as positive ones of similarities.
    sample = (sample + sample.T) / 2
    np.fill_diagonal(sample, sample.sum() / (sample.size - len(sample)))
    sample -= sample.mean(axis=0)
    eigenvalues = np.linalg.eigvalsh(sample - sample.mean(axis=1, keepdims=True))
    return bool(-eigenvalues[0] > 1.5 * eigenvalues[-1] + _ROUNDING)
