"""The look that all charts share. Every colour is a mid-tone, legible on both the light and the dark theme."""

import html
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix
from typing import Any

from rarscope.core.results.rules import Rule

Style = dict[str, Any]

# The first ten come from the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol. No scheme has more, so later
# detectors differ in their dashes and dots as well.
PALETTE = (
    *("#2A85C7", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8877DD", "#999933", "#AA4499", "#44AA99"),
    *("#A0694B", "#E4475F", "#6DBB3C", "#4A5FE0", "#F08FD0", "#C9B400", "#1B8A94", "#FF8A65", "#B05CF0", "#5E8C4A"),
)
BLUE, ORANGE, GREEN, PINK, RED = PALETTE[:5]
GREY = "#8A929E"
SLATE = "#64789B"  # This is for rules on the outcome, which must not look like a detector.
POINTS = "accuracy points"
# Plotly gives every entry of a legend the width of the widest, unless each is a group of its own.
LEGEND_ABOVE = {"orientation": "h", "traceorder": "grouped", "tracegroupgap": 0, "x": 0, "y": 1.01, "yanchor": "bottom"}
LEGEND_BELOW = LEGEND_ABOVE | {"xref": "container", "yref": "container", "y": 0, "font": {"size": 11}}
LEGEND_BESIDE = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "normal"}
_DASHES = ("solid", "dashdot", "longdash")
_SYMBOLS = ("circle", "square", "triangle-up")
_ALIKE_IN_SHAPE = 10
_LONGEST_LABEL = 32


def literal(text: str) -> str:
    """Escape text for Plotly, which reads tags in every label and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def short(name: str) -> str:
    """Cut a name from the file in the middle, where it would crowd out the chart."""
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}"


@lru_cache(maxsize=8)
def told_apart(names: tuple[str, ...]) -> dict[str, str]:
    """A short label for each name, no two alike. Names that would be cut to the same show where they differ."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(short(name), []).append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        start = max(len(commonprefix(group)) - 6, 0)  # noqa: RUF071
        windows = [f"{name[:8]}…{name[start : start + 18]}…" for name in group]
        if len(set(windows)) < len(group):
            windows = [f"{window} {number}" for number, window in enumerate(windows, 1)]
        labels |= dict(zip(group, windows if len(group) > 1 else [label], strict=True))
    return labels


def translucent(colour: str, opacity: float) -> str:
    return f"rgba({', '.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))}, {opacity})"


def _place(rule: Rule) -> int:
    """A detector's look follows its place in the file, so that it stays the same whichever others are shown."""
    detectors = rule.labelled.table.detectors
    return sorted(detectors, key=lambda other: not detectors[other].automatic).index(rule.name)


def detector_stroke(rule: Rule) -> Style:
    place = _place(rule)
    dash = _DASHES[place // _ALIKE_IN_SHAPE % len(_DASHES)]
    return {"color": PALETTE[place % len(PALETTE)], "dash": dash, "width": 2.2}


def detector_symbol(rule: Rule) -> str:
    return _SYMBOLS[_place(rule) // _ALIKE_IN_SHAPE % len(_SYMBOLS)]


def rule_colour(rule: Rule) -> str:
    return detector_stroke(rule)["color"] if rule.is_detector else SLATE


def detector_label(rule: Rule, *, inflated: bool = False) -> str:
    name = told_apart(tuple(rule.labelled.table.detectors))[rule.name]
    return name + " ↓" * rule.ranking.lower + " (inflated)" * inflated


def upright(x: float, dash: str = "dot") -> Style:
    """A vertical reference line."""
    stroke = {"color": GREY, "dash": dash, "width": 1.4}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": stroke, "layer": "below"}


def rows_axis(labels: Sequence[str]) -> Style:
    """Labelled rows from the top down. They are numbered, so that a label such as 2024 is not read as a date."""
    places, text = list(range(len(labels))), [literal(label) for label in labels]
    ticks = {"tickmode": "array", "tickvals": places, "ticktext": text, "ticklabelstandoff": 8}
    return {**ticks, "range": [len(labels) - 0.4, -0.6], "zeroline": False, "showgrid": False, "fixedrange": True}


def rows_height(rows: int) -> int:
    return 110 + 28 * rows
