"""The model's own answers to a question, each with its grade."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, product, repeat
from typing import Any, Literal

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.prompts import Messages, Prompts
from rarscope.core.data.reasoning import FINISH_REASONS, after_reasoning, last_boxed
from rarscope.core.data.table import Table
from rarscope.core.reading.lists import BrokenList, parse_lists

Verdict = Literal["right", "wrong", "capped", "ungraded"]

_VERDICTS: dict[int | None, Verdict] = {1: "right", 0: "wrong", None: "ungraded"}
_CAP_COLUMNS = ("capped", "truncated", "finish_reason", "finish_reasons")
# Servers have many words for an answer that was cut short or filtered, so only these count as its natural end.
_NOT_CAPPED = {*FINISH_REASONS, "false", "no", "0", "0.0", "none", "nan", ""}
_CHAT_TEMPLATE_MARK = re.compile(r"<[|\uff5c]\w|\[INST\]|<start_of_turn>")


@dataclass(frozen=True)
class Answer:
    """One sample. A capped one never came to its end, whatever its grade."""

    text: str  # This is empty where the file holds only the final answer.
    final: str | None
    verdict: Verdict

    @property
    def reply(self) -> str:
        """What follows the reasoning."""
        return after_reasoning(self.text) or ""

    @property
    def reasoning(self) -> str:
        return self.text.rstrip().removesuffix(self.reply.rstrip()).strip()


@dataclass(frozen=True)
class AnswerGroup:
    """The samples of one side that have the same final answer and verdict."""

    final: str | None
    verdict: Verdict
    answers: Counter[Answer]


@dataclass(frozen=True)
class SampledQuestion:
    """One row of a table, with its texts. `cells` holds None for whatever is missing."""

    table: Table
    row: int
    cells: Mapping[str, Any]

    def text(self, role: str) -> str:
        """The cell of this role or column, such as `question` or `theory`, or else an empty string."""
        cell = self.cells.get(self.table.roles.get(role, role))
        return "" if cell is None else str(cell)

    @property
    def id(self) -> str:
        return self.text("id") or f"row {self.table.positions[self.row] + 1}"

    @property
    def gold(self) -> str:
        return self.text(self._gold_column)

    @property
    def _gold_column(self) -> str:
        """A harness calls the gold answer the target, and its `answer` is then the model's."""
        return "target" if "target" in self.cells else "answer"

    @property
    def student_prompt(self) -> Messages:
        """The messages that the student was sent, or else the question alone. It is empty if the file has neither."""
        match _from_json(self.cells.get("annotation")), _from_json(self.cells.get("student_prompt")):
            case {"prompts": {"answer": str(template), "preamble": preamble}}, _:
                prompts = Prompts(template, insertion="", rewrite="", preamble=_as_list(preamble))
                return prompts.answer_messages(self.text("question"), self.text("theory"))
            case _, [{"role": _, "content": _}, *_] as messages:
                return [{"role": message["role"], "content": message["content"]} for message in messages]
            # A trainer would wrap a prompt that is already in a chat template a second time.
            case _, str(sent) if not _CHAT_TEMPLATE_MARK.search(sent):
                return [{"role": "user", "content": sent}]
        question = f"{self.text('theory')}\n\n{self.text('question')}".strip()
        return [{"role": "user", "content": question}] if self.text("question") else []

    def grades(self, side: str) -> tuple[list[int], list[int]]:
        """The original and the later grades of the `student` or the `teacher`. Both are empty if they are unknown."""
        counts, lists = self.table.original.counts, getattr(self.table, f"{side}_samples")
        if counts is None:
            return [], []
        correct, k = (int(getattr(counts, name)[self.row]) for name in (side, f"{side}_k"))
        if lists is None or lists.rebuilt:  # A count tells the grade of a lone sample only.
            return [correct] if k == 1 else [], []
        grades = lists.row(self.table.positions[self.row])
        return grades[:k], grades[k:]

    def answers(self, side: str) -> list[Answer]:
        """That side's samples in stored order, as far as the file holds their texts or their final answers."""
        original, later = self.grades(side)
        texts = self.cells.get(f"{side}_texts") or [""] * len(_as_list(self._side_cell(side, "answers")))
        # Later samples may lack texts. Any other mismatch leaves no way to tell which text has which grade.
        grades = original + later if len(original) <= len(texts) <= len(original + later) else []
        finals = _as_list(self._side_cell(side, "answers")) or self._side_cell(side, "answer")
        ends = self._side_cell(side, *_CAP_COLUMNS)
        return list(map(_answer, texts, *map(_for_each_sample, (grades, finals, _as_list(ends) or ends))))

    def groups(self, side: str) -> list[AnswerGroup]:
        """That side's samples by final answer, the largest group first."""
        found: defaultdict[tuple[str | None, Verdict], Counter[Answer]] = defaultdict(Counter)
        for answer in self.answers(side):
            found[answer.final, answer.verdict][answer] += 1
        groups = (AnswerGroup(final, verdict, answers) for (final, verdict), answers in found.items())
        return sorted(groups, key=lambda group: -group.answers.total())

    def _side_cell(self, side: str, *names: str) -> Any:
        """The first of these columns that the side has, or that both sides share."""
        columns = (prefix + name for prefix, name in product((f"{side}_", ""), names))
        return next((self.cells[name] for name in columns if name in self.cells.keys() - {self._gold_column}), None)


def sampled_questions(table: Table, rows: Ints) -> Iterator[SampledQuestion]:
    """Yield these rows of the table in the order given. Their texts are read a few at a time."""
    frame = table.frame
    for row, texts in zip(rows, table.texts(rows), strict=True):
        cells = frame.iloc[table.positions[row]].astype(object)
        yield SampledQuestion(table, row, cells.where(cells.notna(), None).to_dict() | texts)


def records_caps(table: Table) -> bool:
    """Whether the file says which of the teacher's answers were cut off."""
    return bool(table.frame.columns.str.removeprefix("teacher_").isin(_CAP_COLUMNS).any())


def _answer(stored: object, grade: int | None, final: object, end: object) -> Answer:
    text = str(stored or "")
    reply = after_reasoning(text)
    if reply is None or str(end).strip().lower() not in _NOT_CAPPED:
        return Answer(text, None, "capped")
    return Answer(text, last_boxed(reply) if final is None else str(final), _VERDICTS[grade])


def _for_each_sample(cell: Any) -> Iterator[Any]:
    """A list has a value for each sample. The reader leaves a single value where all the samples agree."""
    return chain(cell, repeat(None)) if isinstance(cell, list | np.ndarray) else repeat(cell)


def _as_list(cell: Any) -> list[Any]:
    """A list as any format stores it, or an empty one if the cell is no list."""
    if isinstance(cell, list | np.ndarray):
        return list(cell)
    with suppress(BrokenList):
        if str(cell).startswith("["):
            return parse_lists(pd.Series([cell]))[0].as_py()
    return []


def _from_json(cell: Any) -> Any:
    """A CSV holds records as JSON text, and lm-evaluation-harness holds a chat so, inside a list of one."""
    match cell:
        case [str(text)] | str(text) if text.startswith(("[{", '{"')):
            with suppress(ValueError):
                return json.loads(text)
    return cell
