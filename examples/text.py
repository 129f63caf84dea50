"""Clusters documents by TF-IDF under cosine distance, as text.png.

The documents are the openings of the docstrings of five modules. Embeddings go in the same way.
"""

import inspect

from networkx.algorithms import centrality
from scipy import linalg, ndimage, signal
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import knncut

source_of = {
    function.__doc__.split("Parameters")[0]: module.__name__
    for module in (centrality, datasets, linalg, ndimage, signal)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__doc__ and not name.startswith("_")
}
documents = list(source_of)

words = TfidfVectorizer(stop_words="english", token_pattern=r"\b[a-z]{4,}\b", sublinear_tf=True)
model = knncut.CutClustering(5, metric="cosine")
pipeline = make_pipeline(words, model).fit(documents)
print(f"ARI against the source: {adjusted_rand_score(list(source_of.values()), model.labels_):.2f}")

X, terms = words.transform(documents), words.get_feature_names_out()
topics = knncut.describe(X, model, names=terms, n_traits=3).lines()
knncut.plot.overview(model, X, names=terms).savefig("text.png", dpi=80)

for question in ["shortest paths between nodes", "eigenvalues of a triangular matrix"]:
    print(f"{question!r} belongs with: {topics[pipeline.predict([question])[0]]}")
