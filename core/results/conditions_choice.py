"""Is it worth choosing a condition for each question?"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.best_per_question import held_out_choice, left_out_choice
from rarscope.core.metrics.best_threshold import random_folds
from rarscope.core.metrics.estimate import Estimate, from_influence, mean_of
from rarscope.core.metrics.paired import FoldChoice, choose_by_fold, cross_validated_mean
from rarscope.core.results.conditions_checks import CheckedConditions

_EVERY_SIZE_UP_TO = 6  # Past this the curve is nearly flat, so its sizes double.


@dataclass(frozen=True)
class Choosing:
    """The accuracy of choosing for each question among the `size` conditions that are most accurate.

    Attributes:
        size: The number of conditions to choose from.
        hindsight: The accuracy on the samples that made the choice, which flatters.
        predicted: The accuracy on a left-out sample.
        heldout: The accuracy on held-out samples, if there are any.
    """

    size: int
    hindsight: Estimate
    predicted: Estimate | None
    heldout: Estimate | None


@dataclass(frozen=True)
class BestPerQuestion:
    """What choosing among all the conditions is worth, on the `n` questions that they all have.

    Attributes:
        n: The number of those questions.
        best_name: The most accurate single condition on them.
        best_single: Its accuracy, as measured.
        cross_validated_single: The accuracy of the best single condition, when other questions choose it.
        hindsight: The accuracy of each question's best measured condition. It includes luck.
        predicted: The accuracy of that choice on samples that took no part in it, by leaving one out.
        predicted_gain: That, minus `cross_validated_single`. Its interval also holds the gain over `best_single`,
            so it lies above zero only if choosing beats every single condition.
        n_heldout: How many of the questions have later samples of every condition.
        heldout: The accuracy of the hindsight choice on those samples.
        heldout_gain: That, minus the accuracy of `best_name` on the same samples.
        curve: The figures for fewer conditions, ending with all of them.
    """

    n: int
    best_name: str
    best_single: Estimate
    cross_validated_single: Estimate | None
    hindsight: Estimate
    predicted: Estimate | None
    predicted_gain: Estimate | None
    n_heldout: int
    heldout: Estimate | None
    heldout_gain: Estimate | None
    curve: tuple[Choosing, ...]


def mean_accuracy(values: Floats, clusters: Ints | None) -> Estimate:
    mean = values.mean()
    return from_influence(mean, (values - mean) / len(values), clusters, within=(0.0, 1.0))


def choice_by_fold(rewards: Floats, clusters: Ints | None) -> FoldChoice | None:
    """A cluster stays in one fold. None with fewer questions or clusters than folds."""
    units = np.arange(rewards.shape[1]) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    fold = random_folds(int(units.max()) + 1)
    return None if fold is None else choose_by_fold(rewards, fold[units])


def best_per_question(checked: CheckedConditions, standing: Ints) -> BestPerQuestion | None:
    """`standing` orders the conditions whose accuracies on these questions tie."""
    rows = checked.choice_rows
    if not rows.any():
        return None
    order = standing[np.argsort(-checked.table.rewards[standing][:, rows].mean(axis=1).round(9), kind="stable")]
    grid, clusters = (order[:, None], np.flatnonzero(rows)), checked.clusters_of(rows)
    rewards, k = checked.table.rewards[grid], checked.k[grid]
    correct = None if checked.why_no_prediction else checked.table.correct[grid]
    again = checked.remeasured[rows]
    later = None if checked.table.later is None or not again.any() else checked.table.later[grid][:, again]
    later_clusters = checked.clusters_of(rows & checked.remeasured)

    single = choice_by_fold(rewards, clusters)
    curve = []
    for size in _sizes(len(order)):
        left_out = None if correct is None else left_out_choice(correct[:size], k[:size])
        held_out = None if later is None else held_out_choice(rewards[:size, again], later[:size])
        curve.append(
            Choosing(
                size,
                mean_accuracy(rewards[:size].max(axis=0), clusters),
                None if left_out is None else mean_accuracy(left_out, clusters),
                None if held_out is None else mean_accuracy(held_out, later_clusters),
            )
        )
    return BestPerQuestion(
        n=int(rows.sum()),
        best_name=checked.table.names[order[0]],
        best_single=curve[0].hindsight,
        cross_validated_single=cross_validated_mean(single.best, single, clusters, (0.0, 1.0)) if single else None,
        hindsight=curve[-1].hindsight,
        predicted=curve[-1].predicted,
        predicted_gain=None if left_out is None else _gain(left_out, rewards[0], single, clusters),
        n_heldout=int(again.sum()),
        heldout=curve[-1].heldout,
        heldout_gain=None if held_out is None or later is None else mean_of(held_out - later[0], later_clusters),
        curve=tuple(curve),
    )


def _sizes(conditions: int) -> list[int]:
    doubled = [conditions // 2**halvings for halvings in range(conditions.bit_length())]
    return sorted({*range(1, min(conditions, _EVERY_SIZE_UP_TO) + 1), *doubled})


def _gain(left_out: Floats, best: Floats, single: FoldChoice | None, clusters: Ints | None) -> Estimate | None:
    """The best single accuracy is itself selected, which would make the plain gain too low where conditions tie."""
    plain = mean_of(left_out - best, clusters)
    fair = cross_validated_mean(left_out - single.best, single, clusters) if single else None
    return plain if fair is None else fair.spanning(plain)
