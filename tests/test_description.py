import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from knncut.description import describe

LABELS = np.repeat([0, 1, 2, -1], [60, 30, 20, 10])


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"c{row}" for row in range(120)],
        "since": pd.date_range("2020", periods=120),
        "age": rng.normal(np.array([30, 30, 70, 500])[LABELS], 3),
        "height": rng.normal(size=120),
        "plan": np.array(["free", "$5\nplus$", "free", "other"], dtype=object)[LABELS],
    }
    frame = pd.DataFrame(columns)
    frame.loc[::9, ["age", "plan"]] = None
    return frame


def test_the_means_are_those_of_the_known_cells(frame):
    first, second, third = describe(frame, LABELS, n_traits=1).to_dict()
    assert [entry["rows"] for entry in (first, second, third)] == [60, 30, 20]
    (age,), (plan,) = third["traits"], second["traits"]
    assert age["column"] == "age"
    assert age["mean"] == pytest.approx(frame.age[90:110].mean())
    assert age["others"] == pytest.approx(frame.age[:90].mean())
    assert (plan["category"], plan["mean"], plan["others"]) == ("$5\nplus$", 1, 0)


def test_every_form_says_the_same(frame):
    description = describe(frame, LABELS)
    assert "plan = $5 plus$ 100% (others 0%)" in str(description).splitlines()[2]
    entries = json.loads(json.dumps(description.to_dict(), allow_nan=False))
    traits = [trait["column"] for entry in entries for trait in entry["traits"]]
    assert description.to_frame()["column"].to_list() == traits
    assert not {"id", "since"} & set(traits)
    assert str(describe(pl.DataFrame(frame.to_dict("list")), LABELS)) == str(description)
    numbers = frame[["age", "height"]]
    assert str(describe(numbers.to_numpy(), LABELS, names=numbers.columns)) == str(
        describe(numbers, LABELS)
    )


def test_sparse_rows_are_described_by_their_own_terms_and_not_by_common_ones():
    counts = np.random.default_rng(0).poisson([9, 0.1, 0.1, 0.1, 0], (120, 5))
    counts[np.arange(110), 1 + LABELS[:110]] += 2
    names = ["the", "graph", "matrix", "image", "unused"]
    description = describe(sparse.coo_matrix(counts), LABELS, names=names, n_traits=1)
    assert description.lines() == ["graph", "matrix", "image"]


@pytest.mark.parametrize("X", [np.eye(3) * 1e308, np.ones((3, 1)), sparse.csr_array((3, 20))])
def test_one_cluster_has_no_traits(X):
    description = describe(X, [0, 0, 0])
    assert description.lines() == ["nothing stands out"]
    assert description.to_frame().rows() == [(0, 3, None, None, None, None, None)]


@pytest.mark.parametrize(
    ("X", "labels", "names", "message"),
    [
        (np.eye(3), [0, 1], None, "3 rows, but there are 2 labels"),
        (np.eye(3), [0.5, 1, 1], None, "whole number for each row"),
        (np.eye(3), [-1, -1, -1], None, "no cluster"),
        (np.eye(3), [0, 1, 1], ["a"], "3 columns, but there are 1 names"),
        ([["a"], ["b"]], [0, 1], None, "real numbers"),
        (np.full((2, 1), np.nan), [0, 1], None, "no column of numbers"),
    ],
)
def test_bad_input_is_explained(X, labels, names, message):
    with pytest.raises((TypeError, ValueError), match=message):
        describe(X, labels, names=names)
