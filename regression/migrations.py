"""Brings the attributes of objects that earlier versions pickled up to date."""

from typing import Any

import numpy as np

from regression.cosines import inner_cells

State = dict[str, Any]

# The share of a grid's side that was empty at each end.
_FIRST_MARGIN = 0.1


def upgrade_classifier(state: State) -> State:
    """Up to 0.2.0, `classes_` was a plain attribute."""
    return {"_classes" if name == "classes_" else name: value for name, value in state.items()}


def upgrade_smoother(state: State) -> State:
    """A table's margin used to be implied."""
    return {"margin": _FIRST_MARGIN, **state}


def upgrade_landmarks(state: State) -> State:
    """Landmarks used to be columns, in double precision, with no stretch."""
    if "_landmarks" not in state:
        return state
    landmarks = state.pop("_landmarks").T
    left = np.c_[-2 * landmarks, (landmarks**2).sum(axis=1), np.ones(len(landmarks))]
    return {**state, "_left": left, "_rounded_left": left, "_stretch": None}


def upgrade_counts(counts: np.ndarray, side: int) -> np.ndarray:
    """Counts used to include the margins. Each moves to the inner cell at its own cell's centre."""
    if counts.shape[-1] != side:
        return counts
    n_inner = len(inner_cells(side))
    centres = ((np.arange(side) + 0.5) / side - _FIRST_MARGIN) / (1 - 2 * _FIRST_MARGIN)
    firsts = np.searchsorted(np.clip(centres * n_inner, 0, None), np.arange(n_inner))
    for axis in range(3, counts.ndim):
        counts = np.add.reduceat(counts, firsts, axis=axis)
    return counts
