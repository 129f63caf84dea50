"""The compiled multilevel solver."""
