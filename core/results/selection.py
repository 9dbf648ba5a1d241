"""The rows that a threshold keeps, and what they will really deliver."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.metrics.ranking import Cut
from rarscope.core.results.rules import Rule
from rarscope.core.results.split_half import SplitHalf, split_half

_CURVE_POINTS = 80
_FEWEST_FOR_CURVE = 10
_UNLIKE_THE_REST = 3.0  # standard errors


@dataclass(frozen=True, eq=False)
class Selection:
    """Means are per selected row and payoffs per scored row, as accuracy: 0.1 is ten points.

    A figure that the file cannot support is None. Each is computed when first read.
    """

    rule: Rule
    threshold: float
    cost: float = 0.0
    tie_notice: Notice | None = None  # when a fraction or budget was asked for, and a tie stood in its way

    def __repr__(self) -> str:
        return f"<Selection {self.description}: {self.n:,} rows>"

    @property
    def by(self) -> str:
        return self.rule.name

    @property
    def description(self) -> str:
        return self.rule.describe(self.threshold)

    @lazy
    def groups(self) -> int:
        return self.rule.groups_at(self.threshold)

    @property
    def n(self) -> int:
        return self.rule.ranking.rows_in(self.groups)

    @property
    def fraction(self) -> float:
        return self.n / len(self.rule.ranking)

    @lazy
    def members(self) -> Ints:
        """The selected rows, numbered among the labelled ones, in file order."""
        scored = self.rule.ranked.own(np.arange(len(self.rule.evidence)))
        return scored[self.rule.ranking.group < self.groups]

    @lazy
    def measured(self) -> Estimate | None:
        """The mean delta on the samples that made the selection."""
        return self._mean(self.rule.measured)

    @lazy
    def payoff(self) -> Estimate | None:
        """As measured."""
        return self.rule.ladder(self.rule.measured).payoff(self.groups, self.cost)

    @lazy
    def predicted_value(self) -> float | None:
        """`predicted` without its interval, which for the model takes many refits."""
        mean = self._mean(self.rule.corrected)
        return None if mean is None else mean.value

    @lazy
    def predicted(self) -> Estimate | None:
        """The true mean delta of these rows. It never sees held-out samples."""
        if self.rule.is_detector:
            return self._mean(self.rule.corrected)
        return predicted_mean(self.rule, Cut(self.groups))

    @lazy
    def corrected_payoff(self) -> Estimate | None:
        scoring = self.rule.corrected
        payoff = None if scoring is None else self.rule.ladder(scoring).payoff(self.groups, self.cost)
        if self.rule.is_detector or payoff is None or payoff.se is None or self.predicted is None:
            return payoff
        if self.predicted.se is None or self.predicted.degrees_of_freedom is None:
            return Estimate(payoff.value)
        # Which rows were drawn is one source of error, and the model's doubt about them another.
        se = np.hypot(payoff.se, self.fraction * self.predicted.se)
        return Estimate.with_se(payoff.value, se, self.predicted.degrees_of_freedom)

    @property
    def corrected_fraction(self) -> float | None:
        """The share of the weight that the kept rows carry, by which a corrected mean becomes a corrected payoff."""
        scoring = self.rule.corrected
        return None if scoring is None else self.rule.ladder(scoring).weight(self.groups) / scoring.total_weight

    @lazy
    def split_half(self) -> Estimate | None:
        """A proxy. For a detector that never saw the samples it equals `measured`."""
        if self.rule.noise is not None and self.rule.noise.source == "independent":
            return self.measured
        halves = _split_half(self.rule)
        return None if halves is None or not self.n else halves.at(self.fraction)

    @property
    def n_remeasured(self) -> int:
        later = self.rule.heldout
        return 0 if later is None else round(self.rule.ladder(later).weight(self.groups))

    @lazy
    def heldout(self) -> Estimate | None:
        """The mean delta on later samples, over the selected rows that have them on both sides."""
        return self._mean(self.rule.heldout)

    @lazy
    def curse(self) -> Estimate | None:
        """Original minus held-out, paired on those same rows."""
        return self._mean(self.rule.curse)

    @lazy
    def heldout_speaks_for_all(self) -> bool:
        """Whether the re-measured rows are all of the selection, or look like a fair sample of it."""
        if self.heldout is None or self.curse is None or self.measured is None or self.measured.se is None:
            return self.n_remeasured == self.n > 0
        gap = abs(self.heldout.value + self.curse.value - self.measured.value)
        by_chance = self.measured.se * np.sqrt(self.n / self.n_remeasured - 1)
        return bool(gap <= _UNLIKE_THE_REST * by_chance + 1e-9)

    def _mean(self, scoring: Scoring | None) -> Estimate | None:
        return None if scoring is None else self.rule.ladder(scoring).mean(self.groups)


def predicted_mean(rule: Rule, cut: Cut) -> Estimate | None:
    """The mean posterior delta. Its error is the prior's, from refits, plus what the posterior leaves open."""
    model = rule.evidence.model
    if model is None:
        return None
    group, size = rule.model_cells
    rows = cut.weights(group) * size
    n = rows.sum()
    if not n:
        return None
    value = rows @ model.cell_posterior.delta / n
    if rule.evidence.units < 2:
        return Estimate(float(value))
    refitted = model.refitted_means(rows)
    variance = refitted.var(ddof=1) + rows @ model.cell_posterior.variance / n**2
    return Estimate.with_se(value, np.sqrt(variance), min(len(refitted), rule.evidence.units) - 1).within(-1.0, 1.0)


