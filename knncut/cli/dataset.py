"""Turns any input file into the same thing: a table to write back, and something to cut."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from knncut.cli.gaps import NO_PLACE, Placement, place_rows
from knncut.files.features import choose_features
from knncut.files.graphs import Network, numbered_rows
from knncut.files.options import ReadOptions
from knncut.files.read import read_file
from knncut.files.sheet import Sheet, listing
from knncut.graph.build import knn_graph
from knncut.graph.graph import Graph
from knncut.points.table import check_table
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn

_LINES_SHOWN = 5


@dataclass(frozen=True)
class Dataset:
    """A file's rows, its points or its graph, and what the summary says of how it was read."""

    sheet: Sheet
    placement: Placement
    points: Any = None
    supplied: Graph | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    def graph(self, args: Namespace) -> Graph:
        """The file's own graph, or the k-NN graph of its points."""
        return self.supplied or knn_graph(self.points, n_jobs=args.jobs, **self.recipe(args))

    def recipe(self, args: Namespace) -> dict[str, Any]:
        """The keyword arguments that were given for building a graph from the points."""
        given = {"k": args.neighbors, "weights": args.weights, "metric": args.metric}
        return {name: value for name, value in given.items() if value and not self.supplied}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def load(args: Namespace) -> Dataset:
    """Read FILE as the options say."""
    given = {option.name: getattr(args, option.name) for option in fields(ReadOptions)}
    options = ReadOptions(**given)
    with naming(args.file):
        content = read_file(args.file, options)
        if isinstance(content, Sheet):
            return _from_table(content, options, args)
        if isinstance(content, Network):
            _refuse(args, "a graph", "columns", "ignore", "standardize", "neighbors", "metric")
            placement = Placement.of_all(content.graph.n_rows)
            return Dataset(content.nodes, placement, supplied=content.graph)
        return _from_array(content, args)


def _refuse(args: Namespace, kind: str, *names: str) -> None:
    for name in names:
        if getattr(args, name):
            raise ValueError(f"--{name} does not apply to {kind}.")


def _from_table(sheet: Sheet, options: ReadOptions, args: Namespace) -> Dataset:
    if not len(sheet.cells):
        raise ValueError("The table has no rows.")
    excluded = dict.fromkeys(sheet.find(args.ignore), "ignored")
    if args.labels and not args.labels_file:
        excluded |= dict.fromkeys(sheet.find([args.labels]), "the labels")
    features = choose_features(sheet, options, sheet.find(args.columns), excluded)
    facts = {"columns": features.used, "left_out": features.left_out}
    return _from_values(sheet, features.values, args, args.standardize is not False, facts)


def _from_array(array: Any, args: Namespace) -> Dataset:
    _refuse(args, "an array", "columns", "ignore", "missing")
    if array.ndim == 0 or array.dtype.kind not in "biuf" or 0 in array.shape:
        raise ValueError(
            f"The array must hold real numbers, one point a row; it has shape {array.shape} and "
            f"type {array.dtype}."
        )
    sheet = numbered_rows(array.shape[0])
    if sparse.issparse(array):
        _refuse(args, "a sparse matrix", "standardize")
        return Dataset(sheet, Placement.of_all(array.shape[0]), array)
    values = array.reshape(len(array), -1)
    if np.isinf(values).any():
        check_table(np.where(np.isnan(values), 0, values))
    if (is_void := np.isnan(values).all(axis=0)).any():
        raise ValueError(f"Column {is_void.argmax()} of the array holds only NaN. Drop it first.")
    return _from_values(sheet, values, args, bool(args.standardize), {})


def _from_values(
    sheet: Sheet, values: Floats, args: Namespace, standardize: bool, facts: dict[str, Any]
) -> Dataset:
    if standardize:
        values = _standardized(values)
    points, placement = place_rows(values, by_angle=args.metric == "cosine")
    if args.metric == "cosine" and not (is_nonzero := points.any(axis=1)).all():
        row = np.flatnonzero(placement.in_graph)[is_nonzero.argmin()]
        raise ValueError(
            f"{sheet.place(row)}: all zeros have no direction under --metric cosine. Remove the "
            "row, or choose another metric."
        )
    facts |= {"standardized": standardize, **_report_gaps(sheet, values, placement)}
    return Dataset(sheet, placement, points, facts=facts)


def _standardized(values: Floats) -> Floats:
    scaled, is_known = np.array(values, dtype=np.float64, order="F"), ~np.isnan(values)
    # Dividing by the peak first keeps the squares from overflowing.
    peak = np.fmax.reduce(abs(scaled))
    scaled /= np.where(peak, peak, 1)
    scaled -= scaled.mean(axis=0, where=is_known)
    spread = scaled.std(axis=0, where=is_known)
    return np.divide(scaled, spread, out=scaled, where=spread > 0)


def _report_gaps(sheet: Sheet, values: Floats, placement: Placement) -> dict[str, int]:
    has_gap = np.isnan(values).any(axis=1)
    is_unplaced, in_graph = placement.stand_in == NO_PLACE, placement.in_graph
    if is_unplaced.any():
        has_gap &= ~sheet.is_empty()
    fates = {
        "left blank, as most of their numbers are missing": is_unplaced & has_gap,
        "placed with the nearest row, by the cells that they have": ~is_unplaced & ~in_graph,
        "given column means for their missing cells": has_gap & in_graph,
    }
    for fate, rows in fates.items():
        if rows.any():
            warn(f"Rows {fate}: {rows.sum():,} ({_places(sheet, rows)}).")
    return {"incomplete_rows": int(has_gap.sum())}


def _places(sheet: Sheet, is_meant: Flags) -> str:
    first, *others = np.flatnonzero(is_meant)[: _LINES_SHOWN + 1]
    shown = [sheet.place(first), *map(sheet.line, others[: _LINES_SHOWN - 1])]
    return listing(shown) + (", ..." if len(others) == _LINES_SHOWN else "")
