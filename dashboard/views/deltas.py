"""Does it help, and how much of the spread is noise?"""

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.deltas import true_deltas_of
from rarscope.core.results.slices import selects_on_outcome, slice_columns, slice_means
from rarscope.core.text.wording import points
from rarscope.dashboard.charts import deltas as charts
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.widgets import bind, ui


def page() -> None:
    section = DeltasSection(ui.view().analysis)
    ui.title(
        "Does it help, and how much is noise?",
        "The student is the model on the bare question. The teacher is the same model with its rephrasing, or another "
        "intervention. Delta is teacher minus student accuracy.",
    )
    ui.answer(section.verdict())
    ui.readouts(section.readouts())
    ui.chart(section.histogram(), "deltas")
    ui.cautions(section.cautions())
    tabs = {"Counts": counts, "True deltas": without_noise, "Student against teacher": rewards, "By slice": by_slice}
    bind.tabs("deltas_tab", tabs, section)


def counts(section: DeltasSection) -> None:
    ui.table(section.key_table().frame)


def without_noise(section: DeltasSection) -> None:
    analysis = section.analysis
    truth = true_deltas_of(analysis.labelled)
    if truth is None:
        ui.note(f"Not estimated. {analysis.labelled.why_no_model}")
    elif analysis.distribution.looks_like_noise:
        ui.note("The deltas look like noise alone, so every true delta may be the same. There is no spread to draw.")
    else:
        ui.note(
            "An empirical-Bayes estimate of the deltas without their sampling noise; trust its width more than its "
            f"shape. The standard deviation is {points(truth.measured_sd, signed=False)} points as measured, and about "
            f"{points(truth.sd, signed=False)} without the noise."
        )
        ui.chart(charts.true_spread(truth), "true-deltas")


def rewards(section: DeltasSection) -> None:
    if (chart := section.rewards()) is None:
        ui.note("Add student_reward and teacher_reward to see where the deltas come from.")
        return
    gated = section.analysis.labelled.gate is not None
    gate = " Rows to the right of the gate were skipped; change it on the Data page." * gated
    ui.note(f"Above the dashed line the teacher is ahead.{gate}")
    ui.chart(chart, "rewards")


def by_slice(section: DeltasSection) -> None:
    labelled, corrected = section.analysis.labelled, section.analysis.corrected
    if not (columns := slice_columns(labelled.table)):
        ui.note("Add a column such as depth, gold answer or task to compare slices.")
        return
    fair = next((column for column in columns if not selects_on_outcome(labelled, column)), columns[0])
    hint = "To narrow every page to some slices, use Filter in the sidebar."
    column = bind.select("Slice by", columns, bind.preference("slice", fair), width=280, help=hint)
    try:
        slices = slice_means(labelled, column)
    except RarscopeError as error:
        ui.paragraph("error", str(error))
        return
    ui.chart(charts.slice_means(slices, column, corrected=corrected), "slices")
    if selects_on_outcome(labelled, column):
        ui.paragraph(
            "caution",
            f"{column} may come from the graded samples. If so, slicing by it is itself a selection, and noise alone "
            "sets these slices apart.",
        )
    elif corrected and labelled.gate is not None and labelled.ungated is not None:
        ui.note("The gate's bias is removed from these means.")


page()
