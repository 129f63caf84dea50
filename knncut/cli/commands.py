"""Runs the command that the arguments name."""

from argparse import Namespace

from knncut.cli.cluster import cluster
from knncut.cli.dataset import load
from knncut.cli.label import label, score
from knncut.cli.output import check_outputs
from knncut.cli.predict import predict
from knncut.cli.report import Facts
from knncut.files.write import check_fits
from knncut.runtime.checks import warn

_ON_A_GRAPH = {"cluster": cluster, "label": label, "score": score}


def run(args: Namespace) -> Facts:
    """Run the command, and return the facts of its summary."""
    outputs = check_outputs(args)
    facts = predict(args) if args.command == "predict" else _run_on_graph(args)
    return {"file": str(args.file), **facts, "written": list(map(str, outputs))}


def _run_on_graph(args: Namespace) -> Facts:
    dataset = load(args)
    if args.output:
        check_fits(dataset.sheet, args.output)
    graph, result = _ON_A_GRAPH[args.command](dataset, args)
    if args.save_graph:
        graph.save(args.save_graph)
        if graph.n_rows < len(dataset.sheet.cells):
            warn(f"The saved graph has only the {graph.n_rows:,} rows that it was built from.")
    return {"rows": len(dataset.sheet.cells), **dataset.facts, "graph": graph.summary(), **result}
