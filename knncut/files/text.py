"""Opens files, gzipped or not."""

import gzip
from pathlib import Path


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case and without ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in ".gz"."""
    content = path.read_bytes()
    return gzip.decompress(content) if path.suffix.lower() == ".gz" else content


def read_text(path: Path, encoding: str) -> str:
    """The file's text, with its line ends as they are."""
    try:
        return read_bytes(path).decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line}: byte {error.object[error.start]:#x} is not {error.encoding.upper()}. "
            "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16."
        ) from None
