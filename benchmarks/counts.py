"""How often `cluster` is right on generated inputs that leave no doubt."""

import numpy as np

import knncut
from benchmarks.data import Data
from benchmarks.measure import markdown
from tests.plain_inputs import CLUSTERED, FEATURELESS, is_recovered

# Neither the fit nor the tests draw from these seeds.
SEEDS = range(5000, 5050)


def known_counts(data: Data) -> str:
    rows, shares = [], []
    for make in (*CLUSTERED, *FEATURELESS):
        draws = [make(np.random.default_rng(seed)) for seed in SEEDS]
        right = [
            [is_recovered(y, knncut.cluster(X, count).labels) for count in ("auto", y.max() + 1)]
            for X, y in draws
        ]
        auto, given = np.mean(right, axis=0)
        rows.append(
            [make.__name__.replace("_", " "), f"{auto:.0%}", f"{given:.0%}" * (make in CLUSTERED)]
        )
        shares.append((auto, given))
    means = np.mean(shares[: len(CLUSTERED)], axis=0)
    rows.insert(len(CLUSTERED), ["**All with clusters**", *(f"{mean:.1%}" for mean in means)])
    return markdown(["Kind", '"auto"', "Count given"], rows)
