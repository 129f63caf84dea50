"""The search: islands of partitions, each bred down to one, which then breed with each other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from knncut.linalg.coarsening import Contraction
from knncut.linalg.level import Level
from knncut.runtime.arrays import Integers
from knncut.solvers.floor import meet_floor
from knncut.solvers.multilevel.cycle import Candidate, Cycle
from knncut.solvers.multilevel.effort import EFFORTS
from knncut.solvers.multilevel.kernels.model import Goal
from knncut.solvers.problem import Problem, Settings

Result = TypeVar("Result")

# Below this many arcs times clusters, threads lose more in waiting for the GIL than they gain.
_MIN_THREADED_WORK = 100_000


def solve_multilevel(problem: Problem, settings: Settings) -> Integers:
    """Labels of a low value that meet the problem's floor."""
    search = Search(problem.level, goal_of(problem), settings)
    finalists = search.run_islands()
    if settings.start is not None:
        finalists.append(search.improve(settings.start))
    if settings.start is not None or problem.n_clusters >= search.effort.crossing_clusters:
        finalists = search.breed_down([search.finest], [finalists])
    labels = min(finalists, key=_score).labels.view(np.int32)
    if problem.admits(labels):
        return labels
    repaired = meet_floor(problem, labels)
    polished = search.improve(repaired).labels.view(np.int32)
    return polished if problem.admits(polished) else repaired


def goal_of(problem: Problem) -> Goal:
    """The problem's objective and floor, as the kernels take them."""
    n_clusters = problem.n_clusters
    if problem.price:
        ceiling = problem.degree.sum() + problem.price * n_clusters**2
    else:
        # A cluster's term is at most n_clusters times the greatest ratio of degree to mass.
        steepest = 1.0 if problem.objective.by_volume else (problem.degree / problem.mass).max()
        ceiling = n_clusters**2 * (steepest or 1)
    return Goal(
        n_clusters,
        problem.objective.capped,
        total_mass=float(problem.mass.sum()),
        min_size=float(problem.min_size),
        penalty=float(2 * ceiling),
        price=float(problem.price),
    )


class Search:
    """Deals out the jobs. Each has its own seed, so the threads that run them do not matter."""

    def __init__(self, finest: Level, goal: Goal, settings: Settings, n_anchors: int = 0) -> None:
        self.effort = EFFORTS[settings.effort].fitted(len(finest.mass), goal.n_clusters)
        self.finest = finest
        self._goal = goal
        self._n_anchors = n_anchors
        self._workers = settings.workers
        self._generator = np.random.default_rng(settings.seed)

    def run_islands(self) -> list[Candidate]:
        """Each island's winner, on the full graph."""
        effort = self.effort
        hierarchies = [(self.finest, effort.search_size)] * effort.islands
        islands = self._run(Cycle.coarsen, hierarchies, "contracting")
        levels = [steps[-1].level if steps else self.finest for steps in islands]
        jobs = [(level, ()) for level in levels for _ in range(effort.population)]
        founders = _deal(self._run(Cycle.breed, jobs, "searching"), len(levels))
        return self._finish(islands, self.breed_down(levels, founders))

    def improve(self, labels: Integers) -> Candidate:
        """Take labels of the full graph through one cycle."""
        bred = self._run(Cycle.breed, [(self.finest, [labels.astype(np.uint32)])], "refining")
        return self._finish([[]], bred)[0]

    def blend(self, starts: Sequence[Integers]) -> Candidate:
        """Take each start through a cycle, and breed the results down to one."""
        jobs = [(self.finest, [labels.astype(np.uint32)]) for labels in starts]
        return self.breed_down([self.finest], [self._run(Cycle.breed, jobs, "refining")])[0]

    def breed_down(self, levels: list[Level], herds: list[list[Candidate]]) -> list[Candidate]:
        """On each level, breed the better half of its herd with the worse until one is left."""
        while (size := len(herds[0])) > 1:
            herds = [sorted(herd, key=_score) for herd in herds]
            jobs = [
                (level, [better.labels, worse.labels])
                for level, herd in zip(levels, herds, strict=True)
                for better, worse in zip(herd[: size // 2], herd[-(size // 2) :], strict=True)
            ]
            children = _deal(self._run(Cycle.breed, jobs, "combining"), len(levels))
            unpaired = slice(size // 2, size - size // 2)
            herds = [young + herd[unpaired] for young, herd in zip(children, herds, strict=True)]
        return [herd[0] for herd in herds]

    def _finish(self, islands: list[list[Contraction]], best: list[Candidate]) -> list[Candidate]:
        jobs = [(self.finest, *job) for job in zip(islands, best, strict=True)]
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


def _score(candidate: Candidate) -> float:
    return candidate.score


def _deal(candidates: list[Candidate], n_herds: int) -> list[list[Candidate]]:
    size = len(candidates) // n_herds
    return [candidates[start : start + size] for start in range(0, len(candidates), size)]
