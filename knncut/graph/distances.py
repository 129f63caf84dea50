"""Neighbours from a matrix of distances, in place of a search among points."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncut.graph.kernels import hash_rows, keep_nearest
from knncut.graph.rows import RowMap
from knncut.graph.supplied import as_matrix
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers, blocks

# A distance computed in single precision from squared lengths is off by up to the root of that
# precision, 3e-4 of the largest. Anything closer to zero than this share may have been meant as 0.
_ROUNDING = 1e-3
_CELLS_PER_BLOCK = 2**20

Block = tuple[slice, sparse.csr_array]


class DistanceIndex:
    """Offers what a graph needs of an `Index`, from a square matrix of distances.

    Rows at distance zero are copies, and become one point. Points are numbered by a hash of their
    distances, so the order of the rows matters only among points whose distances are all alike.
    """

    exact, scale, n_columns = True, 1.0, None

    def __init__(self, distances: Any) -> None:
        self._matrix = matrix = _as_matrix(distances)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"metric='precomputed' needs a square matrix; got {matrix.shape}.")
        rounding = _ROUNDING * _check_distances(matrix)
        diagonal = np.nan_to_num(matrix.diagonal(), posinf=0)
        if diagonal.max() > rounding:
            raise ValueError(
                f"metric='precomputed' takes distances, but row {diagonal.argmax()} is at "
                f"{diagonal.max():g} from itself. For similarities, pass knncut.Graph(X)."
            )
        self.n_points, group = self._find_copies(rounding)
        self.point_of_row = self._rank(group)[group]

    @property
    def n_listed(self) -> int:
        """How many distances to other rows are known for the median row."""
        counts = np.concatenate([_count_known(*block) for block in _blocks(self._matrix)])
        return max(1, int(np.quantile(counts, 0.5, method="higher")))

    def nearest(self, k: int, workers: Workers) -> tuple[Integers, Floats]:
        """Each point's k neighbours and their distances, nearest first; see `Geometry`."""
        return self._nearest_outside(np.arange(self.n_points, dtype=np.int32), k)

    def nearest_outside(
        self, points: Integers, group: Integers, workers: Workers
    ) -> tuple[Integers, Floats]:
        """For some points, the nearest of another group, and its distance."""
        nearest, distances = self._nearest_outside(group, 1)
        return nearest[points, 0], distances[points, 0]

    def subset(self, points: Integers, workers: Workers) -> "DistanceIndex | None":
        """The index of some points alone, or None if they lack the distances between them."""
        if sparse.issparse(self._matrix):
            return None
        rows = RowMap(self.point_of_row).first_row[points]
        matrix = self._matrix[np.ix_(rows, rows)]
        return DistanceIndex(matrix) if np.isfinite(matrix).mean() > 0.5 else None

    def _both_ways(self) -> Iterator[Block]:
        """The matrix in blocks of rows. A sparse one may list a pair in one direction only."""
        yield from _blocks(self._matrix)
        if sparse.issparse(self._matrix):
            yield from _blocks(self._matrix.T.tocsr())

    def _nearest_outside(self, group: Integers, k: int) -> tuple[Integers, Floats]:
        neighbors = np.arange(self.n_points, dtype=np.int32).repeat(k).reshape(-1, k)
        distances, point = np.full(neighbors.shape, np.inf), self.point_of_row
        for rows, block in self._both_ways():
            entries = block.indptr, block.indices, block.data
            keep_nearest(*entries, point[rows], point, group, group, neighbors, distances)
        return neighbors, distances

    def _find_copies(self, rounding: float) -> tuple[int, Integers]:
        """The number of groups of rows at distance zero, and each row's group."""
        n_rows = self._matrix.shape[0]
        n_groups, group = n_rows, np.arange(n_rows, dtype=np.int32)
        for rows, block in _blocks(self._matrix):
            first, second = _ends(rows, block, block.data <= 0)
            if (group[first] != group[second]).any():
                n_groups, merged = merge_groups(group[first], group[second], n_groups)
                group = merged[group]
        for rows, block in _blocks(self._matrix) if n_groups < n_rows else ():
            first, second = _ends(rows, block, (rounding < block.data) & (block.data < np.inf))
            if len(clashes := np.flatnonzero(group[first] == group[second])):
                raise ValueError(
                    f"Distances of 0 make rows {first[clashes[0]]} and {second[clashes[0]]} copies "
                    "of each other, yet they are apart. If 0 stands for an unknown distance, write "
                    "infinity there, or pass a sparse matrix that leaves it out."
                )
        return n_groups, group

    def _rank(self, group: Integers) -> Integers:
        digest = np.zeros(len(group), dtype=np.uint64)
        # The second round takes in the neighbours' hashes, which tells most tied rows apart.
        for _ in range(2):
            previous = digest.copy()
            for rows, block in self._both_ways():
                bits = block.data.view(np.uint64)
                hash_rows(block.indptr, block.indices, bits, previous, digest[rows])
        lowest = np.full(self.n_points, np.iinfo(np.uint64).max, dtype=np.uint64)
        np.minimum.at(lowest, group, digest)
        return np.argsort(lowest, kind="stable").argsort().astype(np.int32)


