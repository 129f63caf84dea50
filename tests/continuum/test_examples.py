import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "arguments"), [("paper_figures", []), ("convergence", ["300", "2"])]
)
def test_the_example_draws_its_picture(name, arguments, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    with plt.rc_context():
        runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")
    has_colour = plt.imread(f"{name}.png")[..., :3].std(axis=2) > 0.1
    assert has_colour.mean() > 0.001
