"""Any chart, laid out for a printed column.

A figure is drawn at 144 pixels an inch, so a pixel is half a point. At that scale the strokes and dots of the screen
suit print as they are, and only the text must grow.
"""

import html
import math
import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY, Style, literal, rows_height, short
from rarscope.dashboard.paper.fonts import FAMILY

if TYPE_CHECKING:
    import plotly.graph_objects as go

PIXELS_PER_INCH = 144
_SMALL, _LARGE = 15, 16  # Text of 7.5 points, and of 8 for the titles of axes.
_FONT = {"family": FAMILY, "size": _SMALL, "color": "black"}
_LETTER, _LINE = 0.5, 1.3  # A letter's mean width and a line's height, as shares of the font's size.
_LEGEND_KEY, _LEGEND_ROW = 40, 23
_NUMBERED_AXIS = 70  # The room that an axis takes with its numbers and a title of one line.
_TALLEST_PLOT, _TALLEST_ROWS = 330, 850  # The second leaves a page room for the axis, the legend and the caption.
_DARK_GREY = "#555555"
_LABELLED_PLOT = 70  # Names at the lines need this much more height.
_FIGURE_LETTERS = 5.5  # A figure such as +12.3, and some space.


def printed(chart: Chart) -> Chart:
    """The chart with the bands that a page has no room for."""
    return replace(chart, series=[*chart.series, *(chart.bands() if chart.bands else ())], bands=None)


def in_parts(chart: Chart, width: float) -> list[Chart]:
    """A chart with more rows than a page holds becomes several views of its rows, on one scale."""
    labels = _row_labels(chart, width)
    parts = math.ceil(_rows_height(chart, labels) / _TALLEST_ROWS)
    if parts < 2:
        return [chart]
    size = math.ceil(len(labels) / parts)
    found: list[Chart] = []
    for start in range(0, len(labels), size):
        ticks = {key: chart.y_axis[key][start : start + size] for key in ("tickvals", "ticktext")}
        axis = chart.y_axis | ticks | {"range": [ticks["tickvals"][-1] + 0.5, start - 0.5]}
        note = f"Part {len(found) + 1} of {math.ceil(len(labels) / size)}. {chart.note}"
        found.append(replace(chart, y_axis=axis, height=rows_height(len(ticks["tickvals"])), note=note))
    return found


def print_figure(chart: Chart, width: float, *, simulated: bool) -> "go.Figure":
    """Draw a `printed` chart `width` inches wide. Its height follows from its rows, its titles and its legend."""
    across = round(width * PIXELS_PER_INCH)
    if labels := _row_labels(chart, width):
        left, plot_height = _widest(labels) + 15 + 30 * bool(chart.y_title), _rows_height(chart, labels)
    else:
        left, plot_height = _NUMBERED_AXIS, min(0.55 * across, _TALLEST_PLOT)
        plot_height += _LABELLED_PLOT * any(each.role == "labelled" for each in chart.series)
    plot_width = across - left - 15
    columns = [html.unescape(label) for label in chart.x_axis.get("ticktext", ())]
    a_column = plot_width / max(len(columns), 1)
    upright = _widest([columns]) > a_column  # Plotly would slant these labels, and drop those that then overflow.
    drawn = [_fitted(each, a_column) for each in chart.series]
    drawn = [
        each.styled(name=_joined(_wrapped(short(each.name, 64), across - _LEGEND_KEY - 25, _SMALL))) for each in drawn
    ]
    x_title, y_title = _wrapped(chart.x_title, plot_width, _LARGE), _wrapped(chart.y_title, plot_height + 30, _LARGE)
    plot_height = max(plot_height, _LARGE / _SMALL * _widest([y_title]) - 30)
    top = 10 + 18 * (simulated + bool(chart.layout.get("annotations")))  # Each has a line above the plot.
    below = 30 + (_LINE * _LARGE + 8) * len(x_title) + upright * _widest([columns])
    height = top + plot_height + below + _legend_height(chart, drawn, plot_width)

    figure = replace(chart, series=drawn).figure(letters=plot_width / (_LETTER * _SMALL))
    figure.update_layout(
        template="none",
        width=across,
        height=12 * math.ceil(height / 12),  # This is a whole number of the browser's own pixels.
        margin={"l": 8, "r": 16, "t": top, "b": below},
        font=_FONT,
        paper_bgcolor="white",
        plot_bgcolor="white",
        xaxis=_axis(x_title, chart.x_axis) | {"tickangle": -90 * upright},
        yaxis=_axis(y_title, chart.y_axis) | ({"ticktext": list(map(_joined, labels)), "ticks": ""} if labels else {}),
    )
    figure.layout.legend = _legend(chart)
    figure.update_annotations(font={"family": FAMILY, "size": _SMALL})
    if simulated:
        corner = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "top", "pad": {"t": 5, "r": 16}}
        figure.update_layout(title={"text": "Simulated data", "font": _FONT, **corner})
    return figure


