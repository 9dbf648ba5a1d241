"""The headline figures of each analysis, as text, for a page, a terminal or the report."""

from dataclasses import dataclass, replace
from html import escape

from rarscope.core.analysis import Analysis
from rarscope.core.data.phrases import count
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import MISSING, interval, percent, points


@dataclass(frozen=True)
class Readout:
    label: str
    value: str
    note: str
    help: str


def readouts_html(found: list[Readout]) -> str:
    cards = (
        f'<div class="rs-readout"><span class="rs-label">{escape(entry.label)}</span>'
        f'<i tabindex="0" role="note" aria-label="{escape(entry.help)}">?</i>'
        f'<b>{escape(entry.value)}</b><span class="rs-note">{escape(entry.note)}</span></div>'
        for entry in found
    )
    return f'<div class="rs-readouts">{"".join(cards)}</div>'


def _in_points(label: str, estimate: Estimate | None, help: str, missing: str = "not available") -> Readout:
    if estimate is None:
        return Readout(label, MISSING, missing, help)
    note = interval(estimate) if estimate.low is None else f"95%: {interval(estimate)}"
    return Readout(label, f"{points(estimate.value)} pts", note, help)


def basis(analysis: Analysis) -> str:
    """The samples behind the figures, in a line."""
    table, evidence = analysis.table, analysis.evidence
    parts = [f"{int(table.labelled.sum()):,} labelled"]
    if evidence.k_range is not None:
        fewest, most = evidence.k_range
        parts.append(f"k = {fewest:,}{f' to {most:,}' * (most > fewest)}{' (inferred)' * table.k_inferred}")
    if table.gate is not None:
        parts.append(f"gate {table.gate:.4g}{' (inferred)' * table.gate_inferred}")
    if evidence.samples != "original":
        parts.append("held-out samples" if evidence.samples == "heldout" else "pooled samples")
    return ", ".join(parts) + "."


def _doubted(readout: Readout, analysis: Analysis, selection: Selection) -> Readout:
    """On pure noise the model's interval misses about half the time, so say that in its place."""
    noise = analysis.distribution.noise_only
    if noise is None or not noise.finds_nothing or selection.rule.is_detector or readout.value == MISSING:
        return readout
    return replace(readout, note="may well be zero")


def deltas(analysis: Analysis) -> list[Readout]:
    found = analysis.distribution
    noise, tests = found.noise_only, found.significance
    mean = (found.corrected_mean if analysis.corrected else None) or found.mean
    by_noise = "" if noise is None else f" (by noise: {noise.helped / found.n:.0%})"
    return [
        _in_points(
            "Mean delta" if mean is found.mean else "Mean, corrected",
            mean,
            "Teacher minus student accuracy, averaged over the labelled questions, with its 95% interval. "
            "One point is one per cent of accuracy. Corrected means that the gate's bias is removed.",
        ),
        Readout(
            "Helped",
            f"{found.helped:,}",
            f"{found.helped / found.n:.0%}{by_noise}",
            "Questions with a delta above zero, and the share that sampling noise alone would give.",
        ),
        Readout("Tied", f"{found.tied:,}", f"{found.tied / found.n:.0%}", "Questions with a delta of zero."),
        Readout("Hurt", f"{found.hurt:,}", f"{found.hurt / found.n:.0%}", "Questions with a delta below zero."),
        Readout(
            "Significant",
            MISSING if tests is None else f"{tests.fisher:,}",
            "needs counts"
            if tests is None
            else "Fisher p < 0.05"
            if noise is None
            else f"by noise: {noise.fisher_significant:,.0f}",
            "Questions whose teacher is ahead by a one-sided Fisher exact test at p < 0.05, uncorrected, "
            "and how many noise alone would give.",
        ),
    ]


def _kept(selection: Selection) -> Readout:
    note = f"{percent(selection.fraction)} of {len(selection.rule.ranking):,}"
    return Readout("Rows kept", f"{selection.n:,}", note, "The labelled rows that pass the threshold.")


def payoff(analysis: Analysis, selection: Selection) -> list[Readout]:
    rule = selection.rule
    mean_help = "The mean delta of the kept rows, with its 95% interval."
    payoff_help = (
        "The kept rows' deltas, less the cost, summed and divided by all labelled questions that have a score: the "
        "accuracy that the "
        "whole set gains."
    )
    if rule.scoring(analysis.corrected) is rule.measured:
        how = "" if rule.corrected is rule.measured else ", measured"
        mean = _in_points(f"Their mean delta{how}", selection.measured, mean_help, "no rows")
        return [_kept(selection), mean, _in_points(f"Payoff{how}", selection.payoff, payoff_help)]
    how = "corrected" if rule.is_detector else "predicted"
    expected = (
        _in_points(
            f"Mean, {how}", selection.predicted, "What the kept rows should deliver on fresh samples.", "no rows"
        ),
        _in_points(f"Payoff, {how}", selection.corrected_payoff, payoff_help),
    )
    measured = _in_points("Mean, measured", selection.measured, mean_help, "no rows")
    return [_kept(selection), measured, *(_doubted(readout, analysis, selection) for readout in expected)]


def best_threshold(best: BestThreshold) -> list[Readout]:
    return [
        _in_points("Best, in sample", best.in_sample, "The top of the curve. It is itself a winner, so it flatters."),
        _in_points(
            "Best, cross-validated",
            best.cross_validated,
            "The threshold is chosen on nine tenths of the rows, or clusters, and scored on the rest, in turn.",
            "too few rows",
        ),
        _in_points("Always", best.always, "The payoff of using the teacher on every row."),
        Readout("Never", "0.00 pts", "by definition", "The payoff of using the teacher on no row."),
    ]


def curse(analysis: Analysis, selection: Selection, *, every_way: bool = False) -> list[Readout]:
    why = "not available" if selection.n else "no rows"
    found = [
        _kept(selection),
        _in_points("Measured", selection.measured, "The kept rows' mean delta on the samples that selected them.", why),
        _in_points(
            "Predicted",
            selection.predicted,
            "What they should deliver on fresh samples, estimated without looking at any held-out sample. For a rule "
            "on the deltas this comes from a model, whose 95% interval holds about nine times in ten.",
            why,
        ),
    ]
    found[-1] = _doubted(found[-1], analysis, selection)
    if selection.heldout is None:
        return [*found, split_half(selection)]
    some = "" if selection.n_remeasured == selection.n else f", {count(selection.n_remeasured)}"
    return [
        *found,
        *([split_half(selection)] if every_way else []),
        _in_points(
            f"Held-out{some}", selection.heldout, "Their mean delta on later samples, drawn afresh on both sides."
        ),
        _in_points("Curse", selection.curse, "Original minus held-out, paired on the rows that have both."),
    ]


def split_half(selection: Selection) -> Readout:
    help = "A proxy: select as many rows on a random half of the samples, and score them on the other half."
    return _in_points("Split-half", selection.split_half, help, "not available" if selection.n else "no rows")
