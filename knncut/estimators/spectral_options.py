"""Tells those who come from scikit-learn's `SpectralClustering` what to write for its options."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS

Options = ParamSpec("Options")

_NO_EIGENVECTORS = "Leave it out: no eigenvectors are computed, unless method='spectral'."
_NO_KERNEL = (
    "Leave it out: each point's neighbours set the width of its weights, and n_neighbors how far "
    "they reach. For a kernel of your own, pass its matrix with affinity='precomputed'."
)
_ADVICE = {
    **dict.fromkeys(["eigen_solver", "eigen_tol", "n_components"], _NO_EIGENVECTORS),
    **dict.fromkeys(["gamma", "degree", "coef0", "kernel_params"], _NO_KERNEL),
    "assign_labels": "Leave it out: the cut itself gives the labels.",
    "n_init": "For a longer search, write effort='thorough'.",
    "verbose": "Write progress=True.",
}


def explain_spectral_options(init: Callable[Options, None]) -> Callable[Options, None]:
    """Make a constructor refuse the options that it lacks with advice, and keep its signature."""

    @wraps(init)
    def checked(*arguments: Options.args, **options: Options.kwargs) -> None:
        if foreign := [name for name in options if name in _ADVICE]:
            lines = (f"CutClustering has no {name}. {_ADVICE[name]}" for name in foreign)
            raise TypeError("\n".join(lines))
        init(*arguments, **options)

    return checked


def refuse_kernel(affinity: object) -> None:
    """Refuse an affinity that names a kernel on all pairs of points, or computes one."""
    if callable(affinity) or (isinstance(affinity, str) and affinity in PAIRWISE_KERNEL_FUNCTIONS):
        remedy = "Write metric='cosine' in its place." if affinity == "cosine" else _NO_KERNEL
        raise ValueError(f"CutClustering has no affinity={affinity!r}. {remedy}")
