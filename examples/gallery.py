"""Spectral clustering and three of knncut's ways to cluster, on six shapes, as gallery.png.

An argument sets the points in each shape.
"""

import sys
import time
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import knncut

n = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
rng = np.random.default_rng(0)
warnings.filterwarnings("ignore", "Graph is not fully connected")
warnings.filterwarnings("ignore", "The lowest cut found spends clusters on small clumps")


def spirals():
    arm, reach = rng.integers(3, size=n), np.sqrt(rng.uniform(0.04, 1, n))
    places = reach * np.exp(1j * (5 * reach + 2 * np.pi * arm / 3))
    return np.column_stack([places.real, places.imag]) + rng.normal(0, 0.045, (n, 2)), arm


def stripes():
    stripe = rng.integers(3, size=n)
    return np.column_stack([rng.uniform(0, 16, n), 5.4 * stripe + rng.normal(size=n)]), stripe


uneven = [n * 7 // 10, n // 5, n // 10]
grid = np.indices((3, 3)).reshape(2, -1).T
shapes = {
    "moons": make_moons(n, noise=0.1, random_state=0),
    "rings": make_circles(n, noise=0.09, factor=0.5, random_state=0),
    "spirals": spirals(),
    "stripes": stripes(),
    "uneven": make_blobs(
        uneven, centers=[[0, 0], [6, 2], [3, 6]], cluster_std=[1.6, 0.9, 0.6], random_state=0
    ),
    "nine blobs": make_blobs(n, centers=grid, cluster_std=0.2, random_state=0),
}


def spectral(X, n_clusters):
    model = SpectralClustering(n_clusters, affinity="nearest_neighbors", random_state=0)
    return model.fit_predict(X)


methods = {
    "scikit-learn\nspectral": spectral,
    'knncut.cheeger\nmethod="tv"': lambda X, n: knncut.cheeger(X, n_clusters=n, method="tv").labels,
    "knncut.cheeger": lambda X, n: knncut.cheeger(X, n_clusters=n).labels,
    "knncut.cluster": lambda X, n: knncut.cluster(X, n).labels,
}

figure, rows = plt.subplots(len(methods), 6, figsize=(16, 8), layout="constrained")
for row, (name, method) in zip(rows, methods.items(), strict=True):
    method(shapes["moons"][0], 2)  # Keep imports out of the times.
    row[0].text(-0.1, 0.5, name, size=15, ha="right", va="center", transform=row[0].transAxes)
    for ax, (shape, (X, truth)) in zip(row, shapes.items(), strict=True):
        start = time.perf_counter()
        labels = method(X, truth.max() + 1)
        milliseconds = 1000 * (time.perf_counter() - start)
        score = f"ARI {adjusted_rand_score(truth, labels):.2f}   {milliseconds:,.0f} ms"
        print(f"{name.split()[-1]:15} {shape:11} {score}")

        # Each cluster takes a colour by its rank along the true labels, so the rows compare.
        rank = (np.bincount(labels, truth) / np.bincount(labels)).argsort().argsort()
        ax.scatter(*X.T, c=knncut.plot.colors(len(rank))[rank[labels]], s=5, linewidths=0)
        ax.set_title(score, size=12)
        ax.set_axis_off()
figure.savefig("gallery.png", dpi=100)
