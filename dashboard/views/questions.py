"""The rows themselves: search them, read one in full, and export them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
import streamlit as st

from rarscope.core.data.arrays import Ints
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.export import export_bytes
from rarscope.core.results import questions, training
from rarscope.core.results.deltas import rewards_histogram
from rarscope.core.results.rules import Rule
from rarscope.core.text import cautions
from rarscope.core.text.thresholds import kept_by
from rarscope.dashboard.charts import deltas as charts
from rarscope.dashboard.content.questions import SelectedRowsSection, ids_needed, listed_rows, question_html, side_names
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import selector, ui

MOST_LISTED = 50_000
FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "JSON Lines": ".jsonl"}
TRAINING_SET = "Training set"
SELECTED, WINS, HARMED, MISSES, PICKED = "Selected", "Biggest wins", "Most harmed", "Worst misses", "Pick on a chart"
IN_HUNDREDTHS = ("student", "teacher", "delta", "heldout", "posterior_delta")
COLUMNS = {
    "id": st.column_config.TextColumn("Id"),
    "score": st.column_config.NumberColumn("Score", format="%.6g", help="The detector's score."),
    "delta": st.column_config.NumberColumn("Delta, points", format="%+.1f"),
    "heldout": st.column_config.NumberColumn("Held-out", format="%+.1f", help="The delta on later samples, in points."),
    "posterior_delta": st.column_config.NumberColumn(
        "Posterior", format="%+.1f", help="The estimated true delta, in points."
    ),
    "posterior_p_helps": st.column_config.NumberColumn(
        "P(helps)", format="%.2f", help="The chance that the true delta is above zero."
    ),
    "fisher_p": st.column_config.NumberColumn("Fisher p", format="%.2g"),
}


@dataclass(frozen=True, eq=False)
class Listing:
    """Some labelled rows, how they were chosen, and the rule whose score is shown beside them."""

    members: Ints
    chosen_by: str  # An export's record holds these words.
    rule: Rule


def page() -> None:
    view = ui.view()
    selection, labelled = view.selection, view.analysis._labelled
    ui.title(
        "Which questions are they?", "Click a question to read it in full. Click a column's heading to sort by it."
    )
    answer_place = st.container()
    lists = [SELECTED, WINS, HARMED, MISSES, PICKED]
    shown = st.segmented_control(
        "Show",
        lists,
        default=SELECTED,
        required=True,
        key="list",
        persist_state="session",
        label_visibility="collapsed",
    )
    section = SelectedRowsSection(view.analysis, selection)
    if shown == SELECTED:
        selector.controls()
        with st.container(key="slider-place"):
            selector.threshold_slider(section, {})
    unsearched = listing_of(view, shown)
    listing = search_and_export(unsearched)
    with answer_place:
        if shown == PICKED and not len(unsearched.members):
            ui.answer("Pick on the chart to list the questions there.")
        elif shown == SELECTED and (listing is unsearched or not selection.n):
            selector.live_answer(section.verdict())
        else:
            chosen_by = listing.chosen_by.replace(selection.description, kept_by(selection), 1)
            ui.answer(listed_rows(len(listing.members), len(labelled), chosen_by))
    if len(listing.members):
        list_rows(listing)
        tie = [selection.tie_notice] if selection.tie_notice and shown == SELECTED else []
        ui.cautions(tie, cautions.basis_cautions(labelled))


def listing_of(view: View, shown: str) -> Listing:
    analysis, selection = view.analysis, view.selection
    labelled, rule = analysis._labelled, selection._rule
    if shown == SELECTED:
        return Listing(selection.members, selection.description, rule)
    if shown in (WINS, HARMED):
        end, gain = "lowest" if shown == HARMED else "highest", "delta" if labelled.model is None else "posterior delta"
        return Listing(questions.extremes(labelled, harmed=shown == HARMED), f"{end} {gain}", rule)
    if shown == PICKED:
        return Listing(picked(view), "picked on the chart", rule)
    if not analysis.detectors:
        return Listing(selection.members[:0], "no detector is shown", rule)
    first = analysis.detectors.index(rule.name) if rule.name in analysis.detectors else 0
    detector = analysis.detector(st.selectbox("Detector", analysis.detectors, first, width=280))
    chosen_by = f"widest gap between rank by {detector.name} and rank by delta"
    return Listing(questions.worst_misses(detector), chosen_by, detector._rule)


def picked(view: View) -> Ints:
    labelled = view.analysis._labelled
    joint, names = rewards_histogram(labelled), view.table.reading.names
    chart = (
        charts.histogram(view.analysis.distribution, names) if joint is None else charts.rewards_bubbles(joint, names)
    )
    # Streamlit reports no click while a drag draws a box, so the chart does one or the other.
    box = st.radio("Pick by", ["Click", "Box"], horizontal=True, help="Hold Shift to add to what is picked.") == "Box"
    chart = replace(chart, layout=chart.layout | {"dragmode": "select" if box else "pan", "hoverdistance": -1})
    fixed = {} if box else {"fixedrange": True}
    chart = replace(chart, x_axis=chart.x_axis | fixed, y_axis=chart.y_axis | fixed)
    event = ui.chart(chart, "pick", on_select="rerun", selection_mode="box" if box else "points")
    spots = np.array([(point["x"], point["y"]) for point in event.selection.points]).reshape(-1, 2) / 100
    return questions.at_deltas(labelled, spots[:, 0]) if joint is None else questions.at_rewards(labelled, *spots.T)


def search_and_export(listing: Listing) -> Listing:
    """Return the rows that match the search, which are the ones that the button exports."""
    labelled = listing.rule.labelled
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        search = st.text_input(
            "Search",
            placeholder="Search id, question or rewrite",
            label_visibility="collapsed",
            key="search",
            icon=":material/search:",
        ).strip()
        chosen = st.selectbox(
            "Format",
            [*FORMATS, TRAINING_SET],
            label_visibility="collapsed",
            width=140,
            key="format",
            persist_state="session",
        )
        if search:
            matches = questions.matching(labelled, listing.members, search)
            listing = Listing(matches, f"{listing.chosen_by} and the text '{search}'", listing.rule)
    if chosen == TRAINING_SET:
        with st.container():  # The table below must keep its place when the message comes and goes.
            download_training_set(listing)
        return listing
    with bar:
        ui.download(
            f"Export {count(len(listing.members))}",
            lambda: export_bytes(questions.export_frame(labelled, listing.members, listing.chosen_by), FORMATS[chosen]),
            f"rarscope-selection{FORMATS[chosen]}",
            type="primary",
            disabled=not len(listing.members),
            key="export",
            help="Exactly the rows listed, with the file's own columns plus posterior and p-value.",
        )
    if needed := ids_needed(labelled.table):
        ui.note(needed)
    return listing


def download_training_set(listing: Listing) -> None:
    """Unlike the rows, it is made before the download starts, so that the page can say what it holds."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        per_question = st.number_input("Answers a question, at most", 1, value=training.PER_QUESTION, width=200)
        pressed = st.button(
            "Download training set", icon=":material/download:", type="primary", disabled=not len(listing.members)
        )
        ui.note("Chat JSON Lines: the student's prompt, and a teacher's answer that is correct and finished.")
    if pressed:
        with st.spinner("Reading the answers"), shown_if_refused():
            found = training.training_set(listing.rule.labelled, listing.members, per_question)
            ui.start_download(lambda: b"".join(found.lines()), f"{ui.file_stem('training')}.jsonl", uuid4().hex)
            ui.paragraph("ok" if found.caps_recorded else "caution", str(found))


