import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import knncut
from knncut import continuum, datasets

RING = datasets.torus(1)


def half(X):
    return X[:, 0] < 0.5


def test_a_study_is_a_seeded_table():
    study = continuum.gtv_study(RING, half, [200, 1000], repeats=3)
    frame = pd.DataFrame(study)
    assert frame[["n", "k"]].to_numpy().tolist() == [[200, 15], [1000, 24]]
    header, _, last = repr(study).splitlines()
    assert header.split() == ["n", "k", "ratio"]
    assert last.split() == f"1,000 24 {study['ratio'][1]:.4f} ± {frame.ratio_error[1]:.4f}".split()
    assert continuum.gtv_study(RING, half, [1000], repeats=3)["ratio"] == study["ratio"][1]
    other = continuum.gtv_study(RING, half, [1000], repeats=3, random_state=1)
    assert other["ratio"] != study["ratio"][1]


def test_error_bars_match_the_scatter_of_the_means():
    # Sizes that are nearly the same get independent samples.
    study = continuum.gtv_study(RING, half, range(300, 330), k=10, repeats=4)
    typical_error = np.sqrt(np.mean(study["ratio_error"] ** 2))
    assert study["ratio"].std(ddof=1) == pytest.approx(typical_error, rel=0.45)


def test_bad_studies_are_refused():
    with pytest.raises(ValueError, match="at least 2"):
        continuum.gtv_study(RING, half, repeats=1)
    with pytest.raises(ValueError, match="list of sample sizes"):
        continuum.gtv_study(RING, half, 1000)
    with pytest.raises(ValueError, match="constant"):
        continuum.gtv_study(RING, RING.contains)
    with pytest.raises(TypeError, match=r"continuum\.cheeger"):
        continuum.cheeger_study(datasets.dumbbell())


def test_exponents_that_cannot_be_fitted_are_refused():
    X = RING.sample(200)
    graph = knncut.knn_graph(X, period=1)
    with pytest.raises(ValueError, match="nearly constant"):
        continuum.density_exponent(datasets.torus(1, contrast=0), X, graph)
    with pytest.raises(ValueError, match="a vertex for each row"):
        continuum.density_exponent(RING, X[:100], graph)
    with pytest.raises(ValueError, match="outside"):
        continuum.density_exponent(datasets.ramp(1), X - 0.5, graph)
    with pytest.raises(ValueError, match="no edges"):
        continuum.density_exponent(RING, X, knncut.epsilon_graph(X, 1e-9))


def test_a_plain_import_reaches_both_modules_and_loads_nothing_heavy():
    heavy = {"ot", "matplotlib", "scipy.stats", "scipy.optimize", "scipy.ndimage"}
    code = (
        f"import knncut, sys; knncut.continuum, knncut.datasets; print({heavy} & {{*sys.modules}})"
    )
    root = knncut.__path__[0] + "/.."
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"set()"
