"""The results that `promptfoo eval --output` writes: a record for each test, prompt and provider."""

from collections.abc import Iterable, Iterator

from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record, at, first_of, mapping
from rarscope.core.reading.names import omit
from rarscope.core.reading.sheet import METRIC

_RUNTIME_VARS = ("__evalId", "__evalStepId", "__repeatIndex")  # promptfoo adds these to a test's own.
_ERROR = 2  # This is promptfoo's ResultFailureReason.ERROR.


def rows(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """A test is known by its variables and assertions, since each repeat of it gets another `testIdx`."""
    for record in records:
        # A failed assertion fills `error` too. Early versions give no reason, and grade nothing after a true error.
        reason = record.get("failureReason", None if record.get("gradingResult") else _ERROR)
        yield {
            "question": spell(omit(mapping(record.get("vars")), _RUNTIME_VARS)),
            "target": spell(at(record, "testCase", "assert")),
            "variant": first_of(record.get("prompt"), "label", "display", "raw"),
            "model": at(record, "provider", "label") or at(record, "provider", "id"),
            METRIC: "success",
            "correct": record.get("success"),
            "error": spell(record.get("error")) if reason == _ERROR else None,
            "texts": spell(at(record, "response", "output")),
            "prompt_sent": at(record, "prompt", "raw"),
        }
