"""Reads y: which rows are labelled, and with what."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from knncut.graph.graph import Graph
from knncut.graph.per_row import UNLABELED
from knncut.runtime.arrays import Array, Flags, Integers


def read_labels(y: Any, unlabeled: Any) -> tuple[Array, Flags]:
    """The labels as an array, and which of them are known."""
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "US":
        # NumPy turns the -1 in ["a", -1] into text.
        return labels, labels != np.array(str(unlabeled), dtype=labels.dtype.kind)
    missing = _is_missing(labels)
    if _is_missing(np.array([unlabeled], dtype=object))[0]:
        return labels, ~missing
    if missing.any():
        raise ValueError(
            f"y is NaN or None at row {missing.argmax()}. Mark unlabelled rows with "
            f"{unlabeled!r}, or pass unlabeled=None to have missing values mean that."
        )
    return labels, labels != unlabeled


def encode_labels(graph: Graph, y: Any, unlabeled: Any) -> tuple[Array, Integers]:
    """The sorted classes, and each row's index among them, or -1."""
    if isinstance(y, Mapping):
        y = _by_node(graph, y, unlabeled)
    labels, known = read_labels(y, unlabeled)
    if len(labels) != graph.n_rows:
        raise ValueError(
            f"y must have one entry for each of the {graph.n_rows:,} rows; got {len(labels):,}. "
            f"Mark unlabelled rows with {unlabeled!r}."
        )
    classes, index = np.unique(_typed(labels[known]), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has {len(classes)} class{'es' * (len(classes) != 1)} besides {unlabeled!r}, which "
            "marks unlabelled rows, and at least two are needed. If that value is a class, choose "
            "another mark with unlabeled=, or pass unlabeled=None."
        )
    codes = np.full(len(labels), UNLABELED)
    codes[known] = index
    return classes, codes


def decode_labels(classes: Array, codes: Integers, unlabeled: Any) -> Array:
    """The classes for these codes, with the mark for -1."""
    if codes.min(initial=0) >= 0:
        return classes[codes]
    alike = classes.dtype.kind in "if" and isinstance(unlabeled, int | float)
    return np.array([*classes.tolist(), unlabeled], dtype=None if alike else object)[codes]


def _by_node(graph: Graph, y: Mapping[Any, Any], unlabeled: Any) -> Array:
    nodes = graph.nodes or range(graph.n_rows)
    if strangers := y.keys() - nodes:
        raise ValueError(f"y labels {strangers.pop()!r}, which is not a node of the graph.")
    return np.array([y.get(node, unlabeled) for node in nodes], dtype=object)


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
