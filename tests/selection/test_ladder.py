import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from oracles import blobs, same_partition

import knncut
from knncut.runtime.workers import Workers
from knncut.selection import fitted
from knncut.selection.ladder import Ladder
from knncut.selection.score import log_separations
from knncut.selection.weighing import weigh


def ladder_of(graph):
    weighed = weigh(graph.canonical, Workers())
    return weighed.edges.toarray(), Ladder.of(weighed, 0, Workers())


def test_every_rung_is_nested_and_has_the_cut_and_entropy_of_its_labels():
    weights, ladder = ladder_of(knncut.knn_graph(blobs([40, 30, 9], 5 * np.eye(3))[0]))
    for count in range(2, ladder.n_rungs + 1):
        labels, coarser = ladder.labels(count), ladder.labels(count - 1)
        assert len(set(zip(labels, coarser, strict=True))) == labels.max() + 1 == count
        shares = np.bincount(labels) / len(labels)
        cut = weights[labels[:, None] != labels].sum() / 2
        assert ladder.cuts[count - 1] == pytest.approx(cut)
        assert ladder.entropy[count - 1] == pytest.approx(-shares @ np.log(shares))


def test_separation_compares_the_halving_with_the_boundary():
    _, ladder = ladder_of(knncut.Graph(nx.disjoint_union(*[nx.path_graph(2)] * 2)))
    assert same_partition(ladder.labels(2), [0, 0, 1, 1])
    # Halving a pair cuts all its edges, and its boundary is only the allowance.
    pairs = log_separations(ladder.tree)[ladder.tree.children[-1]]
    np.testing.assert_allclose(pairs, -np.log(fitted.ALLOWANCE / 2))


def test_slices_of_a_featureless_mass_score_nothing():
    _, ladder = ladder_of(knncut.knn_graph(np.random.default_rng(0).normal(size=(500, 4))))
    assert ladder.finest == 1
    assert ladder.score(ladder.labels(5)) == pytest.approx(0, abs=1e-9)


def test_a_wider_gap_weighs_less():
    def across(gap):
        X, y = blobs([200, 6], [[0, 0], [gap, 0]])
        graph = knncut.knn_graph(X)
        side = graph.canonical.rows.to_vertices(y) == 1
        weights = ladder_of(graph)[0]
        return weights[side][:, ~side].sum() / weights[side].sum()

    assert across(40) < across(15) / 100


def test_the_shipped_constants_are_those_that_the_fit_wrote():
    written = json.loads((Path(__file__).parents[2] / "benchmarks" / "folds.json").read_text())
    assert {name: value for name, value in vars(fitted).items() if name.isupper()} == written["all"]
