"""Random numbers from a state that the caller owns, so no thread sees another's."""

import numpy as np

from knncut.runtime.arrays import Array
from knncut.runtime.compiler import inlined

# Knuth's multiplier and increment for a 64-bit linear congruential generator.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


def random_state(generator: np.random.Generator) -> Array:
    """A state for the kernels' generator."""
    return generator.bit_generator.random_raw(1)


@inlined
def uniform(state: Array) -> float:
    """A number in [0, 1). `state` is an array of one uint64."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Array, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(state) * limit)
