import pytest

from knncut.files.read import read_file
from knncut.files.source import ReadOptions


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file of some name."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options))

    return read
