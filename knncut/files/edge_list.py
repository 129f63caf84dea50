"""Reads a graph from a table with one edge a row."""

import re
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np
import polars as pl
from scipy import sparse

from knncut.files.delimited import parse_delimited
from knncut.files.graphs import WEIGHT_NAMES, Network, from_matrix
from knncut.files.layout import HEAD_LINES, TAG, Record, header_error, without_comments
from knncut.files.numbers import is_number, read_numbers
from knncut.files.sheet import Sheet, listing
from knncut.files.source import NO_HEADER, ReadOptions
from knncut.runtime.arrays import Flags, Floats
from knncut.runtime.checks import warn

_END_NAMES = re.compile(
    r"source target|src (dst|dest|tgt)|from\w* to\w*|(node|vertex|id)_?[1a] (node|vertex|id)_?[2b]"
)
_WORD, _GAP, _WEIGHT = r"[^\W\d][^\s,;]*", r"[\s,;]+", r"([-+.\d][-+.\deE]*|\{.*\})"
_BARE_PAIRS = (
    re.compile(rf"\d+{_GAP}\d+({_GAP}{_WEIGHT})?"),
    re.compile(f"{_WORD}{_GAP}{_WORD}{_GAP}{_WEIGHT}"),
)
# networkx ends each line with the edge's attributes, as a Python dictionary.
_ATTRIBUTES = re.compile(r"\{(?=['}])(?:.*'weight': (?:np\.\w+\()?([^,})\n]+))?.*")
_HEAD_CHARACTERS = 2**16


def end_columns(header: list[str] | None) -> tuple[int, int] | None:
    """The places of names like "source" and "target": the first two, or any two of three."""
    names = [name.strip().lower() for name in header or []]
    pairs = permutations(range(len(names) if len(names) <= 3 else 2), 2)
    return next(((a, b) for a, b in pairs if _END_NAMES.fullmatch(f"{names[a]} {names[b]}")), None)


def holds_edges(sheet: Sheet) -> bool:
    """Whether the header says that a table is an edge list."""
    if not end_columns(sheet.header):
        return False
    names = sheet.cells.columns
    if len(names) > 2 and not any(name.lower() in WEIGHT_NAMES for name in names):
        raise ValueError(
            f"The columns {listing(names)} may describe edges or points. Pass --format edges or "
            "--format table."
        )
    return True


def refuse_bare_pairs(text: str) -> None:
    """Pairs of whole numbers, or of words before a number, may be edges as well as points."""
    lines = enumerate(without_comments(text[:_HEAD_CHARACTERS]).splitlines()[:HEAD_LINES], start=1)
    filled = [(number, line.strip()) for number, line in lines if line.strip()]
    if filled and any(all(pair.fullmatch(line) for _, line in filled) for pair in _BARE_PAIRS):
        number, line = filled[0]
        raise ValueError(
            f"line {number}: {line[:40]!r} may be an edge or a point. Pass --format edges or "
            "--format table."
        )


def parse_edge_table(text: str, options: ReadOptions) -> Sheet:
    """The rows of an edge list. Node names may be words, so an unclear header is refused."""
    text = _ATTRIBUTES.sub(lambda found: found[1] or "1", without_comments(text, unless=TAG))
    parse = partial(parse_delimited, has_comments=True)
    sheet = parse(text, replace(options, header=options.header or NO_HEADER))
    if _tags_are_comments(sheet) and (plain := without_comments(text)) != text:
        return parse_edge_table(plain, options)
    if options.header is not None:
        return sheet
    first, *below = ([cell or "" for cell in row] for row in sheet.cells.head(2).rows())
    tops_numbers = below and any(map(is_number, below[0])) and not any(map(is_number, first))
    if end_columns(first) or tops_numbers:
        return parse(text, replace(options, header=sheet.first_line))
    others = pl.concat(sheet.cells[1:, :2].get_columns())
    is_known = any(is_number(end) or end in others for end in first[:2])
    if not is_known and others.is_duplicated().any():
        raise header_error(Record(sheet.first_line, first), "column names or an edge")
    return sheet


