"""A file's cells in a tidy frame, with what is needed to point at one of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.export_record import EXPORT_FORMAT
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.lists import BrokenList, Lists, read_lists

_NUMBER_LIKE = r"\s*[-−+($€£]*\d[\d.,]*\s?[-%)]?\s*"  # enough to report, if not to read
_MAY_BE_NUMBER = rf"^[^a-z]*(\d[^a-df-z]*|inf.*|{'|'.join(cells.TRUTHS)})$"  # a quick way to rule out plain words
_UNNAMED = "Unnamed: "


@dataclass(eq=False)
class Sheet:
    """The frame's index counts the file's rows from 0, and survives the dropping of rows."""

    name: str
    frame: pd.DataFrame
    notices: list[Notice] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    chosen: Collection[str] = ()  # the roles that the caller set
    is_log: bool = False
    k_inferred: bool = False  # the lists were rebuilt from rewards
    rebuilt: set[str] = field(default_factory=set)  # the sides whose lists all come from counts
    takes_k: bool = True  # whether the caller's k applies to this file
    scores_only: bool = False  # the caller said that rewards are not counts of right answers

    def note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code, message))

    def named(self, wanted: str) -> str | None:
        return next((name for name in self.frame.columns if cells.slug(name) == wanted), None)

    def row_label(self, row: int | np.integer) -> str:
        label = f"row {self.frame.index[int(row)] + 1:,}"
        known = self.roles.get("id") and cells.spell(self.frame[self.roles["id"]].iloc[int(row)])
        return f"{label} (id {cells.quote(known)})" if known else label

    def rows_label(self, rows: Mask) -> str:
        count, first = int(rows.sum()), self.row_label(rows.argmax())
        return first if count == 1 else f"{count:,} rows, starting with {first}"

    def fault(self, column: str, row: int | np.integer, problem: str) -> RarscopeError:
        value = cells.quote(self.frame[column].iloc[int(row)])
        return RarscopeError(f"{self.name}, column '{column}', {self.row_label(row)}: {value} {problem}")

    def refuse(self, column: str, rows: Mask, problem: str) -> None:
        if rows.any():
            raise self.fault(column, rows.argmax(), problem)

    @lazy
    def decimal(self) -> str | None:
        """The decimal mark that the file's cells prove, if any."""
        head = self.frame.head(cells.HEAD_ROWS)
        marks = {
            cells.decimal_mark(cells.text(column)) if cells.is_text(column) else "."
            for name, column in head.items()
            if (cells.is_text(column) and not names.stays_text(str(name)) and mostly_numbers(column))
            or (column.dtype.kind == "f" and (np.modf(column.dropna())[0] != 0).any())
        } - {None}
        return marks.pop() if len(marks) == 1 else None

    def read_numbers(self, column: str) -> cells.Numbers:
        values = self.frame[column]
        return cells.read_numbers(values, None if cells.is_number(values) else self.decimal)

    def numbers(self, column: str) -> Floats:
        """A column that the results rest on, so a cell that is not a number stops the reading."""
        read = self.read_numbers(column)
        self.refuse(column, read.stray, "is not a number. Correct it, or empty the cell.")
        self.refuse(column, read.ambiguous, "could have a decimal comma or a thousands comma. Write it without one.")
        return read.values

    def whole_numbers(self, column: str) -> Floats:
        values = self.numbers(column)
        wrong = ~np.isnan(values) & ((values != np.rint(values)) | (values < 0) | (values > limits.MAX_SAMPLES))
        self.refuse(column, wrong, f"is not a count of samples. Use a whole number up to {limits.MAX_SAMPLES:,}.")
        return values

    def grades(self, column: str) -> Lists:
        try:
            lists = read_lists(self.frame[column])
        except BrokenList as broken:
            raise self.fault(column, broken.row, broken.problem) from None
        too_long = f"is longer than the limit of {limits.MAX_SAMPLES:,} samples. Give correct counts and k instead."
        self.refuse(column, lists.lengths > limits.MAX_SAMPLES, too_long)
        if not lists.binary and (outside := (lists.values < 0) | (lists.values > 1)).any():
            item = outside.argmax()
            raise self.fault(column, lists.row_of(item), f"holds {lists.values[item]:g}. Give grades from 0 to 1.")
        return lists

    def ids(self) -> pd.Index:
        """The ids to join or group by, none of them missing."""
        if "id" not in self.roles:
            raise RarscopeError(
                f"{self.name} has no id column, and rows are never paired by position. "
                f"Name one 'id'. Its columns are: {cells.some(self.frame.columns, 12)}."
            )
        column = self.roles["id"]
        ids = pd.Index(cells.series(pc.utf8_trim_whitespace(cells.text(self.frame[column])).fill_null("")))
        self.refuse(column, np.asarray(ids == ""), "is empty. Give every row an id.")
        return ids

    def keep(self, rows: Mask | Ints) -> None:
        self.frame = self.frame.iloc[rows]


