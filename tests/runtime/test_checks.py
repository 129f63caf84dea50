from fractions import Fraction

import numpy as np
import pytest

from knncut.runtime.checks import check_number


@pytest.mark.parametrize("value", [2, 2.0, np.float32(2), np.uint8(2), Fraction(4, 2)])
def test_any_real_number_becomes_a_float(value):
    assert repr(check_number("p", value)) == "2.0"


def test_the_ends_of_the_range_are_allowed_on_request():
    assert check_number("p", 1, 1, strict=False) == 1
    assert check_number("p", np.inf, finite=False) == np.inf


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (0, ValueError),
        (np.nan, ValueError),
        (np.inf, ValueError),
        ("2", TypeError),
        (True, TypeError),
    ],
)
def test_anything_else_is_refused_by_name(value, error):
    with pytest.raises(error, match="p must be a finite number above 0; got"):
        check_number("p", value)
