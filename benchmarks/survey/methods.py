"""Objectives, relaxations, proofs and counts, beside what one would write with the libraries."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import cvxpy as cp
import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import eigsh
from sklearn import manifold
from sklearn.cluster import HDBSCAN, KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import kneighbors_graph

import knncut
from benchmarks.data import box
from benchmarks.inputs import CASES, Case
from benchmarks.survey.race import Heat, Race
from knncut.linalg.matrices import incidence

SIZES = (2_000, 20_000, 200_000)
SMALLER = (200, 2_000, 20_000)
MAX_SCANNED = 20
BOUND_SECONDS = 2

INPUTS: dict[str, Callable[[int], Case]] = {
    **CASES,
    "Box in 2-D": lambda n: Case(box(n, 2), None, {"n_clusters": 2}),
    "Box in 2-D, k = 6": lambda n: Case(box(n, 2), None, {"n_clusters": 2, "k": 6}),
}


@lru_cache(4)
def _graph(name: str, size: int) -> tuple[knncut.Graph, int, Any]:
    X, truth, options = INPUTS[name](size)
    recipe = {key: value for key, value in options.items() if key != "n_clusters"}
    graph = X if isinstance(X, knncut.Graph) else knncut.knn_graph(X, **recipe)
    return graph, options["n_clusters"], truth


def _value(name: str, size: int, as_text: bool = False) -> Heat:
    graph, _, truth = _graph(name, size)
    edges, labels = (
        sparse.triu(graph.adjacency, format="coo"),
        truth.astype(str if as_text else int),
    )

    def plain() -> float:
        codes = np.unique(labels, return_inverse=True)[1] if as_text else labels
        sizes, ends = np.bincount(codes), (codes[edges.row], codes[edges.col])
        crossing = np.flatnonzero(ends[0] != ends[1])
        cuts = sum(np.bincount(end[crossing], edges.data[crossing], len(sizes)) for end in ends)
        return np.mean(cuts / np.minimum(sizes, (size - sizes) / (len(sizes) - 1)))

    return Heat(partial(knncut.cut_value, graph, labels), {"NumPy": plain}, float)


def _networkx_value(name: str, size: int) -> Heat:
    graph, _, truth = _graph(name, size)
    network, side = graph.to_networkx(), truth < 5
    return Heat(
        partial(knncut.cut_value, network, side, "conductance"),
        {"networkx": partial(nx.conductance, network, set(np.flatnonzero(side)), weight="weight")},
        float,
    )


def _variation(name: str, size: int, call: Callable[..., float], p: float = 1) -> Heat:
    graph, u = _graph(name, size)[0], np.random.default_rng(0).random(size)
    edges = sparse.triu(graph.adjacency, format="coo")

    def plain() -> float:
        jumps = np.abs(u[edges.row] - u[edges.col])
        return np.einsum("i,i", edges.data, jumps if p == 1 else jumps**p)

    return Heat(partial(call, graph, u), {"NumPy": plain})


def _lanczos(adjacency: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest pairs of the normalised Laplacian, to about the digits that knncut finds."""
    scaling = np.maximum(adjacency.sum(axis=1), 1e-9) ** -0.5
    matrix = adjacency.copy()
    matrix.data *= scaling[matrix.indices] * scaling.repeat(np.diff(matrix.indptr))
    values, vectors = eigsh(matrix, count, which="LA", tol=1e-4, v0=np.cos(range(len(scaling))))
    return 1 - values[::-1], vectors[:, ::-1] * scaling[:, None]


def _embedding(name: str, size: int) -> Heat:
    graph = _graph(name, size)[0]
    adjacency, degree = graph.adjacency, graph.adjacency.sum(axis=1)

    def score(vectors: np.ndarray) -> float:
        return sum(knncut.total_variation(graph, u, 2) / (degree @ u**2) for u in vectors.T)

    return Heat(
        partial(knncut.spectral_embedding, graph, 9, normalized=True),
        {
            "SciPy (eigsh)": lambda: _lanczos(adjacency, 10)[1][:, 1:],
            "scikit-learn (amg)": partial(
                manifold.spectral_embedding, adjacency, n_components=9, eigen_solver="amg"
            ),
        },
        score,
    )


