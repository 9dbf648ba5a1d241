"""The samples that lm-evaluation-harness writes with --log_samples: a line for each document and filter."""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading.harnesses.log import choose_metric, first_of, log_sheet, note_fixed_seed
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import NoSamples, Sheet

_FIXED_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_QUESTION_FIELDS = ("question", "query", "problem", "prompt", "input", "text")
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT")


def is_lm_eval(record: dict[str, Any]) -> bool:
    return {"doc_id", "filtered_resps"} <= record.keys()


def refuse_totals(name: str, document: dict[str, Any]) -> None:
    if isinstance(document.get("results"), dict) and document.keys() & {"configs", "versions", "n-shot"}:
        raise NoSamples(
            f"{name} holds only the totals of an lm-evaluation-harness run. Run it again with --log_samples, and give "
            "the samples_*.jsonl files that it writes, or their folder."
        )


def read_lm_eval(name: str, records: list[dict[str, Any]], request: Request) -> Sheet:
    documents = {(str(record.get("doc_id")), str(record.get("doc_hash"))) for record in records}
    if len(documents) > len(dict(documents)):
        raise RarscopeError(
            f"{name} gives one doc_id to different documents, as when tasks are joined. Give each task its own file."
        )
    lines = list(zip(records, _filters(records), strict=True))
    options = {f"{key},{filtered}": (key, filtered) for record, filtered in lines for key in _metrics(record)}
    chosen = choose_metric(name, options, request)
    key, wanted = options[chosen]
    records = [record for record, filtered in lines if filtered == wanted]
    task = _FILE_NAME.match(PurePosixPath(name).name)
    repeats = max(map(_repeats, records))
    averaged = _are_shares([record.get(key) for record in records], repeats)
    rows = [
        {
            "id": record.get("doc_id"),
            "correct": grade,
            "k": repeats if averaged else None,
            "question": _question(record.get("doc")),
            "target": record.get("target"),
            "doc_hash": record.get("doc_hash"),
            "task": task and task[1],
        }
        for record in records
        for grade in (record[key] if isinstance(record.get(key), list) else [record.get(key)])
    ]
    sheet = log_sheet(name, rows, chosen, options)
    if averaged or len(rows) > len(records):
        note_fixed_seed(sheet, [first_of(first_of(records[0].get("arguments"), "gen_args_0"), "arg_1")], "repeat")
    elif repeats > 1:
        sheet.note(
            "repeats_not_graded",
            f"{name} has {repeats} responses a question, but '{chosen}' gives them one grade, so k is 1. "
            "Log a metric that averages them to use them all.",
        )
    return sheet


def _filters(records: list[dict[str, Any]]) -> list[str]:
    """Each line's filter. Older versions do not name it, and write the same responses once for each."""
    named = [str(record.get("filter", "none")) for record in records]
    ids = [str(record.get("doc_id")) for record in records]
    if "filter" in records[0] or len(set(ids)) == len(ids):
        return named
    if len({(key, str(record.get("resps"))) for key, record in zip(ids, records, strict=True)}) > len(set(ids)):
        return named  # other responses are other samples
    seen: Counter[str] = Counter()
    for place, key in enumerate(ids):
        seen[key] += 1
        named[place] = f"filter-{seen[key]}"
    return named


def _repeats(record: dict[str, Any]) -> int:
    """`resps` is a list of requests, each a list of its repeats."""
    requests = record.get("resps")
    return len(requests[0]) if isinstance(requests, list) and requests and isinstance(requests[0], list) else 1


def _are_shares(grades: list[Any], repeats: int) -> bool:
    """Whether the metric is the share of the repeats that were right. A vote or a first answer is only 0 or 1."""
    between = [grade * repeats for grade in grades if isinstance(grade, float) and 0 < grade < 1]
    return bool(between) and all(abs(count - round(count)) < 1e-6 for count in between)


def _metrics(record: dict[str, Any]) -> list[str]:
    listed = record.get("metrics")
    keys = listed if isinstance(listed, list) else [key for key in record if key not in _FIXED_FIELDS]
    return [key for key in keys if isinstance(key, str) and _is_grade(record.get(key), _repeats(record))]


def _is_grade(value: Any, repeats: int) -> bool:
    """A number, or one for each repeat. Other lists are the makings of a corpus metric such as BLEU."""
    each = value if isinstance(value, list) and len(value) == repeats > 1 else [value]
    return all(isinstance(grade, int | float) for grade in each)


def _question(document: Any) -> str | None:
    """A document is the dataset's own row, and some datasets write `Problem` or `Question`."""
    texts = (first_of(document, key, key.title()) for key in _QUESTION_FIELDS)
    return next((text for text in texts if isinstance(text, str)), None)
