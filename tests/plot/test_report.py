import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import sparse

import knncut

GROUP = np.repeat([0, 1, 2], [90, 60, 50])


def table():
    rng = np.random.default_rng(0)
    columns = {
        "noise": rng.normal(size=200),
        "$\\nonsense$ a month": rng.normal(10 * (GROUP == 1)),
        "age": rng.normal(10 * (GROUP == 2)),
        "plan": np.array(["$1 or $2", "$^$", "free"])[GROUP],
    }
    return pd.DataFrame(columns)


def drawn(cut, X=None, **options):
    figure = knncut.plot.overview(cut, X, figure=Figure(), **options)
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return figure.axes[0], [text.get_text().replace("\\$", "$") for text in figure.findobj(Text)]


def test_the_axes_are_the_telling_columns_and_dollars_stay_text():
    X = table()
    left, texts = drawn(knncut.cluster(X, 3), X)
    assert (left.get_xlabel(), left.get_ylabel()) == ("\\$\\nonsense\\$ a month", "age")
    assert sorted(left.collections[0].get_offsets()[:, 1]) == sorted(X.age)
    assert {"cluster 0: 90 (45%)", "cluster 2: 50 (25%)", "plan = $^$", "100%"} <= set(texts)


def test_categories_make_axes_where_numbers_are_lacking():
    X = table()
    labels = np.where(np.arange(200) < 5, -1, GROUP)
    left, texts = drawn(knncut.cluster(X[5:], 3), X[["plan"]], labels=labels)
    assert left.get_xlabel() == "plan"
    assert {"$1 or $2", "3 clusters of 200 rows; 5 in none (grey)"} <= set(texts)


def test_a_graph_shows_where_its_links_lead():
    _, texts = drawn(knncut.cluster(nx.barbell_graph(5, 0), 2))
    assert texts.count(f"{20 / 21:.0%}") == texts.count(f"{1 / 21:.0%}") == 2


def test_sparse_rows_show_their_terms():
    cut, counts = knncut.cluster(table(), 3), sparse.csr_array(np.eye(3)[GROUP])
    assert {"ant", "bee", "cat"} <= set(drawn(cut, counts, names=["ant", "bee", "cat"])[1])
    with pytest.raises(ValueError, match="5 rows, but there are 200 labels"):
        drawn(cut, counts[:5])
