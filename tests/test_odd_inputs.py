"""What every result must satisfy, on seeded random and degenerate graphs and points.

After changing a kernel, run more seeds with its indices checked:

    NUMBA_BOUNDSCHECK=1 KNNCUT_SEEDS=0:1000 pytest tests/test_odd_inputs.py
"""

import os

import networkx as nx
import numpy as np
import pytest
from oracles import OBJECTIVES, brute_force, same_partition, slow_values
from scipy import sparse
from scipy.spatial.distance import cdist

import knncut
from knncut.graph.kernels import label_components

SEEDS = range(*map(int, os.environ.get("KNNCUT_SEEDS", "0:20").split(":")))

pytestmark = pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")

SHAPES = {
    "star": lambda n, seed: nx.star_graph(n - 1),
    "path": lambda n, seed: nx.path_graph(n),
    "cycle": lambda n, seed: nx.cycle_graph(n),
    "clique": lambda n, seed: nx.complete_graph(min(n, 80)),
    "no edges": lambda n, seed: nx.empty_graph(n),
    "pairs": lambda n, seed: nx.caveman_graph(1 + n // 2, 2),
    "bipartite": lambda n, seed: nx.complete_bipartite_graph(2, n),
    "lollipop": lambda n, seed: nx.lollipop_graph(min(n, 30), n),
    "grid": lambda n, seed: nx.grid_2d_graph(2 + int(n**0.5), int(n**0.5)),
    "hubs": lambda n, seed: nx.barabasi_albert_graph(n + 2, 1 + seed % 2, seed),
    "sparse": lambda n, seed: nx.gnm_random_graph(n, n, seed),
    "random": lambda n, seed: nx.gnm_random_graph(n, 4 * n, seed),
}
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "tied": lambda rng, n: rng.integers(1, 3, n),
    "uneven": lambda rng, n: rng.lognormal(size=n),
    "extreme": lambda rng, n: 10.0 ** rng.uniform(-12, 12, n),
    "two extremes": lambda rng, n: rng.choice([1e-12, 1e12], n),
    "tiny": lambda rng, n: 1e-100 * rng.uniform(1, 2, n),
    "huge": lambda rng, n: 1e100 * rng.uniform(1, 2, n),
}
CLOUDS = {
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "lattice": lambda rng, n, d: rng.integers(0, 2 + int(n ** (1 / d)), (n, d)),
    "line": lambda rng, n, d: np.outer(rng.permutation(n), np.ones(d)),
    "copies": lambda rng, n, d: rng.normal(size=(n, d))[rng.zipf(1.3, n) % n],
    "clumps": lambda rng, n, d: rng.normal(size=(n, d)) + 100 * (rng.zipf(1.5, (n, 1)) % 40),
    "simplex": lambda rng, n, d: np.eye(d)[rng.integers(d, size=n)],
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
    "far off": lambda rng, n, d: (1e4 + rng.normal(size=(n, d))).astype(np.float32),
}


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def odd_size(rng, most):
    return int(np.exp(rng.uniform(np.log(2), np.log(most))))


def odd_points(rng, most):
    n_columns = pick(rng, [1, 2, 3, 8, 9, 17, 70])
    return pick(rng, CLOUDS.values())(rng, odd_size(rng, most), n_columns)


def odd_graph(rng, most):
    """A graph of odd points, or of one or more odd shapes, perhaps with isolated vertices."""
    if rng.random() < 0.35 and len(np.unique(X := odd_points(rng, most), axis=0)) > 1:
        weights, mutual = pick(rng, ["gaussian", "binary"]), rng.random() < 0.2
        return knncut.knn_graph(X, pick(rng, [1, 2, 5, 10]), weights=weights, mutual=mutual)
    shapes = [pick(rng, SHAPES.values()) for _ in range(pick(rng, [1, 1, 1, 2, 4]))]
    parts = [shape(odd_size(rng, most), int(rng.integers(99))) for shape in shapes]
    parts += [nx.empty_graph(3)] * (rng.random() < 0.2)
    upper = sparse.triu(sparse.block_diag(list(map(nx.to_scipy_sparse_array, parts))), 1)
    upper.data = pick(rng, WEIGHTS.values())(rng, upper.nnz).astype(float)
    order = rng.permutation(upper.shape[0])
    return knncut.Graph(sparse.csr_array(upper + upper.T)[order][:, order])


