"""Checks of options and sizes, and warnings that point at the user's own line."""

import sys
import warnings
from collections.abc import Collection
from numbers import Real
from types import FrameType
from typing import Any

import numpy as np

from knncut.runtime.resources import free_memory

RandomState = int | np.random.Generator | np.random.RandomState | None

_ALWAYS_FITS = 2**28


class KnncutWarning(UserWarning):
    """The result is valid, but may not be what was meant."""


def warn(message: str) -> None:
    """Raise a `KnncutWarning` at the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame and frame.f_globals.get("__name__", "").startswith("knncut."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, KnncutWarning, stacklevel=depth)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: Any) -> int:
    """Return a positive whole number as an int, and refuse anything else."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number; got {value!r}.")
    if value < 1:
        raise ValueError(f"{name} must be at least 1; got {value}.")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0, *, strict: bool = True, finite: bool = True
) -> float:
    """Return a number above `low`, or from it up unless `strict`, and refuse anything else."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and (value > low if strict else value >= low) and (value < np.inf or not finite):
        return float(value)
    kind, bound = "finite number" if finite else "number", "above" if strict else "of at least"
    fault = ValueError if is_number else TypeError
    raise fault(f"{name} must be a {kind} {bound} {low:g}; got {value!r}.")


def check_seed(random_state: RandomState) -> int:
    """Return the one integer from which all the randomness of a call follows."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(7), "little")
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise ValueError(
            "random_state must be a whole number from 0 up, a NumPy generator or None; "
            f"got {random_state!r}."
        )
    return int(random_state)


def check_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more memory than is free, before it starts."""
    if n_bytes < _ALWAYS_FITS:
        return
    free = free_memory()
    if n_bytes > free:
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )
