"""The `label` and `score` commands, which start from given labels."""

from argparse import Namespace

import numpy as np
import polars as pl

from knncut.cli.dataset import Dataset
from knncut.cli.given_labels import find_labels
from knncut.cli.output import write_rows
from knncut.cli.report import Facts
from knncut.graph.graph import Graph
from knncut.objectives.objective import OBJECTIVES, cut_value
from knncut.runtime.arrays import Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers


def label(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
    """Fill the blanks of a partly labelled column."""
    labels = find_labels(dataset.sheet, args)
    is_given = labels.codes >= 0
    if is_given.all():
        raise ValueError(
            f"Column {labels.column!r} has no blanks to fill. If some value there means no label, "
            "name it, as in --unlabeled=-1."
        )
    seeds, graph = dataset.placement.gather(labels.codes), dataset.graph(args)
    if len(lost := np.setdiff1d(labels.codes[is_given], seeds)):
        raise ValueError(
            f"The rows labelled {labels.classes[lost[0]]!r} all lack too many cells to be placed. "
            "Label a complete row too."
        )
    inferred = dataset.placement.to_rows(_infer(graph, seeds, len(labels.classes), args))
    codes = np.where(is_given, labels.codes, inferred)
    write_rows(labels.filled(codes), [pl.Series("inferred", codes != labels.codes)], args)
    return graph, {
        "given": int(is_given.sum()),
        "filled": int((codes != labels.codes).sum()),
        "classes": _counts(labels.classes, codes),
        "blank": int((codes < 0).sum()),
    }


def _infer(graph: Graph, seeds: Integers, n_classes: int, args: Namespace) -> Integers:
    """As `SeededCutClassifier` does. Importing scikit-learn would double a small job's time."""
    from knncut.learning.seeded_cut import seeded_cut
    from knncut.learning.task import pose_task
    from knncut.objectives.objective import default_objective
    from knncut.solvers.problem import Settings

    objective = OBJECTIVES[args.objective] if args.objective else default_objective(graph)
    task = pose_task(graph.canonical, seeds, n_classes)
    with Workers(args.jobs, None) as workers, single_threaded_blas():
        classes = seeded_cut(task, objective, Settings(args.effort, args.seed, workers))
    if n_unreached := np.sum(task.vertex_of_row < 0):
        warn(f"{n_unreached:,} nodes are in components that hold no label, so they stay blank.")
    return np.append(classes, -1)[task.vertex_of_row]


def score(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
    """Rate a partition by each objective."""
    labels, graph = find_labels(dataset.sheet, args), dataset.graph(args)
    in_graph = labels.codes[dataset.placement.in_graph]
    return graph, {
        "classes": _counts(labels.classes, labels.codes),
        "blank": int((labels.codes < 0).sum()),
        "values": {name: cut_value(graph, in_graph, name) for name in OBJECTIVES},
    }


def _counts(classes: list[str], codes: Integers) -> dict[str, int]:
    counts = np.bincount(codes + 1, minlength=len(classes) + 1)[1:]
    return {classes[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable")}
