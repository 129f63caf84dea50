"""What `cluster --save-model` keeps for `predict`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from knncut.cli.space import Scale
from knncut.estimators.voting import Voters, vote_or_reject
from knncut.graph.edges import WEIGHTINGS
from knncut.neighbors.index import Index
from knncut.points.encoding import Encoding
from knncut.results.cut import Cut
from knncut.runtime.archive import ArchiveFormat
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

FORMAT = ArchiveFormat("model", version=1)

_SETTINGS = {"k": int, "metric": str, "weights": str, "missing": list}


@dataclass(frozen=True)
class Model:
    """The fitted points and their clusters, and how to make new rows into points like them.

    `space` is a table's `Encoding`, or an array's `Scale`. `labels` has the clusters under the
    title of their column, and `missing` the spellings that --missing added. `noise_limits` are
    the `Outliers.limits`, in the points' unit.
    """

    space: Encoding | Scale
    points: Floats
    labels: dict[str, Integers]
    k: int
    metric: str
    weights: str
    missing: list[str]
    noise_limits: Floats | None

    @classmethod
    def of(
        cls,
        cut: Cut,
        space: Encoding | Scale,
        points: Floats,
        labels: dict[str, Integers],
        missing: list[str],
    ) -> Self:
        """The model of a cut of these points."""
        geometry = cut.graph.canonical.geometry
        assert geometry is not None
        limits = None if cut.outliers is None else cut.outliers.limits * geometry.unit
        settings = geometry.k or 1, str(geometry.metric), geometry.weights
        return cls(space, points, labels, *settings, missing, limits)

    def predict(self, points: Floats, n_jobs: int) -> dict[str, Integers]:
        """The labels of new points, by a vote at the finest level, so that levels stay nested."""
        finest = max(self.labels.values(), key=np.max)
        count = int(finest.max()) + 1
        tally = partial(vote_or_reject, labels=finest, n_labels=count, limits=self.noise_limits)
        with Workers(n_jobs, None) as workers:
            index = Index(self.points, self.metric, workers=workers, mode="exact")
            voters = Voters(index, min(self.k, index.n_points), self.weights, unit=1.0)
            winners = voters.poll(points, tally, workers)
        member = np.zeros(count + 1, dtype=np.intp)
        member[finest] = np.arange(len(finest))
        return {
            title: np.where(winners < 0, -1, labels[member[winners]])
            for title, labels in self.labels.items()
        }

    def save(self, path: Path) -> None:
        """Write the whole file, or none of it."""
        encoding, arrays = self.space.to_state()
        header = {"labels": list(self.labels), "encoding": encoding}
        header |= {name: getattr(self, name) for name in _SETTINGS}
        own = {"points": self.points, "labels": np.array(list(self.labels.values()))}
        if self.noise_limits is not None:
            own["noise_limits"] = self.noise_limits
        FORMAT.write(path, header, own | arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote. Nothing in the file is run."""
        return FORMAT.read(path, cls._checked)

    @classmethod
    def _checked(cls, archive: Any, header: dict[str, Any]) -> Self:
        """Checksums catch damage. These checks guard the kernels, which trust their input."""
        points, labels = archive["points"], archive["labels"].astype(np.int64, casting="safe")
        space = Encoding if header["encoding"] else Scale
        settings = {name: header[name] for name in _SETTINGS}
        model = cls(
            space.from_state(header["encoding"], archive),
            points,
            dict(zip(map(str, header["labels"]), np.ascontiguousarray(labels), strict=True)),
            **settings,
            noise_limits=archive.get("noise_limits"),
        )
        if not (
            all(isinstance(settings[name], kind) for name, kind in _SETTINGS.items())
            and model.k > 0
            and model.weights in WEIGHTINGS
            and points.ndim == labels.ndim == 2
            and len(points) == labels.shape[1]
            and "cluster" in model.labels
            and (model.noise_limits is None or model.noise_limits.shape == (len(points),))
            and -1 <= labels.min() <= labels.max() < len(points)
        ):
            raise ValueError("its parts do not fit together")
        return model
