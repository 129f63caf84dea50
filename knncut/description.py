"""What sets each cluster apart, in the data's own units and names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from knncut.points import frames
from knncut.points.frames import Categories, Frame, is_frame
from knncut.points.scale import column_scale
from knncut.points.table import check_shape, check_table
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import check_count
from knncut.runtime.workers import blocks

if TYPE_CHECKING:
    import polars as pl

# In standard deviations; between Cohen's small and medium effects.
_MIN_EFFECT = 0.3
_MAX_LEVELS = 2000
_CELLS_PER_BLOCK = 2**23


class Feature(NamedTuple):
    """A column of numbers, one `category` of a column, or a term of a sparse matrix."""

    column: str
    category: str | None
    spread: float
    is_term: bool = False

    @property
    def name(self) -> str:
        """How a reader knows it."""
        return self.column if self.category is None else f"{self.column} = {self.category}"

    def format(self, mean: float) -> str:
        """A category's share, or a number to a tenth of the column's spread or finer."""
        if np.isnan(mean):
            return "–"
        if self.category is not None:
            return f"{mean:.0%}"
        decimals = max(0, 1 - int(np.floor(np.log10(self.spread))))
        return f"{mean:z,.{decimals}f}" if decimals < 7 and abs(mean) < 1e12 else f"{mean:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """The result of `describe`. Print it, or take `to_frame()` or `to_dict()`.

    Attributes
    ----------
    clusters, sizes : ndarray of shape (n_clusters,)
        Each cluster's label, and its number of rows.
    features : list of (column, category, spread, is_term)
        The columns of numbers and the categories. Of a sparse matrix, only the leading terms.
    means, others : ndarray of shape (n_clusters, n_features)
        The mean in the cluster, and in all the other clusters. That of a category is its share.
    n_traits : int
        The most features that are named for one cluster.
    """

    clusters: Integers
    sizes: Integers
    features: list[Feature]
    means: Floats
    others: Floats
    n_traits: int

    @property
    def effects(self) -> Floats:
        """`means - others` in standard deviations of each feature, or 0 where either is unknown."""
        spreads = np.array([feature.spread for feature in self.features])
        return np.nan_to_num(self.means / spreads - self.others / spreads)

    def traits(self) -> list[Integers]:
        """For each cluster, the places of the features that set it apart, strongest first."""
        # That a cluster lacks one of many terms or categories says little.
        is_number = [feature.category is None and not feature.is_term for feature in self.features]
        strengths = np.where(is_number, abs(self.effects), self.effects)
        ranked = np.argsort(-strengths, axis=1, kind="stable")[:, : self.n_traits]
        return [top[row[top] >= _MIN_EFFECT] for top, row in zip(ranked, strengths, strict=True)]

    def lines(self) -> list[str]:
        """For each cluster, its traits in words."""
        return [
            ", ".join(self._phrase(row, place) for place in places) or "nothing stands out"
            for row, places in enumerate(self.traits())
        ]

    def to_dict(self) -> list[dict[str, Any]]:
        """For each cluster, its `cluster`, `rows` and `traits`, in types that JSON holds."""
        effects = self.effects
        return [
            {
                "cluster": int(self.clusters[row]),
                "rows": int(self.sizes[row]),
                "traits": [
                    {
                        "column": self.features[place].column,
                        "category": self.features[place].category,
                        "mean": float(self.means[row, place]),
                        "others": float(self.others[row, place]),
                        "effect": float(effects[row, place]),
                    }
                    for place in places
                ],
            }
            for row, places in enumerate(self.traits())
        ]

    def to_frame(self) -> "pl.DataFrame":
        """`to_dict()` as a Polars frame, with a row for each trait and at least one a cluster."""
        import polars as pl

        rows = [entry | trait for entry in self.to_dict() for trait in entry["traits"] or [{}]]
        schema = {"cluster": int, "rows": int, "column": str, "category": str}
        return pl.DataFrame(rows, schema | dict.fromkeys(["mean", "others", "effect"], float))

    def __repr__(self) -> str:
        sizes = [f"{size:,}" for size in self.sizes]
        width = max(map(len, ["rows", *sizes]))
        table = [("cluster", "rows", "what sets it apart")]
        table += zip(map(str, self.clusters), sizes, self.lines(), strict=True)
        return "\n".join(f"{label:>7}  {size:>{width}}  {line}" for label, size, line in table)

    def _phrase(self, row: int, place: int) -> str:
        feature = self.features[place]
        # A line break or a terminal's escape code in a cell must not act on the summary.
        name = "".join(letter if letter.isprintable() else " " for letter in feature.name)
        if feature.is_term:
            return name
        mean, others = (feature.format(means[row, place]) for means in (self.means, self.others))
        return f"{name} {mean} (others {others})"


class _Totals(NamedTuple):
    """For each cluster and feature, the sum and the number of known cells, over all the rows."""

    features: list[Feature]
    sums: Floats
    known: Floats


def describe(
    X: Any, cut: Any, *, names: Sequence[str] | None = None, n_traits: int = 4
) -> Description:
    """Say how large each cluster is, and which columns set it apart from the others.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_columns)
        The data in its own units. It need not be what was clustered: cluster embeddings, and
        describe them by word counts. Missing cells, dates, ids and free text are skipped.
    cut : Cut, a fitted CutClustering, or whole numbers of shape (n_rows,)
        Rows with the label -1 are skipped.
    names : sequence of str, optional
        The columns of an array, or the terms of a sparse matrix, as in
        `vectorizer.get_feature_names_out()`.
    n_traits : int
        The most columns, categories or terms to name for one cluster.

    Returns
    -------
    Description
        Traits are ranked by the difference between the cluster's mean and that of the other
        clusters, in standard deviations. A difference under 0.3 is no trait.

    Examples
    --------
    >>> import polars
    >>> from knncut.description import describe
    >>> X = polars.DataFrame({"age": [21, 23, 62, 66], "plan": ["free", "free", "free", "plus"]})
    >>> describe(X, [0, 0, 1, 1])
    cluster  rows  what sets it apart
          0     2  age 22 (others 64), plan = free 100% (others 50%)
          1     2  age 64 (others 22), plan = plus 50% (others 0%)
    """
    n_traits = check_count("n_traits", n_traits)
    X = X if is_frame(X) or sparse.issparse(X) else np.asarray(X)
    names = column_names(X, names)
    labels = _check_labels(cut, X.shape[0])
    rows = np.flatnonzero(labels >= 0)
    clusters, member, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    # Dividing by the number of rows first keeps sums of huge values finite.
    entries = np.full(len(rows), 1 / len(labels)), (member, rows)
    members = sparse.csr_array(entries, shape=(len(clusters), len(labels)))

    if sparse.issparse(X):
        parts = [_term_totals(members, sparse.csr_array(check_table(X).rows), names, n_traits)]
    else:
        parts = list(_table_totals(members, X, names))
    if not sparse.issparse(X) and not any(part.features for part in parts):
        raise ValueError("X has no column of numbers or categories by which to describe clusters.")
    sums = np.hstack([part.sums for part in parts])
    known = np.hstack([part.known for part in parts])
    means = _ratio(sums, known)
    others = _ratio(sums.sum(axis=0) - sums, known.sum(axis=0) - known)
    features = [feature for part in parts for feature in part.features]
    return Description(clusters, sizes, features, means, others, n_traits)


def column_names(X: Any, names: Sequence[str] | None) -> Sequence[Any]:
    """A frame's own names, or those given, or else the columns' numbers."""
    check_shape(X.shape, X)
    if is_frame(X):
        if names is not None:
            raise ValueError("A frame's columns have names already. Leave `names` out.")
        return Frame(X).names
    if names is None:
        return range(X.shape[1])
    if len(names) != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]:,} columns, but there are {len(names):,} names.")
    return [str(name) for name in names]


def title(name: Any) -> str:
    """One of `column_names` in words."""
    return name if isinstance(name, str) else f"column {name}"


def describable_categories(frame: Frame) -> Iterator[tuple[str, Categories]]:
    """The columns of categories, without ids and free text."""
    for name in frame.names:
        if frame.kind(name) not in (frames.NUMBER, frames.OTHER):
            column = frame.categories(name)
            if 0 < len(column.levels) <= _MAX_LEVELS and not column.is_free_text():
                yield name, column


def _check_labels(cut: Any, n_rows: int) -> Integers:
    labels = np.asarray(getattr(cut, "labels_", getattr(cut, "labels", cut)))
    if labels.dtype.kind not in "iu" or labels.ndim != 1:
        raise TypeError(
            "After X comes a Cut, a fitted CutClustering, or a whole number for each row; "
            f"got {type(cut).__name__} of {labels.dtype}."
        )
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but there are {len(labels):,} labels.")
    if labels.max() < 0:
        raise ValueError("Every label is -1, so there is no cluster to describe.")
    return labels


def _table_totals(members: sparse.csr_array, X: Any, names: Sequence[Any]) -> Iterator[_Totals]:
    frame = Frame(X) if is_frame(X) else None
    if frame:
        names = [name for name in names if frame.kind(name) == frames.NUMBER]
    elif X.dtype.kind not in "biuf":
        raise TypeError(f"X must hold real numbers, or be a frame; got an array of {X.dtype}.")
    for block in blocks(len(names), 1 + _CELLS_PER_BLOCK // len(X)):
        values = frame.numbers(list(names[block])) if frame else X[:, block].astype(np.float64)
        is_known = np.isfinite(values)
        filled = np.flatnonzero(is_known.any(axis=0))
        values, is_known = np.where(is_known, values, np.nan)[:, filled], is_known[:, filled]
        spreads = column_scale(values)[1]
        features = [
            Feature(title(names[block.start + place]), None, spread)
            for place, spread in zip(filled, spreads, strict=True)
        ]
        yield _Totals(features, members @ np.nan_to_num(values), members @ is_known)
    for name, (levels, codes) in describable_categories(frame) if frame else ():
        rows = np.flatnonzero(codes != frames.MISSING)
        entries = np.ones(len(rows)), (rows, codes[rows])
        sums = (members @ sparse.csr_array(entries, shape=(len(codes), len(levels)))).toarray()
        shares = np.bincount(codes[rows], minlength=len(levels)) / len(rows)
        spreads = np.sqrt(shares * (1 - shares))
        features = [
            Feature(name, *pair) for pair in zip(levels, spreads + (shares == 1), strict=True)
        ]
        yield _Totals(features, sums, np.broadcast_to(sums.sum(axis=1)[:, None], sums.shape))


def _term_totals(
    members: sparse.csr_array, X: sparse.csr_array, names: Sequence[Any], n_traits: int
) -> _Totals:
    """The totals of those terms that lead in some cluster."""
    sums, known = members @ X, members.sum(axis=1)
    total = sums.sum(axis=0)
    spreads = np.sqrt(np.maximum((X * X).mean(axis=0) - X.mean(axis=0) ** 2, 0))
    spreads[spreads == 0] = 1
    leading = set()
    for cluster, (start, stop) in enumerate(zip(sums.indptr, sums.indptr[1:], strict=False)):
        terms = sums.indices[start:stop]
        excess = sums.data[start:stop] / known[cluster] - total[terms] / known.sum()
        leading.update(terms[np.lexsort((terms, -excess / spreads[terms]))[:n_traits]].tolist())
    kept = sorted(leading)
    features = [Feature(title(names[term]), None, spreads[term], is_term=True) for term in kept]
    return _Totals(features, sums[:, kept].toarray(), np.outer(known, np.ones(len(kept))))


def _ratio(sums: Floats, known: Floats) -> Floats:
    return np.divide(sums, known, out=np.full(sums.shape, np.nan), where=known > 0)
