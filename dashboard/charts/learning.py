"""A learned detector's calibration and learning curve, and gain against layer."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rarscope.core.learn.diagnostics import Calibration, LearningCurve
from rarscope.core.results.layers import Sweep
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.chart import Chart


def calibration(found: Calibration, colour: str) -> Chart:
    predicted = [100 * value for value in found.predicted]
    hover = "Predicted %{x:+.2f}, delivered %{y:+.2f}<extra></extra>"
    delivered = [100 * mean.value for mean in found.delivered]
    groups = series.dots(
        "A tenth of the questions", predicted, delivered, {"color": colour, "size": 8}, hovertemplate=hover
    )
    ends = [predicted[0], predicted[-1]]
    return Chart(
        "Calibration",
        [groups.with_intervals("y", found.delivered), series.reference("Exact", ends, ends, "dash", hoverinfo="skip")],
        "Predicted delta (points)",
        "Delivered delta (points)",
        layout={"hovermode": "closest"},
    )


def learning_curve(curve: LearningCurve, colour: str) -> Chart:
    rows, gains = list(curve.rows), [100 * qini.value for qini in curve.qini]
    drawn = series.line("learned", rows, gains, {"color": colour, "width": 2.2})
    drawn = drawn.styled(mode="lines+markers", marker={"color": colour, "size": 8}).with_intervals("y", curve.qini)
    return Chart(
        "Learning curve",
        [drawn, series.reference("Random", [rows[0], rows[-1]], [0, 0], "dash", hoverinfo="skip")],
        "Labelled rows learned from",
        "Gain over random, QINI (points)",
        x_axis={"type": "log", "tickvals": rows, "ticktext": [f"{n:,}" for n in rows], "hoverformat": ","},
    )


def by_layer(sweeps: Sequence[Sweep]) -> Chart:
    drawn, numbers = [], set[int]()
    for sweep, colour, symbol in zip(sweeps, cycle(style.PALETTE), cycle(("circle", "square", "triangle-up"))):
        layers, gains = np.array(list(sweep.standings)), (each.qini for each in sweep.standings.values())
        low, value, high = 100 * np.array([(each.low, min(each.values), each.high) for each in gains], dtype=float).T
        line = series.line(sweep.name, layers, value, {"color": colour, "width": 2.2}, legendgroup=sweep.name)
        band = series.band(f"{sweep.name}, 95% interval", layers, low, high, colour)
        drawn += [
            band.styled(showlegend=False, legendgroup=sweep.name),
            line.styled(mode="lines+markers", marker={"color": colour, "size": 6, "symbol": symbol}),
        ]
        numbers |= sweep.standings.keys()
    return Chart(
        "Gain by layer",
        [*drawn, series.reference("Random", [min(numbers), max(numbers)], [0, 0], "dash", hoverinfo="skip")],
        "Layer",
        "Gain over random, QINI (points)",
        x_axis={"tickvals": sorted(numbers)[:: len(numbers) // 12 + 1]},
        note="Each layer's gain over random selection, with a 95% interval at each layer. A probe fitted to vectors is "
        "scored on questions that it was not trained on. The highest point is the best of many, and so runs high.",
    )
