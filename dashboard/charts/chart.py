"""A chart, defined once. It gives a Plotly figure to look at and a table of the same numbers to download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rarscope.core.export import export_bytes
from rarscope.core.results.selection import Selection
from rarscope.core.text.thresholds import kept_questions
from rarscope.dashboard.charts import labels
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY, LEGEND_ABOVE, LEGEND_BELOW, Style, literal, short, told_apart

if TYPE_CHECKING:
    import plotly.graph_objects as go

_LONGEST_TITLE, _LONGEST_IN_LEGEND, _LONGEST_AT_A_LINE = 80, 48, 28


@dataclass(frozen=True, eq=False)
class Chart:
    """Titles and names are plain text, in full: only the drawing shortens them.

    Attributes:
        x_axis: Plotly's own attributes, laid over the shared ones, as are `y_axis` and `layout`.
        marks: Gives the dots that show a selection, its own first. They are kept apart from the series, so that a
            page can move them without drawing the chart again.
        bands: Gives intervals that are drawn only in print, where no readout stands in for them.
        note: What a caption says of this chart alone. It describes what is drawn, and names no control.
        n: The number of questions that are plotted, if that is not all the labelled ones.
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
    bands: Callable[[], list[Series]] | None = None
    note: str = ""
    n: int | None = None

    def noting(self, *sentences: str) -> "Chart":
        """The chart with more to say in its caption."""
        return replace(self, note=" ".join(filter(None, [self.note, *sentences])))

    def marks_of(self, selection: Selection) -> list[Series]:
        return self.marks(selection) if self.marks and selection.n else []

    def marking(self, selection: Selection) -> "Chart":
        """The chart with the selection drawn in."""
        marks = self.marks_of(selection)
        marked = replace(self, series=[*self.series, *marks], marks=None)
        return marked.noting(selection_note(selection)) if marks else marked

    def figure(self, *, simulated: bool = False, letters: float = 58) -> "go.Figure":
        """Draw the chart for a plot that is about this many `letters` wide.

        The label on simulated data is part of the picture, so that it goes wherever a screenshot goes.
        """
        import plotly.graph_objects as go  # It is slow to import, and the terminal draws nothing.

        def axis(title: str, standoff: int) -> Style:
            heading = {"text": literal(short(title, _LONGEST_TITLE)), "standoff": standoff, "font": {"size": 13}}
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
        layout |= self.layout
        names = tuple(each.name for each in self.series)
        if any(each.role == "labelled" for each in self.series):
            ranges = [layout[f"{x}axis"].setdefault("range", labels.extent(self.series, x)) for x in "xy"]
            placed = labels.annotations(self.series, told_apart(names, _LONGEST_AT_A_LINE), np.array(ranges), letters)
            layout["annotations"] = [*layout.get("annotations", ()), *placed]
        cut = told_apart(names, _LONGEST_IN_LEGEND)
        traces = [
            {"name": literal(cut[each.name]), "legendgroup": str(place), "uid": f"s{place}"} | each.trace
            for place, each in enumerate(self.series)
        ]
        return go.Figure(traces, layout)

    def frame(self) -> pd.DataFrame:
        """A row for each point of each series, with the axes' titles as column names."""
        frames = [pd.DataFrame({"series": each.name, **each.columns}) for each in self.series]
        titles = {"x": self.x_title or "row", "y": self.y_title or "row"}
        return pd.concat(frames or [pd.DataFrame()], ignore_index=True).rename(columns=titles)

    def csv(self, *, simulated: bool) -> bytes:
        frame = self.frame()
        return export_bytes(frame.assign(simulated=True) if simulated else frame, ".csv")


def selection_note(selection: Selection) -> str:
    return f"The selection is {kept_questions(selection)}."
