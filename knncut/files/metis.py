"""Reads the graph format of METIS, which KaHIP, Chaco and the DIMACS challenges share."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from knncut.files.graphs import Network, from_matrix
from knncut.files.source import ReadOptions, read_text
from knncut.runtime.checks import warn

_AS_SPACES = bytes.maketrans(bytes(range(32)).replace(b"\n", b""), b" " * 31)
_PREAMBLE = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+(.*)\n?")
_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+0*([01]{1,3}))?(?:\s+(\d{1,9}))?")


def read_metis(path: Path, options: ReadOptions) -> Network:
    """The file's graph, whose nodes count from 1."""
    top = _PREAMBLE.match(text := read_text(path, options.encoding))
    assert top
    header, header_line = top[1].strip(), 1 + text.count("\n", 0, top.start(1))
    if not (fields := _HEADER.fullmatch(header)):
        raise ValueError(
            f"line {header_line}: {header[:40]!r} is not a METIS header, which is 'VERTICES EDGES "
            "[FORMAT]'. If the file has another format, name it with --format."
        )
    n_vertices, n_edges = int(fields[1]), int(fields[2])
    has_size, has_mass, has_weight = (flag == "1" for flag in (fields[3] or "").zfill(3))
    body = text[top.end() :].removesuffix("\n").encode().translate(_AS_SPACES)
    rows = pl.Series([body]).cast(pl.String).str.split("\n").explode()
    # An empty line is a vertex with no neighbours.
    is_vertex = ~rows.str.strip_chars_start(" ").str.starts_with("%")
    lines = header_line + 1 + is_vertex.arg_true().to_numpy()
    words = rows.filter(is_vertex).str.split(" ").list.filter(pl.element() != "")
    n_words, words = words.list.len().cast(pl.Int64).to_numpy(), words.explode().drop_nulls()
    if len(lines) < n_vertices or n_words[n_vertices:].any():
        raise ValueError(
            f"line {header_line} announces {n_vertices:,} vertices, but {len(lines):,} lines "
            "follow it. A METIS file has one line a vertex; for an edge list, pass --format edges."
        )
    n_masses, masses = has_mass * max(1, int(fields[4] or 0)), pl.Series(dtype=pl.Float64)
    if n_leading := has_size + n_masses:
        if (is_short := n_words[:n_vertices] < n_leading).any():
            raise ValueError(f"line {lines[is_short.argmax()]}: a vertex weight is missing.")
        place_in_line = np.arange(len(words)) - np.repeat(n_words.cumsum() - n_words, n_words)
        masses = words.filter((place_in_line == has_size) & has_mass).cast(pl.Float64, strict=False)
        words, n_words = words.filter(place_in_line >= n_leading), (n_words - n_leading).clip(0)
    numbers = words.cast(pl.Float64, strict=False).to_numpy()
    step, starts = 1 + has_weight, np.append(0, n_words[:n_vertices].cumsum())
    if (n_words % step).any():
        line = lines[(n_words % step).argmax()]
        raise ValueError(f"line {line}: the header announces edge weights, but one is missing.")
    with np.errstate(invalid="ignore"):
        neighbors = numbers[::step].astype(np.int32)
    is_bad = ~((numbers >= 0) & (numbers < np.inf))
    is_bad[::step] |= (neighbors < 1) | (neighbors > n_vertices) | (neighbors != numbers[::step])
    if is_bad.any():
        vertex = starts.searchsorted(first := is_bad.argmax(), side="right") - 1
        wanted = "an edge weight" if first % step else f"a vertex from 1 to {n_vertices:,}"
        raise ValueError(f"line {lines[vertex]}: {words[int(first)]!r} is not {wanted}.")
    if len(neighbors) != 2 * n_edges:
        raise ValueError(
            f"line {header_line} announces {n_edges:,} edges, but the lines below list "
            f"{len(neighbors) / 2:,.10g}. Each edge must stand on the lines of both its ends."
        )
    weights = numbers[1::2] if has_weight else np.ones(len(neighbors))
    indptr = (starts // step).astype(sparse.get_index_dtype(maxval=len(neighbors)))
    matrix = sparse.csr_array((weights, neighbors - 1, indptr), shape=(n_vertices, n_vertices))
    if n_masses > 1 or (masses == 0).any():
        warn("Clusters are balanced by the first vertex weight alone, in which 0 counts as 1.")
    return from_matrix(matrix, options, None, masses.replace(0, 1).to_numpy() if has_mass else None)
