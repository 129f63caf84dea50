import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import random_weights
from scipy import sparse

import knncut
from knncut.linalg.flow import minimum_cut


def energy(weights, surplus, sets):
    sets = np.atleast_2d(sets).astype(float)
    return ((sets @ weights) * (1 - sets)).sum(axis=1) - sets @ surplus


@given(seed=st.integers(0, 10**6), n_vertices=st.integers(1, 10))
def test_it_finds_the_largest_minimiser_of_all_sets(seed, n_vertices):
    weights = random_weights(seed, n_vertices, connected=False, weighted=False)
    surplus = np.random.default_rng(seed).integers(-4, 5, n_vertices)
    sets = np.array(list(itertools.product([False, True], repeat=n_vertices)))
    energies = energy(weights, surplus, sets)
    largest = sets[energies == energies.min()].any(axis=0)
    assert np.array_equal(minimum_cut(sparse.csr_array(weights), surplus), largest)


def test_it_matches_networkx_on_a_knn_graph():
    rng = np.random.default_rng(0)
    X = rng.random((500, 2))
    edges, surplus = knncut.knn_graph(X).canonical.edges, rng.normal(size=500) * 0.3
    network = nx.from_scipy_sparse_array(edges, edge_attribute="capacity")
    for vertex, amount in enumerate(surplus):
        network.add_edge("source" if amount > 0 else "sink", vertex, capacity=abs(amount))
    expected = nx.minimum_cut_value(network, "source", "sink") - surplus.clip(0).sum()
    assert energy(edges, surplus, minimum_cut(edges, surplus))[0] == pytest.approx(expected)
