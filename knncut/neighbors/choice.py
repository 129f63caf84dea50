"""Picks the search that suits the rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from knncut.neighbors.cells import CellSearch
from knncut.neighbors.metrics import MetricSearch
from knncut.neighbors.regions import LargeSearch
from knncut.neighbors.search import Search
from knncut.neighbors.sparse import SparseSearch
from knncut.neighbors.tree import MAX_TREE_COLUMNS, TreeSearch
from knncut.points.cloud import Cloud
from knncut.points.large import LargeRows
from knncut.runtime.workers import Workers

# Comparing a pair costs its columns plus a fixed part. Up to the limit, which is 15,000 sentence
# embeddings, probing saves little.
_PAIR_OVERHEAD = 32
_MAX_EXACT_WORK = 1e11
# On 200,000 Gaussian points, the tree and the probes of cells take as long in this many dimensions.
_MAX_TREE_DIMENSION = 6
_DIMENSION_SAMPLE = 2048


def choose_search(cloud: Cloud, mode: str, workers: Workers) -> Search:
    """An exact search wherever that is fast or asked for, and otherwise an approximate one."""
    order, n_columns = cloud.conversion.norm_order, cloud.rows.shape[1]
    is_narrow, is_sparse = n_columns <= MAX_TREE_COLUMNS, sparse.issparse(cloud.rows)
    if order is None:
        return MetricSearch(cloud)
    if is_sparse and not is_narrow:
        return SparseSearch(cloud, exact=mode == "exact") if order == 2 else MetricSearch(cloud)
    is_euclidean = order == 2 and cloud.conversion.period is None
    if is_sparse or not is_euclidean or n_columns <= _MAX_TREE_DIMENSION:
        return TreeSearch(cloud, workers)

    exact_is_fast = cloud.n_points**2 * (n_columns + _PAIR_OVERHEAD) <= _MAX_EXACT_WORK
    exact = mode == "exact" or (mode == "auto" and exact_is_fast)
    if isinstance(cloud.rows, LargeRows):
        return LargeSearch(cloud, workers, exact)
    if is_narrow and (exact or (mode == "auto" and _suits_tree(cloud, workers))):
        return TreeSearch(cloud, workers)
    return CellSearch(cloud, workers, exact)


def _suits_tree(cloud: Cloud, workers: Workers) -> bool:
    """Whether a sample has a low intrinsic dimension.

    In d dimensions, the tenth neighbour is about 2^(1/d) times as far as the fifth.
    """
    ranks = np.random.default_rng(0).choice(cloud.n_points, _DIMENSION_SAMPLE, replace=False)
    tree = TreeSearch(replace(cloud, row_of_rank=cloud.row_of_rank[ranks]), workers)
    logs = np.log2(np.maximum(tree.distances(tree.nearest(10, workers)), np.finfo(float).tiny))
    return bool(np.mean(logs[:, 9] - logs[:, 4]) > 1 / _MAX_TREE_DIMENSION)
