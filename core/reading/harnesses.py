"""Logs of evaluation harnesses, as one row a sample: an ungraded sample has no `correct`."""

import json
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from rarscope.core import wording
from rarscope.core.errors import RarscopeError
from rarscope.core.reading import cells
from rarscope.core.reading.questions import MetricNeeded
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.sources import Progress

# As Inspect's own value_to_float reads them: correct, partial, incorrect, no answer.
_INSPECT_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_INSPECT_FIELDS = ("id", "epoch", "input", "target", "scores", "error", "invalidation")
_LM_EVAL_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_QUESTION_FIELDS = ("question", "query", "problem", "prompt", "input", "text")


def is_inspect(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("eval"), dict) and "status" in document


def is_lm_eval(records: list[dict[str, Any]]) -> bool:
    return bool(records) and {"doc_id", "filtered_resps"} <= records[0].keys()


def unpack_inspect(archive: Any, progress: Progress) -> dict[str, Any]:
    """A .eval archive in the shape of a JSON log, without the transcripts."""
    members = dict.fromkeys(archive.namelist())  # a sample that was written again appears twice; the last one counts
    log: dict[str, Any] = json.loads(archive.read("header.json")) if "header.json" in members else {"status": "started"}
    samples = [member for member in members if member.startswith("samples/") and member.endswith(".json")]
    log["samples"] = []
    for done, member in enumerate(samples):
        sample = json.loads(archive.read(member))
        log["samples"].append({key: sample.get(key) for key in _INSPECT_FIELDS})
        if done % 200 == 0:
            progress(done / len(samples), "Reading samples")
    return log


def read_inspect(name: str, log: dict[str, Any], metric: str | None) -> Sheet:
    samples = log.get("samples") or []
    if not isinstance(samples, list) or not all(isinstance(sample, dict) for sample in samples):
        raise RarscopeError(f"{name} is an Inspect log whose samples are damaged. Copy it again.")
    samples = sorted(samples, key=_inspect_order)
    scores = [_inspect_scores(sample) for sample in samples]
    if not any(scores):
        raise RarscopeError(
            f"{name} is an Inspect log with no scores. Score it with 'inspect score', or run it again with a scorer "
            "and with samples logged."
        )
    chosen = _choose(name, (key for score in scores for key in score), metric)
    rows = [
        (
            sample.get("id"),
            _inspect_grade(score.get(chosen)),
            _inspect_question(sample.get("input")),
            sample.get("target"),
        )
        for sample, score in zip(samples, scores, strict=True)
    ]
    sheet = _sheet(name, rows)
    if log.get("status") != "success":
        status = cells.quote(log.get("status"))
        message = f"{name} has the status {status}: the run did not finish, so samples may be missing."
        sheet.note("unfinished_run", message)
    if errored := sum(
        bool(sample.get("error")) and chosen in score for sample, score in zip(samples, scores, strict=True)
    ):
        message = f"{name}: {wording.count(errored, 'sample')} ended in an error and got a score even so. It was used."
        sheet.note("scored_errors", message)
    return sheet


def _inspect_order(sample: dict[str, Any]) -> tuple[str, str]:
    """By id, then epoch, as Inspect sorts them; an archive holds them in the order they finished."""
    key = sample.get("id")
    return str(key).zfill(20) if isinstance(key, int) else str(key), str(sample.get("epoch")).zfill(20)


def _inspect_scores(sample: dict[str, Any]) -> dict[str, Any]:
    """A sample's values by scorer, or by scorer/key where a scorer returns several."""
    scores = sample.get("scores")
    found: dict[str, Any] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) and not sample.get("invalidation") else ():
        value = score.get("value") if isinstance(score, dict) else None
        if isinstance(value, dict):
            found |= {f"{scorer}/{key}": part for key, part in value.items()}
        elif value is not None and not (isinstance(value, float) and math.isnan(value)):
            found[scorer] = value
    return found


def _inspect_grade(value: Any) -> Any:
    return _INSPECT_GRADES.get(value, value) if isinstance(value, str) else value


def _inspect_question(prompt: Any) -> str | None:
    """The input if it is text, else the last user message."""
    if isinstance(prompt, list):
        messages = [message for message in prompt if isinstance(message, dict) and message.get("role") == "user"]
        prompt = messages[-1].get("content") if messages else None
    if isinstance(prompt, list):
        prompt = "\n".join(str(part["text"]) for part in prompt if isinstance(part, dict) and "text" in part)
    return cells.spell(prompt)


def read_lm_eval(name: str, records: list[dict[str, Any]], metric: str | None) -> Sheet:
    """A --log_samples file has a line for each document and filter, with a key for each metric."""
    options = {
        f"{key},{record.get('filter', 'none')}": (key, record.get("filter"))
        for record in records
        for key in _lm_eval_metrics(record)
    }
    if not options:
        raise RarscopeError(f"{name} has no metric with one grade a document, such as acc or exact_match. Log one.")
    key, wanted = options[_choose(name, options, metric)]
    records = [record for record in records if record.get("filter") == wanted]
    documents = {(str(record.get("doc_id")), str(record.get("doc_hash"))) for record in records}
    if len(documents) > len(dict(documents)):
        raise RarscopeError(f"{name} gives one doc_id to different documents, as when tasks are joined. Give one task.")
    rows = [
        (record.get("doc_id"), record.get(key), _lm_eval_question(record), record.get("target")) for record in records
    ]
    return _sheet(name, rows)


def _lm_eval_metrics(record: dict[str, Any]) -> list[str]:
    listed = record.get("metrics")
    keys = listed if isinstance(listed, list) else [key for key in record if key not in _LM_EVAL_FIELDS]
    return [key for key in keys if isinstance(key, str) and isinstance(record.get(key), int | float)]


def _lm_eval_question(record: dict[str, Any]) -> str | None:
    document = record.get("doc")
    fields = document if isinstance(document, dict) else {}
    return next((cells.spell(fields[key]) for key in _QUESTION_FIELDS if isinstance(fields.get(key), str)), None)


def _choose(name: str, offered: Iterable[str], metric: str | None) -> str:
    """The one choice that `metric` names, in full or by a part such as the filter alone."""
    choices = list(dict.fromkeys(offered))
    fitting = [
        choice for choice in choices if not metric or metric == choice or metric in choice.replace("/", ",").split(",")
    ]
    if metric in choices or len(fitting) == 1:
        return metric if metric in choices else fitting[0]
    problem = "grades its samples in several ways" if fitting else f"has no metric '{metric}'"
    raise MetricNeeded(f"{name} {problem}. Choose a metric (--metric): {cells.some(choices, 20)}.", choices)


def _sheet(name: str, rows: list[tuple[Any, Any, str | None, Any]]) -> Sheet:
    ids, grades, questions, targets = zip(*rows, strict=True)
    columns = {
        "id": pd.Series([cells.spell(key) for key in ids], dtype="str"),
        "correct": cells.series_of(list(grades)),
        "question": pd.Series(questions, dtype="str"),
        "target": pd.Series([cells.spell(target) for target in targets], dtype="str"),
    }
    return Sheet(name, pd.DataFrame(columns), is_log=True)
