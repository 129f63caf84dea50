"""Ready-made distributions."""

import numpy as np

from knncut.datasets.region import Region
from knncut.datasets.spherical import Sphere
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import check_count


def dumbbell(dim: int = 2, neck: float = 0.3) -> Region:
    """Two uniform lobes round x₁ = ±1, joined at x₁ = 0 by a neck of radius `neck`.

    It is a Cassini oval, turned about its long axis in higher dimensions.

    Parameters
    ----------
    dim : int
        The dimension.
    neck : float
        Strictly between 0 and 1.

    Returns
    -------
    Region

    Examples
    --------
    >>> from knncut import datasets
    >>> datasets.dumbbell().contains([[1, 0.4], [0, 0.4], [0, 0.2]])
    array([ True, False,  True])
    """
    if not 0 < neck < 1:
        raise ValueError(f"neck must lie strictly between 0 and 1; got {neck!r}.")
    level = 1 + neck**2

    def inside(X: Floats) -> Flags:
        return (np.einsum("ij,ij->i", X, X) + 1) ** 2 - 4 * X[:, 0] ** 2 < level**2

    reach = np.array([np.sqrt(1 + level)] + [level / 2] * (check_count("dim", dim) - 1))
    return Region(np.column_stack([-reach, reach]), inside=inside)


def ramp(dim: int = 2, contrast: float = 0.6) -> Region:
    """The box [0, 2] × [0, 1] × ..., with density (1 + contrast (x₁ - 1)) / 2.

    Parameters
    ----------
    dim : int
        The dimension.
    contrast : float
        How much the density varies: strictly between -1 and 1, and 0 for not at all.

    Returns
    -------
    Region

    Examples
    --------
    >>> from knncut import datasets
    >>> datasets.ramp().density([[0, 0.5], [2, 0.5]]).round(3)
    array([0.2, 0.8])
    """
    _check_contrast(contrast)
    bounds = [[0, 2]] + [[0, 1]] * (check_count("dim", dim) - 1)
    return Region(bounds, lambda X: 1 + contrast * (X[:, 0] - 1))


def torus(dim: int = 2, contrast: float = 0.6) -> Region:
    """The unit cube with opposite faces joined, and density 1 + contrast cos 2πx₁.

    It has no boundary to bias a measurement. Pass its `period` to `knn_graph`.

    Parameters
    ----------
    dim : int
        The dimension.
    contrast : float
        How much the density varies: strictly between -1 and 1, and 0 for not at all.

    Returns
    -------
    Region

    Examples
    --------
    >>> import knncut
    >>> torus = knncut.datasets.torus(3)
    >>> knncut.knn_graph(torus.sample(1000), period=torus.period).n_components
    1
    """
    _check_contrast(contrast)
    bounds = [[0, 1]] * check_count("dim", dim)
    return Region(bounds, lambda X: 1 + contrast * np.cos(2 * np.pi * X[:, 0]), periodic=True)


def sphere(dim: int = 2, n_columns: int | None = None, contrast: float = 0.0) -> Sphere:
    """The unit `Sphere`, with density proportional to 1 + contrast × its `height`.

    Parameters
    ----------
    dim : int
        The dimension of the surface: 2 for the ordinary sphere.
    n_columns : int, optional
        The dimension of the space around it; dim + 1 by default.
    contrast : float
        How much the density varies: strictly between -1 and 1, and 0 for not at all.

    Returns
    -------
    Sphere

    Examples
    --------
    >>> import knncut
    >>> X = knncut.datasets.sphere(2, n_columns=10).sample(2000)
    >>> X.shape, round(knncut.knn_graph(X).intrinsic_dim)
    ((2000, 10), 2)
    """
    _check_contrast(contrast)
    surface: Sphere = Sphere(dim, n_columns, lambda X: 1 + contrast * surface.height(X))
    return surface


def neck_and_valley() -> Region:
    """A strip that narrows at x₁ = -0.5, and keeps its width but thins out at x₁ = 0.5.

    The neck has 0.3 of the strip's width, and the valley 0.35 of its density. A cut through the
    valley costs √0.35 in a k-NN graph, which so cuts the neck, and 0.35² in an ε-graph, which so
    cuts the valley.

    Returns
    -------
    Region

    Examples
    --------
    >>> from knncut import datasets
    >>> valley, plain = datasets.neck_and_valley().density([[0.5, 0], [-1.5, 0]])
    >>> print(round(valley / plain, 3))
    0.35
    """

    def dip(X: Floats, centre: float, lowest: float) -> Floats:
        return 1 - (1 - lowest) * np.exp(-(((X[:, 0] - centre) / 0.3) ** 2))

    return Region(
        [[-1.5, 1.5], [-0.5, 0.5]],
        density=lambda X: dip(X, 0.5, 0.35),
        inside=lambda X: np.abs(X[:, 1]) < dip(X, -0.5, 0.3) / 2,
    )


def _check_contrast(contrast: float) -> None:
    if not -1 < contrast < 1:
        raise ValueError(f"contrast must lie strictly between -1 and 1; got {contrast!r}.")
