import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import blobs
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import knncut
from knncut.points.encoding import Encoding, encode_if_mixed, fit_encoding
from knncut.points.scale import column_scale


def segments(n=1200, seed=0):
    """Three groups. Two differ only in a rating and in categories that are right 9 times in 10."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n)

    def mostly(levels):
        return np.array(levels)[np.where(rng.random(n) < 0.9, truth, rng.integers(3, size=n))]

    columns = {
        "spend": rng.normal(np.array([100, 100, 160])[truth], 10),
        "age": rng.normal(40, 5, n),
        "rating": np.array([1, 4, 2])[truth] + rng.integers(2, size=n),
        "children": rng.integers(4, size=n),
        "channel": mostly(["web", "app", "store"]),
        "plan": mostly(["free", "plus", "$5 $"]),
        "member": rng.random(n) < 0.5,
    }
    return pd.DataFrame(columns), truth


def points(frame):
    return fit_encoding(frame).encode(frame).points


def test_few_values_do_not_slice_the_groups_into_layers():
    frame, truth = segments()
    assert adjusted_rand_score(truth, knncut.cluster(frame, 3).labels) > 0.95


def test_a_category_that_is_unrelated_to_the_rest_leaves_a_shape_whole():
    X, truth = make_moons(800, noise=0.06, random_state=0)
    frame = pd.DataFrame(X).assign(coin=np.random.default_rng(0).choice(["a", "b"], 800))
    assert adjusted_rand_score(truth, knncut.cluster(frame, 2).labels) > 0.99


def test_unrelated_categories_do_not_pass_for_clusters():
    X, _ = blobs([600] * 3, 8 * np.eye(3))
    coin, die = np.random.default_rng(1).integers([[2], [4]], size=(2, 1800))
    frame = pd.DataFrame(X).assign(coin=coin > 0, die=pd.Categorical(die))
    assert knncut.cluster(frame).n_clusters == 3


def test_a_category_parts_groups_that_the_numbers_do_not():
    kind = np.repeat(["auk", "gull", "tern"], [300, 200, 100])
    wing = np.random.default_rng(0).normal(12 * (kind == "gull"))
    labels = knncut.cluster(pd.DataFrame({"kind": kind, "wing": wing}), 3).labels
    assert adjusted_rand_score(kind, labels) > 0.95


def test_categories_alone_are_enough():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=(1500, 1))
    cells = np.where(rng.random((1500, 8)) < 0.7, truth, rng.integers(4, size=(1500, 8)))
    labels = knncut.cluster(points(pd.DataFrame(cells).astype("category")), 4).labels
    assert adjusted_rand_score(truth[:, 0], labels) > 0.93


def test_rows_of_categories_alone_are_not_moved():
    """A move would take a common answer's hundreds of copies along, and fill no step."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(3000, 1))
    cells = np.where(rng.random((3000, 4)) < 0.7, truth, rng.integers(3, size=(3000, 4)))
    frame = pd.DataFrame(cells).astype("category")
    assert not fit_encoding(frame).step.any()
    assert adjusted_rand_score(truth[:, 0], knncut.cluster(frame, 3).labels) > 0.75


def test_a_row_has_the_same_point_in_any_order_library_or_company():
    frame, _ = segments()
    frame.loc[::7, "age"], frame.loc[::11, "plan"] = np.nan, None
    expected, order = points(frame), np.random.default_rng(0).permutation(len(frame))
    assert np.array_equal(points(frame.iloc[order]), expected[order])
    assert np.array_equal(points(frame.iloc[:, ::-1].reindex(range(-50, 1200)))[50:], expected)
    assert np.array_equal(points(frame.convert_dtypes().astype({"plan": "category"})), expected)
    polars = pl.DataFrame(frame.to_dict("list")).cast({"channel": pl.Categorical})
    assert np.array_equal(points(polars), expected)
    assert np.array_equal(points(polars.rename({"plan": "*", "age": "^a$"})), expected)
    few = polars[[5, 5, 0]].select(reversed(polars.columns)).with_columns(extra=1)
    assert np.array_equal(fit_encoding(frame).encode(few).points, expected[[5, 5, 0]])


