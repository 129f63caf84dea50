"""Turns a table of numbers and categories into points, and new rows into points of that space.

Beside other columns, one with few values would slice the graph into a layer for each. So every row
is moved a little, to fill the steps between values. The move is a hash of the row's cells: copies
stay copies, row order plays no part, and a fitted row that comes again lands where it was.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from knncut.points import frames
from knncut.points.distinct import mark_rows
from knncut.points.frames import MISSING, Categories, Frame, is_frame, recode
from knncut.points.levels import place_levels
from knncut.points.scale import summarize
from knncut.points.table import read_only
from knncut.runtime.arrays import Array, Flags, Floats, Integers
from knncut.runtime.checks import warn

MAX_LEVELS = 2000

_SPATIAL_METRICS = ("euclidean", "l2", "minkowski", "manhattan", "cityblock", "l1", "cosine")
_SAMPLE_ROWS = 50_000
# In standard deviations. A rare value is a long step, and filling that would drown the column.
_COARSE_STEP, _MAX_STEP = 0.2, 2
_FAR_SCORE = 10
# Rows lie thinner midway between two values, so that a cut which runs near there takes that line.
# On the tuning tables, 0 blurred such lines, and from 0.25 cuts began to follow the layers.
_TAPER = 0.1
_LEVELS_SHOWN = 3
_ARRAYS = ("centre", "spread", "places", "step")


class Encoded(NamedTuple):
    """Points, in which a missing cell lies at its column's centre, and what was missing.

    `is_missing` has a column for each of `Encoding.names`, and counts the `unseen` levels too.
    """

    points: Floats
    is_missing: Flags
    unseen: dict[str, list[str]]
    n_numbers: int

    def with_gaps(self) -> Floats:
        """The points with NaN for each missing number."""
        is_gap = self.is_missing[:, : self.n_numbers]
        if not is_gap.any():
            return self.points
        points = self.points.copy()
        points[:, : self.n_numbers][is_gap] = np.nan
        return points


@dataclass(frozen=True, eq=False)
class Encoding:
    """What `fit_encoding` learned. A point has its numbers first, then the place of its levels.

    `places` has a row for each level of each of the `categories`, in order. `step` is the width
    over which each coordinate is spread. `outliers` has the row of the farthest cell in each
    column whose standard deviation such cells would have set.
    """

    numbers: list[str]
    categories: dict[str, list[str]]
    centre: Floats
    spread: Floats
    places: Floats
    step: Floats
    standardize: bool
    outliers: dict[str, int]

    @property
    def names(self) -> list[str]:
        """The columns that it reads: numbers, then categories."""
        return [*self.numbers, *self.categories]

    def encode(self, X: Any) -> Encoded:
        """The points of a frame's rows. Columns are matched by name, and others are ignored."""
        frame = Frame(X)
        if absent := sorted(set(self.names) - set(frame.names)):
            raise ValueError(f"These fitted columns are missing: {', '.join(map(repr, absent))}.")
        categories = {name: frame.categories(name) for name in self.categories}
        return self._encode(_read_numbers(frame, self.numbers), categories)

    def encode_new(self, X: Any) -> Floats:
        """The points of new rows, with a warning for each column that has unseen levels."""
        encoded = self.encode(X)
        for name, levels in encoded.unseen.items():
            shown = ", ".join(map(repr, levels[:_LEVELS_SHOWN]))
            warn(
                f"Column {name!r} has categories that were not seen in fitting, and that count as "
                f"missing cells: {shown}{', ...' if len(levels) > _LEVELS_SHOWN else '.'}"
            )
        return encoded.points

    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """All that `from_state` needs: a part for JSON, and arrays of floats."""
        settings: dict[str, Any] = {
            "numbers": self.numbers,
            "categories": list(map(list, self.categories.items())),
        }
        settings |= {"standardize": self.standardize}
        return settings, {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """Undo `to_state`, or raise a ValueError if the parts do not fit together."""
        try:
            numbers, standardize = list(settings["numbers"]), bool(settings["standardize"])
            categories = {name: list(levels) for name, levels in settings["categories"]}
            centre, spread, places, step = (np.asarray(arrays[name], float) for name in _ARRAYS)
            levels = [level for column in categories.values() for level in column]
            is_whole = (
                all(isinstance(text, str) for text in [*numbers, *categories, *levels])
                and centre.shape == spread.shape == (len(numbers),)
                and step.ndim == 1
                and places.shape == (len(levels), len(step) - len(numbers))
                and all(np.isfinite(array).all() for array in (centre, spread, places, step))
                and (spread > 0).all()
            )
        except (KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise ValueError("The saved encoding of the columns is damaged.")
        return cls(numbers, categories, centre, spread, places, step, standardize, {})

    def _encode(self, numbers: Floats, categories: dict[str, Categories]) -> Encoded:
        n_numbers, codes = len(self.numbers), _level_codes(categories, self.categories, numbers)
        scores = _scores(numbers, self.centre, self.spread)
        points = np.zeros((len(numbers), len(self.step)))
        points[:, :n_numbers] = (
            scores if self.standardize else np.where(np.isnan(numbers), self.centre, numbers)
        )
        places = np.vstack([self.places, np.zeros(self.places.shape[1])])
        points[:, n_numbers:] = sum(places.take(column, axis=0) for column in codes.T)
        if self.step.any():
            # Each odd multiplier turns the one hash into another uniform number.
            multipliers = np.random.PCG64(0).random_raw(len(self.step)) | np.uint64(1)
            bits = np.outer(_digest(scores, codes), multipliers)
            offsets = bits.view(np.int64) / 2.0**63
            points += self.step / 2 * offsets * (1 - _TAPER + _TAPER * offsets**2)
        unseen = {
            name: levels
            for name, known in self.categories.items()
            if (levels := sorted(set(categories[name].levels) - set(known)))
        }
        return Encoded(points, np.hstack([np.isnan(numbers), codes == MISSING]), unseen, n_numbers)


def is_mixed(X: Any, metric: Any = "euclidean") -> bool:
    """Whether X is a frame with categories, with text, or with yes/no columns beside numbers."""
    if not is_frame(X) or metric == "precomputed":
        return False
    kinds = frames.kinds_of(X)
    # Under other metrics, such as Jaccard's, the caller has chosen how yes and no compare.
    is_part_boolean = kinds >= {frames.BOOLEAN, frames.NUMBER} and metric == "euclidean"
    if is_part_boolean or frames.CATEGORY in kinds:
        return True
    return frames.TEXT in kinds and Frame(X).has_words()


def encode_if_mixed(X: Any, metric: Any = "euclidean") -> tuple[Any, Encoding | None]:
    """The points of a mixed frame and its encoding. Anything else comes back as it is."""
    if not is_mixed(X, metric):
        return X, None
    encoding, numbers, categories = _fit(Frame(X), True, metric)
    for name, row in encoding.outliers.items():
        warn(
            f"Column {name!r} has cells far from all the others, as at row {row}. They were left "
            "out of its scale; check that they are right."
        )
    return encoding._encode(numbers, categories).points, encoding


def fit_encoding(X: Any, standardize: bool = True, metric: Any = "euclidean") -> Encoding:
    """Learn how to turn the rows of a pandas or Polars frame into points.

    Text, categorical and boolean columns are categories. Without `standardize` the numbers keep
    their units, and a category counts as much as a typical column of them. Under a metric
    that asks whether cells are equal, such as Hamming's, numbers are not moved to fill steps.
    """
    return _fit(Frame(X), standardize, metric)[0]


def _fit(
    frame: Frame, standardize: bool, metric: Any
) -> tuple[Encoding, Floats, dict[str, Categories]]:
    if not frame.n_rows:
        raise ValueError("X has no rows.")
    names = [name for name in frame.names if frame.kind(name) == frames.NUMBER]
    categories = _read_categories(frame)
    if categories and metric not in _SPATIAL_METRICS:
        raise ValueError(
            f"The metric {metric!r} does not apply to the categories of column "
            f"{next(iter(categories))!r}. Leave the metric out, or turn the column into numbers."
        )
    numbers = _read_numbers(frame, names)
    for column in np.flatnonzero(np.isnan(numbers).all(axis=0))[:1]:
        raise ValueError(f"Column {names[column]!r} is empty. Leave it out.")

    # Ordering columns by their cells makes the points independent of the columns' order.
    categories = dict(sorted(categories.items(), key=lambda item: (item[1].levels, item[0])))
    summary = summarize(numbers)
    order = np.lexsort((np.array(names), summary.spread, summary.centre))
    names, numbers = [names[column] for column in order], numbers[:, order]
    centre, spread, plain_spread, step = (values[order] for values in summary)
    scores = _scores(numbers, centre, spread)
    outliers = {
        names[column]: int(abs(scores[:, column]).argmax())
        for column in np.flatnonzero(plain_spread / 2 > spread)
    }
    levels = {name: column.levels for name, column in categories.items()}
    codes = _level_codes(categories, levels, numbers)
    # Taking rows in the order of their hashes gives the same sample however they arrived.
    digest = _digest(scores, codes)
    filled = np.flatnonzero(~np.isnan(numbers).all(axis=1) | (codes != MISSING).any(axis=1))
    sample = filled[np.argsort(digest[filled])][:: 1 + len(filled) // _SAMPLE_ROWS]
    scores, codes = scores[sample], codes[sample]

    step = np.minimum(step / spread, _MAX_STEP)
    coarse = scores[:, step > _COARSE_STEP]
    if metric not in _SPATIAL_METRICS or not _forms_layers(coarse, digest[sample]):
        step[:] = 0
    has_layers = _forms_layers(codes.astype(np.float64), digest[sample])
    places, level_step = place_levels(codes, list(map(len, levels.values())), scores, has_layers)
    if not standardize and names:
        unit = np.median(spread)
        places, level_step, step = places * unit, level_step * unit, step * spread
    step = np.append(step, level_step * has_layers)
    encoding = Encoding(names, levels, centre, spread, places, step, standardize, outliers)
    return encoding, numbers, categories


def _forms_layers(coarse: Floats, digest: Integers) -> bool:
    """Whether many distinct rows agree in all the coarse columns.

    Those of pixels, of word counts or of categories alone do not.
    """
    if not coarse.size:
        return True
    return 2 * len(np.unique(mark_rows(read_only(coarse.copy())).digest)) <= len(np.unique(digest))


def _read_numbers(frame: Frame, names: list[str]) -> Floats:
    numbers = frame.numbers(names)
    if (is_infinite := np.isinf(numbers)).any():
        row, column = np.argwhere(is_infinite)[0]
        raise ValueError(
            f"X holds infinity at row {row}, column {names[column]!r}. Correct it, or mark it as "
            "missing."
        )
    return numbers


def _read_categories(frame: Frame) -> dict[str, Categories]:
    categories = {}
    for name in frame.names:
        if (kind := frame.kind(name)) == frames.NUMBER:
            continue
        if kind == frames.OTHER:
            raise TypeError(
                f"Column {name!r} holds neither numbers nor categories. Leave it out, or turn it "
                "into a number, such as the days since a date."
            )
        categories[name] = column = frame.categories(name)
        if not column.levels:
            raise ValueError(f"Column {name!r} is empty. Leave it out.")
        if kind == frames.TEXT and (stray := column.stray_text()) is not None:
            raise ValueError(
                f"Column {name!r} holds numbers as text, and {stray!r} among them. Correct that "
                "or mark it as missing, and convert the column to numbers."
            )
        if kind == frames.TEXT and column.is_dates():
            raise ValueError(
                f"Column {name!r} holds dates, and not categories. Leave it out, or turn it into "
                "a number, such as the days since a date."
            )
        if column.is_free_text():
            raise ValueError(
                f"Column {name!r} has {len(column.levels):,} different values in "
                f"{frame.n_rows:,} rows, so it is free text or an id, and not a category. Leave "
                "it out, or convert it if it holds numbers."
            )
    n_levels = {name: len(column.levels) for name, column in categories.items()}
    if sum(n_levels.values()) > MAX_LEVELS:
        name = max(n_levels, key=n_levels.__getitem__)
        raise ValueError(
            f"Column {name!r} has {n_levels[name]:,} categories, and the limit for all columns "
            f"together is {MAX_LEVELS:,}. Leave it out, or group its rare values."
        )
    return categories


def _level_codes(
    categories: dict[str, Categories], known: dict[str, list[str]], numbers: Floats
) -> Integers:
    """Each cell's place among the known levels of all the columns, or `MISSING`."""
    codes, first = np.empty((len(numbers), len(known)), dtype=np.int32, order="F"), 0
    for place, (name, levels) in enumerate(known.items()):
        own = recode(categories[name].codes, categories[name].levels, levels)
        codes[:, place] = np.where(own == MISSING, MISSING, first + own)
        first += len(levels)
    return codes


def _scores(numbers: Floats, centre: Floats, spread: Floats) -> Floats:
    """Standard scores. Those past `_FAR_SCORE` keep their order, but stay under twice that."""
    with np.errstate(over="ignore"):
        # Halving first keeps the difference of two huge values finite.
        scores = (numbers / 2 - centre / 2) / (spread / 2)
    scores[np.isnan(scores)] = 0
    far = scores[is_far := abs(scores) > _FAR_SCORE]
    scores[is_far] = np.sign(far) * _FAR_SCORE * (2 - _FAR_SCORE / abs(far))
    return scores


def _digest(scores: Floats, codes: Integers) -> Integers:
    return mark_rows(read_only(np.ascontiguousarray(np.hstack([scores, codes])))).digest
