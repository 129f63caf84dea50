"""The cut's part of the priced objective: the total cut, and some of the ratio cut."""

from knncut.runtime.compiler import inlined

# Without some ratio cut, a price that is a little low leaves single vertices beside one giant. On
# labelled sets, 0.2 to 2 did about as well.
RATIO_WEIGHT = 0.6
# A cluster of less than this share of the mean mass, or of none, pays as if it had this much.
TINY_SHARE = 1e-9


@inlined
def priced_cut_rate(share: float) -> float:
    """What a unit of cut costs, for a cluster of `share` times the mean mass."""
    return 1 + RATIO_WEIGHT / max(share, TINY_SHARE)
