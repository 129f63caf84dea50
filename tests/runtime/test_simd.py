import numba
import numpy as np
import pytest

from knncut.runtime.compiler import OPTIONS
from knncut.runtime.simd import bits_of, choose, first_lane, load, spread, store

WIDTH = 8


def compiled(function):
    return numba.njit(boundscheck=True, **OPTIONS)(function)


@compiled
def compute(first, second, result):
    left, right = load(first, 1, WIDTH), load(second, 0, WIDTH)
    store(result, 0, 3 - left * right + min(left, 2))
    store(result, WIDTH, choose(left < right, max(left, right), 7))
    return left <= right, first_lane(left != 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_vectors_compute_as_arrays_do(dtype):
    first = np.array([9, 0, 0, 4, -2, 5, 1, 3, -1], dtype)
    left, right = first[1:], np.array([1, 0, 2, -3, 6, 1, 0, 4], dtype)
    result = np.empty((2, WIDTH), dtype)
    mask, lane = compute(first, right, result)
    assert np.array_equal(result[0], 3 - left * right + np.minimum(left, 2))
    assert np.array_equal(result[1], np.where(left < right, right, 7))
    assert (mask, lane) == ((left <= right) @ 2 ** np.arange(WIDTH), 2)


def test_bounds_checking_covers_every_lane():
    with pytest.raises(IndexError):
        compute(np.zeros(WIDTH), np.zeros(WIDTH), np.zeros((2, WIDTH)))


def test_floats_are_seen_as_bits():
    result = np.empty(WIDTH, np.int64)
    compiled(lambda result: store(result, 0, bits_of(spread(1.5, WIDTH)) | 1))(result)
    assert (result == np.float64(1.5).view(np.int64) | 1).all()
