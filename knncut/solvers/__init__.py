"""Solvers: each takes a `Problem` and returns a label for every one of its vertices."""
