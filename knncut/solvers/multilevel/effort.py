"""How much searching each effort buys."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from numpy import inf

_SEARCH_SIZE_PER_CLUSTER = 50
# On a small graph with no cap on sizes, half the population does nearly as well.
_SMALL_SIZE = 2_000
_SMALL_SIZE_PER_CLUSTER = 400
# Within one contraction of the search size, islands are cheap, and more of them try more places.
_ONE_STEP = 5


class Width(NamedTuple):
    """A flow refinement whose band is `multiple` times the size of the boundary.

    It is skipped where the band would have more than `max_share` of the full graph's arcs, or of
    `max_basis` arcs: along a very long boundary, narrow bands find nearly all that wide ones do.
    """

    multiple: float
    max_share: float = inf
    max_basis: float = 2e6

    def is_worthwhile(self, boundary_arcs: float, graph_arcs: int) -> bool:
        """Whether to take the step at a boundary of this size."""
        return self.multiple * boundary_arcs <= self.max_share * min(graph_arcs, self.max_basis)


@dataclass(frozen=True)
class Effort:
    """The sizes of the search.

    Each of the `islands` contracts the graph to about `search_size` vertices in its own way. There
    it makes a `population` of partitions, a power of two, and recombines them until one is left. A
    partition begins as the best of some `trials` on the coarsest level. `search_bands` refine each
    new partition, and `final_bands` an island's winner on every level back to the full graph. The
    winners are recombined too when there are at least `mixing_clusters` clusters. Under a price,
    pairs of clusters are refined only where at most `pairwise_share` of the arcs are on boundaries.
    Without a cap on sizes, a priced search uses bands only on levels of up to `banded_size`
    vertices: on finer ones they would move a negligible share of the rows.

    The figures were tuned for value against time, on k-NN graphs and meshes.
    """

    islands: int
    search_size: int
    population: int
    trials: int
    patience: float
    search_bands: tuple[Width, ...]
    final_bands: tuple[Width, ...]
    mixing_clusters: int
    pairwise_share: float
    banded_size: float = 400_000

    def fitted(self, n_vertices: int, n_clusters: int, has_cap: bool) -> Self:
        """The effort, shared out to suit the size of a problem."""
        size = max(self.search_size, _SEARCH_SIZE_PER_CLUSTER * n_clusters)
        effort, half = replace(self, search_size=size), self.population // 2
        is_small = not has_cap and n_vertices < _SMALL_SIZE + _SMALL_SIZE_PER_CLUSTER * n_clusters
        if half == 0:
            return effort
        if n_clusters > 2:
            # Trials mend one cluster at a time, so here they gain what recombining would, for less.
            population = half // 2 if is_small else half
            return replace(effort, population=population, trials=self.trials * 5 // 3)
        if is_small:
            return replace(effort, population=half)
        if n_clusters < self.mixing_clusters and n_vertices <= _ONE_STEP * size:
            return replace(effort, islands=2 * self.islands, population=half)
        return effort


EFFORTS = {
    "fast": Effort(
        islands=1,
        search_size=20_000,
        population=1,
        trials=6,
        patience=0.15,
        search_bands=(),
        final_bands=(),
        mixing_clusters=3,
        pairwise_share=0.15,
    ),
    "standard": Effort(
        islands=2,
        search_size=10_000,
        population=4,
        trials=6,
        patience=0.2,
        search_bands=(Width(4, 0.05),),
        final_bands=(Width(12, 0.1), Width(5), Width(3, 0.15), Width(8, 0.12), Width(2, 0.04)),
        mixing_clusters=3,
        pairwise_share=0.35,
    ),
    "thorough": Effort(
        islands=4,
        search_size=100_000,
        population=16,
        trials=16,
        patience=0.5,
        search_bands=(Width(10, 0.2, inf), Width(4)),
        final_bands=(Width(20, 0.3, inf), Width(8), Width(5), Width(3), Width(8), Width(2)),
        mixing_clusters=2,
        pairwise_share=0.6,
        banded_size=inf,
    ),
}
