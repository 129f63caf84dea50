import ast
import subprocess
import sys
from pathlib import Path

import pytest

import knncut

ROOT = Path(knncut.__file__).parents[1]


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, knncut; print(sorted({'numpy', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "[]\n"


def test_type_checkers_see_the_same_names_as_python():
    tree = ast.parse(Path(knncut.__file__).read_text())
    exported = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert exported == set(knncut.__all__) <= set(dir(knncut))
    assert all(getattr(knncut, name).__name__.endswith(name) for name in exported)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'cheger'"):
        knncut.cheger  # noqa: B018
