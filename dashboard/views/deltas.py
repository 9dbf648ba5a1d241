"""Does it help, and how much of the spread is noise?"""

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.deltas import rewards_joint, true_deltas
from rarscope.core.results.slices import is_outcome, slice_means
from rarscope.core.text.verdicts import deltas_verdict
from rarscope.core.text.wording import points
from rarscope.dashboard.charts import deltas as figures
from rarscope.dashboard.content import readouts, tables
from rarscope.dashboard.widgets import ui
from rarscope.dashboard.widgets.sidebar import slice_choices

analysis = ui.view().analysis
evidence, found = analysis.evidence, analysis.distribution


def counts() -> None:
    ui.table(tables.counts(analysis))


def without_noise() -> None:
    truth = evidence.remember("true deltas", None, lambda: true_deltas(evidence))
    if truth is None:
        ui.note(f"Not estimated. {evidence.why_no_model}")
    elif found.noise_only is not None and found.noise_only.finds_nothing:
        ui.note("The deltas look like noise alone, so every true delta may be the same. There is no spread to draw.")
    else:
        ui.note(
            "An empirical-Bayes estimate of the deltas without their sampling noise; trust its width more than its "
            f"shape. The standard deviation is {points(truth.measured_sd, signed=False)} points as measured, and about "
            f"{points(truth.sd, signed=False)} without the noise."
        )
        ui.chart(figures.true_spread(truth), "true-deltas")


def rewards() -> None:
    joint = evidence.remember("rewards", None, lambda: rewards_joint(evidence))
    if joint is None:
        ui.note("Add student_reward and teacher_reward to see where the deltas come from.")
        return
    gate = "" if evidence.gate is None else " Rows to the right of the gate were skipped; change it on the Data page."
    ui.note(f"Above the dashed line the teacher is ahead.{gate}")
    ui.chart(figures.rewards_map(joint, evidence.gate), "rewards")


def by_slice() -> None:
    if not (columns := slice_choices(evidence)):
        ui.note("Add a column such as depth, gold answer or task to compare slices.")
        return
    hint = "To narrow every page to some slices, use Filter in the sidebar."
    column = st.selectbox("Slice by", columns, key="slice-by", persist_state="session", width=280, help=hint)
    try:
        slices = evidence.remember("slice means", column, lambda: slice_means(evidence, column))
    except RarscopeError as error:
        ui.paragraph("error", str(error))
        return
    ui.chart(figures.slice_means(slices, column, corrected=analysis.corrected), "slices")
    if evidence.samples != "heldout" and evidence.remember(
        "outcome", column, lambda: is_outcome(evidence.table, column)
    ):
        ui.paragraph(
            "caution",
            f"{column} comes from the graded samples, so slicing by it is itself a selection: noise alone sets these "
            "slices apart.",
        )
    elif analysis.corrected and evidence.gate is not None and evidence.ungated is not None:
        ui.note("The gate's bias is removed from these means.")


ui.title(
    "Does it help, and how much is noise?",
    "The student is the model on the bare question. The teacher is the same model with its rephrasing, or another "
    "intervention. Delta is teacher minus student accuracy.",
)
ui.answer(deltas_verdict(found, corrected=analysis.corrected))
ui.readouts(readouts.deltas(analysis))
ui.chart(figures.histogram(found), "deltas")
ui.cautions(analysis.file_cautions)
ui.sections(
    "deltas-tab",
    {"Counts": counts, "True deltas": without_noise, "Student against teacher": rewards, "By slice": by_slice},
)
