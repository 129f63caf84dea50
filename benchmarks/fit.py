"""Fits the constants of knncut/selection/fitted.py, five times without one fold and once with all.

Run ``python -m benchmarks.fit DIR``. It writes folds.json, from which the accuracy benchmarks take
the constants that never saw a set's fold. The entry "all" is the one to ship.

The law of chance is fitted to generated inputs and the shape sets alone. The score is then fitted
to those and the training folds, from weights of 0. The other starts, and the form of both, were
found by trials on all the sets.
"""

import json
import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

import knncut
from benchmarks.data import Data
from benchmarks.families import FOLDS, REAL_FAMILIES, Sample, samples
from knncut.runtime.workers import Workers
from knncut.selection import fitted
from knncut.selection.clustering import clusterer_of
from knncut.selection.ladder import Ladder, rung_at
from knncut.selection.limits import Options
from knncut.selection.score import Traits, cluster_scores
from knncut.solvers.problem import Settings
from tests.plain_inputs import CLUSTERED, FEATURELESS

RESULTS = Path(__file__).with_name("folds.json")
Constants = dict[str, float]

# For each constant, the mean and the spread that the search starts from.
_CHANCE = {
    "CLOUD_LUCK": (1.1, 0.08),
    "LINE_LUCK": (0.6, 0.07),
    "PART_LUCK": (1.05, 0.1),
    "NETWORK_LUCK": (2.5, 0.1),
    "MARGIN": (0.7, 0.15),
}
_SCORE = {
    "LEAST_SEPARATION": (-1, 0.7),
    "MOST_SEPARATION": (3, 0.7),
    "SIZE_WEIGHT": (0, 0.5),
    "CONDUCTANCE_WEIGHT": (0, 2),
    "OFFSET": (0, 1),
    "SHARPNESS": (8, 3),
    "FINEST_SPAN": (1, 0.5),
}
# These change the trees or the cuts themselves, so each is tried at a few values.
_OF_TREES = {"DENSITY_POWER": (3, 4, 5), "ALLOWANCE": (0.02, 0.05, 0.1)}
_OF_CUTS = {"COMMUNITY_RESOLUTION": (0.4, 0.6, 0.9), "PRICE": (1.5, 2, 3)}
# The tests and the benchmarks draw from seeds below this one.
_FIRST_DRAW, _DRAWS, _FEATURELESS_DRAWS, _SEEDS = 10_000, 25, 200, 3
_WANTED_NONE = 0.965
# With so few real sets, the constants are held near their start by this much of a ridge.
_RIDGE = 0.001


@contextmanager
def using(constants: Constants) -> Iterator[None]:
    """Put these constants in the place of the shipped ones, for a while."""
    shipped = {name: getattr(fitted, name) for name in constants}
    vars(fitted).update(constants)
    try:
        yield
    finally:
        vars(fitted).update(shipped)


def held_out(sample: Sample) -> Constants:
    """The constants that were fitted without this set's fold; none for a set in no fold."""
    return {} if sample.fold is None else json.loads(RESULTS.read_text())[str(sample.fold)]


class Case(NamedTuple):
    """A ladder, and the sums from which any of its rungs is judged without making its labels.

    Their columns are the share of the pairs of rows that are in one cluster and one class, the
    share that are in one cluster, and the number of clusters that hold a row of some class.
    """

    sample: Sample
    ladder: Ladder
    at_root: np.ndarray
    of_merges: np.ndarray
    in_one_class: float

    def merits(self, splits: np.ndarray) -> np.ndarray:
        """For each rung that these splits make, its agreement or, if plain, whether it is right."""
        both, together, count = np.vstack([self.at_root, self.of_merges[splits]]).cumsum(axis=0).T
        if self.sample.n_classes == 1:
            return count == 1
        by_chance = together * self.in_one_class
        agreement = (both - by_chance) / ((together + self.in_one_class) / 2 - by_chance)
        if self.sample.family != "Plain":
            return agreement
        return (count == self.sample.n_classes) & (agreement >= 0.95)


