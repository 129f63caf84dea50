"""What cuts of k-NN graphs converge to as the sample grows, and tools to watch them do it.

For n points with density ρ in d dimensions, and log n ≪ k ≪ n, graph total variation tends to
σ_η / α_d^(1+1/d) times the total variation weighted by ρ^(1-1/d), and Cheeger cuts tend to the
Cheeger cut under that weight (N. García Trillos, "Variational limits of k-NN graph-based
functionals on data clouds", Theorems 2.4 and 2.6).
"""

from knncut.continuum.constants import ball_volume, limit_factor, surface_tension
from knncut.continuum.exponent import density_exponent
from knncut.continuum.partition import ContinuumCut, cheeger
from knncut.continuum.study import Study, cheeger_study, gtv_study
from knncut.continuum.transport import tl1_distance
from knncut.continuum.variation import weighted_tv
from knncut.graph.theory import theory_k

__all__ = [
    "ContinuumCut",
    "Study",
    "ball_volume",
    "cheeger",
    "cheeger_study",
    "density_exponent",
    "gtv_study",
    "limit_factor",
    "surface_tension",
    "theory_k",
    "tl1_distance",
    "weighted_tv",
]
