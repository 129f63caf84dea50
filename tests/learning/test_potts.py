"""For two classes, expansion minimises cut(S) - Σ surplus[S], as three other methods confirm."""

import itertools

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import random_weights
from scipy import sparse

import knncut
from knncut.learning.potts import Potts
from knncut.linalg.matrices import incidence
from knncut.runtime.workers import Workers


def energy(weights, surplus, sets):
    sets = np.atleast_2d(sets).astype(float)
    return ((sets @ weights) * (1 - sets)).sum(axis=1) - sets @ surplus


def least_energy(weights, surplus):
    votes = 1 + np.column_stack([-surplus, surplus]).clip(0.0)
    with Workers() as workers:
        potts = Potts(sparse.csr_array(weights), votes, workers)
        potts.minimize(1.0)
    return energy(weights, surplus, potts.labels)[0]


@given(seed=st.integers(0, 10**6), n_vertices=st.integers(1, 10))
def test_it_matches_the_best_of_all_sets(seed, n_vertices):
    weights = random_weights(seed, n_vertices, connected=False, weighted=False)
    surplus = np.random.default_rng(seed).integers(-4, 5, n_vertices)
    sets = np.array(list(itertools.product([False, True], repeat=n_vertices)))
    assert least_energy(weights, surplus) == energy(weights, surplus, sets).min()


def test_it_matches_networkx_on_a_knn_graph():
    rng = np.random.default_rng(0)
    X = rng.random((500, 2))
    edges, surplus = knncut.knn_graph(X).canonical.edges, rng.normal(size=500) * 0.3
    network = nx.from_scipy_sparse_array(edges, edge_attribute="capacity")
    for vertex, amount in enumerate(surplus):
        network.add_edge("source" if amount > 0 else "sink", vertex, capacity=abs(amount))
    expected = nx.minimum_cut_value(network, "source", "sink") - surplus.clip(0).sum()
    assert least_energy(edges, surplus) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_it_matches_the_convex_program(seed):
    edges = sparse.csr_array(random_weights(seed, 40, seed % 2))
    surplus = np.random.default_rng(seed).normal(size=40) * edges.sum(axis=1)
    difference, weight = incidence(edges)
    u = cp.Variable(40, bounds=[0, 1])
    program = cp.Problem(cp.Minimize(weight @ cp.abs(difference @ u) - surplus @ u))
    assert least_energy(edges, surplus) == pytest.approx(program.solve(cp.CLARABEL), rel=1e-6)
