"""Clusters handwritten digits without being told that there are ten, as digits.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import knncut

X, digit = load_digits(return_X_y=True)
found = knncut.scan(X, counts=range(1, 17))
cut = found.cuts[found.best]
spectral = SpectralClustering(10, affinity="nearest_neighbors", random_state=0).fit_predict(X)

print(found)
for name, labels in {"knncut": cut.labels, "spectral, told 10": spectral}.items():
    value = knncut.cut_value(cut.graph, labels)
    print(f"{name}: value {value:.4f}, ARI {adjusted_rand_score(digit, labels):.3f}")

figure, axes = plt.subplot_mosaic(
    "ac;bc", figsize=(13, 6), layout="constrained", width_ratios=[2, 3]
)
knncut.plot.scan(found, ax=axes["a"])
knncut.plot.scan(found, "stability", ax=axes["b"])
places = knncut.plot.layout(cut.graph, X)
knncut.plot.clusters(cut, places, ax=axes["c"])
for cluster in range(cut.n_clusters):
    members = cut.labels == cluster
    x, y = np.median(places[members], axis=0) + 0.02 * np.ptp(places, axis=0)
    side = 0.06 * np.ptp(places[:, 1])
    inset = axes["c"].inset_axes([x, y, side, side], transform=axes["c"].transData)
    inset.imshow(X[members].mean(axis=0).reshape(8, 8), cmap="gray_r", interpolation="bicubic")
    inset.set(xticks=[], yticks=[])
figure.savefig("digits.png", dpi=100)
