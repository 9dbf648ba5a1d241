"""The eval_results.json of EvalPlus: under `eval`, each task's samples with a status for each set of tests."""

from collections.abc import Iterator

from rarscope.core.reading.harnesses.log import Record, at, mapping
from rarscope.core.reading.sheet import METRIC

_PASSED = ("pass", "success")  # Early versions wrote the second. A timeout is a failure.


def rows(tasks: Record) -> Iterator[Record]:
    """As in EvalPlus's own score, a sample passes `plus_status` only if it passes the base tests too."""
    for task, results in tasks.items():
        # Early versions kept a list of [status, details] for each set of tests.
        for place, sample in enumerate(mapping(at(results, "base") or results).values()):
            base, plus = (at(sample, f"{tests}_status") or at(results, tests, place, 0) for tests in ("base", "plus"))
            row = {"id": task, "texts": at(sample, "solution"), "correct": base in _PASSED}
            if status := at(sample, "status"):  # BigCodeBench writes the same file with one set of tests.
                yield row | {METRIC: "status", "correct": status in _PASSED}
            if base:
                yield row | {METRIC: "base_status"}
            if plus:
                yield row | {METRIC: "plus_status", "correct": row["correct"] & (plus in _PASSED)}
