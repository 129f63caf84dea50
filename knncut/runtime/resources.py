"""The cores and memory that this process may use: in a container or batch job, not all there is."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# The files of a memory cgroup's limit and use, and the prefix of its totals in memory.stat.
_VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
_VERSION_2 = "memory.max", "memory.current", ""


@cache
def usable_cores() -> int:
    """The cores that CPU affinity, a cgroup's quota and `NUMBA_NUM_THREADS` allow."""
    import joblib
    import numba

    # joblib sets that variable to give each of its worker processes a share.
    return min(joblib.cpu_count(), vars(numba.config)["NUMBA_NUM_THREADS"])


def free_memory() -> int:
    """The bytes that can be allocated without swapping, and without passing a cgroup's limit."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_free_in_cgroups()]))


def _free_in_cgroups() -> Iterator[int]:
    """What is left under each limit on this process's cgroup and on its ancestors."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "memory"):
                own = Path(path.lstrip("/"))
                for group in (own, *own.parents):
                    # A container cannot see every ancestor, and "max" stands for no limit.
                    with suppress(OSError, ValueError):
                        folder = _CGROUP_ROOT / controller / group
                        yield _free_in(folder, *(_VERSION_1 if controller else _VERSION_2))


def _free_in(folder: Path, limit: str, usage: str, prefix: str) -> int:
    free = int((folder / limit).read_text()) - int((folder / usage).read_text())
    totals = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    # Cached files count as used, but the kernel drops them before it kills a process.
    return free + sum(int(totals.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
