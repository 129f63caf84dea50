"""Old names, until their callers have moved to `points.metrics`."""

from knncut.points import metrics
from knncut.points.metrics import radius_as_length, rescaled, unit_rows

__all__ = ["radius_as_length", "rescaled", "safe_scale", "unit_rows"]


def safe_scale(low: float, high: float) -> float:
    """See `metrics.safe_scale`."""
    return metrics.safe_scale(max(high, -low))
