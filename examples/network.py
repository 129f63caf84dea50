"""Finds the groups among the characters of Les Misérables, as network.png.

The graph is Donald Knuth's, and comes with networkx.
"""

import matplotlib.pyplot as plt
import networkx as nx

import knncut

graph = nx.les_miserables_graph()
cut = knncut.cluster(graph, 5)
print(cut)
print(f"modularity {nx.community.modularity(graph, cut.communities()):.3f}")

place_of = nx.spring_layout(graph, k=0.35, iterations=300, weight=None, seed=1)
figure, ax = plt.subplots(figsize=(10, 7), layout="constrained")
knncut.plot.clusters(cut, [place_of[name] for name in graph], ax=ax)
for size, names in zip(cut.sizes, cut.exemplars(4), strict=True):
    print(f"{size:2}: {', '.join(names)}")
    box = {"boxstyle": "round", "color": "white", "alpha": 0.85}
    ax.annotate(names[0], place_of[names[0]], (8, 8), textcoords="offset points", size=13, bbox=box)
figure.savefig("network.png", dpi=90)
