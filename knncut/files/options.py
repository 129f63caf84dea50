"""What a user can say about a file, where the file itself does not."""

from dataclasses import dataclass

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
