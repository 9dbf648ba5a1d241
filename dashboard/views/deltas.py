"""Does it help, and how much of the spread is noise?"""

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.deltas import true_deltas_of
from rarscope.core.results.slices import selects_on_outcome, slice_columns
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
    analysis = section.analysis
    tabs = {
        "Counts": (counts, True),
        "True deltas": (without_noise, not (analysis._labelled.why_no_model or analysis.distribution.looks_like_noise)),
        "Student against teacher": (rewards, analysis.accuracy is not None),
        "By slice": (by_slice, bool(slice_columns(analysis.table))),
    }
    bind.tabs("deltas_tab", {title: draw for title, (draw, applies) in tabs.items() if applies}, section)


def counts(section: DeltasSection) -> None:
    ui.text_table(section.key_table())


def without_noise(section: DeltasSection) -> None:
    truth = true_deltas_of(section.analysis._labelled)
    assert truth is not None
    ui.note(
        "An estimate of the deltas without their sampling noise; trust its width more than its shape. The standard "
        f"deviation is {points(truth.measured_sd, signed=False)} points as measured, and about "
        f"{points(truth.sd, signed=False)} without the noise."
    )
    ui.chart(charts.true_spread(truth), "true-deltas")


def rewards(section: DeltasSection) -> None:
    chart, gated = section.rewards(), section.analysis._labelled.gate is not None
    assert chart is not None
    gate = " Rows to the right of the gate were skipped; change it on the Data page." if gated else ""
    ui.note(f"Above the dashed line the teacher is ahead.{gate}")
    ui.chart(chart, "rewards")


def by_slice(section: DeltasSection) -> None:
    labelled = section.analysis._labelled
    columns = slice_columns(labelled.table)
    fair = next((column for column in columns if not selects_on_outcome(labelled, column)), columns[0])
    hint = "To narrow every page to some slices, use Filter in the sidebar."
    column = bind.select("Slice by", columns, bind.preference("slice", fair), width=280, help=hint)
    try:
        chart = section.by_slice(column)
    except RarscopeError as error:
        ui.paragraph("error", str(error))
    else:
        ui.chart(chart, "slices")
        ui.paragraph("caution" if selects_on_outcome(labelled, column) else "note", chart.note)


page()
