"""Reads tables, arrays and graphs from files, and writes tables."""

from knncut.files.read import read_graph

__all__ = ["read_graph"]
