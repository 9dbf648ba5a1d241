"""Does this detector, and its threshold, hold on other data?"""

from functools import partial

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.transfer import dividing_columns
from rarscope.core.transfer import USUAL_SHARE_OF_GAIN, Transfer
from rarscope.dashboard.content.transfer import TransferSection, transfer_of
from rarscope.dashboard.widgets import bind, ui
from rarscope.dashboard.widgets.bind import Setting

_WAYS = {
    "recover": "A share of the gain",
    "fraction": "A share of the questions",
    "threshold": "One threshold for all",
    "spend": "A spend",
}
_AMOUNTS = {"recover": "Share of the gain (%)", "fraction": "Sent to the teacher (%)", "threshold": "Threshold"}
_USUAL_FRACTION = 0.3


def page() -> None:
    view = ui.view()
    ui.title(
        "Does the threshold hold on other data?",
        "A threshold is set on each slice of the questions, and judged on every other. Each square gives the share of "
        "the teacher's gain that it recovers there, its 95% interval, and the share of questions sent to the teacher. "
        "A slice that judges its own threshold is cross-validated. Slices of under 30 questions are left "
        "out, and the map leaves out those in which the teacher is not clearly better.",
    )
    answer, (column_place, *places) = st.container(), st.columns(4)
    with column_place:
        columns = list(dict.fromkeys(filter(None, [*dividing_columns(view.table), view.choices.across])))
        across = bind.select("Across", columns, bind.choice("across"))
    try:
        with st.spinner("Judging each slice…"):
            section = TransferSection(view.analysis, transfer_of(view.analysis, view.choices, across))
            verdict = section.found.verdict
    except RarscopeError as error:
        with answer:
            ui.answer(str(error))
        st.button(
            "Use the best detector",
            on_click=partial(ui.session().select, "delta"),
            disabled=not view.selection._rule.is_detector,
        )
        return
    with answer:
        ui.answer(verdict)
    controls(section.found, places)
    ui.refusal("across", "carry-")
    for chart in section.charts():
        ui.chart(chart, "transfer")
        ui.note(chart.note)
    ui.heading("Does one detector lead everywhere?")
    ui.answer(section.found.detectors_verdict)
    bind.tabs("transfer", _TABLES, section)
    if view.choices.across is None:
        st.button("Add this page to the report and paper", on_click=partial(ui.session().change, across=across))


def controls(found: Transfer, places: list[st.delta_generator.DeltaGenerator]) -> None:
    """They change the selection that all pages share."""
    session, analysis, by, goal = ui.session(), ui.view().analysis, found.by, found.goal
    usual = {"recover": USUAL_SHARE_OF_GAIN, "fraction": _USUAL_FRACTION, "threshold": 0.0, "spend": _USUAL_FRACTION}
    for first in found.crossings[:1]:
        usual |= {"threshold": first.threshold, "spend": float(f"{first.spend:.2g}")}

    def choose(name: str, way: str, amount: float) -> None:
        session.select(name, **{way: amount})

    kept = ("recover", USUAL_SHARE_OF_GAIN) if goal.way == "threshold" else (goal.way, goal.amount)
    with places[0]:
        bind.select("Detector", list(found.table.detectors), Setting("carry-by", by, lambda name: choose(name, *kept)))
    with places[1]:
        bind.select("Set by", _WAYS, Setting("carry-way", goal.way, lambda way: choose(by, way, usual[way])))
    amount = Setting(f"carry-{goal.way}", goal.amount, partial(choose, by, goal.way))
    with places[2]:
        if goal.way == "threshold" or (goal.way == "spend" and analysis.cost_column):
            bind.number(_AMOUNTS.get(goal.way, "Spend per question"), amount)
        else:
            bind.number(_AMOUNTS.get(goal.way, "Share of the calls (%)"), amount.times(100), within=(0, 100), step=5.0)


_TABLES = {
    "Gain": lambda section: ui.text_table(section.gains()),
    "AUC": lambda section: ui.text_table(section.aucs()),
    "Thresholds": lambda section: ui.text_table(section.key_table()),
}

page()
