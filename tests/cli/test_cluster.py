import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import knncut
from knncut.cli import arguments, commands
from knncut.cli.main import main
from knncut.files.read import FORMATS
from knncut.objectives.objective import OBJECTIVES
from knncut.pipeline import SOLVERS
from knncut.solvers.multilevel.solver import EFFORTS

TRUTH = [0, 0, 0, 1, 1, 2] * 25


def clusters(path="out.csv"):
    return pl.read_csv(path)["cluster"].to_list()


def test_a_table_gets_a_cluster_column_and_a_summary(capsys):
    assert main(["cluster", "birds.csv", "--clusters", "3", "-o", "out.csv"]) == 0
    lines = Path("birds.csv").read_text().splitlines()
    expected = [f"{line},{label}" for line, label in zip(lines, ["cluster", *TRUTH], strict=True)]
    assert Path("out.csv").read_text().splitlines() == expected
    summary = capsys.readouterr().out
    assert "used      bill, wing, mass (standardised)\nleft out  id (id); kind (text)\n" in summary
    assert "clusters  3, of sizes 75 / 50 / 25\n       0  bill 0.00" in summary


def test_each_cluster_is_described_in_the_table_s_own_units(run, birds):
    facts = run("cluster birds.csv --clusters 3 -o out.xlsx")
    trait = facts["description"][1]["traits"][0]
    wing = birds.filter(kind="gull")["wing"].mean()
    assert (trait["column"], trait["mean"]) == ("wing", pytest.approx(wing))
    with CalamineWorkbook.from_path("out.xlsx") as workbook:
        rows = workbook.get_sheet_by_index(1, load_merged_cells=False).to_python()
    assert [1, 50, "wing", "", pytest.approx(wing)] in [row[:5] for row in rows]


def test_options_reach_the_library(run, birds):
    options = "--neighbors 7 --weights binary --metric manhattan --objective ratio --min-size 30"
    facts = run(
        f"cluster birds.csv --clusters 4 --columns 4-5 --no-standardize {options} -o out.csv"
    )
    with pytest.warns(knncut.KnncutWarning, match="'mass'"):
        cut = knncut.ratio_cut(
            birds["wing", "mass"],
            7,
            weights="binary",
            metric="manhattan",
            n_clusters=4,
            min_size=30,
        )
    assert (clusters(), facts["value"]) == (cut.labels.tolist(), cut.value)


def test_the_number_of_clusters_can_be_chosen(run):
    assert run("cluster birds.csv --clusters auto --ignore mass")["sizes"] == [75, 50, 25]
    np.save("noise.npy", np.random.default_rng(0).normal(size=(200, 3)))
    facts = run("cluster noise.npy --clusters auto")
    assert facts["sizes"] == [200]
    assert "try --clusters " in facts["notes"][0]


def test_ignored_columns_are_reported(run):
    facts = run("cluster birds.csv --clusters 3 --ignore mass")
    assert facts["columns"] == ["bill", "wing"]
    assert facts["left_out"] == {"id": "id", "kind": "text", "mass": "ignored"}


def test_without_an_objective_the_clusters_are_those_of_cluster(run):
    np.save("X.npy", X := np.random.default_rng(0).random((300, 2)))
    run("cluster X.npy --clusters 5 --balance 2 -o out.csv")
    assert clusters() == knncut.cluster(X, 5, balance=2).labels.tolist()


def test_a_mistyped_cell_is_named_and_does_not_set_the_scale(run, birds):
    birds[7, "bill"] = 391
    birds.write_csv("typo.csv")
    facts = run("cluster typo.csv --clusters 3 --ignore mass -o out.csv")
    assert np.delete(clusters(), 7).tolist() == np.delete(TRUTH, 7).tolist()
    assert facts["notes"][0].startswith("line 9: '391.0' in column 'bill' is far from")


def test_a_category_counts_when_it_is_named(run, refusal, birds):
    birds.with_columns(dives=pl.col("kind") == "tern").write_parquet("told.parquet")
    facts = run("cluster told.parquet --clusters 3 --columns kind,wing,dives -o out.csv")
    assert (facts["columns"], clusters()) == (["wing", "kind", "dives"], TRUTH)
    birds.with_columns(story=pl.format("seen on day {}", "id")).write_csv("told.csv")
    assert "'story' has 150 different" in refusal("cluster told.csv --clusters 3 --columns 3,story")


