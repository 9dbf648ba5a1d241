"""Where do I set the threshold?"""

from functools import partial

import streamlit as st

from rarscope.core.text.cautions import sharing_cautions
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import percent
from rarscope.dashboard.content.accuracy import accuracy_section
from rarscope.dashboard.content.payoff import PayoffSection, best_threshold_section
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import selector, target, ui

_SHOWN = ("Gain in points", "Accuracy and cost")


def page() -> None:
    # The switch shares the title's line, which keeps both charts in a 768-pixel window.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        heading()
    selector.explore(at_threshold)
    best_threshold(ui.view())
    set_by_target(ui.view())


def heading() -> None:
    ui.title(
        "Where do I set the threshold?",
        "Payoff is the accuracy that the whole labelled set gains when only the kept rows get the teacher. Drag the "
        "threshold on either chart or on the strip of scores, or use the arrow keys. The shaded band holds for all "
        "thresholds at once. The hindsight oracle ranks rows by their measured deltas, luck included, so nothing can "
        "reach it. The noise ceiling is what a detector that knew every true delta would gain.",
    )
    if ui.view().analysis.accuracy is not None:
        st.segmented_control(
            "Show",
            _SHOWN,
            default=_SHOWN[0],
            required=True,
            key="payoff-as",
            persist_state="session",
            label_visibility="collapsed",
        )


def at_threshold(view: View) -> None:
    analysis = view.analysis
    section = PayoffSection(analysis, view.selection)
    accuracy = accuracy_section(analysis, view.selection)
    if accuracy is not None and st.session_state.get("payoff-as") == _SHOWN[1]:
        selector.live_section(accuracy, {"payoff": section.by_threshold, "accuracy": accuracy.by_spend})
    else:
        selector.live_section(section, {"payoff": section.by_threshold, "payoff-detectors": section.by_fraction})
    rules = [result.rule for result in analysis.leaderboard.results]
    ui.cautions(section.cautions(), sharing_cautions(rules, corrected=analysis.corrected))


def best_threshold(view: View) -> None:
    if (section := best_threshold_section(view.analysis, view.selection)) is None:
        return
    ui.heading("The best threshold" if view.selection.rule.is_detector else "The best threshold of the best detector")
    ui.answer(section.verdict())
    ui.readouts(section.readouts())
    if section.best.threshold is not None:
        use = partial(ui.session().select, section.detector, threshold=section.best.threshold)
        st.button("Use this threshold", on_click=use)


def set_by_target(view: View) -> None:
    """A rule on the outcome needs the teacher on every row, so a target is met with a detector where one will do."""
    usable = view.analysis.leaderboard.best_for_routing
    by = view.selection.by if view.selection.rule.is_detector or usable is None else usable.name
    ui.heading("Or meet a target", "The threshold is chosen on these rows, so its gain is slightly optimistic.")
    met = view.choices.recover is not None or view.choices.spend is not None
    kept = f"{kept_by(view.selection)}, which keeps {percent(view.selection.fraction)} of the rows"
    ui.note(f"The target is met by {kept}." if met else f"This sets the threshold on {by}.")
    target.target_controls(by)


page()
