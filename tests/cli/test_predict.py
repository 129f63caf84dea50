import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from knncut.cli.model import FORMAT

TRUTH = [0, 0, 0, 1, 1, 2] * 25


def clusters(path="out.csv"):
    return pl.read_csv(path)["cluster"].to_list()


@pytest.fixture
def model(run):
    run("cluster birds.csv --clusters 3 --columns kind,bill,wing --missing=-1 --save-model m")


def test_the_fitted_rows_get_their_own_clusters_again(run, birds):
    birds[3, "bill"] = birds[4, "bill"] = birds[4, "wing"] = None
    birds.write_csv("gaps.csv")
    run("cluster gaps.csv --clusters 7 -o first.csv --save-model m")
    assert run("predict m gaps.csv -o out.csv")["blank"] == 1
    assert Path("out.csv").read_text() == Path("first.csv").read_text()


def test_columns_are_matched_by_name_in_any_format(run, model, birds):
    new = birds.select(
        "wing", pl.col("kind").str.to_uppercase(), Bill=pl.col("bill") + 0.001, extra=pl.lit("x")
    )
    new.write_parquet("new.parquet")
    assert run("predict m new.parquet -o out.csv")["sizes"] == [75, 50, 25]
    assert clusters() == TRUTH


@pytest.mark.parametrize("row", ["tern,0.24,", "tern,-1,0.1", "petrel,0.24,0.1"])
def test_one_row_with_a_missing_cell_or_a_new_category(run, model, row):
    Path("new.csv").write_text(f"kind,bill,wing\n{row}\n")
    facts = run("predict m new.csv")
    assert (facts["sizes"], facts["incomplete_rows"]) == ([0, 0, 1], 1)
    assert ("'petrel'" in facts["notes"][0]) == row.startswith("petrel")


def test_a_column_that_came_empty_is_named(run, model, birds):
    birds.with_columns(kind=None).write_csv("new.csv")
    assert "'kind' is empty" in run("predict m new.csv")["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind,bill\nauk,0.5\n", "needs the column 'wing'"),
        ("kind,bill,wing\nauk,0.5,2.5\nauk,long,2.5\n", "line 3: 'long' in column 'bill' is not"),
        ("kind,bill,wing\nauk,,\n", "Every row lacks most"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(refusal, model, text, message):
    Path("new.csv").write_text(text)
    assert message in refusal("predict m new.csv -o out.csv")


@pytest.mark.parametrize("options", ["--standardize", "--metric cosine"])
def test_a_model_of_an_array(run, refusal, options):
    noise = np.random.default_rng(0).normal(size=(2, 150, 3))
    for name, points in zip(["old", "new", "narrow"], [*noise, noise[0]], strict=True):
        np.save(name, (20 * np.eye(3)[TRUTH] + points)[:, : 2 if name == "narrow" else 3])
    run(f"cluster old.npy --clusters 3 {options} --save-model m")
    run("predict m new.npy -o out.csv")
    assert clusters() == TRUTH
    assert "has 2 columns, and the model 3" in refusal("predict m narrow.npy")
    assert "needs one: a .npy file" in refusal("predict m birds.csv")


def test_a_model_with_noise_rejects_a_far_row(run):
    run("cluster birds.csv --clusters 3 --ignore mass --noise --save-model m")
    Path("new.csv").write_text("bill,wing\n0.24,0.1\n0.24,12.5\n")
    assert run("predict m new.csv -o out.csv")["noise"] == 1
    assert clusters() == [2, -1]


def test_levels_are_nested_columns_for_old_rows_and_new(run, birds):
    facts = run("cluster birds.csv --levels 40,2 --clusters 3 -o old.csv --save-model m")
    birds.with_columns(pl.col("mass").reverse()).write_csv("new.csv")
    run("predict m new.csv -o out.csv")
    assert facts["levels"] == [2, 40]
    for found in map(pl.read_csv, ["old.csv", "out.csv"]):
        assert found.columns[-3:] == ["cluster", "clusters_2", "clusters_40"]
        assert found["cluster"].to_list() == TRUTH
        assert found["clusters_2", "cluster"].n_unique() == 3
        assert found["cluster", "clusters_40"].n_unique() == found["clusters_40"].n_unique()
    assert pl.read_csv("old.csv")["clusters_40"].n_unique() == 40


def test_levels_can_be_chosen(run):
    facts = run("cluster birds.csv --levels --ignore mass -o out.csv")
    found = pl.read_csv("out.csv")
    assert found["clusters_3"].to_list() == TRUTH
    assert clusters() == TRUTH
    assert 3 in facts["levels"]


def test_a_model_of_format_version_1_still_predicts(run):
    Path("m").write_bytes((Path(__file__).parent / "version_1.model").read_bytes())
    Path("new.csv").write_text("kind,bill,wing\ntern,0.24,0.1\ngull,0.12,12.5\nauk,0,\nauk,1,50\n")
    run("predict m new.csv -o out.csv")
    assert clusters() == [2, 1, 0, -1]


def test_a_model_needs_points_and_a_name_of_its_own(refusal, model):
    Path("g.edges").write_text("0 1\n1 2\n")
    assert "needs a table" in refusal("cluster g.edges --clusters 2 --save-model n")
    assert "is an input" in refusal("cluster birds.csv --clusters 2 --save-model birds.csv")
    assert "another output" in refusal("cluster birds.csv --clusters 2 --save-model o.csv -o o.csv")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("header", {"version": FORMAT.version + 1}, "Upgrade knncut"),
        ("header", {"k": 0}, "is damaged"),
        ("labels", lambda labels: labels + 10**6, "is damaged"),
        ("labels", lambda labels: labels[:, 1:], "is damaged"),
        ("points", lambda points: points.astype(object), "is damaged"),
        ("spread", lambda spread: spread[1:], "is damaged"),
    ],
)
def test_a_model_with_other_contents_is_refused(refusal, model, name, change, message):
    with np.load("m") as archive:
        members = dict(archive)
    if name == "header":
        header = json.loads(members[name].tobytes()) | change
        members[name] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        members[name] = change(members[name])
    np.savez("other.npz", **members)
    assert message in refusal("predict other.npz birds.csv")


def test_arguments_in_the_wrong_order_are_refused(refusal, model):
    assert "birds.csv is damaged, or is not a saved model" in refusal("predict birds.csv m")
