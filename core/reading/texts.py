"""The model's whole answers, fetched for some rows of a table when they are asked for."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.reading import names
from rarscope.core.reading.lists import BrokenList, Lists, parse_lists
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
            rows = {key: lists.take(block).to_arrow().to_pylist() for key, (_, lists) in self.sources.items()}
            with as_our_error(self.sheet.name):
                records = self._records(sorted({int(row) for lists in rows.values() for each in lists for row in each}))
            for at in range(len(block)):
                yield {
                    key: _joined(column, [records[row].get(column) for row in rows[key][at]])
                    for key, (column, _) in self.sources.items()
                }

    def _records(self, rows: list[int]) -> dict[Any, dict[Any, Any]]:
        """Return these rows' cells. Where a file left its texts on disk, a cell holds only the row's place there."""
        frame = self.sheet.frame.loc[rows]
        records = frame.astype(object).where(frame.notna(), None).to_dict("index")
        stored = list(filter(names.holds_texts, frame.columns))
        for part, own in frame[stored].dropna(how="all").groupby(lambda row: self.sheet.part_of(row)):
            if fetch := self.sheet.fetchers[part]:  # type: ignore[call-overload]
                places = own.astype(float).max(axis=1).astype(int).tolist()
                for row, found in zip(own.index, fetch(places), strict=True):
                    records[row] |= {name: found.get(name) for name in stored if records[row][name] is not None}
        return records


def _joined(column: str, cells: list[Any]) -> Any:
    """Return a question's answers as one list, whether each of its rows holds one or a list. A prompt is its first."""
    if column == PROMPT or not any(cell is not None for cell in cells):
        return next(iter(cells), None)
    lists = [each for each in map(_listed, cells) if isinstance(each, list)]
    return [text for each in lists for text in each] if lists else cells


def _listed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(('["', "['", "[]", "[null", "[None")):
        with suppress(BrokenList):
            return parse_lists(pd.Series([cell], dtype="str"))[0].as_py()
    return cell.tolist() if hasattr(cell, "tolist") else cell
