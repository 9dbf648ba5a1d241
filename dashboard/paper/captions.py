"""Captions and the methods paragraph, as plain text."""

from collections.abc import Iterable
from importlib.metadata import version

from rarscope.core.analysis import Analysis
from rarscope.core.metrics.seed import SEED
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.section import TextTable
from rarscope.dashboard.paper.accounts import Account, rows_of

_SIMULATED = "Simulated data."
_TERMS = {
    " ↓": "↓ marks a score of which lower is better.",
    " (inflated)": "An inflated score may share sampling noise with the deltas.",
}


def chart_caption(chart: Chart, account: Account, *, simulated: bool) -> str:
    bars = any("error_x" in each.trace or "error_y" in each.trace for each in chart.series)
    labels = [chart.title, chart.x_title, chart.y_title, *(each.name for each in chart.series)]
    opening = [f"{chart.title}.", _SIMULATED * simulated, chart.note, "Bars are 95% intervals." * bars]
    return _sentences(*opening, *_basis(account, labels))


def table_caption(table: TextTable, account: Account, *, simulated: bool) -> str:
    own, frame = table.caption.replace(_SIMULATED, ""), table.frame
    intervals = any(name.endswith(", low") for name in table.numbers().columns) and "95%" not in own
    opening = [f"{table.title}.", _SIMULATED * simulated, own, "95% intervals in brackets." * intervals]
    return _sentences(*opening, *_basis(account, [*frame.columns, *frame.iloc[:, 0]]))


def methods_paragraph(analysis: Analysis, accounts: Iterable[Account]) -> str:
    table = analysis.table
    return _sentences(
        "The data are simulated." * table.simulated,
        f"We analysed the results with rarscope {version('rarscope')} (random seed {SEED}).",
        "A question's delta is the teacher's accuracy minus the student's, and one point is one per cent of accuracy.",
        f"The analysis covers {rows_of(analysis)}",
        "Intervals are at the 95% level.",
        *(account.method for account in accounts),
    )


def _basis(account: Account, labels: list[str]) -> list[str]:
    terms = {**account.terms, **_TERMS}
    explained = dict.fromkeys(sentence for term, sentence in terms.items() if any(term in label for label in labels))
    return [account.rows, account.corrections, *explained]


def _sentences(*parts: str) -> str:
    return " ".join(" ".join(parts).split())
