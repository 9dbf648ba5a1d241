"""From a grid of cells to a frame: which row is the header, and which rows and columns hold nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.export_record import EXPORT_FORMAT
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.sheet import UNNAMED, NoSamples, Sheet, is_unnamed


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Which of a file's first rows is the header, and how many known names it holds."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    usual = Counter(len(row) for row in filled if row).most_common(1)
    width = usual[0][0] if usual else 0
    # What the caller named may be a condition, which recurs down the rows, and not a column.
    seen = Counter(cell for row in filled for cell in row if cell in wanted)
    known = []
    for row in filled[:50]:
        count = sum(seen[cell] == 1 or (names.is_known(cell) and cell.lower() not in names.SIDES) for cell in row)
        # A title or a setting, such as "Delta" or "k,32", may hold one known word too.
        doubtful = count == 1 and (len(row) < width - 1 or len(row) == 1 < width or any(map(_is_number, row)))
        # So may a row of data, and a header does not come last.
        doubtful |= count == 1 and row is filled[-1] and row is not filled[0]
        known.append(0 if doubtful else count)
    if any(known):
        return int(np.argmax(known)), max(known)
    return next((place for place, row in enumerate(filled) if len(row) >= max(width - 1, min(width, 2), 1)), 0), 0


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "").replace(",", "").isdigit()


def frame_of(name: str, header: Sequence[object], columns: Iterable[pd.Series]) -> pd.DataFrame:
    """Columns under trimmed names. Unnamed ones that are empty or only count the rows are left out."""
    limits.check_shape(name, columns=len(header))
    kept: dict[str, pd.Series] = {}
    for place, (cell, column) in enumerate(zip(header, columns, strict=True)):
        title = (cells.spell(cell) or "").strip().strip("\ufeff") or f"{UNNAMED}{place}"
        if is_unnamed(title) and (column.isna().all() or _counts_rows(column)):
            continue
        if title in kept and not kept[title].equals(column):
            raise RarscopeError(f"{name} has two different columns named '{title}'. Rename or remove one.")
        kept[title] = column
    return pd.DataFrame(kept, copy=False)


def frame_of_rows(name: str, header: Sequence[object], rows: list[Any]) -> pd.DataFrame:
    width = max(map(len, [header, *rows]))
    columns = ([row[place] if place < len(row) else None for row in rows] for place in range(width))
    return frame_of(name, [*header, *[None] * (width - len(header))], map(cells.series_of, columns))


def _counts_rows(column: pd.Series) -> bool:
    values = cells.read_numbers(column).values
    values = values[~np.isnan(values)]
    return bool(len(values) >= 0.9 * column.count() - 1 > -1 and len(values) and (values == np.rint(values)).all())


def tidy(sheet: Sheet) -> Sheet:
    """Drop blank rows and repeats of the header, and refuse what is left if it is nothing."""
    frame = sheet.frame
    limits.check_shape(sheet.name, rows=len(frame))
    suspects = np.arange(len(frame))
    for name, whole in sorted(frame.items(), key=lambda item: not cells.is_number(item[1])):
        column = whole if len(suspects) == len(frame) else whole.iloc[suspects]
        empty = column.isna()
        if cells.is_text(column):
            empty |= column.str.strip().isin(["", name])
        elif cells.is_list(column):
            empty |= ~cells.mask(pc.greater(pc.list_value_length(cells.arrow(column)), 0))
        suspects = suspects[empty.to_numpy()]
        if not len(suspects):
            break
    if len(suspects):
        sheet.keep(np.delete(np.arange(len(frame)), suspects))
    if sheet.frame.empty:
        raise NoSamples(f"{sheet.name} has no rows of data. Give a file with a header and a row a question.")
    if version := sheet.named("rarscope_format"):
        newer = "is the format of a newer rarscope. Upgrade rarscope to open this file."
        sheet.refuse(version, sheet.numbers(version) > EXPORT_FORMAT, newer)
    return sheet
