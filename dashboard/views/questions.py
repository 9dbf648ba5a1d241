"""The rows themselves: search them, read one in full, and export them."""

import html

import numpy as np
import pandas as pd
import streamlit as st

from rarscope.core.data.arrays import Ints
from rarscope.core.data.phrases import count
from rarscope.core.export import export_bytes
from rarscope.core.results import questions as rows
from rarscope.core.results.deltas import rewards_joint
from rarscope.core.text import cautions
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.text.wording import p_text, percent
from rarscope.dashboard.charts import deltas as figures
from rarscope.dashboard.widgets import selector, ui

MOST_LISTED = 50_000
FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "JSON Lines": ".jsonl"}
SELECTED, WINS, HARMED, MISSES, PICKED = "Selected", "Biggest wins", "Most harmed", "Worst misses", "Pick on a chart"
COLUMNS = {
    "id": st.column_config.TextColumn("Id"),
    "score": st.column_config.NumberColumn("Score", format="%g", help="The detector's score."),
    "student": st.column_config.NumberColumn("Student", format="%.3f"),
    "teacher": st.column_config.NumberColumn("Teacher", format="%.3f"),
    "delta": st.column_config.NumberColumn("Delta", format="%+.3f"),
    "heldout": st.column_config.NumberColumn("Held-out", format="%+.3f", help="The delta on later samples."),
    "posterior_delta": st.column_config.NumberColumn("Posterior", format="%+.3f", help="The estimated true delta."),
    "posterior_p_helps": st.column_config.NumberColumn(
        "P(helps)", format="%.2f", help="The chance that the true delta is above zero."
    ),
    "fisher_p": st.column_config.NumberColumn("Fisher p", format="%.2g"),
    "question": st.column_config.TextColumn("Question", width="large"),
}

view = ui.view()
analysis, selection = view.analysis, view.selection
evidence, rule = analysis.evidence, selection.rule


def picked() -> Ints:
    joint = evidence.remember("rewards", None, lambda: rewards_joint(evidence))
    figure = figures.histogram(analysis.distribution) if joint is None else figures.rewards_bubbles(joint)
    event = ui.chart(
        figure.update_layout(dragmode="select"), "pick", on_select="rerun", selection_mode=("points", "box")
    )
    spots = np.array([(point["x"], point["y"]) for point in event.selection.points]).reshape(-1, 2) / 100
    return rows.at_deltas(evidence, spots[:, 0]) if joint is None else rows.at_rewards(evidence, *spots.T)


def grades(samples: rows.SideSamples) -> str:
    def squares(grades: list[int]) -> str:
        return "".join('<i class="right"></i>' if grade else "<i></i>" for grade in grades)

    later = f"<b>held out: {sum(samples.later)} of {len(samples.later)}</b>{squares(samples.later)}" * bool(
        samples.later
    )
    return f'<div class="rs-grades">{squares(samples.original)}{later}</div>'


def in_full(member: int) -> None:
    one = np.array([member])
    row = rows.overview_frame(rule, one).iloc[0]
    facts = [f"{row['id']}: delta {row['delta']:+.3f}"]
    if "fisher_p" in row:
        facts.append(f"Fisher p {p_text(row['fisher_p'])}")
    if "posterior_delta" in row:
        chance = percent(min(row["posterior_p_helps"], 0.9999))
        facts.append(f"true delta about {row['posterior_delta']:+.3f}, above zero with chance {chance}")
    if pd.notna(row.get("heldout")):
        facts.append(f"held-out delta {row['heldout']:+.3f}")
    ui.answer("; ".join(facts) + ".")
    for side, samples in rows.samples_of(evidence, member).items():
        score = f"{side}: {sum(samples.original)} of {len(samples.original)} correct (filled)"
        st.html(f'<p class="rs-note">{score}</p>{grades(samples)}')
    for column, role in zip(st.columns(2), ("question", "rewrite"), strict=True):
        text = rows.text_of(evidence, role, one)
        body = f"Add a {role} column to read it here." if text is None else text.fillna("").iloc[0]
        if role == "question" and (theory := rows.text_of(evidence, "theory", one)) is not None:
            body = f"{theory.fillna('').iloc[0]}\n\n{body}"
        column.html(f'<p class="rs-note">{role.capitalize()}</p><p class="rs-text">{html.escape(body)}</p>')


