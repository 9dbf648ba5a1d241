"""A file from the results/ folder of OpenCompass: a dataset's totals, and `details` for each question."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from rarscope.core.reading import names
from rarscope.core.reading.harnesses.log import choose_metric, first_of, log_sheet
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import NoSamples, Sheet

_GRADES = ("correct", "is_correct", "cascade_correct")  # the keys that OpenCompass itself counts
_ANSWERS = ("pred", "predictions")
_TARGETS = ("refr", "references", "answer", "answers")


def is_opencompass(document: dict[str, Any]) -> bool:
    first = next(iter(_details(document).values()), {})
    # A table with ids or numbers of its own is read as any other is, so that they are kept.
    is_own = any(names.is_id(key) or type(value) is float for key, value in first.items())
    return "example_abbr" in first or (not is_own and all(first.keys() & keys for keys in (_ANSWERS, _TARGETS)))


def read_opencompass(name: str, document: dict[str, Any], request: Request) -> Sheet:
    details = _details(document)
    metrics = [key for key in _GRADES if any(key in detail for detail in details.values())]
    if not metrics:
        raise NoSamples(
            f"{name} is from OpenCompass, but its evaluator did not grade each question. "
            "Use one that writes `correct` or `is_correct`, such as AccwithDetailsEvaluator."
        )
    chosen = choose_metric(name, metrics, request)
    rows = [
        {
            "id": detail.get("example_abbr", place),
            "correct": sample.get(chosen),
            "question": _question(first_of(sample, "prompt", "origin_prompt")),
            "target": first_of(sample, *_TARGETS),
            "answer": first_of(sample, *_ANSWERS),
            "task": PurePosixPath(name).stem,
        }
        for place, detail in details.items()
        for sample in _samples(detail)
    ]
    return log_sheet(name, rows, chosen, metrics)


def _details(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Evaluators write a list, or an object keyed by position with a `type` among the keys."""
    details = document.get("details")
    keyed = dict(enumerate(details)) if isinstance(details, list) else details if isinstance(details, dict) else {}
    return {str(key): detail for key, detail in keyed.items() if isinstance(detail, dict)}


def _samples(detail: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Beside an `example_abbr`, each field is a list with an entry for each replica of the dataset."""
    if "example_abbr" not in detail:
        yield detail
        return
    lists = {key: values for key, values in detail.items() if isinstance(values, list)}
    for replica in range(max(map(len, lists.values()), default=0)):
        yield {key: values[replica] for key, values in lists.items() if replica < len(values)}


def _question(prompt: Any) -> Any:
    """A chat prompt is a list of turns, of which the last from HUMAN asks the question."""
    if isinstance(prompt, list):
        return next((turn.get("prompt") for turn in reversed(prompt) if first_of(turn, "role") == "HUMAN"), None)
    return prompt
