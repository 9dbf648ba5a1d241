"""Which detector is best, and is the gap real?"""

from dataclasses import replace

import streamlit as st

from rarscope.dashboard.content import latex, markup
from rarscope.dashboard.content.detectors import MOST_SHOWN, DetectorsSection
from rarscope.dashboard.content.track import oracle_stop, oracle_track
from rarscope.dashboard.widgets import bind, origins, ui
from rarscope.dashboard.widgets.slider import slider


def page() -> None:
    section = DetectorsSection(ui.view().analysis)
    ui.title(
        "Which detector is best, and is the gap real?",
        "A detector is a cheap score meant to predict where the teacher pays. Choose detectors and their directions "
        "under Detectors in the sidebar.",
    )
    ui.answer(section.verdict())
    if len(section.analysis.detectors) > MOST_SHOWN:
        section = searched(section)
    if section.shown:
        main_charts(section)
        origins.origin_controls([entry.detector for entry in section.shown])
    origins.unscored_columns()
    if section.shown:
        leaderboard(section)
        details(section)


def searched(section: DetectorsSection) -> DetectorsSection:
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Find a detector"
        search = bind.text(
            label,
            bind.preference("detector_search", ""),
            placeholder=label,
            label_visibility="collapsed",
            icon=":material/search:",
            width=260,
        )
        section = replace(section, search=search)
        ui.paragraph("note", *section.remarks())
    return section


def main_charts(section: DetectorsSection) -> None:
    # Side by side where there is room, and otherwise one under the other; see style.css.
    left, right = st.container(key="roomy-columns").columns(2, gap="medium")
    with left:
        ui.heading(
            "Gain over random",
            "QINI: how far the detector's payoff curve lies above random selection, on average over all fractions. "
            "Bars are 95% intervals. Where a score's origin is undeclared, the truth lies in the shaded range.",
        )
        ui.chart(section.gain_over_random(), "leaderboard")
        ui.cautions((notice for notice in section.cautions() if not notice.code.startswith("auc_")), shown=1)
    with right:
        ui.heading(
            "AUC against oracle fraction",
            "Call the top share of rows by delta the positives. AUC is the chance that the detector scores a positive "
            "above another row. The noise ceiling is what knowing every true delta would score. Drag on the chart to "
            "choose the share whose AUC the leaderboard lists.",
        )
        auc_chart(section)
        ui.cautions((notice for notice in section.cautions() if notice.code.startswith("auc_")), shown=1)


def auc_chart(section: DetectorsSection) -> None:
    analysis, session, chart = section.analysis, ui.session(), section.auc_by_fraction()
    with ui.chart_to_drag(chart, "auc", shown=chart, with_slider=True):
        slider(
            "oracle",
            oracle_track(analysis, "auc"),
            oracle_stop(analysis, analysis.oracle_fraction, "auc"),
            lambda share: session.change(oracle_fraction=share),
            charts=["auc"],
        )


def leaderboard(section: DetectorsSection) -> None:
    ui.heading(
        "Leaderboard",
        "AUTOC weighs the very top of the ranking most; QINI weighs all of it evenly. Oracle share is QINI over that "
        "of ranking by the measured deltas.",
    )
    table = section.leaderboard(section.shown)
    ui.table(table.frame)
    ui.note(table.caption)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        share = bind.choice("oracle_fraction").times(100)
        bind.number("Oracle fraction for AUC (%)", share, within=(0.01, 99.99), step=5.0, width=200)
        # The files list every detector, shown or not.
        ui.download(
            "Markdown", lambda: markup.to_markdown(section.leaderboard().frame, table.caption), "leaderboard.md"
        )
        ui.download(
            "LaTeX",
            lambda: latex.to_latex(section.leaderboard().frame, table.caption, "leaderboard"),
            "leaderboard.tex",
        )


def details(section: DetectorsSection) -> None:
    ui.heading(
        "AUC against payoff",
        "A high AUC finds the rows with large deltas, but says nothing of avoiding the harmed ones. Hollow dots have "
        "an inflated AUC.",
    )
    ui.chart(section.auc_against_share(), "auc-share")

    if len(pairs := section.comparisons().frame):
        ui.heading(
            "Paired differences",
            "Each pair is compared on the rows that both score. The p-values are Holm-adjusted over all pairs; the "
            "intervals are not.",
        )
        with st.container(height=380 if len(pairs) > 10 else "content", border=False):
            ui.table(pairs)

    ui.heading(
        "Routing measures",
        "APGR is the average share of the always-teacher gain that is recovered; random is 0.5. CPT(x) is the fewest "
        "rows that recover x of that gain.",
    )
    if len(routing := section.routing().frame):
        ui.table(routing)
    else:
        ui.note("APGR and CPT divide by the mean delta, so they are shown only when its interval lies above zero.")


page()
