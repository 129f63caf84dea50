"""Writes reference.md from the docstrings of the public names."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import knncut
import regression

PAGE = Path(__file__).with_name("reference.md")


def _signature(name: str, member: Any) -> str:
    """The call as a user writes it: without annotations or `self`."""
    if not callable(member) or (inspect.isclass(member) and issubclass(member, Exception | dict)):
        return name
    parameters = inspect.signature(member).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that this project defines."""
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        function = function.func if isinstance(function, cached_property) else function
        is_ours = str(getattr(function, "__module__", "")).startswith(("knncut", "regression"))
        if not name.startswith("_") and inspect.isroutine(function) and is_ours:
            yield name, member


def _describe(name: str, member: Any) -> Iterator[str]:
    parts = [_signature(name, member), inspect.getdoc(member)]
    for attribute, value in _members(member) if inspect.isclass(member) else ():
        text = (inspect.getdoc(value) or "").replace("\n", "\n    ").replace("\n    \n", "\n\n")
        parts.append(f".{_signature(attribute, value)}\n    {text}".rstrip())
    yield from (f"### `{name}`", "```text\n" + "\n\n".join(filter(None, parts)) + "\n```")


def _sections(module: ModuleType) -> Iterator[str]:
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    yield f"## {module.__name__}"
    for name, member in members.items():
        if callable(member):
            yield from _describe(name, member)
    for member in members.values():
        if inspect.ismodule(member):
            yield from _sections(member)


def reference() -> str:
    """The text of the page."""
    opening = ["# Reference", "Built from the docstrings by `python docs/build_reference.py`."]
    return "\n\n".join([*opening, *_sections(knncut), *_sections(regression)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
