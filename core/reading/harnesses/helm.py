"""HELM's per_instance_stats.json: for each instance and trial, lists of named statistics."""

import re
from collections.abc import Iterable, Iterator

from rarscope.core.reading.harnesses.log import Record, at, listed
from rarscope.core.reading.sheet import METRIC

# HELM's basic metrics record these about every request. None of them grades the answer.
_BOOKKEEPING = re.compile(
    r"num_|finish_reason_|inference_|training_|logprob|(batch_size|prompt_truncated|max_prob|predicted_index|perplexity|bits_per_byte)$"
)


def rows(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """A perturbed instance has its original's id but is another prompt, so it is left out."""
    for record in records:
        for stat in listed(record.get("stats")):
            metric = str(at(stat, "name", "name"))
            if not (_BOOKKEEPING.match(metric) or at(record, "perturbation") or at(stat, "name", "perturbation")):
                yield {
                    "id": record.get("instance_id"),
                    "sample": record.get("train_trial_index"),
                    "split": at(stat, "name", "split"),
                    METRIC: metric,
                    "correct": at(stat, "mean"),
                }
