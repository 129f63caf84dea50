"""The self-tuning scikit-learn classifier."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from regression.model import Model, Training
from regression.rows import Rows
from regression.weights import check_weights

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
        time. ``"kernel"`` is a Matérn-3/2 kernel on landmarks, which treats all directions alike.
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
        The sorted labels.
    components_ : list of (basis, scaling, share)
        What tuning chose: ``"grid"``, ``"cross"`` or ``"kernel"``; ``"linear"`` or ``"rank"``;
        and the component's share of the probabilities.
    n_features_in_ : int
        The number of features seen in training.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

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
        """Tune and fit the model, forgetting any earlier data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Labels of two or more classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k has the effect of k copies of the row.
        """
        self.__dict__.pop("_training", None)
        points, labels, weights = self._check_rows(X, y, sample_weight, reset=True)
        training = self._start(labels)
        training.add(self._encode(points, labels, weights))
        training.model()
        self._training = training
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a chunk of rows, to get the model that `fit` gives on all the chunks together.

        Tuning waits for the next prediction. Memory is constant with a `domain`, up to three
        features and ``basis="auto"``; otherwise the rows are kept.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. Needed in the first call.
        sample_weight : array-like of shape (n_samples,), default=None
        """
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("The first call to partial_fit needs classes, a list of every label.")
        points, labels, weights = self._check_rows(X, y, sample_weight, reset=first)
        training = self._start(np.asarray(classes)) if first else self._training
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} differs from the first call's {self.classes_}.")
        training.add(self._encode(points, labels, weights))
        self._training = training
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each class, in shape (n_samples, n_classes).

        A value outside a feature's training range is treated as the nearest end of that range.
        """
        model = self._model()
        return model.probabilities(validate_data(self, X, dtype=np.float64, reset=False))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of ``classes_[1]``, or with more classes each log-probability."""
        logs = np.log(self.predict_proba(X))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable label of each row, in shape (n_samples,)."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    @property
    def components_(self) -> list[tuple[str, str, float]]:
        return [(one.basis, one.to_cube.name, one.share) for one in self._model().members]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_training")

    def _model(self) -> Model:
        check_is_fitted(self)
        return self._training.model()

    def _check_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, labels = validate_data(self, X, y, dtype=np.float64, reset=reset)
        if labels.dtype.kind not in "biu":  # these are always classes, and the check sorts them
            check_classification_targets(labels)
        weights = check_weights(sample_weight, len(points))
        if weights.all():
            return points, labels, weights
        return points[weights > 0], labels[weights > 0], weights[weights > 0]

    def _start(self, labels: np.ndarray) -> Training:
        if self.basis not in _BASES:
            raise ValueError(f"basis must be one of {_BASES}, not {self.basis!r}.")
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"The labels hold one class, {self.classes_}; two are needed.")
        self._domain = None
        if self.domain is not None:
            self._domain = check_array(self.domain, dtype=np.float64, ensure_2d=False, copy=True)
            shape = (self.n_features_in_, 2)
            if self._domain.shape != shape or (np.diff(self._domain) <= 0).any():
                raise ValueError(
                    f"domain must have shape {shape}: a pair low < high for each feature."
                )
        return Training(self.basis, self._domain, self.calibrate)

    def _encode(self, points: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Rows:
        codes = np.searchsorted(self.classes_, labels)
        unknown = self.classes_.take(codes, mode="clip") != labels
        if unknown.any():
            raise ValueError(f"The label {labels[unknown][0]} is not among {self.classes_}.")
        if self._domain is not None:
            outside = (points < self._domain[:, 0]) | (points > self._domain[:, 1])
            if outside.any():
                row, column = np.argwhere(outside)[0]
                raise ValueError(
                    f"Column {column} holds {points[row, column]}, "
                    f"outside its domain {self._domain[column]}."
                )
        # Copies, because the rows may be kept, and readers of chunks often refill one buffer.
        return Rows(points.copy(), codes, weights.copy(), len(self.classes_))
