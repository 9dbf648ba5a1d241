"""How results show in a notebook: as sentences and small tables, with figures as accuracies like the attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from html import escape

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.shown import html_of
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.budget_plan import Budget
from rarscope.core.results.deltas import Distribution
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.retest import CurseCurve
from rarscope.core.results.selection import Selection
from rarscope.core.text import verdicts
from rarscope.core.text.budget import budget_verdict
from rarscope.core.text.caution_order import most_serious_first
from rarscope.core.text.detectors import detectors_verdict
from rarscope.core.text.qualifiers import sides
from rarscope.core.text.wording import MISSING, ratio
from rarscope.core.transfer import Transfer

_MOST_ROWS = 30


@html_of.register
def _best_threshold(found: BestThreshold) -> str:
    return _attributes(found, " ".join(field.name for field in fields(found)))


@html_of.register
def _estimate(found: Estimate) -> str:
    return escape(_cell(found))


@html_of.register
def _distribution(found: Distribution) -> str:
    return _attributes(found, "total labelled skipped mean corrected_mean helped tied hurt")


@html_of.register
def _curse_curve(curve: CurseCurve) -> str:
    return _table(pd.DataFrame(vars(curve)).drop(columns="_groups").dropna(axis=1, how="all"))


@html_of.register
def _analysis(analysis: Analysis) -> str:
    deltas = verdicts.deltas_verdict(
        analysis.distribution, corrected=analysis.corrected, teacher=sides(analysis.table)[1]
    )
    cautions = "".join(f"<li>{escape(notice.message)}</li>" for notice in most_serious_first(analysis.warnings()))
    return f"{_sentence(deltas, analysis.table.simulated)}{_leaderboard(analysis.leaderboard)}<ul>{cautions}</ul>"


@html_of.register
def _selection(selection: Selection) -> str:
    figures = "n fraction measured predicted heldout curse new_rewrite payoff corrected_payoff"
    return _sentence(verdicts.curse_verdict(selection), selection._rule.labelled.table.simulated) + _attributes(
        selection, figures
    )


@html_of.register
def _leaderboard(board: Leaderboard) -> str:
    if not board.results:
        return f"<p>{escape(detectors_verdict(board))}</p>"
    rows = (
        {"name": entry.name, "lower": entry.detector.lower, "qini": entry.qini, "autoc": entry.performance.autoc}
        | {name: getattr(entry, name) for name in ("beats_random", "inflated")}
        for entry in board.standings
    )
    return _sentence(detectors_verdict(board), board.results[0]._rule.labelled.table.simulated) + _rows(rows)


@html_of.register
def _detector(result: DetectorResult) -> str:
    rows = (
        {"": kind} | {name: getattr(performance, name) for name in ("qini", "autoc", "oracle_share")}
        for kind, performance in (("measured", result.measured), ("corrected", result.corrected))
        if performance is not None
    )
    return _sentence(f"{result.name}, on {result.n:,} rows:", result._rule.labelled.table.simulated) + _rows(rows)


@html_of.register
def _transfer(found: Transfer) -> str:
    return _sentence(f"{found.verdict} {found.detectors_verdict}", found.simulated) + _rows(map(vars, found.crossings))


@html_of.register
def _budget(found: Budget) -> str:
    designs = filter(None, (found.own, found.staged))
    return _sentence(budget_verdict(found), found.simulated) + _rows(map(vars, designs))


def _sentence(text: str, simulated: bool) -> str:
    return f"<p>{'<b>Simulated data.</b> ' if simulated else ''}{escape(text)}</p>"


def _attributes(result: object, names: str) -> str:
    values = {name: getattr(result, name) for name in names.split()}
    return _rows({"attribute": name, "value": _cell(value)} for name, value in values.items() if value is not None)


def _rows(rows: Iterable[Mapping[str, object]]) -> str:
    return _table(pd.DataFrame([{name: _cell(value) for name, value in row.items()} for row in rows]))


def _table(frame: pd.DataFrame) -> str:
    return frame.to_html(index=False, border=0, max_rows=_MOST_ROWS, float_format="{:.4g}".format, na_rep=MISSING)


def _cell(value: object) -> str:
    if value is None or isinstance(value, Estimate):
        return ratio(value, ".4f")
    return f"{value:.4g}" if isinstance(value, float) else str(value)
