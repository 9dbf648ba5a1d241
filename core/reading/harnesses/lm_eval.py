"""The samples that lm-evaluation-harness writes with --log_samples."""

from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells
from rarscope.core.reading.harnesses.log import choose_metric, log_sheet
from rarscope.core.reading.sheet import Sheet

_FIXED_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_QUESTION_FIELDS = ("question", "query", "problem", "prompt", "input", "text")


def is_lm_eval(records: list[dict[str, Any]]) -> bool:
    return bool(records) and {"doc_id", "filtered_resps"} <= records[0].keys()


def read_lm_eval(name: str, records: list[dict[str, Any]], metric: str | None) -> Sheet:
    """A --log_samples file has a line for each document and filter, with a key for each metric."""
    options = {
        f"{key},{record.get('filter', 'none')}": (key, record.get("filter"))
        for record in records
        for key in _metrics(record)
    }
    if not options:
        raise RarscopeError(f"{name} has no metric with one grade a document, such as acc or exact_match. Log one.")
    key, wanted = options[choose_metric(name, options, metric)]
    records = [record for record in records if record.get("filter") == wanted]
    documents = {(str(record.get("doc_id")), str(record.get("doc_hash"))) for record in records}
    if len(documents) > len(dict(documents)):
        raise RarscopeError(f"{name} gives one doc_id to different documents, as when tasks are joined. Give one task.")
    rows = [(record.get("doc_id"), record.get(key), _question(record), record.get("target")) for record in records]
    return log_sheet(name, rows)


def _metrics(record: dict[str, Any]) -> list[str]:
    listed = record.get("metrics")
    keys = listed if isinstance(listed, list) else [key for key in record if key not in _FIXED_FIELDS]
    return [key for key in keys if isinstance(key, str) and isinstance(record.get(key), int | float)]


def _question(record: dict[str, Any]) -> str | None:
    document = record.get("doc")
    fields = document if isinstance(document, dict) else {}
    return next((cells.spell(fields[key]) for key in _QUESTION_FIELDS if isinstance(fields.get(key), str)), None)
