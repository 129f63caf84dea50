"""Reads the graph format of METIS, which KaHIP, Chaco and the DIMACS challenges share."""

import re

import numpy as np
import polars as pl
from scipy import sparse

from knncut.files.kernels import COMMENT, scan_words
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.checks import warn

_WORD = r"[^\x00- ]+"
_PREAMBLE = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+(.*)\n?")
_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+0*([01]{1,3}))?(?:\s+(\d{1,9}))?")


def parse_metis(text: str) -> sparse.csr_array:
    """The symmetric weights, in which the file's vertex 1 is row 0."""
    top = _PREAMBLE.match(text)
    assert top
    header, header_line = top[1].strip(), 1 + text.count("\n", 0, top.start(1))
    if not (fields := _HEADER.fullmatch(header)):
        raise ValueError(
            f"line {header_line}: {header[:40]!r} is not a METIS header, which is 'VERTICES EDGES "
            "[FORMAT]'. If the file has another format, name it with --format."
        )
    n_vertices, n_edges = int(fields[1]), int(fields[2])
    has_size, has_mass, has_weight = (flag == "1" for flag in (fields[3] or "").zfill(3))
    body = text[top.end() :].removesuffix("\n") + "\n"
    numbers, n_words = _read_numbers(body)
    # An empty line is a vertex with no neighbours.
    lines = header_line + 1 + np.flatnonzero(n_words != COMMENT)
    n_words = n_words[n_words != COMMENT]
    if len(lines) < n_vertices or n_words[n_vertices:].any():
        raise ValueError(
            f"line {header_line} announces {n_vertices:,} vertices, but {len(lines):,} lines "
            "follow it. A METIS file has one line a vertex; for an edge list, pass --format edges."
        )
    if n_leading := has_size + has_mass * int(fields[4] or 1):
        warn("The file's vertex weights are not used: every vertex counts as one.")
        place_in_line = np.arange(len(numbers)) - np.repeat(n_words.cumsum() - n_words, n_words)
        numbers, n_words = numbers[place_in_line >= n_leading], (n_words - n_leading).clip(0)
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
        words = re.findall(_WORD, text.split("\n")[lines[vertex] - 1])[n_leading:]
        wanted = "an edge weight" if first % step else f"a vertex from 1 to {n_vertices:,}"
        raise ValueError(
            f"line {lines[vertex]}: {words[first - starts[vertex]]!r} is not {wanted}."
        )
    if len(neighbors) != 2 * n_edges:
        raise ValueError(
            f"line {header_line} announces {n_edges:,} edges, but the lines below list "
            f"{len(neighbors) / 2:,.10g}. Each edge must stand on the lines of both its ends."
        )
    weights = numbers[1::2] if has_weight else np.ones(len(neighbors))
    indptr = (starts // step).astype(sparse.get_index_dtype(maxval=len(neighbors)))
    return sparse.csr_array((weights, neighbors - 1, indptr), shape=(n_vertices, n_vertices))


def _read_numbers(body: str) -> tuple[Floats, Integers]:
    """The words outside comments, with NaN for one that is no number, and each line's count."""
    content = np.frombuffer(body.encode(), dtype=np.uint8)
    n_words = np.zeros(np.count_nonzero(content == ord("\n")), dtype=np.int64)
    numbers = np.empty(len(content) // 2)
    numbers = numbers[: scan_words(content, numbers, n_words)]
    if np.isnan(numbers).any():
        # Chaco's weights can be fractions.
        lines = pl.Series(body.split("\n")[:-1]).filter(n_words > 0)
        numbers = lines.str.extract_all(_WORD).explode().cast(pl.Float64, strict=False).to_numpy()
    return numbers, n_words
