"""An evolutionary search on islands, after KaHIP's KaFFPaE (Sanders and Schulz, 2012)."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from knncut.linalg.coarsening import Contraction
from knncut.linalg.level import Level, attachment
from knncut.runtime.arrays import Integers
from knncut.solvers.multilevel.cycle import Cycle
from knncut.solvers.multilevel.effort import EFFORTS
from knncut.solvers.multilevel.kernels.model import Candidate, Goal, best
from knncut.solvers.problem import Problem, Settings
from knncut.solvers.sizes import check_size_limits, meet_size_limits

Result = TypeVar("Result")

# Below this many arcs times clusters, threads lose more in waiting for the GIL than they gain.
_MIN_THREADED_WORK = 100_000
# Where contraction makes a graph this much denser, as in networks with hubs, every cycle is slow,
# and a population lowers a priced score by under 0.1%.
_DENSER = 1.5
# Islands differ little on the finest levels of a large graph, which take most of the time. So they
# share those down to _SHARED_SIZE times the search size, if that shrinks the graph enough to pay.
_SHARED_SIZE, _MIN_SHARED_SHRINK = 10, 3


def solve_multilevel(problem: Problem, settings: Settings) -> Integers:
    """Labels of a low value that meet the problem's size limits."""
    check_size_limits(problem)
    search = Search(problem.level, goal_of(problem), settings)
    labels = search.solve(settings.start).labels.view(np.int32)
    if problem.admits(labels):
        return labels
    repaired = meet_size_limits(problem, labels)
    refined = search.improve(repaired).labels.view(np.int32)
    return refined if problem.admits(refined) else repaired


def refine_multilevel(problem: Problem, labels: Integers, settings: Settings) -> Integers:
    """The same clusters with better boundaries: none is split, merged or given up."""
    search = Search(problem.level, goal_of(problem), settings)
    return search.refine(labels).labels.view(np.int32)


def goal_of(problem: Problem, level: Level | None = None) -> Goal:
    """The problem's objective and size limits, as kernels take them. `level` may change masses."""
    n_clusters, total_mass = problem.n_clusters, float((level or problem.level).mass.sum())
    # No cluster has a greater ratio of cut to mass than the steepest vertex.
    steepest = attachment(problem.level).max()
    if problem.price:
        ceiling = problem.degree.sum() + steepest * total_mass + problem.price * n_clusters**2
    else:
        ceiling = n_clusters**2 * (steepest or 1)
    return Goal(
        n_clusters,
        problem.objective.capped,
        total_mass=total_mass,
        mean_mass=total_mass / n_clusters or 1.0,
        min_size=float(problem.size_range[0]),
        max_size=float(problem.size_range[1]),
        unit=float(problem.level.size.min()),
        penalty=float(2 * ceiling),
        price=float(problem.price),
    )


