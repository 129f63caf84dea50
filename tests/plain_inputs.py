"""Seeded generators of inputs whose clusters are beyond dispute, and of inputs that have none.

Each takes a NumPy generator, and returns the data and each row's class; -1 may go anywhere.
"""

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import make_circles, make_moons
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

from knncut import Graph


def is_recovered(classes, labels):
    """Whether the rows that have a class are in as many clusters, nearly all in the right one."""
    classes, labels = classes[classes >= 0], labels[classes >= 0]
    if len(np.unique(labels[labels >= 0])) != classes.max() + 1:
        return False
    return not classes.any() or adjusted_rand_score(classes, labels) >= 0.95


def _counts(rng, least, most, size=None):
    """Whole numbers that are as likely to be in one octave as in another."""
    return np.rint(least * (most / least) ** rng.random(size)).astype(int)


def _columns(rng):
    return rng.choice([1, 2, 2, 3, 5, 12, 40, 100])


def _classes(sizes):
    return np.arange(len(sizes)).repeat(sizes)


def _places(rng, count, n_columns, gap):
    """Random places whose surroundings, of unit variance, are at least `gap` apart."""
    gap += 4 * np.sqrt(n_columns) * (n_columns > 3)
    if n_columns == 1:
        return rng.permutation(rng.uniform(gap, 2 * gap, count).cumsum())[:, None]
    places = rng.random((1, n_columns))
    for _ in range(count - 1):
        offers = rng.random((30, n_columns))
        room = np.linalg.norm(offers[:, None] - places, axis=2).min(axis=1)
        places = np.vstack([places, offers[room.argmax()]])
    return places * gap / pdist(places).min()


def _groups(rng, sizes, n_columns, gap):
    classes = _classes(sizes)
    noise = rng.standard_normal((len(classes), n_columns))
    return noise + _places(rng, len(sizes), n_columns, gap)[classes], classes


def remote_groups(rng):
    return _groups(rng, _counts(rng, 8, 500, _counts(rng, 2, 30)), _columns(rng), 22)


def touching_groups(rng):
    sizes = rng.integers(150, 350, _counts(rng, 2, 15))
    return _groups(rng, sizes, rng.integers(2, 4), rng.uniform(6.5, 8))


def giant_and_satellites(rng):
    sizes = [_counts(rng, 600, 8000), *_counts(rng, 8, 60, _counts(rng, 1, 20))]
    return _groups(rng, sizes, rng.choice([2, 3, 8, 64]), 35)


def a_handful_of_rows(rng):
    return _groups(rng, rng.integers(4, 9, rng.integers(2, 6)), _columns(rng), 45)


def remote_piles(rng):
    X, classes = _groups(rng, _counts(rng, 30, 800, rng.integers(2, 9)), _columns(rng), 22)
    is_pile = rng.permutation(classes.max() + 1) <= rng.integers(classes.max() + 1)
    return np.where(is_pile[classes, None], X[classes.searchsorted(classes)], X), classes


def a_pile_within(rng):
    X, classes = _groups(rng, _counts(rng, 80, 600, rng.integers(2, 6)), _columns(rng), 22)
    pile = np.median(X[classes == 1], axis=0, keepdims=True).repeat(_counts(rng, 20, 4000), axis=0)
    return np.vstack([X, pile]), np.append(classes, np.ones(len(pile), int))


def rounded_groups(rng):
    X, classes = _groups(rng, _counts(rng, 80, 1500, rng.integers(2, 7)), rng.integers(1, 5), 22)
    return np.rint(X * rng.choice([1, 1, 2])), classes


def scattered_outliers(rng):
    X, classes = _groups(rng, _counts(rng, 120, 600, rng.integers(2, 7)), rng.integers(2, 9), 12)
    outliers = rng.normal(X.mean(axis=0), X.std() + 6, (_counts(rng, 2, len(X) / 35), X.shape[1]))
    return np.vstack([X, outliers]), np.append(classes, np.full(len(outliers), -1))


def unequal_spreads(rng):
    sizes, n_columns = _counts(rng, 60, 600, rng.integers(2, 7)), rng.choice([2, 3, 10, 30])
    classes, spreads = _classes(sizes), 10 ** rng.uniform(-1.3, 0, len(sizes))
    noise = rng.standard_normal((len(classes), n_columns)) * spreads[classes, None]
    return noise + _places(rng, len(sizes), n_columns, 12)[classes], classes


def heavy_tails(rng):
    sizes, n_columns = _counts(rng, 100, 800, rng.integers(2, 7)), rng.choice([2, 3, 6, 20])
    noise = rng.standard_t(4, (sum(sizes), n_columns))
    return noise + _places(rng, len(sizes), n_columns, 25)[_classes(sizes)], _classes(sizes)


def parallel_cigars(rng):
    classes = _classes(_counts(rng, 200, 800, rng.integers(2, 6)))
    X = rng.standard_normal((len(classes), rng.integers(2, 5)))
    X[:, 0] *= rng.uniform(3, 8)
    X[:, 1] += rng.uniform(10, 14) * classes
    return X, classes


def boxes(rng):
    sizes, n_columns = _counts(rng, 100, 1500, rng.integers(2, 7)), rng.integers(2, 4)
    noise = rng.uniform(-1, 1, (sum(sizes), n_columns))
    return noise + _places(rng, len(sizes), n_columns, 5)[_classes(sizes)], _classes(sizes)


def moons_and_rings(rng):
    n_rows, seed = int(_counts(rng, 120, 3000)), rng.integers(2**31)
    if rng.random() < 0.5:
        return make_moons(n_rows, noise=rng.uniform(0.02, 0.07), random_state=seed)
    return make_circles(n_rows, noise=rng.uniform(0.02, 0.05), factor=0.35, random_state=seed)


