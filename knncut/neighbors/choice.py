"""Picks the search that suits the data."""

from scipy import sparse

from knncut.neighbors.cells import CellSearch
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.search import Search
from knncut.neighbors.tiles import TileSearch
from knncut.neighbors.tree import MAX_TREE_COLUMNS, TreeSearch
from knncut.points.cloud import NORM_ORDERS, Cloud
from knncut.points.large import LargeRows
from knncut.points.table import NARROW
from knncut.runtime.workers import Workers

NEIGHBOR_MODES = ("auto", "exact", "approximate")

# Comparing a pair costs its columns plus a fixed part; the limit is about half a second's work.
_PAIR_OVERHEAD = 32
_MAX_EXACT_WORK = 1e11


def choose_search(cloud: Cloud, mode: str, workers: Workers) -> Search:
    """An exact search wherever that is fast or asked for, and otherwise an approximate one."""
    n_columns = cloud.rows.shape[1]
    is_euclidean = cloud.metric == "euclidean" and cloud.period is None
    if not is_euclidean or n_columns <= NARROW or sparse.issparse(cloud.rows):
        return exact_search(cloud, workers)
    exact_is_fast = cloud.n_points**2 * (n_columns + _PAIR_OVERHEAD) <= _MAX_EXACT_WORK
    exact = mode == "exact" or (mode == "auto" and exact_is_fast)
    if exact and not isinstance(cloud.rows, LargeRows):
        return exact_search(cloud, workers)
    return CellSearch(cloud, workers, exact)


def exact_search(cloud: Cloud, workers: Workers) -> TreeSearch | TileSearch | MetricSearch:
    """The fastest exact search over rows in memory."""
    if cloud.metric not in NORM_ORDERS:
        return MetricSearch(cloud, workers)
    if cloud.rows.shape[1] <= MAX_TREE_COLUMNS or cloud.period is not None:
        return TreeSearch(cloud, workers)
    if cloud.metric == "euclidean":
        return TileSearch(cloud, workers)
    return (MetricSearch if sparse.issparse(cloud.rows) else TreeSearch)(cloud, workers)
