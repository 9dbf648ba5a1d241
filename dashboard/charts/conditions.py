"""Several conditions: their accuracies and differences, choosing among them, and how alike their deltas are."""

from collections.abc import Sequence
from dataclasses import replace

from rarscope.core.data.phrases import count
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
        if places := [place for place, each in enumerate(ranked) if (each.name in top) == is_top]:
            estimates, names = [ranked[at].accuracy for at in places], [ranked[at].name for at in places]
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
    pairs = [pair for pair in found.pairs if pair.difference is not None]
    pairs += [replace(pair, a=pair.b, b=pair.a, difference=pair.difference and -pair.difference) for pair in pairs]
    kinds: dict[str, list[Pair]] = {kind: [] for kind in _GAPS}
    for pair in pairs:
        is_worse = pair.difference is not None and pair.difference.value < 0
        kinds[list(kinds)[int(is_worse) if pair.differs else 2]].append(pair)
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
        [_squares(title, own, names) for title, own in kinds.items() if own],
        "Student",
        "Teacher",
        height=_height(found),
        x_axis=ticks | {"range": [-0.6, len(names) - 0.4]} | small,
        y_axis=_rows(found),
        layout={"shapes": frames, "hovermode": "closest", "legend": style.LEGEND_ABOVE | {"itemsizing": "constant"}},
        note="Teacher minus student, in points, on common questions. A filled mark has a Holm-adjusted p below 0.05.",
    )


def _squares(title: str, pairs: Sequence[Pair], names: Sequence[str]) -> series.Series:
    values = [pair.difference.value for pair in pairs if pair.difference]
    colour, symbol = _GAPS[title]
    side = max(min(_GRID_PIXELS / len(names), 44), 8)
    drawn = series.dots(
        title,
        [names.index(pair.b) for pair in pairs],
        [names.index(pair.a) for pair in pairs],
        {"symbol": symbol, "size": side, "color": style.translucent(colour, 0.4)},
        hovertext=list(map(_hover, pairs)),
        hoverinfo="text",
    )
    if len(names) <= _MOST_WITH_FIGURES:
        drawn = drawn.styled(mode="markers+text", text=list(map(points, values)), textfont={"size": 11})
    columns = {"x": [pair.b for pair in pairs], "y": [pair.a for pair in pairs], "points": [100 * v for v in values]}
    numbers = [pair.difference for pair in pairs if pair.difference]
    columns["points_low"] = [each.low and 100 * each.low for each in numbers]
    columns["points_high"] = [each.high and 100 * each.high for each in numbers]
    return replace(drawn, columns=columns)


def _hover(pair: Pair) -> str:
    lines = (
        f"{pair.a} minus {pair.b}",
        f"{with_interval(pair.difference)} points on {count(pair.n, 'question')}",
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
        if places := [place for place, pair in enumerate(pairs) if getattr(pair, figure) is not None]:
            estimates, names = [getattr(pairs[at], figure) for at in places], [labels[at] for at in places]
            dots = series.dots(
                title,
                [each.value for each in estimates],
                [place + shift for place in places],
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
