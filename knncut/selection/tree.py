"""A binary tree of clusters over a graph, by average linkage, and the totals of each cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from knncut.linalg.coarsening import contract_groups
from knncut.linalg.level import Level, level_of
from knncut.runtime.arrays import Array, Floats, Integers
from knncut.selection.tree_kernels import add_upward, merge_round, pass_downward
from knncut.selection.weighing import Weighed

# Merges are made in rounds, and each is within this factor of the densest that either side has.
_SLACK = 1.5


class Totals(NamedTuple):
    """Sums over the vertices of each of some clusters; see `Weighed`. The graph's share is 1."""

    share: Floats
    n_vertices: Floats
    volume: Floats
    n_arcs: Floats
    inverse_dim: Floats

    @property
    def one_edge(self) -> Floats:
        """The weight of a typical edge."""
        return self.volume / self.n_arcs

    @property
    def mean_inverse_dim(self) -> Floats:
        """1 over the dimension, which is that of a line at least."""
        return np.minimum(self.inverse_dim / self.n_vertices, 1)

    def grouped(self, group: Integers) -> Self:
        """The totals of groups of these clusters."""
        return type(self)(*np.array([np.bincount(group, each) for each in self], dtype=float))


class Pieces(NamedTuple):
    """A graph whose vertices are the leaves of a tree. The masses of its level are volumes."""

    level: Level
    totals: Totals

    @classmethod
    def of(cls, weighed: Weighed) -> Self:
        """A piece for each vertex."""
        edges, mass, *totals = weighed
        ones = np.ones(len(mass))
        level = level_of(edges, edges @ ones, weighed.volume, ones)
        return cls(level, Totals(mass / mass.sum(), *totals))

    def contracted(self, group: Integers) -> tuple[Self, Integers]:
        """The pieces that these groups make, and the one that each old piece is in."""
        level, group = contract_groups(self.level, group.astype(np.uint32))
        return type(self)(level, self.totals.grouped(group)), group


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered as in SciPy: first the pieces, and then one for each merge.

    `children` and `seam`, the weight between the two children, have a row for each merge.
    """

    pieces: Pieces
    children: Integers
    seam: Floats

    @property
    def inner(self) -> slice:
        """The nodes that merges made."""
        return slice(len(self.pieces.level.mass), None)

    @cached_property
    def totals(self) -> Totals:
        """The totals of every node."""
        return Totals(*self.accumulate(np.transpose(self.pieces.totals), 0).T)

    @cached_property
    def cut(self) -> Floats:
        """The weight that leaves every node."""
        return np.maximum(self.accumulate(self.pieces.level.degree, -2 * self.seam), 0)

    @cached_property
    def density(self) -> Floats:
        """Every seam over the product of its sides' shares, or any higher one's above it."""
        own = self.seam / np.multiply(*self.totals.share[self.children.T])
        return self.inherit(own)[self.inner]

    def accumulate(
        self,
        of_pieces: Array | float,
        of_merges: Floats | float,
        factors: Floats | None = None,
        floor: float = -np.inf,
    ) -> Floats:
        """For every node, its own value plus its children's results, each times its factor."""
        values = np.empty((self.inner.start + len(self.seam), *np.shape(of_pieces)[1:]))
        values[: self.inner.start], values[self.inner] = of_pieces, of_merges
        factors = np.ones(self.children.shape) if factors is None else factors
        add_upward(self.children, factors, floor, values.reshape(len(values), -1))
        return values

    def inherit(self, of_merges: Array) -> Floats:
        """For every node, the highest value of any merge that made it or a node above it."""
        values = np.append(np.full(self.inner.start, -np.inf), of_merges)
        pass_downward(self.children, values)
        return values

    def tops(self, splits: Integers) -> Integers:
        """For every node, the highest that holds it once these merges are undone, or itself."""
        nodes = np.arange(self.inner.start + len(self.seam))
        whole = nodes[self.inner].copy()
        whole[splits] = -1
        return np.maximum(self.inherit(whole), nodes).astype(int)

    def in_order(self, *keys: Array) -> Integers:
        """The merges, sorted as by `np.lexsort`. Among equals, one comes before those below it."""
        return np.lexsort((-np.arange(len(self.seam)), *keys))

    def gain(self, values: Floats) -> Floats:
        """For every merge, what undoing it adds to a sum over clusters."""
        return values[self.children[:, 0]] + values[self.children[:, 1]] - values[self.inner]


def grow_tree(pieces: Pieces, *fences: Integers) -> tuple[Tree, Integers]:
    """Merge the pieces within each fence in turn. The later fences must be unions of the earlier.

    Returns the tree, and the node of each of the last fence's groups, in their order.
    """
    level, n_leaves = pieces.level, len(pieces.level.mass)
    children, seam = np.empty((n_leaves - 1, 2), dtype=np.int64), np.zeros(n_leaves - 1)
    node, n_merges, a_piece = np.arange(n_leaves), 0, np.arange(n_leaves)
    for fence in fences:
        while True:
            n_vertices, before = len(node), n_merges
            group, nearby = (
                np.arange(n_vertices, dtype=np.uint32),
                np.empty(n_vertices + 1, np.uint32),
            )
            record = node, children, seam, n_merges
            scratch = group, np.zeros((3, n_vertices)), nearby
            n_merges = merge_round(
                level, fence[a_piece].astype(np.uint32), _SLACK, *record, *scratch
            )
            if n_merges == before:
                break
            heads = np.empty(n_vertices - n_merges + before, dtype=np.uint32)
            level, number = contract_groups(level, group.copy())
            heads[number] = group
            node, a_piece = node[heads], a_piece[heads]

    # What no edge joins is chained together, the lightest first.
    order = np.lexsort((level.mass, fence := fences[-1][a_piece]))
    node, is_join = node[order], np.diff(fence[order], prepend=-1) == 0
    chain = np.where(is_join, n_leaves + n_merges + is_join.cumsum() - 1, node)
    joins = np.column_stack([np.roll(chain, 1), node])[is_join]
    children = np.vstack([children[:n_merges], joins])
    return Tree(pieces, children, seam[: len(children)]), chain[~np.roll(is_join, -1)]
