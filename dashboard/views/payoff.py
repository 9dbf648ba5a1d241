"""Where do I set the threshold?"""

from functools import partial

import streamlit as st

from rarscope.core.text.cautions import sharing_cautions
from rarscope.dashboard.content.payoff import PayoffSection, best_threshold_section
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import selector, ui


def page() -> None:
    ui.title(
        "Where do I set the threshold?",
        "Payoff is the accuracy that the whole labelled set gains when only the kept rows get the teacher. Move the "
        "threshold with the slider, by typing it, or with a click on the curve. The shaded band holds for all "
        "thresholds at once.",
    )
    selector.explore(at_threshold)
    best_threshold(ui.view())
    other_axis(ui.view())


def at_threshold(view: View) -> None:
    section = PayoffSection(view.analysis, view.selection)
    ui.answer(section.verdict())
    selector.selection_controls()
    readouts_place = st.container()  # This is filled after the chart, which must not wait for the model's intervals.
    draw = section.by_threshold if selector.way() == "threshold" else section.by_fraction
    ui.threshold_chart(draw(marked=True), "payoff", selector.choose_groups)
    with readouts_place:
        ui.readouts(section.readouts())
    ui.cautions(section.cautions())


def best_threshold(view: View) -> None:
    if (section := best_threshold_section(view.analysis, view.selection)) is None:
        return
    ui.heading("The best threshold" if view.selection.rule.is_detector else "The best threshold of the best detector")
    ui.answer(section.verdict())
    ui.readouts(section.readouts())
    if section.best.threshold is not None:
        use = partial(ui.session().select, section.detector, threshold=section.best.threshold)
        st.button("Use this threshold", on_click=use)


def other_axis(view: View) -> None:
    analysis, by_score = view.analysis, selector.way() == "threshold"
    section = PayoffSection(analysis, view.selection)
    ui.heading(
        "Every detector, by fraction selected" if by_score else "By raw threshold",
        "The hindsight oracle ranks rows by their measured deltas, luck included, so nothing can reach it. The noise "
        "ceiling is what a detector that knew every true delta would gain.",
    )
    draw = section.by_fraction if by_score else section.by_threshold
    ui.chart(draw(marked=False), "payoff-other")
    rules = [result.rule for result in analysis.leaderboard.results]
    ui.cautions(sharing_cautions(rules, corrected=analysis.corrected))


page()
