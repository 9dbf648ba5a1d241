"""Is the stored order of the samples random? Where it is not, a list's first half is no fair sample of the list."""

import numpy as np

from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import Notice
from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import mean_of
from rarscope.core.results.samples import sides_of

_LEVEL = 0.001
_FEWEST_ROWS = 20


@memoized()
def sample_order_notices(table: Table) -> list[Notice]:
    """Compare the two halves of the original samples. A gate sees only their sum, so it favours neither."""
    notices = []
    for side, lists, correct, k in sides_of(table):
        rows = np.flatnonzero(k >= 2)
        if lists is None or len(rows) < _FEWEST_ROWS:
            continue
        half = k[rows] // 2
        early = lists.correct_in_first(half, table.positions[rows])
        first, second = early / half, (correct[rows] - early) / (k[rows] - half)
        gap = mean_of(first - second)
        if gap is not None and gap.p_value is not None and gap.p_value < _LEVEL:
            message = (
                f"The {side}'s samples are not stored in random order (the first half scores {first.mean():.1%}, the "
                f"second {second.mean():.1%}), so shuffle each list before you treat its tail as held out."
            )
            notices.append(Notice("sample_order", message))
    return notices
