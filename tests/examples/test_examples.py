import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.py"))
# The tests of the continuum limit run these two.
COVERED = ("convergence", "paper_figures")
# These need scanpy, and BERTopic with a model to download.
HEAVY = ("cells", "topics")
SMALLER = {"gallery": ["200"], "labels": ["1"], "photograph": ["16"]}


@pytest.mark.parametrize(
    "path",
    [path for path in EXAMPLES if path.stem not in COVERED + HEAVY],
    ids=lambda path: path.stem,
)
def test_the_example_shows_its_result(path, tmp_path, monkeypatch, capsys):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [path.name, *SMALLER.get(path.stem, [])])
    runpy.run_path(str(path))
    plt.close("all")
    assert capsys.readouterr().out
    if "savefig" in path.read_text(encoding="utf-8"):
        has_colour = plt.imread(f"{path.stem}.png")[..., :3].std(axis=2) > 0.1
        assert has_colour.mean() > 0.001
