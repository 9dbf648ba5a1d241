"""Let a target of gain or of spend set the threshold."""

import streamlit as st

from rarscope.core.results.accuracy import cost_columns
from rarscope.dashboard.widgets import ui

_RECOVER, _SPEND = "The cheapest that recovers", "The best within a spend"


def target_controls(detector: str) -> None:
    """The target applies to this detector, and the threshold that it finds becomes the selection."""
    view = ui.view()
    column = view.choices.cost_column
    goal_place, amount_place, button_place, column_place = st.columns([7, 6, 4, 5], vertical_alignment="bottom")
    goal = goal_place.selectbox("Target", [_RECOVER, _SPEND], key="target-goal", persist_state="session")
    if goal == _RECOVER:
        key, way, unit = "target-share", "recover", 100
        amount_place.number_input("Share of the teacher's gain (%)", 1.0, 100.0, 80.0, 5.0, format="%g", key=key)
    elif column is None:
        key, way, unit = "target-calls", "spend", 100
        amount_place.number_input("Share of the calls (%)", 0.0, 100.0, 30.0, 5.0, format="%g", key=key)
    else:
        key, way, unit = "target-spend", "spend", 1
        amount_place.number_input("Spend per labelled question", 0.0, value=1.0, format="%g", key=key)

    def meet() -> None:
        session = ui.session()
        session.select(detector, **{way: st.session_state[key] / unit})
        session.cause = "target"

    button_place.button("Set threshold", on_click=meet, key="target")
    if (columns := cost_columns(view.table)) or column:
        column_place.selectbox(
            "Cost column",
            list(dict.fromkeys([None, *columns, column])),
            format_func=lambda name: "None: count calls" if name is None else name,
            placeholder="None: count calls",
            help="Each row's cost of using the teacher, in your own unit, such as tokens or dollars.",
            **ui.choice("cost_column", column),
        )
    ui.refusal("target", "cost_column")
