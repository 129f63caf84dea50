"""The `predict` command."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from knncut.cli.cluster import cluster_columns, count_clusters
from knncut.cli.columns import named_alike, read_features
from knncut.cli.dataset import check_array, naming, read_options
from knncut.cli.gaps import place_new_rows, report_gaps
from knncut.cli.model import Model
from knncut.cli.output import write_rows
from knncut.cli.report import Facts
from knncut.cli.space import Points, Scale, array_rows, table_points
from knncut.files.graphs import Network, numbered_rows
from knncut.files.measurements import with_vectors_spread
from knncut.files.read import format_of, read_file
from knncut.files.sheet import Sheet, listing
from knncut.files.source import ReadOptions
from knncut.files.write import check_fits
from knncut.points.encoding import Encoding


def predict(args: Namespace) -> Facts:
    """Give each row of FILE a cluster of the model."""
    model, options = Model.load(args.model), read_options(args)
    options = replace(options, missing=(*model.missing, *options.missing))
    if not options.format and format_of(args.file) == "table":
        options = replace(options, format="table")
    with naming(args.file):
        content = read_file(args.file, options)
        if isinstance(model.space, Encoding):
            sheet, rows = _from_table(content, model.space, options)
        else:
            sheet, rows = _from_array(content, model.space)
        if args.output:
            check_fits(sheet, args.output)
        points, placement = place_new_rows(rows, model.points, model.metric == "cosine")
        if not len(points):
            raise ValueError("Every row lacks most of the model's cells.")
        n_incomplete = report_gaps(sheet, rows.is_missing, placement)
        labels = model.predict(points, args.jobs)
    columns = cluster_columns(labels, placement, has_noise=model.noise_limits is not None)
    write_rows(sheet, columns, args)
    return {
        "rows": len(sheet.cells),
        "incomplete_rows": n_incomplete,
        "columns": sorted(model.space.names) if isinstance(model.space, Encoding) else [],
        **count_clusters(columns[0], int(model.labels["cluster"].max()) + 1),
    }


def _from_table(sheet: Any, encoding: Encoding, options: ReadOptions) -> tuple[Sheet, Points]:
    if not isinstance(sheet, Sheet) or not len(sheet.cells):
        raise ValueError(f"The model needs rows with the columns {listing(encoding.names)}.")
    names = with_vectors_spread(sheet, {}).cells.columns
    known = set(names)
    found = {name: [name] if name in known else named_alike(name, names) for name in encoding.names}
    if absent := [repr(name) for name, alike in found.items() if len(alike) != 1]:
        raise ValueError(
            f"The model needs the column {listing(absent)}. The columns are {listing(names)}."
        )
    fitted_name = {alike[0]: name for name, alike in found.items()}
    left_out = dict.fromkeys(known - set(fitted_name), "not chosen")
    categorical = {found[name][0]: levels for name, levels in encoding.categories.items()}
    features = read_features(sheet, options, left_out, categorical)
    return features.sheet, table_points(encoding, features.frame.rename(fitted_name), sheet)


def _from_array(array: Any, scale: Scale) -> tuple[Sheet, Points]:
    if isinstance(array, Sheet | Network) or sparse.issparse(array):
        raise ValueError("The model was made from a dense array, and needs one: a .npy file.")
    check_array(array)
    return numbered_rows(len(array)), scale.points(array_rows(np.asarray(array)))
