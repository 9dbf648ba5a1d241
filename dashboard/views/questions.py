"""The rows themselves: search them, read one in full, and export them."""

import html
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import streamlit as st

from rarscope.core.data.arrays import Ints
from rarscope.core.data.phrases import count
from rarscope.core.export import export_bytes
from rarscope.core.results import questions
from rarscope.core.results.deltas import rewards_histogram
from rarscope.core.results.rules import Rule
from rarscope.core.text import cautions
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import p_text, percent
from rarscope.dashboard.charts import deltas as charts
from rarscope.dashboard.content.questions import SelectedRowsSection, ids_needed, listed_rows
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import selector, ui

MOST_LISTED = 50_000
FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "JSON Lines": ".jsonl"}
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
    "question": st.column_config.TextColumn("Question", width="large"),
}


@dataclass(frozen=True, eq=False)
class Listing:
    """Some labelled rows, how they were chosen, and the rule whose score is shown beside them."""

    members: Ints
    chosen_by: str  # An export's record holds these words.
    rule: Rule


def page() -> None:
    view = ui.view()
    selection, labelled = view.selection, view.analysis.labelled
    ui.title("Which questions are they?", "Tick a row to read it in full. Click a column's heading to sort by it.")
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
        ticked = list_rows(listing)
        tie = [selection.tie_notice] if selection.tie_notice and shown == SELECTED else []
        ui.cautions(tie, cautions.basis_cautions(labelled))
        ui.heading("One question in full", "The ticked row, or else the first of these in the file.")
        in_full(listing.rule, ticked)


def listing_of(view: View, shown: str) -> Listing:
    analysis, selection = view.analysis, view.selection
    labelled, rule = analysis.labelled, selection.rule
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
    return Listing(questions.worst_misses(detector), chosen_by, detector.rule)


def picked(view: View) -> Ints:
    labelled = view.analysis.labelled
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
    with st.container(horizontal=True, vertical_alignment="bottom"):
        search = st.text_input(
            "Search",
            placeholder="Search id, question or rewrite",
            label_visibility="collapsed",
            key="search",
            icon=":material/search:",
        ).strip()
        suffix = FORMATS[
            st.selectbox(
                "Format", list(FORMATS), label_visibility="collapsed", width=130, key="format", persist_state="session"
            )
        ]
        if search:
            matches = questions.matching(labelled, listing.members, search)
            listing = Listing(matches, f"{listing.chosen_by} and the text '{search}'", listing.rule)
        ui.download(
            f"Export {count(len(listing.members))}",
            lambda: export_bytes(questions.export_frame(labelled, listing.members, listing.chosen_by), suffix),
            f"rarscope-selection{suffix}",
            type="primary",
            disabled=not len(listing.members),
            key="export",
            help="Exactly the rows listed, with the file's own columns plus posterior and p-value.",
        )
    if needed := ids_needed(labelled.table):
        ui.note(needed)
    return listing


def list_rows(listing: Listing) -> int:
    """Show the rows as a table, and return the one that is ticked, or else the first."""
    members, rule = listing.members, listing.rule
    listed = members[:MOST_LISTED]
    frame = questions.overview_frame(rule, listed)
    # Rounded here, since the browser would round a half the other way from the sentence below.
    frame = frame.assign(**{name: (100 * frame[name]).round(1) for name in IN_HUNDREDTHS if name in frame})
    if "question" in frame:
        frame["question"] = frame["question"].str.slice(0, 140)
    # Keyed by the rows, so that a tick never carries over to another list.
    key = f"rows-{hash((rule.labelled.table.digest, listed.tobytes()))}"
    event = st.dataframe(
        frame,
        hide_index=True,
        height=320,
        column_config=COLUMNS
        | {side: st.column_config.NumberColumn(name, format="%.1f%%") for side, name in side_names(rule).items()},
        on_select="rerun",
        selection_mode="single-row",
        key=key,
    )
    if len(members) > MOST_LISTED:
        ui.note(f"The first {MOST_LISTED:,} are listed; search and export cover all {len(members):,}.")
    return int(listed[next(iter(event.selection.rows), 0)])


def in_full(rule: Rule, member: int) -> None:
    one = np.array([member])
    row = questions.overview_frame(rule, one).iloc[0]
    facts = [f"{row['id']}: delta {100 * row['delta']:+.1f} points"]
    if "fisher_p" in row:
        facts.append(f"Fisher p {p_text(row['fisher_p'])}")
    if "posterior_delta" in row:
        chance = percent(min(row["posterior_p_helps"], 0.9999))
        facts.append(f"true delta about {100 * row['posterior_delta']:+.1f}, above zero with chance {chance}")
    if pd.notna(row.get("heldout")):
        facts.append(f"held-out delta {100 * row['heldout']:+.1f}")
    ui.answer("; ".join(facts) + ".")
    for side, samples in questions.samples_of(rule.labelled, member).items():
        name = html.escape(side_names(rule)[side.lower()])
        score = f"{name}: {sum(samples.original)} of {len(samples.original)} correct (filled)"
        st.html(f'<p class="rs-note">{score}</p>{grades(samples)}')
    for column, role in zip(st.columns(2), ("question", "rewrite"), strict=True):
        text = questions.text_of(rule.labelled, role, one)
        body = f"Add a {role} column to read it here." if text is None else text.fillna("").iloc[0]
        if role == "question" and (theory := questions.text_of(rule.labelled, "theory", one)) is not None:
            body = f"{theory.fillna('').iloc[0]}\n\n{body}"
        column.html(f'<p class="rs-note">{role.capitalize()}</p><p class="rs-text">{html.escape(body)}</p>')


def side_names(rule: Rule) -> dict[str, str]:
    return dict(zip(("student", "teacher"), rule.labelled.table.reading.pair or ("Student", "Teacher"), strict=True))


def grades(samples: questions.SideSamples) -> str:
    def squares(grades: list[int]) -> str:
        return "".join('<i class="right"></i>' if grade else "<i></i>" for grade in grades)

    later = f"<b>held out: {sum(samples.later)} of {len(samples.later)}</b>{squares(samples.later)}" * bool(
        samples.later
    )
    return f'<div class="rs-grades">{squares(samples.original)}{later}</div>'


page()
