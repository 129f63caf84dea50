"""The search: islands of partitions, each bred down to one, and then bred with each other."""

import numpy as np

from knncut.runtime.arrays import Integers
from knncut.solvers.floor import meet_floor
from knncut.solvers.multilevel.cycle import Candidate, Cycle
from knncut.solvers.multilevel.effort import EFFORTS
from knncut.solvers.multilevel.kernels.model import Goal, Level
from knncut.solvers.multilevel.levels import coarsen, finest_level
from knncut.solvers.problem import Problem, Settings

_SEARCH_SIZE_PER_CLUSTER = 50
FINAL = 0

def solve_multilevel(problem: Problem, settings: Settings) -> Integers:
    effort, workers = EFFORTS[settings.effort], settings.workers
    finest = finest_level(problem)
    goal = _goal(problem)
    generator = np.random.default_rng(settings.seed)

    def run(task, jobs, stage):
        cycles = [Cycle(goal, effort, own, workers) for own in generator.spawn(len(jobs))]
        return workers.map(lambda job: task(*job), list(zip(cycles, jobs)), stage)

    search_size = max(effort.search_size, _SEARCH_SIZE_PER_CLUSTER * problem.n_clusters)
    islands = run(lambda cycle, _: coarsen(finest, search_size, cycle.generator, workers), range(effort.islands), "contracting")
    levels = [steps[-1].level if steps else finest for steps in islands]
    found = run(lambda cycle, level: cycle.breed(level, []), [level for level in levels for _ in range(effort.population)], "searching")
    while len(found) > len(levels):
        size = len(found) // len(levels)
        jobs = []
        for i, level in enumerate(levels):
            ranked = sorted(found[i * size : (i + 1) * size], key=lambda c: c.score)
            jobs += [(level, [a.partition.labels, b.partition.labels]) for a, b in zip(ranked[: size // 2], ranked[size // 2 :])]
        found = run(lambda cycle, job: cycle.breed(*job), jobs, "combining")
    found = run(lambda cycle, job: cycle.ascend(finest, job[0], job[1].partition, effort.final_bands, effort.final_bands), list(zip(islands, found)), "refining")
    found.sort(key=lambda c: c.score)
    if FINAL and len(found) > 1:
        found = run(lambda cycle, other: cycle.breed(finest, [found[0].partition.labels, other.partition.labels]), found[1:], "combining")
    labels = min(found, key=lambda c: c.score).partition.labels
    return labels if problem.admits(labels) else meet_floor(problem, labels)


def _goal(problem: Problem) -> Goal:
    n_clusters = problem.n_clusters
    steepest = 1.0 if problem.objective.by_volume else (problem.degree / problem.mass).max()
    return Goal(
        n_clusters,
        problem.objective.capped,
        total_mass=problem.mass.sum(),
        min_size=float(problem.min_size),
        penalty=2.0 * n_clusters**2 * (steepest or 1.0),
    )
