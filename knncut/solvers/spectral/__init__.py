"""The spectral relaxation: low eigenvectors of the Laplacian, and their rounding."""
