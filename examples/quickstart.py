"""Cluster the handwritten digits that ship with scikit-learn, and see what each cluster holds."""

import numpy as np
from sklearn.datasets import load_digits

import knncut

X, digit = load_digits(return_X_y=True)
cut = knncut.cluster(X, 10)
print(cut)

counts = np.array([np.bincount(digit[cut.labels == label], minlength=10) for label in range(10)])
print("\ndigit    " + "".join(f"{value:5}" for value in range(10)))
for label in counts.argmax(axis=1).argsort():
    print(f"cluster {label}" + "".join(f"{count or '.':>5}" for count in counts[label]))
print(f"\n{counts.max(axis=1).sum() / len(X):.1%} of the images are their cluster's main digit.")
