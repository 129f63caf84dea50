import numpy as np
import pytest
from oracles import OBJECTIVES, random_weights, slow_values
from scipy import sparse

from knncut.objectives.objective import check_objective
from knncut.solvers.problem import Problem
from knncut.solvers.sweep import ClusterPair


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n_clusters", [2, 4])
def test_costs_are_the_objective_at_every_level(objective, n_clusters):
    rng = np.random.default_rng(0)
    weights, copies = random_weights(1, 20, weighted=True), rng.integers(1, 4, 20)
    problem = Problem(sparse.csr_array(weights), copies, check_objective(objective), n_clusters)
    labels = np.arange(20) % n_clusters
    inside = labels < 2
    sweep = ClusterPair(problem, inside).sweep(rng.normal(size=inside.sum()))
    labelings = np.tile(labels, (len(sweep.cost), 1))
    labelings[:, inside] = [sweep.upper_side(level) for level in range(len(sweep.cost))]
    expected = slow_values(weights, labelings, objective, copies)
    found = sweep.cost * problem.objective.factor(copies.sum(), n_clusters)
    assert found - found[0] == pytest.approx(expected - expected[0])
    assert sweep.best == expected.argmin()


def path_sweep(edge_weights, min_size=1):
    edges = sparse.diags_array([edge_weights] * 2, offsets=[-1, 1], format="csr")
    copies = np.ones(edges.shape[0], dtype=np.int64)
    problem = Problem(edges, copies, check_objective("cheeger"), 2, min_size)
    return ClusterPair(problem).sweep(-np.arange(len(copies), dtype=float))


def test_heavy_edges_do_not_hide_a_light_cut():
    sweep = path_sweep([1e12 / 3, 3e-12, 1e12 / 7, 1e-12, 1e12 / 11])
    assert sweep.best == 3
    assert sweep.cost[3] == pytest.approx(1e-12, rel=1e-6, abs=0)


@pytest.mark.parametrize(("min_size", "best"), [(1, 0), (2, 2), (3, None)])
def test_the_floor_rules_out_levels(min_size, best):
    assert path_sweep([0.1, 2.0, 1.0, 1.0], min_size).best == best
