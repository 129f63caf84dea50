"""Agreement with known classes, with the number of clusters given and unknown."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks import peers
from benchmarks.data import Data
from benchmarks.families import FAMILIES, Sample, samples, unseen_samples
from benchmarks.measure import markdown

SEEDS = range(3)
# A tool gives the labels of each of its runs, or none if it does not take this input.
Tool = Callable[[Sample, knncut.Graph], list[np.ndarray]]


def _agreement(sample: Sample, labels: np.ndarray) -> float:
    return adjusted_rand_score(sample.y[sample.y >= 0], labels[sample.y >= 0])


def _ours(function: Callable[..., knncut.Cut], is_told: bool) -> Tool:
    return lambda sample, graph: [
        function(graph, n_clusters=sample.n_classes if is_told else "auto", random_state=s).labels
        for s in SEEDS
    ]


def _leiden_told(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    """The better of two ways to count its clusters, judged by the classes, which favours it."""
    runs = [
        peers.leiden_for(graph.adjacency, sample.n_classes, speck=speck)[0][graph.vertex_of_row]
        for speck in (0.02, 0.2)
    ]
    return [max(runs, key=lambda labels: _agreement(sample, labels))]


def _leiden(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    network = peers.as_igraph(graph.adjacency)
    return [peers.leiden(network, 1.0, seed)[graph.vertex_of_row] for seed in SEEDS]


def _k_means(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    model = KMeans(sample.n_classes, n_init=3, random_state=0)
    return [] if sample.X is graph else [model.fit_predict(sample.X.astype(np.float32))]


def _spectral(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    X = graph if sample.X is graph else sample.X.astype(float)
    return [peers.spectral(X, sample.n_classes, "arpack" if len(sample.y) < 6000 else "amg")]


def _noise_as_singletons(labels: np.ndarray) -> list[np.ndarray]:
    return [np.where(labels < 0, -1 - np.arange(len(labels)), labels)]


def _dense(sample: Sample) -> np.ndarray:
    return (sample.X.toarray() if sparse.issparse(sample.X) else sample.X).astype(np.float32)


def _hdbscan(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    if sample.X is graph:
        return []
    model = HDBSCAN(15, algorithm="brute" if sample.X.shape[1] > 20 else "auto", n_jobs=-1)
    return _noise_as_singletons(model.fit_predict(_dense(sample)))


def _evoc(sample: Sample, graph: knncut.Graph) -> list[np.ndarray]:
    from evoc import EVoC

    if sample.family != "Embeddings":
        return []
    return _noise_as_singletons(EVoC(random_state=0).fit_predict(_dense(sample)))


_TOLD: dict[str, Tool] = {
    "`cluster`": _ours(knncut.cluster, True),
    "Leiden": _leiden_told,
    "k-means": _k_means,
    "Spectral": _spectral,
}
_UNTOLD: dict[str, Tool] = {
    '`cluster`, "auto"': _ours(knncut.cluster, False),
    "Leiden, resolution 1": _leiden,
    "HDBSCAN": _hdbscan,
}


def _table(chosen: Iterable[Sample], tools: dict[str, Tool]) -> dict[str, np.ndarray]:
    """Each family's scores, a row for each of its sets."""
    scores = defaultdict(list)
    for sample in chosen:
        graph = sample.X if isinstance(sample.X, knncut.Graph) else knncut.knn_graph(sample.X)
        runs = [tool(sample, graph) for tool in tools.values()]
        scores[sample.family].append(
            [np.mean([_agreement(sample, labels) for labels in run] or [np.nan]) for run in runs]
        )
    return {family: np.array(rows) for family, rows in scores.items()}


def _cells(scores: np.ndarray) -> list[str]:
    return ["" if np.isnan(mean) else f"{mean:.3f}" for mean in scores.mean(axis=0)]


def _by_family(data: Data, tools: dict[str, Tool]) -> str:
    scores = _table(samples(data), tools)
    rows = [[name, len(scores[name]), *_cells(scores[name])] for name in FAMILIES if name in scores]
    return markdown(["Family", "Sets", *tools], rows)


def count_given(data: Data) -> str:
    return _by_family(data, {**_TOLD, "`balanced_cut`": _ours(knncut.balanced_cut, True)})


def count_unknown(data: Data) -> str:
    return _by_family(data, {**_UNTOLD, "EVoC": _evoc})


def unseen(data: Data) -> str:
    scores = _table(unseen_samples(data), _TOLD | _UNTOLD)
    scores["Mean"] = np.vstack(list(scores.values()))
    return markdown(["Set", *_TOLD, *_UNTOLD], [[name, *_cells(s)] for name, s in scores.items()])