def _row_labels(chart: Chart, width: float) -> list[list[str]]:
    """The lines of each row's label."""
    room = 0.42 * width * PIXELS_PER_INCH
    return [_wrapped(html.unescape(label), room, _SMALL) for label in chart.y_axis.get("ticktext", ())]


def _rows_height(chart: Chart, labels: list[list[str]]) -> float:
    on_screen = min(chart.height - rows_height(0), 40 * len(labels))
    return max(on_screen, len(labels) * (_LINE * _SMALL * max(map(len, labels), default=0) + 3))


def _axis(title: list[str], own: Style) -> Style:
    return {
        "title": {"text": _joined(title), "font": {"size": _LARGE}, "standoff": 8},
        "tickfont": {"size": _SMALL},
        "showline": True,
        "linecolor": "black",
        "ticks": "outside",
        "ticklen": 4,
        "showgrid": own.get("showgrid", True),
        "gridcolor": "#E8E8E8",
        "zerolinecolor": "#B0B0B0",
        "exponentformat": "e",  # A raised exponent is set at 70% of the size.
        **(_log_ticks(*own["range"]) if own.get("type") == "log" and "range" in own else {}),
    }


def _log_ticks(low: float, high: float) -> Style:
    """Labels between the powers of ten are set at 75% of the size, unless they have a format."""
    return {"dtick": math.ceil((high - low) / 5)} if high - low >= 2 else {"dtick": "D2", "tickformat": ".3~g"}


def _legend(chart: Chart) -> Style:
    """Under the horizontal axis, where it can cover nothing. A legend past its `maxheight` would be cut off."""
    place = {"x": 0, "xref": "container", "xanchor": "left", "y": 0, "yref": "container", "yanchor": "bottom"}
    flow = {"orientation": "h", "traceorder": "grouped", "tracegroupgap": 0, "maxheight": 1, "itemwidth": _LEGEND_KEY}
    return chart.layout.get("legend", {}) | place | flow | {"font": {"size": _SMALL}}


def _legend_height(chart: Chart, drawn: list[Series], room: float) -> float:
    """An estimate. Plotly makes the room that the legend really needs, so an error only changes the plot's height."""
    entries = [_LEGEND_KEY + 15 + _widest([[each.name]]) for each in drawn if each.trace.get("showlegend", True)]
    return _LEGEND_ROW * math.ceil(1.3 * sum(entries) / room) * chart.layout.get("showlegend", True)


def _fitted(each: Series, a_column: float) -> Series:
    """Darken a grey line, and enlarge a series' own text, which is left out where a grid's columns are too narrow."""
    if each.trace.get("line", {}).get("color") == GREY:  # The screen's grey must also suit a dark theme.
        each = each.styled(line=each.trace["line"] | {"color": _DARK_GREY})
    if each.trace.get("mode") == "markers+text" and a_column < _LETTER * _SMALL * _FIGURE_LETTERS:
        each = each.styled(mode="markers")
    if each.trace.get("marker", {}).get("size", 0) > a_column - 3:
        each = each.styled(marker=each.trace["marker"] | {"size": a_column - 3})
    if "textfont" in each.trace:
        each = each.styled(textfont={"size": _SMALL, "color": "black"})
    if colour_bar := each.trace.get("colorbar"):
        title = colour_bar["title"] | {"font": {"size": _SMALL}}
        each = each.styled(colorbar=colour_bar | {"title": title, "tickfont": {"size": _SMALL}, "outlinewidth": 0})
    return each


def _wrapped(text: str, room: float, size: int) -> list[str]:
    """Lines break between words, and after an underscore in a name that is longer than a line, but not in n = 80."""
    letters = max(int(room / (_LETTER * size)), 8)
    words = (word.replace("_", "_\v") if len(word) > letters else word for word in text.split())
    text = " ".join(words).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return [line.replace("\v", "") for line in textwrap.wrap(text, letters, replace_whitespace=False)]


def _joined(lines: list[str]) -> str:
    return "<br>".join(map(literal, lines))


def _widest(labels: list[list[str]]) -> float:
    return _LETTER * _SMALL * max((len(line) for lines in labels for line in lines), default=0)
