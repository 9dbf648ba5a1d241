"""An adapter for each evaluation tool. It turns the tool's records into rows under the reader's own column names.

A row is one sample under one metric: `correct` is its grade, and `METRIC` names the metric. It may also have `id`,
`question`, `target`, `task`, `sample`, `k`, `error`, `answer`, `capped`, and the long `texts` and `prompt_sent`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rarscope.core.reading.harnesses import evalplus, helm, inspect_ai, lighteval, lm_eval, opencompass, promptfoo, verl
from rarscope.core.reading.harnesses.log import Record, mapping
from rarscope.core.reading.sheet import NoSamples

__all__ = ["adapter_of", "rows_in"]

Adapter = Callable[[str, Iterable[Record]], Iterator[Record]]

# A tool that writes a record for each sample or question is known by the keys that all its records have.
_ADAPTERS: dict[tuple[str, ...], Adapter] = {
    ("doc_id", "filtered_resps"): lm_eval.rows,
    ("doc", "metric", "model_response"): lighteval.rows,
    ("example", "full_prompt", "metrics"): lighteval.rows,
    ("instance_id", "train_trial_index", "stats"): helm.rows,
    ("prompt", "vars", "success"): promptfoo.rows,
    ("input", "output", "score", "step"): verl.rows,
    ("accuracy", "correct_count", "total_count"): lambda name, _: _refuse(
        f"{name}: line 1 is a summary, and only the failures are listed after it, as in a BFCL score file. The "
        "questions that passed are missing, so no accuracy can be worked out. Give a row for every question."
    ),
}


def adapter_of(record: Any) -> Adapter | None:
    """Return the adapter of the tool that writes such records, if there is one."""
    keys = set(mapping(record))
    return next((adapter for needed, adapter in _ADAPTERS.items() if keys.issuperset(needed)), None)


def rows_in(name: str, document: Any) -> dict[str, Any] | None:
    """Return the rows of a tool that writes one JSON document, under an empty key; None for any other document."""
    match document:
        case {"config_general": _, "results": _}:
            _refuse(
                f"{name} holds only the totals of a lighteval run. Run it again with --save-details, and give the "
                "details_*.parquet files that it writes, or their folder."
            )
        case {"results": dict(), "configs": _} | {"results": dict(), "versions": _}:
            _refuse(
                f"{name} holds only the totals of an lm-evaluation-harness run. Run it again with --log_samples, and "
                "give the samples_*.jsonl files that it writes, or their folder."
            )
        case {"eval": dict(), "status": _}:
            return {"": inspect_ai.rows(name, document, document.get("samples") or ())}
        case {"results": {"results": [{"vars": _}, *_] as results}} | {"results": [{"vars": _}, *_] as results}:
            return {"": results}
        case {"eval": dict(tasks)} if found := list(evalplus.rows(tasks)):
            return {"": found}
        case {"details": details} if found := list(opencompass.rows(name, details)):
            return {"": found}
    return None


def _refuse(message: str) -> Any:
    raise NoSamples(message)
