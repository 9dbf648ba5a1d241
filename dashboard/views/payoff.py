"""Where do I set the threshold?"""

from functools import partial

import streamlit as st

from rarscope.core.results.accuracy import cost_columns
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.content.accuracy import AccuracySection
from rarscope.dashboard.content.payoff import BestThresholdSection, PayoffSection, best_threshold_section, opening
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import bind, selector, ui

_SHOWN = {"gain": "Gain in points", "accuracy": "Accuracy and cost"}


def page() -> None:
    view, shown = ui.view(), "gain"
    # The switch shares the title's line, which keeps both charts in a 768-pixel window.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        heading()
        if view.analysis.accuracy is not None:
            shown = bind.segments("Show", _SHOWN, bind.preference("payoff", "gain"), label_visibility="collapsed")
    choices, selection = opening(view.analysis, view.choices, view.selection)
    section = PayoffSection(view.analysis, selection, choices.recover)
    if shown == "accuracy":
        accuracy = AccuracySection(view.analysis, selection, choices.recover)
        selector.live_section(accuracy, {"payoff": section.by_threshold, "accuracy": accuracy.by_spend}, choices)
    else:
        charts = {"payoff": section.by_threshold, "payoff-detectors": section.by_fraction}
        selector.live_section(section, charts, choices)
    ui.cautions(section.cautions())
    costs(view)
    if (best := best_threshold_section(view.analysis, selection)) is not None:
        bind.folded("best", "The threshold that pays most", best_threshold, best)


def heading() -> None:
    ui.title(
        "Where do I set the threshold?",
        "Payoff is the accuracy that the whole labelled set gains when only the kept rows get the teacher. Drag the "
        "threshold on either chart or on the strip of scores, or use the arrow keys. The shaded band holds for all "
        "thresholds at once. The hindsight oracle ranks rows by their measured deltas, luck included, so nothing can "
        "reach it. The noise ceiling is what a detector that knew every true delta would gain.",
    )


def best_threshold(section: BestThresholdSection) -> None:
    ui.answer(section.verdict())
    ui.readouts(section.readouts())
    if (threshold := section.best.threshold) is not None:
        st.button("Use this threshold", on_click=partial(ui.session().select, section.rule.name, threshold=threshold))


def costs(view: View) -> None:
    with st.container(horizontal=True):
        bind.number(
            "Cost of a call (points)",
            bind.choice("cost").times(100),
            within=(0, 100),
            step=0.5,
            width=220,
            help="What using the teacher on one question costs you, in accuracy points. It is taken off each kept row.",
        )
        if columns := list(dict.fromkeys(filter(None, [*cost_columns(view.table), view.choices.cost_column]))):
            bind.select(
                "Measure spend in",
                {None: "Calls", **told_apart(tuple(columns))},
                bind.choice("cost_column"),
                width=260,
                help="A column with each row's cost of using the teacher, in your own unit, such as tokens or dollars.",
            )
    ui.refusal("cost")


page()
