import re
import shlex
from pathlib import Path

from knncut.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")


def test_the_examples_print_what_the_page_shows(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})
    examples = re.findall(r"^\$ knncut (.*)\n((?:[^$`].*\n)*)", PAGE, re.M)
    assert {line.split()[0] for line, _ in examples} == {"cluster", "predict", "label", "score"}
    for line, shown in examples:
        assert main(shlex.split(line)) == 0
        assert "".join(capsys.readouterr()) == shown
