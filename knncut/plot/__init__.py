"""Pictures on matplotlib axes. Each function takes `ax=` and returns the axes that it drew on."""

from knncut.plot.embedding import layout
from knncut.plot.partition import clusters

__all__ = ["clusters", "layout"]
