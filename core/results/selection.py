"""The rows that a threshold keeps, and what they will really deliver."""

from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Ints
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.errors import Notice, RarscopeError, require_numbers
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.estimate import LEVEL, Estimate
from rarscope.core.metrics.split_half import SplitHalf, split_half
from rarscope.core.results.accuracy import accuracy_after, accuracy_of, mean_reward, prices_of, spend_of, whole_gain
from rarscope.core.results.evaluation import Evaluation
from rarscope.core.results.rules import Rule

_USUAL_DELTA = 0.25
_FEWEST_TO_SPEAK = 10
_UNLIKE_THE_REST = 3.0  # This is in standard errors.


@dataclass(frozen=True, eq=False)
class Selection(Shown):
    """The rows that pass a threshold. Make one with `Analysis.select`.

    Means are per selected row and payoffs per scored row, all as accuracies: 0.1 is ten points. A figure that the
    file cannot support is None. Each is computed when first read.

    Attributes:
        threshold: The score that a row must reach, or for a test the level that its p-value must be below.
        cost: What using the teacher on one row costs, as an accuracy.
        tie_notice: A message, when a tie stood in the way of the fraction or the number of rows asked for.
        cost_column: The column of each row's cost in the user's own unit, if any.
    """

    _rule: Rule
    threshold: float
    cost: float = 0.0
    tie_notice: Notice | None = None
    cost_column: str | None = None
    _backwards: bool = False  # It keeps the high scores by default, although the low ones reliably gain more.

    def __repr__(self) -> str:
        return f"<Selection {self.description}: {self.n:,} rows>"

    @property
    def by(self) -> str:
        """The rule's name."""
        return self._rule.name

    @property
    def lower(self) -> bool:
        """Whether the lowest scores are the ones kept."""
        return self._rule.ranking.lower

    @property
    def description(self) -> str:
        """The rule and threshold in words, such as `delta ≥ 0.25`."""
        return self._rule.describe(self.threshold)

    @lazy
    def _groups(self) -> int:
        """The number of distinct scores that are kept."""
        return self._rule.groups_at(self.threshold)

    @property
    def n(self) -> int:
        """The number of rows that are kept."""
        return self._rule.ranking.rows_in(self._groups)

    @property
    def fraction(self) -> float:
        """Their share of the labelled rows that have a score."""
        return self.n / len(self._rule.ranking)

    @lazy
    def members(self) -> Ints:
        """The selected rows, numbered among the labelled ones, in file order."""
        return self._rule.ranked.take(np.arange(len(self._rule.labelled)))[self._rule.ranking.group < self._groups]

    @lazy
    def measured(self) -> Estimate | None:
        """Their mean delta on the samples that made the selection."""
        return self._mean(self._rule.measured)

    @lazy
    def payoff(self) -> Estimate | None:
        """Their measured deltas less the cost, summed and divided by the number of scored rows."""
        return self._rule.measured.payoff(self._groups, self.cost)

    @lazy
    def predicted(self) -> Estimate | None:
        """Their true mean delta, which fresh samples should show. It never sees held-out samples.

        There is none where sampling noise cannot be told from effect, as with one sample a side. Where it
        depends on a score's undeclared origin, it has `readings` in place of a value.
        """
        mean = None if self._rule.labelled.why_no_model else self._mean(self._rule.from_original)
        return mean if mean is None or self._rule.is_detector else self._rule.predicted_mean(mean.value, self.fraction)

    @lazy
    def corrected_payoff(self) -> Estimate | None:
        """The payoff free of the biases of the gate, of shared noise and of selection."""
        payoff = None if self._rule.corrected is None else self._rule.corrected.payoff(self._groups, self.cost)
        mean = None if self._rule.is_detector else self.predicted
        if payoff is None or mean is None:
            return payoff
        if mean.se is None or mean.low is None or mean.high is None:
            return Estimate(payoff.value)
        low, high = (payoff.value + self.fraction * (end - mean.value) for end in (mean.low, mean.high))
        return Estimate(payoff.value, self.fraction * mean.se, low, high, mean.degrees_of_freedom)

    @lazy
    def accuracy(self) -> Estimate | None:
        """The labelled rows' accuracy, as measured, when the selected ones get the teacher and the others do not."""
        labelled = self._rule.labelled
        if labelled.measured.student is None or labelled.measured.teacher is None:
            return None
        rewards = labelled.measured.student.copy()
        rewards[self.members] = labelled.measured.teacher[self.members]
        return mean_reward(labelled, rewards)

    def overall_accuracy(self, *, corrected: bool = True) -> float | None:
        """Return the accuracy over all questions, where skipped ones keep the student's, corrected where possible.

        It is None where it depends on a score's undeclared origin.
        """
        found = self.overall_accuracies(corrected=corrected)
        return found[0] if len(found) == 1 else None

    def overall_accuracies(self, *, corrected: bool = True) -> list[float]:
        """Return the same as a list: of one value, or of the lower and the higher where it depends on an origin."""
        evaluation = self._rule.evaluation(corrected)
        payoff = evaluation.payoff(self._groups, 0.0)
        if payoff is None or accuracy_of(self._rule.labelled) is None:
            return []
        return [float(accuracy_after(self._rule, value, evaluation.basis)) for value in sorted(payoff.values)]

    def recovered(self, *, corrected: bool = True) -> list[float]:
        """Return the share of the whole gain that it is expected to recover, likewise. Empty if there is no gain."""
        rule = self._rule
        whole, _ = whole_gain(rule, corrected=corrected)
        payoff = rule.evaluation(corrected).payoff(self._groups, 0.0)
        if payoff is None or not whole.above_zero:
            return []
        return [value * len(rule.ranking) / len(rule.labelled) / whole.value for value in sorted(payoff.values)]

    def at(
        self, threshold: float | None = None, *, fraction: float | None = None, rows: int | None = None
    ) -> "Selection":
        """Return a selection of another size by the same rule, in the same direction."""
        found = select(self._rule, self.cost, threshold, fraction, rows)
        return replace(found, cost_column=self.cost_column, _backwards=self._backwards)

    @property
    def spend(self) -> float | None:
        """The selected rows' costs and any student's cost, per labelled row. None without a cost column."""
        if self.cost_column is None:
            return None
        if not self._groups:
            return float(prices_of(self._rule.labelled, self.cost_column)[0].mean())
        return float(spend_of(self._rule, self.cost_column)[self._groups - 1])

    @property
    def share_of_file(self) -> float | None:
        """The scored rows' share of all rows, skipped ones included. A payoff times this is per question of the file.

        None where only the re-measured rows count, since those say nothing of the others.
        """
        labelled = self._rule.labelled
        return len(self._rule.ranking) / len(labelled.table) if len(labelled) == labelled.table.labelled.sum() else None

    @lazy
    def split_half(self) -> Estimate | None:
        """A proxy for `heldout`, from halves of the samples. For a known independent detector it is `measured`."""
        if self._rule.is_independent and not (self._rule.is_undeclared or self._rule.labelled.why_no_model):
            return self.measured
        halves = halves_of(self._rule)
        return None if halves is None or not self.n else halves.at(self.fraction)

    @property
    def n_remeasured(self) -> int:
        """The number of selected rows that have later samples on both sides."""
        return 0 if self._rule.heldout is None else round(self._rule.heldout.weight(self._groups))

    @lazy
    def heldout(self) -> Estimate | None:
        """The mean delta of those rows on their later samples."""
        return self._mean(self._rule.heldout)

    @lazy
    def curse(self) -> Estimate | None:
        """The winner's curse: original minus held-out delta, paired on those same rows."""
        return self._mean(self._rule.curse)

    @lazy
    def heldout_speaks_for_all(self) -> bool:
        """Whether the re-measured rows are all of the selection, or look like a fair sample of it."""
        if self.heldout is None or self.curse is None:
            return False
        return self._is_fair_sample(
            self._rule.labelled.table.heldout, self.n_remeasured, self.heldout.value + self.curse.value
        )

    @property
    def n_new_rewrite(self) -> int:
        """The number of selected rows that were re-measured with a new rewrite."""
        return 0 if self._rule.new_rewrite is None else round(self._rule.new_rewrite.weight(self._groups))

    @lazy
    def new_rewrite(self) -> Estimate | None:
        """The mean delta of those rows on those samples: what the questions gain from any rewrite."""
        return self._mean(self._rule.new_rewrite)

    @lazy
    def rewrite_luck(self) -> Estimate | None:
        """The held-out delta with the first rewrite minus that with a new one, paired on the rows that have both."""
        return self._mean(self._rule.rewrite_luck)

    @lazy
    def new_rewrite_speaks_for_all(self) -> bool:
        """Whether the rows with a new rewrite are all of the selection, or look like a fair sample of it."""
        measured = self._mean(self._rule.measured_before_new_rewrite)
        later = self._rule.labelled.table.new_rewrite
        return measured is not None and self._is_fair_sample(later, self.n_new_rewrite, measured.value)

    def _is_fair_sample(self, later: Measurement | None, n: int, their_mean: float) -> bool:
        """Whether n selected rows with this measured mean could have been drawn at random from the selection."""
        if later is None or self.measured is None or self.measured.se is None or n == self.n:
            return n == self.n
        if n < _FEWEST_TO_SPEAK or self._groups > self._rule.groups_in_reach(later):
            return False
        by_chance = self.measured.se * np.sqrt(self.n / n - 1)
        return bool(abs(their_mean - self.measured.value) <= _UNLIKE_THE_REST * by_chance + 1e-9)

    def _mean(self, evaluation: Evaluation | None) -> Estimate | None:
        return None if evaluation is None else evaluation.mean(self._groups)


