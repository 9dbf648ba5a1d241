"""The questions to annotate, and the ids of a selection."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.annotate.answers import gold_answer, tidy
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import read_frame


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    answer: str
    theory: str | None
    other_columns: Mapping[str, Any]

    @property
    def text_to_rephrase(self) -> str:
        return self.theory or self.question


def read_questions(
    path: Path, *, encoding: str | None = None, min_qdep: int | None = None, limit: int | None = None
) -> tuple[list[Question], Sequence[Notice]]:
    """The first `limit` questions whose proof depth `QDep` is at least `min_qdep`, in file order, and the notices."""
    frame = read_frame(path, encoding=encoding)
    notices = frame.attrs.pop("notices")
    columns = {role: _required_column(frame, role, path) for role in ("id", "question", "answer")}
    theory_column = _find_column(frame, "theory")
    _check_unique(_texts(frame, columns["id"], path), columns["id"], path)
    if min_qdep is not None:
        frame = frame[_proof_depths(frame, path) >= min_qdep]
    frame = frame.iloc[:limit]
    if frame.empty:
        reason = "" if min_qdep is None else f" with QDep of {min_qdep} or more"
        raise RarscopeError(f"{path.name} has no questions{reason}.")

    ids, texts, answers = (_texts(frame, column, path) for column in columns.values())
    theories = [None] * len(frame) if theory_column is None else [_text(cell) for cell in frame[theory_column]]
    others = {
        str(name): [_json_value(cell) for cell in frame[name]]
        for name in frame.columns
        if name not in (*columns.values(), theory_column)
    }
    questions = [
        Question(ids[row], texts[row], answers[row], theories[row], {name: others[name][row] for name in others})
        for row in range(len(frame))
    ]
    for question in questions:
        _check_fit_for_protocol(question, path)
    return questions, notices


def read_ids(path: Path, *, encoding: str | None = None) -> list[str]:
    frame = read_frame(path, encoding=encoding)
    return _texts(frame, _required_column(frame, "id", path), path)


def _check_fit_for_protocol(question: Question, path: Path) -> None:
    if not tidy(gold_answer(question.answer)):
        raise RarscopeError(f"{path.name}, id '{question.id}': the answer '{question.answer}' leaves nothing to match.")
    if "\\boxed" in question.text_to_rephrase:
        column = "theory" if question.theory else "question"
        raise RarscopeError(
            f"{path.name}, column '{column}', id '{question.id}' holds \\boxed. An answer-format instruction there "
            "makes the rewrite solve the problem. Remove it: the answer prompt adds its own."
        )


def _find_column(frame: pd.DataFrame, name: str) -> str | None:
    if name in frame.columns:
        return name
    return next((column for column in frame.columns if str(column).strip().lower() == name.lower()), None)


def _required_column(frame: pd.DataFrame, name: str, path: Path) -> str:
    column = _find_column(frame, name)
    if column is None:
        known = ", ".join(map(str, frame.columns))
        raise RarscopeError(f"{path.name} needs a column '{name}'. Its columns are: {known}.")
    return column


def _proof_depths(frame: pd.DataFrame, path: Path) -> pd.Series:
    column = _required_column(frame, "QDep", path)
    depths = pd.to_numeric(frame[column], errors="coerce")
    if depths.isna().any():
        row = int(np.argmax(depths.isna()))
        cell = _text(frame[column].iloc[row]) or ""
        raise RarscopeError(f"{path.name}, column '{column}', row {row + 1}: '{cell}' is not a number.")
    return depths


def _texts(frame: pd.DataFrame, column: str, path: Path) -> list[str]:
    texts = []
    for row, cell in zip(frame.index, frame[column], strict=True):
        if isinstance(cell, list | np.ndarray) and len(cell) == 1:
            cell = cell[0]
        text = _text(cell)
        if text is None:
            raise RarscopeError(f"{path.name}, column '{column}', row {row + 1} is empty.")
        if isinstance(cell, list | dict | np.ndarray):
            raise RarscopeError(f"{path.name}, column '{column}', row {row + 1}: {text[:60]} is not a single value.")
        texts.append(text)
    return texts


def _check_unique(ids: list[str], column: str, path: Path) -> None:
    first_rows: dict[str, int] = {}
    for row, question_id in enumerate(ids, start=1):
        if first_rows.setdefault(question_id, row) != row:
            raise RarscopeError(
                f"{path.name}, column '{column}': rows {first_rows[question_id]} and {row} are both '{question_id}'. "
                "Give each question an id of its own."
            )


def _text(cell: Any) -> str | None:
    value = _json_value(cell)
    return None if value is None or not str(value).strip() else str(value)


def _json_value(cell: Any) -> Any:
    """A table cell as strict JSON, where everything missing or infinite is null."""
    return json.loads(json.dumps(cell, default=_builtin), parse_constant=lambda _: None)


def _builtin(value: Any) -> Any:
    """What to write for a value that JSON has no type for."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if pd.isna(value):
        return None
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)
