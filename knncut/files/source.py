"""Opens files, gzipped or not."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case and without ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str = "rb", **text_options: Any) -> Any:
    """Like `open`, and unpacks a file whose name ends in ".gz"."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **text_options)


@contextmanager
def parsing(kind: str, remedy: str = "") -> Iterator[None]:
    """Goes round a library's reader, as each has errors of its own for a damaged file."""
    try:
        yield
    except (MemoryError, KeyboardInterrupt):
        raise
    # A panic in a reader that is written in Rust is no `Exception`.
    except BaseException as error:
        raise ValueError(f"This cannot be read as {kind}: {error}{remedy}") from error


def read_text(path: Path, encoding: str, newline: str | None = None) -> str:
    """The file's text. `newline` is as in `open`."""
    remedy = ". If it is not UTF-8, name its encoding, as in --encoding cp1252 or utf-16."
    with open_file(path, "rt", encoding=encoding, newline=newline) as file, parsing("text", remedy):
        return file.read()
