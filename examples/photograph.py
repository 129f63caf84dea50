"""Segments a photograph by cutting its grid of pixels, as photograph.png.

The photograph is by danielbuechele (CC BY 2.0), and comes with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage, sparse
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import grid_to_graph

import knncut

photo = load_sample_image("china.jpg") / 255
height, width, _ = photo.shape
colour = ndimage.gaussian_filter(photo, [1.5, 1.5, 0]).reshape(-1, 3)

# Adjacent pixels are joined, and the more alike their colours, the more strongly.
first, second = grid_to_graph(height, width).coords
contrast = np.linalg.norm(colour[first] - colour[second], axis=1)
likeness = np.exp(-contrast / contrast.mean()) + 0.02
graph = knncut.Graph(sparse.coo_array((likeness, (first, second))))
cut = knncut.cheeger(graph, n_clusters=4, min_size=height * width // 20)
print(cut)

segment = cut.labels.reshape(height, width)
tinted = 0.45 * photo + 0.55 * knncut.plot.colors(cut.n_clusters)[segment]
tinted[ndimage.morphological_gradient(segment, size=2) > 0] = 1
figure, axes = plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
titles = [f"{height * width:,} pixels", f"{cut.n_clusters} segments"]
for ax, image, title in zip(axes, [photo, tinted], titles, strict=True):
    ax.imshow(image)
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig("photograph.png", dpi=80)
