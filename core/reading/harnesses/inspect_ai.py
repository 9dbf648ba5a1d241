"""Inspect AI logs, as JSON or as a .eval archive."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from rarscope.core.data import phrases
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells
from rarscope.core.reading.harnesses.log import choose_metric, first_of, log_sheet, note_fixed_seed
from rarscope.core.reading.names import ROLES
from rarscope.core.reading.options import Progress, Request
from rarscope.core.reading.sheet import Sheet

# As Inspect's own value_to_float reads them: correct, partial, incorrect, no answer.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_FIELDS = ("id", "epoch", "input", "target", "scores", "score", "error", "invalidation", "model_usage", "metadata")
# A sample is one member of the archive, or a folder in which its metadata and transcript are members of their own.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)


def is_inspect(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "status" in document


def unpack_inspect(archive: Any, progress: Progress) -> dict[str, Any]:
    """A .eval archive in the shape of a JSON log, without the transcripts."""
    members = dict.fromkeys(archive.namelist())  # a sample that was written again appears twice; the last one counts
    log: dict[str, Any] = json.loads(archive.read("header.json")) if "header.json" in members else {"status": "started"}
    samples = list(filter(_SAMPLE.fullmatch, members))
    log["samples"] = []
    for done, member in enumerate(samples):
        sample = json.loads(archive.read(member))
        if (beside := f"{member.removesuffix('sample.json')}metadata.json") in members:
            sample["metadata"] = json.loads(archive.read(beside))
        log["samples"].append({key: sample.get(key) for key in _FIELDS} | {"capped": _is_capped(sample)})
        if done % 200 == 0:
            progress(done / len(samples), "Reading samples")
    return log


def read_inspect(name: str, log: dict[str, Any], request: Request) -> Sheet:
    samples = log.get("samples") or []
    if not isinstance(samples, list) or not all(isinstance(sample, dict) for sample in samples):
        raise RarscopeError(f"{name} is an Inspect log whose samples are damaged. Copy it again.")
    samples = sorted(samples, key=_order)
    scores = [_scores(sample) for sample in samples]
    if not any(scores):
        raise RarscopeError(
            f"{name} is an Inspect log with no scores. Score it with 'inspect score', or run it again with a scorer "
            "and with samples logged."
        )
    metrics = [key for score in scores for key in score]
    chosen = choose_metric(name, metrics, request)
    rows = [_row(sample, score.get(chosen), chosen, log) for sample, score in zip(samples, scores, strict=True)]
    sheet = log_sheet(name, rows, chosen, metrics)
    if capped := sum(row["capped"] for row in rows):
        message = f"{name}: {capped:,} of {len(rows):,} samples were cut short by a limit. Each keeps its grade."
        sheet.note("capped_samples", message)
    configs = (first_of(log.get("plan"), "config"), first_of(log.get("eval"), "model_generate_config"))
    if len({str(sample.get("epoch")) for sample in samples}) > 1:
        note_fixed_seed(sheet, configs, "epoch")
    if log.get("status") != "success":
        status = cells.quote(log.get("status"))
        message = f"{name} has the status {status}: the run did not finish, so samples may be missing."
        sheet.note("unfinished_run", message)
    if errored := sum(
        bool(sample.get("error")) and chosen in score for sample, score in zip(samples, scores, strict=True)
    ):
        message = f"{name}: {phrases.count(errored, 'sample')} ended in an error and got a score even so. It was used."
        sheet.note("scored_errors", message)
    return sheet


def _order(sample: dict[str, Any]) -> tuple[str, str]:
    """By id, then epoch, as Inspect sorts them; an archive holds them in the order they finished."""
    key = sample.get("id")
    return str(key).zfill(20) if isinstance(key, int) else str(key), str(sample.get("epoch")).zfill(20)


def _scores(sample: dict[str, Any]) -> dict[str, Any]:
    """A sample's values by scorer, or by scorer/key where a scorer returns several. A list's keys are its positions."""
    scores = sample.get("scores") or {"score": sample.get("score")}  # Early versions had one scorer, with no name.
    found: dict[str, Any] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) and not sample.get("invalidation") else ():
        value = score.get("value") if isinstance(score, dict) else None
        if isinstance(value, list):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            found |= {f"{scorer}/{key}": part for key, part in value.items()}
        elif value is not None and not (isinstance(value, float) and math.isnan(value)):
            found[scorer] = value
    return found


def _row(sample: dict[str, Any], value: Any, metric: str, log: dict[str, Any]) -> dict[str, Any]:
    scorer = first_of(sample.get("scores"), metric, metric.rpartition("/")[0])
    usage = first_of(sample.get("model_usage"), str(first_of(log.get("eval"), "model")))  # not a grader's tokens
    row = {
        "id": sample.get("id"),
        "correct": _grade(value),
        "question": _question(sample.get("input")),
        "target": sample.get("target"),
        "task": first_of(log.get("eval"), "task"),
        "answer": first_of(scorer, "answer"),
        "tokens": first_of(usage, "output_tokens"),
        "capped": sample.get("capped") or _is_capped(sample),
    }
    for key, field in _metadata(sample.get("metadata")):
        row[f"metadata.{key}" if key in row or key in ROLES else key] = field
    return row


def _is_capped(sample: dict[str, Any]) -> bool:
    """Whether the sample met one of the run's limits, or its last answer was cut off."""
    choices = first_of(sample.get("output"), "choices")
    stop = first_of(choices[0], "stop_reason") if isinstance(choices, list) and choices else None
    return first_of(sample.get("limit"), "type") not in (None, "operator") or stop in ("max_tokens", "model_length")


def _metadata(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The plain values of a sample's metadata, where detectors and clusters live, nested ones by dotted path."""
    for key, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, dict):
            yield from _metadata(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield f"{prefix}{key}", value


def _grade(value: Any) -> Any:
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _question(prompt: Any) -> str | None:
    """The input if it is text, else the last user message."""
    if isinstance(prompt, list):
        messages = [message for message in prompt if isinstance(message, dict) and message.get("role") == "user"]
        prompt = messages[-1].get("content") if messages else None
    if isinstance(prompt, list):
        prompt = "\n".join(str(part["text"]) for part in prompt if isinstance(part, dict) and "text" in part)
    return cells.spell(prompt)