@pytest.mark.parametrize("unit", [1, 2**-7])
def test_weights_count_towards_a_cluster_s_size(run, refusal, unit):
    line = pl.DataFrame({"x": np.linspace(0, 1, 100), "w": np.repeat([4, 1], [20, 80]) * unit})
    line.write_csv("line.csv")
    facts = run(f"cluster line.csv --clusters 2 --weight w --min-size {80 * unit} -o out.csv")
    assert (sorted(facts["sizes"]), facts["left_out"]) == ([20, 80], {"w": "the weights"})
    assert facts["weights"] == pytest.approx([80 * unit] * 2)
    line[5, "w"] = 0
    line.write_csv("line.csv")
    assert "line 7: '0" in refusal("cluster line.csv --clusters 2 --weight w")


def test_the_largest_size_counts_the_rows_with_missing_cells(run, birds):
    birds.with_columns(mass=pl.when(pl.col("id") % 5 > 0).then("mass")).write_csv("gaps.csv")
    facts = run("cluster gaps.csv --clusters 3 --max-size 55")
    assert sum(facts["sizes"]) == 150
    assert max(facts["sizes"]) <= 55
    assert "weights" not in facts


def test_noise_is_minus_one_and_a_row_without_numbers_is_blank(run, birds):
    birds[0, "bill"], birds[0, "wing"] = 0.24, 12
    birds[1, "bill"] = birds[1, "wing"] = None
    birds.write_csv("odd.csv")
    facts = run("cluster odd.csv --clusters 3 --ignore mass --noise 0.01 -o out.csv")
    assert clusters() == [-1, None, *TRUTH[2:]]
    assert (facts["noise"], facts["blank"], facts["sizes"]) == (1, 1, [73, 50, 25])


def test_rows_with_missing_cells_are_kept_and_reported(run, birds):
    birds[3, "bill"] = birds[4, "bill"] = birds[4, "wing"] = None
    Path("gaps.csv").write_text(birds.write_csv().replace("\n9,", "\n\n9,"))
    facts = run("cluster gaps.csv --clusters 3 -o out.csv")
    assert clusters() == [*TRUTH[:4], None, *TRUTH[5:9], None, *TRUTH[9:]]
    assert facts["incomplete_rows"] == 2
    assert [note.split(": ")[1] for note in facts["notes"]] == ["1 (line 6).", "1 (line 5)."]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_wide_array_with_a_gap_in_most_rows(run, metric):
    random = np.random.default_rng(0)
    points = random.normal(size=(3, 40))[TRUTH] * 3 + random.normal(size=(150, 40))
    np.save("wide.npy", np.where(random.random(points.shape) < 0.1, np.nan, points))
    run(f"cluster wide.npy --clusters 3 --metric {metric} -o out.csv")
    assert clusters() == TRUTH


def test_its_own_output_clusters_the_same_way_again(run):
    run("cluster birds.csv --clusters 3 -o out.xlsx")
    assert run("cluster out.xlsx --clusters 3 -o out.parquet")["left_out"]["cluster"] == "label"
    assert pl.read_parquet("out.parquet")["cluster_2"].to_list() == TRUTH


def test_a_saved_graph_gives_the_same_cut(run):
    first = run("cluster birds.csv --clusters 5 --save-graph g.knng -o first.csv")
    assert run("cluster g.knng --clusters 5 -o out.csv")["value"] == first["value"]
    assert clusters() == clusters("first.csv")


def test_a_graph_gets_a_row_for_each_node(run):
    graph = nx.barbell_graph(30, 0)
    graph.add_node("alone", colour="red")
    nx.write_graphml(graph, "g.graphml")
    facts = run("cluster g.graphml --clusters 2 --method multilevel -o out.csv --save-graph g.knng")
    assert Path("out.csv").read_text().splitlines()[::61] == ["node,colour,cluster", "alone,red,"]
    assert (facts["sizes"], facts["objective"]) == ([30, 30], "conductance")
    assert facts["notes"][0].endswith("in all. Pass --min-size 1 to let them be clusters.")
    run("cluster g.knng --clusters 2 -o out.csv")
    assert Path("out.csv").read_text().endswith("\nalone,\n")


