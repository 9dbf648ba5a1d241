"""The details_*.parquet files that lighteval writes with --save-details: a row a question."""

import ast
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.reading.harnesses.log import choose_metric, log_sheet
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import NoSamples, Sheet

_FILE_NAME = re.compile(r"details_(.+)_\d{4}-\d\d-\d\dT")
# The metrics that are the share right of n samples, such as avg@n:n=4, pass@k:k=1&n=4 and math_pass@1:4_samples.
_AVERAGE = re.compile(r"(?:\w+_)?(?:avg@[kn]:[kn]=|pass@k:k=1&n=|pass@k:n=(?=\d+&k=1$)|pass@1:)(\d+)(?:_samples|&k=1)?")


def is_lighteval(table: pa.Table) -> bool:
    header = set(table.column_names)
    if {"doc", "metric", "model_response"} <= header:
        return bool(pa.types.is_struct(table["doc"].type))
    return {"example", "full_prompt", "metrics"} <= header  # as earlier versions wrote it


def refuse_totals(name: str, document: dict[str, Any]) -> None:
    if {"config_general", "results"} <= document.keys():
        raise NoSamples(
            f"{name} holds only the totals of a lighteval run. Run it again with --save-details, and give the "
            "details_*.parquet files that it writes, or their folder."
        )


def read_lighteval(name: str, table: pa.Table, request: Request) -> Sheet:
    """Earlier versions give no id, so their runs are paired on the question's text."""
    current = "doc" in table.column_names
    scores = list(map(_scores, table["metric" if current else "metrics"].to_pylist()))
    metrics = [key for score in scores for key in score]
    chosen = choose_metric(name, metrics, request)
    questions = _doc_field(table, "query") if current else table["example"].to_pylist()
    ids = _doc_field(table, "id") if current else [None] * len(table)
    task, average = _FILE_NAME.match(PurePosixPath(name).name), _AVERAGE.fullmatch(chosen)
    rows = [
        {
            "id": key or None,
            "correct": score.get(chosen),
            "k": average and int(average[1]),
            "question": question,
            "task": task and task[1],
        }
        for key, question, score in zip(ids, questions, scores, strict=True)
    ]
    return log_sheet(name, rows, chosen, metrics)


def _doc_field(table: pa.Table, field: str) -> list[Any]:
    present = table["doc"].type.get_field_index(field) >= 0
    return pc.struct_field(table["doc"], field).to_pylist() if present else [None] * len(table)


def _scores(cell: Any) -> dict[str, float]:
    """A question's metrics. Some versions save them as the text of a Python dict."""
    if isinstance(cell, str):
        with suppress(ValueError, SyntaxError):
            cell = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell))
    return (
        {key: value for key, value in cell.items() if isinstance(value, int | float)} if isinstance(cell, dict) else {}
    )
