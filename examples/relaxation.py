"""A cut, the function that was rounded to it, the sweep, and the doubt, as relaxation.png."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

import knncut

X, _ = make_moons(1500, noise=0.1, random_state=0)

figure, rows = plt.subplots(2, 4, figsize=(17, 6.4), layout="constrained")
for row, method in zip(rows, ["spectral", "tv"], strict=True):
    cut = knncut.cheeger(X, method=method)
    print(cut)
    knncut.plot.relaxed(cut, X, ax=row[0])
    knncut.plot.sweep(cut, ax=row[1])
    knncut.plot.clusters(cut, X, ax=row[2])
    knncut.plot.uncertainty(cut, X, ax=row[3])
figure.savefig("relaxation.png", dpi=90)
