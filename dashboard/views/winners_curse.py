"""If I keep the top rows, what will they really deliver?"""

import math

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.core.text import verdicts
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.questions import ids_needed
from rarscope.dashboard.widgets import bind, intake, selector, ui


def page() -> None:
    ui.title(
        "What will the top rows really deliver?",
        "Rows chosen for their high deltas were partly lucky, and the luck does not repeat. That drop is the winner's "
        "curse. Drag the threshold on the chart or under it, or use the arrow keys.",
    )
    view = ui.view()
    section, labelled = CurseSection(view.analysis, view.selection, with_proxy=False), view.analysis._labelled
    selector.live_section(section, {"curse": section.across_thresholds}, view.choices)
    ui.cautions(section.cautions(), () if labelled.heldout_delta is None else sample_order_notices(labelled.table))
    tabs = {"Held-out samples": retest}
    if section.can_compare:
        tabs["Compare rules at this budget"] = compare
    if not labelled.why_no_model:
        tabs["Plan a re-measurement"] = plan
    bind.tabs("curse_tab", tabs, section)


def retest(section: CurseSection) -> None:
    labelled = section.analysis._labelled
    if (chart := section.retest()) is not None:
        ui.note(
            "Each re-measured question, first look against second. Winners fall back from the dashed line toward the "
            "middle."
        )
        ui.chart(chart, "retest")
    elif labelled.table.heldout_spent:
        ui.note("This export's later samples took part in choosing its rows. Open the full file instead.")
    elif labelled.samples != "original":
        ui.note("Set Samples to Original, under Settings, to compare them with the held-out ones.")
    elif labelled.table.new_rewrite is not None:
        ui.note("This file was re-measured only with new rewrites. Add samples with the first ones to see their luck.")
    else:
        ui.note("This file has no held-out samples. Measure these questions again, and drop the result here.")
    intake.second_file(
        "remeasured",
        "Fresh samples",
        "A second file joined by id, with new samples on both sides. Re-sampling only the teacher leaves about half "
        "the curse in place.",
    )


def compare(section: CurseSection) -> None:
    ui.chart(section.rules_chart(), "rules")
    ui.text_table(section.rules_table())


def plan(section: CurseSection) -> None:
    with st.container(horizontal=True):
        goal = bind.segments("Aim for", {"margin": "A precision", "power": "A power"}, bind.preference("aim", "margin"))
        if goal == "margin":
            # Until the user types a margin, it follows the selection, so that it can always be reached.
            margin, help = bind.preference("margin", reachable_margin(section)), "Half the width of the 95% interval."
            amount = bind.number("Margin (± points)", margin, within=(0.01, 100), step=0.5, help=help, width=220)
        else:
            help = "The chance that the held-out interval excludes zero, allowing for the prediction's own error."
            amount = bind.number(
                "Power (%)", bind.preference("power", 80), within=(50, 99), step=5, help=help, width=220
            )
    wanted = {goal: amount / 100}
    try:
        ui.answer(
            verdicts.plan_verdict(section.analysis.plan(section.selection, **wanted), for_power="power" in wanted)
        )
    except RarscopeError as error:
        ui.note(str(error))
    else:
        ui.note(
            ids_needed(section.analysis.table)
            or "Export the rows on the Questions page, sample both sides afresh, and drop the result under Held-out "
            "samples."
        )


def reachable_margin(section: CurseSection) -> float:
    """Two points, or if more, one and a half times the margin that unlimited samples would leave."""
    try:
        smallest = 100 * section.analysis.plan(section.selection, margin=0).smallest_margin
    except RarscopeError:
        smallest = 0.0
    return min(max(2.0, float(math.ceil(1.5 * smallest))), 100.0)


page()
