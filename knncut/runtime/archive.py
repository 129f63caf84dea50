"""Versioned files without pickles: uncompressed NumPy .npz archives with a JSON header."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from knncut.runtime.atomic import replacing

T = TypeVar("T")


@dataclass(frozen=True)
class ArchiveFormat:
    """A `kind` of file, such as "graph", and the newest `version` of it."""

    kind: str
    version: int

    def write(
        self,
        path: str | os.PathLike[str],
        header: dict[str, Any],
        arrays: dict[str, Any],
        default: Callable[[Any], Any] | None = None,
    ) -> None:
        """Write the whole file, or none of it. `default` is as in `json.dumps`."""
        header = {"format": f"knncut {self.kind}", "version": self.version, **header}
        text = json.dumps(header, default=default).encode()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, header=np.frombuffer(text, dtype=np.uint8), **arrays)

    def read(self, path: str | os.PathLike[str], parse: Callable[[Any, dict[str, Any]], T]) -> T:
        """Return `parse(arrays, header)`. An error in that means that the file is damaged."""
        with open(path, "rb") as file:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    header = json.loads(archive["header"].tobytes())
                    if header["format"] != f"knncut {self.kind}":
                        raise ValueError("its header names another format")
                    if header["version"] <= self.version:
                        return parse(archive, header)
            except MemoryError:
                raise
            # A zip archive, its arrays and JSON each have errors of their own.
            except Exception as error:
                message = f"{path} is damaged, or is not a saved {self.kind}: {error}"
                raise ValueError(message) from error
        raise ValueError(
            f"{path} has format version {header['version']}, and this knncut reads up to "
            f"{self.version}. Upgrade knncut."
        )
