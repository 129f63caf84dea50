import numpy as np
import pytest
from oracles import blobs, same_partition
from sklearn.neighbors import kneighbors_graph

import knncut
from knncut import tl

anndata = pytest.importorskip("anndata")

X, TRUTH = blobs([90, 70, 50], [[0, 0, 0], [6, 0, 0], [0, 6, 0]], spread=0.5)
NOISE = np.random.default_rng(1).random((210, 60))


@pytest.fixture
def adata():
    return anndata.AnnData(NOISE, obsm={"X_pca": X.copy(), "noise": NOISE[:, :2]})


def test_clusters_are_a_categorical_that_can_be_saved(adata, tmp_path):
    assert tl.cluster(adata, 3, random_state=1, min_size=None) is None
    adata.write_h5ad(tmp_path / "cells.h5ad")
    saved = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert saved.obs["knncut"].cat.categories.tolist() == ["0", "1", "2"]
    assert saved.obs["knncut"].tolist() == TRUTH.astype(str).tolist()
    assert saved.uns["knncut"]["params"].items() >= {"n_clusters": 3, "random_state": 1}.items()


def test_a_copy_leaves_the_original(adata):
    assert "mine" in tl.cluster(adata, 3, key_added="mine", copy=True).obs
    assert "mine" not in adata.obs


@pytest.mark.parametrize(
    ("options", "finds_truth"),
    [
        ({}, False),
        ({"use_rep": "noise"}, False),
        ({"use_rep": "X"}, False),
        ({"n_pcs": 2}, True),
        ({"k": 12}, True),
        ({"use_rep": "X_pca"}, True),
        ({"neighbors_key": "good"}, True),
        ({"obsp": "good_connectivities"}, True),
    ],
)
def test_the_source_of_the_graph(adata, options, finds_truth):
    for key, prefix, points in (("neighbors", "", NOISE), ("good", "good_", X)):
        adata.obsp[f"{prefix}connectivities"] = knncut.knn_graph(points).adjacency
        adata.uns[key] = {"connectivities_key": f"{prefix}connectivities"}
    tl.cluster(adata, 3, **options)
    assert same_partition(adata.obs["knncut"], TRUTH) == finds_truth


def test_noise_is_in_no_category(adata):
    tl.cluster(adata, 3, noise=0.1)
    assert adata.obs["knncut"].isna().sum() == 21


def test_restrict_to_splits_some_categories(adata):
    adata.obs["type"] = np.where(TRUTH == 0, "T", "B")
    tl.cluster(adata, 2, restrict_to=("type", ["B"]))
    assert adata.obs["knncut_R"].cat.categories.tolist() == ["B,0", "B,1", "T"]
    assert adata.obs["knncut_R"].tolist() == np.array(["T", "B,0", "B,1"])[TRUTH].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "X_umap"}, r"obsm has no 'X_umap'; it has \['X_pca', 'noise'\]"),
        ({"neighbors_key": "other"}, "uns has no 'other'"),
        ({"n_pcs": 9}, "only 3 columns"),
        ({"use_rep": "X", "obsp": "other"}, "only one of"),
        ({"restrict_to": ("type", "B")}, "restrict_to must be like"),
        ({"restrict_to": ("type", ["NK"])}, "No cell has 'NK'"),
    ],
)
def test_bad_options_are_explained(adata, options, message):
    adata.obs["type"] = "B"
    with pytest.raises(ValueError, match=message):
        tl.cluster(adata, 2, **options)


def test_wide_data_needs_a_reduction():
    with pytest.raises(ValueError, match=r"scanpy\.pp\.pca"):
        tl.cluster(anndata.AnnData(NOISE))
    with pytest.raises(TypeError, match=r"got numpy\.ndarray"):
        tl.cluster(NOISE)


def test_scanpys_distances_say_what_chance_can_do_to_its_graph():
    X = np.random.default_rng(0).normal(size=(1500, 8))
    adata = anndata.AnnData(X)
    adata.obsp["distances"] = kneighbors_graph(X, 14, mode="distance")
    chosen = kneighbors_graph(X, 14)
    adata.obsp["connectivities"], adata.uns["neighbors"] = chosen.maximum(chosen.T), {}
    with pytest.warns(knncut.KnncutWarning, match="no clusters"):
        knncut.tl.cluster(adata)
    assert set(adata.obs["knncut"]) == {"0"}
