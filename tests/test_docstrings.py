"""`help` and tab completion show every option of the public functions, and what comes back."""

import inspect
import re

import pytest

import knncut
import regression


def public(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public(member)
        elif callable(member):
            yield f"{module.__name__}.{name}", member


def documented(member):
    """The names in each numpydoc section."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(member) or "", flags=re.M)
    entries = [re.findall(r"^(\S.*?)(?: :.*)?$", body, flags=re.M) for body in parts[2::2]]
    return {
        title: {name.lstrip("*") for line in lines for name in line.split(", ")}
        for title, lines in zip(parts[1::2], entries, strict=True)
    }


def faults(member):
    if inspect.isclass(member) and issubclass(member, Exception | dict):
        return
    signature, sections = inspect.signature(member), documented(member)
    parameters = signature.parameters.values()
    # Plots pass their other keywords on to matplotlib, as is the custom.
    if not member.__module__.startswith("knncut.plot."):
        yield from (f"takes **{one.name}" for one in parameters if one.kind is one.VAR_KEYWORD)
    # Users build estimators and graphs, and only read the attributes of results.
    if inspect.isfunction(member) or hasattr(member, "fit") or "Parameters" in sections:
        described = sections.get("Parameters", ())
        yield from (f"omits {one.name}" for one in parameters if one.name not in described)
    gives_nothing = inspect.isclass(member) or signature.return_annotation in (None, "None")
    if not (gives_nothing or "Returns" in sections):
        yield "has no Returns"


@pytest.mark.parametrize("package", [knncut, regression], ids=lambda package: package.__name__)
def test_public_functions_describe_their_parameters_and_results(package):
    found = {name: ", ".join(faults(member)) for name, member in public(package)}
    assert len(found) > 5
    assert not any(found.values()), "\n".join(f"{n}: {f}" for n, f in found.items() if f)
