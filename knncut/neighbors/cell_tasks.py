"""The steps of the approximate search that need rows. They run wherever the rows are."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from knncut.neighbors.centers import nearest_center, remoteness
from knncut.neighbors.search import NO_NEIGHBOR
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

    def tiles(self, points: Sketched) -> Tiles:
        """The points, ready to be compared."""
        return Tiles(points, self.rank, self.group, self.rank_mask)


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


def _horizons(remote: Array, n_probes: int) -> Array:
    """For each row of remotenesses, a limit that `n_probes` of them meet."""
    if n_probes >= remote.shape[1]:
        return np.full(len(remote), np.inf, dtype=remote.dtype)
    nearest = np.partition(remote, n_probes)
    # Halfway to the next centre, so that another task's rounding moves no cell across it.
    return (nearest[:, :n_probes].max(axis=1) + nearest[:, n_probes]) / 2


def route_rows(
    points: Sketched, centers: Array, n_probes: int, spans: Integers, workers: Workers
) -> tuple[Array, Flags]:
    """Each row's horizon, within which its `n_probes` nearest centres lie, and its regions.

    Region r holds the cells from spans[r, 0] up to spans[r, 1].
    """
    horizon = np.empty(len(points.row), dtype=np.float32)
    visits = np.empty((len(horizon), len(spans)), dtype=bool)

    def route_block(block: slice) -> None:
        remote = remoteness(points.sketch[block], centers)
        horizon[block] = _horizons(remote, n_probes)
        probed = remote <= horizon[block, None]
        for region, (first, stop) in enumerate(spans):
            visits[block, region] = probed[:, first:stop].any(axis=1)

    with single_threaded_blas():
        workers.map(route_block, blocks(len(horizon), TILE_ROWS))
    return horizon, visits


def search_all(
    points: Sketched, question: Question, queries: Sketched, asking: Question, workers: Workers
) -> Integers:
    """The keys of some further points among these."""
    targets = question.tiles(points)
    return asking.tiles(queries).search(np.arange(len(queries.row)), asking.k, workers, targets)


def search_region(
    points: Sketched,
    question: Question,
    region: Region,
    queries: Integers,
    horizon: Array | int,
    workers: Workers,
) -> Integers:
    """The queries' keys among the cells within their horizons. Guests follow the region's rows.

    A region that has all the cells needs no routing, and gets the number of probes as its horizon.
    """
    tiles, bounds = question.tiles(points), region.bounds.tolist()
    keys = np.full((len(queries), question.k), NO_NEIGHBOR)

    def search_block(block: slice) -> None:
        remote = remoteness(tiles.sketch[queries[block]], region.centers)
        limit = _horizons(remote, horizon) if isinstance(horizon, int) else horizon[block]
        asker, cell = np.divmod(np.flatnonzero(remote <= limit[:, None]), remote.shape[1])
        # A point's nearest cell goes first, because its tight bounds spare most exact distances.
        turn = cell + remote.shape[1] * (cell != remote.argmin(axis=1)[asker])
        order = np.argsort(turn.astype(np.uint16), kind="stable")
        all_slots, stops = block.start + asker[order], np.bincount(turn).cumsum().tolist()
        for number, (start, stop) in enumerate(pairwise([0, *stops])):
            if start < stop:
                slots, at = all_slots[start:stop], number % remote.shape[1]
                workers.checkpoint()
                tiles.compare(queries[slots], slice(bounds[at], bounds[at + 1]), keys, slots)

    with single_threaded_blas():
        workers.map(search_block, blocks(len(queries), _QUERIES_PER_TASK), "neighbours")
    return keys
