"""Opens files, gzipped or not, as the user's options say."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NO_HEADER = 0


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name; None leaves it to the file."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    weights: str | None = None


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case and without ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str = "rb", **text_options: Any) -> Any:
    """Like `open`, and unpacks a file whose name ends in ".gz"."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **text_options)


@contextmanager
def parsing(kind: str, remedy: str = "") -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into a ValueError that names the format."""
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
