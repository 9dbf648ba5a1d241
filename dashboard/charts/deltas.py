"""The deltas: their histogram, the rewards behind them, their true spread, and their means by slice."""

import numpy as np

from rarscope.core.data.arrays import Ints
from rarscope.core.metrics.ceiling import TrueDeltas
from rarscope.core.metrics.histogram import JointHistogram
from rarscope.core.results.deltas import Distribution
from rarscope.core.results.slices import Slice
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import BLUE, GREEN, GREY, ORANGE, POINTS

_WIDEST_BAR = 22.0  # This is in points.
_SIDES = ("student", "teacher")


def _reward_axes(names: tuple[str, str]) -> tuple[str, str]:
    student, teacher = (
        f"Accuracy of {name} (%)" if name not in _SIDES else f"{name.title()} accuracy (%)" for name in names
    )
    return student, teacher


def histogram(found: Distribution, names: tuple[str, str] = _SIDES) -> Chart:
    x, width = 100 * found.bins.centres, 100 * found.bins.width

    def bars(name: str, frequency: Ints, colour: str) -> Series:
        return series.bars(name, x, frequency, colour, width=min(0.9 * width, _WIDEST_BAR), yhoverformat=",")

    hits = found.significant_histogram
    if hits is None or not hits.any():
        drawn = [bars("Questions", found.histogram, BLUE)]
    else:
        drawn = [
            bars("Significant (Fisher p < 0.05)", hits, GREEN),
            bars("Not significant", found.histogram - hits, style.translucent(BLUE, 0.45)),
        ]
    if found.noise_only is not None:
        stroke = {"color": ORANGE, "width": 2.4, "shape": "hvh"}
        noise = series.line("Expected from noise alone", x, found.noise_only.histogram, stroke, digits=0)
        if width > 2 * _WIDEST_BAR:  # Steps this wide would reach far past the possible deltas.
            dashes = {"symbol": "line-ew", "size": 70, "line": {"color": ORANGE, "width": 3}}
            noise = noise.styled(mode="markers", marker=dashes)
        drawn.append(noise)
    reach = np.abs(x[found.histogram > 0]).max() + min(width, _WIDEST_BAR)
    return Chart(
        "The deltas, against noise alone",
        drawn,
        f"Delta: {names[1]} minus {names[0]} ({POINTS})",
        "Questions",
        x_axis={"range": [-reach, reach], "hoverformat": "+.1f"},
        y_axis={"tickformat": ",~f", "rangemode": "nonnegative"},
        layout={"barmode": "stack"},
    )


def joint_map(title: str, joint: JointHistogram, x_title: str, y_title: str, *over: Series) -> Chart:
    """A heat map with the line of equality, and any further series over it."""
    ends = [100 * joint.x[0], 100 * joint.x[-1]]
    drawn = [series.heat_map(joint), series.reference("Equal", ends, ends, "dash", hoverinfo="skip"), *over]
    bare: style.Style = {"showgrid": False, "zeroline": False}
    if len(joint.x) <= series.MOST_LABELLED_SQUARES:
        # Each square is one value, and the axis must not suggest others between or beyond them.
        bare |= {"tickvals": 100 * joint.x, "tickformat": ".3~r"}
        drawn[1] = drawn[1].styled(opacity=0.45)
    layout, n = {"hovermode": "closest"}, int(joint.frequency.sum())
    return Chart(title, drawn, x_title, y_title, x_axis=bare, y_axis=bare, layout=layout, n=n)


def rewards_map(joint: JointHistogram, gate: float | None, names: tuple[str, str] = _SIDES) -> Chart:
    over = []
    if gate is not None:
        ends, stroke = [100 * joint.x[0], 100 * joint.x[-1]], {"color": ORANGE, "width": 1.8}
        over.append(series.line(f"Gate, {100 * gate:.4g}%", [100 * gate] * 2, ends, stroke, hoverinfo="skip"))
    return joint_map("Student against teacher", joint, *_reward_axes(names), *over)


def rewards_bubbles(joint: JointHistogram, names: tuple[str, str] = _SIDES) -> Chart:
    """The same squares as markers, which unlike a heat map's can be picked."""
    up, across = np.nonzero(joint.frequency)
    frequency = joint.frequency[up, across]
    largest = min(34.0, 330 / len(joint.x) + 4)
    bubbles = series.dots(
        "Questions",
        100 * joint.x[across],
        100 * joint.y[up],
        {"color": BLUE, "size": 4 + (largest - 4) * np.sqrt(frequency / frequency.max()), "line": {"width": 0}},
        customdata=frequency,
        hovertemplate="Student %{x:.1f}%, teacher %{y:.1f}%: %{customdata:,} questions<extra></extra>",
    )
    layout = {"hovermode": "closest", "showlegend": False}
    return Chart("Student against teacher", [bubbles], *_reward_axes(names), height=320, layout=layout)


def true_spread(found: TrueDeltas) -> Chart:
    x = 100 * found.bins.centres
    ways = (
        ("Measured", found.measured_share, style.translucent(GREY, 0.45)),
        ("True, as estimated", found.share, BLUE),
    )
    drawn = [series.bars(name, x, 100 * share, colour, yhoverformat=".1f") for name, share, colour in ways]
    reach = np.abs(x[found.measured_share + found.share > 0.001]).max() + 100 * found.bins.width
    x_axis = {"range": [-reach, reach], "hoverformat": "+.0f"}
    return Chart("The deltas without their noise", drawn, f"Delta ({POINTS})", "Questions (%)", x_axis=x_axis).noting(
        "The true deltas are an empirical-Bayes estimate, whose width is surer than its shape."
    )


def slice_means(slices: list[Slice], column: str, *, corrected: bool) -> Chart:
    means = [(entry.corrected_mean if corrected else None) or entry.mean for entry in slices]
    labels, marker = [entry.label for entry in slices], {"color": BLUE, "size": 9}
    return Chart(
        f"Mean delta by {column}",
        [series.estimates_in_rows("Mean delta", means, labels, range(len(slices)), marker)],
        f"Mean delta with 95% interval ({POINTS})",
        column,
        height=max(style.rows_height(len(slices)), 200),
        y_axis=style.rows_axis([f"{entry.label} (n = {entry.n:,})" for entry in slices], 46),
        layout={"shapes": [style.upright(0)], "hovermode": "closest", "showlegend": False},
    )
