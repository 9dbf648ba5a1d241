"""A chart, defined once. It gives a Plotly figure to look at and a table of the same numbers to download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import pandas as pd

from rarscope.core.export import export_bytes
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY, LEGEND_ABOVE, LEGEND_BELOW, Style, literal

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True, eq=False)
class Chart:
    """Titles are plain text. The axes and `layout` hold Plotly's own attributes, laid over the shared ones.

    `marks` gives the dots that show a selection, its own first. They are kept apart from the series, so that a page
    can move them without drawing the chart again. `bands` gives intervals that are drawn only in print, where no
    readout stands in for them, and `note` is a sentence for the caption there.
    """

    title: str
    series: Sequence[Series]
    x_title: str
    y_title: str
    height: int = 350
    x_axis: Style = field(default_factory=dict)
    y_axis: Style = field(default_factory=dict)
    layout: Style = field(default_factory=dict)
    marks: Callable[[Selection], list[Series]] | None = None
    pointer: Series | None = None  # The selection's own dot, once it is among the series. Print leaves it out.
    bands: Callable[[], list[Series]] | None = None
    note: str = ""

    def marks_of(self, selection: Selection) -> list[Series]:
        return self.marks(selection) if self.marks and selection.n else []

    def marking(self, selection: Selection) -> "Chart":
        """The chart with the selection drawn in."""
        marks = self.marks_of(selection)
        return replace(self, series=[*self.series, *marks], marks=None, pointer=next(iter(marks), None))

    def figure(self, *, simulated: bool = False) -> "go.Figure":
        """The label on simulated data is part of the picture, so that it goes wherever a screenshot goes."""
        import plotly.graph_objects as go  # It is slow to import, and the terminal draws nothing.

        def axis(title: str, standoff: int) -> Style:
            heading = {"text": literal(title), "standoff": standoff, "font": {"size": 13}}
            return {"title": heading, "automargin": True}

        layout: Style = {
            "height": self.height,
            "margin": {"l": 10, "r": 14, "t": 28, "b": 10, "pad": 0},
            "xaxis": axis(self.x_title, 12) | self.x_axis,
            "yaxis": axis(self.y_title, 22) | self.y_axis,
            "legend": LEGEND_ABOVE,
            "showlegend": True,
            "hovermode": "x unified",
            "hoverlabel": {"namelength": -1},
        }
        if simulated:
            top = self.layout.get("legend") == LEGEND_BELOW
            corner = {"y": 1.0, "yanchor": "top"} if top else {"y": 0.0, "yanchor": "bottom"}
            place = {"x": 0.0, "xanchor": "left", "pad": {"t": 4, "b": 4, "l": 2}, **corner}
            layout["title"] = {"text": "Simulated", "font": {"size": 10, "color": GREY, "weight": 400}, **place}
        traces = [{"legendgroup": str(place)} | each.trace for place, each in enumerate(self.series)]
        return go.Figure(traces, layout | self.layout)

    def frame(self) -> pd.DataFrame:
        """A row for each point of each series, with the axes' titles as column names."""
        frames = [pd.DataFrame({"series": each.name, **each.columns}) for each in self.series]
        titles = {"x": self.x_title or "row", "y": self.y_title or "row"}
        return pd.concat(frames or [pd.DataFrame()], ignore_index=True).rename(columns=titles)

    def csv(self, *, simulated: bool) -> bytes:
        frame = self.frame()
        return export_bytes(frame.assign(simulated=True) if simulated else frame, ".csv")
