from pathlib import Path

import numpy as np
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


def test_the_labels_must_be_named(refusal):
    assert "--labels (id, kind, bill" in refusal("score birds.csv")
