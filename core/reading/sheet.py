"""A file's cells in a tidy frame, with what is needed to point at one of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.lists import BrokenList, Lists, read_lists
from rarscope.core.reading.options import Options

_NUMBER_LIKE = r"\s*[-−+($€£]*\d[\d.,]*\s?[-%)]?\s*"  # enough to report, if not to read
_MAY_BE_NUMBER = rf"^[^a-z]*(\d[^a-df-z]*|inf.*|{'|'.join(cells.TRUTHS)})$"  # a quick way to rule out plain words
UNNAMED = "Unnamed: "


class NoSamples(RarscopeError):
    """A file has no result for any one question, as with a harness's totals. In a folder it is passed over."""


@dataclass(eq=False)
class Sheet:
    """The frame's index counts the file's rows from 0, and survives the dropping of rows."""

    name: str
    frame: pd.DataFrame
    notices: list[Notice] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    chosen: Mapping[str, str | None] = field(default_factory=dict)  # the roles that the caller set
    digest: str = ""
    encoding: str | None = None
    decimal: str | None = None  # the file's decimal mark, for columns that do not prove their own
    is_spreadsheet: bool = False  # a CSV or a worksheet, to which people add totals and notes
    is_log: bool = False  # a harness wrote it, so it is one run and its columns are known
    presets: dict[str, str | None] = field(default_factory=dict)  # the roles that the format settles
    metrics: tuple[str, ...] = ()  # the ways in which a log grades its samples
    file_columns: tuple[str, ...] = ()  # where several files were stacked: the columns of their names and folders
    whole: "Sheet | None" = None  # the sheet that this one is some rows of
    stands_alone: bool = False  # it is one run, and the others have sheets of their own
    side: str | None = None  # whose run the caller said it is
    options: Options = field(default_factory=Options)  # all else that the caller said
    k_inferred: bool = False  # the lists were rebuilt from rewards
    rebuilt: set[str] = field(default_factory=set)  # the sides whose lists all come from counts
    heldout: Measurement | None = None  # fresh results, where the file has no samples to append them to
    takes_k: bool = True  # whether the caller's k applies to this file
    scores_only: bool = False  # the caller said that rewards are not counts of right answers

    def note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code, message))

    def named(self, wanted: str) -> str | None:
        return next((name for name in self.frame.columns if cells.slug(name) == wanted), None)

    def row_label(self, row: int | np.integer) -> str:
        label = f"row {self.frame.index[int(row)] + 1:,}"
        if self.file_columns:
            label += f" of {self.frame[self.file_columns[0]].iloc[int(row)]}"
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

    def lists(self, column: str) -> Lists:
        try:
            return read_lists(self.frame[column])
        except BrokenList as broken:
            raise self.fault(column, broken.row, broken.problem) from None

    def grades(self, column: str) -> Lists:
        lists = self.lists(column)
        too_long = f"is longer than the limit of {limits.MAX_SAMPLES:,} samples. Give correct counts and k instead."
        self.refuse(column, lists.lengths > limits.MAX_SAMPLES, too_long)
        if not lists.binary and (outside := (lists.values < 0) | (lists.values > 1)).any():
            item = outside.argmax()
            raise self.fault(column, lists.row_of(item), f"holds {lists.values[item]:g}. Give grades from 0 to 1.")
        return lists

    @property
    def key(self) -> str | None:
        """The column that says which question a row is about: the id, or failing that the question's text."""
        return self.roles.get("id") or self.roles.get("question")

    def ids(self, column: str | None = None) -> pd.Index:
        """The ids to join or group by, none of them missing. Where tasks number their own, it is TASK/ID."""
        column = column or self.key
        assert column is not None
        text = cells.text(self.frame[column]).fill_null("")
        if column == self.roles.get("question"):  # editors change these without changing the question
            text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\u00a0", " ")
        ids = pd.Index(cells.series(pc.utf8_trim_whitespace(text)))
        self.refuse(column, np.asarray(ids == ""), "is empty. Give every row an id.")
        if "task" in self.roles and column == self.key:
            return pd.Index(cells.series(cells.text(self.frame[self.roles["task"]]).fill_null(""))) + "/" + ids
        return ids

    def keep(self, rows: Mask | Ints) -> None:
        self.frame = self.frame.iloc[rows]

    def copy(self) -> "Sheet":
        """Return a sheet that can be changed without changing this one. The cells are shared until written to."""
        frame = self.frame.copy(deep=False)
        return replace(self, frame=frame, notices=list(self.notices), roles=dict(self.roles), rebuilt=set())

    def part(self, rows: Mask | Ints | slice) -> "Sheet":
        """Return some of the rows as a sheet of their own, which starts with no notices."""
        frame = self.frame.iloc[rows]
        return replace(self, frame=frame, notices=[], roles=dict(self.roles), whole=self.whole or self)


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """Return the column that the caller means by `name`, whatever its case and spacing."""
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if cells.words(column) == cells.words(name) != ()]
    return alike[0] if len(alike) == 1 else None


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


def is_unnamed(column: str) -> bool:
    return column.startswith((UNNAMED, "__index_level_"))


def settle_types(sheet: Sheet, as_text: Collection[str] = ()) -> None:
    """Turn text columns that hold nothing but numbers, however written, into numbers."""
    for name, column in sheet.frame.items():
        name = str(name)
        if name in as_text or names.is_id(name):
            if not cells.is_text(column):
                sheet.frame[name] = cells.series(cells.text(column)).array
        elif cells.is_text(column) and not names.stays_text(name) and mostly_numbers(column):
            read, distinct = sheet.read_numbers(name), cells.text(column).unique()
            if (read.stray | read.ambiguous).any() or cells.are_codes(distinct):
                continue
            spellings = set(pc.unique(cells.folded(cells.series(distinct))).drop_null()[:5].to_pylist())
            complete = not np.isnan(read.values).any()
            if spellings <= {"true", "false"}:
                sheet.frame[name] = (
                    read.values == 1 if complete else pd.arrays.BooleanArray(read.values == 1, np.isnan(read.values))
                )
            elif not spellings <= cells.TRUTHS.keys():
                whole = complete and (np.abs(read.values) < 2**53).all() and (read.values % 1 == 0).all()
                sheet.frame[name] = read.values.astype(np.int64) if whole else read.values
