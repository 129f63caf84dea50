"""The command on large tables, with and without columns of categories."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.data import Data
from benchmarks.measure import duration, markdown, timed

N_GROUPS = 4
LEVELS = (2, 3, 4, 6, 12)


def segments(n_rows: int) -> pl.DataFrame:
    """Five measurements and five categories, each of which leans on the row's segment."""
    random = np.random.default_rng(0)
    segment = random.integers(N_GROUPS, size=n_rows)
    numbers = 4 * np.eye(N_GROUPS, 5)[segment] + random.normal(size=(n_rows, 5))
    columns = {f"x{place}": column.round(4) for place, column in enumerate(numbers.T)}
    for place, n_levels in enumerate(LEVELS):
        usual, other = (segment + place) % n_levels, random.integers(n_levels, size=n_rows)
        level = np.where(random.random(n_rows) < 0.7, usual, other)
        columns[f"c{place}"] = np.array(list("abcdefghijkl"))[level]
    return pl.DataFrame({**columns, "segment": segment})


def categories(data: Data, n_rows: int = 1_000_000) -> str:
    """Whole runs of `knncut cluster` on one CSV file, from start-up to the written output."""
    rows = []
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")

        def cluster(columns: str) -> None:
            options = ["--clusters", str(N_GROUPS), "--columns", columns, "-o", target]
            command = [sys.executable, "-m", "knncut", "cluster", source, *options]
            subprocess.run(command, check=True, capture_output=True)

        # A first run compiles any kernels that are not cached.
        segments(n_rows // 50).write_csv(source)
        cluster("1-10")
        segments(n_rows).write_csv(source)
        for name, columns in ("5 of numbers", "1-5"), ("5 of numbers, 5 of categories", "1-10"):
            seconds = timed(cluster, columns)[1]
            found = pl.read_csv(target)
            agreement = adjusted_rand_score(found["segment"], found["cluster"])
            rows.append([f"{n_rows:,}", name, duration(seconds), f"{agreement:.2f}"])
    return markdown(["Rows", "Columns", "Time", "Adjusted Rand index"], rows)
