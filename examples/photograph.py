"""Segments a photograph beside scikit-learn's SpectralClustering, as photograph.png.

The photograph is by danielbuechele (CC BY 2.0), and comes with scikit-learn. An argument sets how
many pixels, each way, are averaged into one.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction import img_to_graph

import knncut

step, n_segments = int(sys.argv[1]) if len(sys.argv) > 1 else 4, 12
photograph = load_sample_image("china.jpg") / 255
height, width = np.array(photograph.shape[:2]) // step
small = photograph[: height * step, : width * step].reshape(height, step, width, step, 3)
small = small.mean(axis=(1, 3))

# Neighbouring pixels are tied the more strongly, the more alike they are in brightness.
graph = img_to_graph(small.mean(axis=2))
graph.data = np.exp(-5 * graph.data / graph.data.std()) + 1e-6
graph.setdiag(0)

models = {
    "SpectralClustering": SpectralClustering(n_segments, affinity="precomputed", random_state=0),
    "knncut": knncut.CutClustering(n_segments, affinity="precomputed"),
}
figure, axes = plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    labels = model.fit_predict(graph)
    value = knncut.cut_value(knncut.Graph(graph), labels, "normalized")
    print(title := f"{name}: normalised cut {value:.3f}")
    ax.imshow(small)
    for segment in range(n_segments):
        ax.contour(labels.reshape(height, width) == segment, [0.5], colors="gold", linewidths=1.5)
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig("photograph.png", dpi=80)
