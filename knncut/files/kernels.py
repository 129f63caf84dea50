"""The compiled scan of a file of whole numbers."""

import numpy as np

from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.compiler import kernel

COMMENT = -1

_LINE_END, _SPACE, _PERCENT, _ZERO = b"\n %0"


@kernel
def scan_words(text: Integers, numbers: Floats, n_words: Integers) -> int:
    """Read each word of a text that ends in a line end, and return how many there are.

    A word that is not all digits gives NaN. `n_words` starts at zero, and gets each line's count,
    or `COMMENT` if the line starts with a per cent sign.
    """
    line = total = 0
    number, in_word = 0.0, False
    for byte in text:
        if byte > _SPACE:
            if byte == _PERCENT and not in_word and n_words[line] == 0:
                n_words[line] = COMMENT
            digit = byte - _ZERO
            number, in_word = 10 * number + (digit if 0 <= digit <= 9 else np.nan), True
            continue
        if in_word and n_words[line] != COMMENT:
            numbers[total] = number
            total += 1
            n_words[line] += 1
        number, in_word = 0.0, False
        line += byte == _LINE_END
    return total
