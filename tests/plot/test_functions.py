import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from oracles import OBJECTIVES, blobs

import knncut

X, TRUTH = blobs([60, 40], [[0, 0], [4, 0]])


@pytest.fixture
def ax():
    return Figure().subplots()


def shades(ax):
    marks = ax.collections[0]
    shade_at = dict(zip(map(tuple, marks.get_offsets()), marks.get_array(), strict=True))
    return np.array([shade_at[tuple(point)] for point in X])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_sweep_is_the_value_of_each_level_set(objective, ax):
    cut = knncut.balanced_cut(X, objective=objective, method="spectral")
    curve, best = knncut.plot.sweep(cut, ax=ax).lines
    levels = np.sort(cut.relaxed)[:0:-1]
    expected = [knncut.cut_value(cut.graph, cut.relaxed >= level, objective) for level in levels]
    np.testing.assert_allclose(curve.get_ydata(), expected)
    assert best.get_ydata()[0] == pytest.approx(cut.value)


def test_the_relaxed_function_colours_the_rows(ax):
    cut = knncut.cheeger(X, n_clusters=3, method="spectral")
    assert (shades(knncut.plot.relaxed(cut, X, column=1, ax=ax)) == cut.relaxed[:, 1]).all()
    with pytest.raises(ValueError, match="column must be"):
        knncut.plot.sweep(cut, column=7, ax=ax)
    with pytest.raises(ValueError, match="no relaxed function"):
        knncut.plot.relaxed(knncut.cheeger(X), X, ax=ax)


def test_uncertainty_of_a_clustering(ax):
    model = knncut.CutClustering().fit(X)
    assert (shades(knncut.plot.uncertainty(model, X, ax=ax)) == 1 - model.confidence_).all()


def test_uncertainty_of_a_classifier(ax):
    model = knncut.PLaplaceClassifier().fit(X, np.where(np.arange(100) % 10, -1, TRUTH))
    expected = model.label_distributions_.min(axis=1)
    np.testing.assert_allclose(
        shades(knncut.plot.uncertainty(model, X, ax=ax)), expected, atol=1e-9
    )


@pytest.mark.parametrize("show", ["evidence", "values", "stability"])
def test_a_scan_is_drawn_with_its_choice(show, ax):
    found = knncut.scan(nx.ring_of_cliques(5, 10), counts=[2, 5, 7, 40])
    curve, choice = knncut.plot.scan(found, show, ax=ax).lines[:2]
    assert (curve.get_ydata() == getattr(found, show)).all()
    assert choice.get_xdata() == [5]
