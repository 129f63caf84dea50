"""What nesting costs, in accuracy and in time, against a flat cut."""

import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks.data import Data
from benchmarks.families import FAMILIES, Sample, samples
from benchmarks.measure import markdown, timed


def against_flat(data: Data) -> str:
    """The mean adjusted Rand index at the true count, over three seeds."""
    return _by_family(
        data,
        ["Flat cut", "Tree", "Best of `levels`"],
        _scores,
        lambda scores: [f"{score:.3f}" for score in scores.mean(axis=0)],
    )


def cost(data: Data) -> str:
    """The time for a family's trees, over that for its flat cuts. All start from the points."""
    return _by_family(
        data,
        ["Against `cluster(X, n)`", "Against `cluster(X)`"],
        _seconds,
        lambda seconds: [f"{seconds[:, 0].sum() / flat:.1f}×" for flat in seconds.sum(axis=0)[1:]],
    )


def _by_family(data, header, measure, summarize) -> str:
    found = {family: [] for family in FAMILIES}
    with warnings.catch_warnings(action="ignore", category=knncut.KnncutWarning):
        for sample in samples(data):
            found[sample.family].append(measure(sample))
    rows = [[family, *summarize(np.array(each))] for family, each in found.items() if each]
    return markdown(["Family", *header], rows)


def _scores(sample: Sample) -> np.ndarray:
    graph = sample.X if isinstance(sample.X, knncut.Graph) else knncut.knn_graph(sample.X)
    has_class, scores = sample.y >= 0, []

    def score(labels: np.ndarray) -> float:
        return adjusted_rand_score(sample.y[has_class], labels[has_class])

    for seed in range(3):
        flat = knncut.cluster(graph, sample.n_classes, random_state=seed)
        tree = knncut.hierarchy(graph, random_state=seed)
        best = max(score(tree.labels(count)) for count in tree.levels)
        if tree.finest.n_clusters < sample.n_classes:
            tree = knncut.hierarchy(graph, sample.n_classes, random_state=seed)
        scores.append([score(flat.labels), score(tree.labels(sample.n_classes)), best])
    return np.mean(scores, axis=0)


def _seconds(sample: Sample) -> list[float]:
    jobs = [(knncut.hierarchy,), (knncut.cluster, sample.n_classes), (knncut.cluster,)]
    if sample.name == "cora":
        # The first calls load the kernels.
        knncut.hierarchy(sample.X), knncut.cluster(sample.X)
    return [timed(job, sample.X, *count)[1] for job, *count in jobs]
