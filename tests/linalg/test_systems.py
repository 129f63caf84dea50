import warnings

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from knncut.linalg.eigenpairs import lowest_eigenpairs
from knncut.linalg.hierarchy import Hierarchy
from knncut.linalg.iterative import ConvergenceError, conjugate_gradients
from knncut.runtime.workers import Workers

GRID = nx.to_scipy_sparse_array(nx.grid_2d_graph(40, 30), dtype=float)
LAPLACIAN = sparse.csgraph.laplacian(GRID)


def test_a_hierarchy_solves_its_own_system_and_a_reweighted_one():
    mass, source = np.eye(1200)[7], np.random.default_rng(0).normal(size=1200)
    hierarchy = Hierarchy.from_edges(GRID, mass, Workers())
    assert "    0      1,200      2,330\n    1 " in repr(hierarchy)
    u = hierarchy.preconditioner(3 * mass).solve(source, Workers(), 1e-10)
    assert LAPLACIAN @ u + 3 * mass * u == pytest.approx(source, abs=1e-6)
    u = hierarchy.reweighted(5 * GRID.data, mass).solve(source, Workers(), 1e-10)
    assert 5 * LAPLACIAN @ u + mass * u == pytest.approx(source, abs=1e-6)


@pytest.mark.parametrize("diagonal", [np.geomspace(1, 1e14, 2000), np.full(5, np.nan)])
def test_an_unsolved_system_is_an_error(diagonal):
    with pytest.raises(ConvergenceError, match=r"did not solve it\. Try less"):
        conjugate_gradients(
            lambda u: diagonal * u,
            np.copy,
            np.ones(len(diagonal)),
            lambda _, energy: 1e-10 * energy,
            "Try less.",
        )


def test_eigenpairs_leave_the_warning_filters_alone():
    path, before = nx.to_scipy_sparse_array(nx.path_graph(3000), dtype=float), warnings.filters[:]
    values, _ = lowest_eigenpairs(path, np.ones(3000), np.zeros(3000, np.int32), 2, 0, Workers())
    assert values == pytest.approx(4 * np.sin(np.pi * np.array([1, 2]) / 6000) ** 2, rel=1e-5)
    assert warnings.filters == before
