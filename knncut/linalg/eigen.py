"""The former signature, until its last caller has moved."""

from typing import Any

from knncut.linalg import eigenpairs


def lowest_eigenpairs(problem: Any, *others: Any) -> eigenpairs.Eigenpairs:
    """See `eigenpairs.lowest_eigenpairs`."""
    return eigenpairs.lowest_eigenpairs(problem.edges, problem.mass, *others)
