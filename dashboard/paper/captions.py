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
    "QINI": "QINI is the mean height of the payoff curve above random selection.",
    "AUTOC": "AUTOC is like it, but weighs the top of the ranking more.",
    "APGR": "APGR is the share of the teacher's gain that is recovered, on average over all budgets.",
    "CPT": "CPT is the share of calls that recovers the given share of it.",
    "Hindsight oracle": "The hindsight oracle ranks by the measured deltas, and is not corrected.",
    "Noise ceiling": "The noise ceiling is for a detector that knows the true deltas.",
    "Split-half": "Split-half selects on half of the samples and measures on the rest.",
    "Curse": "The curse is measured minus held-out.",
    ", range": "A shaded bar joins a score's two readings.",
    " ↓": "↓ marks a score of which lower is better.",
    " (inflated)": "An inflated score may share sampling noise with the deltas.",
}


def chart_caption(chart: Chart, account: Account, *, simulated: bool) -> str:
    bars = any("error_x" in each.trace or "error_y" in each.trace for each in chart.series)
    labels = [chart.title, chart.x_title, chart.y_title, *(each.name for each in chart.series)]
    opening = [_title(chart.title, account), _SIMULATED * simulated, chart.note, "Bars are 95% intervals." * bars]
    return _sentences(*opening, *_basis(account, labels))


def table_caption(table: TextTable, account: Account, *, simulated: bool) -> str:
    own, frame = table.caption.replace(_SIMULATED, ""), table.frame
    intervals = any(name.endswith(", low") for name in table.numbers().columns) and "95%" not in own
    opening = [_title(table.title, account), _SIMULATED * simulated, own, "95% intervals in brackets." * intervals]
    return _sentences(*opening, *_basis(account, [*frame.columns, *frame.iloc[:, 0]]))


def methods_paragraph(analysis: Analysis, accounts: Iterable[Account]) -> str:
    data = "simulated data" if analysis.table.simulated else "the results"
    return _sentences(
        f"We analysed {data} with rarscope {version('rarscope')} (seed {SEED}): {rows_of(analysis)}",
        "Delta is teacher minus student accuracy, and intervals are 95%.",
        *(account.method for account in accounts),
    )


def _title(title: str, account: Account) -> str:
    return f"{account.titles.get(title, title)}."


def _basis(account: Account, labels: list[str]) -> list[str]:
    terms = [*account.terms.items(), *_TERMS.items()]
    explained = dict.fromkeys(sentence for term, sentence in terms if any(term in label for label in labels))
    return [account.rows, account.corrections, *explained]


def _sentences(*parts: str) -> str:
    return " ".join(" ".join(parts).split())
