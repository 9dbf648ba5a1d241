"""Which detector is best, and is the gap real?"""

from dataclasses import replace

import streamlit as st

from rarscope.dashboard.charts.leaders import MOST_SHOWN
from rarscope.dashboard.content.detectors import AUC, QINI, DetectorsSection
from rarscope.dashboard.content.track import oracle_stop, oracle_track
from rarscope.dashboard.widgets import bind, layers, leaderboard, origins, ui
from rarscope.dashboard.widgets.slider import slider

_AUCS = {"corrected": "Corrected", "measured": "Measured"}


def page() -> None:
    view = ui.view()
    search, auc = bind.preference("detector_search", ""), bind.preference("auc", "corrected")
    section = DetectorsSection(view.analysis, view.choices.by, search.value, auc.value == "measured")
    ui.title(
        "Which detector is best, and is the gap real?",
        "A detector is a cheap score that is meant to predict where the teacher pays.",
    )
    ui.answer(section.verdict())
    standings = view.analysis.leaderboard.standings
    matters = any(entry.qini.readings or entry.hinges_on_origin for entry in standings)
    origins.question([result._rule for result in view.analysis.leaderboard.results], matters=matters)
    if section.shown:
        main_charts(section, auc)
    ui.cautions(section.cautions())
    layers.section()
    ui.heading(
        "Leaderboard",
        "Click a name to select rows by that detector on every page, and a direction to turn it round. Brackets hold "
        "95% intervals. A gap is unclear unless it stays significant after allowing for all the pairs.",
    )
    leaderboard.table(section)
    with st.container(horizontal=True, vertical_alignment="center"):
        leaderboard.add_detector()
        if len(standings) > MOST_SHOWN or search.value:
            label = "Find a detector"
            bind.text(
                label, search, placeholder=label, label_visibility="collapsed", icon=":material/search:", width=260
            )
            ui.paragraph("note", *section.remarks())
    if section.shown:
        bind.folded("measures", "More measures, and the tables to download", measures, section)
        bind.folded("pairs", "All pairs of detectors", pairs, section)


def main_charts(section: DetectorsSection, auc: bind.Setting) -> None:
    left, *right = st.columns(1 + section.has_auc_curve, gap="medium")
    with left:
        with st.container(horizontal=True, height=38, border=False, vertical_alignment="center"):
            ui.heading("Gain over random", f"{QINI} Bars are 95% intervals.")
        ui.chart(section.gain_over_random(), "leaderboard")
    if section.has_auc_curve:
        with right[0]:
            with st.container(horizontal=True, height=38, border=False, vertical_alignment="center", wrap=False):
                ui.heading(
                    "AUC",
                    f"{AUC} The measured top rows are partly the luckiest, so the corrected AUC looks for the rows "
                    "with the highest true deltas. Drag on the chart to choose their share, the oracle fraction.",
                )
                if section.can_correct_auc:
                    bind.segments("AUC", _AUCS, auc, label_visibility="collapsed")
            auc_chart(section)


def auc_chart(section: DetectorsSection) -> None:
    session, chart = ui.session(), section.auc_by_fraction()
    with ui.chart_to_drag(chart, "auc", shown=chart, with_slider=True):
        by_delta = None if section.corrects_auc else section.analysis._rule("delta")
        slider(
            "oracle",
            oracle_track(by_delta, "auc"),
            oracle_stop(by_delta, section.analysis.oracle_fraction, "auc"),
            lambda share: session.change(oracle_fraction=share),
            charts=["auc"],
        )


def measures(section: DetectorsSection) -> None:
    share = bind.choice("oracle_fraction").times(100)
    bind.number("Oracle fraction for AUC (%)", share, within=(0.01, 99.99), step=5.0, width=200)
    board = section.leaderboard(section.shown)
    # The files list every detector, shown or not.
    ui.text_table(replace(board, title="Every measure", caption=f"{board.caption} {board.note}"), section.leaderboard)
    if len((routing := section.routing()).frame):
        ui.text_table(routing)
    if (chart := section.auc_against_share()).series:
        ui.heading("AUC against payoff", "A high AUC finds the rows with large deltas, but may not avoid harmed ones.")
        ui.chart(chart, "auc-share")


def pairs(section: DetectorsSection) -> None:
    if len((table := section.comparisons()).frame):
        ui.text_table(table)
    else:
        ui.note("It takes two detectors that can be judged fairly.")


page()
