import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import OBJECTIVES, brute_force, random_weights
from scipy import sparse

import knncut
from knncut.linalg import coarsening
from knncut.linalg.coarsening import coarsen, restrict
from knncut.objectives.objective import check_objective
from knncut.runtime import heap
from knncut.runtime.workers import Workers
from knncut.solvers.multilevel.coarsest import search_coarsest
from knncut.solvers.multilevel.flows import refine_by_flows
from knncut.solvers.multilevel.kernels.fm import new_scratch, refine
from knncut.solvers.multilevel.kernels.local_moving import move_vertices
from knncut.solvers.multilevel.kernels.model import CUT, MASS, new_partition
from knncut.solvers.multilevel.solver import goal_of
from knncut.solvers.problem import Problem

SEEDS = st.integers(0, 10**6)


def dense(level):
    return sparse.csr_array((level.edge_weight, level.indices, level.indptr)).toarray()


def knn_problem(rng, objective, n_clusters):
    graph = knncut.knn_graph(rng.integers(0, 25, (400, 2)), 6).canonical
    return Problem(graph.edges, graph.rows.copies, check_objective(objective), n_clusters)


def stripes(problem):
    return (np.arange(problem.n_vertices) * problem.n_clusters // problem.n_vertices).astype("u4")


@given(st.lists(st.tuples(st.integers(0, 19), st.floats(-9, 9)), min_size=1))
def test_the_heap_sorts_by_the_latest_priority(updates):
    heaps = new_scratch(20, 2, np.random.default_rng(0)).heaps
    for vertex, priority in updates:
        heap.put(heaps, 1, vertex, priority)
    latest = dict(updates)
    assert [latest[heap.pop(heaps, 1)] for _ in latest] == sorted(latest.values(), reverse=True)
    assert not heaps.place.any()


@given(seed=SEEDS)
def test_contraction_adds_up_and_respects_fences(seed):
    rng = np.random.default_rng(seed)
    problem = knn_problem(rng, "conductance", 3)
    fine, fence = problem.level, stripes(problem)
    steps = coarsen(fine, 20, rng, Workers(), fence)
    assert len(steps[-1].level.mass) < 40
    for step in steps:
        members = np.eye(len(step.level.mass))[step.group]
        expected = members.T @ dense(fine) @ members
        np.fill_diagonal(expected, 0)
        np.testing.assert_allclose(dense(step.level), expected)
        np.testing.assert_allclose(step.level.degree, expected.sum(axis=1))
        np.testing.assert_allclose(step.level.mass, fine.mass @ members)
        np.testing.assert_allclose(step.level.size, fine.size @ members)
        assert np.array_equal(restrict(fence, step)[step.group], fence)
        fine, fence = step.level, restrict(fence, step)


def test_blocks_contract_alike_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(coarsening, "_MIN_BLOCKED", 1000)
    edges = sparse.diags_array([1.0] * 4, offsets=[-30, -1, 1, 30], shape=(30_000,) * 2).tocsr()
    level, found = Problem(edges, np.ones(30_000), check_objective("ratio"), 2).level, []
    for n_jobs in (1, 4):
        with Workers(n_jobs) as workers:
            found.append(coarsen(level, 5000, np.random.default_rng(0), workers)[0])
    assert np.array_equal(found[0].group, found[1].group)
    coarse, group = found[1]
    members = sparse.csr_array((np.ones(30_000), (np.arange(30_000), group)))
    expected = members.T @ edges @ members
    actual = sparse.csr_array((coarse.edge_weight, coarse.indices, coarse.indptr))
    assert not (actual + sparse.diags_array(expected.diagonal()) - expected).count_nonzero()


def test_a_star_contracts_although_its_hub_fills_up():
    spokes = sparse.coo_array((np.ones(4999), ([0] * 4999, range(1, 5000))), shape=(5000, 5000))
    graph = knncut.Graph(spokes + spokes.T).canonical
    level = Problem(graph.edges, graph.rows.copies, check_objective("cheeger"), 2).level
    assert len(coarsen(level, 50, np.random.default_rng(0), Workers())[-1].level.mass) < 200


@given(seed=SEEDS, objective=st.sampled_from(OBJECTIVES), n_clusters=st.integers(2, 6))
def test_moves_and_bands_keep_exact_books_and_never_lose(seed, objective, n_clusters):
    rng = np.random.default_rng(seed)
    problem = knn_problem(rng, objective, n_clusters)
    level, goal, weights = problem.level, goal_of(problem), problem.edges.toarray()
    partition = new_partition(stripes(problem), n_clusters)
    scratch, labels = new_scratch(problem.n_vertices, n_clusters, rng), partition.labels
    values = [problem.value(labels)]

    score = refine(level, goal, partition, scratch, 2, 0.1)
    values.append(problem.value(labels))
    crossing = weights * (labels[:, None] != labels)
    assert score * problem.objective.factor(400, n_clusters) == pytest.approx(values[-1])
    assert np.array_equal(partition.boundary, crossing.any(axis=1))

    changed = refine_by_flows(level, goal, partition, scratch, 4, Workers())
    values.append(problem.value(labels))
    crossing = weights * (labels[:, None] != labels)
    np.testing.assert_allclose(partition.totals[:, CUT], np.bincount(labels, crossing.sum(axis=1)))
    np.testing.assert_allclose(partition.totals[:, MASS], np.bincount(labels, problem.mass))
    assert partition.boundary[crossing.any(axis=1)].all()
    assert values[0] >= values[1] >= values[2]
    assert changed == (values[2] < values[1])


@given(seed=SEEDS, objective=st.sampled_from(OBJECTIVES), n_clusters=st.integers(2, 40))
def test_local_moving_keeps_exact_books_and_held_vertices(seed, objective, n_clusters):
    rng = np.random.default_rng(seed)
    problem = replace(knn_problem(rng, objective, n_clusters), price=rng.uniform(0.1, 50))
    start = rng.permutation(stripes(problem))
    level, goal = problem.level._replace(held=rng.random(len(start)) < 0.1), goal_of(problem)
    partition = new_partition(start.copy(), n_clusters)
    refine(level, goal, partition, new_scratch(len(start), n_clusters, rng), 0, 0.0)

    score, labels = move_vertices(level, goal, partition, True), partition.labels
    crossing = problem.edges.toarray() * (labels[:, None] != labels)
    cuts, masses = np.bincount(labels, crossing.sum(axis=1)), np.bincount(labels, problem.mass)
    x = masses / masses.mean()
    assert score == pytest.approx(np.sum(cuts * (1 + 0.6 / x) + problem.price * x * np.log(x)))
    assert score == pytest.approx(problem.score(labels))
    assert score < 0.8 * problem.score(start)
    assert problem.admits(labels)
    assert partition.boundary[crossing.any(axis=1)].all()
    assert np.array_equal(labels[level.held], start[level.held])


def test_flow_refinement_reaches_a_neck_that_moves_cannot():
    # A 10 × 60 grid, whose one weak seam lies five columns from the middle.
    index = np.arange(600).reshape(60, 10)
    weights = np.zeros((600, 600))
    weights[index[:, :-1], index[:, 1:]] = weights[index[:-1], index[1:]] = 1
    weights[index[34], index[35]] = 0.5
    graph = knncut.Graph(weights + weights.T).canonical
    problem = Problem(graph.edges, graph.rows.copies, check_objective("cheeger"), 2)
    level, goal = problem.level, goal_of(problem)
    partition = new_partition(stripes(problem), 2)
    scratch = new_scratch(600, 2, np.random.default_rng(0))
    refine(level, goal, partition, scratch, 5, 0.2)
    assert problem.value(partition.labels) == 10 / 300
    assert refine_by_flows(level, goal, partition, scratch, 10, Workers())
    assert problem.value(partition.labels) == 5 / 250


@pytest.mark.parametrize(("seed", "objective"), list(itertools.product(range(5), OBJECTIVES)))
def test_splitting_and_merging_find_the_optimum_of_a_small_graph(seed, objective):
    weights = random_weights(seed, 8, connected=seed > 1)
    problem = Problem(sparse.csr_array(weights), np.ones(8, int), check_objective(objective), 4)
    labels = search_coarsest(
        problem.level, goal_of(problem), None, 200, np.random.default_rng(0), Workers()
    ).labels
    assert problem.value(labels) == pytest.approx(brute_force(weights, objective, 4))
