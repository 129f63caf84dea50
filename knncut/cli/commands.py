"""The commands. Each returns the facts of its summary."""

from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import knncut
from knncut.cli.dataset import Dataset, load
from knncut.cli.labels import find_labels
from knncut.cli.picture import draw
from knncut.files.write import TABLE_SUFFIXES, check_fits, write_table
from knncut.graph.graph import Graph
from knncut.objectives.objective import OBJECTIVES, cut_value
from knncut.runtime.arrays import Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers

Facts = dict[str, Any]

_OUTPUTS = {
    "output": TABLE_SUFFIXES,
    "plot": (".png", ".svg", ".pdf", ".jpg"),
    "save_graph": (".knng",),
}


def run(args: Namespace) -> Facts:
    """Run the command that the arguments name."""
    outputs = {name: path for name in _OUTPUTS if (path := getattr(args, name))}
    _check_outputs(outputs, [path for path in (args.file, args.labels_file) if path])
    if args.plot and not find_spec("matplotlib"):
        raise ImportError("--plot needs matplotlib: pip install matplotlib.")
    dataset = load(args)
    if args.output:
        check_fits(dataset.sheet, args.output)
    command = {"cluster": _cluster, "label": _label, "score": _score}[args.command]
    graph, result = command(dataset, args)
    if args.save_graph:
        graph.save(args.save_graph)
        if graph.n_rows < len(dataset.sheet.cells):
            warn(f"The saved graph has only the {graph.n_rows:,} rows that it was built from.")
    return {
        "file": str(args.file),
        "rows": len(dataset.sheet.cells),
        **dataset.facts,
        "graph": graph.summary(),
        **result,
        "written": [str(path) for path in outputs.values()],
    }


def _check_outputs(outputs: dict[str, Path], inputs: list[Path]) -> None:
    for name, path in outputs.items():
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"{path} is an input, which is never replaced. Choose another name.")
        if path.suffix.lower() not in _OUTPUTS[name]:
            option, suffixes = name.replace("_", "-"), ", ".join(_OUTPUTS[name])
            raise ValueError(f"--{option} {path}: the name must end in one of {suffixes}.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")


def _cluster(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
    cut = knncut.balanced_cut(
        dataset.supplied or dataset.points,
        **dataset.recipe(args),
        n_clusters=args.clusters,
        objective=args.objective,
        method=args.method,
        effort=args.effort,
        min_size=args.min_size,
        certify=args.certify,
        time_limit=args.time_limit,
        random_state=args.seed,
        n_jobs=args.jobs,
    )
    labels = dataset.placement.spread(cut.labels)
    if args.output:
        sheet = dataset.sheet.with_column("cluster", pl.Series(labels).replace(-1, None))
        if sheet.titles[-1] != "cluster":
            warn(f"There already is a column 'cluster', so the new one is {sheet.titles[-1]!r}.")
        write_table(sheet, args.output)
    if args.plot:
        draw(cut, dataset.points, args.plot)
    return cut.graph, {
        "sizes": np.bincount(labels + 1)[1:].tolist(),
        "blank": int((labels < 0).sum()),
        "objective": cut.objective,
        "value": cut.value,
        "method": cut.method,
        "lower_bound": cut.lower_bound,
        "gap": cut.gap,
        "optimal": bool(cut.optimal),
    }


def _label(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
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
    inferred = dataset.placement.spread(_infer(graph, seeds, len(labels.classes), args))
    codes = np.where(is_given, labels.codes, inferred)
    if args.output:
        write_table(labels.filled(codes), args.output)
    return graph, {
        "given": int(is_given.sum()),
        "filled": int((codes != labels.codes).sum()),
        "classes": _counts(labels.classes, codes),
        "blank": int((codes < 0).sum()),
    }


def _infer(graph: Graph, seeds: Integers, n_classes: int, args: Namespace) -> Integers:
    """As `SeededCutClassifier` does. Importing scikit-learn would double a small job's time."""
    from knncut.api import default_objective
    from knncut.learning.seeded_cut import seeded_cut
    from knncut.learning.task import pose_task
    from knncut.solvers.problem import Settings

    objective = OBJECTIVES[args.objective] if args.objective else default_objective(graph)
    task = pose_task(graph.canonical, seeds, n_classes)
    with Workers(args.jobs, None) as workers, single_threaded_blas():
        classes = seeded_cut(task, objective, Settings(args.effort, args.seed, workers))
    if n_unreached := np.sum(task.vertex_of_row < 0):
        warn(f"{n_unreached:,} nodes are in components that hold no label, so they stay blank.")
    return np.append(classes, -1)[task.vertex_of_row]


def _score(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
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
