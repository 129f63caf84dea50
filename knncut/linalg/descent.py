"""The former signature, until its last caller has moved."""

from typing import Any

from knncut.linalg import iterative
from knncut.linalg.iterative import Operator, dots, search_line, sum_rows

__all__ = ["Operator", "conjugate_gradients", "dots", "search_line", "sum_rows"]


def conjugate_gradients(*arguments: Any) -> Any:
    """See `iterative.conjugate_gradients`."""
    return iterative.conjugate_gradients(*arguments), True