def _tags_are_comments(sheet: Sheet) -> bool:
    """Whether there are rows like "#a b", and they are comments rather than edges."""
    ends = sheet.cells[:, :2].drop_nulls()
    first, second = ends.to_series(0), ends.to_series(-1)
    is_tagged = first.str.contains(f"^{TAG}")
    if not is_tagged.any() or is_tagged.all() or second.str.contains(f"^{TAG}").any():
        return False
    may_be_edge = is_tagged & second.is_in(pl.concat([*ends.filter(~is_tagged)]).implode())
    if first.filter(~is_tagged)[-1].isdecimal():
        may_be_edge &= ~first.str.contains(r"^.\d+$")
    else:
        may_be_edge |= is_tagged & (~is_tagged).cum_max()
    if may_be_edge.any():
        row = sheet.cells.to_series().index_of(first.filter(may_be_edge)[0]) or 0
        raise ValueError(
            f"{sheet.cell(row, first.name)} may be a node or start a comment. Put a space after "
            "the mark of a comment, or swap the two ends of an edge like this one."
        )
    return True


def read_edges(sheet: Sheet, options: ReadOptions) -> Network:
    """The graph of a table of edges. Its nodes are sorted if they are numbers."""
    if sheet.cells.width < 2:
        raise ValueError("An edge list needs two nodes on each line. Try --delimiter.")
    end_names = [sheet.cells.columns[place] for place in end_columns(sheet.header) or (0, 1)]
    first, second = (sheet.text(name).fill_null("") for name in end_names)
    is_edge = ((first != "") | (second != "")).to_numpy()
    if (lacks_end := is_edge & ((first == "") | (second == "")).to_numpy()).any():
        row = int(lacks_end.argmax())
        raise ValueError(
            f"{sheet.place(row)}: {first[row] or second[row]!r} is only one end of an edge. Add "
            "the other, or remove the line."
        )
    ends = pl.concat([first.filter(is_edge), second.filter(is_edge)])
    nodes = ends.unique(maintain_order=True)
    numbers = nodes.cast(pl.Int64, strict=False)
    is_numbered = numbers.cast(pl.String).equals(nodes)
    nodes = nodes.gather(numbers.arg_sort()) if is_numbered else nodes
    rows, columns = ends.cast(pl.Enum(nodes)).to_physical().cast(pl.Int32).to_numpy().reshape(2, -1)
    others = [name for name in sheet.cells.columns if name not in end_names]
    weights = _weights(sheet, others, options, is_edge)
    listed = sparse.csr_array((weights, (rows, columns)), shape=(len(nodes), len(nodes)))
    if options.weights != "binary" and (n_repeats := len(weights) - listed.nnz):
        warn(f"Lines that repeat an edge: {n_repeats:,}. Their weights add up.")
    # An edge given in both directions is one edge, and weighs their mean.
    reverse = listed.T.tocsr()
    edges = listed + reverse
    edges.data /= (listed.sign() + reverse.sign()).data
    return from_matrix(edges, options, numbers.sort() if is_numbered else nodes)


def _weights(sheet: Sheet, others: list[str], options: ReadOptions, is_edge: Flags) -> Floats:
    named = [name for name in others if name.lower() in WEIGHT_NAMES or sheet.header is None]
    is_binary = options.weights == "binary"
    if not is_binary and (unused := [name for name in others if name not in named[:1]]):
        warn(f"Not used: {listing(unused)}. A column of edge weights must be named 'weight'.")
    if is_binary or not named:
        return np.ones(is_edge.sum())
    weights = read_numbers(sheet, named[:1], options)[0][0]
    if (bad := is_edge & ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"{sheet.cell(int(bad.argmax()), named[0])} is not a weight of 0 or more. Correct it, "
            "or pass --weights binary to count every edge as 1."
        )
    return weights[is_edge]
