"""Where do I set the threshold?"""

from functools import partial

import streamlit as st

from rarscope.core.text import cautions, verdicts
from rarscope.dashboard.charts import payoff as figures
from rarscope.dashboard.content import readouts
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import selector, ui

view = ui.view()
analysis, selection = view.analysis, view.selection
rule = selection.rule
by_score = selector.way() == "threshold"
main, other = (figures.by_threshold, figures.by_fraction)[:: 1 if by_score else -1]


def at_threshold(view: View) -> None:
    analysis, selection = view.analysis, view.selection
    ui.answer(verdicts.payoff_verdict(selection, analysis.distribution, corrected=analysis.corrected))
    selector.selection_controls()
    figures_place = st.container()  # filled after the chart, which must not wait for the model's intervals
    ui.threshold_chart(main(analysis, selection), "payoff", selector.choose_groups)
    with figures_place:
        ui.readouts(readouts.payoff(analysis, selection))
    ui.cautions(analysis.selection_cautions(selection))


ui.title(
    "Where do I set the threshold?",
    "Payoff is the accuracy that the whole labelled set gains when only the kept rows get the teacher. Move the "
    "threshold with the slider, by typing it, or with a click on the curve. The shaded band holds for all thresholds "
    "at once.",
)
selector.explore(at_threshold)

if name := analysis.detector_in_focus(selection):
    best = analysis.best_threshold(name)
    ui.heading("The best threshold" if rule.is_detector else "The best threshold of the best detector")
    ui.answer(verdicts.best_threshold_verdict(best, analysis.detector(name).rule, corrected=analysis.corrected))
    ui.readouts(readouts.best_threshold(best))
    if best.threshold is not None:
        st.button("Use this threshold", on_click=partial(ui.session().select, name, threshold=best.threshold))

ui.heading(
    "Every detector, by fraction selected" if by_score else "By raw threshold",
    "The hindsight oracle ranks rows by their measured deltas, luck included, so nothing can reach it. The noise "
    "ceiling is what a detector that knew every true delta would gain.",
)
ui.chart(other(analysis, selection, marked=False), "payoff-other")
ui.cautions(cautions.sharing_cautions(analysis.leaderboard.detectors, corrected=analysis.corrected))
