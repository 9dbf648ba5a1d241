"""If I keep the top rows, what will they really deliver?"""

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.results.deltas import retest_joint
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.wording import with_interval
from rarscope.dashboard.charts import curse as figures
from rarscope.dashboard.content import readouts, tables
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import intake, selector, ui

view = ui.view()
analysis, selection = view.analysis, view.selection
evidence = analysis.evidence


def retest() -> None:
    joint = evidence.remember("retest", None, lambda: retest_joint(evidence))
    if joint is not None:
        ui.note(
            "Each re-measured question, first look against second. Winners fall back from the dashed line toward the "
            "middle."
        )
        ui.chart(figures.retest_map(joint), "retest")
    elif evidence.later_spent:
        ui.note("This export's later samples took part in choosing its rows. Open the full file instead.")
    elif evidence.samples != "original":
        ui.note("Set Samples to Original in the sidebar to compare them with the held-out ones.")
    else:
        ui.note("This file has no held-out samples. Add lists longer than k_original, or drop a re-measurement here.")
    intake.second_file(
        "remeasured",
        "Fresh samples",
        "A second file joined by id, with new samples on both sides. Re-sampling only the teacher leaves about half "
        "the curse in place.",
    )


def compare() -> None:
    if not selection.n:
        ui.note("Select some rows first: their number is the budget.")
        return
    ui.note(
        f"Every rule takes its top {count(selection.n)}; a tie at the edge is shared evenly. Best prediction first."
    )
    ui.chart(figures.rules_at_budget(analysis.compare_rules(selection.n)), "rules")
    ui.table(tables.rules_at_budget(analysis, selection.n))


def plan() -> None:
    goal_column, amount_column, _ = st.columns([2, 2, 2])
    goal = goal_column.radio(
        "Aim for", ["A precision", "A power"], horizontal=True, key="plan-goal", persist_state="session"
    )
    if goal == "A precision":
        margin = amount_column.number_input(
            "Margin (± points)",
            0.01,
            100.0,
            2.0,
            0.5,
            key="plan-margin",
            persist_state="session",
            help="Half the width of the held-out mean's 95% interval.",
        )
        wanted = {"margin": margin / 100}
    else:
        power = amount_column.number_input(
            "Power (%)",
            50,
            99,
            80,
            5,
            key="plan-power",
            persist_state="session",
            help="The chance that the held-out interval excludes zero, allowing for the prediction's own error.",
        )
        wanted = {"power": power / 100}
    try:
        ui.answer(verdicts.plan_verdict(analysis.plan(selection, **wanted), for_power="power" in wanted))
    except RarscopeError as error:
        ui.note(str(error))
    else:
        ui.note(
            "Export the rows on the Questions page, sample both sides afresh, and drop the result under Held-out "
            "samples."
        )


def at_threshold(view: View) -> None:
    analysis, selection = view.analysis, view.selection
    ui.answer(verdicts.curse_verdict(selection, analysis.distribution))
    selector.selection_controls()
    figures_place = st.container()  # filled after the chart, which must not wait for the model's intervals
    ui.threshold_chart(figures.across_thresholds(analysis, selection), "curse", selector.choose_groups)
    with figures_place:
        ui.readouts(readouts.curse(analysis, selection))
    ui.cautions(
        analysis.selection_cautions(selection),
        cautions.heldout_cautions(selection),
        analysis.order_notices if evidence.heldout_delta is not None else (),
    )
    if selection.heldout is not None and selection.split_half is not None:
        ui.note(f"The split-half proxy gives {with_interval(selection.split_half)} points.")


ui.title(
    "What will the top rows really deliver?",
    "Rows chosen for their high deltas were partly lucky, and the luck does not repeat. That drop is the winner's "
    "curse.",
)
sections = {"Held-out samples": retest, "Compare rules at this budget": compare, "Plan a re-measurement": plan}
# Only the first section does not depend on the threshold.
selector.explore(at_threshold, alone=sections.get(st.session_state.get("curse-tab", ""), retest) is retest)
ui.sections("curse-tab", sections)
