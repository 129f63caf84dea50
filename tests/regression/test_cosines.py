import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression.cosines import analyse, synthesise


@pytest.mark.parametrize("cells", [(16, 8), (512, 4), (4, 512)])
def test_transforms_match_their_definition(rng, cells):
    rows, columns = (
        np.cos(np.pi * np.outer(np.arange(3), np.arange(n) + 0.5) / n) * np.sqrt([[1], [2], [2]])
        for n in cells
    )
    coefficients, masses = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, *cells))
    assert_allclose(synthesise(coefficients, cells), rows.T @ coefficients @ columns, atol=1e-5)
    assert_allclose(analyse(masses, (3, 3)), rows @ masses @ columns.T, atol=1e-4)
