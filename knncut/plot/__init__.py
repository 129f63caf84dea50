"""Pictures on matplotlib axes. Each function takes `ax=` and returns the axes that it drew on."""

from knncut.plot.canvas import colors
from knncut.plot.counts import scan
from knncut.plot.embedding import layout
from knncut.plot.partition import clusters, uncertainty
from knncut.plot.relaxation import relaxed, sweep

__all__ = ["clusters", "colors", "layout", "relaxed", "scan", "sweep", "uncertainty"]
