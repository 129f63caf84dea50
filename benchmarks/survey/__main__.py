"""Runs the survey, prints a row for each race, and can write the tables into the docs."""

import argparse
import re
import warnings
from importlib import import_module

from benchmarks.measure import duration, markdown, write_table
from benchmarks.survey.race import Race, Result, run
from knncut.precompile import compile_all

AREAS = ["clustering", "graphs", "estimators", "commands"]
HEADER = ["Job", "Peer", "Rows", "Time", "Faster by", "MB; peer's", "Score; peer's"]


def _count(size: int) -> str:
    unit, letter = next(pair for pair in [(10**6, "M"), (1000, "k"), (1, "")] if size >= pair[0])
    return f"{size / unit:.3g}{letter}"


def _ratio(ours: Result, peer: Result) -> str:
    ratio = peer.seconds / ours.seconds
    return f"{ratio:.0f}" if ratio >= 10 else f"**{ratio:.2g}**" if ratio < 1 else f"{ratio:.1f}"


def _row(race: Race, results: list[tuple[Result, Result]]) -> list[str]:
    ours, peer = results[-1]
    return [
        race.name,
        race.peer_name,
        " / ".join(map(_count, race.sizes[: len(results)])),
        " / ".join(duration(result.seconds) for result, _ in results),
        " / ".join(_ratio(*pair) for pair in results),
        f"{ours.extra_bytes / 1e6:.0f}; {peer.extra_bytes / 1e6:.0f}",
        race.score_name and f"{race.score_name} {ours.score:.3g}; {peer.score:.3g}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=AREAS, default=AREAS)
    parser.add_argument("--match", default="", help="run the races whose names match this pattern")
    parser.add_argument("--small", action="store_true", help="run only the small size of each")
    parser.add_argument("--write", action="store_true", help="update the tables under docs/")
    arguments = parser.parse_args()
    if arguments.write and (arguments.match or arguments.small):
        parser.error("--write replaces whole tables, so it cannot go with --match or --small")
    warnings.simplefilter("ignore")
    if not arguments.small:
        compile_all()  # A large input may need kernels that a small one does not.
    for area in arguments.only:
        rows = []
        for race in import_module(f"benchmarks.survey.{area}").RACES:
            if re.search(arguments.match, race.name):
                rows.append(_row(race, run(race, 1 if arguments.small else 2)))
                print(" | ".join(rows[-1]), flush=True)
        if arguments.write:
            write_table(f"survey-{area}", markdown(HEADER, rows))


if __name__ == "__main__":
    main()
