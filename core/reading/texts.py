"""The model's whole answers, fetched for some rows of a table when they are asked for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.lists import Lists
from rarscope.core.reading.lists import BrokenList, parse_lists, read_lists
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.runs import ROWS, Run
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.sources import as_our_error

PROMPT = "prompt_sent"

_BLOCK_ROWS = 1_024


@dataclass(frozen=True, eq=False)
class StoredTexts:
    """`sources` gives, for each key, a column of `sheet` and the rows of it behind each row of the table."""

    sheet: Sheet
    sources: Mapping[str, tuple[str, Lists]]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.sources)

    def fetch(self, positions: Ints) -> Iterator[dict[str, Any]]:
        for start in range(0, len(positions), _BLOCK_ROWS):
            block = positions[start : start + _BLOCK_ROWS]
            rows = {key: lists.take(block) for key, (_, lists) in self.sources.items()}
            with as_our_error(self.sheet.name):
                frame = self._whole(np.unique(np.concatenate([own.values for own in rows.values()])).astype(int))
            found = {}
            for key, own in rows.items():
                cells = frame[self.sources[key][0]][own.values.astype(int)].to_numpy()
                found[key] = list(
                    map(_first if key == "student_prompt" else _joined, np.split(cells, own.offsets[1:-1]))
                )
            yield from pd.DataFrame(found, dtype=object).to_dict("records")  # type: ignore[misc]

    def _whole(self, rows: Ints) -> pd.DataFrame:
        """Return these rows. Where a file left its texts on disk, a cell holds only the row's place there."""
        frame, stored = self.sheet.frame.loc[rows].astype(object), self.sheet.text_columns
        filled = frame.notna()
        for part, own in frame[stored].dropna(how="all").groupby(self.sheet.part_of):
            if fetch := self.sheet.fetchers[part]:  # type: ignore[call-overload]
                places = own.astype(float).max(axis=1).astype(int).tolist()
                frame.loc[own.index, stored] = pd.DataFrame(fetch(places), own.index, stored, dtype=object)
        return frame.where(filled & frame.notna(), None)


def stored_texts(sheet: Sheet, two: Sequence[Run], others: Sequence[str]) -> StoredTexts:
    """Return where a pair's answers are among a source's columns of texts. `others` go by their own names."""
    rows = list(map(_source_rows, two))
    sources = {
        f"{side}_texts": (run.roles["texts"], own)
        for side, run, own in zip(SIDES, two, rows, strict=True)
        if "texts" in run.roles
    }
    rest = sheet.without(two[0].roles.get("texts"), two[1].roles.get("texts")).frame.columns.intersection(list(others))
    if PROMPT in sheet.frame:
        sources["student_prompt"] = PROMPT, rows[0]
    sources = {name: (name, rows[0]) for name in rest} | sources
    return StoredTexts(sheet, sources)


def _source_rows(run: Run) -> Lists:
    frame = run.sheet.frame
    return read_lists(frame[ROWS]) if ROWS in frame else Lists.of(frame.index.to_numpy(), np.ones(len(frame), int))


def _first(cells: np.ndarray) -> Any:
    return next(iter(cells), None)


def _joined(cells: np.ndarray) -> list[Any] | None:
    """Return a question's answers as one list, whether each of its rows holds one or a list."""
    if pd.isna(cells).all():
        return None
    lists = [each for each in map(_listed, cells) if isinstance(each, list)]
    return list(chain.from_iterable(lists)) if lists else list(cells)


def _listed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(('["', "['", "[]", "[null", "[None")):
        with suppress(BrokenList):
            return parse_lists(pd.Series([cell], dtype="str"))[0].as_py()
    return cell.tolist() if hasattr(cell, "tolist") else cell
