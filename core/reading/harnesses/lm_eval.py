"""The samples that lm-evaluation-harness writes with --log_samples: a line for each document and filter."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record, at, first_of, listed, task_in
from rarscope.core.reading.names import omit
from rarscope.core.reading.sheet import METRIC

_FIXED_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
# A document is the dataset's own row, so its question may have any of these names.
_QUESTIONS = ("question", "Question", "query", "Query", "problem", "Problem", "prompt", "Prompt", "input", "text")
_BEST_OR_VOTE = re.compile(r"pass(@|_at_)(?!1\b)|maj|cons")


def rows(name: str, records: Iterable[Record]) -> Iterator[Record]:
    seen: Counter[int] = Counter()
    for record in records:
        # Older versions do not name the filter, and write the same responses once for each.
        line = hash(str((record.get("doc_id"), record.get("resps"))))
        seen[line] += 1
        filtered = record.get("filter", f"filter-{seen[line]}")
        responses = listed(at(record, "resps", 0))  # `resps` is a list of requests, each a list of its repeats.
        keeps_all = len(listed(at(record, "filtered_resps", 0))) == len(responses) > 1
        row = {
            "id": record.get("doc_id"),
            "question": spell(first_of(record.get("doc"), *_QUESTIONS)),
            "target": spell(record.get("target")),
            "doc_hash": record.get("doc_hash"),
            "task": task_in(name),
            "(log seed)": at(record, "arguments", "gen_args_0", "arg_1", "seed"),
            "(log repeats)": len(responses),
            "prompt_sent": at(record, "arguments", "gen_args_0", "arg_0") or at(record, "arguments", 0, 0),
            "texts": responses if isinstance(at(responses, 0), str) else None,
        }
        for metric in map(str, listed(record.get("metrics", list(omit(record, _FIXED_FIELDS))))):
            # A metric is a number, or one for each repeat. Other lists are the makings of a score such as BLEU.
            grades = listed(record.get(metric))
            if len(grades) in (1, len(responses)) and all(isinstance(grade, int | float) for grade in grades):
                for place, grade in enumerate(grades):
                    is_share = 0 < grade < 1 and round(grade * len(responses), 6).is_integer()
                    averages = len(grades) == 1 and (is_share or (keeps_all and not _BEST_OR_VOTE.search(metric)))
                    found = {METRIC: f"{metric},{filtered}", "correct": grade, "(log averages)": averages}
                    yield row | found | {"texts": None if place else row["texts"]}
