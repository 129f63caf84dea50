import numpy as np
from typing import NamedTuple
from knncut.solvers.multilevel.kernels.heap import Heaps
from knncut.solvers.multilevel.kernels.model import Goal, Partition
from knncut.solvers.multilevel.kernels.moves import Scratch, refine
from knncut.solvers.multilevel.kernels.regroup import MergeTable, regroup
from knncut.solvers.multilevel.levels import coarsen, finest_level, random_state, restrict
from knncut.solvers.multilevel.tune import P
from knncut.solvers.multilevel.variation_step import variation_step


def make_scratch(n, pieces, generator):
    heaps = Heaps(
        np.empty((2, n + 2)),
        np.empty((2, n + 2), dtype=np.int32),
        np.zeros(2, dtype=np.int64),
        np.zeros(n, dtype=np.int32),
    )
    return Scratch(
        heaps,
        random_state(generator),
        np.empty((n, 3)),
        *np.empty((4, n), dtype=np.int32),
        np.zeros(pieces),
        *np.empty((4, pieces + 1), dtype=np.int32),
    )


def polish(level, goal, partition, scratch, flows, width, workers):
    score = refine(level, goal, partition, scratch, int(P["sweeps"]), float(P["patience"]))
    if len(level.mass) >= P["flowmin"]:
        for _ in range(int(flows)):
            before = score
            if not variation_step(level, goal, partition, width, workers):
                break
            score = refine(level, goal, partition, scratch, int(P["sweeps"]), float(P["patience"]))
            if score > before * (1 - P["tol"]):
                break
    return score


def lift(partition, step):
    return Partition(partition.labels[step.group], partition.frontier[step.group], partition.totals)


def cycle(level, goal, generator, parents, workers, last):
    R = goal.n_clusters
    fence = np.zeros(len(level.mass), dtype=np.int32)
    for parent in parents:
        fence = fence * R + parent
    steps = coarsen(level, fence, int(max(P["coarsest"], P["per_cluster"] * R)), generator)
    levels = [level] + [s.level for s in steps]
    n = len(levels[-1].mass)
    pieces = min(n, R + min(max(R, 2), 256))
    scratch = make_scratch(len(level.mass), pieces, generator)
    partition = Partition(np.zeros(n, dtype=np.int32), np.ones(n, dtype=bool), np.empty((R, 3)))
    score, fresh = np.inf, int(P["fresh"])
    if parents:
        for s in steps:
            fence = restrict(fence, s)
        partition.labels[:] = fence // R ** (len(parents) - 1)
        score, fresh = refine(levels[-1], goal, partition, scratch, 6, 1.0), 0
    trial = Partition(np.empty(n, dtype=np.int32), np.empty(n, dtype=bool), np.empty((pieces, 3)))
    table = MergeTable(
        np.empty((pieces, pieces)),
        np.empty(pieces, dtype=np.int32),
        np.empty(pieces),
        np.empty(pieces, dtype=np.int32),
    )
    regroup(
        levels[-1],
        goal,
        partition.labels,
        score,
        fresh,
        fresh + int((P["trials"] - P["fresh"]) * (R / 2) ** P.get("rexp", 0.7)),
        trial,
        scratch,
        table,
    )
    partition.frontier[:] = True
    for lv, s in zip(levels[-2::-1], steps[::-1]):
        partition = lift(partition, s)
        if lv is not level:
            polish(lv, goal, partition, scratch, P.get("midflows", 0), P["inwidth"], workers)
    score = polish(level, goal, partition, scratch, P["inflows"], P["inwidth"], workers)
    return score, partition


def solve(problem, seed, workers):
    generator = np.random.default_rng(seed)
    level = finest_level(problem)
    R = problem.n_clusters
    goal = Goal(
        R,
        problem.objective.capped,
        level.mass.sum(),
        float(problem.min_size),
        2.0 * R * R * float((level.degree / np.maximum(level.mass, 1e-300)).max()),
    )
    steps = coarsen(
        level, np.zeros(len(level.mass), dtype=np.int32), int(max(P["search"], 50 * R)), generator
    )
    levels = [level] + [s.level for s in steps]
    pop = workers.map(
        lambda g: cycle(levels[-1], goal, g, [], workers, False), generator.spawn(int(P["pop"]))
    )
    for _ in range(int(P["gens"])):
        pop.sort(key=lambda e: e[0])
        m = max(2, len(pop) // 2)
        kids = workers.map(
            lambda a: cycle(
                levels[-1],
                goal,
                a[1],
                [
                    pop[a[0]][1].labels,
                    pop[min(len(pop) - 1, a[0] + m) if len(pop) > 2 else 1 - a[0]][1].labels,
                ],
                workers,
                False,
            ),
            list(enumerate(generator.spawn(m))),
        )
        pop = kids
    pop.sort(key=lambda e: e[0])

    def ascend(a):
        (score, partition), g = a
        scratch = make_scratch(len(level.mass), R, g)
        for lv, s in zip(levels[-2::-1], steps[::-1]):
            partition = lift(partition, s)
            score = polish(lv, goal, partition, scratch, P["flows"], P["width"], workers)
        if not steps:
            score = polish(level, goal, partition, scratch, P["flows"], P["width"], workers)
        return score, partition

    L = min(len(pop), int(P["lineages"]))
    return min(workers.map(ascend, list(zip(pop[:L], generator.spawn(L)))), key=lambda e: e[0])[
        1
    ].labels


def solve_multilevel(problem, settings):
    from knncut.solvers.floor import meet_floor

    labels = solve(problem, settings.seed, settings.workers)
    return labels if problem.admits(labels) else meet_floor(problem, labels)


EFFORTS = ("fast", "standard", "thorough")
