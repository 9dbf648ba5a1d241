"""A row of the output. Files outlive the program: a column may be added, but none may change meaning."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from rarscope.core.annotate.answers import answer_entropy
from rarscope.core.annotate.grading import Graded
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.replies import Sample
from rarscope.core.annotate.seeds import Round
from rarscope.core.annotate.settings import Recipe, Settings
from rarscope.core.data.prompts import Prompts

Row = dict[str, Any]

FORMATS = (1, 2)
ABOVE_GATE = "student_reward_above_threshold"
SIDES = ("student", "teacher")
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
    "annotation_format",
    "annotation",
)
# Each side has a list of each of these, with one entry a sample.
_PER_SAMPLE: dict[str, Callable[[Graded], Any]] = {
    "samples": lambda graded: int(graded.right),
    "tokens": lambda graded: graded.sample.tokens,
    "capped": lambda graded: graded.sample.capped,
    "capped_by": lambda graded: graded.sample.cut,
    "answers": lambda graded: graded.answer,
    "logprobs": lambda graded: graded.sample.logprob,
    "texts": lambda graded: graded.sample.content,
}
# Readers take the later entries of student_samples and teacher_samples for more samples with the original rewrite, so
# rounds with a new one have lists of their own.
_NEW = "new_rewrite_"
_PER_NEW_REWRITE = ("new_rewrites", "new_rewrite_tokens", "new_rewrite_capped")
_ENTROPY = "student_answer_entropy"
OWN_COLUMNS = frozenset(
    ("id", "question", "answer", "theory", "k_selection", _ENTROPY, *RESULT_COLUMNS, *_PER_NEW_REWRITE)
) | {f"{prefix}{side}_{part}" for prefix in ("", _NEW) for side in SIDES for part in _PER_SAMPLE}


def student_row(question: Question, samples: Sequence[Graded], recipe: Recipe, seeds: Round, gate: float) -> Row:
    """The row after the student's samples: a skipped one, until `with_teacher` completes it."""
    row: Row = {
        "id": question.id,
        "question": question.question,
        "answer": question.answer,
        "theory": question.theory,
        **{name: value for name, value in question.other_columns.items() if name not in OWN_COLUMNS},
        **dict.fromkeys(RESULT_COLUMNS),
        **dict.fromkeys(f"{side}_{part}" for part in _stored_parts(recipe) for side in SIDES),
        "annotation_format": recipe.format,
        "annotation": {
            "model": recipe.model,
            "prompts": asdict(recipe.prompts),
            "settings": asdict(recipe.settings),
            "grader": seeds["grader"],
            "seeds": [seeds],
        },
    }
    row = _with_samples(row, "student", samples)
    return row | {
        "k_original": len(samples),
        **({"k_selection": len(samples)} if recipe.settings.staged else {}),
        "student_reward": sum(row["student_samples"]) / len(samples),
        "skipped_reason": ABOVE_GATE,
        "gate": gate,
        **({_ENTROPY: answer_entropy([one.answer for one in samples])} if recipe.with_entropy else {}),
    }


def with_teacher(row: Row, rewrite: Sample, samples: Sequence[Graded]) -> Row:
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


def with_later_round(row: Row, student: Sequence[Graded], teacher: Sequence[Graded], seeds: Round) -> Row:
    """Longer lists. Rewards and delta stay those of the original samples."""
    row = _with_samples(_with_samples(row, "student", student), "teacher", teacher)
    selection = {"k_selection": len(row["student_samples"])} if "stage" in seeds else {}
    return row | selection | {"annotation": row["annotation"] | {"seeds": [*rounds_of(row), seeds]}}


def with_new_rewrite(
    row: Row, rewrite: Sample, student: Sequence[Graded], teacher: Sequence[Graded], seeds: Round
) -> Row:
    """One more round with a rewrite of its own. No other column changes."""
    about_rewrite = zip(_PER_NEW_REWRITE, (rewrite.text, rewrite.tokens, rewrite.capped), strict=True)
    row = _extended(row, {name: [value] for name, value in about_rewrite})
    row = _with_samples(_with_samples(row, f"{_NEW}student", student), f"{_NEW}teacher", teacher)
    return row | {"annotation": row["annotation"] | {f"{_NEW}seeds": [*rounds_of(row, new_rewrite=True), seeds]}}