def mostly_numbers(column: pd.Series) -> bool:
    """Whether a text column is a column of numbers, give or take stray cells."""
    head = cells.filled_head(column)
    if 2 * (head.str.len() > 40).sum() > len(head):
        return False
    if not cells.matches(cells.folded(head), _MAY_BE_NUMBER).any():
        return False
    read = cells.read_numbers(head, ".")
    numeric = ~np.isnan(read.values) | head.str.fullmatch(_NUMBER_LIKE).to_numpy(dtype=bool)
    few_words = head[~numeric].nunique() <= min(3, head[numeric].nunique() - 1)
    return bool(numeric.any() and (2 * numeric.sum() >= len(head) or few_words))


def frame_of(name: str, header: Sequence[object], columns: Iterable[pd.Series]) -> pd.DataFrame:
    """Columns under trimmed names. Unnamed ones that are empty or only count the rows are left out."""
    limits.check_shape(name, columns=len(header))
    kept: dict[str, pd.Series] = {}
    for place, (cell, column) in enumerate(zip(header, columns, strict=True)):
        title = (cells.spell(cell) or "").strip().strip("\ufeff") or f"{_UNNAMED}{place}"
        if is_unnamed(title) and (column.isna().all() or _counts_rows(column)):
            continue
        if title in kept and not kept[title].equals(column):
            raise RarscopeError(f"{name} has two different columns named '{title}'. Rename or remove one.")
        kept[title] = column
    return pd.DataFrame(kept, copy=False)


def _counts_rows(column: pd.Series) -> bool:
    values = cells.read_numbers(column).values
    values = values[~np.isnan(values)]
    return bool(len(values) >= 0.9 * column.count() - 1 > -1 and len(values) and (values == np.rint(values)).all())


def is_unnamed(column: str) -> bool:
    return column.startswith((_UNNAMED, "__index_level_"))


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
        raise RarscopeError(f"{sheet.name} has no rows of data. Give a file with a header and a row a question.")
    if version := sheet.named("rarscope_format"):
        newer = "is the format of a newer rarscope. Upgrade rarscope to open this file."
        sheet.refuse(version, sheet.numbers(version) > EXPORT_FORMAT, newer)
    return sheet


def settle_types(sheet: Sheet, as_text: Collection[str] = ()) -> None:
    """Turn text columns that hold nothing but numbers, however written, into numbers."""
    for name, column in sheet.frame.items():
        name = str(name)
        if name in as_text or names.is_id(name):
            if not cells.is_text(column):
                sheet.frame[name] = cells.series(cells.text(column)).array
        elif cells.is_text(column) and not names.stays_text(name) and mostly_numbers(column):
            read = sheet.read_numbers(name)
            if (read.stray | read.ambiguous).any() or cells.are_codes(cells.text(column)):
                continue
            spellings = set(pc.unique(cells.folded(column)).drop_null()[:5].to_pylist())
            complete = not np.isnan(read.values).any()
            if spellings <= {"true", "false"}:
                sheet.frame[name] = (
                    read.values == 1 if complete else pd.arrays.BooleanArray(read.values == 1, np.isnan(read.values))
                )
            elif not spellings <= cells.TRUTHS.keys():
                whole = complete and (np.abs(read.values) < 2**53).all() and (read.values % 1 == 0).all()
                sheet.frame[name] = read.values.astype(np.int64) if whole else read.values


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Which of a file's first rows is the header, and how many known names it holds."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    usual = Counter(len(row) for row in filled if row).most_common(1)
    width = usual[0][0] if usual else 0
    known = []
    for row in filled[:50]:
        count = sum(cell in wanted or (names.is_known(cell) and cell.lower() not in names.SIDES) for cell in row)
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