def _spectral(name: str, size: int) -> Heat:
    graph, n_clusters, _ = _graph(name, size)
    options = {"affinity": "precomputed", "assign_labels": "cluster_qr", "random_state": 0}
    return Heat(
        lambda: knncut.normalized_cut(graph, n_clusters=n_clusters, method="spectral").labels,
        {
            f"scikit-learn ({solver})": partial(
                SpectralClustering(n_clusters, eigen_solver=solver, **options).fit_predict,
                graph.adjacency,
            )
            for solver in ("amg", "lobpcg")
        },
        lambda labels: knncut.cut_value(graph, labels, "normalized"),
    )


def _plain_descent(adjacency: sparse.csr_array) -> np.ndarray:
    """The inverse power method for the Cheeger cut, as its paper states it."""
    (difference, weight), n = incidence(adjacency), adjacency.shape[0]
    target, v = cp.Parameter(n), cp.Variable(n)
    objective = weight @ cp.abs(difference @ v) + cp.sum_squares(v - target) / 2
    program, sizes = cp.Problem(cp.Minimize(objective)), np.arange(1, n)
    u = eigsh(laplacian(adjacency).tocsc(), 2, sigma=-1e-6, v0=np.cos(range(n)))[1][:, 1]
    best, side = np.inf, u > 0
    for _ in range(50):
        rank = u.argsort().argsort()
        cuts = np.bincount(rank, (weight * np.sign(-(difference @ rank))) @ difference).cumsum()
        values = cuts[:-1] / np.minimum(sizes, n - sizes)
        if values.min() > 0.999 * best:
            break
        best, side = values.min(), rank > values.argmin()
        target.value = best * np.sign(rank - (n - 1) / 2)
        program.solve(cp.CLARABEL)
        u = v.value
    return side


