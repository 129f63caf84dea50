"""Draws the proven lower bound rising towards the value of a cut, as gap.png.

Usage: python gap.py [POINTS [SECONDS]]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import knncut

n = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
longest = float(sys.argv[2]) if len(sys.argv) > 2 else 0.2

X = knncut.datasets.dumbbell(neck=0.6).sample(n, random_state=0)
cut = knncut.cheeger(X)
knncut.lower_bound(cut.graph, time_limit=longest / 4)  # Keep loading out of the times.
limits = longest / 2.0 ** np.arange(7, -1, -1)
bounds = np.array([knncut.lower_bound(cut.graph, time_limit=limit) for limit in limits])
print(f"No cut is below {bounds.max():.4g}, and this one has {cut.value:.4g}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
knncut.plot.clusters(cut, X, ax=left)
right.axhline(100, color="#d1103a", label="the cut that was found")
right.plot(limits, 100 * bounds / cut.value, "o-", color="#0072b2", label="proven lower bound")
right.fill_between(limits, 100 * bounds / cut.value, 100, color="0.9", label="the best cut is here")
right.set(xscale="log", xlabel="time limit in seconds", ylabel="% of the cut's value")
right.set(ylim=(0, 105), title=f"The gap closes to {1 - bounds.max() / cut.value:.0%}")
right.spines[["top", "right"]].set_visible(False)
right.legend(frameon=False, loc="lower right")
figure.savefig("gap.png", dpi=100)
