from types import SimpleNamespace

import pytest
import sklearn.cluster  # noqa: F401  It loads an OpenMP library.
from threadpoolctl import ThreadpoolController

from knncut.runtime import blas, resources
from knncut.runtime.atomic import replacing
from knncut.runtime.checks import check_memory
from knncut.runtime.workers import Workers

GB = 10**9
VERSION_2 = {
    "own": "0::/job/step",
    "job/step/memory.max": "max",
    "job/memory.max": 4 * GB,
    "job/memory.current": 3 * GB,
    "job/memory.stat": f"anon {GB}\ninactive_file {2 * GB}",
}
# A container is told its path on the host, but sees its own group at the root.
VERSION_1 = {
    "own": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/",
    "memory/memory.limit_in_bytes": 4 * GB,
    "memory/memory.usage_in_bytes": 3 * GB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}\ntotal_active_file {GB}",
}


@pytest.mark.parametrize(("files", "free"), [(VERSION_1, 3), (VERSION_2, 3), ({}, 100)])
def test_free_memory_heeds_a_cgroup(files, free, tmp_path, monkeypatch):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    assert resources.free_memory() == free * GB
    with pytest.raises(MemoryError, match=f"{free}.0 GB is free"):
        check_memory((free + 1) * GB, "The job", "")


def test_all_cores_means_the_quota(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 64)
    monkeypatch.setattr("knncut.runtime.workers.usable_cores", resources.usable_cores.__wrapped__)
    assert [Workers(n_jobs).count for n_jobs in (-1, -2, 8)] == [3, 2, 8]


@pytest.mark.parametrize("user_api", ["blas", "openmp"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_blas_limit_reaches_every_thread(user_api, n_jobs, monkeypatch):
    # OpenMP stands in for a BLAS whose limit is for one thread.
    libraries = ThreadpoolController().select(user_api=user_api)
    if not libraries.lib_controllers:
        pytest.skip(f"no {user_api} library can be limited here")
    monkeypatch.setattr(blas, "_blas", lambda: libraries)

    def limits(_=None):
        return {library.num_threads for library in libraries.lib_controllers}

    before = limits()
    with Workers(n_jobs) as workers, blas.single_threaded_blas():
        assert [limits(), *workers.map(limits, range(4))] == [{1}] * 5
    assert limits() == before


def test_a_locked_file_is_named_and_left_whole(tmp_path, monkeypatch):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft), None, str(target))

    target = tmp_path / "out.csv"
    target.write_text("old")
    monkeypatch.setattr("pathlib.Path.replace", refuse)
    with pytest.raises(PermissionError) as error, replacing(target) as draft:
        draft.write_text("new")
    assert str(error.value).startswith(f"Cannot write {target}: Access is denied. Close it")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
