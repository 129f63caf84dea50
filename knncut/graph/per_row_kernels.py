"""The loop behind the numbering of clusters."""

from knncut.runtime.arrays import Integers
from knncut.runtime.compiler import kernel


@kernel
def number_by_first_use(labels: Integers, number: Integers) -> None:
    """Renumber the labels from 0 as they turn up. `number` is all -1, and a label -1 stays."""
    n_seen = 0
    for index, label in enumerate(labels):
        if label >= 0:
            if number[label] < 0:
                number[label], n_seen = n_seen, n_seen + 1
            labels[index] = number[label]
