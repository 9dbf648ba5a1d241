"""The results of three or more conditions, on one list of questions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, freeze
from rarscope.core.data.cache import lazy
from rarscope.core.data.measurement import SampleLists

if TYPE_CHECKING:
    from rarscope.core.data.table import Table

FEWEST_CONDITIONS = 3


@dataclass(frozen=True, eq=False)
class ConditionTable:
    """Every condition of a source. Arrays are conditions by questions, and nothing in it can be changed.

    Attributes:
        names: The conditions, in the file's order.
        questions: A row for each question that any condition has, in order of id, with the columns that describe it.
            Its student and teacher are the first two conditions. It is what is filtered and clustered.
        rewards: The share of the original samples that are right, NaN where a condition lacks a question.
        k: The number of those samples. It is 0 where there are none, or where the reward is no count of right answers.
        later: The rewards on later samples, NaN where there are none. None if no condition has any.
        lists: Each condition's grades in stored order, where the file lists them.
        list_rows: Where each question is in its condition's `lists`.
        no_counts_reason: Why some condition's rewards are not known to be counts, and what would allow it.
        all_remeasured: Whether a second file gave fresh samples to every condition, and not just to a pair.
    """

    names: tuple[str, ...]
    questions: "Table"
    rewards: Floats
    k: Ints
    later: Floats | None = None
    lists: tuple[SampleLists | None, ...] = ()
    list_rows: Ints | None = None
    no_counts_reason: str | None = None
    all_remeasured: bool = False

    def __post_init__(self) -> None:
        freeze(self.rewards, self.k, self.later, self.list_rows)

    def __repr__(self) -> str:
        return f"<{len(self.names)} conditions of {self.questions.name!r} on {len(self.questions):,} questions>"

    @lazy
    def correct(self) -> Ints:
        """The right answers out of `k`."""
        return np.rint(np.nan_to_num(self.rewards) * self.k).astype(np.int32)

    def on(self, questions: "Table") -> "ConditionTable":
        """Return the results on a clustered or filtered copy of all the `questions`."""
        rows: Ints | slice = slice(None) if len(questions) == len(self.questions) else questions.positions
        arrays = {name: getattr(self, name) for name in ("rewards", "k", "later", "list_rows")}
        return replace(
            self, questions=questions, **{name: each[:, rows] for name, each in arrays.items() if each is not None}
        )
