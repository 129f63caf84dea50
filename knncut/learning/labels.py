"""Reads y: which rows are labelled, and with what."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from knncut.graph.per_row import UNLABELED
from knncut.graph.rows import RowMap
from knncut.runtime.arrays import Array, Flags, Integers

_MISSING_AS_TEXT = ["nan", "<NA>", ""]


def read_labels(y: Any, X: Any, row_map: RowMap, mark: Any) -> tuple[Array, Integers]:
    """The known labels, and their rows of X."""
    if _are_indexed_alike(X, y):
        row_map = replace(row_map, names=tuple(X.index))
    y, n_rows = row_map.by_key(y, "y"), row_map.n_rows
    if isinstance(y, Mapping):
        row_of = {name: row for row, name in enumerate(row_map.names or range(n_rows))}
        if strangers := [name for name in y if name not in row_of]:
            raise ValueError(
                f"y labels {strangers[0]!r}, which is not a node or row of X. To match labels to "
                "rows by position, pass an array."
            )
        rows, y = np.array([row_of[name] for name in y], dtype=np.int64), list(y.values())
    else:
        rows = np.arange(n_rows)
    labels = column_or_1d(y, warn=True)
    if len(labels) != len(rows):
        raise ValueError(
            f"y must have one entry for each of the {n_rows:,} rows; got {len(labels):,}. "
            f"Mark unlabelled rows with {mark!r}."
        )
    if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
        # NumPy has turned the NaN in ["a", nan] into text.
        known = _find_known(np.array(y, dtype=object).ravel(), mark, False)
    else:
        known = _find_known(labels, mark, np.ma.getmaskarray(y).ravel() if np.ma.isMA(y) else False)
    return labels[known], rows[known]


def encode_labels(labels: Array, rows: Integers, n_rows: int, mark: Any) -> tuple[Array, Integers]:
    """The sorted classes, and each row's index among them, or -1."""
    classes, index = np.unique(_typed(labels), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has {len(classes)} class{'es' * (len(classes) != 1)} besides {mark!r}, which "
            "marks unlabelled rows, and at least two are needed. If that value is a class, choose "
            "another mark with unlabeled=, or pass unlabeled=None."
        )
    codes = np.full(n_rows, UNLABELED)
    codes[rows] = index
    return classes, codes


def decode_labels(classes: Array, codes: Integers, mark: Any) -> Array:
    """The classes for these codes, with the mark for -1."""
    if codes.min(initial=0) >= 0:
        return classes[codes]
    alike = classes.dtype.kind in "if" and isinstance(mark, int | float)
    return np.array([*classes.tolist(), mark], dtype=None if alike else object)[codes]


def _are_indexed_alike(X: Any, y: Any) -> bool:
    """Whether X is a pandas frame with ids for an index, and y is indexed by some of them."""
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or hasattr(X.index, "step"):
        return False
    return bool(X.index.is_unique and y.index.isin(X.index).all())


def _find_known(labels: Array, mark: Any, masked: Flags | bool) -> Integers:
    """Where a label is not masked, missing, or the mark, which may have become text."""
    missing = _is_missing(labels) | masked
    present = np.flatnonzero(~missing)
    if mark is None or _is_missing(np.array([mark], dtype=object))[0]:
        # An array of objects can hold None itself, so there the text "None" is a class.
        as_text = [] if mark is None and labels.dtype == object else [str(mark)]
        return present[~_is_among(labels[present], as_text)]
    spellings = [mark, str(mark), str(float(mark))] if isinstance(mark, Real) else [mark]
    known = present[~_is_among(labels[present], spellings)]
    if missing.any() and len(known) < len(present) and isinstance(mark, Real):
        raise ValueError(
            f"y has both {mark!r}, the mark of unlabelled rows, and a missing value at row "
            f"{missing.argmax()}. Use just one, or unlabeled=None if {mark!r} is a class."
        )
    for garbled in _garbled(mark, labels.dtype):
        if _is_among(labels[known], [garbled]).any():
            raise ValueError(
                f"y holds {garbled!r}, which {mark!r} or a missing value may have become in "
                f"an array of {labels.dtype}. Pass unlabeled={garbled!r} if it marks unlabelled "
                "rows, or unlabeled=None if it is a class."
            )
    return known


def _garbled(mark: Any, dtype: np.dtype[Any]) -> list[Any]:
    """What the mark, or a missing value, turns into in an array that cannot hold it."""
    if dtype.kind == "u" and isinstance(mark, int | np.integer):
        return [np.array(mark).astype(dtype).item()]
    if dtype.kind in "US":
        return [np.array(mark).astype(dtype).astype(str).item(), *_MISSING_AS_TEXT]
    return _MISSING_AS_TEXT if dtype.kind == "O" else []


def _is_among(labels: Array, values: list[Any]) -> Flags:
    labels = labels.astype(str) if labels.dtype.kind == "S" else labels
    return np.any([np.zeros(len(labels), bool), *(labels == value for value in values)], axis=0)


def _is_missing(labels: Array) -> Flags:
    if labels.dtype != object:
        return labels != labels
    # NaN, and pandas' NA, are the values that do not equal themselves.
    return np.array([label is None or str(label == label) != "True" for label in labels], bool)


def _typed(labels: Array) -> Array:
    """The known labels as all text or all whole numbers."""
    if labels.dtype == object:
        is_text = [isinstance(label, str) for label in labels]
        if any(is_text) and not all(is_text):
            raise ValueError(
                f"y mixes text with other labels, such as {labels[is_text.index(False)]!r}."
            )
        labels = labels if any(is_text) else np.array(labels.tolist())
    if labels.dtype.kind == "f":
        whole = np.isfinite(labels) & (labels == labels.round())
        if not whole.all():
            raise ValueError(
                f"Unknown label type: y holds continuous values such as {labels[~whole][0]}, and "
                "classes must be text or whole numbers."
            )
    return labels
