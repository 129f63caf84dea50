"""The steps of the approximate search that need rows. They run wherever the rows are."""

from dataclasses import dataclass

import numpy as np

from knncut.neighbors.centers import nearest_center, remoteness
from knncut.neighbors.keys import NO_NEIGHBOR
from knncut.neighbors.sketch import Frame
from knncut.neighbors.tiles import TILE_ROWS, Tiles
from knncut.runtime.arrays import Array, Flags, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_QUERIES_PER_TASK = 4096


@dataclass(frozen=True)
class Question:
    """Asks for k neighbours outside each point's group. The arrays have an entry for each row."""

    frame: Frame
    rank_mask: int
    k: int
    rank: Integers
    group: Integers

    def tiles(self, rows: Array, workers: Workers) -> Tiles:
        """The rows, ready to be compared."""
        return Tiles(rows, self.frame, self.rank, self.group, self.rank_mask, workers)


@dataclass(frozen=True)
class Region:
    """Consecutive cells: cell i has centre centers[i], and rows bounds[i] to bounds[i + 1]."""

    centers: Array
    bounds: Integers


def assign_cells(rows: Array, frame: Frame, centers: Array, workers: Workers) -> Integers:
    """Each row's cell."""
    return nearest_center(frame.sketch(rows, workers)[0], centers, workers)


def route_rows(
    rows: Array, frame: Frame, centers: Array, n_probes: int, spans: Integers, workers: Workers
) -> tuple[Array, Flags]:
    """Each row's horizon, within which its `n_probes` nearest centres lie, and its regions.

    Region r holds the cells from spans[r, 0] up to spans[r, 1].
    """
    horizon = np.full(len(rows), np.inf, dtype=np.float32)
    visits = np.ones((len(rows), len(spans)), dtype=bool)

    def route_block(block: slice) -> None:
        remote = remoteness(sketch[block], centers)
        nearest = np.partition(remote, n_probes)
        # Halfway to the next centre, so that another task's rounding moves no cell across it.
        horizon[block] = (nearest[:, :n_probes].max(axis=1) + nearest[:, n_probes]) / 2
        probed = remote <= horizon[block, None]
        for region, (first, stop) in enumerate(spans):
            visits[block, region] = probed[:, first:stop].any(axis=1)

    if n_probes < len(centers):
        sketch, _ = frame.sketch(rows, workers)
        with single_threaded_blas():
            workers.map(route_block, blocks(len(rows), TILE_ROWS))
    return horizon, visits


def search_all(rows: Array, question: Question, query_rows: Array, workers: Workers) -> Integers:
    """The keys of some further points, which the question lists after these rows."""
    queries = np.arange(len(rows), len(rows) + len(query_rows))
    tiles = question.tiles(np.vstack([rows, query_rows]), workers)
    return tiles.search(queries, len(rows), question.k)


def search_region(
    rows: Array,
    question: Question,
    region: Region,
    queries: Integers,
    horizon: Array,
    workers: Workers,
) -> Integers:
    """The queries' keys among the cells within their horizons. Guests follow the region's rows."""
    tiles, bounds = question.tiles(rows, workers), region.bounds.tolist()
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
