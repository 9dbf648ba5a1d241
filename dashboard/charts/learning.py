"""A learned detector's calibration and learning curve."""

from rarscope.core.learn.diagnostics import Calibration, LearningCurve
from rarscope.dashboard.charts import series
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