def spiral_arms(rng):
    n_arms, n_rows = rng.integers(2, 4), _counts(rng, 200, 2000)
    classes, radius = (
        _classes([n_rows] * n_arms),
        np.tile(np.linspace(1, 12, n_rows) ** 0.5, n_arms),
    )
    turned = radius * np.exp(2j * (radius + np.pi * classes / n_arms))
    return rng.normal([turned.real, turned.imag], rng.uniform(0.02, 0.05)).T, classes


def topics(rng):
    """Documents draw half their words from a common law, and half from their topic's."""
    classes, law = _classes(_counts(rng, 60, 300, rng.integers(2, 9))), 1 / np.arange(5, 305)
    words = rng.choice(len(law), (len(classes), 60), p=law / law.sum())
    words[:, ::2] += len(law) * (1 + classes[:, None])
    counts = sparse.csr_array((np.ones(words.size), (np.arange(words.size) // 60, words.ravel())))
    return TfidfTransformer().fit_transform(counts), classes


def noisy_bits(rng):
    classes = _classes(_counts(rng, 50, 500, rng.integers(2, 8)))
    patterns = rng.random((classes.max() + 1, 80)) < 0.5
    return patterns[classes] ^ (rng.random((len(classes), 80)) < rng.uniform(0.04, 0.12)), classes


def _network(rng, chances):
    upper = np.triu(rng.random(chances.shape) < chances, 1)
    return Graph(sparse.csr_array(upper | upper.T))


def _blocks(rng, sizes, inner_degree, outer_degree, activity=1.0):
    classes = _classes(sizes)
    inner = (classes[:, None] == classes) * inner_degree / np.asarray(sizes)[classes]
    return _network(
        rng, np.outer(activity, activity) * (inner + outer_degree / len(classes))
    ), classes


def even_blocks(rng):
    return _blocks(rng, [_counts(rng, 25, 150)] * _counts(rng, 2, 20), 16, rng.uniform(0, 4))


def a_block_and_small_ones(rng):
    sizes = [_counts(rng, 300, 1500), *_counts(rng, 25, 120, rng.integers(1, 7))]
    return _blocks(rng, sizes, 16, rng.choice([0, rng.random()]))


def blocks_with_hubs(rng):
    sizes = _counts(rng, 80, 300, rng.integers(2, 9))
    return _blocks(rng, sizes, 14, rng.uniform(0.3, 2), 0.7 + rng.pareto(2.5, sum(sizes)))


def linked_cliques(rng):
    """They make a random tree, with one edge between neighbours."""
    count = _counts(rng, 2, 80)
    sizes = _counts(rng, 5, 12 if count > 6 else 80, count)
    graph, starts = nx.disjoint_union_all(map(nx.complete_graph, sizes)), sizes.cumsum() - sizes
    for clique in range(1, count):
        other = max(0, clique - rng.integers(1, 3))
        graph.add_edge(int(starts[clique]), int(starts[other] + rng.integers(sizes[other])))
    return Graph(graph), _classes(sizes)


def weighted_blocks(rng):
    """Every pair is joined, and only the weights tell the blocks."""
    classes = _classes(rng.integers(10, 45, _counts(rng, 2, 14)))
    means = np.where(classes[:, None] == classes, 1, rng.uniform(0.05, 0.6))
    weights = np.triu(means * rng.uniform(0.85, 1.15, means.shape), 1)
    return Graph(weights + weights.T), classes


def one_cloud(rng):
    shape = _counts(rng, 80, 4000), _columns(rng)
    X = rng.choice([rng.standard_normal, rng.random, rng.standard_exponential])(shape)
    return X * 3 ** rng.random(shape[1]), np.zeros(len(X), int)


def one_odd_cloud(rng):
    """A sphere, a skewed or heavy-tailed cloud, a rounded one, or a flat one in many columns."""
    X = rng.standard_normal((_counts(rng, 200, 3000), rng.choice([2, 3, 5, 10])))
    forms = [X / np.linalg.norm(X, axis=1, keepdims=True), np.exp(X / 2), np.rint(2 * X)]
    forms += [
        rng.standard_t(4, X.shape),
        X @ np.linalg.qr(rng.standard_normal((40, 40)))[0][: X.shape[1]],
    ]
    return forms[rng.integers(len(forms))], np.zeros(len(X), int)


def one_random_network(rng):
    n_vertices, degree, seed = (
        int(_counts(rng, 150, 3000)),
        int(_counts(rng, 6, 30)),
        rng.integers(999),
    )
    activity = (0.5 + rng.pareto(2.5, n_vertices)) / 1.2 if seed % 2 else np.ones(n_vertices)
    if seed % 3 == 0:
        graph = Graph(nx.barabasi_albert_graph(n_vertices, degree // 2, int(seed)))
    else:
        graph = _network(rng, np.outer(activity, activity) * degree / n_vertices)
    return graph, np.zeros(n_vertices, int)


CLUSTERED = (
    *(remote_groups, touching_groups, giant_and_satellites, a_handful_of_rows, remote_piles),
    *(a_pile_within, rounded_groups, scattered_outliers, unequal_spreads, heavy_tails),
    *(parallel_cigars, boxes, moons_and_rings, spiral_arms, topics, noisy_bits),
    *(even_blocks, a_block_and_small_ones, blocks_with_hubs, linked_cliques, weighted_blocks),
)
FEATURELESS = (one_cloud, one_odd_cloud, one_random_network)
