"""What each section's figures rest on, in the words of a caption and of a methods paragraph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import singledispatch

from rarscope.core.analysis import Analysis
from rarscope.core.data.phrases import count, listed
from rarscope.core.data.table import Table
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.readings import TwoReadings
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import percent
from rarscope.dashboard.content.conditions import ConditionsSection
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.detectors import MOST_SHOWN, DetectorsSection
from rarscope.dashboard.content.learning import LearnSection
from rarscope.dashboard.content.payoff import PayoffSection
from rarscope.dashboard.content.section import Section

_SAMPLES = {"original": "", "heldout": "held-out ", "pooled": "pooled "}


@dataclass(frozen=True)
class Account:
    """`rows` and `corrections` go in every caption of a section, and `method` in the methods paragraph.

    Each sentence of `terms` goes only in the captions of the charts and tables whose labels hold its term. `titles`
    replaces those that make sense only on their page.
    """

    rows: str
    corrections: str = ""
    method: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)


def rows_of(analysis: Analysis) -> str:
    """The n and the k behind the figures, and which questions they are."""
    labelled, table = analysis.labelled, analysis.table
    n = f"{count(len(labelled), 'question')}{f' of {len(table):,}' * (len(labelled) < len(table))}"
    return _rows(table, n, labelled.k_range, _SAMPLES[labelled.samples]) + _scope(table)


def _rows(table: Table, n: str, k: Sequence[int] | None, kind: str) -> str:
    parts = [f"n = {n}", _samples(k, kind, "side") + " (inferred)" * table.k_inferred]
    if table.gate is not None:
        parts.append(f"gated at a student accuracy of {100 * table.gate:.4g}%{' (inferred)' * table.gate_inferred}")
    if table.preselected:
        parts.append(f"already selected by their outcomes ({table.preselected})")
    pair = "" if table.reading.pair is None else " The student is {} and the teacher is {}.".format(*table.reading.pair)
    return f"{'; '.join(parts)}.{pair}"


def _samples(k: Sequence[int] | None, kind: str, each: str) -> str:
    return f"k = {_span(k)} {kind}sample{'s' * (max(k) > 1)} a {each}" if k else "k not known"


def _span(values: Sequence[int]) -> str:
    return " to ".join(f"{value:,}" for value in dict.fromkeys((min(values), max(values))))


def _scope(table: Table) -> str:
    return f" Only questions where {table.reading.rows_kept}." * bool(table.reading.rows_kept) + _clusters(table)


def _clusters(table: Table) -> str:
    return f" Intervals are clustered by {table.cluster_column}." * bool(table.cluster_column)


def gate_correction(analysis: Analysis, *, applied: bool) -> str:
    """What became of the gate's bias, in figures that are plain means."""
    labelled = analysis.labelled
    if labelled.unbiased:
        return "No correction is applied."
    if applied and analysis.corrected and labelled.ungated is not None:
        return "The gate's bias is removed."
    return "As measured: the bias from choosing these questions by their results is left in."


@singledispatch
def account_of(section: Section) -> Account:
    """A section that says nothing more about itself is taken to rest on the labelled rows."""
    return Account(rows_of(section.analysis), method=section.method())


@account_of.register
def _conditions(section: ConditionsSection) -> Account:
    results = section.results
    found, questions = results.accuracies.values(), results.checked.table.questions
    k = _samples([k for each in found for k in each.k or ()], "", "question")
    rows = f"n = {_span([each.n for each in found])} questions a condition; {k}.{_scope(questions)}"
    method = f"We compared {len(found)} conditions by Holm-adjusted paired tests."
    if results.best_per_question is not None and results.best_per_question.predicted is not None:
        method += " Choosing one for each question was scored on a left-out sample."
    terms = {
        "Predicted": "The prediction chooses on all samples but one, and scores on that one.",
        "Noise removed": "Only the figures with noise removed are corrected.",
    }
    titles = {
        "Paired differences": "Paired differences between conditions",
        "Best per question": "Choosing the best condition for each question",
    }
    return Account(rows, "Each condition's accuracy is as measured.", method, terms, titles)


