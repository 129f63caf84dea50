"""Picks the search that suits the data."""

from scipy import sparse

from knncut.neighbors.cells import CellSearch
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.periodic import PeriodicSearch
from knncut.neighbors.search import Search
from knncut.neighbors.tiles import TileSearch
from knncut.neighbors.tree import TreeSearch
from knncut.points.cloud import Cloud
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
    if cloud.box is not None:
        return PeriodicSearch(cloud, workers)
    if cloud.metric != "euclidean":
        return MetricSearch(cloud, workers)
    if n_columns <= NARROW:
        return TreeSearch(cloud, workers)
    exact_is_fast = cloud.n_points**2 * (n_columns + _PAIR_OVERHEAD) <= _MAX_EXACT_WORK
    exact = sparse.issparse(cloud.rows) or mode == "exact" or (mode == "auto" and exact_is_fast)
    if exact and not isinstance(cloud.rows, LargeRows):
        return TileSearch(cloud, workers)
    return CellSearch(cloud, workers, exact)
