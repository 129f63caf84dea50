import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from oracles import random_weights
from scipy import sparse

from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings
from knncut.solvers.sizes import meet_size_limits


def problem_of(graph, n_clusters, copies=None, **options):
    edges = nx.to_scipy_sparse_array(graph, dtype=float)
    copies = np.ones(len(graph), dtype=int) if copies is None else np.asarray(copies)
    return Problem(edges, copies, OBJECTIVES["ratio"], n_clusters, **options)


def solve(problem):
    return solve_multilevel(problem, Settings("standard", 0, Workers()))


@pytest.mark.parametrize("price", [0, 1])
def test_small_weighted_graphs_are_solved_to_the_optimum_within_the_limits(price):
    labelings = np.array([(0, *rest) for rest in itertools.product(range(3), repeat=7)])
    members, misses = np.eye(3)[labelings], 0
    for seed in range(40):
        weights, copies = random_weights(seed, 8), np.random.default_rng(seed).uniform(0.1, 0.5, 8)
        low, high = copies.sum() * np.array([0.2, 0.42])
        sizes = np.einsum("lvc,v->lc", members, copies)
        allowed = (sizes.min(axis=1) >= low) & (sizes.max(axis=1) <= high)
        cuts = ((weights @ members) * (1 - members)).sum(axis=1)[allowed]
        x = sizes[allowed] / sizes.mean()
        values = (cuts * (1 + 0.6 / x) + x * np.log(x) if price else cuts / x).sum(axis=1)
        edges = sparse.csr_array(weights)
        found = solve(Problem(edges, copies, OBJECTIVES["ratio"], 3, low, price, high))
        together = labelings[allowed][:, :, None] == labelings[allowed][:, None]
        is_found = (together == (found[:, None] == found)).all(axis=(1, 2))
        misses += values[is_found][0] != pytest.approx(values.min())
    assert misses <= 3


def test_a_grid_under_an_exact_cap_is_cut_into_squares():
    problem = problem_of(nx.grid_2d_graph(20, 80), 4, price=100, max_size=400)
    labels, arcs = solve(problem), problem.edges.tocoo()
    assert np.bincount(labels).tolist() == [400] * 4
    assert np.sum(labels[arcs.row] != labels[arcs.col]) == 2 * 60


@pytest.mark.parametrize("price", [0, 10])
@pytest.mark.parametrize("size", [1, 0.1])
@pytest.mark.parametrize(
    "graph",
    [
        nx.star_graph(599),
        nx.empty_graph(600),
        nx.barabasi_albert_graph(600, 2, seed=0),
        nx.disjoint_union_all([nx.path_graph(n) for n in (205, 205, 190)]),
    ],
)
def test_an_exact_cap_is_met_on_odd_graphs(graph, size, price):
    problem = problem_of(graph, 6, [size] * 600, price=price, max_size=100 * size)
    assert np.bincount(solve(problem)).tolist() == [100] * 6


def test_the_unit_of_the_sizes_does_not_matter():
    copies = np.random.default_rng(0).integers(1, 5, 900)
    problem = problem_of(nx.grid_2d_graph(30, 30), 5, copies, price=50)
    scaled = replace(problem, copies=copies / 1024, min_size=0)
    assert np.array_equal(solve(problem), solve(scaled))


def test_one_huge_vertex_does_not_contract_the_rest_below_the_number_of_clusters():
    for n_vertices in range(480, 560, 20):
        graph = nx.random_regular_graph(8, n_vertices, seed=0)
        problem = problem_of(graph, 40, [10**6] + [1] * (n_vertices - 1), price=1)
        assert len(set(solve(problem))) == 40


def test_vertices_of_no_size_leave_no_cluster_empty():
    problem = problem_of(nx.path_graph(9), 4, [0, 0.1, 0, 0.2, 0, 0.7, 0, 0, 0], price=1e-3)
    assert set(solve(problem)) == {0, 1, 2, 3}


def test_a_varied_problem_shares_its_level():
    problem = problem_of(nx.path_graph(6), 2, price=1, max_size=4)
    varied = problem.varied(n_clusters=3, price=0)
    assert (varied.n_clusters, varied.price, varied.min_size, varied.max_size) == (3, 0, 1, 4)
    assert varied.level is problem.level


def test_the_repair_takes_the_loosest_vertex_out_of_a_large_cluster():
    problem = problem_of(nx.path_graph(6), 2, max_size=3)
    assert meet_size_limits(problem, np.array([0, 0, 0, 0, 1, 1])).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("copies", "limits", "message"),
    [
        ([1] * 7, {"max_size": 3.5}, "max_size=3.5 rows out of 7 rows. Raise max_size to 4 "),
        ([5, 1, 1], {"max_size": 4}, "copies stay together. Raise max_size to 5 "),
        ([5, 1, 1], {"min_size": 3}, "Cannot give 2 clusters min_size=3 rows each"),
        ([3, 3, 3, 1], {"max_size": 5}, "Found no way .* max_size=5 .* Widen the limits"),
    ],
)
def test_limits_that_cannot_be_met_are_refused(copies, limits, message):
    with pytest.raises(ValueError, match=message):
        solve(problem_of(nx.path_graph(len(copies)), 2, copies, **limits))
