"""Linear algebra on graphs: coarsening, multigrid, linear systems, eigenpairs and flows."""
