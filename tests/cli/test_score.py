import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest


@pytest.fixture(autouse=True)
def path_graph(birds):
    Path("path.edges").write_text("a b\nb c\nc d\nd e\ne f\n")


def test_the_score_of_a_cut_is_its_value(run):
    cut = run("cluster birds.csv --clusters 5 -o out.csv")
    score = run("score out.csv --labels cluster")
    assert score["values"]["cheeger"] == pytest.approx(cut["value"])
    assert list(score["classes"].values()) == cut["sizes"]
    assert run("score birds.csv --labels-file out.csv")["values"] == score["values"]


@pytest.mark.parametrize(
    "text",
    [
        "x\nx\ny\ny\ny\ny\n",
        "side\n0\n0.0\n1\n1\n1\n1\n",
        "f y\ne y\nd y\n\nc y\nb x\na x\n",
        "node,note,side\nf,,1\ne,,1\nd,,1\nc,,1\nb,,-1\na,,-1\n",
    ],
)
def test_labels_from_a_file_by_order_or_by_name(run, text):
    Path("sides.txt").write_text(text)
    values = run("score path.edges --labels-file sides.txt")["values"]
    assert (values["cheeger"], values["conductance"]) == pytest.approx((1 / 2, 1 / 3))


def test_labels_from_an_array_with_a_code_for_none(run):
    np.save("sides.npy", [0, 1, 1, 1, -1, -1])
    facts = run("score path.edges --labels-file sides.npy --unlabeled -1")
    assert (facts["classes"], facts["blank"]) == ({"1": 3, "0": 1}, 2)
    assert facts["values"]["cheeger"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n1\n", "2 labels for 6 rows"),
        ("a 0\nb 1\nz 1\n", "line 3: 'z'"),
        ("z 0\nb 1\na 0\n", "line 1: 'z'"),
        ("a 0\nb 1\na 1\n", "line 3: 'a' in column 'column_1' stands there twice"),
        ("a 0\nb 0\n", "needs two different labels"),
        ("a gull\nb Gull\n", "'Gull' in column 'label' differs"),
    ],
)
def test_labels_that_do_not_fit_are_refused(refusal, text, message):
    Path("sides.txt").write_text(text)
    assert message in refusal("score path.edges --labels-file sides.txt")


@pytest.mark.parametrize(
    "change",
    [
        lambda labels: labels.reverse().write_csv(),
        lambda labels: labels.reverse().write_csv(include_header=False),
        lambda labels: labels.rename({"id": "ring"}).reverse().write_csv(),
        lambda labels: labels.select(pl.lit("x").alias("note"), "id", "kind").reverse().write_csv(),
        lambda labels: labels.with_columns(pl.col("id") * 1.0).reverse().write_csv(),
        lambda labels: labels["kind", "id"].reverse().write_csv(),
        lambda labels: labels.drop("id").with_row_index("").write_csv(),
    ],
)
def test_labels_for_a_table_are_matched_by_id(run, birds, change):
    birds = birds.with_columns(id=pl.col("id") * 7 % 150)
    birds.drop("kind").write_csv("bare.csv")
    Path("kinds.csv").write_text(change(birds["id", "kind"]))
    expected = run("score birds.csv --labels kind")["values"]
    assert run("score bare.csv --labels-file kinds.csv")["values"] == expected


def test_labels_are_matched_by_several_columns_together(run, birds):
    keyed = birds.with_columns(nest=pl.format("n{}", pl.col("id") // 2), id=pl.col("id") % 2)
    keyed.drop("kind").write_csv("bare.csv")
    keyed["nest", "id", "kind"].reverse().write_csv("kinds.csv")
    expected = run("score birds.csv --labels kind")["values"]
    assert run("score bare.csv --labels-file kinds.csv")["values"] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cluster\n0\n1\n", "2 labels for 150 rows"),
        ("id,cluster\n", "a header but no rows"),
        ("id,cluster\n0,0\n999,1\n", "line 3: '999' in column 'id' names no"),
        ("tag,cluster\n" + "".join(f"t{n},{n % 2}\n" for n in range(150)), "'t0' .* names no"),
    ],
    ids=["count", "none", "one id", "all ids"],
)
def test_labels_that_do_not_fit_a_table_name_the_cause(refusal, text, message):
    Path("kinds.csv").write_text(text)
    assert re.search(message, refusal("score birds.csv --labels-file kinds.csv --labels cluster"))


def test_the_labels_must_be_named(refusal):
    assert "--labels (id, kind, bill" in refusal("score birds.csv")
