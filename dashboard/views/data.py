"""What was read, how, and what was left out."""

import pandas as pd
import streamlit as st

from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.results.questions import skip_reasons
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.dashboard.content.file import checks, conditions_line, how_read, samples_line
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import bind, intake, ui


def page() -> None:
    view = ui.view()
    table, labelled = view.table, int(view.table.labelled.sum())
    ui.title("What was read?", "Check the roles before you trust a figure. Anything guessed is marked as inferred.")
    later = "" if table.heldout is None else " It has held-out samples."
    skipped = len(table) - labelled
    kinds = f": {labelled:,} labelled, and {skipped:,} skipped with no delta" if skipped else ", each with a delta"
    ui.answer(f"Read {count(len(table), 'question')} from {table.name}{kinds}.{later}")
    ui.cautions(table.notices, sample_order_notices(view.analysis.table))
    reading(view)
    samples_and_gate(view)
    left_out(table)
    ui.heading("Checks")
    ui.table(checks(table).query("Result != 'Not run'"))
    detectors_found(table)
    more_files()


def reading(view: View) -> None:
    ui.heading("How it was read")
    ui.paragraph("ok", conditions_line(view.table))
    ui.table(how_read(view.table))
    intake.change_reading()


def samples_and_gate(view: View) -> None:
    table = view.table
    ui.heading("Samples and gate")
    ui.note(f"{samples_line(view.analysis._labelled)} {table.no_counts_reason or ''}")
    bind.number(
        "Gate",
        bind.choice("gate"),
        within=(0, 1),
        step=0.05,
        placeholder="From the file",
        width=220,
        help="Rows whose student accuracy, from 0 to 1, is above it are skipped. Lowering it skips more.",
    )
    ui.refusal("gate")


def left_out(table: Table) -> None:
    if reasons := skip_reasons(table):
        ui.heading("Left out", "A skipped row has no delta. It is never counted as a zero.")
        ui.table(pd.DataFrame({"Why": list(reasons), "Rows": [f"{rows:,}" for rows in reasons.values()]}))


def detectors_found(table: Table) -> None:
    ui.heading("Detectors found")
    if table.detectors:
        found = [
            {
                "Name": name,
                "Source": "built in" if detector.built_in else "column",
                "Scored": "By default." if detector.automatic else f"Only if you add it. {detector.set_aside}",
            }
            for name, detector in sorted(table.detectors.items(), key=lambda entry: not entry[1].automatic)
        ]
        ui.table(pd.DataFrame(found))
    else:
        ui.note("None. Add a numeric column of scores, or student_reward for the built-in ones.")


def more_files() -> None:
    ui.heading("More files", "Each is joined to this file by id, never by position.")
    scores, fresh = st.columns(2)
    with scores:
        intake.second_file("scores", "Detector scores", "An id column, and one numeric column for each detector.")
    with fresh:
        intake.second_file("remeasured", "Fresh samples", "New samples on both sides: one file, or two runs together.")
    # Whoever can reach the page could read the server's files, so this is offered on loopback only.
    if st.get_option("server.address") in ("127.0.0.1", "localhost", "::1"):
        with st.form("by-path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                "Open by path", key="path", placeholder="A large file, a folder, a pattern or an hf:// address"
            )
            st.form_submit_button("Open", on_click=open_by_path)
        ui.refusal("path")


def open_by_path() -> None:
    ui.session().cause = "path"
    ui.session().open(Inputs(st.session_state["path"].strip()))


page()
