"""The commands as whole processes, the graph readers, and the ways into and out of a `Graph`."""

import compileall
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import check_symmetric

import knncut
from benchmarks.inputs import CASES
from benchmarks.survey.race import Heat, Race, run_process
from knncut.files import read_graph

ROWS = (300, 10_000, 100_000)
VERTICES = (2_000, 20_000, 200_000)
NODES = (300, 3_000, 30_000)
FEW = (100, 1_000, 10_000)

# Each peer's script reads `source` and writes `target`.
_TABLE_IO = {
    "csv": ("import pandas; table = pandas.read_csv(source)", "table.to_csv(target, index=False)"),
    "xlsx": (
        "import pandas; table = pandas.read_excel(source, engine='calamine')",
        "table.to_excel(target, index=False, engine='xlsxwriter')",
    ),
    "parquet": (
        "import polars; table = polars.read_parquet(source)",
        "table.with_columns(cluster=labels).write_parquet(target)",
    ),
}
_POINTS = """X = table[[name for name in table.columns if name[0] == "x"]].to_numpy()
X = (X - X.mean(0)) / X.std(0)"""
_SPECTRAL = """from sklearn.cluster import SpectralClustering
labels = SpectralClustering(
    {}, affinity="{}", n_neighbors=11, eigen_solver="{}", assign_labels="cluster_qr", n_jobs=-1
).fit_predict(X)"""
_SPREADING = """from sklearn.semi_supervised import LabelSpreading
model = LabelSpreading("knn", n_neighbors=11, alpha=0.99, max_iter=200, n_jobs=-1)
table["few"] = model.fit(X, table["few"].fillna(-1)).transduction_"""
_CUT_VALUE = """import numpy; from scipy.spatial import KDTree
kind, near = table["kind"].factorize()[0], KDTree(X).query(X, 11, workers=-1)[1]
print(numpy.bincount(kind, (kind[near] != kind[:, None]).sum(1)) / numpy.bincount(kind))"""
_LEIDEN = """import sys; sys.modules["matplotlib"] = None; import igraph
labels = igraph.Graph.Read_Edgelist(source, False).community_leiden("modularity").membership"""
_KAMINPAR = """import kaminpar
graph = kaminpar.load_graph(source, kaminpar.GraphFileFormat.METIS)
labels = kaminpar.KaMinPar(2, kaminpar.default_context()).compute_partition(graph, 10, 0.03)"""
_WRITE_LABELS = "print('cluster', *labels, sep='\\n', file=open(target, 'w'))"


@cache
def _scratch() -> Path:
    root = Path(__file__).parents[2]
    # Installing compiles a package, and the peers are installed.
    compileall.compile_dir(root / "knncut", quiet=1)
    (folder := root / "build" / "survey").mkdir(parents=True, exist_ok=True)
    return folder


def _path(name: str) -> Path:
    return _scratch() / name


def _command(*words: object) -> Callable[[], Any]:
    return partial(run_process, [sys.executable, "-m", "knncut", *map(str, words)])


def _script(source: Path, target: Path, *parts: str) -> Callable[[], Any]:
    lines = [f"source, target = {str(source)!r}, {str(target)!r}", *parts]
    return partial(run_process, [sys.executable, "-c", "\n".join(lines)])


def _agreement(truth: Any, target: Path, column: str = "cluster") -> Callable[[Any], float]:
    read: Any = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".xlsx": pd.read_excel}

    def score(_: Any) -> float:
        labels = np.asarray(read[target.suffix](target)[column], dtype=float)
        return adjusted_rand_score(truth, np.nan_to_num(labels, nan=-1))

    return score


def _table(n_rows: int, suffix: str, n_columns: int = 3) -> tuple[Path, Path, np.ndarray]:
    """Five blobs, with an id, the truth as text, and five labels a class."""
    rng, truth = np.random.default_rng(3), np.arange(n_rows) % 5
    X = rng.normal(size=(5, n_columns))[truth] * 4 + rng.normal(size=(n_rows, n_columns))
    names = [f"x{column}" for column in range(n_columns)]
    table = pl.from_numpy(X.round(5), names, orient="row").with_row_index("id")
    table = table.with_columns(
        kind=pl.Series(list("abcde"))[truth], few=pl.when(pl.col("id") < 25).then(pl.col("id") % 5)
    )
    source = _path(f"table{n_rows}x{n_columns}.{suffix}")
    getattr(table, f"write_{suffix.replace('xlsx', 'excel')}")(source)
    return source, _path(f"out.{suffix}"), truth


