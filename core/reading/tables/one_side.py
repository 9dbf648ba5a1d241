"""One condition's results, read without regard to any other's."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import SampleLists
from rarscope.core.reading.columns import fractions
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.tables.outcomes import read_side
from rarscope.core.reading.tables.skips import stated_skips


@dataclass(frozen=True, eq=False)
class OneSide:
    """A row for each of the sheet's. See `ConditionTable` for the fields."""

    reward: Floats
    k: Ints
    later: Floats
    lists: SampleLists | None
    no_counts_reason: str | None


def read_student(sheet: Sheet, name: str, options: Options) -> OneSide:
    """Read the sheet's student, which is the condition `name`. No k above 1 is inferred: scores may mimic it."""
    side = read_side(sheet, "student", options.k)
    lists, reward = side.lists, np.where(stated_skips(sheet), np.nan, side.reward)
    unstated = ~np.isnan(reward) & (np.isnan(side.k) | side.k_inferred)
    k = np.where(unstated, 1, side.k)
    correct, off = fractions.snap(reward, k)
    reason = None
    if options.scores_only:
        reason = "You said that the rewards are scores, not counts of right answers."
    elif lists is not None and not lists.binary:
        reason = f"The samples of {name} are graded between 0 and 1, not right or wrong."
    elif (off & unstated).any():
        reason = f"The file does not say how many samples the rewards of {name} rest on: give k (--k)."
    elif off.any():
        reason = f"The reward {reward[off][0]:g} of {name} is no count out of k = {k[off][0]:g}: check k."
    counted = ~np.isnan(reward) & (reason is None)
    later = np.full(len(reward), np.nan)
    if lists is not None and side.boundary is not None and side.later_k.any():
        total = lists.sum_of_first(lists.lengths) - lists.sum_of_first(side.boundary)
        np.divide(total, side.later_k, out=later, where=side.later_k > 0)
    in_order = lists is not None and reason is None and "student" not in sheet.rebuilt
    return OneSide(
        np.divide(correct, k, out=reward.copy(), where=counted),
        np.where(counted, k, 0).astype(np.int32),
        later,
        SampleLists(lists.values, lists.offsets) if lists is not None and in_order else None,
        reason,
    )
