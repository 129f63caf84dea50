"""Classifies new points by the given labels of many neighbours, with a cut as the prior.

A minimum cut runs through the gaps between the fitted points, which is right for them but too
rough a boundary for new ones. A wide vote is smooth, and the cut steadies a narrow one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncut.estimators.kernels import Poll, add_shares
from knncut.estimators.voting import Voters, vote
from knncut.graph.per_row import UNLABELED
from knncut.learning.base import FittedClassifier
from knncut.learning.centering import normalize
from knncut.learning.potts import Potts
from knncut.learning.task import pose_task
from knncut.learning.validation import best_of_noisy, draw_folds, without_labels
from knncut.neighbors.index import Index
from knncut.runtime.arrays import Floats, Integers
from knncut.runtime.workers import Workers

# The cut counts as this many labels. From 10 to 20 did equally well on noisy shapes and digits.
_PRIOR_LABELS = 15.0
# The numbers of voters to try, as multiples of the graph's k, and the most that are worth the time.
_WIDENINGS, _MAX_VOTERS = 2 ** np.arange(6), 320
_MAX_FOLD = 2000


@dataclass(frozen=True, eq=False)
class WideVote(FittedClassifier):
    """A fit whose `codes` are the cut at `price`, and whose `given` labels vote on new points."""

    given: Integers
    price: float
    n_jobs: int | None

    @cached_property
    def voters(self) -> Voters | None:
        """As many as best predict held-out labels."""
        voters, graph = self.input.voters, self.input.graph.canonical
        if voters is None or not isinstance(index := voters.source, Index):
            return voters
        counts = np.unique(np.minimum(voters.k * _WIDENINGS, min(_MAX_VOTERS, index.n_points - 1)))
        if counts[-1] <= voters.k:
            return voters
        choices, hits = [replace(voters, k=int(k)) for k in counts], np.zeros(len(counts))
        task = pose_task(graph, self.given, len(self.classes))
        first_rows = graph.rows.first_row[graph.rows.to_vertices(task.reached)]
        with Workers(self.n_jobs) as workers:
            for fold in (fold[:_MAX_FOLD] for fold in draw_folds(task, 0) if len(fold)):
                rest, rows = without_labels(task, fold), first_rows[fold]
                potts = Potts(task.edges, rest.votes, workers)
                potts.approach(self.price)
                codes = potts.labels.astype(np.int64)[task.vertex_of_row]
                trial = replace(self, codes=codes, given=rest.given())
                found, distances = index.query_own(rows, choices[-1].k + 1, workers)
                for place, choice in enumerate(choices):
                    poll = choice.weigh(found[:, 1 : 1 + choice.k], distances[:, 1 : 1 + choice.k])
                    hits[place] += np.sum(trial.find_likeliest(poll) == self.given[rows])
        return choices[best_of_noisy(hits)]

    def mix(self, poll: Poll) -> Floats:
        """The shares of the given labels and of the cut, each weighed by its number of labels."""
        mixtures = np.zeros((len(poll.indptr) - 1, len(self.classes)))
        add_shares(poll, self.codes, _PRIOR_LABELS, mixtures)
        add_shares(poll, self.given, 0.0, mixtures)
        return normalize(mixtures)

    def find_likeliest(self, poll: Poll) -> Integers:
        """The top of `mix`, or -1 for a point none of whose voters has a class."""
        is_known = vote(poll, self.codes, len(self.classes)) != UNLABELED
        return np.where(is_known, self.mix(poll).argmax(axis=1), UNLABELED)
