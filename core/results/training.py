"""Chat examples that teach the student to answer the bare question as the teacher did."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rarscope.core.data.arrays import Ints
from rarscope.core.data.errors import RarscopeError, require_given_numbers
from rarscope.core.data.phrases import count
from rarscope.core.data.writing import write_whole
from rarscope.core.results.answers import records_caps, sampled_questions
from rarscope.core.results.labelled import LabelledRows

PER_QUESTION = 4
HOW_TO_GET_TEXTS = (
    "To keep them, run rarscope annotate with --keep-texts, or add the columns student_texts and teacher_texts, with "
    "a text for each grade."
)
_MAY_BE_UNFINISHED = (
    "Some answers may be unfinished, since the file does not say which were cut off at the token limit. Read the "
    "longest before you train."
)


@dataclass(frozen=True)
class TrainingSet:
    """The student's prompts, each with a teacher's answer that is correct and finished.

    Attributes:
        examples: One dictionary for each answer, with the question's `id` and the chat's `messages`.
        n_questions: The number of questions that were selected.
        without_answer: The ids of those that gave no example.
        caps_recorded: Whether the file says which answers were cut off. If not, only unclosed reasoning shows it.
    """

    examples: list[dict[str, Any]] = field(repr=False)
    n_questions: int
    without_answer: list[str]
    caps_recorded: bool

    def __str__(self) -> str:
        missing = len(self.without_answer)
        summary = (
            f"{count(len(self.examples), 'answer')} to {count(self.n_questions - missing, 'question')}. "
            f"{count(missing, 'question')} had no usable answer."
        )
        return summary if self.caps_recorded else f"{summary} {_MAY_BE_UNFINISHED}"

    def lines(self) -> Iterator[bytes]:
        """Yield the examples as JSON Lines in UTF-8."""
        return (f"{json.dumps(example, ensure_ascii=False)}\n".encode(errors="replace") for example in self.examples)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the examples as JSON Lines. The file is written whole, or left as it was."""
        write_whole(path, self.lines())


def training_set(labelled: LabelledRows, members: Ints, per_question: int) -> TrainingSet:
    """Take the first `per_question` distinct usable answers to each of these labelled rows."""
    table = labelled.table
    require_given_numbers(whole=True, per_question=per_question)
    if per_question < 1:
        raise RarscopeError(f"per_question is {per_question}; give 1 or more.")
    if "teacher_texts" not in table.text_columns:
        raise RarscopeError(f"{table.name} does not hold the teacher's answers. {HOW_TO_GET_TEXTS}")
    examples: list[dict[str, Any]] = []
    without_answer, taken = [], set()
    for question in sampled_questions(table, labelled.indices[members]):
        if not (prompt := question.student_prompt):
            raise RarscopeError(f"{table.name} has no prompt for '{question.id}'. Add a question column.")
        before = len(examples)
        for answer in question.answers("teacher"):
            # A question may be in the file twice, and two answers may differ only in their spacing.
            example = hash((str(prompt), *answer.text.split()))
            has_room = len(examples) - before < per_question
            if has_room and answer.verdict == "right" and answer.reply.strip() and example not in taken:
                taken.add(example)
                reply = {"role": "assistant", "content": answer.text}
                examples.append({"id": question.id, "messages": [*prompt, reply]})
        if len(examples) == before:
            without_answer.append(question.id)
    if not examples:
        raise RarscopeError(
            "No selected question has a teacher's answer that is correct and finished. Each answer needs a text and a "
            "grade of its own, 0 or 1."
        )
    return TrainingSet(examples, len(members), without_answer, records_caps(table))
