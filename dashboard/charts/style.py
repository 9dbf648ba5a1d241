"""The look that all charts share. Every colour is a mid-tone, legible on both the light and the dark theme."""

import html
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix
from typing import Any

from rarscope.core.results.rules import Rule

Style = dict[str, Any]

# The first ten come from the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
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
_LONGEST_LABEL = 32


def literal(text: str) -> str:
    """Escape text for Plotly, which reads tags in every label and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def short(name: str, longest: int = _LONGEST_LABEL) -> str:
    """Cut a name from the file in the middle, where it would crowd out the chart."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


@lru_cache(maxsize=32)
def told_apart(names: tuple[str, ...], longest: int = _LONGEST_LABEL) -> dict[str, str]:
    """A short label for each name, no two alike. Names that would be cut to the same show where they differ."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(short(name, longest), []).append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        start = max(len(commonprefix(group)) - 6, 0)  # noqa: RUF071
        windows = [f"{name[:6]}…{name[start : start + 14]}…{name[-4:]}" for name in group]
        if len(set(windows)) < len(group):
            windows = [f"{window} {number}" for number, window in enumerate(windows, 1)]
        labels |= dict(zip(group, windows if len(group) > 1 else [label], strict=True))
    return labels


def translucent(colour: str, opacity: float) -> str:
    return f"rgba({', '.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))}, {opacity})"


def rule_colour(rule: Rule) -> str:
    """A detector's colour follows its place in the file, so that it stays the same whichever others are shown."""
    if not rule.is_detector:
        return SLATE
    detectors = rule.labelled.table.detectors
    place = sorted(detectors, key=lambda other: not detectors[other].automatic).index(rule.name)
    return PALETTE[place % len(PALETTE)]


def detector_label(rule: Rule, *, inflated: bool = False) -> str:
    return rule.name + (" ↓" if rule.ranking.lower else "") + (" (inflated)" if inflated else "")


def upright(x: float, dash: str = "dot") -> Style:
    """A vertical reference line."""
    stroke = {"color": GREY, "dash": dash, "width": 1.4}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": stroke, "layer": "below"}


def rows_axis(labels: Sequence[str], longest: int = _LONGEST_LABEL) -> Style:
    """Labelled rows from the top down. They are numbered, so that a label such as 2024 is not read as a date."""
    cut = told_apart(tuple(labels), longest)
    places, text = list(range(len(labels))), [literal(cut[label]) for label in labels]
    ticks = {"tickmode": "array", "tickvals": places, "ticktext": text, "ticklabelstandoff": 8}
    return {**ticks, "range": [len(labels) - 0.4, -0.6], "zeroline": False, "showgrid": False, "fixedrange": True}


def rows_height(rows: int) -> int:
    return 110 + 28 * rows
