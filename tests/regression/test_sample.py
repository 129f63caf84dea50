from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regression.rows import Rows
from regression.sample import Sampler


@pytest.fixture
def rows(rng):
    labels = rng.choice(3, 40_000, p=[0.979, 0.02, 0.001])
    return Rows(rng.integers(200, size=(40_000, 2)).astype(float), labels, np.ones(40_000), 3)


def test_chunks_give_the_sample_of_the_whole(rows):
    sampler = Sampler.stratified(1200, 3)
    parts = [sampler.thin(rows.take(np.arange(40_000) % 5 == i)) for i in range(5)]
    np.testing.assert_equal(vars(sampler(reduce(sampler.join, parts))), vars(sampler(rows)))


def test_rare_classes_are_kept_and_weighted_back(rows):
    sample, totals = Sampler.stratified(1200, 3)(rows), np.bincount(rows.labels)
    assert np.count_nonzero(sample.counts[1]) == 100
    assert_array_equal(sample.inflated_counts[2].sum(), totals[2])
    assert_allclose(sample.inflated_counts.sum(axis=1), totals, rtol=0.25)
    assert sample.population == pytest.approx(len(rows.distinct()[0]), rel=0.1)
