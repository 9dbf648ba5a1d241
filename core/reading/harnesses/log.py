"""What all harness logs share. Each becomes one row a sample, and an ungraded sample has no `correct`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.reading import Reading
from rarscope.core.reading import cells
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.unclear import Unclear

METRIC_COLUMN = "graded_by"
_TEXT = ("id", "question", "target", "task", "answer", "doc_hash")


def choose_metric(name: str, offered: Iterable[str], request: Request) -> str:
    """Return the one choice that the caller named, in full or by a part such as the filter alone.

    Names joined by + serve logs whose metrics differ: each log takes the first name that settles its choice.
    """
    choices, metric = list(dict.fromkeys(offered)), request.metric
    if not choices:
        raise RarscopeError(f"{name} has no metric with one grade a question, such as acc or exact_match. Log one.")
    matched = not metric
    for named in (metric, *metric.split("+")) if metric else ():
        if len(fitting := _fitting(choices, named)) == 1:
            return fitting[0]
        matched |= bool(fitting)
    if len(choices) == 1 and (not metric or request.among_others):
        return choices[0]
    problem = "grades its samples in several ways" if matched else f"has no metric '{metric}'"
    # What was named may be another file's metric, so the answer adds to it.
    answers = tuple(f"{metric}+{choice}" if metric and request.among_others else choice for choice in choices)
    raise Unclear(
        f"{name} {problem}. Its metrics are: {cells.some(choices, 20)}.",
        Reading("runs", metrics=answers),
        ("--metric", answers[0]),
    )


def confirm_metric(sheets: list[Sheet], metric: str | None) -> None:
    """Among several logs, one that has a single metric is read by it. But the named one must be in at least one log."""
    offered = tuple(dict.fromkeys(choice for sheet in sheets for choice in sheet.metrics))
    if metric and offered and not any(_fitting(offered, named) for named in (metric, *metric.split("+"))):
        problem = f"{sheets[0].name} has no metric '{metric}'. Its metrics are: {cells.some(offered, 20)}."
        raise Unclear(problem, Reading("runs", metrics=offered), ("--metric", offered[0]))


def _fitting(choices: Sequence[str], named: str) -> list[str]:
    return [named] if named in choices else [each for each in choices if named in each.replace("/", ",").split(",")]


def log_sheet(name: str, rows: list[dict[str, Any]], metric: str, metrics: Iterable[str]) -> Sheet:
    """Each row has `correct`, and whichever of `id`, `question`, `target`, `task`, `k` and others the tool gives."""
    header = {key: None for row in rows for key, value in row.items() if value is not None or key == "correct"}
    columns = {key: _column(key, [row.get(key) for row in rows]) for key in header}
    frame = pd.DataFrame(columns).assign(**{METRIC_COLUMN: metric})
    presets = {role: role if role in ("id", "question", "correct", "k") and role in columns else None for role in ROLES}
    return Sheet(name, frame, is_log=True, presets=presets, metrics=tuple(dict.fromkeys(metrics)))


def _column(key: str, values: list[Any]) -> pd.Series:
    return pd.Series([cells.spell(value) for value in values], dtype="str") if key in _TEXT else cells.series_of(values)


def note_fixed_seed(sheet: Sheet, settings: Iterable[Any], draw: str) -> None:
    """Report a seed among the generation settings of a log with several samples a question."""
    if seeds := [seed for each in settings if (seed := first_of(each, "seed")) is not None]:
        sheet.note(
            "samples_repeat",
            f"{sheet.name} sends the seed {cells.quote(seeds[0])} with every {draw}, so a question's samples may be "
            "copies of one. Run it again without a seed.",
        )


def first_of(record: Any, *keys: str) -> Any:
    """Return the value under the first of these keys that has one, or None."""
    fields = record if isinstance(record, Mapping) else {}
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
