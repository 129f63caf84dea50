"""Settings for the tests and the doctests."""

import os
from pathlib import Path

from hypothesis import settings

# Numba's cache does not tell kernels with bounds checks from those without.
if os.environ.get("NUMBA_BOUNDSCHECK"):
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / "build" / "checked-kernels")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
