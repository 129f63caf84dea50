"""Lays a command's facts out for a person to read."""

from collections.abc import Iterator
from typing import Any

from knncut.files.sheet import listing

_SHOWN = 20


def render(facts: dict[str, Any]) -> str:
    """One line for each fact that there is."""
    return "\n".join(f"{topic:<9} {text}" for topic, text in _lines(facts) if text)


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    incomplete = facts.get("incomplete_rows")
    yield "rows", f"{facts['rows']:,}" + (f" ({incomplete:,} incomplete)" if incomplete else "")
    used = listing(facts.get("columns", []), _SHOWN)
    yield "used", f"{used or 'all columns'} (standardised)" if facts.get("standardized") else used
    left_out = facts.get("left_out", {})
    yield "left out", _by_reason(left_out)
    if "sizes" in facts and {"text", "category"} & set(left_out.values()):
        yield "", "to cluster by categories too, name them with the others in --columns"
    yield "graph", facts["graph"]
    blank = f"; {facts['blank']:,} blank" if facts["blank"] else ""
    if "sizes" in facts:
        sizes = [f"{size:,}" for size in facts["sizes"]]
        shown = " / ".join(sizes if len(sizes) <= _SHOWN else [*sizes[:10], "...", sizes[-1]])
        yield "clusters", f"{len(sizes):,}, of sizes {shown}{blank}"
        yield "value", f"{facts['value']:.4g} ({facts['objective']}; lower is better)"
    if facts.get("lower_bound") is not None:
        proof = "this one is optimal" if facts["optimal"] else f"gap {facts['gap']:.1%}"
        yield "bound", f"no cut is below {facts['lower_bound']:.4g} ({proof})"
    if "filled" in facts:
        yield "filled", f"{facts['filled']:,} rows, from {facts['given']:,} labelled ones"
    if "classes" in facts:
        classes = [f"{name} ({count:,})" for name, count in facts["classes"].items()]
        yield "classes", listing(classes) + blank
    if "values" in facts:
        values = ", ".join(f"{name} {value:.4g}" for name, value in facts["values"].items())
        yield "value", f"{values} (lower is better)"
    yield "wrote", ", ".join(facts["written"])


def _by_reason(left_out: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return "; ".join(f"{listing(names)} ({reason})" for reason, names in groups.items())