def odd_options(rng, graph, method):
    n = graph.n_vertices
    n_clusters = 2 if method == "exact" else min(n, pick(rng, [2, 2, 3, 7, 30, 150]))
    options = {"method": method, "objective": pick(rng, OBJECTIVES), "n_clusters": n_clusters}
    options["min_size"] = pick(rng, [None, None, 1, 1 + n // n_clusters // 2, n // n_clusters])
    if method == "multilevel":
        options["effort"] = pick(rng, ["fast", "standard", "thorough"])
    if rng.random() < 0.3:
        start = rng.permutation(n) % n_clusters
        start[1:][rng.random(n - 1) < pick(rng, [0, 0, 0.5, 1])] = -1
        options["init"] = start[graph.vertex_of_row]
    return options


def slow_value(graph, labels, objective):
    on_vertices = np.empty(graph.n_vertices, dtype=int)
    on_vertices[graph.vertex_of_row] = labels
    assert np.array_equal(on_vertices[graph.vertex_of_row], labels), "copies were parted"
    kept = on_vertices >= 0
    weights = graph.adjacency[kept][:, kept]
    return slow_values(weights, on_vertices[kept], objective, graph.mass[kept])[0]


def checked_cut(graph, options):
    cut, objective = knncut.balanced_cut(graph, **options), options["objective"]
    assert len(cut.sizes) == options["n_clusters"]
    assert cut.sizes.min() >= (options["min_size"] or 1)
    assert np.all(np.diff(cut.sizes) <= 0)
    assert np.array_equal(cut.labels < 0, cut.fragments & (graph.dim is None))
    assert cut.value == pytest.approx(slow_value(graph, cut.labels, objective), rel=1e-9, abs=0)
    start = options.get("init", np.array([-1]))
    if start.min() >= 0 and np.bincount(start).min() >= cut.min_size and not cut.fragments.any():
        assert cut.value <= slow_value(graph, start, objective) * (1 + 1e-9)
    return cut


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="indices are not checked")
def test_an_index_out_of_bounds_is_noticed():
    indptr, indices, component = np.array([0, 1]), np.array([1]), np.full(2, -1)
    with pytest.raises(IndexError):
        label_components(indptr, indices, component[:1], np.empty(9, dtype=int))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cut_is_valid_and_the_same_on_any_threads(seed):
    rng = np.random.default_rng([1, seed])
    graph = odd_graph(rng, 500)
    options = odd_options(rng, graph, "multilevel")
    labels = checked_cut(graph, options | {"n_jobs": 2}).labels
    assert np.array_equal(knncut.balanced_cut(graph, **options, n_jobs=1).labels, labels)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_relaxation_gives_a_valid_cut(seed):
    rng, method = np.random.default_rng([2, seed]), "spectral" if seed % 5 else "tv"
    graph = odd_graph(rng, 1000 if method == "spectral" else 30)
    checked_cut(graph, odd_options(rng, graph, method))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_optimum_lies_between_the_bound_and_the_cut(seed):
    rng = np.random.default_rng([3, seed])
    graph = next(graph for _ in range(99) if (graph := odd_graph(rng, 12)).n_vertices <= 12)
    options = odd_options(rng, graph, "exact") | {"min_size": 1}
    best = brute_force(graph.adjacency, options["objective"], copies=graph.mass)
    assert knncut.lower_bound(graph, options["objective"], time_limit=0.05) <= best
    cut = checked_cut(graph, options)
    assert (cut.lower_bound or 0) <= best * (1 + 1e-9)
    assert not cut.optimal or cut.value <= best * (1 + 1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_edges_join_the_nearest_points(seed):
    rng = np.random.default_rng([4, seed])
    X = odd_points(rng, 1500)
    points = X[np.sort(np.unique(X, axis=0, return_index=True)[1])].astype(float)
    if len(points) == 1:
        return
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    k = min(len(points) - 1, pick(rng, [1, 2, 10, 33, 100]))
    reach = np.sort(distances)[:, k - 1, None]
    given = sparse.csr_array(X) if rng.random() < 0.25 else X
    joined = knncut.knn_graph(given, k, weights="binary").adjacency.toarray() > 0
    is_near = distances <= reach * (1 + 1e-6)
    assert joined[distances < reach * (1 - 1e-6)].all()
    assert (joined & is_near).sum(axis=1).min() >= k
    assert (is_near | is_near.T)[joined].all()
    radius = np.median(reach) * 1.0001
    is_clear = abs(distances - radius) > 1e-6 * radius
    within = knncut.epsilon_graph(given, radius).adjacency.toarray() > 0
    assert np.array_equal(within[is_clear], distances[is_clear] < radius)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_the_rows_does_not_matter(seed):
    rng = np.random.default_rng([5, seed])
    X = odd_points(rng, 3000)
    recipe = pick(rng, [{}, {"neighbors": "approximate"}, {"metric": "cosine"}, {"mutual": True}])
    X = X[X.any(axis=1)]
    if len(X) < 2 or (whole := knncut.knn_graph(X, 6, **recipe)).n_vertices < 3:
        return
    order = rng.permutation(len(X))
    model = knncut.CutClustering(3, n_neighbors=6, **recipe).fit(X[order])
    assert same_partition(knncut.cluster(whole, 3).labels[order], model.labels_)
    assert np.array_equal(model.predict(X[order]), model.labels_)
    assert set(model.predict(X[:50] * 1.01 + 0.1)) <= {0, 1, 2}


@pytest.mark.parametrize("seed", SEEDS)
def test_labels_spread_to_their_components_and_no_further(seed):
    rng = np.random.default_rng([6, seed])
    graph = odd_graph(rng, 600)
    n_classes = min(graph.n_vertices, pick(rng, [2, 2, 3, 9]))
    n_given = min(graph.n_vertices, n_classes * pick(rng, [1, 3, 1000]))
    y = np.full(graph.n_vertices, -1)
    y[rng.permutation(len(y))[:n_given]] = np.arange(n_given) % n_classes
    model = pick(
        rng,
        [
            knncut.SeededCutClassifier(objective=pick(rng, OBJECTIVES)),
            knncut.PLaplaceClassifier(p=pick(rng, [1.5, 2, 4])),
            knncut.BayesianGraphClassifier(noise=pick(rng, ["gaussian", "probit"])),
            knncut.TVClassifier(),
        ],
    )
    try:
        model.fit(graph, y[graph.vertex_of_row])
    except ValueError as error:
        # The Bayesian prior squares the range of the weights, and says when that is too wide.
        if "ill-conditioned" not in str(error) or abs(np.log10(graph.adjacency.data)).max() < 9:
            raise
        return
    component = sparse.csgraph.connected_components(graph.adjacency)[1]
    is_reached = np.isin(component, component[y >= 0]) | (graph.dim is not None)
    assert np.array_equal(model.transduction_ >= 0, is_reached[graph.vertex_of_row])
    assert model.label_distributions_.min() >= 0
    assert model.label_distributions_.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_number_of_clusters_is_always_chosen(seed):
    graph = odd_graph(np.random.default_rng([7, seed]), 300)
    cut = knncut.balanced_cut(graph, n_clusters="auto")
    assert cut.sizes.min() >= 1
    if cut.n_clusters > 1:
        expected = slow_value(graph, cut.labels, cut.objective)
        assert cut.value == pytest.approx(expected, rel=1e-9, abs=0)
