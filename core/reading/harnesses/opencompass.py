"""A file from the results/ folder of OpenCompass: a dataset's totals, and `details` for each question."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from rarscope.core.reading import names
from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record, at, first_of, listed, mapping
from rarscope.core.reading.sheet import METRIC

_GRADES = ("correct", "is_correct", "cascade_correct")  # These are the keys that OpenCompass itself counts.
_ANSWERS = ("pred", "predictions")
_TARGETS = ("refr", "references", "answer", "answers")


def rows(name: str, details: Any) -> Iterator[Record]:
    """Yield nothing for a table with ids or numbers of its own, which is read as any other is."""
    for place, detail in mapping(details).items():
        fields, label = mapping(detail), at(detail, "example_abbr")
        is_own = any(map(names.is_id, fields)) or float in map(type, fields.values())
        if not label and (is_own or any(map(fields.keys().isdisjoint, (_ANSWERS, _TARGETS)))):
            continue
        # Beside an `example_abbr`, each field is a list with an entry for each replica of the dataset.
        replicas = range(max(map(len, map(listed, fields.values()))))
        for sample in (
            [{key: at(value, each) for key, value in fields.items()} for each in replicas] if label else [fields]
        ):
            answer, target = spell(first_of(sample, *_ANSWERS)), spell(first_of(sample, *_TARGETS))
            prompt = first_of(sample, "prompt", "origin_prompt")
            row = {
                "id": str(label or place).rpartition("_")[2],  # The rest of the label names the variant of the dataset.
                "question": spell(at(prompt, -1, "prompt") or prompt),
                "target": target,
                "answer": answer,
                "task": PurePosixPath(name).stem,
                "texts": spell(sample.get("origin_prediction")),
            }
            # The plain accuracy evaluator writes no grade: it counts the predictions that equal their references.
            grades = names.pick(sample, _GRADES) or {"predictions=references": answer == target}
            for metric, grade in grades.items():
                yield row | {METRIC: metric, "correct": grade}
