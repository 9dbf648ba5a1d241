"""What can be assumed of several conditions' samples, and so which figures can be trusted."""

from collections.abc import Sequence

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.gate import infer_gate
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.data.phrases import listed
from rarscope.core.data.table import ConditionTable
from rarscope.core.metrics.assumptions import top_rows_missing
from rarscope.core.metrics.paired import copied_pairs
from rarscope.core.results.samples import Repetition, are_copies, distinct_samples, repetition_in

_MOST_SKIPPED_BY_ACCIDENT = 0.2  # If more of the skipped questions than this lie under the cut, it is no gate.
_ONE_SAMPLE = "With k = 1 no sample can be left out: draw at least 2 for each condition, better 8 or more."


class CheckedConditions:
    """A table of conditions, with the checks on it. A `why_...` is a sentence, or None if nothing stands in the way.

    Attributes:
        not_applied: The user's settings that concern only a pair, and so play no part here.
        present: Which conditions have which questions.
    """

    def __init__(self, table: ConditionTable, not_applied: tuple[str, ...] = ()) -> None:
        self.table = table
        self.not_applied = not_applied
        self.present: Mask = ~np.isnan(table.rewards)
        if empty := [name for name, own in zip(table.names, self.present, strict=True) if not own.any()]:
            raise RarscopeError(f"{listed(empty)} has no result here. Widen the filter, or leave that condition out.")

    def clusters_of(self, rows: Mask) -> Ints | None:
        clusters = self.table.questions.cluster
        return None if clusters is None else clusters[rows]

    @lazy
    def repetitions(self) -> tuple[Repetition, ...]:
        """The conditions whose samples repeat each other."""
        table, found = self.table, []
        for at, name in enumerate(table.names):
            lists, rows = (None, None) if table.list_rows is None else (table.lists[at], table.list_rows[at])
            found.append(repetition_in(name, lists, rows, self.table.correct[at], table.k[at]))
        return tuple(filter(None, found))

    @lazy
    def k(self) -> Ints:
        """The distinct samples behind each reward, or 0 where that is unknown."""
        k = self.table.k.copy()
        for repetition in self.repetitions:
            at = self.table.names.index(repetition.side)
            k[at] = distinct_samples(self.table.correct[at], k[at], repetition)[1]
        return k

    @lazy
    def noise(self) -> Floats:
        """An unbiased estimate of each reward's sampling variance. It is zero where there are under two samples."""
        rewards = np.nan_to_num(self.table.rewards)
        return np.asarray(rewards * (1 - rewards) / np.maximum(self.k - 1, 1) * (self.k > 1))

    @lazy
    def copies(self) -> list[tuple[str, str]]:
        """The pairs of conditions that seem to share their samples."""
        names = self.table.names
        return [(names[first], names[second]) for first, second in copied_pairs(self.table.rewards, self.noise)]

    @lazy
    def gated(self) -> str | None:
        """The condition whose own results chose the questions for the others, so that it looks worse than it is."""
        partial = [own for own in self.present if not own.all()]
        for at, (name, rewards) in enumerate(zip(self.table.names, self.table.rewards, strict=True)):
            if any(_is_gate(rewards, kept) for kept in partial) or self._lacks_its_top(at):
                return name
        return None

    def _lacks_its_top(self, at: int) -> bool:
        none = np.zeros_like(self.k[at])
        return bool(self.k[at].max() > 1) and top_rows_missing(Counts(self.table.correct[at], self.k[at], none, none))

    @lazy
    def choice_rows(self) -> Mask:
        """The questions that all conditions have, less the odd one where some condition has only one sample."""
        common = self.present.all(axis=0)
        enough = (self.k >= 2).all(axis=0)
        return np.asarray(enough if 2 * enough.sum() > common.sum() else common)

    @lazy
    def remeasured(self) -> Mask:
        """The questions on which every condition has later samples, unless those only repeat the first."""
        table = self.table
        if table.later is None or table.questions.heldout_spent:
            return np.zeros(len(table.questions), dtype=bool)
        rows = ~np.isnan(table.later).any(axis=0)
        repeating = (table.names.index(repetition.side) for repetition in self.repetitions)
        copied = any(are_copies(table.later[at, rows], table.rewards[at, rows]) for at in repeating)
        return np.asarray(rows & (not copied))

    @lazy
    def why_no_prediction(self) -> str | None:
        return self.why_noise_unknown(self.table.names)

    def why_unfair(self, names: Sequence[str]) -> str | None:
        """Why the choice of questions favours some of these conditions."""
        if self.table.questions.preselected:
            return f"These questions were chosen by their results ({self.table.questions.preselected})."
        return f"The results of {self.gated} seem to have chosen the questions." if self.gated in names else None

    def why_noise_unknown(self, names: Sequence[str]) -> str | None:
        """Why these conditions' rewards are not known to be independent binomial draws of two samples or more."""
        if unfair := self.why_unfair(names):
            return unfair
        if repeating := [each.side for each in self.repetitions if each.side in names]:
            return f"The samples of {repeating[0]} repeat each other."
        if copied := [pair for pair in self.copies if set(pair) <= set(names)]:
            return f"{listed(copied[0])} seem to share their samples."
        conditions = [self.table.names.index(name) for name in names]
        k = self.k[conditions][:, self.present[conditions].all(axis=0)]
        if not k.all():
            return self.table.no_counts_reason
        return _ONE_SAMPLE if 2 * np.count_nonzero((k >= 2).all(axis=0)) <= k.shape[1] else None


def _is_gate(rewards: Floats, kept: Mask) -> bool:
    """Whether another condition was run just on the questions where these rewards are low."""
    skipped = rewards[~kept & ~np.isnan(rewards)]
    top = np.fmax.reduce(rewards[kept])
    if not len(skipped) or np.mean(skipped <= top) > _MOST_SKIPPED_BY_ACCIDENT:
        return False
    return infer_gate(Measurement(np.where(kept, rewards * 0, np.nan), rewards), ~kept) is not None