def _split_half(rule: Rule) -> SplitHalf | None:
    return rule.evidence.remember("split half", rule, lambda: split_half(rule), most=4)


def select_rows(rule: Rule, rows: float, cost: float) -> Selection:
    """The largest selection within a budget of rows. A threshold never splits a tie, so it may fall short."""
    ranking = rule.ranking
    within = ranking.groups_within(rows)
    groups = max(within, 1)

    def takes(groups: int) -> str:
        kept = ranking.rows_in(groups)
        return f"{rule.describe(rule.threshold_for(groups))} takes {kept:,} rows ({100 * kept / len(ranking):.3g}%)"

    notice = None
    if not within:
        notice = Notice("tie", f"A threshold never splits a tie, and even the tightest is over budget: {takes(1)}.")
    elif within < ranking.n_groups and rows - ranking.rows_in(within) >= 1 - 1e-6:
        notice = Notice("tie", f"A threshold never splits a tie: {takes(within)}, and {takes(within + 1)}.")
    return Selection(rule, rule.threshold_for(groups), cost, notice)


def check_threshold(rule: Rule, threshold: float) -> None:
    if not np.isfinite(threshold):
        raise RarscopeError(f"The threshold is {threshold}; give a finite number.")
    if rule.is_test and not 0 < threshold <= 1.0001:
        raise RarscopeError(f"The threshold of {rule.name} is a level, such as 0.05; {threshold:g} is not in (0, 1].")


@dataclass(frozen=True, eq=False)
class CurseCurve:
    """The selection's mean delta across thresholds, four ways; NaN where a way is not available."""

    groups: Ints
    threshold: Floats
    n: Ints
    measured: Floats
    predicted: Floats
    split_half: Floats
    heldout: Floats  # only where the re-measured rows speak for the whole selection


def curse_curve(rule: Rule) -> CurseCurve:
    ranking = rule.ranking
    cuts = ranking.spread(_CURVE_POINTS)
    # A mean of a handful of rows is mostly noise, and would set the scale of the whole chart.
    cuts = cuts[ranking.kept[cuts] >= min(_FEWEST_FOR_CURVE, len(ranking) // 10)]
    selections = [Selection(rule, rule.threshold_for(int(cut) + 1)) for cut in cuts]

    def values(estimates: list[Estimate | None]) -> Floats:
        return np.array([np.nan if estimate is None else estimate.value for estimate in estimates])

    halves = _split_half(rule)
    return CurseCurve(
        groups=cuts + 1,
        threshold=ranking.scores(cuts),
        n=ranking.kept[cuts],
        measured=values([chosen.measured for chosen in selections]),
        predicted=np.array([chosen.predicted_value for chosen in selections], dtype=np.float64),
        split_half=np.full(len(cuts), np.nan) if halves is None else halves.curve(ranking.kept[cuts] / len(ranking)),
        heldout=values([chosen.heldout if chosen.heldout_speaks_for_all else None for chosen in selections]),
    )
