"""The search by cells, for rows that are read a part at a time, here or on a Dask cluster.

Consecutive cells form regions that are small enough for one task. A task also gets the region's
halo: the points elsewhere that probe one of its cells. Only keys come back from it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from knncut.neighbors.cells import MAX_EXACT_QUERIES, CellSearch
from knncut.neighbors.centers import CELL_MASK, center_scanner, nearest_center, probe_cells
from knncut.neighbors.keys import NO_NEIGHBOR, merge_keys
from knncut.neighbors.scan import Scanner, as_points, select
from knncut.points.large import Job
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.runtime.workers import Workers, blocks


class Question(NamedTuple):
    """Asks for k neighbours outside each query's group. The arrays describe a task's rows."""

    k: int
    rank_mask: int
    rank: Integers
    group: Integers


class CellRange(NamedTuple):
    """Cell first + i has centre centers[i], and a task's rows from start[i] to start[i + 1]."""

    first: int
    centers: Floats
    start: Integers


class LargeSearch(CellSearch):
    """A `CellSearch` over `LargeRows`. Nothing the size of the rows is kept between calls."""

    def query(self, rows: Array, k: int, workers: Workers) -> Integers:
        return self._scan_rows(rows, np.full(len(rows), -1), self.every_point, k, workers)

    def _exact_cells(self) -> int:
        return 1

    def _assign(self, centers: Floats, workers: Workers) -> Integers:
        cell_of_rank = np.empty(self._cloud.n_points, dtype=np.int16)
        jobs = [(ranks, (centers,)) for ranks in self._cloud.blocks(np.arange(len(cell_of_rank)))]
        for job, cells in zip(jobs, self._each(assign_rows, jobs, workers, "cells"), strict=True):
            cell_of_rank[job[0]] = cells
        return cell_of_rank

    def _encode(self, workers: Workers) -> None:
        """Each task encodes its own rows."""

    def _scan(self, ranks: Integers, group: Integers, k: int, workers: Workers) -> Integers:
        parts = (ranks[block] for block in blocks(len(ranks), MAX_EXACT_QUERIES))
        return np.vstack(
            [self._scan_rows(self._cloud.take(p), group[p], group, k, workers) for p in parts]
        )

    def _scan_rows(
        self, queries: Array, their_group: Integers, group: Integers, k: int, workers: Workers
    ) -> Integers:
        jobs = [
            (ranks, (Question(k, self.rank_mask, ranks, group[ranks]), queries, their_group))
            for block in self._cloud.blocks(self._order)
            for ranks in [self._order[np.sort(self._place_of_rank[block])]]
        ]
        keys = np.full((len(queries), k), NO_NEIGHBOR)
        for found in self._each(scan_rows, jobs, workers, "neighbours"):
            keys = merge_keys(keys, found)
        return keys

    def _probe(self, ranks: Integers, group: Integers, k: int, workers: Workers) -> Integers:
        regions = blocks(len(self._order), self._cloud.rows.region_rows)
        spans = self._cell_at(np.array([(region.start, region.stop - 1) for region in regions]))
        probe_limit, visitors = self._route(ranks, spans, workers)
        jobs: list[Job] = []
        askers = []
        for region, (first, last), places in zip(regions, spans, visitors, strict=True):
            start = self._cell_start[first : last + 2].clip(region.start, region.stop)
            cells = CellRange(first, self._centers[first : last + 1], start - region.start)
            is_inside = (region.start <= places) & (places < region.stop)
            inside, whole_halo = places[is_inside], places[~is_inside]
            for halo in np.array_split(whole_halo, 1 + len(whole_halo) // regions[0].stop):
                read, asking = (
                    np.append(self._order[region], self._order[halo]),
                    np.append(inside, halo),
                )
                queries = np.append(
                    inside - region.start, np.arange(len(read) - len(halo), len(read))
                )
                question = Question(k, self.rank_mask, read, group[read])
                jobs.append((read, (question, cells, queries, self._n_probes, probe_limit[asking])))
                askers.append(asking)
                inside = inside[:0]

        keys, places = np.full((len(ranks), k), NO_NEIGHBOR), self._place_of_rank[ranks]
        results = self._each(search_region, jobs, workers, "neighbours")
        for asking, found in zip(askers, results, strict=True):
            slots = np.searchsorted(places, asking)
            keys[slots] = merge_keys(keys[slots], found)
        return keys

    def _route(
        self, ranks: Integers, spans: Integers, workers: Workers
    ) -> tuple[Integers, list[Integers]]:
        """By place in `_order`: each query's probe limit, and the queries of each region."""
        jobs = [
            (part, (self._centers, self._n_probes, spans)) for part in self._cloud.blocks(ranks)
        ]
        probe_limit = np.empty(len(self._order), dtype=np.int64)
        visitors: list[list[Integers]] = [[] for _ in spans]
        routes = self._each(route_rows, jobs, workers, "routing")
        for (part, _), (limits, visits) in zip(jobs, routes, strict=True):
            places = self._place_of_rank[part]
            probe_limit[places] = limits
            for region, found in enumerate(visitors):
                found.append(places[visits[:, region]])
        return probe_limit, [np.sort(np.concatenate(found)) for found in visitors]

    def _each(
        self, task: Callable[..., Any], jobs: Sequence[Job], workers: Workers, stage: str
    ) -> Iterator[Any]:
        """For each job of (ranks, arguments), in order: task(rows, *arguments, workers)."""
        jobs = [(self._cloud.row_of_rank[ranks], arguments) for ranks, arguments in jobs]
        return self._cloud.rows.each(task, jobs, workers, stage)


def assign_rows(rows: Array, centers: Floats, workers: Workers) -> Integers:
    """Each row's cell."""
    return nearest_center(as_points(rows), centers, workers)


def scan_rows(
    rows: Array, question: Question, queries: Array, their_group: Integers, workers: Workers
) -> Integers:
    """The keys of some queries among these rows."""
    targets = as_points(rows, rank=question.rank, group=question.group)
    scanner = Scanner(targets, question.rank_mask, workers)
    return scanner.search(as_points(queries, group=their_group), question.k, workers)


def route_rows(
    rows: Array, centers: Floats, n_probes: int, spans: Integers, workers: Workers
) -> tuple[Integers, Flags]:
    """For each row, a key just above those of its `n_probes` nearest centres, and its regions.

    Region r holds the cells from spans[r, 0] to spans[r, 1], both included.
    """
    probes = center_scanner(centers, workers).search(as_points(rows), n_probes, workers)
    cells = (probes & CELL_MASK).astype(np.int16)
    visits = [((first <= cells) & (cells <= last)).any(axis=1) for first, last in spans.tolist()]
    return probes[:, -1] + 1, np.column_stack(visits)


def search_region(
    rows: Array,
    question: Question,
    cells: CellRange,
    queries: Integers,
    n_probes: int,
    probe_limit: Integers,
    workers: Workers,
) -> Integers:
    """The queries' keys among the cells that they probe. The halo's rows follow the region's."""
    points = as_points(rows, rank=question.rank, group=question.group)
    targets = select(points, slice(cells.start[-1]))
    scanner = Scanner(targets, question.rank_mask, workers, cells.start)
    centers = center_scanner(cells.centers, workers, cells.first)
    asking = select(points, queries)
    return probe_cells(scanner, centers, asking, n_probes, question.k, workers, probe_limit)
