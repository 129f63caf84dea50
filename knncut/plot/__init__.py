"""Pictures of cuts. A function takes `ax=` and returns the axes; `overview` fills a figure."""

from knncut.plot.canvas import colors
from knncut.plot.counts import scan
from knncut.plot.dendrogram import hierarchy
from knncut.plot.embedding import layout
from knncut.plot.partition import clusters, uncertainty
from knncut.plot.relaxation import relaxed, sweep
from knncut.plot.report import overview

__all__ = [
    "clusters",
    "colors",
    "hierarchy",
    "layout",
    "overview",
    "relaxed",
    "scan",
    "sweep",
    "uncertainty",
]
