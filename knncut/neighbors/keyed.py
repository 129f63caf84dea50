"""An old name, until its callers have moved."""

from knncut.points.distinct import invert

__all__ = ["invert"]
