"""Whether each cluster is harder to cut in two than to cut off from its neighbours.

A cost here is a cut's weight over the mass of its smaller side. Cuts are chosen by a problem's own
weights and measured in `rated` ones, so a cut that is low by chance in the one gains little in the
other. Labels run from 0 without gaps.
"""

import numpy as np
from scipy import sparse

from knncut.linalg.coarsening import contract_groups, restrict
from knncut.linalg.level import Level
from knncut.objectives.objective import OBJECTIVES
from knncut.runtime.arrays import Floats, Integers
from knncut.selection.kernels import halve_clusters
from knncut.selection.slicing import growth_scratch
from knncut.solvers.multilevel.solver import solve_multilevel
from knncut.solvers.problem import Problem, Settings

_SEEDS_PER_CLUSTER = 3
_SAMPLED_ARCS = slice(None, None, 8)


def separations(halving_costs: Floats, boundary_costs: Floats) -> Floats:
    """The ratios of the two costs. A cluster that is in two pieces has 0, however remote it is."""
    remote = np.where(halving_costs > 0, np.inf, 0)
    return np.divide(halving_costs, boundary_costs, out=remote, where=boundary_costs > 0)


def quick_separations(level: Level, rated: Floats, labels: Integers) -> Floats:
    """Each cluster's separation, by greedy halving."""
    halving_costs = _quick_halving_costs(level, rated, labels)
    return separations(halving_costs, boundary_costs(level, rated, labels))


def boundary_costs(level: Level, rated: Floats, labels: Integers) -> Floats:
    """The cost of each cluster's strongest boundary with one other."""
    step = contract_groups(level._replace(edge_weight=rated), labels.astype(np.uint32))
    between, masses = step.level, np.maximum(step.level.mass, 1e-300)
    first = np.repeat(np.arange(len(masses)), np.diff(between.indptr))
    costs = np.zeros(len(masses))
    smaller = np.minimum(masses[first], masses[between.indices])
    np.maximum.at(costs, first, between.edge_weight / smaller)

    # A boundary of one or two edges proves little, so it counts as up to one edge more.
    ends = step.group[level.indices[_SAMPLED_ARCS]]
    n_arcs = np.maximum(np.bincount(ends, minlength=len(masses)), 1)
    one_edge = np.bincount(ends, rated[_SAMPLED_ARCS], len(masses)) / n_arcs
    return (costs + np.minimum(costs, one_edge / masses))[restrict(labels, step).argsort()]


def _quick_halving_costs(level: Level, rated: Floats, labels: Integers) -> Floats:
    """The cost of cutting each cluster into two fairly even parts, by greedy growth."""
    masses = np.bincount(labels, level.mass).astype(float)
    order = labels.astype(np.uint16).argsort(kind="stable")
    depths = (np.arange(_SEEDS_PER_CLUSTER) + 0.5) / _SEEDS_PER_CLUSTER
    places = level.mass[order].cumsum().searchsorted(masses.cumsum() - np.outer(depths, masses))
    seeds = order[np.minimum(places.ravel(), len(order) - 1)]
    scratch = *growth_scratch(len(order)), np.zeros(len(order))
    lowest, costs = np.full(len(masses), np.inf), np.zeros(len(masses))
    labels = labels.astype(np.int32, copy=False)
    halve_clusters(level, rated, labels, seeds, masses, *scratch, lowest, costs)
    return costs


def halving_cost(problem: Problem, rated: Floats, members: Integers, settings: Settings) -> float:
    """The same for one cluster, by the multilevel solver."""
    if len(members) < 4:
        return 0.0
    edges, ones = problem.edges, np.ones(len(members))
    halving = Problem(edges[members][:, members], ones, OBJECTIVES["cheeger"], 2, len(ones) // 4)
    is_first = solve_multilevel(halving, settings) == 0
    first, second = members[is_first], members[~is_first]
    cut = sparse.csr_array((rated, edges.indices, edges.indptr), edges.shape)[first][:, second]
    return cut.sum() / max(min(problem.mass[first].sum(), problem.mass[second].sum()), 1e-300)