def with_first_round_graded_by(row: Row, grader: str) -> Row:
    (first,) = rounds_of(row)
    return row | {"annotation": row["annotation"] | {"grader": grader, "seeds": [first | {"grader": grader}]}}


def superseding(skipped: Row, row: Row) -> Row:
    """`row`, with the student's samples of the skipped row that it replaces kept in its record."""
    (first,) = rounds_of(skipped)
    lists = {name: skipped.get(name) for name in (f"student_{part}" for part in _stored_parts(recipe_of(skipped)))}
    earlier = {**first, "grader": grader_of(skipped, first), **lists}
    return skipped | row | {"annotation": row["annotation"] | {"superseded": earlier}}


def question_of(row: Row) -> Question:
    return Question(row["id"], row["question"], row["answer"], row["theory"], {})


def recipe_of(row: Row) -> Recipe:
    stored = row["annotation"]
    return Recipe(
        stored["model"],
        Prompts(**stored["prompts"]),
        Settings(**stored["settings"]),
        row["annotation_format"],
        _ENTROPY in row,
    )


def grader_of(row: Row, used: Round) -> str:
    """Format 1 names no grader, since there was only one."""
    return used.get("grader", row["annotation"].get("grader", "exact match"))


def rounds_of(row: Row, *, new_rewrite: bool = False) -> list[Round]:
    """The rounds with the original rewrite, or those with a new one."""
    return row["annotation"].get(f"{_NEW}seeds", []) if new_rewrite else row["annotation"]["seeds"]


def all_rounds_of(row: Row) -> list[Round]:
    return rounds_of(row) + rounds_of(row, new_rewrite=True)


def is_labelled(row: Row) -> bool:
    return row["teacher_samples"] is not None


def is_well_formed(row: Row) -> bool:
    """Whether a stored row has all that continuing it needs, with as many samples as its seeds account for."""
    try:
        question_of(row)
        recipe, rounds = recipe_of(row), all_rounds_of(row)
        totals = dict.fromkeys(SIDES if is_labelled(row) else SIDES[:1], sum(used["k"] for used in rounds_of(row)))
        if renewed := sum(used["k"] for used in rounds_of(row, new_rewrite=True)):
            totals |= {f"{_NEW}{side}": renewed for side in SIDES}
        return (
            isinstance(row["id"], str)
            and all(name in row for name in RESULT_COLUMNS)
            and all(isinstance(row[name], int | float) for name in ("gate", "student_reward"))
            and all(isinstance(used[name], int) for used in rounds for name in ("k", "seed", "student", "teacher"))
            and all(len(row[f"{side}_{part}"]) == totals[side] for side in totals for part in _required_parts(recipe))
            and row["k_original"] == rounds[0]["k"]
            and isinstance(row["rewrite"], str) == is_labelled(row)
        )
    except (AttributeError, LookupError, TypeError):
        return False


def _required_parts(recipe: Recipe) -> list[str]:
    parts = ["samples", "tokens", "capped"]
    if recipe.format > 1:
        parts += ["capped_by", "answers"]
    return [*parts, "logprobs"] if recipe.settings.logprobs else parts


def _stored_parts(recipe: Recipe) -> list[str]:
    return _required_parts(recipe) + (["texts"] if recipe.settings.keep_texts else [])


def _with_samples(row: Row, side: str, samples: Sequence[Graded]) -> Row:
    recipe = recipe_of(row)
    # Texts are large, and a user may have taken them out. Later ones alone would not line up with the grades.
    parts = _stored_parts(recipe) if "student_texts" in row else _required_parts(recipe)
    return _extended(row, {f"{side}_{part}": list(map(_PER_SAMPLE[part], samples)) for part in parts})


def _extended(row: Row, added: dict[str, list]) -> Row:
    return row | {name: (row.get(name) or []) + values for name, values in added.items()}
