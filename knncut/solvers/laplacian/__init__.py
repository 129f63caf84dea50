"""Linear algebra with a graph's Laplacian, for a block of functions at once."""
