"""Inspect AI logs, as JSON or as a .eval archive."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import names
from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record, at, first_of, listed, mapping
from rarscope.core.reading.sheet import METRIC

# As Inspect's own value_to_float reads them: correct, partial, incorrect, no answer.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
# A sample is one member of the archive, or a folder in which its metadata and transcript are members of their own.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)


def archive_rows(name: str, archive: Any) -> Iterator[Record]:
    members = dict.fromkeys(archive.namelist())  # A sample that was written again appears twice, and the last counts.

    def read(member: str, otherwise: Any = None) -> Any:
        return json.loads(archive.read(member)) if member in members else otherwise

    def sample(member: str) -> Record:
        found = read(member)
        return found | {"metadata": read(f"{member.removesuffix('sample.json')}metadata.json", found.get("metadata"))}

    return rows(name, read("header.json", {"status": "started"}), map(sample, filter(_SAMPLE.fullmatch, members)))


def rows(name: str, log: Record, samples: Iterable[Any]) -> Iterator[Record]:
    """Yield each sample under every scorer of the log, by id and then epoch, as Inspect sorts them."""
    found = sorted(
        ((_row(sample, log), _scores(sample)) for sample in samples),
        key=lambda each: (
            str(each[0]["id"]).zfill(20 * isinstance(each[0]["id"], int)),
            str(each[0]["sample"]).zfill(9),
        ),
    )
    metrics = dict.fromkeys(chain.from_iterable(scores for _, scores in found))
    if not metrics:
        raise RarscopeError(
            f"{name} is an Inspect log with no scores. Score it with 'inspect score', or run it again with a scorer "
            "and with samples logged."
        )
    for row, scores in found:
        for metric in metrics:
            yield row | {METRIC: metric, "correct": None, "answer": None} | scores.get(metric, {})


def _scores(sample: Any) -> dict[str, Record]:
    """A sample's grades by scorer, or by scorer/key where a scorer returns several. A list's keys are its positions."""
    scores = at(sample, "scores") or {"score": at(sample, "score")}  # Early versions had one scorer, with no name.
    found = {}
    for scorer, score in mapping(None if at(sample, "invalidation") else scores).items():
        value = at(score, "value")
        for key, grade in (mapping(value) or {"": value}).items():
            if spell(grade):
                answer = spell(at(score, "answer"))
                found[f"{scorer}/{key}".rstrip("/")] = {"correct": _GRADES.get(str(grade), grade), "answer": answer}
    return found


def _row(sample: Any, log: Record) -> Record:
    choice, prompt = at(sample, "output", "choices", 0), at(sample, "input")
    asked = [prompt, *(at(message, "content") for message in listed(prompt) if at(message, "role") == "user")]
    before = takewhile(lambda message: at(message, "role") not in ("assistant", None), listed(at(sample, "messages")))
    sent = [{"role": message["role"], "content": _text(at(message, "content"))} for message in before]
    seeds = {"plan": at(log, "plan", "config", "seed"), "model": at(log, "eval", "model_generate_config", "seed")}
    row = {
        "id": at(sample, "id"),
        "sample": at(sample, "epoch"),
        "sample_uuid": at(sample, "uuid"),
        "question": _text(asked[-1]),
        "target": spell(at(sample, "target")),
        "task": at(log, "eval", "task"),
        "error": spell(at(sample, "error", "message") or at(sample, "error")),
        "tokens": at(sample, "model_usage", str(at(log, "eval", "model")), "output_tokens"),  # Not a grader's tokens.
        "capped": at(sample, "limit", "type") not in (None, "operator")
        or at(choice, "stop_reason") in ("max_tokens", "model_length"),
        "texts": _text(at(choice, "message", "content")),
        "prompt_sent": sent or None,
        "(log status)": None if log.get("status") == "success" else str(log.get("status")),
        "(log seed)": spell(first_of(seeds, *seeds)),
    }
    for key, field in _metadata(at(sample, "metadata")):
        has_role = key in (*row, "answer") or names.has_role(key)
        row[f"metadata.{key}" if has_role else key] = field
    return row


def _metadata(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The plain values of a sample's metadata, where detectors and clusters live, nested ones by dotted path."""
    for key, value in mapping(fields).items():
        if isinstance(value, dict):
            yield from _metadata(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield f"{prefix}{key}", value


def _text(content: Any) -> str | None:
    """A message's content is text, or a list of parts of which some are."""
    parts = (spell(at(part, "text")) for part in listed(content))
    return "\n".join(filter(None, parts)) if isinstance(content, list) else spell(content)
