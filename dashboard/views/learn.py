"""I have no detector. Can one be learned, and used on new questions?"""

import streamlit as st

from rarscope.core.learn.inputs import LEARNED, Offer, offers, usual_inputs
from rarscope.core.text.learning import folds_line
from rarscope.dashboard.content.learning import LearnSection, learn_section
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.widgets import bind, intake, layers, new_questions, origins, training, ui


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
        origins.question([section.analysis._rule(LEARNED)], matters=True)
    inputs()
    layers.section()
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
    usual = learned.inputs if learned else usual_inputs(table, view.choices.detector)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        use = bind.several(
            "Learn from",
            {name: label(offer) for name, offer in offered.items()},
            bind.preference(training.PICKED, list(usual)),
            placeholder="Choose columns" if offered else "Add the question's text, a score or vectors to the file",
            help="New questions will need these too. Columns that hold the outcome are not offered, and your own "
            "scores are not chosen for you.",
        )
        buttons = st.container(horizontal=True, width="content")
    unchanged = learned is not None and set(use) == set(learned.inputs)
    asked = [name for name in use if offered[name].can_be_declared]
    declared = (
        bool(asked)
        and not unchanged
        and bind.checkbox(
            f"I computed {', '.join(map(ui.code_span, asked))} without the graded answers",
            bind.preference(training.DECLARED, False),
            help="Hidden states of the prompt alone have seen no answer. Anything computed from the very answers "
            "that were graded shares their luck, and a detector would learn that luck.",
        )
    )
    if training.current():
        buttons.button("Stop", on_click=training.stop)
        training.progress()
        return
    stated = pipeline.origins_of(view.choices) | dict.fromkeys(asked if declared else (), "independent")
    stated.pop(LEARNED, None)  # What was said of the last learned detector says nothing of the next.
    origin = tuple(map("=".join, stated.items()))
    ready = bool(use) and not unchanged and (declared or not any(offered[name].undeclared for name in use))
    buttons.button("Learn", type="primary", disabled=not ready, on_click=training.start, args=(tuple(use), origin))
    if message := training.error():
        ui.paragraph("error", message)
    with st.expander("Add embeddings or hidden states", key="add-vectors"):
        help = "A .npz file with id and an array of (questions, width) or (questions, layers, width), or Parquet."
        intake.second_file("vectors", "Vectors, joined by id", help)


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
