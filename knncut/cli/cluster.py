"""The `cluster` command."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import knncut
from knncut.cli.arguments import CLUSTER_OPTIONS, CUT_OPTIONS, given
from knncut.cli.dataset import Dataset
from knncut.cli.gaps import Placement
from knncut.cli.model import Model
from knncut.cli.output import write_rows
from knncut.cli.report import Facts
from knncut.description import describe
from knncut.graph.graph import Graph
from knncut.results.cut import Cut
from knncut.runtime.arrays import Integers
from knncut.runtime.atomic import replacing


def cluster(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
    """Cluster the rows, and write what the options ask for."""
    if args.save_model and dataset.space is None:
        raise ValueError("--save-model needs a table or a dense array, to place new rows in.")
    is_weighted = bool(args.weight or dataset.supplied)
    if args.max_size and not is_weighted and not dataset.placement.in_graph.all():
        # The limit must also hold for the rows that follow one in the graph.
        dataset = replace(dataset, row_weights=np.ones(len(dataset.sheet.cells)))
    cut, levels = (_cut(dataset, args), {}) if args.levels is None else _levels(dataset, args)
    titled = {"cluster": cut.labels} | {f"clusters_{count}": levels[count] for count in levels}
    labels = {title: _largest_first(found, dataset.placement) for title, found in titled.items()}
    columns = cluster_columns(labels, dataset.placement, has_noise=cut.outliers is not None)
    of_rows = dataset.placement.to_rows(labels["cluster"])
    facts, profile = count_clusters(columns[0], cut.n_clusters), None
    if is_weighted and (weights := cut.graph.canonical.rows.weights) is not None:
        facts["weights"] = np.bincount(labels["cluster"] + 1, weights)[1:].tolist()
    if dataset.features is not None:
        description = describe(dataset.features, of_rows)
        entries = zip(description.to_dict(), description.lines(), strict=True)
        facts["description"] = [entry | {"text": text} for entry, text in entries]
        profile = description.to_frame()
    write_rows(dataset.sheet, columns, args, profile)
    if args.plot:
        _plot(cut, dataset, of_rows, args.plot)
    if args.save_model and dataset.space:
        Model.of(cut, dataset.space, dataset.points, labels, args.missing).save(args.save_model)
    return cut.graph, {
        **facts,
        "levels": list(levels),
        "score": cut.score,
        "alternatives": list(cut.alternatives),
        "weak": cut.weak,
        "objective": cut.objective,
        "value": cut.value,
        "method": cut.method,
        "lower_bound": cut.lower_bound,
        "gap": cut.gap,
        "optimal": bool(cut.optimal),
    }


def cluster_columns(
    labels: dict[str, Integers], placement: Placement, has_noise: bool
) -> list[pl.Series]:
    """The columns to add, with -1 for noise and a blank for any other row without a cluster."""
    columns = [pl.Series(name, placement.to_rows(of_graph)) for name, of_graph in labels.items()]
    is_blank = pl.Series(~placement.has_place) if has_noise else columns[0] < 0
    return [column.set(is_blank, None) for column in columns]


def count_clusters(column: pl.Series, n_clusters: int) -> Facts:
    """How many rows each cluster has, and how many have none."""
    counts = np.bincount(column.drop_nulls().to_numpy() + 1, minlength=n_clusters + 1).tolist()
    return {"sizes": counts[1:], "noise": counts[0], "blank": column.null_count()}


def _cut(dataset: Dataset, args: Namespace) -> Cut:
    """`knncut.cluster`, unless the options ask for the minimum of one objective."""
    of_cuts, of_clusters = given(args, CUT_OPTIONS), given(args, CLUSTER_OPTIONS)
    function: Any = knncut.balanced_cut if of_cuts else knncut.cluster
    is_points = dataset.supplied is None and dataset.row_weights is None
    return function(
        dataset.points if is_points else dataset.graph(args),
        n_clusters=args.clusters,
        effort=args.effort,
        min_size=args.min_size,
        random_state=args.seed,
        n_jobs=args.jobs,
        **(dataset.recipe(args) if is_points else {}) | of_cuts | of_clusters,
    )


def _levels(dataset: Dataset, args: Namespace) -> tuple[Cut, dict[int, Integers]]:
    """The clustering to describe, and the labels at each level of the same hierarchy."""
    options = {"effort": args.effort, "random_state": args.seed, "n_jobs": args.jobs}
    options |= given(args, ["balance"])
    graph, count = dataset.graph(args), None if args.clusters == "auto" else args.clusters
    tree = knncut.hierarchy(graph, **options)
    if (finest := max([count or 1, *args.levels])) > tree.finest.n_clusters:
        tree = knncut.hierarchy(graph, finest, **options)
    counts = args.levels or tree.levels
    count = count or (args.levels[0] if args.levels else tree.best or 1)
    return tree.cut(count), {count: tree.labels(count) for count in counts}


def _largest_first(labels: Integers, placement: Placement) -> Integers:
    """The labels renumbered by size, now that the rows with missing cells count too."""
    sizes = np.bincount(placement.to_rows(labels) + 1)[1:]
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels]


def _plot(cut: Cut, dataset: Dataset, of_rows: Integers, path: Path) -> None:
    from matplotlib.figure import Figure

    from knncut.plot import overview

    data, labels = dataset.features, of_rows
    if data is None:
        data, labels = dataset.points, of_rows[dataset.placement.in_graph]
    # A bare figure needs no screen, and no choice of backend.
    figure = overview(cut, data, labels=labels, figure=Figure())
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
