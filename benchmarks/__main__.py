"""Runs knncut beside its peers, prints the tables, and can write them into the docs."""

import argparse
import warnings
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.data import Data
from benchmarks.measure import write_table

# Each table's name in the docs, and its function, which is imported only if it is to run.
SECTIONS = {
    "count-given": "accuracy.count_given",
    "count-unknown": "accuracy.count_unknown",
    "unseen": "accuracy.unseen",
    "steadiness": "accuracy.steadiness",
    "command-categories": "command.categories",
    "counts": "counts.known_counts",
    "hierarchy": "hierarchy.against_flat",
    "hierarchy-cost": "hierarchy.cost",
    "fourier-known": "fourier.known_probabilities",
    "fourier-held-out": "fourier.held_out",
    "few-labels": "learning.few_labels",
    "overlapping": "learning.overlapping",
    "noisy-labels": "learning.noisy_labels",
    "suggestions": "learning.suggestions",
    "learners": "learning.growth",
    "methods": "methods.compare",
    "soundness": "methods.soundness",
    "basins": "methods.basins",
    "bounds": "methods.bounds",
    "networks": "networks.against_leiden",
    "noise": "noise.outliers",
    "false-alarms": "noise.false_alarms",
    "optimality": "optimality.against_references",
    "partitioners": "partitioners.two_way",
    "walshaw": "partitioners.walshaw",
    "capped": "partitioners.capped",
    "races": "races.real_embeddings",
    "large-races": "races.large",
    "growth": "races.growth",
    "text-search": "races.text_search",
    "ten-million": "scale.ten_million",
    "hnsw": "scale.against_hnsw",
    "dask": "scale.out_of_memory",
    "speed": "speed.boxes",
    "million": "speed.million",
    "mnist": "speed.mnist",
    "startup": "speed.startup",
    "tables": "tables.mixed_tables",
    "category-cost": "tables.category_cost",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        help="the folder of data that docs/benchmarks.md describes; without it, MNIST comes from "
        "OpenML and the other stored sets are left out",
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--write", action="store_true", help="update the tables under docs/")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.only:
        table = resolve_name(f"benchmarks.{SECTIONS[name]}")(Data(arguments.data))
        print(f"## {name}\n\n{table or 'This needs --data.'}\n", flush=True)
        if arguments.write and table:
            write_table(name, table)


if __name__ == "__main__":
    main()
