"""Several conditions: their accuracies and differences, choosing among them, and how alike their deltas are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rarscope.core.data.phrases import count
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.conditions import ConditionResults, Correlation, Pair
from rarscope.core.results.conditions_choice import BestPerQuestion
from rarscope.core.text.wording import p_equals, points, with_interval
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.chart import Chart

_MOST_WITH_FIGURES = 9  # With more conditions the squares are too small to write in.
_MOST_IN_FULL_SIZE = 25  # With more, the names under the grid would overlap.
_GRID_PIXELS = 210  # The squares of one row are together this wide.
_GAPS = {
    "Better": (style.BLUE, "square"),
    "Worse": (style.ORANGE, "circle"),
    "Cannot tell": (style.GREY, "square-open"),
}


def _height(found: ConditionResults) -> int:
    """The accuracies and the differences stand side by side, so they share a height."""
    return max(130 + 18 * len(found.names), 400)


def _rows(found: ConditionResults) -> style.Style:
    return style.rows_axis(list(found.accuracies))


def accuracies(found: ConditionResults) -> Chart:
    ranked, top = list(found.accuracies.values()), {found.best, *found.level_with_best}
    drawn = []
    for title, look, is_top in (
        ("Best, or level with it", {"color": style.BLUE}, True),
        ("Behind", {"color": style.GREY, "symbol": "circle-open"}, False),
    ):
        if rows := [(each.accuracy, each.name, at) for at, each in enumerate(ranked) if (each.name in top) == is_top]:
            estimates, names, places = zip(*rows, strict=True)
            marker, hover = look | {"size": 9}, "%{text}: %{x:.1f}%<extra></extra>"
            drawn.append(series.estimates_in_rows(title, estimates, names, places, marker, hovertemplate=hover))
    return Chart(
        "Accuracy by condition",
        drawn,
        "Accuracy (%)",
        "",
        height=_height(found),
        y_axis=_rows(found),
        layout={"hovermode": "closest"},
        note="Each accuracy is on the condition's own questions. Which are level with the best follows paired tests.",
    )


def differences(found: ConditionResults, marked: tuple[str, str] | None) -> Chart:
    """A square for each ordered pair. Its x is the student's place among `found.accuracies`, and its y the teacher's.

    The square of the `marked` student and teacher gets a frame.
    """
    names = list(found.accuracies)
    kinds: dict[str, list[tuple[Pair, Estimate]]] = {}
    for pair in found.pairs:
        if pair.difference is not None:
            for side, gap in ((pair, pair.difference), (replace(pair, a=pair.b, b=pair.a), -pair.difference)):
                kind = "Cannot tell" if not pair.differs else "Worse" if gap.value < 0 else "Better"
                kinds.setdefault(kind, []).append((side, gap))
    labels = _rows(found)["ticktext"]
    ticks = {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": labels, "fixedrange": True}
    # Long names slant to the left, where there is room. Plotly hides one that would pass the right edge.
    ticks |= {"autotickangles": [0, -30, -90], "showgrid": False, "zeroline": False}
    small = {"tickfont": {"size": 8}} if len(names) > _MOST_IN_FULL_SIZE else {}
    frames = []
    if marked:
        x, y = map(names.index, marked)
        frames = [
            {"type": "rect", "x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5, "line": {"color": style.SLATE}}
        ]
    return Chart(
        "Paired differences",
        [_squares(kind, kinds[kind], names) for kind in _GAPS if kind in kinds],
        "Student",
        "Teacher",
        height=_height(found),
        x_axis=ticks | {"range": [-0.6, len(names) - 0.4]} | small,
        y_axis=_rows(found),
        layout={"shapes": frames, "hovermode": "closest", "legend": style.LEGEND_ABOVE | {"itemsizing": "constant"}},
        note="Teacher minus student, in points, on common questions. A filled mark has a Holm-adjusted p below 0.05.",
    )


def _squares(title: str, found: Sequence[tuple[Pair, Estimate]], names: Sequence[str]) -> series.Series:
    rows = [(pair.b, pair.a, gap.value, gap.low, gap.high, _hover(pair, gap)) for pair, gap in found]
    students, teachers, *numbers, hovers = zip(*rows, strict=True)
    value, low, high = np.array(numbers, dtype=np.float64)
    colour, symbol = _GAPS[title]
    side = max(min(_GRID_PIXELS / len(names), 44), 8)
    drawn = series.dots(
        title,
        list(map(names.index, students)),
        list(map(names.index, teachers)),
        {"symbol": symbol, "size": side, "color": style.translucent(colour, 0.4)},
        hovertext=hovers,
        hoverinfo="text",
    )
    if len(names) <= _MOST_WITH_FIGURES:
        drawn = drawn.styled(mode="markers+text", text=list(map(points, value.tolist())), textfont={"size": 11})
    gaps = {"points": 100 * value, "points_low": 100 * low, "points_high": 100 * high}
    return replace(drawn, columns={"x": list(students), "y": list(teachers), **gaps})


def _hover(pair: Pair, gap: Estimate) -> str:
    lines = (
        f"{pair.a} minus {pair.b}",
        f"{with_interval(gap)} points on {count(pair.n, 'question')}",
        "Not tested" if pair.p_adjusted is None else f"Holm {p_equals(pair.p_adjusted)}",
    )
    return "<br>".join(map(style.literal, lines))


def best_per_question(choice: BestPerQuestion) -> Chart:
    sizes = [step.size for step in choice.curve]
    some = f" ({choice.n_heldout:,} questions)" if choice.n_heldout < choice.n else ""
    drawn = []
    for title, figure, colour, symbol in (
        ("In hindsight", "hindsight", style.ORANGE, "circle-open"),
        ("Predicted", "predicted", style.BLUE, "diamond"),
        (f"Held-out{some}", "heldout", style.GREEN, "circle"),
    ):
        if getattr(choice, figure) is not None:
            estimates = [getattr(step, figure) for step in choice.curve]
            values, stroke = [100 * each.value for each in estimates], {"color": colour, "width": 2.2}
            marker = {"color": colour, "symbol": symbol, "size": 8}
            line = series.line(title, sizes, values, stroke, digits=1, mode="lines+markers", marker=marker)
            drawn.append(line.with_intervals("y", estimates, cap=3))
    drawn.append(
        series.reference("Best single", sizes, [100 * choice.best_single.value] * len(sizes), "dash", digits=1)
    )
    return Chart(
        "Best per question",
        drawn,
        "Conditions to choose from, the most accurate first",
        "Accuracy (%)",
        x_axis={"tickmode": "array", "tickvals": sizes},
        note="Only the questions that all conditions have are used. The hindsight figure includes luck.",
        n=choice.n,
    ).noting("The prediction chooses on all samples but one, and scores on that one." if choice.predicted else "")


def correlations(pairs: Sequence[Correlation]) -> Chart:
    labels = [f"{pair.first[1]} and {pair.second[1]}" for pair in pairs]
    drawn = []
    for title, figure, marker, shift in (
        ("As measured", "measured", {"color": style.GREY, "symbol": "circle-open"}, -0.17),
        ("Noise removed", "corrected", {"color": style.BLUE}, 0.17),
    ):
        if known := {at: found for at, pair in enumerate(pairs) if (found := getattr(pair, figure))}:
            estimates, names = list(known.values()), [labels[at] for at in known]
            dots = series.dots(
                title,
                [each.value for each in estimates],
                np.add(list(known), shift),
                marker | {"size": 8},
                text=list(map(style.literal, names)),
                hovertemplate="%{text}: %{x:.2f}<extra></extra>",
            )
            named = replace(dots, columns=dots.columns | {"y": names})
            drawn.append(named.with_intervals("x", estimates, scale=1, cap=0))
    return Chart(
        "Correlation of deltas",
        drawn,
        f"Correlation of deltas against {pairs[0].first[0]}",
        "",
        height=style.rows_height(len(pairs)) + 20,
        y_axis=style.rows_axis(labels, 64),
        layout={"shapes": [style.upright(0, "dash")], "hovermode": "closest"},
    )
