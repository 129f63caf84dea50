"""The centres of the cells that wide rows are sorted into, and the search of the nearest cells."""

from typing import Any

import numpy as np
from scipy import sparse

from knncut.neighbors.keys import NO_NEIGHBOR, rank_mask_for
from knncut.neighbors.scan import Scanner, as_points, select
from knncut.neighbors.scan_kernels import Points
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.runtime.workers import Workers, blocks

MAX_CELLS = 8192
CELL_MASK = rank_mask_for(MAX_CELLS)

_LLOYD_STEPS = 6
_STARVED_SHARE = 0.4
_NUDGE = 0.01
_QUERIES_PER_TASK = 2048


def center_scanner(centers: Floats, workers: Workers, first_cell: int = 0) -> Scanner:
    """Centres as targets, with the numbers of their cells for ranks, in a group of their own."""
    points = as_points(centers, rank=first_cell + np.arange(len(centers)), group=-2)
    return Scanner(points, CELL_MASK, workers)


def nearest_center(points: Points, centers: Floats, workers: Workers) -> Integers:
    """Each point's cell."""
    return center_scanner(centers, workers).search(points, 1, workers)[:, 0] & CELL_MASK


def train_centers(sample: Array, n_cells: int, workers: Workers) -> Floats:
    """A few steps of Lloyd's method, from the first rows of a random sample.

    scikit-learn's k-means would round differently on different numbers of threads.
    """
    points = as_points(sample)
    centers, generator = sample[:n_cells].astype(np.float64), np.random.default_rng(0)
    for steps_left in range(_LLOYD_STEPS, 0, -1):
        cell = nearest_center(points, centers, workers)
        counts = np.bincount(cell, minlength=n_cells)
        entries = 1 / counts[cell], cell, np.arange(len(sample) + 1)
        members = sparse.csc_array(entries, shape=(n_cells, len(sample)))
        # In blocks, since the product copies its rows to double precision.
        means: Any = sum(
            members[:, part] @ sample[part] for part in blocks(len(sample), 8 * n_cells)
        )
        centers[counts > 0] = means[counts > 0]
        if steps_left > 1:
            # Among noisy rows, a centre that began as a row keeps only that row, while a few
            # others take all the rest. It moves beside a crowded centre, to take half its cell.
            starved = counts < _STARVED_SHARE * counts.mean()
            crowding = counts[cell] / counts[cell].sum()
            guides = generator.choice(len(sample), starved.sum(), replace=False, p=crowding)
            crowded = centers[cell[guides]]
            centers[starved] = crowded + _NUDGE * (sample[guides] - crowded)
    return centers


def line_up(centers: Floats) -> Floats:
    """The centres in an order that keeps near ones together."""
    from scipy.cluster.hierarchy import leaves_list, ward

    return centers[leaves_list(ward(centers))]


def probe_cells(
    scanner: Scanner,
    centers: Scanner,
    queries: Points,
    n_probes: int,
    k: int,
    workers: Workers,
    probe_limit: Integers | None = None,
) -> Integers:
    """Each query's keys among the cells of its `n_probes` nearest centres.

    The scanner's cell i has the i-th centre. A centre counts only if its key is below the limit.
    """
    keys, n_cells = np.full((len(queries.row), k), NO_NEIGHBOR), len(centers.targets.row)
    limit = np.full(len(keys), NO_NEIGHBOR) if probe_limit is None else probe_limit

    def probe_block(block: slice) -> None:
        some = select(queries, block)
        probes = centers.search(some, min(n_probes, n_cells), workers, limit[block, None])
        slot, place = np.nonzero(probes < limit[block, None])
        # Each query's nearest cell goes first, since it puts most other targets out of reach.
        turn = (probes[slot, place] & CELL_MASK) - centers.targets.rank[0] + n_cells * (place > 0)
        counts = np.bincount(turn)
        turns, stops = np.flatnonzero(counts), counts.cumsum()
        visits = np.column_stack([turns % n_cells, (stops - counts)[turns], stops[turns]])
        slots = slot[np.argsort(turn.astype(np.uint16), kind="stable")]
        scanner.visit(some, visits, slots, keys[block], workers)

    workers.map(probe_block, blocks(len(keys), _QUERIES_PER_TASK), "neighbours")
    return keys
