"""Nearest-neighbour searches over a cloud of distinct points."""