def test_an_unseen_category_is_a_missing_cell():
    frame, _ = segments()
    encoding, new = fit_encoding(frame), frame[:2].assign(plan=["gold", None], age=[np.nan, 30])
    encoded = encoding.encode(new)
    assert encoded.unseen == {"plan": ["gold"]}
    assert np.array(encoding.names)[encoded.is_missing[0]].tolist() == ["age", "plan"]
    assert np.argwhere(np.isnan(encoded.with_gaps())).tolist() == [[0, encoding.names.index("age")]]
    with pytest.warns(knncut.KnncutWarning, match="'plan'.*'gold'"):
        assert np.array_equal(encoding.encode_new(new), encoding.encode_new(new.assign(plan=None)))
    with pytest.raises(ValueError, match="missing: 'age'"):
        encoding.encode(new.drop(columns="age"))
    with pytest.raises(ValueError, match="'old' at row 0, column 'age'"):
        encoding.encode(new.assign(age="old"))
    with pytest.raises(TypeError, match="matched by name"):
        encoding.encode(new.to_numpy())


@pytest.mark.parametrize("columns", [["age"], ["plan"], ["age", "rating", "plan", "member"]])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_state_saves_as_json_and_arrays(columns, standardize):
    frame = segments()[0][columns]
    encoding = fit_encoding(frame, standardize)
    settings, arrays = encoding.to_state()
    loaded = Encoding.from_state(json.loads(json.dumps(settings)), arrays)
    assert np.array_equal(loaded.encode(frame).points, encoding.encode(frame).points)
    assert len(np.unique(loaded.encode(frame).points, axis=0)) == len(frame.drop_duplicates())
    with pytest.raises(ValueError, match="damaged"):
        Encoding.from_state(settings, arrays | {"step": arrays["step"][1:]})


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"note {row}" for row in range(6000)], "free text"),
        ([f"town {row % 2500}" for row in range(6000)], "2,500 categories"),
        (["n/a"] + [str(row % 60) for row in range(5999)], "'n/a' among them"),
        (pd.date_range("2020", periods=6000), "neither numbers nor categories"),
        ([f"{row % 28 + 1}/{row % 11 + 1}/2024" for row in range(6000)], "holds dates"),
        ([[1, 2]] * 6000, "neither numbers nor categories"),
        (np.nan, "is empty"),
        (np.inf, "infinity at row 0"),
    ],
)
def test_a_column_that_cannot_be_used_is_refused_by_name(cells, message):
    with pytest.raises((TypeError, ValueError), match=message) as refusal:
        encode_if_mixed(pd.DataFrame({"kind": ["a", "b"] * 3000, "odd": cells}))
    assert "'odd'" in str(refusal.value)


def test_arrays_and_frames_of_numbers_are_left_alone():
    frame = segments()[0]
    numbers = frame[["age", "rating"]]
    flags = numbers > 3
    for X in numbers, numbers.to_numpy(), numbers.astype(str), pl.DataFrame({"a": [1]}), flags:
        assert encode_if_mixed(X)[0] is X
    assert encode_if_mixed(frame[["rating", "member"]], "jaccard")[1] is None
    assert encode_if_mixed(frame[["rating", "member"]])[1].categories == {
        "member": ["False", "True"]
    }
    with pytest.raises(ValueError, match="'hamming' does not apply"):
        encode_if_mixed(frame, "hamming")
    assert fit_encoding(numbers).step.any()
    assert not fit_encoding(numbers, metric="hamming").step.any()


def test_counts_in_many_columns_are_not_moved():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.3, (500, 40))).rename(columns=str)
    encoding = fit_encoding(counts, standardize=False)
    assert np.array_equal(encoding.encode(counts).points, counts[encoding.names])


@pytest.mark.parametrize("n_rows", [12, 300])
def test_a_mistyped_cell_does_not_set_the_scale(n_rows):
    clean = np.random.default_rng(0).normal(44, 5, n_rows)
    typed = np.append(clean, 391)
    encoding = fit_encoding(pd.DataFrame({"bill": typed}))
    assert encoding.outliers == {"bill": n_rows}
    assert [*encoding.centre, *encoding.spread] == pytest.approx([clean.mean(), clean.std()])


@pytest.mark.parametrize("wild", [9e4, 1e300])
def test_a_wild_cell_is_named_and_spoils_no_cluster(wild):
    frame, truth = segments(400)
    frame.loc[7, "age"] = wild
    with pytest.warns(knncut.KnncutWarning, match="'age' has cells far.*row 7") as caught:
        assert adjusted_rand_score(truth, knncut.cluster(frame, 3).labels) > 0.93
    assert len(caught) == 1


def test_the_scale_of_odd_columns():
    rare = np.arange(100) < 3
    values = np.column_stack([rare, rare * 1.7e308, rare * 1e-300, np.full(100, 0.1)])
    centre, spread = column_scale(np.vstack([values, np.full(4, np.nan)]))
    assert centre == pytest.approx([0.03, 0.03 * 1.7e308, 3e-302, 0.1], rel=1e-12, abs=0)
    assert spread == pytest.approx([*(rare.std() * values[0, :3]), 1], rel=1e-12, abs=0)
