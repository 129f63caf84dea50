"""Rows in Dask arrays. Work goes to the chunks, on the current scheduler or client."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from regression.checks import check_labels, check_present, check_readable, check_weights, encode
from regression.rows import Rows

T = TypeVar("T")


@dataclass(frozen=True)
class DaskRows:
    """A `Source` whose chunks are checked and summarised where they lie."""

    chunks: list[tuple[Delayed, Delayed, Delayed]]  # points, labels and weights
    classes: np.ndarray
    domain: np.ndarray | None
    transforms: tuple[Callable[[Rows], Rows], ...] = ()
    checksums: set[int] = field(default_factory=set)  # one for each different reading so far

    @classmethod
    def open(
        cls, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, domain: np.ndarray | None
    ) -> "DaskRows":
        """Align the labels and weights with the chunks of X, and read them to find the classes."""
        X = _with_known_chunks(X).rechunk({1: -1})
        if not isinstance(y, da.Array):
            check_present(y)
        if sample_weight is None:
            sample_weight = da.ones(len(X), chunks=X.chunks[:1])
        labels, weights = _aligned(y, X, "y"), _aligned(sample_weight, X, "sample_weight")
        chunks = list(zip(*(a.to_delayed().ravel() for a in (X, labels, weights)), strict=True))
        found = [delayed(_classes)(*chunk[1:]) for chunk in chunks]
        return cls(chunks, _merge_all(found, np.union1d), domain)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def map(self, transform: Callable[[Rows], Rows]) -> "DaskRows":
        return replace(self, transforms=(*self.transforms, transform))

    def reduce(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        # As a task of its own, a bulky basis is sent once and not with every chunk.
        work = delayed(partial(replace(self, chunks=[])._summarise, summarise), traverse=False)
        summaries = [delayed(_call)(work, *chunk) for chunk in self.chunks]
        summary, checksum = _merge_all(summaries, partial(_merge_with_checksums, merge))
        self.checksums.add(checksum % 2**64)
        if len(self.checksums) > 1:
            raise ValueError(
                "X gave other rows, or another order, when it was read again, as it can after a "
                "merge or a shuffle. Call persist() on it, and take y from the persisted table."
            )
        return summary

    def _summarise(
        self, summarise: Callable[[Rows], T], X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[T, int] | None:
        if not weights.any():
            return None
        rows = encode(_check_chunk(X), y, weights.astype(np.float64), self.classes, self.domain)
        # It changes with the label of any point, but not with the order of the labelled rows.
        checksum = int(rows.points.view(np.uint64).sum(axis=1) @ np.uint64(rows.labels + 1))
        for transform in self.transforms:
            rows = transform(rows)
        return summarise(rows), checksum


def dense_chunks(X: da.Array) -> da.Array:
    """Return X with a known number of columns, in chunks that are NumPy arrays."""
    if sparse.issparse(X._meta):
        X = X.map_blocks(methodcaller("toarray"), meta=np.empty((0,) * X.ndim, X.dtype))
    return _with_known_chunks(X) if np.isnan(X.shape[1:]).any() else X


def map_rows(
    function: Callable[[np.ndarray], np.ndarray], X: da.Array, example: np.ndarray
) -> da.Array:
    """Apply `function` lazily to each chunk of whole rows. `example` is its result on no rows."""
    X = X.rechunk({1: -1})
    return da.map_blocks(
        _call,
        delayed(partial(_on_checked, function, example), traverse=False),
        X,
        chunks=(X.chunks[0], *example.shape[1:]),
        drop_axis=[1] if example.ndim == 1 else None,
        meta=example,
    )


def _on_checked(function: Callable, example: np.ndarray, X: np.ndarray) -> np.ndarray:
    return function(_check_chunk(X)) if X.shape[0] else example


def _check_chunk(X: np.ndarray) -> np.ndarray:
    check_readable(X=X)
    return check_array(X, dtype=np.float64, input_name="X")


def _call(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


def _with_known_chunks(array: da.Array) -> da.Array:
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def _aligned(values: Any, X: da.Array, name: str) -> da.Array:
    if not isinstance(values, da.Array):
        check_readable(**{name: values})
        values = da.from_array(column_or_1d(values), chunks=-1, name=False)
    values = _with_known_chunks(values)
    if values.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"{name} has shape {values.shape}, but X has {len(X)} rows.")
    return values.ravel().rechunk(X.chunks[:1])


def _classes(y: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    check_readable(y=y, sample_weight=weights)
    if not weights.any():
        return None
    return np.unique(check_labels(y)[check_weights(weights, len(y)) > 0])


def _merge_all(results: list[Delayed], merge: Callable[[T, T], T]) -> T:
    """Merge in a tree, so that few results wait at a time. A chunk with no weight gives None."""
    step = delayed(partial(_merge_present, merge))
    while len(results) > 1:
        results = [step(*results[start : start + 2]) for start in range(0, len(results), 2)]
    merged = results[0].compute()
    if merged is None:
        raise ValueError("X has no rows, or every sample weight is zero.")
    return merged


def _merge_with_checksums(
    merge: Callable[[T, T], T], first: tuple[T, int], second: tuple[T, int]
) -> tuple[T, int]:
    return merge(first[0], second[0]), first[1] + second[1]


def _merge_present(
    merge: Callable[[T, T], T], first: T | None, second: T | None = None
) -> T | None:
    if first is None or second is None:
        return second if first is None else first
    return merge(first, second)
