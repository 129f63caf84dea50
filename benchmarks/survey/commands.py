"""The commands as whole processes, beside the scripts that a user would write."""

import compileall
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from benchmarks.inputs import CASES
from benchmarks.survey.race import Calls, Race, run_process

ROWS = (300, 100_000)

# Each peer's script reads `source` and writes `target`.
_TABLE_IO = {
    "csv": ("import pandas; table = pandas.read_csv(source)", "table.to_csv(target, index=False)"),
    "xlsx": (
        "import pandas; table = pandas.read_excel(source, engine='calamine')",
        "table.to_excel(target, index=False, engine='xlsxwriter')",
    ),
}
_POINTS = """X = table[[name for name in table.columns if name[0] == "x"]].to_numpy()
X = (X - X.mean(0)) / X.std(0)"""
_SPECTRAL = """from sklearn.cluster import SpectralClustering
table["cluster"] = SpectralClustering(
    5, affinity="nearest_neighbors", n_neighbors=11, assign_labels="cluster_qr", n_jobs=-1,
    eigen_solver="arpack" if len(X) < 1000 else "amg",
).fit_predict(X)"""
_HDBSCAN = """from sklearn.cluster import HDBSCAN
table["cluster"] = HDBSCAN(max(10, len(X) // 200), 10, copy=True, n_jobs=-1).fit_predict(X)"""
_SPREADING = """from sklearn.semi_supervised import LabelSpreading
model = LabelSpreading("knn", n_neighbors=11, alpha=0.99, max_iter=200, n_jobs=-1)
table["few"] = model.fit(X, table["few"].fillna(-1)).transduction_"""
_LEIDEN = """import sys; sys.modules["matplotlib"] = None; import igraph
labels = igraph.Graph.Read_Edgelist(source, False).community_leiden("modularity").membership
rows = (f"{node},{label}" for node, label in enumerate(labels))
print("node,cluster", *rows, sep="\\n", file=open(target, "w"))"""


@cache
def _scratch() -> Path:
    root = Path(__file__).parents[2]
    # Installing compiles a package, and the peers are installed.
    compileall.compile_dir(root / "knncut", quiet=1)
    (folder := root / "build" / "survey").mkdir(parents=True, exist_ok=True)
    return folder


def _command(*words: object) -> Callable[[], Any]:
    return partial(run_process, [sys.executable, "-m", "knncut", *map(str, words)])


def _script(source: Path, target: Path, *parts: str) -> Callable[[], Any]:
    lines = [f"source, target = {str(source)!r}, {str(target)!r}", *parts]
    return partial(run_process, [sys.executable, "-c", "\n".join(lines)])


def _table(suffix: str, words: list[Any], fit: str, n_rows: int, column: str = "cluster") -> Calls:
    """Five blobs in three columns, with an id. To be labelled, it has five labels a class."""
    rng, truth = np.random.default_rng(3), np.arange(n_rows) % 5
    X = rng.normal(size=(5, 3))[truth] * 4 + rng.normal(size=(n_rows, 3))
    table = pl.from_numpy(X.round(5), ["x0", "x1", "x2"], orient="row").with_row_index("id")
    if column == "few":
        table = table.with_columns(few=pl.when(pl.col("id") < 25).then(pl.col("id") % 5))
    source, target = (_scratch() / f"{name}.{suffix}" for name in ("table", "out"))
    (table.write_csv if suffix == "csv" else table.write_excel)(source)

    def score(_: Any) -> float:
        found = pd.read_csv(target) if suffix == "csv" else pd.read_excel(target, engine="calamine")
        return adjusted_rand_score(truth, found[column].fillna(-1))

    read, write = _TABLE_IO[suffix]
    return Calls(
        _command(words[0], source, *words[1:], "-o", target),
        _script(source, target, read, _POINTS, fit, write),
        score,
    )


@cache
def edge_list(n_vertices: int) -> tuple[Path, np.ndarray]:
    """A file of a social graph's edges, and each vertex's community."""
    graph, truth, _ = CASES["Social graph with hubs"](n_vertices)
    path = _scratch() / f"graph{n_vertices}.edges"
    edges = pl.DataFrame(list(sparse.triu(graph.adjacency).coords))
    edges.write_csv(path, separator=" ", include_header=False)
    return path, truth


def _network(n_vertices: int) -> Calls:
    (source, truth), target = edge_list(n_vertices), _scratch() / "out.csv"

    def score(_: Any) -> float:
        found = pl.read_csv(target)
        return adjusted_rand_score(truth[found["node"]], found["cluster"].fill_null(-1))

    ours = _command("cluster", source, "--clusters", "auto", "-o", target)
    return Calls(ours, _script(source, target, _LEIDEN), score)


def _race(name: str, peer: str, sizes: tuple[int, int], *table: Any, **options: str) -> Race:
    return Race(name, f"pandas and {peer}", sizes, partial(_table, *table, **options), "ARI")


_GIVEN, _AUTO = ["cluster", "--clusters", 5], ["cluster", "--clusters", "auto"]
_NOISE = [*_AUTO, "--noise"]
_LABEL = ["label", "--labels", "few"]

RACES = [
    _race("`cluster` a .csv; count given", "SpectralClustering", ROWS, "csv", _GIVEN, _SPECTRAL),
    _race("`cluster` a .csv; count unknown", "HDBSCAN", (300, 20_000), "csv", _AUTO, _HDBSCAN),
    _race("The same with `--noise`", "HDBSCAN", (300, 20_000), "csv", _NOISE, _HDBSCAN),
    _race("`cluster` an .xlsx", "SpectralClustering", (300, 30_000), "xlsx", _GIVEN, _SPECTRAL),
    _race("`label` a .csv", "LabelSpreading", ROWS, "csv", _LABEL, _SPREADING, column="few"),
    Race("`cluster` an edge list; count unknown", "Leiden", ROWS, _network, "ARI"),
]
