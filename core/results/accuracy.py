"""What accuracy does a threshold buy, and for how many calls or how much spend?

Spend is per labelled question. Without a cost column it is the share of labelled questions that get the teacher.
A cascade pays for the student on every question too, which the table's `student_cost` column adds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import Estimate, mean_of
from rarscope.core.metrics.payoff import payoff_at_every_cut
from rarscope.core.metrics.routing import surely_recovering
from rarscope.core.metrics.spend import best_within, rank_by_value_for_money, spend_at_every_cut
from rarscope.core.results.deltas import distribution_of
from rarscope.core.results.evaluation import Basis, RankedRows
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.rules import Rule


@dataclass(frozen=True)
class Accuracy:
    """Each side's accuracy, from 0 to 1.

    Attributes:
        student: The student's mean reward over the labelled rows, as measured.
        teacher: The teacher's.
        corrected_student: The student's without the bad luck that a gate keeps: the teacher's less the corrected mean
            delta. It is the measured one where there is no correction.
        never: The student's mean reward over all `n` questions, which is the accuracy of never using the teacher.
        n: The labelled rows, and the skipped rows that have a student reward. Skipped rows keep that reward.
    """

    student: Estimate
    teacher: Estimate
    corrected_student: float
    never: float
    n: int


@memoized()
def accuracy_of(labelled: LabelledRows) -> Accuracy | None:
    """None for a file that has deltas but no rewards."""
    student, teacher = labelled.measured.student, labelled.measured.teacher
    if student is None or teacher is None:
        return None
    everyone = student
    # A skipped row has first-round samples only, and those cannot be mixed with the labelled rows' later ones.
    if labelled.samples == "original" and (first_round := labelled.table.original.student) is not None:
        everyone = first_round[~np.isnan(first_round)]
    gain = distribution_of(labelled)._shown_mean(corrected=True)[0].value
    corrected = float(np.clip(teacher.mean() - gain, 0.0, 1.0))
    sides = mean_reward(labelled, student), mean_reward(labelled, teacher)
    return Accuracy(*sides, corrected, float(everyone.mean()), len(everyone))


def mean_reward(labelled: LabelledRows, rewards: Floats) -> Estimate:
    mean = mean_of(rewards, labelled.clusters)
    assert mean is not None
    return mean.within(0.0, 1.0)


def cost_columns(table: Table) -> list[str]:
    """The numeric columns that could hold each row's cost."""
    columns = {name: found for name, found in table.detectors.items() if not found.built_in}
    return [
        name for name, found in columns.items() if name not in table.roles.values() and not (found.scores < 0).any()
    ]


@memoized(keep=2)
def costs_of(labelled: LabelledRows, column: str) -> Floats:
    """Each labelled row's cost in this column."""
    table = labelled.table
    written = table.column(column).iloc[labelled.indices]
    costs = (
        table.detectors[column].scores[labelled.indices] if column in table.detectors else np.full(len(written), np.nan)
    )
    if (wrong := ~(costs >= 0)).any():
        first = int(wrong.argmax())
        value = "nothing" if pd.api.types.is_scalar(cell := written.iloc[first]) and pd.isna(cell) else f"'{cell}'"
        raise RarscopeError(
            f"The cost column '{column}' holds {value} on row {table.positions[labelled.indices[first]] + 1:,} of "
            f"{table.name}. Give every labelled row one cost of zero or more."
        )
    return costs


def prices_of(labelled: LabelledRows, cost_column: str | None) -> tuple[Floats, Floats]:
    """What each labelled row costs in any case, and what more with the teacher. Without a column, a call costs 1."""
    free, student = np.zeros(len(labelled)), labelled.table.student_cost
    if cost_column is None:
        return free, free + 1
    return free if student is None else costs_of(labelled, student), costs_of(labelled, cost_column)


@memoized(keep=2)
def spend_of(rule: Rule, cost_column: str | None) -> Floats:
    """The spend of keeping the rule's best 1, 2, ... tie groups."""
    student, teacher = prices_of(rule.labelled, cost_column)
    return student.mean() + spend_at_every_cut(rule.ranking, rule.ranked.take(teacher)) / len(rule.labelled)


def never_accuracy(labelled: LabelledRows, basis: Basis) -> float:
    """The accuracy of never using the teacher, to which a payoff on this basis can be added."""
    accuracy = accuracy_of(labelled)
    assert accuracy is not None
    # Rows pass a gate partly by bad luck, which only the skipped rows can balance.
    return accuracy.never if basis.as_measured or accuracy.n > len(labelled) else accuracy.corrected_student


