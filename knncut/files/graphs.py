"""Reads graphs from files."""

from pathlib import Path

from knncut.files.metis import parse_metis
from knncut.files.text import read_text
from knncut.graph.graph import Graph


def read_graph(path: str | Path) -> Graph:
    """Read a graph from a METIS file, which may be gzipped."""
    return Graph(parse_metis(read_text(Path(path))))
