from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import knncut


def with_few_labels(birds, labels, blank=None):
    return birds.with_columns(kind=pl.when(pl.col("id") < 6).then(labels).otherwise(blank))


def test_blanks_are_filled_and_marked(run, birds):
    with_few_labels(birds, pl.col("kind")).write_csv("few.csv")
    facts = run("label few.csv --labels kind -o out.csv")
    assert pl.read_csv("out.csv").equals(birds.with_columns(inferred=pl.col("id") >= 6))
    assert (facts["given"], facts["filled"]) == (6, 144)
    assert facts["classes"] == {"auk": 75, "gull": 50, "tern": 25}


def test_numbered_classes_keep_their_type_and_are_no_feature(run, birds):
    numbers = birds["kind"].rank("dense").cast(pl.Int8) * 10
    with_few_labels(birds, numbers, blank=-1).write_parquet("few.parquet")
    facts = run("label few.parquet --labels kind --unlabeled=-1 -o out.parquet")
    assert pl.read_parquet("out.parquet")["kind"].equals(numbers, check_dtypes=True)
    assert facts["left_out"]["kind"] == "the labels"


def test_a_label_on_an_incomplete_row_still_counts(run, refusal, birds):
    few = with_few_labels(birds, pl.col("kind"))
    few[5, "mass"] = None
    few.write_csv("few.csv")
    assert run("label few.csv --labels kind")["classes"]["tern"] == 25
    few[5, "bill"] = None
    few.write_csv("few.csv")
    assert "'tern' all lack too many cells" in refusal("label few.csv --labels kind")


@pytest.mark.parametrize("source", ["--labels label", "--labels-file seeds.txt"])
def test_a_component_without_a_label_stays_blank(run, source):
    graph = nx.barbell_graph(4, 0)
    graph.add_edge(8, 9)
    nx.set_node_attributes(graph, {0: "left", 7: "right"}, "label")
    nx.write_graphml(graph, "g.graphml")
    Path("seeds.txt").write_text("7 right\n0 left\n")
    facts = run(f"label g.graphml {source} -o out.csv")
    assert pl.read_csv("out.csv")[:, -2].to_list() == ["left"] * 4 + ["right"] * 4 + [None] * 2
    assert "so they stay blank" in facts["notes"][0]


def test_the_labels_are_those_of_the_classifier(run):
    X, y = np.random.default_rng(0).random((400, 2)), np.append(np.arange(9) % 3, [-1] * 391)
    np.save("X.npy", X)
    np.save("y.npy", y)
    run("label X.npy --labels-file y.npy --unlabeled=-1 --objective ratio --seed 3 -o out.csv")
    model = knncut.SeededCutClassifier(objective="ratio", random_state=3).fit(X, y)
    assert pl.read_csv("out.csv")["label"].to_list() == model.transduction_.tolist()


@pytest.mark.parametrize(("blank", "n_classes"), [(None, 3), ("NA", 2)])
def test_na_is_a_class_unless_it_is_the_only_mark_of_a_blank(run, birds, blank, n_classes):
    with_few_labels(birds, pl.col("kind").replace("tern", "NA"), pl.lit(blank)).write_csv("few.csv")
    facts = run("label few.csv --labels kind")
    assert ("NA" in facts["classes"], len(facts["classes"])) == (blank is None, n_classes)
    assert "'NA' in column 'kind'" in facts["notes"][0]


def test_a_full_column_is_refused(refusal):
    assert "no blanks to fill" in refusal("label birds.csv --labels kind")
