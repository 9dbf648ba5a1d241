"""What was read, how, and what was left out."""

import pandas as pd
import streamlit as st

from rarscope.core.data.phrases import count
from rarscope.core.reading import check_table
from rarscope.core.results.questions import skip_reasons
from rarscope.dashboard.content import readouts, tables
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.widgets import intake, ui

view, session = ui.view(), ui.session()
table, choices, evidence = view.table, view.choices, view.analysis.evidence
labelled = int(table.labelled.sum())

ui.title("What was read?", "Check the roles before you trust a figure. Anything guessed is marked as inferred.")
later = "" if table.heldout is None else " It has held-out samples."
ui.answer(
    f"{table.name} has {count(len(table), 'question')}: {labelled:,} labelled, and {len(table) - labelled:,} skipped "
    f"with no delta.{later}"
)
ui.cautions(table.notices, view.analysis.order_notices)
intake.preview(table.frame)

ui.heading("Column roles")
intake.role_form(
    "roles",
    list(map(str, table.frame.columns)),
    table.roles,
    choices.column,
    lambda column: session.change(column=column),
)

ui.heading("Samples and gate")
ui.note(f"{readouts.basis(view.analysis)} {table.no_counts_reason or ''}")
with st.container(horizontal=True):
    st.number_input(
        "k, samples a side",
        1,
        value=None,
        placeholder="From the file",
        width=220,
        help="For a file without sample lists. Leave it empty to infer it from the rewards.",
        **ui.choice("k", choices.k),
    )
    st.number_input(
        "Gate",
        0.0,
        1.0,
        value=None,
        step=0.05,
        format="%g",
        placeholder="From the file",
        width=220,
        help=(
            "Rows with a student reward above it are skipped. Lowering it skips more; raising it says how many rows "
            "would need annotating."
        ),
        **ui.choice("gate", choices.gate),
    )
    if choices.metric:
        st.button("Choose another metric", on_click=lambda: session.change(metric=None))

if reasons := evidence.remember("skips", None, lambda: skip_reasons(table)):
    ui.heading("Left out", "A skipped row has no delta. It is never counted as a zero.")
    ui.table(pd.DataFrame({"Why": list(reasons), "Rows": [f"{rows:,}" for rows in reasons.values()]}))

ui.heading("Checks")
ui.table(tables.checks(evidence.remember("checks", None, lambda: check_table(table))))

ui.heading("Detectors found")
if table.detectors:
    found = [
        {
            "Name": name,
            "Source": "built in" if detector.built_in else "column",
            "Scored": "by default" if detector.automatic else "only if you add it",
        }
        for name, detector in sorted(table.detectors.items(), key=lambda entry: not entry[1].automatic)
    ]
    ui.table(pd.DataFrame(found))
else:
    ui.note("None. Add a numeric column of scores, or student_reward for the built-in ones.")

ui.heading("More files", "Each is joined to this file by id, never by position.")
scores, fresh = st.columns(2)
with scores:
    intake.second_file("scores", "Detector scores", "An id column, and one numeric column for each detector.")
with fresh:
    intake.second_file("remeasured", "Fresh samples", "New samples on both sides, for some or all questions.")
# Whoever can reach the page could read the server's files, so this is offered on loopback only.
if st.get_option("server.address") in ("127.0.0.1", "localhost", "::1"):
    with st.form("by-path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Open by path", key="path", placeholder="A large file, a folder of Parquet shards, or an hf:// address"
        )
        st.form_submit_button("Open", on_click=lambda: session.open(Inputs(st.session_state["path"].strip())))
if view.inputs is not startup.SAMPLE:
    st.button("Open the simulated sample", on_click=lambda: session.open(startup.SAMPLE))
