"""Classifiers that learn from labels on the graph."""