def _cluster_table(suffix: str, n_rows: int, n_columns: int = 3) -> Heat:
    (source, target, truth), (read, write) = _table(n_rows, suffix, n_columns), _TABLE_IO[suffix]
    write = write if suffix == "parquet" else f"table['cluster'] = labels; {write}"
    solver = "arpack" if n_rows < 1000 else "amg"
    fit = _SPECTRAL.format(5, "nearest_neighbors", solver)
    name = f"{'Polars' if suffix == 'parquet' else 'pandas'} + scikit-learn"
    return Heat(
        _command("cluster", source, "--clusters", 5, "-o", target),
        {name: _script(source, target, read, _POINTS, fit, write)},
        _agreement(truth, target),
    )


def _label(n_rows: int) -> Heat:
    (source, target, truth), (read, write) = _table(n_rows, "csv"), _TABLE_IO["csv"]
    return Heat(
        _command("label", source, "--labels", "few", "-o", target),
        {"pandas + LabelSpreading": _script(source, target, read, _POINTS, _SPREADING, write)},
        _agreement(truth, target, "few"),
    )


def _score(n_rows: int) -> Heat:
    source, target, _ = _table(n_rows, "csv")
    script = _script(source, target, _TABLE_IO["csv"][0], _POINTS, _CUT_VALUE)
    return Heat(_command("score", source, "--labels", "kind"), {"pandas + SciPy's tree": script})


@cache
def _social(n_vertices: int) -> Any:
    return CASES["Social graph with hubs"](n_vertices)


def _write_edges(path: Path, adjacency: sparse.csr_array) -> None:
    pl.DataFrame(list(sparse.triu(adjacency).coords)).write_csv(
        path, separator=" ", include_header=False
    )


def _write_metis(path: Path, adjacency: sparse.csr_array) -> None:
    lists = np.split(adjacency.indices + 1, adjacency.indptr[1:-1])
    lines = [" ".join(map(str, neighbors.tolist())) for neighbors in lists]
    path.write_text("\n".join([f"{len(lines)} {adjacency.nnz // 2}", *lines, ""]))


_WRITERS: dict[str, Callable[[Path, sparse.csr_array], Any]] = {
    "edges": _write_edges,
    "graph": _write_metis,
    "mtx": partial(io.mmwrite, symmetry="symmetric"),
    "gml": lambda path, adjacency: nx.write_gml(nx.from_scipy_sparse_array(adjacency), path),
    "graphml": lambda path, edges: nx.write_graphml(nx.from_scipy_sparse_array(edges), path),
    "knng": lambda path, adjacency: knncut.Graph(adjacency).save(path),
    "npz": partial(sparse.save_npz, compressed=False),
}


@cache
def _graph_file(suffix: str, n_vertices: int) -> Path:
    path = _path(f"graph{n_vertices}.{suffix}")
    _WRITERS[suffix](path, _social(n_vertices).X.adjacency)
    return path


def _cluster_graph(suffix: str, peer: str, peer_suffix: str, script: str, n_vertices: int) -> Heat:
    target, case = _path("out.csv"), _social(n_vertices)

    def score(_: Any) -> float:
        # An edge list cannot name a vertex that has no edge.
        found = pl.read_csv(target)
        nodes = found["node"].to_numpy() if suffix == "edges" and found.width > 1 else slice(None)
        return adjusted_rand_score(case.truth[nodes][: len(found)], found["cluster"].fill_null(-1))

    return Heat(
        _command("cluster", _graph_file(suffix, n_vertices), "--clusters", 10, "-o", target),
        {peer: _script(_graph_file(peer_suffix, n_vertices), target, script, _WRITE_LABELS)},
        score,
    )


def _checked(matrix: Any) -> Any:
    """What scikit-learn's spectral clustering does with a given matrix before it starts."""
    return sparse.csgraph.connected_components(check_symmetric(sparse.csr_array(matrix)))


def _read(suffix: str, n_vertices: int) -> Heat:
    import igraph
    import kaminpar

    path = str(_graph_file(suffix, n_vertices))
    peers: dict[str, dict[str, Callable[[], Any]]] = {
        "edges": {"igraph": partial(igraph.Graph.Read_Ncol, path, directed=False)},
        "graph": {"KaMinPar": partial(kaminpar.load_graph, path, kaminpar.GraphFileFormat.METIS)},
        "mtx": {"SciPy + scikit-learn's checks": lambda: _checked(io.mmread(path, spmatrix=False))},
        "gml": {"igraph": partial(igraph.Graph.Read_GML, path)},
        "graphml": {"igraph": partial(igraph.Graph.Read_GraphML, path)},
    }
    return Heat(partial(read_graph, path), peers[suffix])


