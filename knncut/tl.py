"""Clustering of an AnnData object, with the conventions of scanpy's `tl.leiden`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from knncut import api
from knncut.graph.build import NeighborCount
from knncut.graph.geometry import Geometry, Links
from knncut.graph.graph import Graph
from knncut.graph.rows import RowMap
from knncut.graph.theory import estimate_dimension
from knncut.points.metrics import Metric
from knncut.points.table import type_name
from knncut.runtime.arrays import Flags
from knncut.runtime.checks import RandomState, check_count

__all__ = ["cluster"]

_DEFAULT_KEY = "knncut"
# scanpy clusters a wider X only through its principal components.
_MAX_PLAIN_COLUMNS = 50


def cluster(
    adata: Any,
    n_clusters: int | Literal["auto"] = "auto",
    *,
    key_added: str = _DEFAULT_KEY,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    copy: bool = False,
    k: NeighborCount = None,
    resolution: float = 1.0,
    balance: float = 1.0,
    effort: str = "standard",
    min_size: float | None = None,
    max_size: float | None = None,
    noise: bool | float = False,
    metric: Metric | None = None,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Any:
    """Cluster the cells, and store their clusters in `adata.obs[key_added]` as a categorical.

    It cuts the graph that `scanpy.pp.neighbors` made, as `scanpy.tl.leiden` does. If there is none,
    or `use_rep` or `n_pcs` is given, it builds a graph of its own.

    Parameters
    ----------
    adata : AnnData
    n_clusters : int or "auto"
    key_added : str
        The column of `adata.obs` for the clusters, named "0", "1" and so on from the largest. A
        cell in no cluster is missing there. `adata.uns[key_added]["params"]` records the options.
    restrict_to : (column of `adata.obs`, some of its categories), optional
        Cluster only these cells. The parts of category "3" are "3,0", "3,1" and so on, the other
        cells keep their category, and the default key becomes "knncut_R".
    use_rep : str, optional
        "X", or a key of `adata.obsm`. By default "X_pca", or else X if it has at most 50 columns.
    n_pcs : int, optional
        How many of that representation's columns to use.
    neighbors_key : str, optional
        The `key_added` of the call to `scanpy.pp.neighbors` whose graph is to be cut.
    obsp : str, optional
        The key of another matrix of similarities in `adata.obsp`.
    copy : bool
        Whether to write to a copy of `adata`, and return that.
    k, metric, noise
        As in `knncut.cluster`. They need coordinates, so they too make it build its own graph.
    resolution, balance, effort, min_size, max_size, sample_weight, random_state, n_jobs, progress
        As in `knncut.cluster`.

    Returns
    -------
    AnnData if `copy`, else None
    """
    if not all(hasattr(adata, part) for part in ("obs", "obsm", "obsp", "uns")):
        raise TypeError(f"adata must be an AnnData; got {type_name(adata)}. Use knncut.cluster.")
    is_chosen = _choose_cells(adata, restrict_to)
    cells = slice(None) if restrict_to is None else np.flatnonzero(is_chosen)
    wants_points = bool(noise) or any(given is not None for given in (use_rep, n_pcs, k, metric))
    if wants_points + (neighbors_key is not None) + (obsp is not None) > 1:
        raise ValueError(
            "Give only one of neighbors_key, obsp and the options that need coordinates: use_rep, "
            "n_pcs, k, metric and noise."
        )
    distances = None
    if neighbors_key is not None or (not (wants_points or obsp) and "neighbors" in adata.uns):
        record = _entry(adata, "uns", neighbors_key or "neighbors")
        obsp = record.get("connectivities_key", "connectivities")
        distances = adata.obsp.get(record.get("distances_key", "distances"))
    if obsp is None:
        data = _representation(adata, use_rep, n_pcs)[cells]
    else:
        data = Graph(_entry(adata, "obsp", obsp)[cells][:, cells])
    if sample_weight is not None:
        sample_weight = RowMap(np.arange(adata.n_obs)).align(sample_weight, "sample_weight")[cells]
    if distances is not None:
        data, sample_weight = _in_space(Graph(data, vertex_weights=sample_weight), distances), None
    options: dict[str, Any] = {"k": k, "balance": balance, "effort": effort, "noise": noise}
    options |= {
        "resolution": resolution,
        "min_size": min_size,
        "max_size": max_size,
        "metric": metric,
    }
    options |= {"sample_weight": sample_weight, "random_state": random_state}
    cut = api.cluster(data, n_clusters, n_jobs=n_jobs, progress=progress, **options)

    adata = adata.copy() if copy else adata
    key = f"{key_added}_R" if restrict_to and key_added == _DEFAULT_KEY else key_added
    adata.obs[key] = _categorical(adata, cut.labels, is_chosen, restrict_to)
    # Other values could not be written to an .h5ad file.
    plain = {name: value for name, value in options.items() if isinstance(value, str | int | float)}
    adata.uns[key] = {"params": {"n_clusters": n_clusters, **plain}}
    return adata if copy else None


def _entry(adata: Any, part: str, key: str) -> Any:
    entries = getattr(adata, part)
    if key not in entries:
        raise ValueError(f"adata.{part} has no {key!r}; it has {list(entries.keys())}.")
    return entries[key]


def _in_space(graph: Graph, distances: Any) -> Graph:
    """The graph, with the dimension that scanpy's distances show.

    It says how low a cut can be by chance. The weights stay, as they may hold a batch correction.
    """
    lists = sparse.csr_array(distances)
    counts = np.diff(lists.indptr)
    k = int(np.median(counts))
    places = lists.indptr[:-1][counts >= k, None] + np.arange(k)
    lengths = np.sort(lists.data[places], axis=1)
    # Some searches list each cell as its own nearest neighbour.
    dimension = estimate_dimension(lengths[:, lengths.any(axis=0)]) if lengths.any() else None
    none, no_lists = np.empty(0, np.int32), np.empty((graph.n_vertices, 0), np.int32)
    links = Links(none, none, none.astype(np.float32))
    facts: dict[str, Any] = {"unit": 1.0, "metric": "precomputed", "weights": "supplied"}
    facts |= {"exact": False, "dim": None, "intrinsic_dim": dimension}
    geometry = Geometry(no_lists, no_lists.astype(np.float32), links, **facts)
    return Graph.of(replace(graph.canonical, geometry=geometry))


def _choose_cells(adata: Any, restrict_to: tuple[str, Sequence[str]] | None) -> Flags:
    if restrict_to is None:
        return np.ones(adata.n_obs, dtype=bool)
    if len(restrict_to) != 2 or isinstance(restrict_to[1], str) or not len(restrict_to[1]):
        raise ValueError(f'restrict_to must be like ("knncut", ["0", "3"]); got {restrict_to!r}.')
    column, wanted = _entry(adata, "obs", restrict_to[0]).astype(str), [*map(str, restrict_to[1])]
    if absent := set(wanted) - set(column):
        raise ValueError(f"No cell has {min(absent)!r} in adata.obs[{restrict_to[0]!r}].")
    return column.isin(wanted).to_numpy()


def _representation(adata: Any, use_rep: str | None, n_pcs: int | None) -> Any:
    if use_rep is None:
        if "X_pca" not in adata.obsm and n_pcs != 0 and adata.n_vars > _MAX_PLAIN_COLUMNS:
            raise ValueError(
                "adata has neither neighbours nor 'X_pca'. Run scanpy.pp.pca first, or pass "
                f"use_rep='X' to cluster all {adata.n_vars:,} columns as they are."
            )
        use_rep = "X_pca" if "X_pca" in adata.obsm and n_pcs != 0 else "X"
    points = adata.X if use_rep == "X" else _entry(adata, "obsm", use_rep)
    points = points.to_numpy() if hasattr(points, "columns") else points
    if n_pcs and check_count("n_pcs", n_pcs) > points.shape[1]:
        raise ValueError(f"n_pcs={n_pcs}, but {use_rep} has only {points.shape[1]} columns.")
    return points[:, :n_pcs] if n_pcs else points


def _categorical(
    adata: Any, labels: Any, is_chosen: Flags, restrict_to: tuple[str, Sequence[str]] | None
) -> Any:
    """The clusters by name, in order. New parts take the place of the first category they split."""
    import pandas as pd

    if restrict_to is None:
        return pd.Categorical.from_codes(labels, [*map(str, range(labels.max() + 1))])
    old, wanted = pd.Categorical(adata.obs[restrict_to[0]]), [*map(str, restrict_to[1])]
    names = [*map(str, old.categories)]
    parts = [f"{'-'.join(wanted)},{label}" for label in range(labels.max() + 1)]
    values = np.array([*names, None], dtype=object)[old.codes]
    values[is_chosen] = np.array([*parts, None], dtype=object)[labels]
    place = names.index(wanted[0])
    categories = dict.fromkeys(names[:place] + parts + names[place:])
    return pd.Categorical(values, list(categories)).remove_unused_categories()
