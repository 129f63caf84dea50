"""Class probabilities by Fourier-regularised least squares, with no graph."""

from regression.classifier import FourierClassifier
from regression.sampling import Bounds, fill_distance, mesh_norm, star_discrepancy
from regression.schedules import (
    Schedule,
    convergent_schedule,
    discrepancy_schedule,
    mesh_norm_schedule,
)
from regression.solve import ConvergenceError
from regression.torus import TorusRegressor

__all__ = [
    "Bounds",
    "ConvergenceError",
    "FourierClassifier",
    "Schedule",
    "TorusRegressor",
    "convergent_schedule",
    "discrepancy_schedule",
    "fill_distance",
    "mesh_norm",
    "mesh_norm_schedule",
    "star_discrepancy",
]
