"""The self-tuning scikit-learn classifier."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from regression.checks import (
    check_classes,
    check_domain,
    check_labels,
    check_present,
    check_readable,
    check_weights,
    encode,
    unchanged_on_failure,
)
from regression.migrations import State, upgrade_classifier
from regression.model import Model
from regression.rows import Source
from regression.training import Stream, Trainer

_BASES = ("auto", "cross", "kernel")


class FourierClassifier(ClassifierMixin, BaseEstimator):
    """Class probabilities by least squares with a smoothness penalty, tuned from the data.

    Each class's indicator is fitted against the rest. The scaling of the features, the basis, the
    strength of the penalty and the map from scores to probabilities are all chosen on held-out
    rows. The result is deterministic, and does not depend on the order of the rows.

    Parameters
    ----------
    basis : {"auto", "cross", "kernel"}, default="auto"
        ``"cross"`` is a hyperbolic cross of cosines, which favours effects of few features at a
        time. ``"kernel"`` is a Matérn-3/2 kernel on landmarks, stretched along what matters.
        ``"auto"`` takes a full grid of cosines for up to three features and over 1,000 distinct
        rows, and otherwise the better of those two, or a blend.
    domain : array-like of shape (n_features, 2), default=None
        The least and greatest value of each feature, which are then scaled linearly. With up to
        three features it lets `partial_fit` run in constant memory. By default the features are
        scaled by their range or by their ranks, whichever predicts better.
    calibrate : bool, default=True
        Whether to pass the scores through a fitted sigmoid where that lowers the held-out
        log-loss. Otherwise they are only clipped.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Read-only.
    components_ : list of (basis, scaling, share)
        What tuning chose: ``"grid"``, ``"cross"`` or ``"kernel"``; ``"linear"`` or ``"rank"``;
        and the component's share of the probabilities.
    n_features_in_ : int
        The number of features seen in training.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    References
    ----------
    R. Dachiraju, "Binary Regression for BV Class Conditional Probability". The cosines,
    the cross, the kernel and the tuning are extensions of its estimator, `TorusRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import FourierClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((50_000, 2))
    >>> y = np.where(rng.random(50_000) < X[:, 0], "yes", "no")
    >>> model = FourierClassifier().fit(X, y)
    >>> model.predict([[0.2, 0.5], [0.7, 0.5]]).tolist()
    ['no', 'yes']
    >>> model.predict_proba([[0.2, 0.5], [0.7, 0.5]]).round(1)
    array([[0.8, 0.2],
           [0.3, 0.7]])
    """

    def __init__(
        self,
        *,
        basis: Literal["auto", "cross", "kernel"] = "auto",
        domain: ArrayLike | None = None,
        calibrate: bool = True,
    ) -> None:
        self.basis = basis
        self.domain = domain
        self.calibrate = calibrate

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Tune and fit the model, forgetting any earlier data. No copy of X is kept.

        Parameters
        ----------
        X : array-like or Dask array of shape (n_samples, n_features)
            A Dask array is read chunk by chunk, up to three times, on the current scheduler or
            client. The model is the one that memory gives, up to rounding.
        y : array-like or Dask array of shape (n_samples,)
            Labels of two or more classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k has the effect of k copies of the row.

        Returns
        -------
        self : FourierClassifier
            If the fit fails, the estimator stays as it was.
        """
        source: Source
        with unchanged_on_failure(self):
            if _is_dask(X):
                from regression.dask_rows import DaskRows

                X = self._check_dask(X, reset=True)
                trainer = self._trainer()
                source = chunks = DaskRows.open(X, y, sample_weight, trainer.domain)
                self._classes = check_classes(chunks.classes)
            else:
                points, labels, weights = self._check_rows(X, y, sample_weight, reset=True)
                trainer = self._trainer()
                self._classes = check_classes(labels if weights.all() else labels[weights > 0])
                source = encode(points, labels, weights, self._classes, trainer.domain)
            self._state: Model | Stream = trainer.fit(source)
        return self

    def _can_stream(self) -> bool:
        if isinstance(getattr(self, "_state", None), Model):
            raise AttributeError(
                "After fit or end_stream the rows are gone, so partial_fit cannot add to them. "
                "Give every chunk to partial_fit, the first too."
            )
        return True

    @available_if(_can_stream)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a chunk of rows, to get the model that `fit` gives on all the chunks together.

        Tuning waits for the next prediction. Memory is constant with a `domain`, up to three
        features and ``basis="auto"``; otherwise the rows are kept until `end_stream`. It cannot
        continue a `fit`, which keeps no rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. Needed in the first call.
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self : FourierClassifier
        """
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("The first call to partial_fit needs classes, a list of every label.")
        with unchanged_on_failure(self):
            points, labels, weights = self._check_rows(X, y, sample_weight, reset=first)
            stream = Stream(self._trainer()) if first else self._state
            assert isinstance(stream, Stream)
            if classes is not None:
                if first:
                    self._classes = check_classes(classes)
                elif not np.array_equal(check_classes(classes), self._classes):
                    raise ValueError(f"classes={classes!r} differs from the first {self._classes}.")
            stream.add(encode(points, labels, weights, self._classes, stream.trainer.domain))
            self._state = stream
        return self

    def end_stream(self) -> Self:
        """Tune the model, and drop the rows that `partial_fit` kept, so that no pickle has them."""
        self._state = self._model()
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each class, in shape (n_samples, n_classes).

        A value outside a feature's training range is treated as the nearest end of that range.
        Like `predict` and `decision_function`, it maps a Dask array to a lazy Dask array.
        """
        return self._map_rows(self._model().probabilities, X)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of ``classes_[1]``, or with more classes each log-probability."""
        logs = np.log(self.predict_proba(X))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable label of each row, in shape (n_samples,)."""
        return self._map_rows(partial(_most_probable, self._model(), self.classes_), X)

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        classes = self._classes.view()
        classes.flags.writeable = False
        return classes

    @property
    def components_(self) -> list[tuple[str, str, float]]:
        return [(one.basis, one.to_cube.name, one.share) for one in self._model().members]

    def __setstate__(self, state: State) -> None:
        super().__setstate__(upgrade_classifier(state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def _model(self) -> Model:
        check_is_fitted(self)
        return self._state.model() if isinstance(self._state, Stream) else self._state

    def _map_rows(self, function: Callable[[np.ndarray], np.ndarray], X: Any) -> Any:
        if not _is_dask(X):
            check_readable(X=X)
            return function(validate_data(self, X, dtype=np.float64, reset=False))
        from regression.dask_rows import map_rows

        X = self._check_dask(X, reset=False)
        return map_rows(function, X, function(np.zeros((1, self.n_features_in_)))[:0])

    def _check_dask(self, X: Any, reset: bool) -> Any:
        from regression.dask_rows import dense_chunks

        X = dense_chunks(X)
        if X.ndim != 2 or not X.shape[1] > 0:
            raise ValueError(f"X needs two axes and at least one feature, but has shape {X.shape}.")
        validate_data(self, np.empty((1, X.shape[1])), reset=reset, skip_check_array=True)
        return X

    def _check_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        check_readable(X=X)
        check_present(y)
        points, labels = validate_data(self, X, y, dtype=np.float64, reset=reset)
        return points, check_labels(labels), check_weights(sample_weight, len(points))

    def _trainer(self) -> Trainer:
        if self.basis not in _BASES:
            raise ValueError(f"basis must be one of {_BASES}, not {self.basis!r}.")
        if self.calibrate not in (True, False):
            raise ValueError(f"calibrate must be True or False, not {self.calibrate!r}.")
        return Trainer(self.basis, check_domain(self.domain, self.n_features_in_), self.calibrate)


def _most_probable(model: Model, classes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return classes[model.probabilities(points).argmax(axis=1)]


def _is_dask(X: object) -> bool:
    """Whoever has a Dask array has imported Dask, so this need not."""
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))
