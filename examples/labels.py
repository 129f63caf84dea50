"""Graph methods against `regression` and k-NN as the labels grow in number, as labels.png.

An argument sets the random draws that each point of a curve averages.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier

import knncut
from regression import FourierClassifier

n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 2
n_points, budgets = 3000, [4, 10, 30, 100, 300, 1000]
ks = [1, 3, 5, 9, 15, 23, 35, 55]
graph_models = [knncut.SeededCutClassifier(), knncut.PLaplaceClassifier()]
names = [type(model).__name__ for model in graph_models] + [
    "regression.FourierClassifier",
    "k-NN, best k",
]

figure, axes = plt.subplots(1, 2, figsize=(12, 4.6), layout="constrained")
for ax, noise, title in zip(axes, [0.1, 0.3], ["Moons apart", "Moons overlapping"], strict=True):
    errors = np.empty((n_draws, len(budgets), len(names) - 1 + len(ks)))
    for draw in range(n_draws):
        X, truth = make_moons(n_points, noise=noise, random_state=draw)
        graph = knncut.knn_graph(X)
        for step, budget in enumerate(budgets):
            known = np.concatenate([np.flatnonzero(truth == c)[: budget // 2] for c in (0, 1)])
            y = np.full(n_points, -1)
            y[known] = truth[known]
            # The graph methods see all the points, and the others only the labelled ones.
            guesses = [model.fit(graph, y).transduction_ for model in graph_models]
            guesses.append(FourierClassifier().fit(X[known], y[known]).predict(X))
            for k in ks:
                peer = KNeighborsClassifier(min(k, budget - 1)).fit(X[known], y[known])
                guesses.append(peer.predict(X))
            errors[draw, step] = [100 * np.mean((guess != truth)[y < 0]) for guess in guesses]

    means = errors.mean(axis=0).T
    curves = [*means[:3], means[3:].min(axis=0)]
    for name, curve, color in zip(names, curves, knncut.plot.colors(4), strict=False):
        ax.plot(budgets, curve, "o-", color=color, label=name, clip_on=False)
        print(f"{title:18} {name:29}", *(f"{error:5.1f}" for error in curve))
    ax.set(title=title, xscale="log", xlabel=f"labels among {n_points:,} points")
    ax.set(ylabel="errors on the rest, %", ylim=(0, None))
    ax.set_xticks(budgets, map(str, budgets))
    ax.spines[["top", "right"]].set_visible(False)
axes[0].legend(frameon=False)
figure.savefig("labels.png", dpi=90)
