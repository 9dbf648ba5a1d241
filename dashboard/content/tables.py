"""Results as small tables of text, and those tables as HTML, Markdown and LaTeX."""

import re
from collections.abc import Iterable

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.reading import Check
from rarscope.core.results.leaderboard import Standing
from rarscope.core.text.wording import MISSING, p_text, percent, points, ratio, with_interval


def _marks(entry: Standing, *, corrected: bool) -> str:
    result = entry.detector
    marks = {
        "lower is better": result.lower,
        "inflated" if result.shares_noise else "may be inflated": entry.inflated,
        "shares noise; AUC inflated": result.shares_noise and not entry.inflated,
        "needs the rewrite": result.needs_rewrite,
        f"{result.n:,} rows": result.unscored > 0,
        "gate bias left in": corrected and not entry.inflated and result.corrected is None,
    }
    return "; ".join(mark for mark, applies in marks.items() if applies)


def leaderboard(analysis: Analysis) -> pd.DataFrame:
    rows = [
        {
            "Detector": entry.name,
            "QINI, points": with_interval(entry.performance.qini),
            "AUTOC, points": with_interval(entry.performance.autoc),
            "Oracle share": ratio(entry.performance.oracle_share, ".0%"),
            f"AUC, top {100 * analysis.oracle_fraction:g}%": ratio(entry.detector.auc(analysis.oracle_fraction).auc),
            "Notes": _marks(entry, corrected=analysis.corrected),
        }
        for entry in analysis.leaderboard.standings
    ]
    return pd.DataFrame(rows)


def leaderboard_caption(analysis: Analysis) -> str:
    """Says what the figures are, so that the table can stand alone in a paper."""
    results = analysis.leaderboard.detectors
    changed = analysis.corrects_detectors
    how = (
        "QINI, AUTOC and oracle share are corrected where possible; AUC is as measured"
        if changed
        else "All as measured"
    )
    taken = {percent(result.auc(analysis.oracle_fraction).fraction) for result in results if not result.unscored}
    ties = f" With ties, AUC's top set is {taken.pop()} of rows." if taken else ""
    clustered = ", cluster-robust" if analysis.table.cluster is not None else ""
    return f"{'Simulated data. ' * analysis.table.simulated}{how}. 95% intervals in brackets{clustered}.{ties}"


def comparisons(analysis: Analysis) -> pd.DataFrame:
    board = analysis.leaderboard
    place = {entry.name: index for index, entry in enumerate(board.standings)}
    inflated = {entry.name for entry in board.standings if entry.inflated}
    pairs = [pair if place[pair.a] < place[pair.b] else pair.swapped() for pair in board.comparisons]
    rows = [
        {
            "Detector": pair.a,
            "Minus": pair.b,
            "QINI difference, points": with_interval(pair.qini_difference),
            "Holm p": p_text(pair.p_adjusted),
            "Common rows": f"{pair.n:,}",
            "Real gap?": "unfair: inflated"
            if inflated & {pair.a, pair.b}
            else "yes"
            if pair.differs
            else "cannot tell",
        }
        for pair in sorted(pairs, key=lambda pair: (place[pair.a], place[pair.b]))
    ]
    return pd.DataFrame(rows)


def routing(analysis: Analysis) -> pd.DataFrame:
    """Empty where the mean delta is not clearly above zero."""
    rows = [
        {
            "Detector": entry.name + " (inflated)" * entry.inflated,
            "APGR": ratio(found.apgr),
            "CPT(50%)": ratio(found.cpt_50, ".1%"),
            "CPT(80%)": ratio(found.cpt_80, ".1%"),
        }
        for entry in analysis.leaderboard.standings
        if (found := entry.detector.routing(corrected=analysis.corrected))
    ]
    return pd.DataFrame(rows)


def counts(analysis: Analysis) -> pd.DataFrame:
    found, table = analysis.distribution, analysis.table
    tests, noise = found.significance, found.noise_only
    rows = [
        ("Rows in all", f"{found.total:,}", ""),
        ("Labelled: both sides sampled", f"{found.labelled:,}", ""),
        ("Skipped: no teacher, so no delta", f"{found.skipped:,}", ""),
        ("Re-measured on both sides", f"{found.remeasured:,}", ""),
        ("Mean delta as measured, points", with_interval(found.mean), points(noise.mean) if noise else ""),
    ]
    if found.corrected_mean is not None and found.corrected_mean is not found.mean:
        rows.append(("Mean delta without the gate's bias, points", with_interval(found.corrected_mean), "0.00"))
    if found.skipped and found.mean_over_all is not None and not table.preselected:
        rows.append(("Measured mean if skipped rows gain nothing, points", points(found.mean_over_all), ""))
    rows.append(("Helped", f"{found.helped:,}", f"{noise.helped:,.0f}" if noise else ""))
    if tests is not None:
        if tests.smallest_delta is not None:
            label = f"Delta of {tests.smallest_delta:.3g} or more, the least that can be significant"
            rows.append((label, f"{tests.at_smallest_delta:,}", ""))
        rows += [
            ("Significant: Fisher p < 0.05", f"{tests.fisher:,}", f"{noise.fisher_significant:,.0f}" if noise else ""),
            ("Significant after Benjamini-Hochberg", f"{tests.bh:,}", ""),
            ("Significant after Bonferroni", f"{tests.bonferroni:,}", ""),
        ]
    frame = pd.DataFrame(rows, columns=["", "This file", "Noise alone"])
    return frame if noise else frame.iloc[:, :2]


def rules_at_budget(analysis: Analysis, rows: int) -> pd.DataFrame:
    found = [
        {
            "Rule": entry.name,
            "Measured, points": with_interval(entry.measured),
            "Predicted, points": with_interval(entry.predicted),
            "Held-out, points": with_interval(entry.heldout)
            if entry.heldout or not entry.coverage
            else f"only {percent(entry.coverage)} re-measured",
        }
        for entry in analysis.compare_rules(rows)
    ]
    frame = pd.DataFrame(found)
    return frame.loc[:, (frame != MISSING).any()]


def checks(found: Iterable[Check]) -> pd.DataFrame:
    words = {"ok": "✓ Passed", "warning": "⚠ Look", "skipped": "Not run"}
    return pd.DataFrame(
        [{"Check": check.name, "Result": words[check.status], "Detail": check.message} for check in found]
    )


def to_html(frame: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        return f'<div class="rs-scroll">{frame.to_html(index=False, escape=True, border=0, classes="rs-table")}</div>'


def to_markdown(frame: pd.DataFrame, caption: str) -> str:
    def cell(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&!~$@#:])", r"\\\1", " ".join(text.split()))

    rows = [[cell(text) for text in row] for row in (frame.columns, *frame.to_numpy())]
    rows.insert(1, ["---"] * len(frame.columns))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{cell(caption)}\n"


_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
        **{"−": "$-$", "–": "--", "\n": " "},
    }
)


def to_latex(frame: pd.DataFrame, caption: str) -> str:
    """Needs the booktabs package."""
    header, *body = (
        " & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in (frame.columns, *frame.to_numpy())
    )
    tabular = [
        rf"\begin{{tabular}}{{{'l' * len(frame.columns)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join([r"\begin{table}", rf"\caption{{{caption.translate(_LATEX)}}}", *tabular, r"\end{table}", ""])
