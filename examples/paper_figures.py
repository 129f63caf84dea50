"""Redraws Figures 1 to 5 of García Trillos's paper on k-NN graphs, as paper_figures.png."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

import knncut

INK, EDGE, CUT, SIDES = "#22303c", "#9aa7b1", "#d1103a", np.array(["#0072b2", "#e69f00"])

dumbbell = knncut.datasets.dumbbell()
X = dumbbell.sample(120, random_state=1)
graph = knncut.knn_graph(X, 6, weights="binary")
labels = knncut.cheeger(graph).labels
limit = knncut.continuum.cheeger(dumbbell)
# The least radius that connects the points is the longest edge of their spanning tree.
radius = 1.0001 * minimum_spanning_tree(squareform(pdist(X))).max()
epsilon_graph = knncut.epsilon_graph(X, radius)

x, y = np.meshgrid(np.linspace(-1.55, 1.55, 1200), np.linspace(-0.62, 0.62, 480))
pixels = np.column_stack([x.ravel(), y.ravel()])
inside = dumbbell.contains(pixels).reshape(x.shape)


def draw(ax, title, graph=None, sides=None, points=True):
    ax.contour(x, y, inside, [0.5], colors=INK, linewidths=1.2)
    if graph is not None:
        edges = np.transpose(graph.adjacency.nonzero())
        ax.add_collection(LineCollection(X[edges], colors=EDGE, linewidths=0.6))
        if sides is not None:
            cut_edges = edges[sides[edges[:, 0]] < sides[edges[:, 1]]]
            ax.add_collection(LineCollection(X[cut_edges], colors=CUT, linewidths=2))
    if points:
        ax.scatter(*X.T, s=18, c=INK if sides is None else SIDES[sides], zorder=3)
    ax.set_title(title, fontsize=14)
    ax.set_aspect("equal")
    ax.set_axis_off()


figure, axes = plt.subplot_mosaic("12;34;56", figsize=(11, 8), layout="constrained")
figure.get_layout_engine().set(h_pad=0.1)
draw(axes["1"], "1. A sample of 120 points")
draw(axes["2"], "2. Its k-NN graph, k = 6", graph)
draw(axes["3"], "3. The graph's Cheeger cut", graph, (labels != labels[X[:, 0].argmin()]) * 1)
draw(axes["4"], "4. The continuum's Cheeger cut", points=False)
draw(axes["5"], f"5. The sparsest connected ε-graph, ε = {radius:.2f}", epsilon_graph)

level = limit.level(pixels).reshape(x.shape) * np.sign(limit.level([[1, 0]]))
level = np.ma.masked_where(~inside, level)
axes["4"].contourf(x, y, level, [-np.inf, 0, np.inf], colors=SIDES, alpha=0.75)
axes["4"].contour(x, y, level, [0], colors=CUT, linewidths=3)

degrees = [one.adjacency.sum(axis=1) for one in (graph, epsilon_graph)]
bins = np.arange(np.max(degrees) + 2) - 0.5
axes["6"].hist(degrees, bins, color=[INK, EDGE], label=["k-NN graph", "ε-graph"])
axes["6"].set_title("The k-NN graph is the more regular", fontsize=14)
axes["6"].set(xlabel="degree", ylabel="points")
axes["6"].locator_params(integer=True)
axes["6"].spines[["top", "right"]].set_visible(False)
axes["6"].legend(frameon=False)
figure.savefig("paper_figures.png", dpi=110)
