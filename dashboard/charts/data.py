"""A figure's numbers as a table, read back from the figure so that the two cannot differ."""

import html
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rarscope.core.export import export_bytes


def figure_frame(figure: go.Figure) -> pd.DataFrame:
    x_title, y_title = (html.unescape(axis.title.text or "row") for axis in (figure.layout.xaxis, figure.layout.yaxis))
    frames = [_trace_frame(trace) for trace in figure.data]
    return pd.concat(frames or [pd.DataFrame()], ignore_index=True).rename(columns={"x": x_title, "y": y_title})


def figure_csv(figure: go.Figure, *, simulated: bool) -> bytes:
    frame = figure_frame(figure)
    return export_bytes(frame.assign(simulated=True) if simulated else frame, ".csv")


def _trace_frame(trace: Any) -> pd.DataFrame:
    series = html.unescape(trace.name)
    if trace.type == "heatmap":
        up, across = np.nonzero(trace.customdata)
        return pd.DataFrame(
            {"series": series, "x": trace.x[across], "y": trace.y[up], "questions": trace.customdata[up, across]}
        )
    if trace.type == "scatter" and trace.fill == "toself":
        half = len(trace.x) // 2
        return pd.DataFrame(
            {"series": series, "x": trace.x[:half], "y_low": trace.y[half:][::-1], "y_high": trace.y[:half]}
        )
    frame = pd.DataFrame({"series": series, "x": trace.x, "y": trace.y})
    if trace.text is not None:
        frame["y"] = [html.unescape(label) for label in trace.text]
    for axis, bars in (("x", trace.error_x), ("y", trace.error_y)):
        if bars.array is not None:
            frame[f"{axis}_low"] = frame[axis] - np.array(bars.arrayminus, dtype=float)
            frame[f"{axis}_high"] = frame[axis] + np.array(bars.array, dtype=float)
    return frame
