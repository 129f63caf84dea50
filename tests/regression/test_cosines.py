import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression.cosines import analyse, synthesise


@pytest.mark.parametrize("cells", [(16, 8), (512, 8), (8, 512)])
@pytest.mark.parametrize("whole", [False, True])
def test_transforms_match_their_definition(rng, cells, whole):
    centres = [(np.arange(n) + 0.5) / n for n in cells]
    rows, columns = (
        np.cos(np.pi * np.outer(np.arange(3), x[whole | (abs(x - 0.5) < 3 / 8)]))
        * np.sqrt([[1], [2], [2]])
        for x in centres
    )
    coefficients = rng.normal(size=(2, 3, 3))
    masses = rng.normal(size=(2, rows.shape[1], columns.shape[1]))
    expected = rows.T @ coefficients @ columns
    assert_allclose(synthesise(coefficients, cells, whole), expected, atol=1e-5)
    assert_allclose(analyse(masses, (3, 3), whole), rows @ masses @ columns.T, atol=1e-4)