def _from_matrix(n_vertices: int, dense: bool = False) -> Heat:
    matrix = _social(n_vertices).X.adjacency
    matrix = matrix.toarray() if dense else matrix
    return Heat(partial(knncut.Graph, matrix), {"scikit-learn's checks": partial(_checked, matrix)})


def _from_networkx(n_vertices: int) -> Heat:
    graph = _social(n_vertices).X.to_networkx()
    peer = partial(nx.to_scipy_sparse_array, graph)
    return Heat(partial(knncut.Graph, graph), {"networkx.to_scipy_sparse_array": peer})


def _to_networkx(n_vertices: int) -> Heat:
    graph = _social(n_vertices).X
    peer = partial(nx.from_scipy_sparse_array, graph.adjacency)
    return Heat(graph.to_networkx, {"networkx.from_scipy_sparse_array": peer})


def _adjacency(n_vertices: int) -> Heat:
    graph = knncut.knn_graph(np.random.default_rng(3).normal(size=(n_vertices, 3)))
    edges, order = graph.canonical.edges, graph.canonical.vertex_of_row
    return Heat(
        lambda: knncut.Graph(graph).adjacency,
        {"SciPy's A[p][:, p], sorted": lambda: edges[order][:, order].sort_indices()},
    )


def _save(n_vertices: int) -> Heat:
    graph = _social(n_vertices).X
    peer = partial(_WRITERS["npz"], _path("out.npz"), graph.adjacency)
    return Heat(partial(graph.save, _path("out.knng")), {"scipy.sparse.save_npz": peer})


def _load(n_vertices: int) -> Heat:
    ours, theirs = (_graph_file(suffix, n_vertices) for suffix in ("knng", "npz"))
    peers = {"load_npz + scikit-learn's checks": lambda: _checked(sparse.load_npz(theirs))}
    return Heat(partial(knncut.Graph.load, ours), peers)


def _help(_: int) -> Heat:
    bare = partial(run_process, [sys.executable, "-c", "import argparse"])
    return Heat(_command("--help"), {"Python importing argparse": bare})


def _spectral_on(read: str) -> str:
    return f"from scipy import io, sparse; X = {read}\n" + _SPECTRAL.format(
        10, "precomputed", "lobpcg"
    )


RACES = [
    Race("`knncut --help`", (1,), _help),
    *(
        Race(
            f"`knncut cluster`: .{suffix} in and out", ROWS, partial(_cluster_table, suffix), "ARI"
        )
        for suffix in _TABLE_IO
    ),
    Race(
        "`knncut cluster`: .csv of 200 rows, by columns",
        FEW,
        partial(_cluster_table, "csv", 200),
        "ARI",
    ),
    Race("`knncut label`: .csv", ROWS, _label, "ARI"),
    Race("`knncut score`: .csv", ROWS, _score),
    *(
        Race(f"`knncut cluster`: .{race[0]}", NODES, partial(_cluster_graph, *race), "ARI")
        for race in [
            ("edges", "igraph's Leiden", "edges", _LEIDEN),
            ("graph", "KaMinPar", "graph", _KAMINPAR),
            ("mtx", "SciPy + scikit-learn", "mtx", _spectral_on("io.mmread(source).tocsr()")),
            ("knng", "SciPy + scikit-learn", "npz", _spectral_on("sparse.load_npz(source)")),
        ]
    ),
    *(
        Race(f"`read_graph`: .{suffix}", VERTICES, partial(_read, suffix))
        for suffix in ("edges", "graph", "mtx")
    ),
    *(
        Race(f"`read_graph`: .{suffix}", FEW, partial(_read, suffix))
        for suffix in ("gml", "graphml")
    ),
    Race("`Graph`: sparse matrix", VERTICES, _from_matrix),
    Race("`Graph`: dense matrix", FEW, partial(_from_matrix, dense=True)),
    Race("`Graph`: networkx", NODES, _from_networkx),
    Race("`Graph.to_networkx`", NODES, _to_networkx),
    Race("`Graph.adjacency`", VERTICES, _adjacency),
    Race("`Graph.save`", VERTICES, _save),
    Race("`Graph.load`", VERTICES, _load),
]
