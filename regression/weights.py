"""The check of sample weights that both estimators share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row, not all of them zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(
        sample_weight,
        dtype=np.float64,
        ensure_2d=False,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    return weights
