"""The true gain of the kept questions against the generations spent, for flat and for staged sampling."""

from collections.abc import Sequence

import numpy as np

from rarscope.core.results.budget_plan import Design
from rarscope.dashboard.charts import series
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.style import BLUE, ORANGE, POINTS

_COLOURS = {"flat": ORANGE, "staged": BLUE}
_HOVER = "%{y:+.1f} points for %{x:,} generations<br>%{text}<extra></extra>"


def gain_by_generations(designs: Sequence[Design], own: Design, plan: Design) -> Chart:
    def drawn(name: str, shown: Sequence[Design], **looks: object) -> series.Series:
        x, y = [each.generations for each in shown], [100 * each.delivers for each in shown]
        text = [f"k = {each.k}" if each.design == "flat" else f"A first round of k = {each.k}" for each in shown]
        return series.dots(name, x, y, {}, text=text, hovertemplate=_HOVER).styled(**looks)

    def curve(name: str, kind: str, dash: str) -> series.Series:
        stroke = {"color": _COLOURS[kind], "width": 2.2, "dash": dash}
        return drawn(name, [each for each in designs if each.design == kind], mode="lines", line=stroke)

    ticks = np.outer(10.0 ** np.arange(17), [1, 2, 5]).ravel().tolist()
    return Chart(
        "Gain by generations",
        [
            curve("Staged", "staged", "solid"),
            curve("Flat k", "flat", "dash"),
            drawn("The plan", [plan], marker={"color": BLUE, "size": 12}),
            drawn(
                "This file's protocol", [own], marker={"color": _COLOURS[own.design], "size": 13, "symbol": "diamond"}
            ),
        ],
        "Generations, on a log scale",
        f"True gain of the kept ({POINTS})",
        x_axis={"type": "log", "tickvals": ticks, "tickformat": "~s"},
        layout={"hovermode": "closest"},
        note="Each curve is computed from the noise model fitted to this file, keeping the highest posterior deltas.",
    )
