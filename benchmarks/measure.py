"""Clocks, scores and Markdown tables."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

DOCS = Path(__file__).parents[1] / "docs"


def timed(
    job: Callable[..., Any], *arguments: Any, repeats: int = 1, **options: Any
) -> tuple[Any, float]:
    """The job's result, and the median of its wall-clock seconds."""
    seconds = []
    if repeats > 1:
        # The last tool's BLAS and OpenMP threads spin for a while after it returns.
        time.sleep(0.2)
    for _ in range(repeats):
        start = time.perf_counter()
        result = job(*arguments, **options)
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def fresh_process(code: str, environment: dict[str, str] | None = None) -> str:
    """What the code prints in a new interpreter."""
    command = [sys.executable, "-W", "ignore", "-c", code]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def peak_gigabytes(code: str) -> float:
    """The most memory that a new interpreter holds while it runs the code. Linux only."""
    status = fresh_process(f"{code}\nprint(open('/proc/self/status').read())")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9


def matched_accuracy(classes: np.ndarray, labels: np.ndarray) -> float:
    """Accuracy under the best one-to-one matching of clusters to classes."""
    counts = contingency_matrix(classes, labels)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(classes)


def duration(seconds: float) -> str:
    if seconds < 0.00995:
        return f"{seconds * 1000:.2g} ms"
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_table(name: str, table: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` in the docs."""
    for page in DOCS.glob("*.md"):
        before, opening, rest = page.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
        if opening:
            after = rest[rest.index(f"<!-- /{name} -->") :]
            page.write_text(f"{before}{opening}{table}\n{after}", encoding="utf-8")
