"""What `cluster --save-model` keeps for `predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from knncut.cli.space import Scale
from knncut.estimators.kernels import Poll
from knncut.estimators.voting import Voters, vote
from knncut.graph.edges import WEIGHTINGS
from knncut.neighbors.index import Index
from knncut.points.encoding import Encoding
from knncut.runtime.archive import ArchiveFormat
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

FORMAT = ArchiveFormat("model", version=1)

_SETTINGS = {"k": int, "metric": str, "weights": str, "missing": list}


@dataclass(frozen=True)
class Model:
    """The fitted points and their clusters, and how to make new rows into points like them.

    `space` is a table's `Encoding`, or an array's `Scale`. `labels` has the clusters under the
    title of their column, and `missing` the spellings that --missing added.
    """

    space: Encoding | Scale
    points: Floats
    labels: dict[str, Integers]
    k: int
    metric: str
    weights: str
    missing: list[str]

    def predict(self, points: Floats, n_jobs: int) -> dict[str, Integers]:
        """For each column of labels, the one with most weight among each point's neighbours."""
        with Workers(n_jobs, None) as workers:
            index = Index(self.points, self.metric, workers=workers, mode="exact")
            voters = Voters(index, min(self.k, index.n_points), self.weights)

            def tally(poll: Poll) -> Integers:
                columns = self.labels.values()
                return np.column_stack([vote(poll, of, int(of.max()) + 1) for of in columns])

            return dict(zip(self.labels, voters.poll(points, tally, workers).T, strict=True))

    def save(self, path: Path) -> None:
        """Write the whole file, or none of it."""
        encoding, arrays = self.space.to_state()
        header = {"labels": list(self.labels), "encoding": encoding}
        header |= {name: getattr(self, name) for name in _SETTINGS}
        own = {"points": self.points, "labels": np.array(list(self.labels.values()))}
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
        )
        if not (
            all(isinstance(settings[name], kind) for name, kind in _SETTINGS.items())
            and model.k > 0
            and model.weights in WEIGHTINGS
            and points.ndim == labels.ndim == 2
            and len(points) == labels.shape[1]
            and -1 <= labels.min() <= labels.max() < len(points)
        ):
            raise ValueError("its parts do not fit together")
        return model
