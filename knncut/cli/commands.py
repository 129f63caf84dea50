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
from knncut.cli.wording import option
from knncut.files.read import format_of
from knncut.files.sheet import Sheet
from knncut.files.write import TABLE_SUFFIXES, check_fits, write_table
from knncut.graph.graph import Graph
from knncut.objectives.objective import OBJECTIVES, cut_value
from knncut.runtime.arrays import Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.checks import warn
from knncut.runtime.workers import Workers
from knncut.selection.cut import Cut

Facts = dict[str, Any]

_CUT_OPTIONS = ("objective", "method", "certify", "time_limit")
_CLUSTER_OPTIONS = ("balance",)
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
            suffixes = ", ".join(_OUTPUTS[name])
            raise ValueError(f"{option(name)} {path}: the name must end in one of {suffixes}.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")


def _write(sheet: Sheet, args: Namespace) -> None:
    write_table(sheet, args.output, bare_text=args.bare_text)
    if "xlsx" in (args.format, format_of(args.file)):
        warn("The workbook's formulas and cell formats, such as leading zeros, are not kept.")


def _cut(dataset: Dataset, args: Namespace) -> Cut:
    """`knncut.cluster`, unless the options ask for the minimum of one objective."""
    of_cuts, of_clusters = _given(args, *_CUT_OPTIONS), _given(args, *_CLUSTER_OPTIONS)
    if of_cuts and of_clusters:
        first, second = (option(next(iter(given))) for given in (of_clusters, of_cuts))
        raise ValueError(f"{first} does not go with {second}, which asks for the lowest cut.")
    function: Any = knncut.balanced_cut if of_cuts else knncut.cluster
    return function(
        dataset.supplied or dataset.points,
        n_clusters=args.clusters,
        effort=args.effort,
        min_size=args.min_size,
        random_state=args.seed,
        n_jobs=args.jobs,
        **dataset.recipe(args) | of_cuts | of_clusters,
    )


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(args, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _cluster(dataset: Dataset, args: Namespace) -> tuple[Graph, Facts]:
    cut = _cut(dataset, args)
    labels = dataset.placement.to_rows(cut.labels)
    if args.output:
        sheet = dataset.sheet.with_column("cluster", pl.Series(labels).replace(-1, None))
        if sheet.titles[-1] != "cluster":
            warn(f"There already is a column 'cluster', so the new one is {sheet.titles[-1]!r}.")
        _write(sheet, args)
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
    inferred = dataset.placement.to_rows(_infer(graph, seeds, len(labels.classes), args))
    codes = np.where(is_given, labels.codes, inferred)
    if args.output:
        _write(labels.filled(codes), args)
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
