"""How often n_clusters="auto" is right."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_circles, make_moons, make_swiss_roll

import knncut
from benchmarks.data import Data
from benchmarks.measure import markdown

Case = tuple[str, np.ndarray, int]

SEED = 2024


def known_counts(data: Data) -> str:
    generator = np.random.default_rng(SEED)
    families = {
        "Shape sets": [(name, X, len(set(y) - {0})) for name, (X, y) in data.shapes().items()],
        "2 to 60 Gaussian blobs, 2 to 30 columns": list(_blobs(generator)),
        "Moons and rings": list(_curves()),
        "No clusters": list(_featureless(generator)),
    }
    return _tally({family: cases for family, cases in families.items() if cases})


def _tally(families: dict[str, list[Case]]) -> str:
    rows = []
    for family, cases in families.items():
        found = [knncut.cluster(X).n_clusters for _, X, _ in cases]
        misses = [
            (name, count, wanted)
            for (name, _, wanted), count in zip(cases, found, strict=True)
            if count != wanted
        ]
        listed = ", ".join(f"{name} {count} ({wanted})" for name, count, wanted in misses)
        rows.append([family, f"{len(cases) - len(misses)} of {len(cases)}", listed])
    return markdown(["Data", "Right", "Misses: found (reference)"], rows)


def _blobs(generator: np.random.Generator) -> Iterator[Case]:
    """Unit Gaussians of uneven sizes, each 5 to 8 from one other, and no nearer to the rest."""
    for count in (2, 3, 5, 9, 17, 60):
        for n_columns in (2, 3, 8, 30):
            centers = np.zeros((1, n_columns))
            for step in generator.normal(size=(100 * count, n_columns)):
                step *= generator.uniform(5, 8) / np.linalg.norm(step)
                center = generator.choice(centers) + step
                if len(centers) < count and np.linalg.norm(centers - center, axis=1).min() >= 5:
                    centers = np.vstack([centers, center])
            X = centers.repeat(generator.integers(60, 200, count), axis=0)
            yield f"{n_columns}-D", X + generator.normal(size=X.shape), count


def _curves() -> Iterator[Case]:
    for n in (300, 1000, 3000, 10_000):
        yield f"moons of {n:,}", make_moons(n, noise=0.08, random_state=SEED)[0], 2
        yield f"rings of {n:,}", make_circles(n, noise=0.06, factor=0.5, random_state=SEED)[0], 2


def _featureless(generator: np.random.Generator) -> Iterator[Case]:
    for n in (100, 500, 2500):
        for dim in (1, 2, 3, 10):
            yield f"{dim}-D cube of {n:,}", generator.random((n, dim)), 1
            yield f"{dim}-D Gaussian of {n:,}", generator.normal(size=(n, dim)), 1
        yield f"strip of {n:,}", generator.random((n, 2)) * [6, 1], 1
        yield f"log-normal of {n:,}", generator.lognormal(size=(n, 4)), 1
        yield f"Swiss roll of {n + 500:,}", make_swiss_roll(n + 500, random_state=SEED)[0], 1