ui.title("Which questions are they?", "Tick a row to read it in full. Click a column's heading to sort by it.")
answer_place = st.container()
selector.selection_controls()
lists = [SELECTED, WINS, HARMED, MISSES, PICKED]
shown = st.segmented_control(
    "Show", lists, default=SELECTED, required=True, key="list", persist_state="session", label_visibility="collapsed"
)
ranked_by = "delta" if evidence.model is None else "posterior delta"
if shown == SELECTED:
    members, chosen_by = selection.members, selection.description
elif shown in (WINS, HARMED):
    members = evidence.remember("extremes", shown, lambda: rows.extremes(evidence, harmed=shown == HARMED))
    chosen_by = f"{'lowest' if shown == HARMED else 'highest'} {ranked_by}"
elif shown == PICKED:
    members, chosen_by = picked(), "picked on the chart"
elif analysis.detectors:
    first = analysis.detectors.index(rule.name) if rule.name in analysis.detectors else 0
    rule = analysis.detector(st.selectbox("Detector", analysis.detectors, first, width=280)).rule
    members = evidence.remember("misses", rule, lambda: rows.worst_misses(rule))
    chosen_by = f"widest gap between rank by {rule.name} and rank by delta"
else:
    members, chosen_by = selection.members[:0], "no detector is shown"

with st.container(horizontal=True, vertical_alignment="bottom"):
    search = st.text_input(
        "Search",
        placeholder="Search id, question or rewrite",
        label_visibility="collapsed",
        key="search",
        icon=":material/search:",
    )
    suffix = FORMATS[
        st.selectbox(
            "Format", list(FORMATS), label_visibility="collapsed", width=130, key="format", persist_state="session"
        )
    ]
    if search:
        members, chosen_by = rows.matching(evidence, members, search), f"{chosen_by} and the text '{search}'"
    ui.download(
        f"Export {count(len(members))}",
        lambda: export_bytes(rows.export_frame(evidence, members, chosen_by), suffix),
        f"rarscope-selection{suffix}",
        type="primary",
        disabled=not len(members),
        key="export",
        help="Exactly the rows listed, with the file's own columns plus posterior and p-value.",
    )
with answer_place:
    if shown == PICKED and not len(members) and not search:
        ui.answer("Click a point on the chart, or drag a box, to list its questions.")
    elif shown == SELECTED and not selection.n:
        ui.answer(nothing_selected(selection))
    else:
        ui.answer(f"{len(members):,} of {count(len(evidence))}: {chosen_by}.")

if len(members):
    listed = members[:MOST_LISTED]
    frame = rows.overview_frame(rule, listed)
    if "question" in frame:
        frame["question"] = frame["question"].str.slice(0, 140)
    # Keyed by the rows, so that a tick never carries over to another list.
    key = f"rows-{hash((view.table.digest, listed.tobytes()))}"
    event = st.dataframe(
        frame,
        hide_index=True,
        height=320,
        column_config=COLUMNS,
        on_select="rerun",
        selection_mode="single-row",
        key=key,
    )
    if len(members) > MOST_LISTED:
        ui.note(f"The first {MOST_LISTED:,} are listed; search and export cover all {len(members):,}.")
    ui.cautions([selection.tie_notice] if selection.tie_notice and shown == SELECTED else [])
    ui.cautions(cautions.basis_cautions(evidence), cautions.model_cautions(evidence, analysis.distribution))
    ui.heading("One question in full", "The ticked row, or else the first of these in the file.")
    in_full(int(listed[next(iter(event.selection.rows), 0)]))
