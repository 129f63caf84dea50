import numpy as np
import pytest

from knncut import continuum


def test_known_values():
    volumes = [continuum.ball_volume(dim) for dim in (1, 2, 3, 4)]
    assert volumes == pytest.approx([2, np.pi, 4 * np.pi / 3, np.pi**2 / 2])
    tensions = [continuum.surface_tension(dim, "binary") for dim in (1, 2, 3)]
    assert tensions == pytest.approx([1, 4 / 3, np.pi / 2])
    assert continuum.surface_tension(1) == pytest.approx((1 - np.exp(-4)) / 4)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(("weights", "decay"), [("binary", 0), ("gaussian", 4)])
def test_constants_match_their_definitions(dim, weights, decay):
    cells = {2: 600, 3: 100}[dim]
    z = (np.indices([cells] * dim) + 0.5) / cells
    squares = (z**2).sum(axis=0)
    tension = 2**dim * np.mean(np.exp(-decay * squares) * (squares < 1) * z[0])
    volume = 2**dim * np.mean(squares < 1)
    assert continuum.surface_tension(dim, weights) == pytest.approx(tension, rel=1e-3)
    factor = tension / volume ** (1 + 1 / dim)
    assert continuum.limit_factor(dim, weights) == pytest.approx(factor, rel=1e-3)


def test_the_factor_stays_in_range_where_the_volume_underflows():
    # Stirling's formula gives the limit 1 / (π √e).
    assert continuum.limit_factor(5000, "binary") == pytest.approx(np.exp(-0.5) / np.pi, rel=0.01)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="weights"):
        continuum.limit_factor(2, "heat")
    with pytest.raises(ValueError, match="dim"):
        continuum.surface_tension(0)
