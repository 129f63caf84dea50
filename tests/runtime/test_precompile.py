import os
import subprocess
import sys

# A process of its own, since other tests leave their kernels loaded.
SCRIPT = """
import networkx, numpy as np, knncut
from scipy import sparse
from knncut.precompile import compile_all
from knncut.runtime.kernel_cache import KernelCache

compile_all()
KernelCache.load_overload = lambda cache, types, _: print(cache._function.__name__, types)

rng = np.random.default_rng(1)
for X in (rng.random((500, 2)), rng.integers(9, size=(500, 70)), sparse.random(500, 90, 0.2)):
    knncut.CutClustering(4, n_neighbors=8).fit(X).predict(X)
knncut.cluster(networkx.karate_club_graph())
knncut.PLaplaceClassifier().fit(rng.random((500, 5)), np.r_[0:4, [-1] * 496])
"""


def test_ordinary_jobs_need_no_other_kernel():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True) == ""
