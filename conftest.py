"""Settings for the tests and the doctests."""

import hashlib
import os
from pathlib import Path

from hypothesis import settings

_ROOT = Path(__file__).parent


def _kernel_fingerprint():
    sources = (path.read_bytes() for path in sorted(_ROOT.glob("knncut/**/*.py")))
    kernels = b"".join(source for source in sources if b"runtime.compiler" in source)
    return hashlib.sha256(kernels).hexdigest()[:16]


# Numba's cache misses a change in a kernel that a kernel of another file calls.
_CACHE_NAME = _kernel_fingerprint() + os.environ.get("NUMBA_BOUNDSCHECK", "")
os.environ["NUMBA_CACHE_DIR"] = str(_ROOT / "build" / "kernels" / _CACHE_NAME)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
