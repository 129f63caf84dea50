import math

import numpy as np
import pytest

import knncut
from knncut.graph.theory import theory_k


def test_theory_k_outgrows_log_n_to_the_three_halves_but_not_n():
    sizes = [10**power for power in (2, 4, 8, 16, 64, 256)]
    above = [theory_k(n) / math.log(n) ** 1.5 for n in sizes]
    below = [theory_k(n) / n for n in sizes]
    assert above == sorted(above)
    assert above[-1] > 10 * above[0]
    assert below == sorted(below, reverse=True)
    assert all(1 <= theory_k(n) < n for n in range(2, 200))


def test_theory_counts_distinct_rows():
    X = np.random.default_rng(0).random((500, 2))
    assert knncut.knn_graph(np.tile(X, (10, 1)), "theory").k == theory_k(500) == 20
    assert knncut.cheeger(X, "theory").graph.k == 20


def test_other_words_for_k_are_refused():
    with pytest.raises(TypeError, match="whole number or 'theory'"):
        knncut.knn_graph(np.eye(3), "auto")


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
@pytest.mark.parametrize("k", [3, 30])
def test_dimension_of_a_torus(dim, k):
    # The estimate averages 4,000 (k - 1) exponential variables, so its error is about 1.5%.
    X = np.random.default_rng(dim).random((4000, dim))
    assert knncut.knn_graph(X, k, period=1).intrinsic_dim == pytest.approx(dim, rel=0.06)


def test_gtv_rounds_the_estimate():
    X = np.random.default_rng(0).random((2000, 2)) @ [[1, 0, 1, 1], [0, 1, 1, -1]]
    graph, u = knncut.knn_graph(X), X[:, 0]
    assert knncut.gtv(graph, u, "auto") == knncut.gtv(graph, u, 2) != knncut.gtv(graph, u)


def test_graphs_that_cannot_tell_their_dimension_say_so():
    X = np.arange(10.0)[:, None]
    ring = knncut.knn_graph(X, 2, period=10)
    for graph in (knncut.knn_graph(X, 1), knncut.epsilon_graph(X, 2), ring):
        assert graph.intrinsic_dim is None
        with pytest.raises(ValueError, match="dim='auto' needs a k-NN graph"):
            knncut.gtv(graph, X[:, 0], "auto")
