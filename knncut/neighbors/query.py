"""An old name, until its caller has moved to `Index`."""

from functools import cached_property
from typing import Any

import numpy as np

from knncut.neighbors.index import Index
from knncut.points.large import is_large


class PointIndex:
    """See `Index`."""

    def __init__(self, rows: Any, distinct: Any, metric: Any) -> None:
        self._metric = metric
        self._source: Any = (rows, distinct) if is_large(rows) else (rows[distinct], slice(None))

    def __getstate__(self) -> dict[str, Any]:
        return {"_source": self._source, "_metric": self._metric}

    @cached_property
    def _index(self) -> Index:
        index = Index.__new__(Index)
        vars(index).update(_rows=self._source[0], _metric=self._metric, _period=None, _mode="auto")
        return index

    is_streamed = property(lambda self: self._index.is_streamed)
    search = property(lambda self: self)

    def nearest(self, queries: Any, first_row: int, k: int, workers: Any) -> Any:
        """See `Index.query`."""
        rows, distances = self._index.query(queries, k, workers, first_row)
        if not isinstance(distinct := self._source[1], slice):
            rank = self._index._cloud.rank_of_row
            rows = np.argsort(rank[distinct]).astype(np.int32)[rank[rows]]
        return rows, (distances / np.where(distances[:, -1:] > 0, distances[:, -1:], 1)) ** 2