def nearest_known(distances: Any, rows: RowMap, k: int) -> tuple[Integers, Floats]:
    """The k nearest vertices to new points, and their distances, nearest first.

    `distances` has a row for each new point and a column for each row of the graph. A list with too
    few known distances ends in vertex 0 at infinity.
    """
    _check_distances(matrix := _as_matrix(distances))
    if matrix.shape[1] != rows.n_rows:
        raise ValueError(f"Expected distances to {rows.n_rows:,} rows; got {matrix.shape[1]:,}.")
    query = np.arange(matrix.shape[0], dtype=np.int32)
    vertices, nearest = np.zeros((len(query), k), np.int32), np.full((len(query), k), np.inf)
    no_group = np.full(rows.n_vertices, -1, dtype=np.int32)
    for part, block in _blocks(matrix):
        entries = block.indptr, block.indices, block.data
        keep_nearest(*entries, query[part], rows.vertex_of_row, query, no_group, vertices, nearest)
    return vertices, nearest


def _as_matrix(distances: Any) -> Any:
    if isinstance(distances, np.ndarray) and distances.ndim == 1:
        raise ValueError(
            f"Expected a matrix of distances; got shape {distances.shape}. For the result of "
            "SciPy's pdist, pass squareform(X)."
        )
    if 0 in (matrix := as_matrix(distances, "distances")).shape:
        raise ValueError("X has no rows.")
    if np.ma.isMaskedArray(distances):
        return np.ma.filled(distances.astype(np.float64), np.inf)
    return (
        sparse.csr_array(matrix, dtype=np.float64, copy=True) if sparse.issparse(matrix) else matrix
    )


def _check_distances(matrix: Any) -> float:
    """Refuse NaN and negative entries, and return the largest finite one."""
    largest = max(b.data.max(where=np.isfinite(b.data), initial=0) for _, b in _blocks(matrix))
    for rows, block in _blocks(matrix):
        if (is_bad := ~(block.data >= -_ROUNDING * largest)).any():
            first, second = _ends(rows, block, is_bad)
            raise ValueError(
                f"Negative values in data, or NaN, are no distances, and entry ({first[0]}, "
                f"{second[0]}) is {block.data[is_bad][0]:g}. Write infinity for an unknown one."
            )
    return float(largest)


def _blocks(matrix: Any) -> Iterator[Block]:
    """Blocks of rows in sparse form, in which a dense matrix keeps its zeros as entries."""
    n_rows, n_columns = matrix.shape
    if sparse.issparse(matrix):
        yield slice(0, n_rows), matrix
        return
    step = min(n_rows, 1 + _CELLS_PER_BLOCK // n_columns)
    columns = np.tile(np.arange(n_columns, dtype=np.int32), step)
    for rows in blocks(n_rows, step):
        cells = np.array(matrix[rows], dtype=np.float64, order="C").ravel()
        indptr = np.arange(0, len(cells) + 1, n_columns, dtype=np.int32)
        shape = len(indptr) - 1, n_columns
        yield rows, sparse.csr_array((cells, columns[: len(cells)], indptr), shape)


def _ends(rows: slice, block: sparse.csr_array, is_wanted: Any) -> tuple[Integers, Integers]:
    """The row and column, in the whole matrix, of some of a block's entries."""
    entries = np.flatnonzero(is_wanted)
    return rows.start + block.indptr.searchsorted(entries, "right") - 1, block.indices[entries]


def _count_known(rows: slice, block: sparse.csr_array) -> Integers:
    row = np.arange(rows.start, rows.stop, dtype=np.int32).repeat(np.diff(block.indptr))
    is_known = np.isfinite(block.data) & (row != block.indices)
    return np.bincount(row[is_known] - rows.start, minlength=block.shape[0])


def merge_groups(first: Integers, second: Integers, n_groups: int) -> tuple[int, Integers]:
    """Merge these pairs of groups. Returns the number left, and each old group's new one."""
    pairs = sparse.coo_array((np.ones(len(first)), (first, second)), (n_groups, n_groups))
    return connected_components(pairs, directed=False)
