"""Runs the survey, prints a row for each race, and can write the tables into the docs."""

import argparse
import re
from collections.abc import Iterable
from contextlib import closing

from benchmarks.measure import duration, markdown, write_table
from benchmarks.survey.race import Race
from benchmarks.survey.runner import PEER_SECONDS, Result, Runner, races_of

AREAS = [
    "commands",
    "continuum",
    "cuts",
    "estimators",
    "graphs",
    "methods",
    "plots",
    "regression",
]
HEADER = ["Call", "Sizes", "Time", "Fastest peer", "Faster by", "Peak MB; peer's", "Score; peer's"]


def _each(cells: Iterable[str]) -> str:
    return " / ".join(cells)


def _count(size: int) -> str:
    unit, letter = next(pair for pair in [(10**6, "M"), (1000, "k"), (1, "")] if size >= pair[0])
    return f"{size / unit:.3g}{letter}"


def _ratio(ours: Result, peer: Result) -> str:
    ratio = peer.seconds / ours.seconds
    text = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}"
    return f">{text}" if peer.seconds == PEER_SECONDS else f"**{text}**" if ratio < 1 else text


def _row(race: Race, outcomes: list[tuple[Result, Result]]) -> list[str]:
    sides = list(zip(*outcomes, strict=True))
    memory = "; ".join(
        _each("–" if run.extra_bytes is None else f"{run.extra_bytes / 1e6:.0f}" for run in side)
        for side in sides
    )
    scores = "; ".join(
        _each("–" if run.score is None else f"{run.score:.3g}" for run in side) for side in sides
    )
    return [
        race.name,
        _each(map(_count, race.sizes[: len(outcomes)])),
        _each(duration(run.seconds) for run in sides[0]),
        ", ".join(dict.fromkeys(run.caller for run in sides[1])),
        _each(_ratio(*outcome) for outcome in outcomes),
        memory,
        race.score_name and f"{race.score_name} {scores}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=AREAS, default=AREAS)
    parser.add_argument("--match", default="", help="run the races whose names match this pattern")
    parser.add_argument("--sizes", type=int, help="run only this many of the sizes")
    parser.add_argument("--write", action="store_true", help="update the tables under docs/")
    arguments = parser.parse_args()
    if arguments.write and (arguments.match or arguments.sizes):
        parser.error("--write replaces whole tables, so it cannot go with --match or --sizes")
    for area in arguments.only:
        rows = []
        with closing(Runner(area)) as runner:
            for number, race in enumerate(races_of(area)):
                if re.search(arguments.match, race.name):
                    rows.append(_row(race, runner.run(number, arguments.sizes)))
                    print(" | ".join(rows[-1]), flush=True)
        if arguments.write:
            write_table(f"survey-{area}", markdown(HEADER, rows))


if __name__ == "__main__":
    main()
