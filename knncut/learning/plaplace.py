"""Classification by p-Laplacian regularisation."""

from dataclasses import dataclass

import numpy as np

from knncut.estimators.fitted import fitted_attribute
from knncut.graph.graph import Graph
from knncut.learning.base import GraphClassifier, Learnt, per_copy, squeeze
from knncut.learning.centering import center, normalize
from knncut.learning.laplace import interpolate
from knncut.learning.newton import PLaplaceProblem
from knncut.learning.task import Task
from knncut.runtime.arrays import Array
from knncut.runtime.checks import check_number, warn
from knncut.runtime.workers import Workers


@dataclass(eq=False, repr=False, kw_only=True)
class PLaplaceClassifier(GraphClassifier):
    """Classify by the smoothest function that fits the labels.

    For each class it minimises Σ w_ij |u_i - u_j|^p + Σ (u_i - y_i)² / (2 gamma²). The first sum
    is over ordered pairs, the second is over the labelled rows, and y is 1 in the class and 0
    outside it. On data of dimension d, a few labels are forgotten as the data grows unless p > d.

    Parameters
    ----------
    n_neighbors : int or "theory"
    p : float above 1
        At 2 this is Laplace learning, and one sparse solve. Any other p takes Newton's method.
    gamma : float
        The noise of the labels. At 0 they are hard: u equals y on them.
    center : bool
        With few labels, the class whose u lies highest overall would take nearly every point.
        True takes that level off, where doing so lowers the ratio cut of the classes. False
        always picks the largest u.
    unlabeled : object
        The value in y that marks a row as unlabelled, as a missing value also does.
    affinity, weights, mutual, metric, neighbors, n_jobs, progress
        As in `CutClustering`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row.
    function_ : ndarray of shape (n_rows, n_classes), or (n_rows,) for the second of two classes
        The minimisers u.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        The centred functions, scaled to add up to 1. They are not calibrated probabilities.
    graph_ : Graph

    References
    ----------
    Slepčev and Thorpe, "Analysis of p-Laplacian regularization in semisupervised learning", SIAM
    Journal on Mathematical Analysis, 2019.

    Examples
    --------
    >>> import knncut, networkx
    >>> model = knncut.PLaplaceClassifier(p=3).fit(networkx.path_graph(6), {0: "a", 5: "b"})
    >>> model.function_.round(3).tolist()
    [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
    >>> model.transduction_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    p: float = 2.0
    gamma: float = 0.0
    center: bool = True

    function_ = fitted_attribute("details")

    def _check_parameters(self) -> None:
        check_number("p", self.p, 1)
        check_number("gamma", self.gamma, strict=False)

    def _learn(self, task: Task, graph: Graph, classes: Array, workers: Workers) -> Learnt:
        task = per_copy(task, graph)
        # Counting each edge once halves the first term, so the second is halved too.
        fidelity = 1 / (4 * self.gamma**2) if self.gamma**2 else np.inf
        if self.p == 2:
            functions = interpolate(task, fidelity, workers)
        else:
            problem = PLaplaceProblem(task, float(self.p), fidelity, workers)
            functions = problem.solve()
            if not problem.converged:
                warn(
                    f"Newton's method stopped short of the minimum at p={self.p}. A p nearer to 2 "
                    "converges sooner."
                )
        on_rows = squeeze(task.per_row(functions))
        functions = task.for_each_class(functions)
        distributions = center(task, functions) if self.center else normalize(functions)
        if np.isinf(fidelity):
            distributions[task.labeled] = functions[task.labeled]
        return distributions, on_rows
