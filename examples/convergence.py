"""Watches k-NN graphs approach their continuum limit, and draws convergence.png.

Usage: python convergence.py [LARGEST_SAMPLE [REPEATS]]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import knncut
from knncut import continuum, datasets

largest = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
repeats = int(sys.argv[2]) if len(sys.argv) > 2 else 3
sizes = [largest // 4**step for step in (3, 2, 1, 0) if largest // 4**step >= 200]
RULES = {"k = 10": 10, 'k = "theory"': "theory", "k = √n": lambda n: round(n**0.5)}
COLORS = ["#d55e00", "#0072b2", "#009e73"]

plt.rcParams.update({"font.size": 12, "axes.spines.top": False, "axes.spines.right": False})
figure, axes = plt.subplots(2, 2, figsize=(11, 8.6), layout="constrained")
figure.get_layout_engine().set(w_pad=0.12, h_pad=0.12)
exponents, variation, values, distances = axes.flat

dims, fits = np.array([2, 3, 4]), {"k-NN, binary": [], "k-NN, gaussian": [], "ε-graph": []}
for dim in dims:
    torus = datasets.torus(dim)
    X, radius = torus.sample(largest), (16 / largest / continuum.ball_volume(dim)) ** (1 / dim)
    graphs = [knncut.knn_graph(X, 16, weights=name, period=1) for name in ("binary", "gaussian")]
    graphs.append(knncut.epsilon_graph(X, radius, period=1))
    for found, graph in zip(fits.values(), graphs, strict=True):
        found.append(continuum.density_exponent(torus, X, graph))
smooth = np.linspace(1.8, 4.2)
exponents.plot(smooth, 1 - 1 / smooth, "k:", smooth, np.full_like(smooth, 2), "k:")
exponents.text(2.35, 0.4, "theory: 1 − 1/d")
exponents.text(2.35, 1.86, "theory: 2")
for (name, found), marker, color in zip(fits.items(), "sox", ["0.7", "k", "k"], strict=True):
    print(f"Exponents for d = 2, 3, 4 ({name}): {np.round(found, 3)}")
    exponents.plot(dims, found, marker, color=color, ms=6 if marker == "o" else 11, label=name)
exponents.set(title="The weight is a power of the density", xticks=dims, ylim=(0.3, 2.15))
exponents.set(xlabel="dimension d of the torus", ylabel="fitted exponent")
exponents.legend(frameon=False, loc="center right")


def plot(ax, study, column, **style):
    ax.errorbar(study["n"], study[column], study[f"{column}_error"], marker="o", capsize=3, **style)
    ax.set(xscale="log", xlabel="points n")
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)


def wave(X):
    return np.sin(2 * np.pi * X[:, 1])


limit = continuum.cheeger(datasets.dumbbell(3), resolution=20)
for (rule, k), color in zip(RULES.items(), COLORS, strict=True):
    for weights, line in (("binary", "--"), ("gaussian", "-")):
        options = {"k": k, "weights": weights, "repeats": repeats}
        smooth_study = continuum.gtv_study(datasets.torus(3), wave, sizes, **options)
        cut_study = continuum.cheeger_study(limit, sizes, **options)
        print(f"\n{rule}, {weights}: a wave on the torus\n{smooth_study}")
        print(f"{rule}, {weights}: the dumbbell's Cheeger cut\n{cut_study}")
        style = {"color": color, "linestyle": line, "label": f"{rule}, {weights}"}
        plot(variation, smooth_study, "ratio", **style)
        plot(values, cut_study, "ratio", **style)
        plot(distances, cut_study, "tl1", **style)

variation.set(title="Total variation of a wave on a 3-D torus", ylabel="GTV / limit")
values.set(title="Cheeger value of a 3-D dumbbell", ylabel="value / limit")
distances.set(
    title="Distance to the continuum's cut", ylabel="TL¹ distance, on 2,000 cells", ylim=(0, None)
)
for ax in (variation, values):
    ax.axhline(1, color="k", linestyle=":")
legend = values.get_legend_handles_labels()
figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False, handlelength=3.5)
figure.savefig("convergence.png", dpi=110)
