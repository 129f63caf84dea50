import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, brute_force, random_weights

import knncut
from knncut.runtime.child import Isolated
from knncut.solvers.exact.program import Answer
from knncut.solvers.sizes import spread_evenly

HARD = nx.random_regular_graph(6, 300, seed=0)


@pytest.fixture
def poor_start(monkeypatch):
    """Without this the multilevel cut is already optimal, and a wrong proof would go unseen."""
    monkeypatch.setattr(
        "knncut.solvers.exact.solver.solve_multilevel",
        lambda problem, _: spread_evenly(problem.copies, 2),
    )


def assert_optimal(cut, best):
    assert cut.optimal
    assert (cut.lower_bound or 0) <= best
    assert cut.value == pytest.approx(best, rel=2e-6, abs=0)


@pytest.mark.usefixtures("poor_start")
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("powers_of_ten", [0, 24])
def test_it_finds_the_brute_force_optimum(objective, powers_of_ten):
    for seed in range(12):
        spread = np.triu(10 ** (powers_of_ten * np.random.default_rng(seed).random((9, 9))))
        weights = random_weights(seed, 9, connected=seed % 3) * (spread + spread.T) * 1e-12
        floor = 1 + seed % 4
        cut = knncut.balanced_cut(
            knncut.Graph(weights), objective=objective, method="exact", min_size=floor
        )
        assert cut.sizes.min() >= floor
        assert (np.diff(cut.history) < 0).all()
        assert_optimal(cut, brute_force(weights, objective, 2, floor))


@pytest.mark.usefixtures("poor_start")
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_copies_count_towards_the_balance(objective):
    rng = np.random.default_rng(0)
    graph = knncut.knn_graph(np.repeat(rng.random((11, 2)), rng.integers(1, 9, 11), axis=0), 4)
    cut = knncut.balanced_cut(graph, objective=objective, method="exact", min_size=15)
    assert_optimal(cut, brute_force(graph.adjacency, objective, 2, 15, graph.mass))


@pytest.mark.usefixtures("poor_start")
def test_a_gain_of_one_part_in_100_000_is_not_missed():
    ring = nx.cycle_graph(12)
    ring.edges[2, 3]["weight"] = 1 - 2e-5
    assert_optimal(knncut.cheeger(ring, method="exact"), (2 - 2e-5) / 6)


def test_many_equal_optima_take_one_program():
    cut = knncut.ratio_cut(nx.cycle_graph(30), method="exact")
    assert_optimal(cut, 2 / 15**2)
    assert len(cut.history) == 1
    assert "proven optimal" in repr(cut)


def test_the_papers_example_is_proven():
    X = np.random.default_rng(0).random((120, 2))
    cut = knncut.cheeger(X, 6, weights="binary", method="exact")
    assert cut.optimal
    assert cut.value <= knncut.cheeger(cut.graph).value


def test_running_out_of_time_gives_an_unproven_cut():
    cut = knncut.cheeger(HARD, method="exact", time_limit=0.3)
    assert (cut.optimal, cut.lower_bound, cut.gap) == (False, None, None)
    assert cut.value <= knncut.cheeger(HARD).value
    assert "not proven optimal" in repr(cut)


def test_certify_bounds_an_unproven_cut():
    cut = knncut.cheeger(HARD, method="exact", time_limit=0.05, certify=True)
    assert 0 < cut.lower_bound < cut.value
    assert not cut.optimal


def test_the_default_time_limit_warns(monkeypatch):
    monkeypatch.setattr("knncut.solvers.exact.solver.DEFAULT_SECONDS", 1e-9)
    with pytest.warns(knncut.KnncutWarning, match="not proven optimal.*time_limit"):
        assert not knncut.cheeger(HARD, method="exact").optimal


@pytest.mark.parametrize("side", [None, np.zeros(10, dtype=bool), np.arange(10) % 2 == 0])
def test_a_useless_answer_is_neither_a_cut_nor_a_proof(side, monkeypatch):
    monkeypatch.setattr(Isolated, "call", lambda *_: Answer(False, side))
    with pytest.warns(knncut.KnncutWarning, match="HiGHS gave up"):
        cut = knncut.cheeger(nx.path_graph(10), method="exact")
    assert (cut.value, cut.optimal) == (0.2, False)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(ValueError, match=r'1,001 and 1,000\. Use method="multilevel"'):
        knncut.cheeger(nx.path_graph(1001), method="exact")
    for options in ({"n_clusters": 3}, {"init": np.arange(9) % 3}):
        with pytest.raises(ValueError, match="two clusters, not 3"):
            knncut.cheeger(nx.path_graph(9), method="exact", **options)
