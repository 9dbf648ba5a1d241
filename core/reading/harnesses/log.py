"""What all harness logs share."""

import re
from functools import partial
from typing import Any

import numpy as np

from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells
from rarscope.core.reading.sheet import METRIC, Sheet

Record = dict[str, Any]
# Columns in which an adapter says how a run went. They become notices, and are not passed on.
# The brackets keep them apart from a user's own columns.
BOOKKEEPING = ("(log status)", "(log seed)", "(log repeats)", "(log averages)")


def at(record: Any, *path: str | int) -> Any:
    """Return the value at this path of keys and positions, or None if the record has none there."""
    try:
        for key in path:
            record = None if isinstance(record, str) else record[key]
    except (LookupError, TypeError):
        return None
    return record


def first_of(record: Any, *keys: str) -> Any:
    """Return the value under the first of these keys that has one, or None."""
    return next(filter(lambda value: value is not None, map(partial(at, record), keys)), None)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def mapping(value: Any) -> Record:
    """Return an object as it is, a list as an object keyed by position, and anything else as an empty one."""
    items = enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else ()
    return {str(key): item for key, item in items}


def task_in(name: str) -> str | None:
    """Return the task in a file's name such as samples_TASK_2025-01-01T10-00-00.jsonl."""
    found = re.search(r"(?:^|/)(?:samples|details)_([^/]+)_\d{4}-\d\d-\d\dT", name)
    return found and found[1]


def with_k(sheet: Sheet) -> Sheet:
    """Give a metric that averages a question's responses their number as its k. One row may show it for all runs."""
    frame = sheet.frame
    averages = frame["(log averages)"].eq(True).groupby(frame[METRIC], dropna=False).transform("any")
    return sheet.on(frame.assign(k=frame["(log repeats)"].where(averages, 1)))


def notices(run: Sheet, samples: int) -> list[Notice]:
    """Return what one run's log says about itself. `samples` is the most rows that a question has."""
    about = run.frame.reindex(columns=[*BOOKKEEPING, "capped"])
    status, seed, responses, capped = (
        about["(log status)"],
        about["(log seed)"],
        about["(log repeats)"],
        about["capped"],
    )
    k = run.read_numbers("k").values
    return [
        *run.notice(
            "unfinished_run",
            status.notna().to_numpy(),
            f"{run.name} has the status {cells.some(status.dropna().unique())}",
            "The run did not finish, so samples may be missing.",
        ),
        *run.notice(
            "capped_samples",
            capped.eq(True).fillna(False).to_numpy(dtype=bool),
            f"{run.name}: samples were cut short by a limit",
            "Each keeps its grade.",
        ),
        *run.notice(
            "samples_repeat",
            seed.notna().to_numpy() & (np.fmax(k, samples) > 1),
            f"{run.name} sends the same seed with every sample",
            "A question's samples may be copies of one. Run it again without a seed.",
        ),
        *run.notice(
            "repeats_not_graded",
            (responses > k * samples).to_numpy(),
            f"{run.name} has several responses but one grade",
            "So k is 1. Log a metric that averages them to use them all.",
        ),
    ]
