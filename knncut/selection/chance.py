"""What chance alone gives the parts of data that has no clusters.

The laws were fitted to cuts of uniform, Gaussian and log-normal clouds, round and long, of 100 to
100,000 points in 1 to 100 columns. φ is the conductance of a ball: the fewer edges a cut crosses,
the more chance can do.
"""

import numpy as np


def usual_separation(conductance: float, n_vertices: int) -> float:
    """What a part gets by quick halving. More vertices offer more cuts to pick from."""
    return 0.75 / max(conductance, 0.07) ** 0.7 * (min(n_vertices, 20_000) / 3000) ** 0.08


def luckiest_separation(conductance: float, along_curve: bool) -> float:
    """What the geometric mean over the parts seldom passes, by the solver's halving."""
    return 1.12 / max(conductance, 0.09) ** 0.5 * (2 if along_curve else 1)


def luckiest_cloud_modularity(n_parts: int, part_size: float, dimension: float, k: int) -> float:
    """What the modularity of a cloud's parts seldom passes, unless they lie in a row.

    By the continuum limit, a part's conductance falls as (k / size)^(1 / dimension).
    """
    if dimension < 4 or n_parts < 8 or part_size < 2 * k:
        return 1.0
    return 1 - 1 / n_parts - 0.23 * np.tanh(dimension / 12) * (k / part_size) ** (1 / dimension)


def random_network_modularity(mean_degree: float) -> float:
    """The peak modularity of a random graph (Reichardt and Bornholdt, 2006)."""
    return 0.97 / np.sqrt(mean_degree)
