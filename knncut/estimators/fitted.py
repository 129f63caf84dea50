"""What a fit learns, as one immutable value, and the public attributes that show it."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from knncut.estimators.voting import Voters
from knncut.graph.graph import Graph
from knncut.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class FittedInput:
    """The graph of X, and what placing new points takes.

    A graph has neither `voters` nor `n_features`. A matrix of similarities has no `voters`.
    """

    graph: Graph
    voters: Voters | None = None
    n_features: int | None = None
    feature_names: Array | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    """The base of each estimator's state. `fit` assigns it last, so a failure changes nothing."""

    input: FittedInput
    users_copies: dict[str, Any] = field(default_factory=dict, kw_only=True)

    @property
    def voters(self) -> Voters | None:
        """The rows that vote on new points."""
        return self.input.voters


def fitted_attribute(path: str) -> Any:
    """A property for this dotted path in an estimator's `_fitted`; it is absent if that is None.

    Kernels trust the state's arrays, so the user gets copies, which are harmless to edit.
    """

    def read(estimator: Any) -> Any:
        check_is_fitted(estimator)
        copies = estimator._fitted.users_copies
        if path in copies:
            return copies[path]
        if (value := attrgetter(path)(estimator._fitted)) is None:
            raise AttributeError("The X that was fitted has no such columns.")
        return copies.setdefault(path, value.copy()) if isinstance(value, np.ndarray) else value

    def write(estimator: Any, value: Any) -> None:
        # `labels_ += 1` assigns the array that it has just edited.
        if value is not read(estimator):
            raise AttributeError("The results of fit cannot be assigned. Fit again to change them.")

    return property(read, write)
