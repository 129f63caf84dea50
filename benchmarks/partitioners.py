"""Cuts of a given graph, beside the graph partitioners."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

import knncut
from benchmarks.data import Data, box
from benchmarks.measure import duration, markdown, timed

# A partitioner needs an imbalance. Each gets its best value of these, and its mean time for one.
IMBALANCES = (0.01, 0.03, 0.1)
Partitioner = Callable[[int, float], list[int]]


def _metis(edges: sparse.csr_array) -> Partitioner:
    import pymetis

    adjacency = pymetis.CSRAdjacency(edges.indptr.astype(np.int64), edges.indices.astype(np.int64))
    return lambda n_parts, imbalance: pymetis.part_graph(
        n_parts,
        adjacency,
        eweights=edges.data,
        # Only METIS's k-way method applies the imbalance to the final parts.
        recursive=n_parts == 2,
        options=pymetis.Options(ufactor=int(1000 * imbalance)),
    )[1]


def _kahip(edges: sparse.csr_array) -> Partitioner:
    import kahip

    arrays = (
        [1] * edges.shape[0],
        edges.indptr.tolist(),
        edges.data.tolist(),
        edges.indices.tolist(),
    )
    return lambda n_parts, imbalance: kahip.kaffpa(
        *arrays, n_parts, imbalance, True, 0, kahip.STRONG
    )[1]


def _kaminpar(edges: sparse.csr_array) -> Partitioner:
    import kaminpar

    entries = np.split(np.column_stack([edges.indices + 1, edges.data]), edges.indptr[1:-1])
    lines = [" ".join(map(str, row.ravel().tolist())) for row in entries]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph")
        path.write_text("\n".join([f"{edges.shape[0]} {edges.nnz // 2} 1", *lines, ""]))
        graph = kaminpar.load_graph(str(path), kaminpar.GraphFileFormat.METIS)
    solver = kaminpar.KaMinPar(2, kaminpar.strong_context())
    return lambda n_parts, imbalance: solver.compute_partition(graph, n_parts, imbalance)


PEERS = {"METIS": _metis, "KaMinPar strong": _kaminpar, "KaHIP strong": _kahip}


def _knn_graphs() -> list[knncut.Graph]:
    rng = np.random.default_rng(7)
    angle = rng.uniform(0, 2 * np.pi, 30_000)
    clouds = [box(n, d, seed=7) for n in (3_000, 20_000, 100_000) for d in (2, 3)] + [
        rng.normal(size=(10_000, 6)),
        np.column_stack([np.cos(angle), np.sin(angle)]) + 0.15 * rng.normal(size=(30_000, 2)),
    ]
    return [knncut.knn_graph(X, weights=kind) for X in clouds for kind in ("gaussian", "binary")]


def _largest_component(graph: knncut.Graph) -> sparse.csr_array:
    """A disconnected graph has a cut of 0, which no partitioner would be allowed to return."""
    component = graph.canonical.component
    kept = component == np.bincount(component).argmax()
    return graph.canonical.edges[kept][:, kept].sorted_indices()


def _race(edges: sparse.csr_array) -> dict[str, tuple[float, float]]:
    graph, results = knncut.Graph(edges), {}
    for effort in ("standard", "fast"):
        cut, seconds = timed(knncut.cheeger, graph, effort=effort, min_size=1, repeats=3)
        results[f"knncut {effort}"] = cut.value, seconds
    whole_weights = edges.copy()
    whole_weights.data = np.rint(edges.data * (1 if edges.data.min() == 1 else 1000)).astype(
        np.int64
    )
    for name, prepare in PEERS.items():
        partition = prepare(whole_weights)
        runs = [timed(partition, 2, imbalance) for imbalance in IMBALANCES]
        value = min(knncut.cut_value(graph, np.array(labels), "cheeger") for labels, _ in runs)
        results[name] = value, np.mean([seconds for _, seconds in runs])
    return results


def two_way(data: Data) -> str:
    knncut.cheeger(box(3000, 2))
    families = {
        "k-NN graphs": _knn_graphs(),
        "meshes": [pair[0] for pair in data.meshes().values()],
    }
    rows = []
    for family, graphs in families.items():
        races = [_race(_largest_component(graph)) for graph in graphs]
        best = np.array([min(race[peer][0] for peer in PEERS) for race in races])
        for tool in races[0] if races else []:
            values, seconds = np.transpose([race[tool] for race in races])
            rows.append(
                [
                    f"{len(graphs)} {family}",
                    tool,
                    np.sum(values <= best * (1 + 1e-9)),
                    f"{np.median(values / best):.3f}",
                    f"{np.mean(values / best):.3f}",
                    duration(seconds.sum()),
                ]
            )
    header = ["Graphs", "Tool", "At or below the best peer", "Median ratio to it", "Mean ratio"]
    return markdown([*header, "Total time"], rows)


def _capped_race(graph: knncut.Graph, n_parts: int) -> dict[str, tuple[float, float]]:
    """Each tool's total cut and seconds, for parts of at most 1.03 times the mean size."""
    edges, mean = graph.adjacency.astype(np.int64).sorted_indices(), graph.n_rows / n_parts
    cap = max(int(1.03 * mean), int(np.ceil(mean)))
    cut, seconds = timed(knncut.cluster, graph, n_parts, max_size=cap)
    runs = {"knncut": (cut.labels, seconds)}
    for name in ("METIS", "KaMinPar strong"):
        runs[name] = timed(PEERS[name](edges), n_parts, 0.03)
    first, second = sparse.triu(edges).coords
    return {
        name: (np.sum(np.take(labels, first) != np.take(labels, second)), seconds)
        for name, (labels, seconds) in runs.items()
    }


def capped(data: Data) -> str:
    graphs, rows = [graph for graph, _ in data.meshes().values()], []
    for n_parts in (8, 64) if graphs else ():
        _capped_race(graphs[0], n_parts)
        races = [_capped_race(graph, n_parts) for graph in graphs]
        results = {tool: np.transpose([race[tool] for race in races]) for tool in races[0]}
        for tool, (cuts, seconds) in results.items():
            wins = f"{np.sum(cuts <= results['METIS'][0])} of {len(graphs)}"
            ratio = np.mean(cuts / results["KaMinPar strong"][0])
            rows.append([n_parts, tool, wins, f"{ratio:.3f}", duration(seconds.sum())])
    header = ["Parts", "Tool", "At or below METIS", "Mean ratio to KaMinPar", "Total time"]
    return markdown(header, rows) if rows else ""


def walshaw(data: Data) -> str:
    meshes, rows = data.meshes(), []
    for effort in ("standard", "thorough") if meshes else ():
        misses, total = [], 0.0
        for name, (graph, bound) in meshes.items():
            cut, seconds = timed(knncut.cheeger, graph, effort=effort, min_size=1)
            total += seconds
            if cut.value > bound * (1 + 1e-9):
                misses.append(f"{name} (+{cut.value / bound - 1:.1%})")
        met = f"{len(meshes) - len(misses)} of {len(meshes)}"
        rows.append([effort, met, ", ".join(misses) or "none", duration(total)])
    return (
        markdown(["Effort", "At or below the record", "Above it", "Total time"], rows)
        if rows
        else ""
    )
