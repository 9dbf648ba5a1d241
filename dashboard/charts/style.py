"""What all figures share. Every colour is a mid-tone, legible on both the light and the dark theme."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from rarscope.core.data.arrays import Floats
from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.rules import Rule

Trace = dict[str, Any]

# From the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
PALETTE = ("#2A85C7", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8877DD", "#999933", "#AA4499", "#44AA99")
BLUE, ORANGE, GREEN, PINK, RED = PALETTE[:5]
GREY = "#8A929E"
_DASHES = ("solid", "dashdot", "longdash")
_LONGEST_LABEL = 32
POINTS = "accuracy points"


def literal(text: str) -> str:
    """Plotly reads tags in every label, and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def short(name: str) -> str:
    """A name from the file, cut in the middle where it would crowd out the chart."""
    half = _LONGEST_LABEL // 2
    return literal(name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}")


def translucent(colour: str, opacity: float) -> str:
    return f"rgba({', '.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))}, {opacity})"


def detector_line(table: Table, name: str) -> dict[str, Any]:
    """By the detector's place in the file, so that it keeps its colour whichever others are shown."""
    place = sorted(table.detectors, key=lambda other: not table.detectors[other].automatic).index(name)
    return {"color": PALETTE[place % len(PALETTE)], "dash": _DASHES[place // len(PALETTE) % len(_DASHES)], "width": 2.2}


def rule_colour(rule: Rule) -> str:
    return detector_line(rule.evidence.table, rule.name)["color"] if rule.is_detector else BLUE


def detector_label(rule: Rule, *, inflated: bool = False) -> str:
    return short(rule.name) + " ↓" * rule.ranking.lower + " (inflated)" * inflated


def line(name: str, x: Any, y: Any, style: dict[str, Any], *, digits: int = 2, **more: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": x,
        "y": y,
        "line": style,
        "yhoverformat": f".{digits}f",
        **more,
    }


def reference(name: str, x: Any, y: Any, dash: str, **more: Any) -> Trace:
    return line(name, x, y, {"color": GREY, "dash": dash, "width": 1.6}, **more)


def clickable(traces: list[Trace]) -> list[Trace]:
    """A click goes to the nearest hoverable trace, and reaches Streamlit only if that has markers, drawn or not."""
    unseen = {"mode": "lines+markers", "marker": {"opacity": 0, "size": 0.1, "maxdisplayed": 1}}
    return [trace if trace.get("hoverinfo") == "skip" else trace | unseen for trace in traces]


def band(name: str, x: Floats, low: Floats, high: Floats, colour: str) -> Trace:
    outline = {"x": np.append(x, x[::-1]), "y": np.append(high, low[::-1])}
    fill = {"fill": "toself", "fillcolor": translucent(colour, 0.18), "line": {"width": 0}}
    return {"type": "scatter", "mode": "lines", "name": name, "hoverinfo": "skip", **outline, **fill}


def error_bars(estimates: Sequence[Estimate], colour: str, scale: float = 100) -> dict[str, Any]:
    return {
        "array": [None if found.high is None else scale * (found.high - found.value) for found in estimates],
        "arrayminus": [None if found.low is None else scale * (found.value - found.low) for found in estimates],
        "color": colour,
        "thickness": 1.8,
        "width": 4,
    }


def upright(x: float, dash: str = "dot") -> dict[str, Any]:
    style = {"color": GREY, "dash": dash, "width": 1.4}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": style, "layer": "below"}


def rows_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Labelled rows from the top down. Numbered, so that a label such as 2024 is not read as a number or a date."""
    places = list(range(len(labels)))
    ticks = {"tickmode": "array", "tickvals": places, "ticktext": list(labels), "ticklabelstandoff": 8}
    return {**ticks, "range": [len(labels) - 0.4, -0.6], "zeroline": False, "showgrid": False, "fixedrange": True}


def rows_height(rows: int) -> int:
    return 110 + 28 * rows


def figure(
    traces: Iterable[Trace],
    x_title: str,
    y_title: str,
    *,
    height: int = 350,
    x: dict[str, Any] | None = None,
    y: dict[str, Any] | None = None,
    **layout: Any,
) -> go.Figure:
    fitted = "margin" not in layout

    def axis(title: str, standoff: int, extra: dict[str, Any] | None) -> dict[str, Any]:
        return {
            "title": {"text": title, "standoff": standoff, "font": {"size": 13}},
            "automargin": fitted,
            **(extra or {}),
        }

    shared = {
        "height": height,
        "margin": {"l": 10, "r": 14, "t": 28, "b": 10, "pad": 0},
        "xaxis": axis(x_title, 12, x),
        "yaxis": axis(y_title, 22, y),
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        "showlegend": True,
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
    }
    return go.Figure(list(traces), shared | layout)


def fixed_margins(right: int = 14) -> dict[str, Any]:
    """For a chart that a slider redraws. Fitting margins to the labels makes Plotly lay it out several times."""
    return {"l": 68, "r": right, "t": 44, "b": 54, "pad": 0, "autoexpand": False}


def labelled(drawn: go.Figure, *, simulated: bool) -> go.Figure:
    """The label is part of the picture, so that it goes wherever a screenshot or an SVG goes."""
    if simulated:
        place = {"x": 0.0, "y": 0.0, "xanchor": "left", "yanchor": "bottom", "pad": {"b": 4, "l": 2}}
        drawn.layout.title = {"text": "Simulated", "font": {"size": 10, "color": GREY, "weight": 400}, **place}
    return drawn


LEGEND_BELOW = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom", "traceorder": "normal"}
LEGEND_BESIDE = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "normal"}
