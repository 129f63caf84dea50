import networkx as nx
import numpy as np
import pytest
from oracles import random_weights
from scipy import linalg, sparse

import knncut
from knncut.runtime.child import Isolated
from knncut.solvers.bounds import spectrum


def eigenvalues_of(edges, mass):
    return linalg.eigvalsh(np.diag(edges.sum(axis=1)) - edges.toarray(), np.diag(mass))


def test_an_inertia_count_is_right_at_any_shift():
    for seed in range(30):
        edges = sparse.csr_array(random_weights(seed, 25, connected=seed % 3))
        mass = np.random.default_rng(seed).uniform(1, 5, 25)
        eigenvalues, count = eigenvalues_of(edges, mass), spectrum.InertiaCounter(edges, mass)
        for shift in np.random.default_rng(seed).uniform(0, eigenvalues[-1], 3):
            assert count(shift) == (np.sum(eigenvalues < shift), pytest.approx(shift))


@pytest.mark.parametrize("nudge", [0, 1e-15, -1e-15, 1e-9])
def test_zero_and_tiny_pivots_prove_nothing_false(nudge):
    # Whole-number shifts meet this graph's degrees, and some of its eigenvalues.
    edges = knncut.Graph(nx.grid_2d_graph(6, 6)).adjacency
    eigenvalues = eigenvalues_of(edges, np.ones(36))
    for shift in np.arange(1, 7) + nudge:
        n_below, bound = spectrum.InertiaCounter(edges, np.ones(36))(shift)
        assert np.sum(eigenvalues < bound - 1e-14) <= n_below


def test_an_eigenvalue_lost_in_rounding_gets_bound_0():
    edges = sparse.diags_array([[1e12, 1e-12, 1e12]] * 2, offsets=[-1, 1], format="csr")
    assert spectrum.dense_bounds(edges, np.ones(4), 2).tolist() == [0, 0]
    assert spectrum.InertiaCounter(edges, np.ones(4))(1e-5) == (4, 0)


@pytest.mark.parametrize("first_found", [1, 2])
def test_counts_hold_even_if_the_eigensolver_skips_an_eigenvalue(first_found):
    edges, ones = knncut.Graph(nx.path_graph(50)).adjacency, np.ones(50)
    eigenvalues = eigenvalues_of(edges, ones)
    estimates = np.append(0, 0.995 * eigenvalues[first_found : first_found + 3])
    with Isolated(np.inf) as child:
        bounds = spectrum.inertia_bounds(edges, ones, estimates, child)[1:]
    assert (bounds <= eigenvalues[1:4]).all()
    assert (bounds >= (0.99 if first_found == 1 else 0.4) * eigenvalues[1:4]).all()
