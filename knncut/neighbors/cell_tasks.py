"""The steps of the approximate search that need rows. They run wherever the rows are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from knncut.neighbors.centers import nearest_center, remoteness
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sketch import Frame, Sketched
from knncut.neighbors.tiles import TILE_ROWS, Tiles
from knncut.runtime.arrays import Array, Flags, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_QUERIES_PER_TASK = 4096


@dataclass(frozen=True)
class Question:
    """Asks for k neighbours outside each point's group. The arrays have an entry for each row."""

    rank_mask: int
    k: int
    rank: Integers
    group: Integers

    def tiles(self, points: Sketched, workers: Workers) -> Tiles:
        """The points, ready to be compared."""
        return Tiles(points, self.rank, self.group, self.rank_mask, workers)


@dataclass(frozen=True)
class Region:
    """Consecutive cells: cell i has centre centers[i], and rows bounds[i] to bounds[i + 1]."""

    centers: Array
    bounds: Integers


def on_sketch(task: Callable[..., Any], frame: Frame, rows: Array, *arguments: Any) -> Any:
    """Run one of the tasks below on rows that have no sketch yet. Workers come last."""
    return task(frame.sketch(rows, arguments[-1]), *arguments)


def assign_cells(points: Sketched, centers: Array, workers: Workers) -> Integers:
    """Each point's cell."""
    return nearest_center(points.sketch, centers, workers)


def route_rows(
    points: Sketched, centers: Array, n_probes: int, spans: Integers, workers: Workers
) -> tuple[Array, Flags]:
    """Each row's horizon, within which its `n_probes` nearest centres lie, and its regions.

    Region r holds the cells from spans[r, 0] up to spans[r, 1].
    """
    horizon = np.full(len(points.row), np.inf, dtype=np.float32)
    visits = np.ones((len(horizon), len(spans)), dtype=bool)

    def route_block(block: slice) -> None:
        remote = remoteness(points.sketch[block], centers)
        nearest = np.partition(remote, n_probes)
        # Halfway to the next centre, so that another task's rounding moves no cell across it.
        horizon[block] = (nearest[:, :n_probes].max(axis=1) + nearest[:, n_probes]) / 2
        probed = remote <= horizon[block, None]
        for region, (first, stop) in enumerate(spans):
            visits[block, region] = probed[:, first:stop].any(axis=1)

    if n_probes < len(centers):
        with single_threaded_blas():
            workers.map(route_block, blocks(len(horizon), TILE_ROWS))
    return horizon, visits


def search_all(
    points: Sketched, question: Question, queries: Sketched, asking: Question, workers: Workers
) -> Integers:
    """The keys of some further points among these."""
    targets = question.tiles(points, workers)
    return asking.tiles(queries, workers).search(np.arange(len(queries.row)), asking.k, targets)


def search_region(
    points: Sketched,
    question: Question,
    region: Region,
    queries: Integers,
    horizon: Array,
    workers: Workers,
) -> Integers:
    """The queries' keys among the cells within their horizons. Guests follow the region's rows."""
    tiles, bounds = question.tiles(points, workers), region.bounds.tolist()
    keys = np.full((len(queries), question.k), NO_NEIGHBOR)

    def search_block(block: slice) -> None:
        remote = remoteness(tiles.sketch[queries[block]], region.centers).T
        probed = remote <= horizon[block]
        # A point's nearest cell goes first, because its tight bounds spare most exact distances.
        is_nearest = np.arange(len(remote))[:, None] == remote.argmin(axis=0)
        for wanted in (probed & is_nearest, probed & ~is_nearest):
            for cell in np.flatnonzero(wanted.any(axis=1)).tolist():
                slots = block.start + np.flatnonzero(wanted[cell])
                tiles.compare(queries[slots], slice(bounds[cell], bounds[cell + 1]), keys, slots)

    with single_threaded_blas():
        workers.map(search_block, blocks(len(queries), _QUERIES_PER_TASK), "neighbours")
    return keys