def select(rule: Rule, cost: float, threshold: float | None, fraction: float | None, rows: int | None) -> Selection:
    """Select by whichever one of a threshold, a fraction and a number of rows is given."""
    if sum(given is not None for given in (threshold, fraction, rows)) != 1:
        raise RarscopeError(
            f"To select by {rule.name}, give exactly one of a threshold, a fraction, a number of rows, a share to "
            "recover or a spend."
        )
    require_numbers(threshold=threshold, fraction=fraction, rows=rows)
    if threshold is not None:
        _check_threshold(rule, threshold)
        return Selection(rule, float(threshold), cost)
    if fraction is not None and not 0 < fraction <= 1:
        raise RarscopeError(f"The fraction is {fraction:g}; it must be above 0 and at most 1.")
    if rows is not None and rows < 1:
        raise RarscopeError(f"The budget is {rows} rows; it must be 1 or more.")
    return _within_budget(rule, rows or (fraction or 0) * len(rule.ranking), cost)


def starting_threshold(rule: Rule) -> float:
    """Somewhere to start exploring: a test at 5%, a delta of 0.25 or more, or else the top fifth."""
    if rule.is_test:
        return LEVEL
    usual = rule.groups_at(_USUAL_DELTA) if rule.name == "delta" else 0
    return rule.threshold_for(usual or rule.ranking.groups_covering(len(rule.ranking) / 5))


