"""Merges and ranks the rows, in memory or where they lie, so that they are ready for a search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncut.points.distinct import rank_distinct, rank_marks
from knncut.points.large import LargeRows, is_large
from knncut.points.metrics import Conversion, extent_of, rescaled, safe_scale
from knncut.points.table import NARROW, Rows, Table, check_shape, check_table, is_dask
from knncut.runtime.arrays import Integers
from knncut.runtime.checks import warn
from knncut.runtime.resources import free_memory
from knncut.runtime.workers import Workers

# The other columns then make up a four-hundredth of a typical squared distance.
_DOMINANT_RATIO = 20
_SPREAD_SAMPLE = 500


@dataclass(frozen=True)
class Cloud:
    """Converted rows, among which a distinct one is known by its rank.

    `rows` is an array, a sparse array, or `LargeRows` that stay where they are. `extent` is their
    greatest absolute value.
    """

    rows: Rows
    row_of_rank: Integers
    rank_of_row: Integers
    conversion: Conversion
    extent: float

    @property
    def n_points(self) -> int:
        """The number of distinct rows."""
        return len(self.row_of_rank)

    def take(self, ranks: Any = slice(None)) -> Rows:
        """A copy of the distinct rows with these ranks."""
        wanted = self.row_of_rank[ranks]
        return self.rows[wanted] if sparse.issparse(self.rows) else self.rows.take(wanted, axis=0)

    def blocks(self, ranks: Integers) -> list[Integers]:
        """Split the ranks into blocks that are cheap to read together: one, for rows in memory."""
        if not isinstance(self.rows, LargeRows):
            return [ranks]
        rows = self.row_of_rank[ranks]
        order = np.argsort(rows)
        parts = np.split(ranks[order], np.searchsorted(rows[order], self.rows.block_starts))
        return [part for part in parts if len(part)]


def prepare_cloud(
    rows: Rows, conversion: Conversion, workers: Workers, in_memory: bool = False
) -> Cloud:
    """The cloud of checked rows, or of a large array, which stays where it is if it can."""
    can_stay = conversion.norm_order == 2 and conversion.period is None and not in_memory
    if can_stay and is_large(rows) and not _is_ready(rows, conversion):
        check_shape(rows.shape, rows)
        if is_dask(rows):
            from knncut.points.dask_rows import DaskRows

            large: LargeRows = DaskRows(rows, conversion)
        else:
            large = LargeRows(rows, conversion)
        marks, extent = large.survey(workers)
        return Cloud(large, *rank_marks(marks), large.conversion, extent)
    rows = conversion(check_table(rows).rows if is_large(rows) else rows)
    conversion = conversion.scaled_for(extent := extent_of(rows))
    rows = rescaled(rows, conversion.scale)
    return Cloud(rows, *rank_distinct(rows, workers), conversion, extent * conversion.scale)


def _is_ready(rows: Rows, conversion: Conversion) -> bool:
    """Whether a large array can be searched as it is, with room for the codes of all its rows.

    That is about twice as fast as a search by regions, and finds the same neighbours.
    """
    is_plain = type(rows) is np.ndarray and rows.dtype in (np.float32, np.float64)
    needs_no_copy = is_plain and rows.flags.c_contiguous and conversion.metric != "cosine"
    # Narrower rows in memory may go to a tree, and the graph would then depend on the free memory.
    return needs_no_copy and rows.shape[1] > 2 * NARROW and 4 * rows.size < free_memory() / 4


def warn_of_dominant_column(cloud: Cloud, table: Table) -> None:
    """Warn if one column decides the distances, under a metric that heeds the columns' units."""
    conversion = cloud.conversion
    heeds_units = conversion.norm_order or conversion.metric == "sqeuclidean"
    if not heeds_units or conversion.metric == "cosine" or conversion.period is not None:
        return
    sample = cloud.take(slice(None, None, 1 + cloud.n_points // _SPREAD_SAMPLE))
    sample = rescaled(sample, safe_scale(extent_of(sample)))
    if sparse.issparse(sample):
        variance = (sample * sample).mean(axis=0) - sample.mean(axis=0) ** 2
    else:
        variance = (sample.astype(np.float64) - sample[0]).var(axis=0)
    widest = int(variance.argmax())
    rest = np.delete(variance, widest).sum()
    if rest > 0 and variance[widest] > _DOMINANT_RATIO**2 * rest:
        warn(
            f"The spread of {table.column(widest)} is {np.sqrt(variance[widest] / rest):,.0f} "
            "times that of all the other columns together, so it decides the clusters almost "
            "alone. If the columns have different units, standardise them first."
        )
