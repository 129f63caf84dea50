"""Output files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and move it to `path` if no error follows."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot write {path}: it is not a regular file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only.")
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name[-100:]}")
    try:
        draft.touch()
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if draft.name not in str(error):
            raise
        reason = error.strerror or str(error).replace(draft.name, target.name)
        if isinstance(error, PermissionError):
            reason += ". Close it if another program has it open, or choose another place"
        raise type(error)(f"Cannot write {path}: {reason}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
