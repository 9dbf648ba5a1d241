"""The deltas: their histogram, the rewards behind them, their true spread, and their means by slice."""

import numpy as np
import plotly.graph_objects as go

from rarscope.core.results.deltas import Distribution, Joint, TrueDeltas
from rarscope.core.results.slices import Slice
from rarscope.dashboard.charts import style
from rarscope.dashboard.charts.style import BLUE, GREEN, GREY, ORANGE, POINTS

_WIDEST_BAR = 22.0  # points


def histogram(found: Distribution) -> go.Figure:
    x, width = 100 * found.lattice.centres, 100 * found.lattice.width

    def bars(name: str, rows: np.ndarray, colour: str) -> style.Trace:
        return {
            "type": "bar",
            "name": name,
            "x": x,
            "y": rows,
            "width": min(0.9 * width, _WIDEST_BAR),
            "marker": {"color": colour},
            "yhoverformat": ",",
        }

    hits = found.significant_histogram
    if hits is None:
        traces = [bars("Questions", found.histogram, BLUE)]
    else:
        traces = [
            bars("Significant (Fisher p &lt; 0.05)", hits, GREEN),
            bars("Not significant", found.histogram - hits, style.translucent(BLUE, 0.7)),
        ]
    if found.noise_only is not None:
        traces.append(
            style.line(
                "Expected from noise alone",
                x,
                found.noise_only.histogram,
                {"color": ORANGE, "width": 2.4, "shape": "hvh"},
                digits=0,
            )
        )
        if width > 2 * _WIDEST_BAR:  # steps this wide would reach far past the possible deltas
            dashes = {"symbol": "line-ew", "size": 70, "line": {"color": ORANGE, "width": 3}}
            traces[-1] |= {"mode": "markers", "marker": dashes}
    reach = np.abs(x[found.histogram > 0]).max() + min(width, _WIDEST_BAR)
    x_axis = {"range": [-reach, reach], "hoverformat": "+.1f"}
    return style.figure(
        traces,
        f"Delta: teacher minus student ({POINTS})",
        "Questions",
        x=x_axis,
        y={"tickformat": ",~f"},
        barmode="stack",
    )


def heat_map(joint: Joint, x_title: str, y_title: str, *, gate: float | None = None) -> go.Figure:
    """Shaded by the logarithm of the count, or one crowded corner would hide the rest."""
    shade = np.log10(np.where(joint.rows > 0, joint.rows, np.nan))
    ticks = [10**power for power in range(len(str(joint.rows.max())))]
    cells = {
        "type": "heatmap",
        "name": "Questions",
        "x": 100 * joint.x,
        "y": 100 * joint.y,
        "z": shade,
        "zmin": 0,
        "zmax": max(np.log10(max(joint.rows.max(), 1)), 1),
        "customdata": joint.rows,
        "hoverongaps": False,
        "hovertemplate": "%{x:.1f} across, %{y:.1f} up: %{customdata:,} questions<extra></extra>",
        "colorscale": [[0, style.translucent(BLUE, 0.12)], [1, BLUE]],
        "colorbar": {
            "title": {"text": "Questions", "side": "right"},
            "thickness": 10,
            "tickvals": np.log10(ticks),
            "ticktext": [f"{tick:,}" for tick in ticks],
        },
    }
    ends = [100 * joint.x[0], 100 * joint.x[-1]]
    traces = [cells, style.reference("Equal", ends, ends, "dash", hoverinfo="skip")]
    if gate is not None:
        edge = 100 * (joint.x[joint.x <= gate + 1e-9][-1] + (joint.x[1] - joint.x[0]) / 2)
        traces.append(style.line("Gate", [edge, edge], ends, {"color": ORANGE, "width": 1.8}, hoverinfo="skip"))
    bare = {"showgrid": False, "zeroline": False}
    return style.figure(traces, x_title, y_title, x=bare, y=bare, hovermode="closest")


def rewards_map(joint: Joint, gate: float | None) -> go.Figure:
    return heat_map(joint, "Student accuracy (%)", "Teacher accuracy (%)", gate=gate)


def rewards_bubbles(joint: Joint) -> go.Figure:
    """The same cells as markers, which unlike a heat map's can be picked."""
    up, across = np.nonzero(joint.rows)
    rows = joint.rows[up, across]
    largest = min(34.0, 330 / len(joint.x) + 4)
    cells = {
        "type": "scatter",
        "mode": "markers",
        "name": "Questions",
        "x": 100 * joint.x[across],
        "y": 100 * joint.y[up],
        "customdata": rows,
        "marker": {"color": BLUE, "size": 4 + (largest - 4) * np.sqrt(rows / rows.max()), "line": {"width": 0}},
        "hovertemplate": "Student %{x:.1f}%, teacher %{y:.1f}%: %{customdata:,} questions<extra></extra>",
    }
    return style.figure(
        [cells],
        "Student accuracy (%)",
        "Teacher accuracy (%)",
        height=320,
        hovermode="closest",
        dragmode="select",
        showlegend=False,
    )


def true_spread(found: TrueDeltas) -> go.Figure:
    x = 100 * found.lattice.centres
    ways = (("Measured", found.measured_share, GREY), ("True, as estimated", found.share, BLUE))
    traces = [
        {"type": "bar", "name": name, "x": x, "y": 100 * share, "marker": {"color": colour}, "yhoverformat": ".1f"}
        for name, share, colour in ways
    ]
    reach = np.abs(x[found.measured_share + found.share > 0.001]).max() + 100 * found.lattice.width
    return style.figure(
        traces, f"Delta ({POINTS})", "Questions (%)", x={"range": [-reach, reach], "hoverformat": "+.0f"}
    )


def slice_means(slices: list[Slice], column: str, *, corrected: bool) -> go.Figure:
    means = [(entry.corrected_mean if corrected else None) or entry.mean for entry in slices]
    estimates = [mean for mean in means if mean is not None]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "name": "Mean delta",
        "x": [100 * mean.value for mean in estimates],
        "y": list(range(len(slices))),
        "text": [style.literal(entry.label) for entry in slices],
        "error_x": style.error_bars(estimates, BLUE),
        "marker": {"color": BLUE, "size": 9},
        "hovertemplate": "%{text}: %{x:+.2f}<extra></extra>",
    }
    rows = style.rows_axis([f"{style.short(entry.label)} (n = {entry.n:,})" for entry in slices])
    title = f"Mean delta with 95% interval ({POINTS})"
    height = max(style.rows_height(len(slices)), 200)
    return style.figure(
        [dots],
        title,
        style.short(column),
        y=rows,
        height=height,
        shapes=[style.upright(0)],
        hovermode="closest",
        showlegend=False,
    )
