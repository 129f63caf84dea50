"""The compiled loops of the multilevel solver."""
