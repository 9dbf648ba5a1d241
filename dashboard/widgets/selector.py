"""The one selection that every page shares: its rule, and its threshold by slider, by typing or by a click."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from rarscope.core.metrics.ranking import Ranking
from rarscope.core.results.selection import Selection
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import ui

_WAYS = {"threshold": "Score", "fraction": "Fraction", "rows": "Rows"}
_TESTS = {"fisher": "fisher (exact test)", "bonferroni": "bonferroni (test)", "bh": "bh (Benjamini-Hochberg test)"}
_RULE_HELP = (
    "delta: the measured delta. posterior: the model's estimate of the true delta. fisher, bonferroni, bh: a "
    "significance test, uncorrected or corrected. All of these need the teacher run on every row; a detector does not."
)


def way() -> str:
    choices = ui.view().choices
    return "fraction" if choices.fraction is not None else "rows" if choices.rows is not None else "threshold"


def choose_groups(groups: int, given_as: str | None = None) -> None:
    """Keep exactly the rule's best `groups` tie groups, stated the way the user is stating it."""
    rule = ui.view().selection.rule
    rows = rule.ranking.rows_in(groups)
    amounts = {"threshold": rule.threshold_for(groups), "fraction": rows / len(rule.ranking), "rows": rows}
    given_as = given_as or way()
    ui.session().select(rule.name, **{given_as: amounts[given_as]})


def explore(draw: Callable[[View], None], *, alone: bool = True) -> None:
    """Draw what depends on the threshold. If nothing else does, `alone`, a move redraws this part only."""

    def outside() -> tuple[object, ...]:
        session = ui.session()
        return session.view.selection.by, way(), session.error, session.question, session.link

    def part() -> None:
        if ui.session().request is not None:  # only on a rerun of this part, as the entry script settles the others
            before = outside()
            ui.session().settle()
            if outside() != before:
                st.rerun()
            ui.keep_url()
        draw(ui.view())

    (st.fragment(part) if alone else part)()


def selection_controls() -> None:
    view, session = ui.view(), ui.session()
    selection, choices, by, given_as = view.selection, view.choices, view.selection.by, way()

    def change_rule(other: str) -> None:
        session.select(other, fraction=choices.fraction, rows=choices.rows)

    rule_column, way_column, slider_column, typed_column = st.columns([2.7, 1.9, 3.6, 1.8], vertical_alignment="top")
    rules = list(dict.fromkeys([*view.analysis.rule_names, selection.by]))
    rule_column.selectbox(
        "Select by",
        rules,
        format_func=lambda name: _TESTS.get(name, name),
        help=_RULE_HELP,
        **ui.bound("by", selection.by, change_rule),
    )
    way_column.selectbox(
        "Given as",
        list(_WAYS),
        format_func=_WAYS.__getitem__,
        **ui.bound("way", given_as, lambda new: choose_groups(max(selection.groups, 1), new)),
    )
    label, value, slider, typed, scale = _amount(selection, given_as)

    def change_amount(amount: float | None) -> None:
        if amount is not None:
            session.select(by, **{given_as: amount if scale == 1 else amount / scale})

    def slid(amount: float) -> None:
        # The browser adds up steps in floats, and would report zero as 1e-17.
        change_amount(round(amount, -math.floor(math.log10(slider["step"]))))

    # A widget with a new range must be a new widget, or it would report the old one's value.
    identity = f"{given_as}-{slider['min_value']}-{slider['max_value']}"
    inside = min(max(value, slider["min_value"]), slider["max_value"])
    slider_column.slider(label, **slider, **ui.bound(f"slider-{identity}", inside, slid))
    typed_column.number_input(
        "Or type it", step=slider["step"], **typed, **ui.bound(f"typed-{identity}", value, change_amount)
    )


def _amount(selection: Selection, given_as: str) -> tuple[str, Any, dict[str, Any], dict[str, Any], int]:
    """The label, the value shown, the slider's and the number box's arguments, and shown units per stored unit."""
    choices, rule = ui.view().choices, selection.rule
    if given_as == "fraction":
        slider = {"min_value": 1.0, "max_value": 100.0, "step": 1.0, "format": "%.0f%%"}
        typed = {"min_value": 0.0, "max_value": 100.0, "format": "%.2f"}
        return "Keep at most (%)", 100 * (choices.fraction or 0.0), slider, typed, 100
    if given_as == "rows":
        whole: dict[str, Any] = {"min_value": 1, "max_value": max(len(rule.ranking), 2), "step": 1}
        return "Keep at most (rows)", choices.rows, whole, {"min_value": 1}, 1
    if rule.is_test:
        level = {"min_value": 0.001, "max_value": 0.25, "step": 0.001, "format": "%g"}
        return "Keep p below", selection.threshold, level, {"format": "%g"}, 1
    label = f"Keep scores at or {'below' if rule.ranking.lower else 'above'}"
    if not rule.is_detector:
        label = "At or above (0.25 = 25 points)"
    return label, selection.threshold, _score_range(rule.ranking), {"format": "%g"}, 1


def _score_range(ranking: Ranking) -> dict[str, Any]:
    """Round ends, and between 50 and 500 round steps."""
    low, high = sorted(ranking.scores(np.array([0, -1])).tolist())
    digits = -math.floor(math.log10((high - low or abs(high) or 1) / 50))
    step = 10.0**-digits
    low, high = round(math.floor(low / step) * step, digits), round(math.ceil(high / step) * step, digits)
    return {
        "min_value": low,
        "max_value": max(high, low + step),
        "step": step,
        "format": f"%.{max(digits, 0)}f" if abs(digits) <= 6 else "%.3g",
    }
