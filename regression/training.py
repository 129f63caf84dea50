"""From rows to a model: the passes over the data, and the choices made between them."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regression.cells import MAX_FEATURES, cells_per_axis, histogram
from regression.grid import GridFit
from regression.link import Clip, Link, choose_link
from regression.migrations import State, upgrade_counts
from regression.model import Member, Model
from regression.near_copies import merge_near_copies
from regression.ridge import RidgeFit
from regression.rows import Rows, Source
from regression.sample import Sample, Sampler
from regression.scaling import CubeMap, candidate_maps, linear_map
from regression.scores import HeldOut, best_share, fitted_classes
from regression.selection import fit_finalists
from regression.threads import own_threads

_SAMPLE_POINTS = 8192
_PILOT_POINTS = 3000
_MIN_GRID_POINTS = 1000


@dataclass(frozen=True)
class Trainer:
    """The settings of a fit, and the steps that they decide."""

    basis: str
    domain: np.ndarray | None
    calibrate: bool

    @own_threads()
    def fit(self, source: Source) -> Model:
        """Read the rows three times: for their range, for a sample, and for the model's sums."""
        bounds = source.reduce(_bounds, _enclose) if self.domain is None else self.domain
        columns = np.flatnonzero(bounds[:, 0] < bounds[:, 1])
        if len(columns) == 0:
            columns = np.array([0])  # any one will do: the fit is then its intercept
        if len(columns) < len(bounds):
            source, bounds = source.map(partial(Rows.select, columns=columns)), bounds[columns]

        sampler = self.sampler(len(columns), source.n_classes)
        sampled = source.reduce(sampler.thin, sampler.join)
        sample = sampler(sampled)
        if (merged := merge_near_copies(source, sample)) is not source:
            source, sampled = merged, merged.reduce(sampler.thin, sampler.join)
            sample = sampler(sampled)
        fixed_map = self.domain is not None or len(sample) == 1
        maps = [linear_map(bounds)] if fixed_map else candidate_maps(sample, bounds)
        if self.may_use_grid(len(columns)) and len(sample) > _MIN_GRID_POINTS:
            counts = source.reduce(partial(_histograms, maps), operator.add)
            return Model(columns, self.grid_members(counts, sample, maps))
        pilot = Sampler.stratified(_PILOT_POINTS, source.n_classes)(sampled)
        fits = fit_finalists(source, sample, pilot, maps, self.basis)
        return Model(columns, self._members(fits, sample))

    def may_use_grid(self, n_features: int) -> bool:
        """Whether enough rows of so many features get a full box of cosines."""
        return self.basis == "auto" and n_features <= MAX_FEATURES

    def sampler(self, n_features: int, n_classes: int) -> Sampler:
        """Only a direct solve is tuned on the sample, and so needs rare classes in it."""
        if self.may_use_grid(n_features):
            return Sampler(_SAMPLE_POINTS)
        return Sampler.stratified(_SAMPLE_POINTS, n_classes)

    @own_threads()
    def grid_members(self, counts: np.ndarray, sample: Sample, maps: list[CubeMap]) -> list[Member]:
        """Fit the best of the histograms in `counts`, one for each map."""
        fits = (GridFit(to_cube, own, sample) for to_cube, own in zip(maps, counts, strict=True))
        best = min(fits, key=lambda fit: fit.held_out.loss())
        best.refine()
        return self._members([best], sample)

    def _members(self, fits: Sequence[GridFit | RidgeFit], sample: Sample) -> list[Member]:
        links = [self._link(fit.held_out, sample.population) for fit in fits]
        shares = [1.0]
        if len(fits) == 2:
            linked = [
                replace(fit.held_out, scores=fitted_classes(link(fit.held_out.scores)))
                for fit, link in zip(fits, links, strict=True)
            ]
            eighths = round(8 * best_share(*linked))
            shares = [eighths / 8, 1 - eighths / 8]
        return [
            Member(fit.name, fit.to_cube, fit.smoother(), link, share)
            for fit, link, share in zip(fits, links, shares, strict=True)
            if share > 0
        ]

    def _link(self, held_out: HeldOut, population: float) -> Link:
        clip = Clip(held_out.counts.sum(axis=1) / held_out.counts.sum())
        return choose_link(held_out, clip, population) if self.calibrate else clip


class Stream:
    """Rows that arrive in chunks, and cannot be read again.

    On a known domain of up to three features, a histogram and a sample of fixed size stand for
    them. Otherwise the scaling and the basis depend on rows yet to come, so all are kept.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self._parts: list[Rows] = []
        self._maps: list[CubeMap] = []
        self._counts: np.ndarray | float = 0.0
        self._model: Model | None = None
        if trainer.domain is not None and trainer.may_use_grid(len(trainer.domain)):
            self._maps = [linear_map(trainer.domain)]

    def __setstate__(self, state: State) -> None:
        vars(self).update(state)
        if isinstance(counts := self._counts, np.ndarray):
            self._counts = upgrade_counts(counts, cells_per_axis(counts.ndim - 3, counts.shape[1]))

    def add(self, rows: Rows) -> None:
        """Take in more rows."""
        self._model = None
        if self._maps:
            sampled = Sampler(_SAMPLE_POINTS).thin(Rows.concatenate(*self._parts, rows))
            self._counts, self._parts = self._counts + _histograms(self._maps, rows), [sampled]
        else:
            # Copies, because readers of chunks often refill one buffer.
            self._parts.append(
                replace(rows, points=rows.points.copy(), weights=rows.weights.copy())
            )

    def model(self) -> Model:
        """Return the model of all the rows so far, which is tuned when first asked for."""
        if self._model is None:
            rows = Rows.concatenate(*self._parts)
            if self._maps and not (sample := Sampler(_SAMPLE_POINTS)(rows)).is_complete:
                members = self.trainer.grid_members(np.asarray(self._counts), sample, self._maps)
                self._model = Model(np.arange(rows.points.shape[1]), members)
            else:
                self._model = self.trainer.fit(replace(rows))  # caches no hashes on a kept part
        return self._model


def _bounds(rows: Rows) -> np.ndarray:
    return np.array([(column.min(), column.max()) for column in rows.points.T])


def _enclose(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.c_[np.minimum(first, second)[:, 0], np.maximum(first, second)[:, 1]]


def _histograms(maps: list[CubeMap], rows: Rows) -> np.ndarray:
    return np.array([histogram(rows, to_cube) for to_cube in maps])
