"""Finds topics with BERTopic, by its own HDBSCAN and by knncut, as topics.png.

The documents are the openings of the docstrings of eight modules. It needs bertopic, and downloads
the model sentence-transformers/all-MiniLM-L6-v2.
"""

import inspect

import matplotlib.pyplot as plt
from bertopic import BERTopic
from bertopic.dimensionality import BaseDimensionalityReduction
from networkx.algorithms import centrality, shortest_paths
from scipy import linalg, ndimage, optimize, signal
from sentence_transformers import SentenceTransformer
from sklearn import datasets, metrics
from sklearn.feature_extraction.text import CountVectorizer
from umap import UMAP

import knncut

source_of = {
    function.__doc__.split("Parameters")[0][:400]: module.__name__
    for module in (centrality, datasets, linalg, metrics, ndimage, optimize, shortest_paths, signal)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__doc__ and not name.startswith("_")
}
documents = list(source_of)
embeddings = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(documents)
words = CountVectorizer(stop_words="english", token_pattern=r"\b[a-z]{4,}\b")

# BERTopic's defaults, with a seed.
usual = BERTopic(
    vectorizer_model=words, umap_model=UMAP(15, 5, "cosine", min_dist=0, random_state=0)
)
count = max(usual.fit(documents, embeddings).topics_) + 1

# As many topics from knncut. It builds its graph from the embeddings, so no reduction is needed.
ours = BERTopic(
    vectorizer_model=words,
    umap_model=BaseDimensionalityReduction(),
    hdbscan_model=knncut.CutClustering(count, metric="cosine"),
).fit(documents, embeddings)

places = knncut.plot.layout(knncut.knn_graph(embeddings, metric="cosine"))
colors = knncut.plot.colors(count)
figure, axes = plt.subplots(1, 2, figsize=(15, 6), layout="constrained")
for ax, (name, model) in zip(
    axes, {"UMAP and HDBSCAN": usual, "knncut": ours}.items(), strict=True
):
    score = metrics.adjusted_rand_score(list(source_of.values()), model.topics_)
    unplaced = model.topics_.count(-1) / len(documents)
    print(title := f"{name}: {count} topics, {unplaced:.0%} in none, ARI {score:.2f}")
    ax.scatter(*places.T, c=colors[model.topics_], s=14, linewidths=0)
    for topic in range(count):
        terms = ", ".join(term for term, _ in model.get_topic(topic)[:2])
        ax.scatter([], [], color=colors[topic], label=terms)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig("topics.png", dpi=80)