def _plain_proof(graph: knncut.Graph) -> np.ndarray:
    """Dinkelbach's method, from the same start as knncut's."""
    (difference, weight), side = incidence(graph.adjacency), knncut.cheeger(graph).labels
    member = cp.Variable(graph.n_vertices, boolean=True)
    size, cut = cp.sum(member), weight @ cp.abs(difference @ member)
    for _ in range(50):
        objective = cp.Minimize(cut - knncut.cut_value(graph, side) * size)
        program = cp.Problem(objective, [size >= 1, size <= graph.n_vertices // 2])
        if program.solve(cp.HIGHS, mip_rel_gap=0) > -1e-6:
            break
        side = member.value > 0.5
    return side


def _two_way(name: str, size: int, method: str) -> Heat:
    graph = _graph(name, size)[0]
    peers = {
        "tv": {"cvxpy (Clarabel)": partial(_plain_descent, graph.adjacency)},
        "exact": {"cvxpy (HiGHS)": partial(_plain_proof, graph)},
    }
    return Heat(
        lambda: knncut.cheeger(graph, method=method).labels,
        peers[method],
        partial(knncut.cut_value, graph),
    )


def _bound(name: str, size: int, certify: bool = False) -> Heat:
    """No library proves a bound. The baseline adds up eigenvalues, which Lanczos may overrate."""
    graph, n_clusters, _ = _graph(name, size)
    cut = partial(knncut.normalized_cut, graph, n_clusters=n_clusters)
    value = cut().solved_value

    def ours() -> float:
        if certify:
            return cut(certify=True, time_limit=BOUND_SECONDS).lower_bound
        return knncut.lower_bound(graph, "normalized", n_clusters, time_limit=BOUND_SECONDS)

    peers = {"SciPy (eigsh), unproven": lambda: _lanczos(graph.adjacency, n_clusters)[0].sum()}
    return Heat(ours, peers, lambda bound: bound / value)


def _eigengap(X: Any) -> np.ndarray:
    """k-means on as many eigenvectors as stand before the widest relative gap."""
    nearest = sparse.csr_array(kneighbors_graph(X, 10, n_jobs=-1))
    values, vectors = _lanczos(nearest + nearest.T, MAX_SCANNED + 1)
    count = 2 + np.diff(np.log(np.maximum(values[1:], 1e-6))).argmax()
    return KMeans(count, random_state=0).fit_predict(vectors[:, :count])


def _silhouette_scan(X: Any) -> np.ndarray:
    tried = (KMeans(count, random_state=0).fit_predict(X) for count in range(2, MAX_SCANNED + 1))
    return max(tried, key=partial(silhouette_score, X, sample_size=2000, random_state=0))


def _count(name: str, size: int, scan: bool = False) -> Heat:
    X, truth, _ = INPUTS[name](size)

    def ours() -> np.ndarray:
        if not scan:
            return knncut.cheeger(X, n_clusters="auto").labels
        found = knncut.scan(X, counts=range(2, MAX_SCANNED + 1))
        return found.cuts[found.best].labels

    peers = {
        "HDBSCAN": partial(HDBSCAN(20, copy=True, n_jobs=-1).fit_predict, X),
        "eigengap": partial(_eigengap, X),
    }
    if scan:
        peers = {"k-means and silhouettes": partial(_silhouette_scan, X)}
    return Heat(ours, peers, partial(adjusted_rand_score, truth))


def _races(
    call: str, heat: Callable[..., Heat], score: str, sizes: tuple[int, ...], *names: str
) -> list[Race]:
    return [Race(f"{call}: {name}", sizes, partial(heat, name), score) for name in names]


_total = partial(_variation, call=knncut.total_variation)
_power = partial(_variation, call=partial(knncut.total_variation, p=1.5), p=1.5)
_scaled = partial(_variation, call=knncut.gtv)
_tv, _exact = partial(_two_way, method="tv"), partial(_two_way, method="exact")
MANY, SOCIAL, EIGHT = "200 clusters in 3-D", "Social graph with hubs", "10 clusters in 8-D"

RACES = [
    *_races("`cut_value`", _value, "value", SIZES, MANY),
    *_races("`cut_value`, text labels", partial(_value, as_text=True), "value", SIZES, SOCIAL),
    *_races("`cut_value`, networkx", _networkx_value, "value", SMALLER, SOCIAL),
    *_races("`total_variation`", _total, "", SIZES, SOCIAL),
    *_races("`total_variation`, p = 1.5", _power, "", SIZES, SOCIAL),
    *_races("`gtv`", _scaled, "", SIZES, MANY),
    *_races("`spectral_embedding`", _embedding, "Σλ", SIZES, EIGHT),
    *_races("`spectral_embedding`", _embedding, "Σλ", SMALLER, "Noise in 20-D"),
    *_races("`spectral_embedding`", _embedding, "Σλ", SMALLER, "10 clusters in 2-D, k = 100"),
    *_races('`method="spectral"`', _spectral, "value", SIZES, "Box in 2-D", SOCIAL),
    *_races('`method="spectral"`', _spectral, "value", (1_000, 5_000), MANY),
    *_races('`method="spectral"`', _spectral, "value", SIZES[:2], "Thousands of components"),
    *_races('`method="spectral"`', _spectral, "value", SMALLER, "Sparse text, cosine"),
    *_races('`method="tv"`', _tv, "value", SMALLER, "Box in 2-D"),
    *_races('`method="tv"`', _tv, "value", SMALLER[:2], "Noise in 20-D"),
    *_races('`method="exact"`', _exact, "value", (30, 120, 300), "Box in 2-D, k = 6"),
    *_races("`lower_bound`", _bound, "of value", SMALLER, EIGHT),
    *_races("`certify=True`", partial(_bound, certify=True), "of value", SMALLER, "Box in 2-D"),
    *_races('`n_clusters="auto"`', _count, "ARI", SIZES[:2], MANY, "10 clusters in 50-D"),
    *_races("`scan`", partial(_count, scan=True), "ARI", SMALLER, EIGHT),
]
