"""Balanced cuts whose clusters have names: held vertices, preferences and proportions.

Each cluster gets an anchor, an extra vertex that is held in it. An edge to the anchor is a
preference, paid for like any other edge when it is cut. The anchor's own mass and size make up
what its cluster is meant to lack, so the usual even balance asks for the wanted proportions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from knncut.runtime.arrays import Flags, Floats, Integers
from knncut.solvers.multilevel.solver import Search, goal_of
from knncut.solvers.problem import Problem, Settings

# A cluster is to have at least this much of its given share of the rows.
_MIN_PROPORTION = 0.97


@dataclass(frozen=True)
class Anchors:
    """What is known of the clusters.

    A vertex that leaves its `preferred` cluster pays its `attachment`, and a `held` one stays.
    `ballast` adds that many even shares of mass to every cluster, which makes balance matter less.
    `proportions` are the clusters' shares of the rows.
    """

    preferred: Integers
    attachment: Floats
    held: Flags
    ballast: float = 0.0
    proportions: Floats | None = None


def solve_anchored(
    problem: Problem, anchors: Anchors, starts: Sequence[Integers], settings: Settings
) -> Integers:
    """The best recombination of the starts. A cluster that holds no vertex may come out empty."""
    n_clusters = problem.n_clusters
    attached = np.flatnonzero(anchors.attachment > 0)
    ties = sparse.csr_array(
        (anchors.attachment[attached], (attached, anchors.preferred[attached])),
        shape=(problem.n_vertices, n_clusters),
    )
    edges = sparse.vstack(
        [
            sparse.hstack([problem.edges, ties]),
            sparse.hstack([ties.T.tocsr(), sparse.csr_array((n_clusters, n_clusters))]),
        ]
    )
    shares = np.zeros(n_clusters) if anchors.proportions is None else anchors.proportions
    unit = min(1.0, problem.level.size.min())
    least = unit * np.floor(_MIN_PROPORTION * shares * problem.copies.sum() / unit)
    sizes = unit + least.max() - least
    masses = problem.mass.mean() + problem.mass.sum() * (
        shares.max() - shares + anchors.ballast / n_clusters
    )
    extended = replace(
        problem, edges=edges, copies=np.append(problem.copies, sizes), min_size=unit + least.max()
    )
    level = extended.level._replace(
        mass=np.append(problem.mass, masses),
        held=np.append(anchors.held, np.ones(n_clusters, dtype=bool)),
    )
    goal = goal_of(extended, level)
    starts = [
        np.append(np.where(anchors.held, anchors.preferred, start), np.arange(n_clusters))
        for start in starts
    ]
    best = Search(level, goal, settings, n_anchors=n_clusters).recombine(starts)
    return best.labels[:-n_clusters].view(np.int32)
