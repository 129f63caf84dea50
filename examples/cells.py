"""Clusters blood cells beside scanpy's Leiden, on scanpy's own graph, as cells.png.

The 700 cells are from 10x Genomics (Zheng et al., 2017), and come with scanpy, as do their types.
It needs scanpy and igraph.
"""

import matplotlib.pyplot as plt
import scanpy as sc
from sklearn.metrics import adjusted_rand_score

import knncut

adata = sc.datasets.pbmc68k_reduced()  # It has been through sc.pp.neighbors and sc.tl.umap.
sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
knncut.tl.cluster(adata)

figure, axes = plt.subplots(1, 3, figsize=(15, 4.4), layout="constrained")
sc.pl.umap(adata, color="bulk_labels", title="cell types", ax=axes[0], show=False, frameon=False)
for ax, key in zip(axes[1:], ["leiden", "knncut"], strict=True):
    score = adjusted_rand_score(adata.obs["bulk_labels"], adata.obs[key])
    print(title := f"{key}: {adata.obs[key].nunique()} clusters, ARI {score:.2f}")
    sc.pl.umap(
        adata, color=key, title=title, ax=ax, show=False, frameon=False, legend_loc="on data"
    )
figure.savefig("cells.png", dpi=80)
