"""Distributions with known densities: sample them, and integrate over them.

>>> import knncut
>>> knncut.datasets.dumbbell().sample(500, random_state=1).shape
(500, 2)
"""

from knncut.datasets.distribution import Distribution
from knncut.datasets.region import Region
from knncut.datasets.spherical import Sphere
from knncut.datasets.standard import dumbbell, neck_and_valley, ramp, sphere, torus

__all__ = [
    "Distribution",
    "Region",
    "Sphere",
    "dumbbell",
    "neck_and_valley",
    "ramp",
    "sphere",
    "torus",
]
