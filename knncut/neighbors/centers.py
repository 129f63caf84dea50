"""The centres of the cells that an approximate search sorts its points into."""

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

_LLOYD_STEPS = 5
_STARVED_SHARE = 0.4
_NUDGE = 0.01
_ROWS_PER_TASK = 512


def remoteness(sketch: Array, centers: Array) -> Array:
    """For each row, numbers that order the centres by their distance from it."""
    products = sketch @ centers.T
    return np.subtract(np.einsum("ij,ij->i", centers, centers) / 2, products, out=products)


def nearest_center(sketch: Array, centers: Array, workers: Workers) -> Integers:
    """Each row's cell."""
    with single_threaded_blas():
        cells = workers.map(
            lambda block: remoteness(sketch[block], centers).argmin(axis=1).astype(np.int32),
            blocks(len(sketch), _ROWS_PER_TASK),
        )
    return np.concatenate(cells)


def train_centers(sample: Array, n_cells: int, workers: Workers) -> Array:
    """A few steps of Lloyd's method, with the centres then lined up so that near ones are near.

    scikit-learn's k-means would round differently on different numbers of threads.
    """
    centers = sample[:n_cells].copy()
    if len(centers) == 1:
        return centers
    generator = np.random.default_rng(0)
    for steps_left in range(_LLOYD_STEPS, 0, -1):
        cell = nearest_center(sample, centers, workers)
        counts = np.bincount(cell, minlength=len(centers))
        members = sparse.csr_array(
            ((1 / counts[cell]).astype(np.float32), (cell, np.arange(len(sample)))),
            shape=(len(centers), len(sample)),
        )
        centers[counts > 0] = (members @ sample)[counts > 0]
        if steps_left > 1:
            # Among noisy rows, a centre that began as a row keeps only that row, while a few
            # others take all the rest. It moves beside a crowded centre, to take half its cell.
            starved = counts < _STARVED_SHARE * counts.mean()
            crowding = counts[cell] / counts[cell].sum()
            guides = generator.choice(len(sample), starved.sum(), replace=False, p=crowding)
            crowded = centers[cell[guides]]
            centers[starved] = crowded + _NUDGE * (sample[guides] - crowded)

    from scipy.cluster.hierarchy import leaves_list, ward

    return centers[leaves_list(ward(centers))]
