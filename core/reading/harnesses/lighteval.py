"""The details_*.parquet files that lighteval writes with --save-details: a row a question."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rarscope.core.reading.harnesses.log import Record, at, first_of, mapping, task_in
from rarscope.core.reading.sheet import METRIC

# The metrics that are the share right of n samples, such as avg@n:n=4, pass@k:k=1&n=4 and math_pass@1:4_samples.
_AVERAGE = re.compile(r"(?:\w+_)?(?:avg@[kn]:[kn]=|pass@k:k=1&n=|pass@k:n=(?=\d+&k=1$)|pass@1:)(\d+)(?:_samples|&k=1)?")


def rows(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """Earlier versions give no id, so their runs are paired on the question's text."""
    records, queries = list(records), defaultdict(set)
    for record in records:
        queries[at(record, "doc", "id")].add(str(at(record, "doc", "query")))
    for record in records:
        key, query, texts = at(record, "doc", "id"), at(record, "doc", "query"), at(record, "model_response", "text")
        if key and len(queries[key]) > 1:  # Each split numbers its questions from 0, and the file does not name it.
            key = f"{key}.{sorted(queries[key]).index(str(query)) + 1}"
        scores = first_of(record, "metric", "metrics")
        with suppress(ValueError, SyntaxError, TypeError):  # Some versions save the text of a Python dict.
            scores = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", scores))
        for metric, score in mapping(scores).items():
            average = _AVERAGE.fullmatch(metric)
            if isinstance(score, int | float):
                yield {
                    "id": key or None,
                    "question": query or record.get("example"),
                    "task": task_in(name),
                    METRIC: metric,
                    "correct": score,
                    # The name says how many samples were asked for, and the row how many there were.
                    "k": (len(texts) if len(texts or ()) > 1 else int(average[1])) if average else 1,
                    "texts": texts,
                    "prompt_sent": at(record, "model_response", "input"),
                }