@account_of.register
def _deltas(section: DeltasSection) -> Account:
    analysis = section.analysis
    found, method = analysis.distribution, []
    if found.significance is not None:
        method.append("Each question had a one-sided Fisher exact test.")
    if found.corrected_mean is not None and not found.unbiased:
        method.append("The gate's correction leaves one student sample out.")
    corrections = "Measured deltas are uncorrected."
    if not analysis.labelled.unbiased:
        corrections = "In measured deltas, the bias from choosing these questions by their results is left in."
    terms = {"True, as": "The true deltas are an empirical-Bayes estimate, whose width is surer than its shape."}
    return Account(rows_of(analysis), corrections, " ".join(method), terms, {"Counts": "Counts and means"})


@account_of.register
def _payoff(section: PayoffSection) -> Account:
    analysis, rule = section.analysis, section.selection.rule
    cost = f"a cost of {100 * analysis.cost:g} points a question"
    others = _detector_corrections(analysis, "Detectors' curves") + _readings_drawn(analysis)
    terms = {
        "Payoff": f"Payoff is the accuracy gained per question, at {cost if analysis.cost else 'no cost'}.",
        "on all questions": "Accuracy includes the skipped questions, which keep the student's.",
        "Hindsight oracle": others,  # It is on every chart that has the detectors' curves.
    }
    rows, method = f"{rows_of(analysis)} {_selected(section.selection)}", f"Payoff is net of {cost}."
    titles = {"Payoff": "The selection's mean delta and payoff"}
    return Account(rows, _rule_correction(rule, analysis), method * bool(analysis.cost), terms, titles)


@account_of.register
def _detectors(section: DetectorsSection) -> Account:
    analysis = section.analysis
    if not analysis.detectors:
        return Account(rows_of(analysis))
    corrections = _detector_corrections(analysis, "Gains")
    partial = [f"{each.name} ({each.n:,})" for each in analysis.leaderboard.results if each.rule.unscored]
    method = (
        f"We compared {count(len(analysis.detectors), 'detector')} by QINI (Holm-adjusted) and by AUC for the top "
        f"{100 * analysis.oracle_fraction:g}% of deltas. {corrections}"
    )
    tests = "The p-values are adjusted over all pairs; the intervals are not."
    if any(entry.if_shared for entry in analysis.leaderboard.standings):
        tests += " Where a score may share the student's luck, p is that of its less favourable reading."
        method += " Scores of undeclared origin were judged as independent and as sharing the student's luck."
    rows = rows_of(analysis) + f" Some detectors score fewer: {_some(partial)}." * bool(partial)
    terms = {"QINI": corrections, "APGR": corrections, "AUC for": "AUC is never corrected.", "Holm p": tests}
    if len(analysis.detectors) > MOST_SHOWN:
        rows += f" Only the leaderboard goes beyond the {MOST_SHOWN} leading detectors; the tests allow for all."
    return Account(rows, "", method, terms, {"Paired differences": "Paired differences between detectors"})


@account_of.register
def _curse(section: CurseSection) -> Account:
    selection = section.selection
    remeasured = count(section.analysis.distribution.remeasured, "question")
    terms = {
        "Predicted": "Predicted is the mean empirical-Bayes posterior delta or, for a detector, its corrected mean.",
        "Held-out": f"Held-out means use later samples, which exist for {remeasured}.",
        "New rewrite": "Samples with a new rewrite are never pooled with the others.",
    }
    if len(section.analysis.compare_rules(selection.n)) > MOST_SHOWN:
        terms |= dict.fromkeys(("Rule", "rule's"), f"Only the {MOST_SHOWN} rules with the best prediction are shown.")
    steps = [f"selected {_kept(selection)}"]
    if selection.predicted is not None and not selection.rule.is_detector:
        steps.append("predicted their true mean by nonparametric empirical Bayes")
    if selection.n_remeasured:
        steps.append(f"re-measured {selection.n_remeasured:,}")
    if selection.n_new_rewrite:
        steps.append(f"tried a new rewrite on {selection.n_new_rewrite:,}")
    rows = f"{rows_of(section.analysis)} {_selected(selection)}"
    return Account(rows, "Measured deltas are uncorrected.", f"We {listed(steps)}.", terms)


