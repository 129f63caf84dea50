"""Turns any input file into the same thing: a table to write back, and something to cut."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from knncut.cli.columns import choose_features, find_columns, one_column
from knncut.cli.gaps import Placement, place_rows, report_gaps
from knncut.cli.space import Points, Scale, array_rows, table_points
from knncut.cli.wording import option
from knncut.files.graphs import Network, numbered_rows
from knncut.files.numbers import read_numbers
from knncut.files.read import read_file
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions
from knncut.graph.build import MIXED_K, knn_graph
from knncut.graph.graph import Graph
from knncut.points.encoding import Encoding, fit_encoding
from knncut.runtime.arrays import Floats


@dataclass(frozen=True)
class Dataset:
    """A file's rows, its points or its graph, and what the summary says of how it was read.

    A table has `features` in their own units. `space` made the points from those, or from an array.
    """

    sheet: Sheet
    placement: Placement
    points: Any = None
    supplied: Graph | None = None
    features: pl.DataFrame | None = None
    space: Encoding | Scale | None = None
    row_weights: Floats | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    def graph(self, args: Namespace) -> Graph:
        """The file's own graph, or the k-NN graph of its points."""
        weights = None if self.row_weights is None else self.placement.totals(self.row_weights)
        if self.supplied:
            return Graph(self.supplied, vertex_weights=weights)
        return knn_graph(self.points, sample_weight=weights, n_jobs=args.jobs, **self.recipe(args))

    def recipe(self, args: Namespace) -> dict[str, Any]:
        """The keyword arguments for building a graph from the points."""
        is_mixed = isinstance(self.space, Encoding) and self.space.categories
        k = args.neighbors or (MIXED_K if is_mixed else None)
        given = {"k": k, "weights": args.weights, "metric": args.metric}
        return {name: value for name, value in given.items() if value and not self.supplied}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def read_options(args: Namespace) -> ReadOptions:
    """What the options say about FILE."""
    return ReadOptions(**{each.name: getattr(args, each.name) for each in fields(ReadOptions)})


def load(args: Namespace) -> Dataset:
    """Read FILE as the options say."""
    options = read_options(args)
    with naming(args.file):
        content = read_file(args.file, options)
        if isinstance(content, Sheet):
            dataset = _from_table(content, options, args)
        elif isinstance(content, Network):
            _refuse(args, "a graph", "columns", "ignore", "standardize", "neighbors", "metric")
            placement = Placement.of_all(content.graph.n_rows)
            dataset = Dataset(content.nodes, placement, supplied=content.graph)
        else:
            dataset = _from_array(content, args)
        return _weighted(dataset, args.weight, options) if args.weight else dataset


def _weighted(dataset: Dataset, wanted: str, options: ReadOptions) -> Dataset:
    sheet = dataset.sheet
    # The measurements help to settle the decimal mark.
    names = [one_column(sheet, wanted), *(name for name in sheet.numbers if name in sheet.cells)]
    weights, has_place = read_numbers(sheet, names, options)[0][0], dataset.placement.has_place
    for row in np.flatnonzero(has_place & ~((weights > 0) & (weights < np.inf)))[:1]:
        raise ValueError(
            f"{sheet.cell(row, names[0])} is not a weight above 0. Correct it, or remove the row."
        )
    sheet = replace(sheet, numbers={**sheet.numbers, names[0]: weights})
    return replace(dataset, sheet=sheet, row_weights=weights)


def _refuse(args: Namespace, kind: str, *names: str) -> None:
    for name in names:
        if getattr(args, name):
            raise ValueError(f"{option(name)} does not apply to {kind}.")


def _from_table(sheet: Sheet, options: ReadOptions, args: Namespace) -> Dataset:
    if not len(sheet.cells):
        raise ValueError("The table has no rows.")
    excluded = dict.fromkeys(find_columns(sheet, args.ignore), "ignored")
    if args.labels and not args.labels_file:
        excluded |= dict.fromkeys(find_columns(sheet, [args.labels]), "the labels")
    chosen = find_columns(sheet, args.columns)
    if args.weight and (name := one_column(sheet, args.weight)) not in chosen:
        excluded[name] = "the weights"
    features = choose_features(sheet, options, chosen, excluded)
    frame, standardize = features.frame, args.standardize is not False
    encoding = fit_encoding(frame, standardize, args.metric or "euclidean")
    dataset = _placed(features.sheet, table_points(encoding, frame, sheet), args)
    facts = {"columns": frame.columns, "left_out": features.left_out, "standardized": standardize}
    return replace(dataset, features=frame, space=encoding, facts=facts | dataset.facts)


def check_array(array: Any) -> None:
    """Refuse an array that holds no points."""
    if array.ndim == 0 or array.dtype.kind not in "biuf" or 0 in array.shape:
        raise ValueError(
            f"The array must hold real numbers, one point a row; it has shape {array.shape} and "
            f"type {array.dtype}."
        )


def _from_array(array: Any, args: Namespace) -> Dataset:
    _refuse(args, "an array", "columns", "ignore", "missing", "weight")
    check_array(array)
    sheet = numbered_rows(array.shape[0])
    if sparse.issparse(array):
        _refuse(args, "a sparse matrix", "standardize")
        return Dataset(sheet, Placement.of_all(array.shape[0]), array)
    values, standardize = array_rows(array), bool(args.standardize)
    scale = Scale.fit(values, standardize)
    dataset = _placed(sheet, scale.points(values), args)
    return replace(dataset, space=scale, facts={"standardized": standardize, **dataset.facts})


def _placed(sheet: Sheet, rows: Points, args: Namespace) -> Dataset:
    points, placement = place_rows(rows, by_angle=args.metric == "cosine")
    if args.metric == "cosine" and not (is_nonzero := points.any(axis=1)).all():
        row = np.flatnonzero(placement.in_graph)[is_nonzero.argmin()]
        raise ValueError(
            f"{sheet.place(row)}: all zeros have no direction under --metric cosine. Remove the "
            "row, or choose another metric."
        )
    facts = {"incomplete_rows": report_gaps(sheet, rows.is_missing, placement)}
    return Dataset(sheet, placement, points, facts=facts)
