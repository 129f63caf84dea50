"""Six families of labelled data, each split into tuning sets and held-out sets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.data import Data
from knncut import Graph

FAMILIES = ("Images and tables", "Cells", "Embeddings", "Networks", "Shapes", "Unequal groups")
# No constant was chosen on these, on every second shape set, or on the second draws of the groups.
_HELD_OUT = {
    *("optdigits", "coil20", "letter", "text_basehock", "sc_pbmc4k", "cytof_multicenter"),
    *("text_clinc150_oos", "graph_citeseer", "graph_cora_full"),
}
_GROUPS = {
    "1,000 and 20": ([1000, 20], [[0, 0], [20, 0]]),
    "2,700, 240 and 60": ([2700, 240, 60], [[0, 0], [6, 0], [0, 6]]),
    "3,000 and 60": ([3000, 60], [[0, 0], [5, 0]]),
    "three on a line": ([1000] * 3, [[0], [6], [12]]),
    "seven in 10-D": ([2000 >> step for step in range(7)], 5 * np.eye(7, 10)),
    "eight in 30-D": ([3000 >> step for step in range(8)], 6 * np.eye(8, 30)),
}


class Sample(NamedTuple):
    """Points or a `Graph`, and each row's class; -1 marks a row that has none."""

    family: str
    name: str
    X: Any
    y: np.ndarray
    is_held_out: bool

    @property
    def n_classes(self) -> int:
        return len(np.unique(self.y[self.y >= 0]))


def samples(data: Data) -> Iterator[Sample]:
    """Every set of every family. Without a folder, there are only the digits and the groups."""
    tables, cells, embeddings, networks, shapes, groups = FAMILIES
    yield Sample(tables, "digits", *load_digits(return_X_y=True), False)
    for path in _files(data, "points"):
        if path.stem not in ("mnist", "shuttle"):
            X, y = _arrays(path, "X")
            X = TfidfTransformer().fit_transform(X) if path.stem.startswith("text") else X
            yield Sample(tables, path.stem, X, y, path.stem in _HELD_OUT)
    for family, folder in ((cells, "cells"), (embeddings, "embeddings")):
        for path in _files(data, folder):
            yield Sample(family, path.stem, *_arrays(path, "X"), path.stem in _HELD_OUT)
    for name, (graph, y) in data.networks().items():
        yield Sample(networks, name, graph, y, False)
    for path in _files(data, "networks"):
        edges, y = _arrays(path, "edges")
        matrix = sparse.coo_array((np.ones(len(edges)), edges.T), (len(y),) * 2)
        yield Sample(networks, path.stem, Graph(matrix + matrix.T), y, path.stem in _HELD_OUT)
    for index, (name, (X, y)) in enumerate(data.shapes().items()):
        yield Sample(shapes, name, X, y - 1, index % 2 == 1)
    for name, (sizes, centers) in _GROUPS.items():
        for seed in range(2):
            X, y = make_blobs(sizes, centers=centers, random_state=seed)
            yield Sample(groups, f"{name}, draw {seed}", X, y, seed == 1)


def _files(data: Data, folder: str) -> list[Path]:
    return sorted(data.folder.glob(f"{folder}/*.npz")) if data.folder else []


def _arrays(path: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as arrays:
        return arrays[name], arrays["y"].astype(int)
