"""The names that `sizes` had."""

from knncut.solvers.sizes import meet_size_limits as meet_floor
from knncut.solvers.sizes import spread_evenly

__all__ = ["meet_floor", "spread_evenly"]
