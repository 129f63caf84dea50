"""One sample, cut at its neck by a k-NN graph and in its valley by an ε-graph.

In the limit, a k-NN graph weighs a boundary by ρ^(1 - 1/d) and an ε-graph by ρ², where ρ is the
density. This draws each graph's cut, and what each limit predicts, as neck_and_valley.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import knncut

SIDES, CUT = np.array(["#0072b2", "#e69f00"]), "#d1103a"

strip = knncut.datasets.neck_and_valley()
X = strip.sample(6000, random_state=0)
graphs = {
    "k-NN graph": (knncut.knn_graph(X, 30, weights="binary"), 0.5, "√ρ"),
    "ε-graph": (knncut.epsilon_graph(X, 0.07), 2, "ρ²"),
}

# The limit's value of each upright cut: its weighted length over the smaller side's mass.
x, y = np.linspace(-1.495, 1.495, 300), np.linspace(-0.499, 0.499, 500)
density = strip.density(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(len(y), -1)
left = np.cumsum(density.sum(axis=0))[:-1] / density.sum()

figure, axes = plt.subplots(
    2, 2, figsize=(12, 4.6), sharex=True, sharey="row", layout="constrained"
)
for (top, bottom), (name, (graph, power, weight)) in zip(axes.T, graphs.items(), strict=True):
    value = (density**power).sum(axis=0)[:-1] / np.minimum(left, 1 - left)
    predicted, labels = x[value.argmin()], knncut.cheeger(graph).labels
    is_right = labels != labels[X[:, 0].argmin()]
    found = np.quantile(X[:, 0], 1 - is_right.mean())
    print(f"The {name} cuts at x = {found:.2f}, and its limit at x = {predicted:.2f}.")

    top.scatter(*X.T, c=SIDES[1 * is_right], s=3, linewidths=0)
    top.set_title(f"The {name} cuts the {'neck' if found < 0 else 'valley'}", size=14)
    top.set_axis_off()
    bottom.plot(x[:-1], value / value.min(), color="k")
    bottom.set(ylim=(0, 4), xlabel="place of the cut")
    bottom.set_title(f"Its limit weighs a boundary by {weight}")
    bottom.spines[["top", "right"]].set_visible(False)
    for ax in (top, bottom):
        ax.axvline(predicted, color=CUT, linestyle="--")
axes[1, 0].set_ylabel("Cheeger value / least")
figure.savefig("neck_and_valley.png", dpi=100)
