"""Which of several conditions is best, and do two of them help the same questions?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import ConditionTable
from rarscope.core.metrics.correlation import correlation
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm
from rarscope.core.metrics.paired import best_first, cross_validated_mean, paired_differences
from rarscope.core.reading import NO_CLUSTER, with_cluster
from rarscope.core.results.conditions_checks import CheckedConditions
from rarscope.core.results.conditions_choice import BestPerQuestion, best_per_question, choice_by_fold, mean_accuracy
from rarscope.core.results.slices import filter_table, slice_labels

MOST_CORRELATED = 6  # Their pairs are as many rows as a chart can show.


@dataclass(frozen=True)
class ConditionAccuracy:
    """One condition's accuracy on its own questions.

    Attributes:
        name: The condition.
        n: Its number of questions.
        k: The fewest and the most samples that a question has, if they are counted.
        accuracy: Its mean reward, from 0 to 1.
    """

    name: str
    n: int
    k: tuple[int, int] | None
    accuracy: Estimate


@dataclass(frozen=True)
class Pair:
    """Two conditions, on the questions that both have.

    Attributes:
        a: The condition that stands higher.
        b: The other.
        n: The number of those questions.
        difference: The accuracy of `a` minus that of `b`.
        p_adjusted: Holm's p-value, over all pairs. It is None where there is no fair test, as behind a gate.
    """

    a: str
    b: str
    n: int
    difference: Estimate | None
    p_adjusted: float | None

    @property
    def differs(self) -> bool:
        """Whether the difference is significant at 5%."""
        return self.p_adjusted is not None and self.p_adjusted < LEVEL

    @property
    def is_reversed(self) -> bool:
        """Whether `b` is shown to beat `a`, which can happen only where conditions cover different questions."""
        return self.differs and self.difference is not None and self.difference.value < 0


@dataclass(frozen=True)
class Correlation:
    """How alike two deltas are across the questions.

    Attributes:
        first: One delta, as its baseline and its intervention.
        second: The other.
        n: The questions that have both.
        measured: The correlation of the measured deltas.
        corrected: That of the true deltas, with the sampling noise taken out.
    """

    first: tuple[str, str]
    second: tuple[str, str]
    n: int
    measured: Estimate | None
    corrected: Estimate | None


class ConditionResults:
    """The conditions of one table, compared. Results are computed when first asked for."""

    def __init__(self, table: ConditionTable, not_applied: Sequence[str] = ()) -> None:
        self._checked = CheckedConditions(table, tuple(not_applied))

    def __repr__(self) -> str:
        return f"<Comparison of {self._checked.table!r}>"

    @property
    def names(self) -> tuple[str, ...]:
        """The conditions, in the file's order."""
        return self._checked.table.names

    @lazy
    def _order(self) -> Ints:
        return best_first(self._checked.table.rewards)

    @lazy
    def accuracies(self) -> dict[str, ConditionAccuracy]:
        """Each condition's accuracy, the best first."""
        checked, found = self._checked, {}
        for at in self._order:
            name, present = self.names[at], checked.present[at]
            k = checked.k[at, present]
            accuracy = mean_accuracy(checked.table.rewards[at, present], checked.clusters_of(present))
            found[name] = ConditionAccuracy(name, len(k), (int(k.min()), int(k.max())) if k.all() else None, accuracy)
        return found

    @lazy
    def pairs(self) -> list[Pair]:
        """The paired difference of every two conditions, starting with those of the best."""
        names = list(self.accuracies)
        found = paired_differences(self._checked.table.rewards[self._order], self._checked.table.questions.cluster)
        p_values = [
            each.difference.p_value
            if each.difference and not self._checked.why_unfair([names[each.first], names[each.second]])
            else None
            for each in found
        ]
        return [
            Pair(names[each.first], names[each.second], each.n, each.difference, p)
            for each, p in zip(found, holm(p_values), strict=True)
        ]

    @property
    def best(self) -> str:
        """The condition that stands highest in the paired differences. It is a claim only if none is level with it."""
        return self.names[self._order[0]]

    @property
    def level_with_best(self) -> list[str]:
        """The conditions that the best is not shown to beat."""
        own = self.pairs[: len(self.names) - 1]
        return [pair.b for pair in own if not pair.differs or pair.is_reversed]

    @lazy
    def cross_validated_lead(self) -> Estimate | None:
        """The lead of the best over the runner-up, on questions that chose neither. None if it cannot be measured."""
        clusters = self._checked.table.questions.cluster
        choice = None if self._checked.why_unfair(self.names) else choice_by_fold(self._checked.table.rewards, clusters)
        return cross_validated_mean(choice.best - choice.runner_up, choice, clusters) if choice else None

    @lazy
    def best_per_question(self) -> BestPerQuestion | None:
        """What choosing a condition for each question is worth. None if no question has them all."""
        return best_per_question(self._checked, self._order)

    def correlations(self, baseline: str, among: Sequence[str] | None = None) -> list[Correlation]:
        """Return the correlation of every two interventions' deltas against `baseline`.

        `among` names the interventions. By default they are the six that stand highest.
        """
        others = [name for name in (self.accuracies if among is None else among) if name != baseline]
        pairs = combinations(others[:MOST_CORRELATED] if among is None else others, 2)
        return [self.correlation((baseline, first), (baseline, second)) for first, second in pairs]

    @memoized(keep=200)
    def correlation(self, first: tuple[str, str], second: tuple[str, str]) -> Correlation:
        """Return the correlation of two deltas, each given as a tuple of its baseline and its intervention."""
        checked = self._checked
        places = [self._place(name) for name in (*first, *second)]
        rows = np.asarray(checked.present[places].all(axis=0))
        used = np.unique(places)
        # A delta is a sum of rewards with signs, so its noise and that which it shares follow from the signs.
        a, b = ((used == teacher) * 1.0 - (used == student) for student, teacher in (places[:2], places[2:]))
        rewards, clusters = checked.table.rewards[used][:, rows], checked.clusters_of(rows)
        corrected = None
        if not checked.why_noise_unknown((*first, *second)):
            noise: Floats = checked.noise[used][:, rows]
            corrected = correlation(a @ rewards, b @ rewards, clusters, (a * a @ noise, b * b @ noise, a * b @ noise))
        return Correlation(first, second, int(rows.sum()), correlation(a @ rewards, b @ rewards, clusters), corrected)

    def _place(self, name: str) -> int:
        if name not in self.names:
            raise RarscopeError(f"There is no condition '{name}'. The conditions are: {', '.join(self.names)}.")
        return self.names.index(name)


