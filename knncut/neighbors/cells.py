"""Approximate search for many points in many dimensions, in memory or out of it.

Points are sorted into k-means cells, and each is compared with the cells whose centres are nearest
to it. How many is set from the data, by the exact neighbours of a sample; data that offers no short
cut has all its cells searched. Runs of cells form regions small enough for one task, which also
gets, as guests, the points of other regions that reach into it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from knncut.neighbors.cell_tasks import (
    Question,
    Region,
    assign_cells,
    on_sketch,
    route_rows,
    search_all,
    search_region,
)
from knncut.neighbors.centers import remoteness, train_centers
from knncut.neighbors.search import NO_NEIGHBOR, Search, merge_keys
from knncut.neighbors.sketch import Frame, Sketched
from knncut.points.cloud import Cloud
from knncut.points.distinct import invert
from knncut.points.large import Job, LargeRows, run_locally
from knncut.runtime.arrays import Array, Integers
from knncut.runtime.blas import single_threaded_blas
from knncut.runtime.workers import Workers, blocks

# The promise is 0.98; the rest covers the error of an estimate from a sample.
_SAMPLE_RECALL = 0.99
_RECALL_SAMPLE = 1024
_CELLS_PER_ROOT = 1.8
_MAX_CELLS = 8192
_TRAINING_POINTS_PER_CELL = 24
_MAX_PROBED_SHARE = 0.5
_MAX_EXACT_QUERIES = 2**14


class CellSearch(Search):
    """Compares each point with the cells near it. Points stand in the order of their cells.

    An `exact` search has a single cell.
    """

    def __init__(self, cloud: Cloud, workers: Workers, exact: bool = False) -> None:
        self._cloud, n_points = cloud, cloud.n_points
        # A fixed seed: the graph is a function of the points alone.
        self._generator = np.random.default_rng(0)
        n_cells = 1 if exact else min(int(_CELLS_PER_ROOT * np.sqrt(n_points)), _MAX_CELLS)
        n_training = min(n_points, n_cells * _TRAINING_POINTS_PER_CELL)
        sample = cloud.take(self._generator.choice(n_points, n_training, replace=False))
        self._frame = Frame.fit(sample, cloud.extent).reduced(sample, workers)
        self._sketched = None
        if not isinstance(cloud.rows, LargeRows):
            self._sketched = self._frame.sketch(cloud.rows, workers, cloud.row_of_rank)
        centers = train_centers(self._frame.sketch(sample, workers).sketch, n_cells, workers)

        cell_of_rank = np.empty(n_points, dtype=np.int32)
        jobs = [(ranks, (centers,)) for ranks in cloud.blocks(np.arange(n_points))]
        for job, cells in zip(jobs, self._each(assign_cells, jobs, workers, "cells"), strict=True):
            cell_of_rank[job[0]] = cells
        super().__init__(np.argsort(cell_of_rank, kind="stable").astype(np.int32))
        self._point_of_rank = invert(self.rank_of_point)
        sizes = np.bincount(cell_of_rank, minlength=len(centers))
        self._centers, self._cell_start = centers[sizes > 0], np.cumsum([0, *sizes[sizes > 0]])
        self._n_probes = len(self._centers)
        region_rows = cloud.rows.region_rows if isinstance(cloud.rows, LargeRows) else n_points
        self._regions = blocks(n_points, region_rows)

    def nearest(self, k: int, workers: Workers) -> Integers:
        if len(self._centers) > 1:
            needed = self._count_probes(k, workers)
            if needed <= _MAX_PROBED_SHARE * len(self._centers):
                self._n_probes, self.exact = needed, False
        return self._probed_keys(self.every_point, self.every_point, k, workers)

    def nearest_outside(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        search = self._exact_keys if len(queries) <= _MAX_EXACT_QUERIES else self._probed_keys
        return search(queries, group, k, workers)

    def query(self, rows: Array, k: int, workers: Workers) -> Integers:
        outsiders = np.full(len(rows), -1)
        asking = Question(self.rank_mask, k, outsiders, outsiders)
        return self._scan(self._frame.sketch(rows, workers), asking, self.every_point, workers)

    def _each(
        self, task: Callable[..., Any], jobs: Sequence[Job], workers: Workers, stage: str
    ) -> Iterator[Any]:
        """For each job of (ranks, arguments), in order: task(points, *arguments, workers).

        Rows in memory are sketched once. Large ones are sketched by each task, wherever they are.
        """
        if self._sketched is not None:
            return run_locally(self._sketched.take, task, jobs, workers, stage)
        jobs = [(self._cloud.row_of_rank[ranks], arguments) for ranks, arguments in jobs]
        task = partial(on_sketch, task, self._frame)
        return self._cloud.rows.each(task, jobs, workers, stage)

    def _sketch(self, points: Integers, workers: Workers) -> Sketched:
        return self._frame.sketch(self._cloud.take(self.rank_of_point[points]), workers)

    def _count_probes(self, k: int, workers: Workers) -> int:
        """How many cells each point of a sample must search to find nearly all its neighbours."""
        sample = self._generator.permutation(self.every_point)[:_RECALL_SAMPLE]
        sketched = self._sketch(sample, workers)
        asking = self._question(sample, self.every_point, k)
        keys = self._scan(sketched, asking, self.every_point, workers)
        neighbors = self._point_of_rank[keys & self.rank_mask]
        with single_threaded_blas():
            turn_of_cell = remoteness(sketched.sketch, self._centers).argsort().argsort()
        turns = np.take_along_axis(turn_of_cell, self._cell_of(neighbors), axis=1)
        return 1 + int(np.quantile(turns, _SAMPLE_RECALL, method="higher"))

    def _cell_of(self, points: Integers) -> Integers:
        return np.searchsorted(self._cell_start, points, side="right") - 1

    def _question(self, points: Integers, group: Integers, k: int) -> Question:
        return Question(self.rank_mask, k, self.rank_of_point[points], group[points])

    def _exact_keys(self, queries: Integers, group: Integers, k: int, workers: Workers) -> Integers:
        keys = np.empty((len(queries), k), dtype=np.int64)
        for block in blocks(len(queries), _MAX_EXACT_QUERIES):
            asking = self._question(queries[block], group, k)
            keys[block] = self._scan(self._sketch(queries[block], workers), asking, group, workers)
        return keys

    def _scan(
        self, sketched: Sketched, asking: Question, group: Integers, workers: Workers
    ) -> Integers:
        """Compare a few points with all."""
        k = asking.k
        jobs = [
            (ranks, (self._question(self._point_of_rank[ranks], group, k), sketched, asking))
            for ranks in self._cloud.blocks(self.every_point)
        ]
        keys = np.full((len(asking.rank), k), NO_NEIGHBOR)
        for found in self._each(search_all, jobs, workers, "sampling"):
            keys = merge_keys(keys, found)
        return keys

    def _probed_keys(
        self, queries: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        """Compare the queries, which ascend, with the cells near them."""
        spans = self._cell_of(np.array([(part.start, part.stop - 1) for part in self._regions]))
        spans[:, 1] += 1
        horizon, visitors = (
            self._route(queries, spans, workers) if len(spans) > 1 else (None, [queries])
        )
        jobs: list[Job] = []
        askers = []
        for region, (first, stop), visiting in zip(self._regions, spans, visitors, strict=True):
            members = self.every_point[region]
            bounds = self._cell_start[first : stop + 1].clip(region.start, region.stop)
            cells = Region(self._centers[first:stop], bounds - region.start)
            is_guest = (visiting < region.start) | (visiting >= region.stop)
            hosts, all_guests = visiting[~is_guest], visiting[is_guest]
            for guests in np.array_split(all_guests, 1 + len(all_guests) // self._regions[0].stop):
                points, asking = np.append(members, guests), np.append(hosts, guests)
                local = np.append(hosts - region.start, np.arange(len(members), len(points)))
                reach = self._n_probes if horizon is None else horizon[asking]
                arguments = self._question(points, group, k), cells, local, reach
                jobs.append((self.rank_of_point[points], arguments))
                askers.append(asking)
                hosts = hosts[:0]

        keys = np.full((len(queries), k), NO_NEIGHBOR)
        results = self._each(search_region, jobs, workers, "neighbours")
        for asking, found in zip(askers, results, strict=True):
            slots = np.searchsorted(queries, asking)
            keys[slots] = merge_keys(keys[slots], found)
        starved = keys[:, -1] == NO_NEIGHBOR
        keys[starved] = self._exact_keys(queries[starved], group, k, workers)
        return keys

    def _route(
        self, queries: Integers, spans: Integers, workers: Workers
    ) -> tuple[Array, list[Integers]]:
        """The horizon of every query, by point, and the queries that visit each region."""
        arguments = self._centers, self._n_probes, spans
        jobs = [
            (ranks, arguments) for ranks in self._cloud.blocks(np.sort(self.rank_of_point[queries]))
        ]
        horizon = np.empty(len(self.every_point), dtype=np.float32)
        visitors: list[list[Integers]] = [[] for _ in spans]
        routes = self._each(route_rows, jobs, workers, "routing")
        for (ranks, _), (reach, visits) in zip(jobs, routes, strict=True):
            points = self._point_of_rank[ranks]
            horizon[points] = reach
            for region, found in enumerate(visitors):
                found.append(points[visits[:, region]])
        return horizon, [np.sort(np.concatenate(found)) for found in visitors]