def accuracy_after(rule: Rule, payoff: Floats | float, basis: Basis) -> Floats:
    """The accuracy over all questions that goes with a payoff, at no cost, per row that the rule scores."""
    accuracy = accuracy_of(rule.labelled)
    assert accuracy is not None
    return np.clip(never_accuracy(rule.labelled, basis) + np.multiply(payoff, len(rule.ranking) / accuracy.n), 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class AccuracyCurve:
    """The accuracy over all questions against spend, starting from never using the teacher."""

    spend: Floats
    accuracy: Floats


def accuracy_curve(rule: Rule, cost_column: str | None, *, corrected: bool) -> AccuracyCurve:
    evaluation = rule.evaluation(corrected)
    curve = evaluation.curve(0.0)
    spend = np.append(prices_of(rule.labelled, cost_column)[0].mean(), spend_of(rule, cost_column)[curve.groups - 1])
    return AccuracyCurve(spend, accuracy_after(rule, np.append(0.0, curve.payoff), evaluation.basis))


@dataclass(frozen=True, eq=False)
class AccuracyReferences:
    """Random selection, which runs from never using the teacher to always, and the hindsight oracle."""

    cost_column: str | None
    random: AccuracyCurve
    oracle: AccuracyCurve


def whole_gain(rule: Rule, *, corrected: bool) -> tuple[Estimate, Basis]:
    """The gain of using the teacher on every labelled row, on the same samples as the rule's own payoffs."""
    evaluation = rule.evaluation(corrected).readings[0]
    own = evaluation.mean(rule.ranking.n_groups) if rule.is_detector and not rule.unscored else None
    if own is None:
        return distribution_of(rule.labelled)._shown_mean(corrected=not evaluation.basis.as_measured)
    return own, evaluation.basis


def always_accuracy(rule: Rule, *, corrected: bool) -> float:
    """The accuracy over all questions when every labelled one gets the teacher, to set beside the rule's."""
    gain, basis = whole_gain(rule, corrected=corrected)
    return float(accuracy_after(rule, gain.value * len(rule.labelled) / len(rule.ranking), basis))


@memoized(keep=2)
def accuracy_references(rule: Rule, cost_column: str | None, *, corrected: bool) -> AccuracyReferences:
    labelled = rule.labelled
    oracle = Rule("delta", RankedRows(labelled, labelled.delta_ranking))
    if cost_column is not None:
        oracle = Rule(
            "delta", RankedRows(labelled, rank_by_value_for_money(labelled.delta, costs_of(labelled, cost_column)))
        )
    hindsight = accuracy_curve(oracle, cost_column, corrected=False)
    never = never_accuracy(labelled, rule.evaluation(corrected).basis)
    ends = np.array([never, always_accuracy(rule, corrected=corrected)])
    return AccuracyReferences(cost_column, AccuracyCurve(hindsight.spend[[0, -1]], ends), hindsight)


def threshold_to_recover(rule: Rule, share: float, *, corrected: bool) -> float:
    """The tightest threshold that can be relied on to recover this share of the whole gain, under every reading."""
    if not 0 < share <= 1:
        raise RarscopeError(f"The share to recover is {share:g}; it must be above 0 and at most 1, such as 0.8.")
    always, _ = whole_gain(rule, corrected=corrected)
    if not always.above_zero:
        raise RarscopeError(
            "Always using the teacher is not clearly better than never, so there is no gain to recover a share of. "
            "Set a spend instead."
        )
    whole = always.value * len(rule.labelled) / len(rule.ranking) if rule.unscored else None
    groups = [surely_recovering(each.deltas, share, whole) for each in rule.evaluation(corrected).readings]
    if not groups[0]:
        why = f", since it has no score on {count(rule.unscored, 'labelled row')}" if rule.unscored else ""
        raise RarscopeError(f"No threshold on {rule.name} is sure to recover {100 * share:g}% of the gain{why}.")
    return rule.threshold_for(max(groups) if all(groups) else rule.ranking.n_groups)


def threshold_within(rule: Rule, budget: float, cost_column: str | None, *, corrected: bool) -> float:
    """The threshold with the highest accuracy among those that spend no more than `budget`."""
    if not budget > 0:
        raise RarscopeError(f"The spend is {budget:g}; it must be above 0.")
    spend = spend_of(rule, cost_column)
    groups = best_within(payoff_at_every_cut(rule.evaluation(corrected).deltas), spend, budget)
    if not groups:
        why = f"the tightest spends {spend[0]:.4g}" if spend[0] > budget else "none of those gains anything"
        raise RarscopeError(f"No threshold on {rule.name} pays within a spend of {budget:g}: {why}.")
    return rule.threshold_for(groups)
