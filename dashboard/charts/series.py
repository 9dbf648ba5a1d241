"""The kinds of series that a chart is made of. Each takes a result's numbers, and gives both their table and trace.

Names and labels are passed as plain text, and are escaped here. Further keywords are Plotly's own trace attributes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.histogram import JointHistogram
from rarscope.dashboard.charts.style import BLUE, GREY, Style, literal, translucent

MOST_LABELLED_SQUARES = 9  # A heat map with no more squares a side writes each count in its square.


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    columns: dict[str, Any]  # Its numbers, in the chart's units: x, y and any interval's x_low, x_high and so on.
    trace: Style
    role: Literal["legend", "labelled", "faint"] = "legend"

    @property
    def colour(self) -> str:
        return (self.trace.get("line") or self.trace["marker"])["color"]

    def styled(self, **attributes: Any) -> "Series":
        return replace(self, trace=self.trace | attributes)

    def labelled(self) -> "Series":
        """Named beside its line or dot, and not in the legend. Both axes must be linear."""
        return replace(self.styled(showlegend=False), role="labelled")

    def faint(self) -> "Series":
        """In the background, and named only when it is pointed at."""
        return replace(self.styled(showlegend=False, opacity=0.2), role="faint")

    def with_intervals(self, axis: str, estimates: Sequence[Estimate], *, scale: float = 100, cap: int = 4) -> "Series":
        """Add error bars along `axis`, in the colour of the markers."""
        ends = [[found.low, found.value, found.high] for found in estimates]
        low, value, high = np.array(ends, dtype=np.float64).T
        lengths = {"array": (scale * (high - value)).tolist(), "arrayminus": (scale * (value - low)).tolist()}
        bars = lengths | {"color": self.trace["marker"]["color"], "thickness": 1.8, "width": cap}
        columns = self.columns | {f"{axis}_low": scale * low, f"{axis}_high": scale * high}
        return replace(self, columns=columns, trace=self.trace | {f"error_{axis}": bars})


def _series(kind: str, name: str, x: ArrayLike, y: ArrayLike, attributes: Style) -> Series:
    return Series(name, {"x": x, "y": y}, {"type": kind, "x": x, "y": y, **attributes})


def line(name: str, x: ArrayLike, y: ArrayLike, stroke: Style, *, digits: int = 2, **attributes: Any) -> Series:
    return _series("scatter", name, x, y, {"mode": "lines", "line": stroke, "yhoverformat": f".{digits}f"} | attributes)


def reference(name: str, x: ArrayLike, y: ArrayLike, dash: str, **attributes: Any) -> Series:
    """A grey line to compare the others with."""
    return line(name, x, y, {"color": GREY, "dash": dash, "width": 1.6}, **attributes)


def bars(name: str, x: ArrayLike, y: ArrayLike, colour: str, **attributes: Any) -> Series:
    return _series("bar", name, x, y, {"marker": {"color": colour}} | attributes)


def dots(name: str, x: ArrayLike, y: ArrayLike, marker: Style, **attributes: Any) -> Series:
    return _series("scatter", name, x, y, {"mode": "markers", "marker": marker} | attributes)


def mark(name: str, x: float, y: float, marker: Style) -> Series:
    """One highlighted point."""
    return dots(name, [x], [y], marker, hoverinfo="skip")


def estimates_in_rows(
    name: str,
    estimates: Sequence[Estimate],
    labels: Sequence[str],
    places: Sequence[float],
    marker: Style,
    *,
    cap: int = 4,
    **attributes: Any,
) -> Series:
    """A dot with its interval, in points, on each of some labelled rows. A range has a dot at each end."""
    rows = zip(estimates, labels, places, strict=True)
    ends = [(replace(found, value=value), label, place) for found, label, place in rows for value in found.values]
    estimates, labels, places = zip(*ends, strict=True)
    hover = {"text": [literal(label) for label in labels], "hovertemplate": "%{text}: %{x:+.2f}<extra></extra>"}
    drawn = dots(name, [100 * found.value for found in estimates], list(places), marker, **(hover | attributes))
    return replace(drawn, columns=drawn.columns | {"y": list(labels)}).with_intervals("x", estimates, cap=cap)


def band(name: str, x: Floats, low: Floats, high: Floats, colour: str) -> Series:
    fill = {"fill": "toself", "fillcolor": translucent(colour, 0.18), "line": {"width": 0}, "hoverinfo": "skip"}
    outline = _series("scatter", name, np.append(x, x[::-1]), np.append(high, low[::-1]), {"mode": "lines"} | fill)
    return replace(outline, columns={"x": x, "y_low": low, "y_high": high})


def heat_map(joint: JointHistogram) -> Series:
    """Questions in each square, shaded by the logarithm of their number, or one crowded corner would hide the rest."""
    x, y, frequency = 100 * joint.x, 100 * joint.y, joint.frequency
    ticks = [10**power for power in range(len(str(frequency.max())))]
    shading = {
        "z": np.log10(np.where(frequency > 0, frequency, np.nan)),
        "zmin": 0,
        "zmax": max(np.log10(max(frequency.max(), 1)), 1),
        "customdata": frequency,
        "hoverongaps": False,
        "hovertemplate": "%{x:.1f} across, %{y:.1f} up: %{customdata:,} questions<extra></extra>",
        "colorscale": [[0, translucent(BLUE, 0.12)], [1, BLUE]],
        "colorbar": {
            "title": {"text": "Questions", "side": "right"},
            "thickness": 10,
            "tickvals": np.log10(ticks),
            "ticktext": [f"{tick:,}" for tick in ticks],
        },
    }
    if len(x) <= MOST_LABELLED_SQUARES:
        counts = [[f"{rows:,}" if rows else "" for rows in line] for line in frequency]
        ink = {"texttemplate": "%{text}", "textfont": {"size": 15, "color": "#1B2430"}}
        pale = {"colorscale": [[0, "#E6F0F9"], [1, "#8DBEE1"]], "showscale": False, "xgap": 2, "ygap": 2}
        shading |= {
            "text": counts,
            "z": np.where(frequency > 0, frequency, np.nan),
            "zmax": frequency.max(),
            **ink,
            **pale,
        }
    up, across = np.nonzero(frequency)
    columns = {"x": x[across], "y": y[up], "questions": frequency[up, across]}
    return replace(_series("heatmap", "Questions", x, y, shading), columns=columns)
