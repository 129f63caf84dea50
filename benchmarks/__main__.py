"""Runs knncut beside its peers, prints the tables, and can write them into the docs."""

import argparse
import warnings
from pathlib import Path

from benchmarks import accuracy, counts, methods, optimality, partitioners, scale, speed
from benchmarks.data import Data
from benchmarks.measure import write_table

SECTIONS = {
    "speed": speed.boxes,
    "million": speed.million,
    "mnist": speed.mnist,
    "startup": speed.startup,
    "accuracy": accuracy.labelled_sets,
    "partitioners": partitioners.two_way,
    "walshaw": partitioners.walshaw,
    "optimality": optimality.against_references,
    "methods": methods.compare,
    "soundness": methods.soundness,
    "counts": counts.known_counts,
    "digit-counts": counts.digits,
    "ten-million": scale.ten_million,
    "hnsw": scale.against_hnsw,
    "dask": scale.out_of_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder of points/*.npz, shapes/*.npz and graphs/*.graph; without it, the digit "
        "sets come from OpenML and the rest is left out",
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--write", action="store_true", help="update the tables under docs/")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.only:
        table = SECTIONS[name](Data(arguments.data))
        print(f"## {name}\n\n{table or 'This needs --data.'}\n", flush=True)
        if arguments.write and table:
            write_table(name, table)


if __name__ == "__main__":
    main()
