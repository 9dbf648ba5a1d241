"""A file from the results/ folder of OpenCompass: a dataset's totals, and `details` for each question."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from rarscope.core.reading import names
from rarscope.core.reading.cells import spell
from rarscope.core.reading.harnesses.log import Record, at, first_of, listed, mapping

_GRADES = ("correct", "is_correct", "cascade_correct")  # These are the keys that OpenCompass itself counts.
_ANSWERS = ("pred", "predictions")
_TARGETS = ("refr", "references", "answer", "answers")


def rows(name: str, details: Any) -> Iterator[Record]:
    """Yield nothing for a table with ids or numbers of its own, which is read as any other is."""
    for place, detail in mapping(details).items():
        fields, label = mapping(detail), at(detail, "example_abbr")
        is_own = any(names.is_id(key) or type(value) is float for key, value in fields.items())
        if not label and (is_own or fields.keys().isdisjoint(_ANSWERS) or fields.keys().isdisjoint(_TARGETS)):
            continue
        # Beside an `example_abbr`, each field is a list with an entry for each replica of the dataset.
        replicas = range(max(len(listed(value)) for value in fields.values()))
        for sample in (
            [{key: at(value, each) for key, value in fields.items()} for each in replicas] if label else [fields]
        ):
            answer, target = (spell(first_of(sample, *keys)) for keys in (_ANSWERS, _TARGETS))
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
            grades = {key: sample[key] for key in _GRADES if key in sample} or {
                "predictions=references": answer == target
            }
            for metric, grade in grades.items():
                yield row | {"graded_by": metric, "correct": grade}