def test_another_method_with_a_bound(run):
    nx.write_edgelist(nx.barbell_graph(4, 0), "g.edges")
    facts = run("cluster g.edges --clusters 2 --method spectral --certify --time-limit 5")
    assert (facts["method"], facts["value"]) == ("spectral", pytest.approx(1 / 13))
    assert 0 < facts["lower_bound"] <= facts["value"]


def test_plot(run):
    run("cluster birds.csv --clusters 3 --columns bill,wing --plot out.svg")
    assert "3 clusters" in Path("out.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("birds.csv", "required: --clusters or --levels"),
        ("birds.csv --levels --noise", "--noise does not go with --levels"),
        ("birds.csv --levels 2,x", "'x' is not a whole number"),
        ("birds.csv --clusters 0", "'0' is not a whole number"),
        ("none.csv --clusters 2", "none.csv: No such file"),
        ("birds.csv --clusters 2 -o ./birds.csv", "is an input"),
        ("birds.csv --clusters 2 -o out.doc", "must end in one of .csv"),
        ("birds.csv --clusters 2 -o out.csv --plot no/out.png", "no folder no"),
        ("birds.csv --clusters 2 --ignore size", "birds.csv: There is no column 'size'"),
        ("birds.csv --clusters 151 -o out.csv", "150"),
        ("birds.csv --clusters 9999", "--clusters can be at most"),
        ("birds.csv --clusters 2 --min-size 99", "--min-size 99"),
        ("birds.csv --clusters 3 --method exact", "Use --method multilevel, with --certify for"),
        ("birds.csv --clusters 2 --balance 2 --certify", "--balance does not go with --certify"),
        ("birds.csv --clusters 2 --metric nearness", "nearness"),
        ("birds.csv --clusters 2 --encoding runes", "not an encoding"),
        ("birds.csv --clusters 2 --format edges --neighbors 5", "does not apply to a graph"),
    ],
)
def test_an_error_is_one_line(refusal, line, message):
    assert message in refusal(f"cluster {line}")


def test_the_input_is_not_replaced_through_a_link(refusal):
    Path("alias.csv").hardlink_to("birds.csv")
    assert "is an input" in refusal("cluster birds.csv --clusters 2 -o alias.csv")


@pytest.mark.parametrize(
    ("array", "message"),
    [([[{}]], "cannot be read as npy"), (["a"], "real numbers"), ([[1], [np.inf]], "row 1")],
)
def test_a_bad_array_is_refused(refusal, array, message):
    np.save("bad.npy", array)
    assert message in refusal("cluster bad.npy --clusters 2")


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (KeyError("x"), 1)])
def test_an_interruption_or_a_fault_shows_no_traceback(monkeypatch, capsys, error, status):
    def fail(args):
        raise error

    monkeypatch.setattr(commands, "load", fail)
    assert main(["cluster", "birds.csv", "--clusters", "2"]) == status
    assert capsys.readouterr().err.count("\n") == 1


def test_compile(monkeypatch, capsys):
    monkeypatch.setattr("knncut.precompile.compile_all", lambda: print("compiling"))
    assert main(["compile"]) == 0
    assert capsys.readouterr().out == "compiling\nThe kernels are compiled and cached.\n"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "knncut", "cluster", "--help"]
    done = subprocess.run(command, cwd=Path(knncut.__file__).parents[1], capture_output=True)
    assert b"--clusters N" in done.stdout
    assert b"numpy" not in done.stderr
    assert b"polars" not in done.stderr


def test_the_choices_in_the_help_are_those_of_the_library():
    listed = arguments.FORMATS, arguments.OBJECTIVES, arguments.METHODS, arguments.EFFORTS
    assert list(map(set, listed)) == list(map(set, (FORMATS, OBJECTIVES, SOLVERS, EFFORTS)))


def test_a_resolution_asks_auto_for_more_clusters(run, refusal):
    assert len(run("cluster birds.csv --clusters auto --ignore mass --resolution 9")["sizes"]) >= 9
    assert "--resolution guides" in refusal("cluster birds.csv --clusters 3 --resolution 2")
