import itertools

import networkx as nx
import numpy as np
import pytest
from oracles import random_weights
from scipy import sparse

import knncut
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.anchored import Anchors, solve_anchored
from knncut.solvers.problem import Problem, Settings


def solve(edges, anchors, starts, n_clusters, objective="ratio", size=1):
    copies = np.full(edges.shape[0], size)
    problem = Problem(sparse.csr_array(edges), copies, OBJECTIVES[objective], n_clusters)
    with Workers() as workers:
        return solve_anchored(problem, anchors, starts, Settings("standard", 0, workers))


def test_small_graphs_are_solved_to_the_optimum():
    labelings = np.array([(0, 1, *rest) for rest in itertools.product([0, 1], repeat=8)])
    misses = 0
    for seed in range(50):
        weights, rng = random_weights(seed, 10), np.random.default_rng(seed)
        anchors = Anchors(labelings[rng.integers(256)], rng.random(10), np.arange(10) < 2)
        cut = ((labelings @ weights) * (1 - labelings)).sum(axis=1)
        cut += (labelings != anchors.preferred) @ anchors.attachment
        # Each anchor weighs as much as one vertex.
        values = cut / (labelings.sum(axis=1) + 1) + cut / (11 - labelings.sum(axis=1))
        found = solve(weights, anchors, [anchors.preferred, 1 - anchors.preferred], 2)
        misses += values[(labelings == found).all(axis=1)][0] != pytest.approx(values.min())
    assert misses <= 2


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_held_vertices_stay_through_every_level_and_band(objective):
    edges, rng = knncut.Graph(nx.grid_2d_graph(90, 30)).adjacency, np.random.default_rng(0)
    held, thirds = rng.random(2700) < 0.03, np.arange(2700) // 900
    anchors = Anchors(rng.integers(3, size=2700), np.zeros(2700), held)
    found = solve(edges, anchors, [thirds, anchors.preferred], 3, objective)
    assert np.array_equal(found[held], anchors.preferred[held])
    assert np.mean(found == thirds) > 0.9


@pytest.mark.parametrize("size", [1, 0.001])
def test_proportions_hold_for_sizes_of_any_unit(size):
    edges, ends = knncut.Graph(nx.barbell_graph(50, 0)).adjacency, np.arange(100) % 99 == 0
    halves = np.arange(100) // 50
    anchors = Anchors(halves, np.zeros(100), ends, proportions=np.array([0.3, 0.7]))
    assert np.all(np.bincount(solve(edges, anchors, [halves], 2, size=size)) >= [29, 67])