def narrowed(table: ConditionTable, cluster: str | None, slices: Mapping[str, Collection[str]]) -> ConditionTable:
    """Return the table clustered by a column, and cut to some slices, of those that describe its questions."""
    questions = table.questions if cluster is None else with_cluster(table.questions, cluster)
    kept = filter_table(questions, slices)
    if not len(kept):
        raise RarscopeError(f"No question of {questions.name} is in all the chosen slices. Widen the filter.")
    return table.on(kept)


@memoized(keep=2)
def results_under(
    table: ConditionTable,
    cluster: str | None,
    slices: tuple[tuple[str, tuple[str, ...]], ...],
    not_applied: tuple[str, ...],
) -> ConditionResults:
    """The results under a pair's settings. A column that only the pair has, such as its delta, is passed over."""
    columns = {*table.questions.frame.columns, table.questions.suggested_cluster, NO_CLUSTER}
    usable = {
        column: values
        for column, values in slices
        if column in table.questions.frame and set(values) <= set(slice_labels(table.questions, column).categories)
    }
    passed_over = [f"the filter on {column}" for column, _ in slices if column not in usable]
    if cluster is not None and cluster not in columns:
        cluster, passed_over = None, [*passed_over, f"clustering by {cluster}"]
    return ConditionResults(narrowed(table, cluster, usable), (*not_applied, *passed_over))
