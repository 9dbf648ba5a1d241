"""What every page shares: the drop zone, the file, the settings and the report."""

import html
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.reading import NO_CLUSTER, cluster_choices
from rarscope.core.results.slices import slice_columns, slice_labels
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.content.file import conditions_line, samples_line
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state.pipeline import Inputs, applied_when_read, filters
from rarscope.dashboard.widgets import bind, intake, ui
from rarscope.dashboard.widgets.bind import Setting

_SAMPLES = {"original": "Original", "heldout": "Held-out", "pooled": "Pooled"}
_DROP_ANYWHERE = "<script>{}</script>".format((Path(__file__).parents[1] / "assets" / "drop.js").read_text("utf-8"))


def drop_zone() -> None:
    formats = (
        "CSV, Parquet, JSON, xlsx or an evaluation log; two runs; or a file a task. Up to "
        f"{st.get_option('server.maxUploadSize')} MB each. They stay on this machine."
    )
    intake.uploader("Drop a file anywhere", "file", lambda file: ui.session().open(Inputs(file)), help=formats)
    with st.container(key="unseen-drop"):
        st.html(_DROP_ANYWHERE, unsafe_allow_javascript=True)


def file_card() -> None:
    view = ui.view()
    kept = len(view.analysis.table)
    rows = count(kept) if kept == len(view.table) else f"{kept:,} of {count(len(view.table))}"
    st.html(
        f'<p class="rs-file"><b>{html.escape(view.table.name)}</b><br>{rows} '
        + ('<span class="rs-badge">Simulated: made-up data</span>' if view.table.simulated else "")
        + f'</p><p class="rs-note">{html.escape(samples_line(view.analysis._labelled))}</p>'
        + f'<p class="rs-note">{html.escape(conditions_line(view.table))}</p>'
    )


def settings() -> None:
    with st.container(horizontal=True, gap="xsmall", wrap=False):
        _filter()
        with st.popover("Settings", width="stretch", key="settings"), st.container(width=280):
            _basis()
    ui.refusal("where-", "cluster", "samples")


def _basis() -> None:
    view = ui.view()
    if columns := list(dict.fromkeys(filter(None, [*cluster_choices(view.table), view.analysis.table.cluster_column]))):
        bind.select(
            "Questions are grouped by",
            {NO_CLUSTER: "Nothing", **told_apart(tuple(columns))},
            replace(bind.choice("cluster"), value=view.analysis.table.cluster_column),
            help="Questions that share a theory or passage are not independent. Every interval allows for that.",
        )
    if view.table.heldout is not None:
        help = "The samples that every figure rests on. Held-out ones were drawn later; pooled is both together."
        bind.select("Samples", _SAMPLES, bind.choice("samples"), help=help)
    bind.toggle(
        "Show as measured",
        bind.choice("as_measured"),
        help="Leave out the corrections for the gate, for shared noise and for selection, as a plain analysis would.",
    )


def _filter() -> None:
    view, session = ui.view(), ui.session()
    active = filters(view.table, view.choices)

    def keep(column: str, values: list[str]) -> None:
        wanted = active | {column: values}
        slices = (f"{name}={value}" for name, kept in wanted.items() for value in kept)
        session.change(where=(*applied_when_read(session.view.table, session.view.choices), *slices))

    with st.popover("Filter", width="stretch", type="primary" if active else "secondary", key="filter"):
        columns = {"": "Choose a column", **told_apart(tuple(slice_columns(view.analysis.table)))}
        further = bind.select("Column", columns, bind.preference("filter", ""), width=320)
        for column in dict.fromkeys(filter(None, [*active, further])):
            try:
                slices = list(slice_labels(view.table, column).categories)
            except RarscopeError as error:
                ui.paragraph("error", str(error))
                continue
            kept = Setting(f"where-{column}", active.get(column, []), partial(keep, column))
            bind.several(f"Keep rows where {ui.code_span(column)} is", slices, kept, placeholder="Anything")


def report_button() -> None:
    session = ui.session()

    def render() -> str:
        view = session.view
        return render_report(view.inputs, view.choices, view.analysis, view.selection)

    ui.download(
        "Download report",
        render,
        "rarscope-report.html",
        width="stretch",
        help="One HTML file that opens offline: verdicts, charts, checks, and the command that reproduces it.",
    )