def _check_threshold(rule: Rule, threshold: float) -> None:
    if not np.isfinite(threshold):
        raise RarscopeError(f"The threshold is {threshold}; give a finite number.")
    if rule.is_test and not 0 < threshold <= 1.0001:
        raise RarscopeError(f"The threshold of {rule.name} is a level, such as 0.05; {threshold:g} is not in (0, 1].")


def _within_budget(rule: Rule, budget: float, cost: float) -> Selection:
    """The largest selection of at most `budget` rows. A threshold never splits a tie, so it may fall short."""
    ranking = rule.ranking
    within = ranking.groups_within(budget)

    def takes(groups: int) -> str:
        kept = ranking.rows_in(groups)
        return f"{rule.in_words(rule.threshold_for(groups))} takes {kept:,} rows ({100 * kept / len(ranking):.3g}%)"

    notice = None
    if not within:
        notice = Notice("tie", f"A threshold never splits a tie, and even the tightest is over budget: {takes(1)}.")
    elif within < ranking.n_groups and budget - ranking.rows_in(within) >= 1 - 1e-6:
        notice = Notice("tie", f"A threshold never splits a tie: {takes(within)}, and {takes(within + 1)}.")
    return Selection(rule, rule.threshold_for(max(within, 1)), cost, notice)


@memoized()
def halves_of(rule: Rule) -> SplitHalf | None:
    """None where a side has one sample, or where the rule's score cannot be recomputed from half the samples."""
    labelled = rule.labelled
    patterns, k_range = labelled.patterns, labelled.k_range
    if patterns is None or k_range is None or k_range[0] < 2 or labelled.preselected or rule.is_staged:
        return None
    if rule.noise is not None and (rule.noise._function is None or labelled.samples != "original"):
        return None
    pattern, clusters = rule.ranked.take(patterns.of_row), rule.ranked.clusters
    return split_half(patterns.counts, pattern, clusters, rule.score_of, lower=rule.ranking.lower)