def _case(sample: Sample, seed: int) -> Case:
    graph, has_class = sample.X.canonical, sample.y >= 0
    clusterer = clusterer_of(graph, Options(), Settings("fast", seed, Workers()), 1)
    ladder, classes = clusterer.ladder, np.unique(sample.y[has_class], return_inverse=True)[1]
    table = np.zeros((ladder.n_rungs + 1, sample.n_classes))
    np.add.at(table, (graph.rows.to_rows(clusterer.lift(ladder.piece))[has_class], classes), 1)
    # The last row is the fragments', which count as one more cluster on every rung.
    table = np.vstack([ladder.tree.accumulate(table[:-1], 0), table[-1]])

    def pairs(counts: np.ndarray) -> np.ndarray:
        return counts * (counts - 1) / (len(classes) * (len(classes) - 1))

    sums = np.column_stack([pairs(table).sum(axis=1), pairs(table.sum(axis=1)), table.any(axis=1)])
    at_root, in_one_class = sums[-2] + sums[-1] * [1, 1, 0], pairs(np.bincount(classes)).sum()
    return Case(sample, ladder, at_root, ladder.tree.gain(sums[:-1]), in_one_class)


def _objective(merits: np.ndarray, chosen: list[Sample]) -> float:
    """The mean over the real families, that over the shapes, and that over plain inputs.

    Answers of "no clusters" count double, up to the share that is wanted.
    """
    family = np.array([sample.family for sample in chosen])
    mean = {name: merits[family == name].mean() for name in np.unique(family)}
    real = sum(mean.get(name, 0) for name in REAL_FAMILIES) / len(REAL_FAMILIES)
    none = sum(min(mean.get(make.__name__, 0), _WANTED_NONE) for make in FEATURELESS)
    return real + mean.get("Shapes", 0) + mean.get("Plain", 0) + 2 * none / len(FEATURELESS)


_job: Callable


def _run_job(item: object) -> object:
    return _job(item)


def _in_parallel(job: Callable, items: list) -> list:
    """The workers are forked, so that they share the job's large data."""
    global _job
    _job = job
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(_run_job, items, 1)


