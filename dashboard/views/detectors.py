"""Which detector is best, and is the gap real?"""

import streamlit as st

from rarscope.dashboard.content import markup
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.widgets import origins, ui


def page() -> None:
    section = DetectorsSection(ui.view().analysis)
    ui.title(
        "Which detector is best, and is the gap real?",
        "A detector is a cheap score meant to predict where the teacher pays. Choose detectors and their directions "
        "under Detectors in the sidebar.",
    )
    ui.answer(section.verdict())
    if section.analysis.detectors:
        main_charts(section)
        origins.origin_controls([entry.detector for entry in section.analysis.leaderboard.standings])
    origins.unscored_columns()
    if section.analysis.detectors:
        leaderboard(section)
        details(section)


def main_charts(section: DetectorsSection) -> None:
    left, right = st.columns([3, 4], gap="medium")
    with left:
        ui.heading(
            "Gain over random",
            "QINI: how far the detector's payoff curve lies above random selection, on average over all fractions. "
            "Bars are 95% intervals. Where a score's origin is undeclared, the truth lies in the shaded range.",
        )
        ui.chart(section.gain_over_random(), "leaderboard")
        ui.cautions(notice for notice in section.cautions() if not notice.code.startswith("auc_"))
    with right:
        ui.heading(
            "AUC against oracle fraction",
            "Call the top share of rows by delta the positives. AUC is the chance that the detector scores a positive "
            "above another row. The noise ceiling is what knowing every true delta would score.",
        )
        ui.chart(section.auc_by_fraction(), "auc")
        ui.cautions(notice for notice in section.cautions() if notice.code.startswith("auc_"))


def leaderboard(section: DetectorsSection) -> None:
    ui.heading(
        "Leaderboard",
        "AUTOC weighs the very top of the ranking most; QINI weighs all of it evenly. Oracle share is QINI over that "
        "of ranking by the measured deltas.",
    )
    table = section.leaderboard()
    ui.table(table.frame)
    ui.note(table.caption)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input(
            "Oracle fraction for AUC (%)",
            step=5.0,
            format="%g",
            width=200,
            **ui.choice(
                "oracle_fraction",
                round(100 * section.analysis.oracle_fraction, 10),
                lambda share: round(min(max(share, 0.01), 99.99) / 100, 12),
            ),
        )
        ui.download("Markdown", lambda: markup.to_markdown(table.frame, table.caption), "leaderboard.md")
        ui.download("LaTeX", lambda: markup.to_latex(table.frame, table.caption), "leaderboard.tex")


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