@contextmanager
def shown_if_refused() -> Iterator[None]:
    """Texts are read when they are asked for, and the file may lack them or have changed since it was opened."""
    try:
        yield
    except RarscopeError as error:
        ui.paragraph("error", str(error))


def list_rows(listing: Listing) -> None:
    """Show the rows as a table, in which a click opens a question."""
    members, rule = listing.members, listing.rule
    listed = members[:MOST_LISTED]
    frame = questions.overview_frame(rule, listed)
    # Rounded here, since the browser would round a half the other way from the opened question's sentence.
    frame = frame.assign(**{name: (100 * frame[name]).round(1) for name in IN_HUNDREDTHS if name in frame})
    if "question" in frame:
        frame["question"] = frame["question"].str.slice(0, 140)
    # The key follows the rows, so that a click never carries over to another list.
    key = f"rows-{hash((rule.labelled.table.digest, listed.tobytes()))}"
    # Buttons open a question, since the table also selects a cell when it only gains the focus.
    frame.insert(0, "read", "Read")
    buttons = {
        "read": st.column_config.ButtonColumn("", width=60, key=f"read-{key}"),
        "question": st.column_config.ButtonColumn(
            "Question", width="large", alignment="left", type="tertiary", key=f"question-{key}"
        ),
    }
    sides = {side: st.column_config.NumberColumn(name, format="%.1f%%") for side, name in side_names(rule).items()}
    st.dataframe(frame, hide_index=True, height=390, column_config=COLUMNS | sides | buttons, key=key)
    if click := st.session_state.get(f"read-{key}") or st.session_state.get(f"question-{key}"):
        open_question(rule, int(listed[click["row"]]))
    if len(members) > MOST_LISTED:
        ui.note(f"The first {MOST_LISTED:,} are listed; search and export cover all {len(members):,}.")


@st.dialog("One question in full", width="large")
def open_question(rule: Rule, member: int) -> None:
    with shown_if_refused():
        st.html(question_html(rule, member))


page()
