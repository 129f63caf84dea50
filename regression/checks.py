"""Checks of arrays, weights, labels and domains, the same for a whole table and for a chunk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array

from regression.rows import Rows

_MAX_WEIGHT = 1e280
# What NaN and pandas' NA become in an array of text.
_MISSING_AS_TEXT = ("nan", "<NA>")


@contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """Put the estimator's attributes back if the block raises, or is interrupted."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def check_readable(**arrays: Any) -> None:
    """Refuse what NumPy would misread: masked entries, and objects that only look like lists."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise ValueError(
                f"{name} contains masked entries, which are missing values. Fill them in, or drop "
                "their rows."
            )
        is_array = isinstance(array, Sequence) or hasattr(array, "__array__") or issparse(array)
        if not is_array and hasattr(array, "__len__"):
            kind = f"{type(array).__module__}.{type(array).__qualname__}"
            raise TypeError(f"{name} must be an array, a data frame or a list; got {kind}.")


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row, not all of them zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    check_readable(sample_weight=sample_weight)
    weights = check_array(
        sample_weight,
        dtype=np.float64,
        ensure_2d=False,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    if weights.max() > _MAX_WEIGHT:
        raise ValueError(f"A sample weight of {weights.max()} is too large to sum: rescale them.")
    return weights


def check_present(labels: ArrayLike, name: str = "y") -> None:
    """Refuse every kind of missing label, which scikit-learn trips over or takes for a class."""
    check_readable(**{name: labels})
    array = np.asarray(labels)
    for label in set(array.ravel().tolist()) if array.dtype.kind in "OUTMm" and array.ndim else ():
        is_nan = not isinstance(same := label == label, bool | np.bool_) or not same
        if label is None or is_nan or label in _MISSING_AS_TEXT:
            raise ValueError(
                f"{name} contains {label}, a missing value. Drop the rows that have no label."
            )


def check_labels(labels: np.ndarray) -> np.ndarray:
    """Return `labels`, unless they are missing or continuous."""
    if labels.dtype.kind not in "biu":  # these are always classes, and the check sorts them
        check_present(labels)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    return labels


def check_classes(labels: ArrayLike) -> np.ndarray:
    """Return the sorted, distinct labels, of which there must be two or more."""
    check_present(labels, "classes")
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(f"The labels hold one class, {classes}; two are needed.")
    return classes


def check_domain(domain: ArrayLike | None, n_features: int) -> np.ndarray | None:
    """Return a copy of `domain`, in shape (n_features, 2)."""
    if domain is None:
        return None
    bounds, shape = np.array(domain, np.float64), (n_features, 2)
    if bounds.shape != shape or not np.isfinite(bounds).all() or (np.diff(bounds) <= 0).any():
        raise ValueError(
            f"domain must have shape {shape}: a finite pair low < high for each feature."
        )
    return bounds


def encode(
    points: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    classes: np.ndarray,
    domain: np.ndarray | None,
) -> Rows:
    """Drop the rows of no weight, and number the labels of the rest."""
    if not weights.all():
        points, labels, weights = points[weights > 0], labels[weights > 0], weights[weights > 0]
    codes = np.searchsorted(classes, labels)
    unknown = classes.take(codes, mode="clip") != labels
    if unknown.any():
        raise ValueError(f"The label {labels[unknown][0]} is not among {classes}.")
    if domain is not None:
        outside = (points < domain[:, 0]) | (points > domain[:, 1])
        if outside.any():
            row, column = np.argwhere(outside)[0]
            raise ValueError(
                f"Column {column} holds {points[row, column]}, outside its domain {domain[column]}."
            )
    return Rows(points, codes, weights, len(classes))
