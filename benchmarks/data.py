"""The data of the benchmarks: a local folder, OpenML, or a seeded generator."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_openml

from knncut import Graph
from knncut.files import read_graph

OPENML = {
    "mnist": ("mnist_784", 1),
    "usps": ("USPS", 2),
    "optdigits": ("optdigits", 1),
    "pendigits": ("pendigits", 1),
}
NETWORKS = {
    "cora": ("cora_edgelist.txt", "cora_labels.txt"),
    "email-Eu-core": ("email-Eu-core.txt", "email-Eu-core-department-labels.txt"),
}
Labelled = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Data:
    """Every .npz in the folder holds X and y. In shapes/, y is 0 for noise."""

    folder: Path | None

    def points(self, name: str) -> Labelled | None:
        if self.folder:
            return _read(self.folder / "points" / f"{name}.npz")
        if name not in OPENML:
            return None
        title, version = OPENML[name]
        X, y = fetch_openml(title, version=version, return_X_y=True, as_frame=False)
        return X, np.unique(y, return_inverse=True)[1]

    def shapes(self) -> dict[str, Labelled]:
        paths = sorted(self.folder.glob("shapes/*.npz")) if self.folder else []
        return {path.stem: _read(path) for path in paths}

    def networks(self) -> dict[str, tuple[Graph, np.ndarray]]:
        """Social and citation graphs, from lists of edges and of (node, class)."""
        found = {}
        for name, files in NETWORKS.items() if self.folder else ():
            edges, classes = (np.loadtxt(self.folder / "graphs" / file, int) for file in files)
            matrix = sparse.coo_array((np.ones(len(edges)), edges[:, :2].T), (len(classes),) * 2)
            found[name] = Graph(matrix + matrix.T > 0), classes[classes[:, 0].argsort(), 1]
        return found

    def meshes(self) -> dict[str, tuple[Graph, float]]:
        """Graphs of the Graph Partitioning Archive, each with the value of a known bisection."""
        if not self.folder:
            return {}
        graphs = self.folder / "graphs"
        with (graphs / "walshaw_best_5pct.csv").open() as file:
            return {
                row["graph"]: (
                    read_graph(next(graphs.glob(row["graph"] + ".graph*"))),
                    int(row["cut"]) / (int(row["nodes"]) - int(row["larger_side"])),
                )
                for row in csv.DictReader(file)
            }


def box(n_points: int, n_columns: int, seed: int = 0) -> np.ndarray:
    """Uniform points in a box twice as long as it is wide."""
    return np.random.default_rng(seed).random((n_points, n_columns)) * [2, *[1] * (n_columns - 1)]


def _read(path: Path) -> Labelled:
    with np.load(path) as arrays:
        return arrays["X"], arrays["y"].astype(int)
