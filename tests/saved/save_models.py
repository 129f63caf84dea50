"""Saves objects of the installed release, with what they answer, for later releases to open.

Run ``python tests/saved/save_models.py FILE`` on a release, and keep FILE beside this script.
"""

import io
import lzma
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist

import knncut
from regression import FourierClassifier, TorusRegressor

ATTRIBUTES = {
    "Graph": "n_rows n_vertices n_edges n_components nodes k radius dim intrinsic_dim metric period"
    " weights mutual neighbors adjacency mass vertex_of_row",
    "Cut": "labels value graph objective method fragments min_size solved_value relaxed history"
    " lower_bound gap optimal sizes n_clusters outliers",
    "Scan": "best verdict counts values evidence stability cuts reason",
    "Hierarchy": "finest linkage levels",
    "Outliers": "score usual threshold is_noise",
}
FITTED = (
    "labels_ n_clusters_ value_ confidence_ cut_ graph_ n_features_in_ feature_names_in_ classes_"
    " transduction_ label_distributions_ function_ std_ tau_ lam_ components_ coef_ k_ omega_"
)
METHODS = ("predict", "predict_proba", "predict_confidence")


def plain(value):
    """The documented attributes of an object, in types that every release can read."""
    if hasattr(value, "get_params") or type(value).__name__ in ATTRIBUTES:
        names = ATTRIBUTES.get(type(value).__name__, FITTED).split()
        return {name: plain(getattr(value, name)) for name in names if hasattr(value, name)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if sparse.issparse(value):
        return np.column_stack(sparse.find(value))
    return value


def as_given(queries):
    """Queries are stored as arrays, or as (array, names of columns) for a data frame."""
    return pd.DataFrame(queries[0], columns=queries[1]) if isinstance(queries, tuple) else queries


def objects():
    """Names, objects, and queries for those that predict."""
    rng = np.random.default_rng(0)
    centers = np.array([[0, 0], [3.5, 0], [40, 0], [40, 30]])
    blob = np.repeat([0, 1, 2, 3], [24, 22, 14, 5])
    X = (centers[blob] + rng.normal(size=(len(blob), 2))).round(2)
    X, blob = np.vstack([X, X[:4]]), np.append(blob, blob[:4])
    new = np.vstack([X[:3], centers + 0.1, [[1.7, 0]], X[::9] + 0.3])
    y = np.where((np.arange(len(X)) % 3 > 0) & (blob < 3), blob, -1)
    lift = rng.normal(size=(2, 24)).round(1) * (rng.random((2, 24)) < 0.5)
    network = nx.relabel_nodes(nx.barbell_graph(25, 1), {0: "first", 1: (1, 2)})
    network.add_node("alone")

    graphs = {
        "k-NN": knncut.knn_graph(X, 4),
        "binary mutual": knncut.knn_graph(X, 6, weights="binary", mutual=True),
        "periodic": knncut.knn_graph(X, 4, period=np.array([50, np.inf])),
        "cosine": knncut.knn_graph(X, 4, metric="cosine"),
        "epsilon": knncut.epsilon_graph(X, 1.5),
        "supplied": knncut.Graph(network),
        "matrix": knncut.Graph(knncut.knn_graph(X, 4).adjacency),
    }
    for name, graph in graphs.items():
        yield f"graph, {name}", graph, None
        yield f"cut, {name}", knncut.balanced_cut(graph, effort="fast"), None
    joined = knncut.knn_graph(X[:46], 6)
    yield "cut, spectral", knncut.cheeger(joined, method="spectral"), None
    yield "cut, certified", knncut.cheeger(joined, certify=True, time_limit=1), None
    yield "cut, tv", knncut.cheeger(joined, method="tv", min_size=5), None
    yield "scan, points", knncut.scan(X, 6, counts=[1, 2, 3]), None
    yield "scan, supplied", knncut.scan(network, counts=[2, 3]), None
    yield "cut, with noise", knncut.cluster(X, 3, noise=0.1, balance=2), None
    yield "hierarchy, points", knncut.hierarchy(X), None
    yield "hierarchy, supplied", knncut.hierarchy(network), None
    clumped = rng.random((40, 2)).repeat(3, axis=0) + rng.normal(0, 1e-7, (120, 2))
    yield "cut, of clumps", knncut.cluster(clumped, 2), None

    names = ["east", "north"]
    inputs = {
        "points": (X, new, {"n_neighbors": 4}),
        "frame": (as_given((X, names)), (new, names), {"weights": "binary"}),
        "sparse": (sparse.csr_array(X @ lift), new @ lift, {"metric": "cosine"}),
        "wide": (X @ lift, new @ lift, {"n_neighbors": "theory"}),
        "cityblock": (X, new, {"metric": "cityblock"}),
        "similarities": (
            np.exp(-(cdist(X, X) ** 2)).round(2),
            np.exp(-(cdist(new, X) ** 2)).round(2),
            {"affinity": "precomputed"},
        ),
        "distances": (
            cdist(X, X),
            cdist(new, X),
            {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 5},
        ),
        "graph": (graphs["k-NN"], None, {"weights": "gaussian"}),
    }
    kinds = {
        "clustering": (knncut.CutClustering, {"n_clusters": 3}, inputs),
        "seeded": (knncut.SeededCutClassifier, {}, inputs),
        "tv": (knncut.TVClassifier, {}, ["points", "sparse", "distances", "graph"]),
        "p-Laplace": (knncut.PLaplaceClassifier, {}, ["points", "sparse", "similarities", "graph"]),
        "gaussian": (knncut.BayesianGraphClassifier, {}, ["points", "sparse", "distances"]),
        "probit": (knncut.BayesianGraphClassifier, {"noise": "probit"}, ["points", "graph"]),
    }
    for kind, (estimator, parameters, routes) in kinds.items():
        for route in routes:
            data, queries, options = inputs[route]
            yield f"{kind}, {route}", estimator(**parameters, **options).fit(data, y), queries
    yield "clustering, network", knncut.CutClustering("auto").fit(network), None
    yield "clustering, noise", knncut.CutClustering(3, noise=True).fit(X), new
    table = pd.DataFrame({"east": X[:, 0], "north": X[:, 1], "kind": pd.Categorical(blob % 2)})
    queries = table[::7].to_numpy(object), list(table)
    yield "clustering, categories", knncut.CutClustering(3).fit(table), queries
    yield "seeded, network", knncut.SeededCutClassifier().fit(network, {2: "a", 40: "b"}), None
    yield "tv, unfitted", knncut.TVClassifier(lam=0.1), None
    yield "clustering, unfitted", knncut.CutClustering(4), None

    def rows(n_rows, n_columns):
        points = rng.random((n_rows, n_columns)).round(3)
        return points, 1 * (rng.random(n_rows) < points[:, 0])

    for basis, shape in {"auto": (1500, 2), "cross": (80, 4), "kernel": (60, 4)}.items():
        model = FourierClassifier(basis=basis).fit(*rows(*shape))
        yield f"regression, {basis}", model, rows(12, shape[1])[0]
    points = rows(200, 2)[0]
    yield "regression, separable", FourierClassifier().fit(points, points[:, 0] > 0.5), points[:9]
    yield "regression, torus", TorusRegressor().fit(points, np.sin(6 * points[:, 0])), points[:9]
    for name, domain in {"grid stream": [[0, 1]], "kept stream": None}.items():
        model = FourierClassifier(domain=domain).partial_fit(*rows(150, 1), classes=[0, 1])
        yield f"regression, {name}", model, rows(12, 1)[0]


def record(thing, queries):
    """The object's files, written after use so that they hold what it cached, and its answers."""
    methods = [name for name in METHODS if queries is not None and hasattr(thing, name)]
    answers = {name: getattr(thing, name)(as_given(queries)) for name in methods}
    entry = {"attributes": plain(thing), "queries": queries, "answers": answers}
    joblib.dump(thing, dumped := io.BytesIO())
    entry["files"] = {"pickle": pickle.dumps(thing), "joblib": dumped.getvalue()}
    if isinstance(thing, knncut.Graph):
        with tempfile.TemporaryDirectory() as folder:
            thing.save(path := Path(folder, "graph.knng"))
            entry["files"]["knng"] = path.read_bytes()
    return entry


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    saved = {name: record(thing, queries) for name, thing, queries in objects()}
    Path(sys.argv[1]).write_bytes(lzma.compress(pickle.dumps(saved)))
