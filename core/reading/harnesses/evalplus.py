"""The eval_results.json of EvalPlus: under `eval`, each task's samples with a status for each set of tests."""

from typing import Any

from rarscope.core.reading.harnesses.log import choose_metric, first_of, log_sheet
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import Sheet

_PASSED = ("pass", "success")  # early versions wrote the second; a timeout is a failure


def is_evalplus(document: dict[str, Any]) -> bool:
    tasks = document.get("eval")
    return isinstance(tasks, dict) and bool(tasks) and all(map(_statuses, tasks.values()))


def read_evalplus(name: str, document: dict[str, Any], request: Request) -> Sheet:
    """As in EvalPlus's own score, a sample passes `plus_status` only if it passes the base tests too."""
    samples = [(task, *statuses) for task, results in document["eval"].items() for statuses in _statuses(results)]
    metrics = ["base_status", "plus_status"] if any(plus for _, _, plus in samples) else ["base_status"]
    chosen = choose_metric(name, metrics, request)
    rows = [
        {"id": task, "correct": base in _PASSED and (chosen == "base_status" or plus in _PASSED)}
        for task, base, plus in samples
    ]
    return log_sheet(name, rows, chosen, metrics)


def _statuses(results: Any) -> list[tuple[Any, Any]]:
    """Each sample's base and plus status. Early versions kept a list of [status, details] for each set of tests."""
    if isinstance(results, list):
        found = [(first_of(sample, "base_status"), first_of(sample, "plus_status")) for sample in results]
        return found if all(base for base, _ in found) else []
    try:
        base, plus = ([entry[0] for entry in results[tests]] for tests in ("base", "plus"))
        return list(zip(base, plus or [None] * len(base), strict=True))
    except (LookupError, TypeError, ValueError):
        return []
