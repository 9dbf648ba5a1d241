"""A threshold set on one slice and judged on another, as a heat map."""

from typing import Any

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

_MOST_WITH_FIGURES = 6  # With more slices the squares are too small to write in.
_INK = "#1B2430"
_SHADES = [[0, "#FBFCFE"], [0.5, "#CFE3F3"], [1, "#5FA4D8"]]  # Dark ink is legible on all, in either theme.


def heat_map(found: Transfer, crossings: list[Crossing]) -> Chart:
    frame, across = pd.DataFrame(map(_square, crossings)), list(found.table.slices.rows)
    y_title, set_where = "Chosen on", " in the row's slice, and cross-validated where that slice also judges it"
    if found.goal.way == "threshold":  # It is the same whichever slice is said to choose it.
        frame["y"], y_title, set_where = f"{found.goal.amount:g}", "Threshold", ""
    rows = list(frame["y"].unique())
    grid = frame.set_index(["y", "x"]).reindex(pd.MultiIndex.from_product([rows, across]))
    shade, written, hover = grid[["shade", "written", "hover"]].to_numpy().T.reshape(3, len(rows), len(across))
    shade = shade.astype(float)
    template, height, small = "%{text}", 110 + 70 * len(rows), {}
    if len(across) > _MOST_WITH_FIGURES:
        template, height, small = "", 260 + 13 * len(rows), {"tickfont": {"size": 9}, "ticklabelstandoff": 2}
    trace = {
        "type": "heatmap",
        "z": shade,
        "zmin": 0,
        "zmax": 100,
        "colorscale": _SHADES,
        "colorbar": {"title": {"text": "Gain recovered (%)", "side": "right"}, "thickness": 10},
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
        height=height,
        x_axis=x_axis | small,
        y_axis=style.rows_axis(rows) | {"range": [len(rows) - 0.5, -0.5]} | small,
        layout={"hovermode": "closest", "showlegend": False},
        note=f"The share of the teacher's gain that is recovered in each slice of {found.table.slices.column}, by a "
        f"threshold on {found.by} {goal_in_words(found.goal)}{set_where}. Brackets are 95% intervals, and calls are "
        "the questions sent to the teacher. A slice needs a clear gain to have a share of it.",
    )


def _square(each: Crossing) -> dict[str, Any]:
    share = each.recovered or Estimate(np.nan)
    written = f"<b>{ratio(each.recovered, '.0%')}<br>{each.fraction:.0%} of calls".replace(" (", "</b><br>(")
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
        "written": written,
        "hover": f"{style.literal(f'{each.chosen_on} → {each.judged_on}')}<br>{written}",
    }
