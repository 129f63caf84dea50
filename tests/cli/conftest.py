import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from knncut.cli.main import main


@pytest.fixture(autouse=True)
def birds(tmp_path, monkeypatch):
    """birds.csv in the working folder. Only when standardised does `bill` outweigh `mass`."""
    monkeypatch.chdir(tmp_path)
    random, kind = np.random.default_rng(0), np.tile([0, 0, 0, 1, 1, 2], 25)
    frame = pl.DataFrame(
        {
            "id": np.arange(len(kind)),
            "kind": np.array(["auk", "gull", "tern"])[kind],
            "bill": (random.normal(kind * 12.0) / 100).round(4),
            "wing": random.normal((kind == 1) * 12.0).round(2),
            "mass": random.uniform(1000, 5000, len(kind)).round(1),
        }
    )
    frame.write_csv("birds.csv")
    return frame


@pytest.fixture
def run(capsys):
    """Runs a command line that must succeed, and returns its JSON summary."""

    def run(line):
        assert main([*line.split(), "--json", "--traceback"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command line that must fail in one line and write nothing, and returns that line."""

    def refusal(line):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        printed, error = capsys.readouterr()
        assert status in (1, 2)
        assert (printed, error.count("\n"), error[:15]) == ("", 1, "knncut: error: ")
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return error

    return refusal
