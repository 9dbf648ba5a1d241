"""One table under one set of choices: the entry point for notebooks, pages, the command line and the report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError, require_numbers
from rarscope.core.data.table import Table
from rarscope.core.metrics.best_threshold import BestThreshold, best_threshold
from rarscope.core.metrics.estimate import LEVEL
from rarscope.core.metrics.payoff import Band, PayoffCurve, checkpoints_of, payoff_curve, simultaneous_band
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.reading import Source, read_table
from rarscope.core.results.budget import RuleAtBudget, compare_at_budget
from rarscope.core.results.ceiling import Ceiling, noise_ceiling
from rarscope.core.results.deltas import Distribution, distribution_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import Evidence
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.questions import selection_frame
from rarscope.core.results.retest import Plan, retest_variance
from rarscope.core.results.rules import (
    OUTCOME_RULES,
    Rule,
    check_detector,
    detector_rule,
    outcome_rule,
    scorable_detectors,
    why_unavailable,
)
from rarscope.core.results.sample_order import sample_order_notices
from rarscope.core.results.selection import CurseCurve, Selection, check_threshold, curse_curve, select_rows
from rarscope.core.text import cautions
from rarscope.core.text.summary import summary_of

DEFAULT_ORACLE_FRACTION = 0.1
_USUAL_DELTA = 0.25


def analyze(
    source: Table | Source,
    *,
    detectors: Iterable[str] | None = None,
    lower: Iterable[str] = (),
    cost: float = 0.0,
    oracle_fraction: float = DEFAULT_ORACLE_FRACTION,
    samples: str = "original",
) -> "Analysis":
    """Analyse a table, a path or a DataFrame. Use `read_table` first for roles, k, gate, clusters or more files.

    Args:
        detectors: The columns to score; by default every detector found or built in.
        lower: Detectors for which a lower score predicts more gain.
        cost: What using the teacher on one row costs, as accuracy: 0.02 is two points.
        oracle_fraction: The share of rows, by delta, that AUC counts as positives.
        samples: `original`, `heldout` or `pooled`.
    """
    evidence = Evidence(source if isinstance(source, Table) else read_table(source), samples)
    lower = _names(lower)
    chosen = default_detectors(evidence) if detectors is None else _names(detectors)
    return Analysis(evidence, tuple(dict.fromkeys((*chosen, *lower))), frozenset(lower), cost, oracle_fraction)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def default_detectors(evidence: Evidence) -> tuple[str, ...]:
    return tuple(name for name in scorable_detectors(evidence) if evidence.table.detectors[name].automatic)


@dataclass(frozen=True, eq=False)
class Analysis:
    """Made by `analyze`. Results are computed when first asked for, and kept with the evidence."""

    evidence: Evidence
    detectors: tuple[str, ...]
    lower: frozenset[str] = frozenset()
    cost: float = 0.0
    oracle_fraction: float = DEFAULT_ORACLE_FRACTION
    corrected: bool = True  # whether curves, rankings and verdicts use the corrections that apply

    def __post_init__(self) -> None:
        require_numbers(cost=self.cost, oracle_fraction=self.oracle_fraction)
        if not 0 <= self.cost <= 1:
            raise RarscopeError(f"The cost is {self.cost:g}; give it as an accuracy from 0 to 1: 0.02 is two points.")
        if not 0 < self.oracle_fraction < 1:
            raise RarscopeError(f"The oracle fraction is {self.oracle_fraction:g}; it must lie between 0 and 1.")
        for name in self.detectors:
            check_detector(self.evidence, name)

    def __repr__(self) -> str:
        return f"<Analysis of {self.table!r} with {len(self.detectors)} detectors>"

    @property
    def table(self) -> Table:
        return self.evidence.table

    @property
    def distribution(self) -> Distribution:
        return self.evidence.remember("distribution", None, lambda: distribution_of(self.evidence))

    def detector(self, name: str) -> DetectorResult:
        rule = detector_rule(self.evidence, name, lower=name in self.lower)
        return self.evidence.remember(
            "detector", rule, lambda: DetectorResult(rule), most=2 * len(self.table.detectors)
        )

    @lazy
    def leaderboard(self) -> Leaderboard:
        results = tuple(self.detector(name) for name in self.detectors)
        key = results, self.corrected
        return self.evidence.remember("leaderboard", key, lambda: Leaderboard(*key), most=4)

    @property
    def corrects_detectors(self) -> bool:
        """Whether a correction changes any detector's figures."""
        rules = (result.rule for result in self.leaderboard.detectors)
        return any(rule.scoring(self.corrected) is not rule.measured for rule in rules)

    def as_measured(self) -> "Analysis":
        return replace(self, corrected=False)

    def rule(self, by: str) -> Rule:
        if by in OUTCOME_RULES:
            return outcome_rule(self.evidence, by)
        if by not in self.table.detectors:
            raise RarscopeError(f"Cannot select by '{by}'. Choose one of: {', '.join(self.rule_names)}.")
        return self.detector(by).rule

    @property
    def rule_names(self) -> list[str]:
        """The rules that this file supports, among them the chosen detectors."""
        outcomes = [name for name in OUTCOME_RULES if not why_unavailable(self.evidence, name)]
        return outcomes + [name for name in self.detectors if name not in OUTCOME_RULES]

    def select(
        self, by: str, threshold: float | None = None, *, fraction: float | None = None, rows: int | None = None
    ) -> Selection:
        """Select by `delta`, `posterior`, a detector, or the level of `fisher`, `bonferroni` or `bh`.

        Give a threshold, or a budget as a fraction or a number of rows. A threshold never splits a tie, so a
        selection may fall short of its budget.
        """
        if sum(given is not None for given in (threshold, fraction, rows)) != 1:
            raise RarscopeError(f"To select by {by}, give exactly one of a threshold, a fraction or a number of rows.")
        require_numbers(threshold=threshold, fraction=fraction, rows=rows)
        rule = self.rule(by)
        if threshold is not None:
            check_threshold(rule, threshold)
            return Selection(rule, float(threshold), self.cost)
        if fraction is not None and not 0 < fraction <= 1:
            raise RarscopeError(f"The fraction is {fraction:g}; it must be above 0 and at most 1.")
        if rows is not None and rows < 1:
            raise RarscopeError(f"The budget is {rows} rows; it must be 1 or more.")
        return select_rows(rule, rows or (fraction or 0) * len(rule.ranking), self.cost)

    def first_selection(self, by: str) -> Selection:
        """Somewhere to start exploring: a test at 5%, a delta of 0.25 or more, or else the top fifth."""
        rule = self.rule(by)
        if rule.is_test:
            return self.select(by, LEVEL)
        usual = rule.groups_at(_USUAL_DELTA) if by == "delta" else 0
        return self.select(by, rule.threshold_for(usual or rule.ranking.groups_covering(len(rule.ranking) / 5)))

    def payoff_curve(self, scoring: Scoring) -> PayoffCurve:
        return self.evidence.remember(
            "curve", (scoring, self.cost), lambda: payoff_curve(scoring, self.cost), most=self._curves_kept
        )

    @property
    def _curves_kept(self) -> int:
        return 2 * len(self.table.detectors) + 8

    @property
    def always_payoff(self) -> float:
        """Of using the teacher on every row."""
        found = self.distribution
        return ((found.corrected_mean if self.corrected else None) or found.mean).value - self.cost

    def payoff_band(self, scoring: Scoring) -> Band | None:
        def compute() -> Band | None:
            points = checkpoints_of(scoring, self.cost)
            return None if points is None else simultaneous_band(points)

        return self.evidence.remember("band", (scoring, self.cost), compute, most=8)

    def best_threshold(self, name: str) -> BestThreshold:
        """The detector's best threshold, with its payoff in sample and cross-validated."""
        evidence, rule = self.evidence, self.detector(name).rule
        scoring = rule.scoring(self.corrected)
        return evidence.remember(
            "best", (scoring, self.cost), lambda: best_threshold(scoring, self.cost, rule.ranked.own(evidence.result))
        )

    def detector_in_focus(self, selection: Selection | None) -> str | None:
        """The detector whose best threshold is worth stating: the selection's, or else the best one."""
        if selection is not None and selection.rule.is_detector:
            return selection.by
        return None if self.leaderboard.best is None else self.leaderboard.best.name

    def curse_curve(self, by: str) -> CurseCurve:
        rule = self.rule(by)
        return self.evidence.remember("curse", rule, lambda: curse_curve(rule), most=8)

    @property
    def ceiling(self) -> Ceiling | None:
        """None where there is no model, or where the noise-only test finds nothing for it to describe."""
        noise = self.distribution.noise_only
        if noise is not None and noise.finds_nothing:
            return None
        return self.evidence.remember("ceiling", None, lambda: noise_ceiling(self.evidence))

    def compare_rules(self, rows: int) -> list[RuleAtBudget]:
        """What each rule's top `rows` rows measured, are predicted to deliver, and did deliver."""
        # The corrected tests rank rows as Fisher's does, so they would repeat its line.
        rules = [self.rule(name) for name in self.rule_names if name not in ("bonferroni", "bh")]
        return self.evidence.remember("budget", (*rules, rows), lambda: compare_at_budget(rules, rows), most=8)

    def plan(self, selection: Selection, *, margin: float | None = None, power: float | None = None) -> Plan:
        """The fresh samples a side for a held-out interval of plus or minus `margin`, or to confirm the predicted
        mean with this `power`."""
        require_numbers(margin=margin, power=power)
        variance = retest_variance(selection)
        if margin is not None and power is None:
            return variance.for_margin(margin)
        if power is None or margin is not None:
            raise RarscopeError("To plan, give either a margin or a power.")
        if selection.predicted_value is None:
            raise RarscopeError(f"{selection.by} has no prediction to plan a power for. Plan for a margin instead.")
        return variance.for_power(power, selection.predicted_value)

    def to_frame(self, selection: Selection) -> pd.DataFrame:
        """The selected rows with the file's own columns, plus posterior and p-value."""
        return selection_frame(selection)

    @property
    def order_notices(self) -> list[Notice]:
        return self.evidence.remember("order", None, lambda: sample_order_notices(self.table))

    @property
    def reading_notices(self) -> list[Notice]:
        # `basis_cautions` says that the rows were preselected, and knows of filters too.
        return [notice for notice in self.table.notices if notice.code != "preselected"]

    @property
    def file_cautions(self) -> list[Notice]:
        evidence = self.evidence
        return [
            *self.reading_notices,
            *cautions.basis_cautions(evidence),
            *cautions.delta_cautions(evidence, self.distribution),
            *cautions.cluster_cautions(evidence),
            *self.order_notices,
        ]

    @property
    def detector_cautions(self) -> list[Notice]:
        results = self.leaderboard.detectors
        if not results:
            return []
        return [
            *cautions.noise_cautions(self.distribution),
            *cautions.basis_cautions(self.evidence),
            *cautions.sharing_cautions(results, corrected=self.corrected),
            *cautions.auc_cautions(self.evidence, results, self.distribution),
            *cautions.detector_cautions(self.leaderboard),
        ]

    def selection_cautions(self, selection: Selection) -> list[Notice]:
        results = [self.detector(selection.by)] if selection.rule.is_detector else []
        return [
            *cautions.unscored_cautions(results),
            *cautions.basis_cautions(self.evidence),
            *cautions.selection_cautions(selection, self.distribution),
            *(cautions.weight_cautions(selection) if self.corrected else ()),
            *cautions.sharing_cautions(results, corrected=self.corrected),
        ]

    def warnings(self, selection: Selection | None = None) -> list[Notice]:
        """Every caution that applies."""
        notices = [*cautions.noise_cautions(self.distribution), *self.file_cautions, *self.detector_cautions]
        if selection is not None:
            notices += [*self.selection_cautions(selection), *cautions.heldout_cautions(selection)]
        return list(dict.fromkeys(notices))

    def to_dict(self, selection: Selection | None = None) -> dict[str, Any]:
        """What `rarscope analyze --json` prints."""
        return summary_of(replace(self, corrected=True), selection)
