"""A threshold set on one slice and judged on another, as a heat map."""

from bisect import bisect_left
from typing import Any, cast

import numpy as np
import pandas as pd

from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.transfer import Crossing
from rarscope.core.text.transfer import goal_in_words
from rarscope.core.text.wording import ratio
from rarscope.core.transfer import Transfer
from rarscope.dashboard.charts import style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series

# In a printed column, up to four squares have room for all their figures, and up to ten for the share alone.
_MOST_SLICES = (4, 10)
_LOOKS: list[tuple[str, int, style.Style]] = [
    ("%{text}", 56, {}),
    ("%{z:.0f}", 32, {}),
    ("", 20, {"tickfont": {"size": 9}, "ticklabelstandoff": 2}),
]
_INK = "#1B2430"
_SHADES = [[0, "#FBFCFE"], [0.5, "#CFE3F3"], [1, "#5FA4D8"]]  # Dark ink is legible on all, in either theme.


def heat_map(found: Transfer, crossings: list[Crossing]) -> Chart:
    frame = pd.DataFrame(map(_square, crossings))
    across = list(filter(set(frame["x"]).__contains__, found.table.slices.rows))
    y_title, set_where = "Chosen on", " in the row's slice, and cross-validated where that slice also judges it"
    if found.goal.way == "threshold":  # It is the same whichever slice is said to choose it.
        frame["y"], y_title, set_where = f"{found.goal.amount:g}", "Threshold", ""
    rows = list(frame["y"].unique())
    grid = frame.set_index(["y", "x"]).reindex(pd.MultiIndex.from_product([rows, across]))
    shade, written, hover = grid[["shade", "written", "hover"]].to_numpy().T.reshape(3, len(rows), len(across))
    shade = shade.astype(float)
    template, row_height, small = _LOOKS[bisect_left(_MOST_SLICES, len(across))]
    inside = (
        "Beside it is its 95% interval, and under it the share sent to the teacher. " if template == "%{text}" else ""
    )
    trace = {
        "type": "heatmap",
        "z": shade,
        "zmin": 0,
        "zmax": 100,
        "colorscale": _SHADES,
        "colorbar": {"title": {"text": "Gain recovered (%)", "side": "right"}, "thickness": 10},
        "showscale": not template,
        "xgap": 1,
        "ygap": 1,
        "hovertext": hover,
        "hoverinfo": "text",
        "hoverongaps": False,
        "text": np.where(np.isnan(shade), "", written),
        "texttemplate": template,
        "textfont": {"color": _INK},
    }
    x_axis = style.rows_axis(across) | {"range": [-0.5, len(across) - 0.5], "autotickangles": [0, -30, -90]}
    return Chart(
        "Choose here, judge there",
        [Series(found.by, dict(frame.drop(columns=["shade", "written", "hover"])), trace)],
        "Judged on",
        y_title,
        height=130 + row_height * len(rows),
        x_axis=x_axis | small,
        y_axis=style.rows_axis(rows) | {"range": [len(rows) - 0.5, -0.5]} | small,
        layout={"hovermode": "closest", "showlegend": False},
        note=f"The share of the teacher's gain that is recovered in each slice of {found.table.slices.column}, by a "
        f"threshold on {found.by} {goal_in_words(found.goal)}{set_where}. {inside}"
        "Slices with no clear gain are left out.",
    )


def _square(each: Crossing) -> dict[str, Any]:
    share = cast(Estimate, each.recovered)
    hover = (
        f"{each.chosen_on} → {each.judged_on}",
        f"{ratio(share, '.0%')} of the gain",
        f"{each.fraction:.0%} of calls",
    )
    value, low, high = 100 * np.array([share.value, share.low, share.high], dtype=float)
    return {
        "x": each.judged_on,
        "y": each.chosen_on,
        "threshold": each.threshold,
        "calls, %": 100 * each.fraction,
        "recovered, %": value,
        "recovered, %, low": low,
        "recovered, %, high": high,
        "shade": 100 * min(share.values),
        "written": f"<b>{share:z.0%}</b> {low:z.0f}–{high:z.0f}<br>{each.fraction:.0%} calls".replace("-", "−"),
        "hover": "<br>".join(map(style.literal, hover)),
    }