@account_of.register
def _learn(section: LearnSection) -> Account:
    analysis, learned, table = section.analysis, section.learned, section.analysis.table
    rows, gate = rows_of(analysis), gate_correction(replace(analysis, corrected=True), applied=True)
    # The table of its gains, headed Points, is of the rows and samples that were chosen, like any detector's.
    gains = _detector_corrections(analysis.showing(LEARNED), "Gains")
    if analysis.labelled.samples != "original" or table.reading.slices:  # It learns from the whole file regardless.
        gains, gate = f"{gains} They cover {rows}", "Any gate's bias is removed where possible."
        everyone = f"{count(learned.n, 'question')}, all that are labelled"
        rows = _rows(table, everyone, learned.k_range, "original ") + _clusters(table)
    folds = "cross-fitted in five folds" + " with one student sample left out" * (learned.left_out is not None)
    together = f" Rows with the same {' or '.join(learned.folds.together)} share a fold." * bool(learned.folds.together)
    method = f"The learned detector is a ridge regression on {_some(list(learned.inputs), 'input')}, {folds}."
    terms = {
        "Calibration": gate,
        "Learning curve": gate,
        "Points": gains,
        "Moves it by": "An input moves the prediction by the standard deviation of its effect.",
    }
    titles = {
        "Learn": "The learned detector's QINI",
        "Calibration": "Calibration of the learned detector",
        "What it relies on": "What the learned detector relies on",
    }
    return Account(rows, f"The detector is {folds}.{together}", method, terms, titles)


def _kept(selection: Selection) -> str:
    return f"the {count(selection.n, 'question')} ({percent(selection.fraction)}) with {kept_by(selection)}"


def _selected(selection: Selection) -> str:
    return f"The selection is {_kept(selection)}."


def _rule_correction(rule: Rule, analysis: Analysis) -> str:
    how = {
        Basis.UNBIASED: "needs no correction",
        Basis.BIASED: "is as measured, with its bias left in",
        Basis.CORRECTED: "is corrected by leaving one student sample out",
        Basis.TWO_READINGS: "depends on whether it shares the student's luck",
        Basis.PREDICTED: "is predicted from empirical-Bayes posterior deltas",
    }[rule.evaluation(analysis.corrected).basis]
    return f"The gain from selecting by {rule.name} {how}."


def _readings_drawn(analysis: Analysis) -> str:
    """A curve can follow only one of a score's two readings."""
    drawn: dict[str, list[str]] = {}
    for result in analysis.leaderboard.results:
        if isinstance(evaluation := result.rule.evaluation(analysis.corrected), TwoReadings):
            reading = "sharing the student's luck" if evaluation.leads_with_shared else "independent of the samples"
            drawn.setdefault(reading, []).append(result.name)
    return "".join(f" Taken as {reading}: {_some(names)}." for reading, names in drawn.items())


def _detector_corrections(analysis: Analysis, subject: str) -> str:
    """Which biases were removed from the detectors' figures, and which detectors keep one."""
    rules = [result.rule for result in analysis.leaderboard.results]
    basis = {rule: rule.evaluation(analysis.corrected).basis for rule in rules}
    corrected = [rule for rule in rules if not basis[rule].as_measured]
    biases = {
        "the gate's bias": bool(corrected) and not analysis.labelled.unbiased,
        "noise known to be shared with the student": any(not rule.is_independent for rule in corrected),
    }
    biased = [rule.name for rule in rules if basis[rule] is Basis.BIASED]
    if removed := " and for ".join(bias for bias, applies in biases.items() if applies):
        return f"{subject} are corrected for {removed}{f', except for {_some(biased)}' * bool(biased)}."
    if biased:
        return f"{subject} are as measured, with a bias left in for {_some(biased)}."
    return f"{subject} are as measured." * bool(rules)


def _some(names: list[str], kind: str = "detector") -> str:
    return listed(names) if 0 < len(names) <= 4 else count(len(names), kind)