class Search:
    """Runs cycles as jobs. Each has its own seed, so the threads that run them do not matter."""

    def __init__(self, finest: Level, goal: Goal, settings: Settings, n_anchors: int = 0) -> None:
        has_cap = goal.max_size < np.inf
        self.effort = EFFORTS[settings.effort].fitted(len(finest.mass), goal.n_clusters, has_cap)
        self.finest = finest
        self._goal = goal
        self._n_anchors = n_anchors
        self._workers = settings.workers
        self._generator = np.random.default_rng(settings.seed)

    def solve(self, start: Integers | None) -> Candidate:
        """The best partition of the full graph that the islands find, with the help of a start."""
        shared: list[Contraction] = []
        if len(self.finest.mass) > _MIN_SHARED_SHRINK * (
            size := _SHARED_SIZE * self.effort.search_size
        ):
            shared = self._run(Cycle.coarsen, [(self.finest, size)], "contracting")[0]
        level = shared[-1].level if shared else self.finest
        finalists = self._run_islands(level)
        is_mixed = self._goal.n_clusters >= self.effort.mixing_clusters
        if shared:
            winner = self._run_tournament([level], [finalists])[0] if is_mixed else best(*finalists)
            finalists = self._finish(self.finest, [shared], [winner])
        if start is not None:
            finalists.append(self.improve(start))
        if start is not None or is_mixed:
            finalists = self._run_tournament([self.finest], [finalists])
        return best(*finalists)

    def _run_islands(self, level: Level) -> list[Candidate]:
        """Each island's winner, on this level."""
        effort = self.effort
        hierarchies = [(level, effort.search_size)] * effort.islands
        islands = self._run(Cycle.coarsen, hierarchies, "contracting")
        levels = [steps[-1].level if steps else level for steps in islands]
        is_dense = _mean_arcs(levels[0]) > _DENSER * _mean_arcs(self.finest)
        population = 1 if is_dense and self._goal.price else effort.population
        jobs = [(each, ()) for each in levels for _ in range(population)]
        first_generation = _by_island(self._run(Cycle.run, jobs, "searching"), len(levels))
        return self._finish(level, islands, self._run_tournament(levels, first_generation))

    def improve(self, labels: Integers) -> Candidate:
        """Take labels of the full graph through one cycle, with every kind of refinement."""
        return self._finish(self.finest, [[]], [self.recombine([labels])])[0]

    def refine(self, labels: Integers) -> Candidate:
        """Move the boundaries of a partition on every level, and keep its clusters."""
        return self._run(Cycle.refine, [(labels.astype(np.uint32),)], "refining")[0]

    def recombine(self, starts: Sequence[Integers]) -> Candidate:
        """Take each start through a cycle, and recombine the results until one is left."""
        jobs = [(self.finest, [labels.astype(np.uint32)]) for labels in starts]
        return self._run_tournament([self.finest], [self._run(Cycle.run, jobs, "refining")])[0]

    def _run_tournament(
        self, levels: list[Level], populations: list[list[Candidate]]
    ) -> list[Candidate]:
        """On each level, recombine the better half with the worse, until one partition is left."""
        while (size := len(populations[0])) > 1:
            populations = [sorted(each, key=attrgetter("score")) for each in populations]
            pairs = [
                (level, better, worse)
                for level, each in zip(levels, populations, strict=True)
                for better, worse in zip(each[: size // 2], each[-(size // 2) :], strict=True)
            ]
            jobs = [(level, [better.labels, worse.labels]) for level, better, worse in pairs]
            children = self._run(Cycle.run, jobs, "combining")
            survivors = [best(child, pair[1]) for child, pair in zip(children, pairs, strict=True)]
            populations = [
                new + old[size // 2 : size - size // 2]
                for new, old in zip(_by_island(survivors, len(levels)), populations, strict=True)
            ]
        return [population[0] for population in populations]

    def _finish(
        self, level: Level, islands: list[list[Contraction]], winners: list[Candidate]
    ) -> list[Candidate]:
        jobs = [(level, *job) for job in zip(islands, winners, strict=True)]
        return self._run(Cycle.finish, jobs, "refining")

    def _run(
        self, method: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], stage: str
    ) -> list[Result]:
        cycle = partial(Cycle, self._goal, self.effort, self.finest)
        calls = [
            (cycle(generator, self._workers, self._n_anchors), *job)
            for generator, job in zip(self._generator.spawn(len(jobs)), jobs, strict=True)
        ]
        if len(self.finest.indices) * self._goal.n_clusters < _MIN_THREADED_WORK:
            return [method(*call) for call in calls]
        return self._workers.map(lambda call: method(*call), calls, stage)


def _mean_arcs(level: Level) -> float:
    return len(level.indices) / len(level.mass)


def _by_island(candidates: list[Candidate], n_islands: int) -> list[list[Candidate]]:
    size = len(candidates) // n_islands
    return [candidates[start : start + size] for start in range(0, len(candidates), size)]
