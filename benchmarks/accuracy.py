"""Agreement with known classes, with the number of clusters given and unknown."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import knncut
from benchmarks import peers
from benchmarks.data import Data
from benchmarks.families import FAMILIES, REAL_FAMILIES, Sample, samples, unseen_samples
from benchmarks.fit import held_out, using
from benchmarks.measure import markdown

SEEDS = range(3)
# A tool gives the labels of each of its runs, or none if it does not take this input.
Tool = Callable[[Sample, knncut.Graph], list[np.ndarray]]
_embeddings: dict[str, np.ndarray] = {}


def _agreement(sample: Sample, labels: np.ndarray) -> float:
    return adjusted_rand_score(sample.y[sample.y >= 0], labels[sample.y >= 0])


def _graph_of(sample: Sample) -> knncut.Graph:
    return sample.X if isinstance(sample.X, knncut.Graph) else knncut.knn_graph(sample.X)


def _ours(function: Callable[..., knncut.Cut], is_told: bool) -> Tool:
    def run(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
        count = sample.n_classes if is_told else "auto"
        with using(held_out(sample)):
            return [function(graph, n_clusters=count, random_state=seed).labels for seed in SEEDS]

    return run


def _leiden_told(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    """The better of two ways to count its clusters, judged by the classes, which favours it."""
    runs = [
        peers.leiden_for(graph.adjacency, sample.n_classes, speck=speck)[0][graph.vertex_of_row]
        for speck in (0.02, 0.2)
    ]
    return [max(runs, key=lambda labels: _agreement(sample, labels))]


def _leiden(resolution: float) -> Tool:
    def run(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
        network = peers.as_igraph(graph.adjacency)
        return [peers.leiden(network, resolution, seed)[graph.vertex_of_row] for seed in SEEDS]

    return run


def _umap(sample: Sample) -> np.ndarray:
    """Five dimensions and no least distance, as BERTopic sets it for clustering."""
    from umap import UMAP

    if sample.name not in _embeddings:
        X = sparse.csr_matrix(sample.X) if sparse.issparse(sample.X) else sample.X
        model = UMAP(n_components=5, min_dist=0.0, metric="cosine" if X is not sample.X else "l2")
        _embeddings[sample.name] = np.nan_to_num(model.fit_transform(X.astype(np.float32)))
    return _embeddings[sample.name]


def _k_means(sample: Sample, X: np.ndarray) -> np.ndarray:
    return KMeans(sample.n_classes, n_init=3, random_state=0).fit_predict(X.astype(np.float32))


def _hdbscan(sample: Sample, X: np.ndarray) -> np.ndarray:
    """Rows that it calls noise join the nearest cluster, which favours it."""
    labels = HDBSCAN(15, n_jobs=-1, copy=True).fit_predict(X)
    is_placed = labels >= 0
    nearest = (
        KNeighborsClassifier(1).fit(X[is_placed], labels[is_placed]) if is_placed.any() else None
    )
    return nearest.predict(X) if nearest else labels


def _of_points(method: Callable, prepare: Callable = lambda sample: sample.X) -> Tool:
    return lambda sample, graph: [] if sample.X is graph else [method(sample, prepare(sample))]


_TOLD: dict[str, Tool] = {
    "`cluster`": _ours(knncut.cluster, True),
    "Leiden": _leiden_told,
    "UMAP + k-means": _of_points(_k_means, _umap),
    "k-means": _of_points(_k_means),
}
_UNTOLD: dict[str, Tool] = {
    '`cluster`, "auto"': _ours(knncut.cluster, False),
    "Leiden at 1": _leiden(1.0),
    "Leiden at 0.3": _leiden(0.3),
    "UMAP + HDBSCAN": _of_points(_hdbscan, _umap),
}


def _table(chosen: Iterable[Sample], tools: dict[str, Tool]) -> dict[str, np.ndarray]:
    """Each family's scores, a row for each of its sets."""
    scores = defaultdict(list)
    for sample in chosen:
        graph = _graph_of(sample)
        runs = [tool(sample, graph) for tool in tools.values()]
        scores[sample.family].append(
            [np.mean([_agreement(sample, labels) for labels in run] or [np.nan]) for run in runs]
        )
    return {family: np.array(rows) for family, rows in scores.items()}


def _cells(scores: Iterable[np.ndarray]) -> list[str]:
    return ["" if np.isnan(mean) else f"{mean:.3f}" for mean in np.mean(list(scores), axis=0)]


def _by_family(data: Data, tools: dict[str, Tool]) -> str:
    if not data.folder:
        return ""
    scores = _table(samples(data), tools)
    rows = [[name, len(scores[name]), *_cells(scores[name])] for name in FAMILIES]
    points = [name for name in REAL_FAMILIES if name != "Networks"]
    for title, names in ("The four of points", points), ("All five", REAL_FAMILIES):
        means = _cells(scores[name].mean(axis=0) for name in names)
        rows.insert(-1, [f"**{title}**", sum(len(scores[name]) for name in names), *means])
    return markdown(["Family", "Sets", *tools], rows)


def count_given(data: Data) -> str:
    return _by_family(data, {**_TOLD, "`balanced_cut`": _ours(knncut.balanced_cut, True)})


def count_unknown(data: Data) -> str:
    return _by_family(data, _UNTOLD)


def unseen(data: Data) -> str:
    scores = _table(unseen_samples(data), _TOLD | _UNTOLD)
    scores["Mean"] = np.vstack(list(scores.values()))
    return markdown(["Set", *_TOLD, *_UNTOLD], [[name, *_cells(s)] for name, s in scores.items()])


def steadiness(data: Data) -> str:
    """How much "auto" depends on the seed, and how often it gives up, on the real sets."""
    spreads, agreements, given_up = [], [], []
    for sample in (sample for sample in samples(data) if sample.fold is not None):
        graph = _graph_of(sample)
        runs = _ours(knncut.cluster, False)(sample, graph)
        counts = [labels.max() + 1 for labels in runs]
        spreads.append(max(counts) / min(counts))
        agreements += map(adjusted_rand_score, runs, runs[1:] + runs[:1])
        given_up += [sample.name] if min(counts) == 1 else []
    rows = [
        [
            "Three seeds' counts differ by over 1.5 times",
            f"{np.sum(np.greater(spreads, 1.5))} of {len(spreads)} sets",
        ],
        ["Mean agreement between two seeds", f"{np.mean(agreements):.3f}"],
        ['"No clusters" at any of the seeds', ", ".join(given_up) or "no set"],
    ]
    return markdown(["Real sets", ""], rows) if spreads else ""
