"""Lays a command's facts out for a person to read."""

from collections.abc import Iterator
from typing import Any

from knncut.files.sheet import listing

Facts = dict[str, Any]

_SHOWN = 20


def render(facts: Facts) -> str:
    """One line for each fact that there is."""
    return "\n".join(f"{topic:<9} {text}" for topic, text in _lines(facts) if text)


def _lines(facts: Facts) -> Iterator[tuple[str, str]]:
    incomplete = facts.get("incomplete_rows")
    yield "rows", f"{facts['rows']:,}" + (f" ({incomplete:,} incomplete)" if incomplete else "")
    used = listing(facts.get("columns", []), _SHOWN)
    yield "used", f"{used or 'all columns'} (standardised)" if facts.get("standardized") else used
    left_out = facts.get("left_out", {})
    yield "left out", _by_reason(left_out)
    if "sizes" in facts and {"text", "category"} & set(left_out.values()):
        yield "", "to cluster by categories too, name them with the others in --columns"
    yield "graph", facts.get("graph", "")
    blank = f"; {facts['blank']:,} blank" if facts["blank"] else ""
    if "sizes" in facts:
        sizes, noise = facts["sizes"], f"; {facts['noise']:,} noise" if facts["noise"] else ""
        yield "clusters", f"{len(sizes):,}, of sizes {_series(sizes)}{noise}{blank}"
    for entry in facts.get("description", [])[:_SHOWN]:
        yield f"{entry['cluster']:>8}", entry["text"]
    if len(facts.get("description", [])) > _SHOWN:
        yield "", "--json, or an .xlsx output, describes the others"
    yield "weak", "chance could come close to making these clusters" if facts.get("weak") else ""
    others = " or ".join(f"{count:,}" for count in facts.get("alternatives", []))
    yield "also try", others and f"{others} clusters"
    yield "levels", ", ".join(f"{count:,}" for count in facts.get("levels", []))
    yield "weights", _series(facts.get("weights", []))
    if "value" in facts:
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


def _series(sizes: list[float]) -> str:
    shown = [f"{size:,.0f}" if size >= 1000 else f"{size:.4g}" for size in sizes]
    return " / ".join(shown if len(shown) <= _SHOWN else [*shown[:10], "...", shown[-1]])


def _by_reason(left_out: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return "; ".join(f"{listing(names)} ({reason})" for reason, names in groups.items())
