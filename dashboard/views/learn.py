"""I have no detector. Can one be learned, and used on new questions?"""

import streamlit as st

from rarscope.core.learn.inputs import Offer, offers, usual_inputs
from rarscope.core.text.learning import folds_line
from rarscope.dashboard.content.learning import LearnSection, learn_section
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.widgets import new_questions, training, ui


def page() -> None:
    section = learn_section(ui.view().analysis)
    ui.title(
        "Can a detector be learned?",
        "rarscope trains a model to predict each question's delta from what is known before the teacher runs. It then "
        "appears on every page as the detector `learned`.",
    )
    if section is None and training.current():
        ui.answer("Learning a detector. The other pages stay usable meanwhile.")
    elif section is None:
        ui.answer("No detector has been learned yet. Choose what it may read of each question, and press Learn.")
    else:
        ui.answer(section.verdict())
        ui.readouts(section.readouts())
        ui.cautions(section.cautions())
    inputs()
    if section is not None:
        diagnostics(section)
    new_questions.section()


def label(offer: Offer) -> str:
    marks = {
        offer.input.kind: offer.input.kind != "number",
        "from the samples": offer.from_samples,
        "needs the answer": offer.needs_answer and not offer.from_samples,
        "needs the rewrite": offer.needs_rewrite,
    }
    said = ", ".join(mark for mark, applies in marks.items() if applies)
    return f"{offer.name} ({said})" if said else offer.name


def inputs() -> None:
    view = ui.view()
    learned = view.analysis.learned
    table = pipeline.as_declared(view.table, view.choices) if view.choices.where else view.analysis.table
    offered = offers(table)
    if not offered:
        ui.note("This file has nothing to learn from. Add the question's text, a category or a score to it.")
        return
    # What was picked is kept here, since Streamlit forgets a widget's value on leaving its page.
    basis = view.table.digest, learned and learned.inputs
    kept_for, picked = st.session_state.get("learn-picked", (None, ()))
    if kept_for != basis:
        picked = learned.inputs if learned else usual_inputs(table, view.choices.detector)

    def pick(names: list[str]) -> None:
        st.session_state["learn-picked"] = basis, names

    with st.container(horizontal=True, vertical_alignment="bottom"):
        use = st.multiselect(
            "Learn from",
            list(offered),
            format_func=lambda name: label(offered[name]),
            placeholder="Choose columns",
            help="New questions will need these columns too. Those that hold the outcome are not offered.",
            **ui.bound("learn-from", [name for name in picked if name in offered], pick),
        )
        buttons = st.container(horizontal=True, width="content")
    undeclared = [name for name in use if offered[name].undeclared]
    if learned is None and not undeclared and any(offer.undeclared for offer in offered.values()):
        ui.note("Your own scores are not chosen for you. Add those that you computed without the graded samples.")
    declared = not undeclared or st.checkbox(
        f"I computed {', '.join(map(ui.code_span, undeclared))} without the graded samples",
        help="A score from the very samples that were graded shares their luck, and a detector would learn that luck.",
    )
    if training.current():
        buttons.button("Stop", on_click=training.stop)
        training.progress()
        return
    origin = (*view.choices.origin, *(f"{name}=independent" for name in undeclared))
    unchanged = learned is not None and set(use) == set(learned.inputs)
    ready = bool(use) and declared and not unchanged
    buttons.button("Learn", type="primary", disabled=not ready, on_click=training.start, args=(tuple(use), origin))
    if message := training.error():
        ui.paragraph("error", message)


def diagnostics(section: LearnSection) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        ui.heading(
            "Are its predictions the right size?",
            "The questions in ten groups, from the lowest predicted delta to the highest. Delivered deltas are free of "
            "the gate's bias. Bars are 95% intervals.",
        )
        ui.note(section.calibration_verdict())
        ui.chart(section.calibration(), "calibration")
    with right:
        ui.heading(
            "Would more labels help?",
            "The same detector, learned from an eighth, a quarter and a half of the labelled rows, and scored on all "
            "of them. A curve that still climbs at its right end should climb further.",
        )
        ui.note(section.curve_verdict())
        ui.chart(section.curve(), "learning-curve")
    for table in section.tables():
        ui.heading(table.title, "An input moves the prediction by the standard deviation of its effect on it.")
        ui.table(table.frame)
        ui.note(table.caption)
    ui.note(folds_line(section.learned))


page()
