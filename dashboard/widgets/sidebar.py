"""What every page shares: the drop zone, the file, the settings and the report."""

import html
from dataclasses import replace
from functools import partial

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.reading import NO_CLUSTER, cluster_choices
from rarscope.core.results.slices import slice_columns, slice_labels
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.content.file import conditions_line, samples_line
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.pipeline import Inputs, applied_when_read, filters
from rarscope.dashboard.widgets import bind, intake, ui
from rarscope.dashboard.widgets.bind import Setting

_SAMPLES = {"original": "Original", "heldout": "Held-out", "pooled": "Pooled"}
_MOST_CHIPS = 20


def drop_zone() -> None:
    formats = (
        "CSV, Parquet, JSON, xlsx or an evaluation log; two runs; or a file a task. Up to "
        f"{st.get_option('server.maxUploadSize')} MB each. They stay on this machine."
    )
    intake.uploader("Drop your file here", "file", lambda file: ui.session().open(Inputs(file)), help=formats)


def file_card() -> None:
    view = ui.view()
    is_sample = any(view.inputs.file is sample.file for sample in startup.SAMPLES.values())
    badge = "Simulated sample" if is_sample else "Simulated" if view.table.simulated else None
    kept = len(view.analysis.table)
    rows = count(kept) if kept == len(view.table) else f"{kept:,} of {count(len(view.table))}"
    st.html(
        f'<p class="rs-file"><b>{html.escape(view.table.name)}</b><br>{rows} '
        + (f'<span class="rs-badge">{badge}</span>' if badge else "")
        + f'</p><p class="rs-note">{html.escape(samples_line(view.analysis.labelled))}</p>'
        + f'<p class="rs-note">{html.escape(conditions_line(view.table))}</p>'
    )


def settings() -> None:
    view = ui.view()
    _detectors()
    _filter()
    ui.refusal("detector", "lower", "where-")
    if columns := list(dict.fromkeys(filter(None, [*cluster_choices(view.table), view.analysis.table.cluster_column]))):
        bind.select(
            "Cluster by",
            {NO_CLUSTER: "Nothing", **told_apart(tuple(columns))},
            replace(bind.choice("cluster"), value=view.analysis.table.cluster_column),
            help="Questions that share a theory or passage are not independent. Every interval allows for that.",
        )
    if view.table.heldout is not None:
        help = "Held-out samples score a detector fairly, even one that was computed from the original samples."
        bind.select("Samples", _SAMPLES, bind.choice("samples"), help=help)
    bind.toggle(
        "Show as measured",
        bind.choice("as_measured"),
        help="Leave out the corrections for the gate, for shared noise and for selection, as a plain analysis would.",
    )
    ui.refusal("cluster", "samples")


def _detectors() -> None:
    view, session = ui.view(), ui.session()
    analysis = view.analysis
    offered = sorted(view.table.detectors, key=lambda name: not view.table.detectors[name].automatic)
    # Hundreds of chips help nobody, so there an empty box means all of them.
    many = sum(found.automatic for found in view.table.detectors.values()) > _MOST_CHIPS

    def show(names: list[str]) -> None:
        if many and not names:
            session.change(detector=None)
            return
        view = session.view
        session.change(detector=tuple(names), lower=tuple(name for name in view.choices.lower if name in names))
        if view.selection.rule.is_detector and view.selection.by not in names:
            session.select("delta")

    def flip(lower: list[str]) -> None:
        view = session.view
        session.change(lower=tuple(lower))
        if (view.selection.by in lower) != (view.selection.by in view.choices.lower):
            session.select(view.selection.by, fraction=view.choices.fraction, rows=view.choices.rows)

    with st.popover(
        f"Detectors ({len(analysis.detectors)})", width="stretch", icon=":material/radar:", key="detectors"
    ):
        shown = [] if many and view.choices.detector is None else list(analysis.detectors)
        placeholder = "All of them. Type to find one." if many else "None"
        bind.several("Compare", offered, Setting("detector", shown, show), placeholder=placeholder, width=380)
        bind.several(
            "Lower is better",
            analysis.detectors,
            Setting("lower", view.choices.lower, flip),
            placeholder="None",
            help="The detectors for which a lower score predicts more gain.",
            width=380,
        )


def _filter() -> None:
    view, session = ui.view(), ui.session()
    active = filters(view.table, view.choices)

    def keep(column: str, values: list[str]) -> None:
        wanted = active | {column: values}
        slices = (f"{name}={value}" for name, kept in wanted.items() for value in kept)
        session.change(where=(*applied_when_read(session.view.table, session.view.choices), *slices))

    with st.popover(
        f"Filter ({'on' if active else 'off'})", width="stretch", icon=":material/filter_alt:", key="filter"
    ):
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
