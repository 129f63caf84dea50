"""Reads the graph format of METIS, which KaHIP, Chaco and the DIMACS challenges share."""

import re

import numpy as np
import polars as pl
from scipy import sparse

from knncut.runtime.checks import warn

_HEADER = re.compile(r"(\d+)\s+(\d+)(?:\s+0*([01]{1,3}))?(?:\s+(\d+))?")


def parse_metis(text: str) -> sparse.csr_array:
    """The symmetric weights, in which the file's vertex 1 is row 0."""
    lines = pl.DataFrame({"text": text.splitlines()}, schema={"text": pl.String})
    lines = lines.with_row_index("line", offset=1).with_columns(pl.col("text").str.strip_chars())
    # After the header, an empty line is a vertex with no neighbours.
    lines = lines.filter(~pl.col("text").str.starts_with("%"), (pl.col("text") != "").cum_max())
    header_line, header = lines.row(0) if len(lines) else (1, "")
    if not (fields := _HEADER.fullmatch(header)):
        raise ValueError(
            f"line {header_line}: {header[:40]!r} is not a METIS header, which is 'VERTICES EDGES "
            "[FORMAT]'. If the file has another format, name it with --format."
        )
    n_vertices, n_edges = int(fields[1]), int(fields[2])
    has_size, has_mass, has_weight = (flag == "1" for flag in (fields[3] or "").zfill(3))
    if len(lines) <= n_vertices or (lines["text"][n_vertices + 1 :] != "").any():
        raise ValueError(
            f"line {header_line} announces {n_vertices:,} vertices, but {len(lines) - 1:,} lines "
            "follow it. A METIS file has one line a vertex; for an edge list, pass --format edges."
        )
    if has_size or has_mass:
        warn("The file's vertex weights are not used: every vertex counts as one.")
    n_leading = has_size + has_mass * int(fields[4] or 1)
    adjacency = _parse_neighbors(lines[1 : n_vertices + 1], n_leading, has_weight)
    if adjacency.nnz != 2 * n_edges:
        raise ValueError(
            f"line {header_line} announces {n_edges:,} edges, but the lines below list "
            f"{adjacency.nnz / 2:,.10g}. Each edge must stand on the lines of both its ends."
        )
    return adjacency


def _parse_neighbors(lines: pl.DataFrame, n_leading: int, has_weight: bool) -> sparse.csr_array:
    n_vertices, step = len(lines), 1 + has_weight
    fields = lines["text"].str.extract_all(r"\S+").list.slice(n_leading)
    counts = fields.list.len().to_numpy().astype(np.int64)
    if (counts % step).any():
        line = lines["line"][int((counts % step).argmax())]
        raise ValueError(f"line {line}: the header announces edge weights, but one is missing.")
    words = fields.explode().drop_nulls()
    numbers = words.cast(pl.Float64, strict=False).to_numpy()
    neighbors, starts = numbers[::step], np.append(0, counts.cumsum())
    is_bad = ~(np.isfinite(numbers) & (numbers >= 0))
    is_bad[::step] |= (neighbors < 1) | (neighbors > n_vertices) | (neighbors != neighbors.round())
    if is_bad.any():
        first = int(is_bad.argmax())
        line = lines["line"][int(starts.searchsorted(first, side="right")) - 1]
        wanted = "an edge weight" if first % step else f"a vertex from 1 to {n_vertices:,}"
        raise ValueError(f"line {line}: {words[first]!r} is not {wanted}.")
    weights = numbers[1::2] if has_weight else np.ones(len(neighbors))
    entries = weights, neighbors.astype(np.int32) - 1, starts // step
    return sparse.csr_array(entries, shape=(n_vertices, n_vertices))
