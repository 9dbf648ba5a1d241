"""Which detector is best, and is the gap real?"""

import streamlit as st

from rarscope.core.text.verdicts import detectors_verdict
from rarscope.dashboard.charts import detectors as figures
from rarscope.dashboard.content import tables
from rarscope.dashboard.widgets import ui

analysis = ui.view().analysis
board = analysis.leaderboard

ui.title(
    "Which detector is best, and is the gap real?",
    "A detector is a cheap score meant to predict where the teacher pays. Choose detectors and their directions "
    "under Detectors in the sidebar.",
)
ui.answer(detectors_verdict(board))
if board.detectors:
    left, right = st.columns([3, 4], gap="medium")
    with left:
        ui.heading(
            "Gain over random",
            "QINI: how far the detector's payoff curve lies above random selection, on average over all fractions. "
            "Bars are 95% intervals.",
        )
        ui.chart(figures.leaderboard(analysis), "leaderboard")
        ui.cautions(notice for notice in analysis.detector_cautions if not notice.code.startswith("auc_"))
    with right:
        ui.heading(
            "AUC against oracle fraction",
            "Call the top share of rows by delta the positives. AUC is the chance that the detector scores a positive "
            "above another row. The noise ceiling is what knowing every true delta would score.",
        )
        ui.chart(figures.auc_by_fraction(analysis), "auc")
        ui.cautions(notice for notice in analysis.detector_cautions if notice.code.startswith("auc_"))

    ui.heading(
        "Leaderboard",
        "AUTOC weighs the very top of the ranking most; QINI weighs all of it evenly. Oracle share is QINI over that "
        "of ranking by the measured deltas.",
    )
    leaderboard, caption = tables.leaderboard(analysis), tables.leaderboard_caption(analysis)
    ui.table(leaderboard)
    ui.note(caption)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input(
            "Oracle fraction for AUC (%)",
            step=5.0,
            format="%g",
            width=200,
            **ui.choice(
                "oracle_fraction",
                round(100 * analysis.oracle_fraction, 10),
                lambda share: round(min(max(share, 0.01), 99.99) / 100, 12),
            ),
        )
        ui.download("Markdown", lambda: tables.to_markdown(leaderboard, caption), "leaderboard.md")
        ui.download("LaTeX", lambda: tables.to_latex(leaderboard, caption), "leaderboard.tex")

    ui.heading(
        "AUC against payoff",
        "A high AUC finds the rows with large deltas, but says nothing of avoiding the harmed ones. Hollow dots have "
        "an inflated AUC.",
    )
    ui.chart(figures.auc_against_share(analysis), "auc-share")

    if board.comparisons:
        ui.heading(
            "Paired differences",
            "Each pair is compared on the rows that both score. The p-values are Holm-adjusted over all pairs; the "
            "intervals are not.",
        )
        with st.container(height=380 if len(board.comparisons) > 10 else "content", border=False):
            ui.table(tables.comparisons(analysis))

    ui.heading(
        "Routing measures",
        "APGR is the average share of the always-teacher gain that is recovered; random is 0.5. CPT(x) is the fewest "
        "rows that recover x of that gain.",
    )
    if len(routing := tables.routing(analysis)):
        ui.table(routing)
    else:
        ui.note("APGR and CPT divide by the mean delta, so they are shown only when its interval lies above zero.")