def _search(rate: Callable[[Constants], float], start: dict, rounds: int, size: int) -> Constants:
    """The cross-entropy method: draw constants, and move to the best quarter of them."""
    generator, (mean, spread) = np.random.default_rng(0), np.transpose(list(start.values()))
    origin, covariance = mean, np.diag(spread**2)
    for _ in range(rounds):
        drawn = generator.multivariate_normal(mean, covariance, size)
        rates = _in_parallel(rate, [dict(zip(start, row, strict=True)) for row in drawn])
        rates -= _RIDGE * np.sum(((drawn - origin) / spread) ** 2, axis=1)
        best = drawn[np.argsort(rates)[-size // 4 :]]
        covariance = 0.6 * covariance + 0.4 * (best - mean).T @ (best - mean) / len(best)
        mean = best.mean(axis=0)
    return dict(zip(start, mean.round(2).tolist(), strict=True))


def _pick(values: tuple, rates: list[float]) -> float:
    """The middle value, unless another earns 0.005 more."""
    return values[np.argmax(np.add(rates, [0, 0.005, 0]))]


def _rate_chance(cases: list[Case], constants: Constants) -> float:
    """Generated inputs should end at their classes, and the shapes have theirs on some rung."""
    merits = []
    with using(constants):
        for case in cases:
            ladder = Ladder(case.ladder.tree, case.ladder.piece)
            of_rungs = case.merits(ladder.splits[: ladder.finest - 1])
            merits.append(of_rungs.max() if case.sample.family == "Shapes" else of_rungs[-1])
    return _objective(np.array(merits, float), [case.sample for case in cases])


def _fit_score(cases: list[Case]) -> Constants:
    rungs = []
    for case in cases:
        ladder, tree = case.ladder, case.ladder.tree
        splits = ladder.splits[: ladder.finest - 1]
        nodes = np.vstack([tree.children[splits].T, tree.inner.start + splits])
        traits, share = Traits(*(each[nodes] for each in Traits.of(tree))), tree.totals.share[nodes]
        rungs.append((traits, share, ladder.entropy[: ladder.finest], case.merits(splits)))

    def merit(traits: Traits, share: np.ndarray, entropy: np.ndarray, merits: np.ndarray) -> float:
        gains = [1, 1, -1] @ cluster_scores(share, traits.evidence(), share)
        return merits[rung_at(1 / 2, entropy, np.append(0, gains.cumsum())) - 1]

    def rate(constants: Constants) -> float:
        with using(constants | {"FINEST_SPAN": abs(constants["FINEST_SPAN"])}):
            merits = np.array([merit(*each) for each in rungs], float)
        return _objective(merits, [case.sample for case in cases])

    return _search(rate, _SCORE, rounds=16, size=48)


def _agreement_when_told(job: tuple[Sample, Constants]) -> float:
    sample, constants = job
    with using(constants):
        cuts = [
            knncut.cluster(sample.X, sample.n_classes, random_state=seed, n_jobs=1)
            for seed in range(_SEEDS)
        ]
    has_class = sample.y >= 0
    return np.mean([adjusted_rand_score(sample.y[has_class], c.labels[has_class]) for c in cuts])


def _as_graph(sample: Sample) -> Sample:
    return sample._replace(
        X=sample.X if isinstance(sample.X, knncut.Graph) else knncut.knn_graph(sample.X)
    )


def _generated() -> Iterator[Sample]:
    for make in (*CLUSTERED, *FEATURELESS):
        is_plain = make in CLUSTERED
        for draw in range(_DRAWS if is_plain else _FEATURELESS_DRAWS):
            X, y = make(np.random.default_rng(_FIRST_DRAW + draw))
            yield Sample("Plain" if is_plain else make.__name__, make.__name__, X, y)


def fit(data: Data) -> dict[str, Constants]:
    """The constants without each fold, and with all."""
    every = [_as_graph(sample) for sample in (*samples(data), *_generated())]
    real = [sample for sample in every if sample.fold is not None]
    others = [sample for sample in every if sample.fold is None]
    _agreement_when_told((real[0], {}))  # The workers then start with the kernels loaded.

    def cases_of(chosen: list[Sample], constants: Constants, n_seeds: int = 1) -> list[Case]:
        with using(constants):
            return [_case(sample, seed) for sample in chosen for seed in range(n_seeds)]

    def rate_trees(constants: Constants) -> float:
        return _rate_chance(cases_of(others, constants), constants)

    common = _search(partial(_rate_chance, cases_of(others, {})), _CHANCE, rounds=5, size=24)
    for name, values in _OF_TREES.items():
        rates = _in_parallel(rate_trees, [common | {name: value} for value in values])
        common[name] = _pick(values, rates)
    told = {
        name: [
            np.array(
                _in_parallel(_agreement_when_told, [(s, common | {name: value}) for s in real])
            )
            for value in values
        ]
        for name, values in _OF_CUTS.items()
    }
    results, shared = {}, cases_of(others, common)
    shared = [case for case in shared if case.ladder.finest > 2]
    for fold in (*range(len(FOLDS)), "all"):
        is_training, constants = np.array([sample.fold != fold for sample in real]), dict(common)
        training = [sample for sample in real if sample.fold != fold]
        for name, values in _OF_CUTS.items():
            rates = [_objective(each[is_training], training) for each in told[name]]
            constants[name] = _pick(values, rates)
        results[str(fold)] = constants | _fit_score(shared + cases_of(training, constants, _SEEDS))
        print(fold, results[str(fold)], flush=True)
    return results


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    RESULTS.write_text(json.dumps(fit(Data(Path(sys.argv[1]))), indent=1) + "\n")
