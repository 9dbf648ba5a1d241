"""A row of the output, format 1. Files outlive the program: a column may be added, but none may change meaning."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rarscope.core.annotate.grading import answer_entropy, final_answer, gold_answer
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Sample
from rarscope.core.annotate.seeds import Round
from rarscope.core.annotate.settings import Recipe

Row = dict[str, Any]

FORMAT = 1
ABOVE_GATE = "student_reward_above_threshold"
TEXT_COLUMNS = ("student_texts", "teacher_texts")
# Written after the question and the input's other columns, in this order.
RESULT_COLUMNS = (
    "student_samples",
    "teacher_samples",
    "k_original",
    "student_reward",
    "teacher_reward",
    "delta_rar",
    "skipped_reason",
    "gate",
    "rewrite",
    "rewrite_tokens",
    "rewrite_capped",
    "student_tokens",
    "teacher_tokens",
    "student_capped",
    "teacher_capped",
    "student_answer_entropy",
    "annotation_format",
    "annotation",
)
OWN_COLUMNS = frozenset(("id", "question", "answer", "theory", *RESULT_COLUMNS, *TEXT_COLUMNS))


def student_row(question: Question, samples: Sequence[Sample], recipe: Recipe, seeds: Round, gate: float) -> Row:
    """The row after the student's samples: a skipped one, until `with_teacher` completes it."""
    row: Row = {
        "id": question.id,
        "question": question.question,
        "answer": question.answer,
        "theory": question.theory,
        **{name: value for name, value in question.other_columns.items() if name not in OWN_COLUMNS},
        **dict.fromkeys(RESULT_COLUMNS + (TEXT_COLUMNS if recipe.settings.keep_texts else ())),
    }
    row = _with_samples(row, "student", samples)
    return row | {
        "k_original": len(samples),
        "student_reward": sum(row["student_samples"]) / len(samples),
        "skipped_reason": ABOVE_GATE,
        "gate": gate,
        "student_answer_entropy": answer_entropy([final_answer(one.text, capped=one.capped) for one in samples]),
        "annotation_format": FORMAT,
        "annotation": {**asdict(recipe), "seeds": [seeds]},
    }


def with_teacher(row: Row, rewrite: Sample, samples: Sequence[Sample]) -> Row:
    row = _with_samples(row, "teacher", samples)
    student, teacher, k = sum(row["student_samples"]), sum(row["teacher_samples"]), row["k_original"]
    return row | {
        "teacher_reward": teacher / k,
        "delta_rar": (teacher - student) / k,
        "skipped_reason": None,
        "rewrite": rewrite.text,
        "rewrite_tokens": rewrite.tokens,
        "rewrite_capped": rewrite.capped,
    }


def with_later_round(row: Row, student: Sequence[Sample], teacher: Sequence[Sample], seeds: Round) -> Row:
    """Longer lists. Rewards, delta and entropy stay those of the original samples, on which selections are made."""
    row = _with_samples(_with_samples(row, "student", student), "teacher", teacher)
    return row | {"annotation": row["annotation"] | {"seeds": [*rounds_of(row), seeds]}}


def question_of(row: Row) -> Question:
    return Question(row["id"], row["question"], row["answer"], row["theory"], {})


def recipe_of(row: Row) -> Recipe:
    return Recipe.from_annotation(row["annotation"])


def rounds_of(row: Row) -> list[Round]:
    return row["annotation"]["seeds"]


def is_labelled(row: Row) -> bool:
    return row["teacher_samples"] is not None


def is_well_formed(row: Row) -> bool:
    """Whether a stored row has all that continuing it needs, with as many samples as its seeds account for."""
    try:
        question_of(row), recipe_of(row)
        rounds = rounds_of(row)
        total = sum(used["k"] for used in rounds)
        sides = ("student", "teacher") if is_labelled(row) else ("student",)
        return (
            isinstance(row["id"], str)
            and all(name in row for name in RESULT_COLUMNS)
            and all(isinstance(row[name], int | float) for name in ("gate", "student_reward"))
            and all(isinstance(used[name], int) for used in rounds for name in ("k", "seed", "student", "teacher"))
            and all(len(row[f"{side}_{part}"]) == total for side in sides for part in ("samples", "tokens", "capped"))
            and row["k_original"] == rounds[0]["k"]
            and isinstance(row["rewrite"], str) == is_labelled(row)
        )
    except (LookupError, TypeError):
        return False


def _with_samples(row: Row, side: str, samples: Sequence[Sample]) -> Row:
    gold = gold_answer(row["answer"])
    added: dict[str, list] = {
        f"{side}_samples": [int(final_answer(sample.text, capped=sample.capped) == gold) for sample in samples],
        f"{side}_tokens": [sample.tokens for sample in samples],
        f"{side}_capped": [sample.capped for sample in samples],
        f"{side}_texts": [sample.text for sample in samples],
    }
    return row | {name: (row[name] or []) + values for name, values in added.items() if name in row}
