"""The same work for each detector, on several cores. NumPy lets other threads run while it sorts and sums."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ROWS = 50_000  # With fewer, the threads mostly wait for each other.
_ROWS_AT_ONCE = 2_000_000  # Each thread holds a dozen arrays as long as the file, which is what bounds their number.


def for_each(work: Callable[[Item], Result], items: Sequence[Item], *, rows: int) -> list[Result]:
    """Return the result of `work` on each item, in order, where each takes a few passes over this many rows."""
    threads = min(os.cpu_count() or 1, _ROWS_AT_ONCE // rows) if rows >= _FEWEST_ROWS else 1
    if threads < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
