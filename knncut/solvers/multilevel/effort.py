"""How much searching each effort buys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """The sizes of the search.

    Each of the `islands` contracts the graph to about `search_size` vertices in its own way, and
    there breeds `population` partitions down to one. A partition begins as the best of `trials`
    on the coarsest level. `search_bands` and `final_bands` are the widths of the total-variation
    steps in the search and on the way back to the full graph.
    """

    islands: int
    search_size: int
    population: int
    trials: int
    patience: float
    search_bands: tuple[float, ...]
    final_bands: tuple[float, ...]


EFFORTS = {
    "fast": Effort(1, 3_000, 2, 4, 0.15, (), ()),
    "standard": Effort(2, 20_000, 4, 8, 0.2, (), (5, 3)),
    "thorough": Effort(4, 100_000, 16, 16, 0.5, (8, 4), (12, 6, 4, 4)),
}
