"""A source's cells, with what is needed to point at one of them and to group their rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, filterfalse
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.lists import Lists
from rarscope.core.data.reading import FileRead
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.lists import BrokenList, numbers_of, read_lists
from rarscope.core.reading.names import Roles
from rarscope.core.reading.sources import check_shape
from rarscope.core.reading.spec import Condition, Doubt, Spec, as_filter

# Gives the rows of a file at some places in it, with the texts that were left there.
Fetch = Callable[[list[int]], list[dict[str, Any]]]
# A harness's log has a row for each sample and metric, and this column names the metric. The brackets keep it apart
# from a user's own `graded_by`.
METRIC = "(graded by)"
SAMPLE_UUID = "sample_uuid"  # Rows that share one are the same sample, written again.
FEWEST_QUESTIONS = 6  # With fewer, a design cannot be told from chance.

_NOT_SET = pa.array([*cells.MISSING, "false", "no", "0", "0.0", "ok", "not skipped", "not_skipped", "[]", "{}"])


class NoSamples(RarscopeError):
    """A file has no result for any one question, as with a harness's totals. In a folder it is passed over."""


@dataclass(frozen=True, eq=False)
class Part:
    """One table as it was read: a file, a worksheet, or one key of a JSON document.

    Attributes:
        name: Its path within the source.
        table: Its cells.
        notices: What was worked around.
        left_out: The rows that are totals or notes.
        fetch: If set, the columns of whole answers hold only their places in the file, which this reads.
    """

    name: str
    table: pa.Table
    notices: tuple[Notice, ...] = ()
    left_out: Sequence[int] = ()
    fetch: Fetch | None = None


def no_rows(name: str) -> NoSamples:
    return NoSamples(f"{name} has no rows of data. Give a file with a header and a row a question.")


def notice_if(applies: object, code: str, message: str) -> list[Notice]:
    return [Notice(code, message)] if applies else []


def table_of(name: str, header: Sequence[object], columns: Iterable[pa.Array | pa.ChunkedArray]) -> pa.Table:
    """Return the columns under trimmed names. Unnamed ones that are empty or only count the rows are left out."""
    check_shape(name, columns=len(header))
    kept: dict[str, pa.Array | pa.ChunkedArray] = {}
    for place, (cell, column) in enumerate(zip(header, columns, strict=True)):
        title = cells.spell_or_blank(cell).strip().strip("\ufeff") or f"Unnamed: {place}"
        if names.is_unnamed(title) and _only_counts(cells.series(column).dropna()):
            continue
        if not kept.setdefault(title, column).equals(column):
            raise RarscopeError(
                f"{name} has two different columns named '{title}'. "
                "Rename one. If the header takes several rows, as a pandas MultiIndex does, join them into one."
            )
    return pa.table(kept)


def _only_counts(filled: pd.Series) -> bool:
    """Whether these cells are whole numbers, but for a label such as `Total` here and there.

    Many numbers that each stay for a few rows are ids, as after a pandas `explode`.
    """
    values = cells.read_numbers(filled).values
    are_whole = np.count_nonzero(values % 1 == 0) >= 0.9 * len(filled) - (len(filled) > 2)
    are_ids = np.count_nonzero(np.diff(values) == 0) > len(filled) / 4 and filled.nunique() >= FEWEST_QUESTIONS
    return bool(are_whole) and not are_ids


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Put tables one under another. Where a column's types cannot be reconciled, every cell becomes text."""
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        header = dict.fromkeys(chain.from_iterable(map(attrgetter("column_names"), tables)))
    if len(header) == 1:
        parts = [cells.text(cells.series(_only(table, *header)[0])) for table in tables]
        return pa.table([pa.chunked_array(parts)], [*header])
    columns = (stacked([_only(table, name) for table in tables])[0] for name in header)
    return pa.table(list(columns), [*header])


def _only(table: pa.Table, name: str) -> pa.Table:
    return table.select([name]) if name in table.column_names else pa.table({name: pa.nulls(len(table))})


@dataclass(frozen=True, eq=False)
class Sheet:
    """Every file of a source in one frame, whose index counts their rows end to end and survives any filter.

    Attributes:
        name: What to call it in a message.
        frame: The cells.
        files: The sources that it was read from.
        parts: The name of each file or worksheet.
        starts: The index at which each of those begins.
        fetchers: How each of those gives the texts that were left on disk.
        notices: What was worked around.
        decimal: The decimal mark, for columns that do not prove their own.
        file_columns: The columns that were added to say where a row is from: the file first, and the source last.
        nested: The columns that are dropped unless they are used: the fields of objects, under dotted names, and
            those of `families`.
        families: Each list column that was made of numbered ones, as `base_1..base_8` is, with those.
        id_column: The id that messages give beside a row's number.
    """

    name: str
    frame: pd.DataFrame
    files: tuple[FileRead, ...] = ()
    parts: tuple[str, ...] = ()
    starts: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    fetchers: tuple[Fetch | None, ...] = ()
    notices: tuple[Notice, ...] = ()
    decimal: str | None = None
    file_columns: tuple[str, ...] = ()
    nested: frozenset[str] = field(default_factory=frozenset)
    families: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id_column: str | None = None

    def on(self, frame: pd.DataFrame) -> "Sheet":
        return replace(self, frame=frame)

    def keep(self, rows: Mask) -> "Sheet":
        return self if rows.all() else self.on(self.frame[rows])

    def without(self, *columns: str | None) -> "Sheet":
        return self.on(self.frame.drop(columns=list(columns), errors="ignore"))

    def column(self, name: str | None) -> pd.Series:
        """Return a column. One that the sheet lacks, such as that of an unfilled role, is empty on every row."""
        empty = pd.Series(np.broadcast_to(np.nan, len(self.frame)), self.frame.index, copy=False)
        return self.frame.get(name, empty)

    def columns_but(self, *left_out: str | None) -> list[str]:
        return [name for name in self.columns if name not in left_out]

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    @property
    def text_columns(self) -> list[str]:
        """The columns of whole answers."""
        return list(filter(names.holds_texts, self.columns))

    @property
    def task_columns(self) -> list[str]:
        """The columns that are named like a task or a dataset."""
        return list(filter(lambda name: names.subject(name) in names.TASKS, self.columns))

    @property
    def sample_columns(self) -> list[str]:
        """The columns that are named like a sample's number or seed."""
        return list(filter(lambda name: names.subject(name) in names.REPEATS, self.columns))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The ways in which a harness's log grades these rows."""
        return tuple(self.column(METRIC).dropna().unique())

    @property
    def its_columns(self) -> str:
        return f"Its columns are: {cells.some(self.columns_but(*self.file_columns), 30)}."

    def named(self, wanted: str | None) -> str | None:
        return names.find_column(self.columns, wanted or "")

    def part_of(self, index: Any) -> Any:
        return np.searchsorted(self.starts, index, side="right") - 1

    def row_label(self, row: int | np.integer) -> str:
        index = self.frame.index[int(row)]
        part = self.part_of(index)
        label = f"row {index - self.starts[part] + 1:,}"
        if len(self.parts) > 1 and self.parts[part] != self.name:
            label += f" of {self.parts[part]}"
        known = cells.spell(self.column(self.id_column).iloc[int(row)])
        return f"{label} (id {cells.quote(known)})" if known else label

    def fault(self, column: str, row: int | np.integer, problem: str) -> RarscopeError:
        value = cells.quote(self.column(column).iloc[int(row)])
        return RarscopeError(f"{self.name}, column '{column}', {self.row_label(row)}: {value} {problem}")

    def refuse(self, column: str | None, rows: Mask, problem: str) -> None:
        """Stop at the first of these rows, if there are any."""
        if rows.any():
            raise self.fault(str(column), rows.argmax(), problem)

    def notice(self, code: str, rows: Mask, before: str, after: str = "") -> list[Notice]:
        """Return a notice that reads `before` on these rows. `after`, or none if there are no such rows."""
        if not (count := int(rows.sum())):
            return []
        which = f"{count:,} rows, starting with " if count > 1 else ""
        return [Notice(code, f"{before} on {which}{self.row_label(rows.argmax())}. {after}".strip())]

    def read_numbers(self, column: str | None, meanings: Mapping[str, float] = cells.TRUTHS) -> cells.Numbers:
        return cells.read_numbers(self.column(column), self.decimal, meanings)

    def numbers(self, column: str | None, meanings: Mapping[str, float] = cells.TRUTHS) -> Floats:
        """Read a column that the results rest on, so that a cell which is no number stops it."""
        read = self.read_numbers(column, meanings)
        self.refuse(column, read.stray, "is not a number. Write it as one, or empty it if it means no result.")
        self.refuse(column, read.ambiguous, "could have a decimal comma or a thousands comma. Write it without one.")
        return read.values

    def whole_numbers(self, column: str | None) -> Floats:
        values = self.numbers(column)
        wrong = (values > np.floor(values)) | (values < 0) | (values > limits.MAX_SAMPLES)
        self.refuse(column, wrong, f"is not a count of samples. Use a whole number up to {limits.MAX_SAMPLES:,}.")
        return values

    def stripped(self, column: str | None) -> pd.Series:
        return cells.series(pc.utf8_trim_whitespace(cells.text(self.column(column))))

    def holds_lists(self, column: str) -> bool:
        return cells.holds_lists(self.column(column))

    def glance(self, column: str) -> Floats:
        """Return the numbers or grades on rows spread through a column, or none if it mostly holds other things."""
        spread = self.column(column).iloc[:: len(self.frame) // cells.HEAD_ROWS + 1]
        return numbers_of(cells.filled_head(spread))

    @memoized(keep=None)
    def words_in(self, column: str | None) -> set[str]:
        """Return the words and numbers that a column's first cells are written in."""
        return set(cells.words(" ".join(cells.distinct(cells.filled_head(self.column(column)).head(50))).lower()))

    def lists(self, column: str) -> Lists:
        try:
            lists = read_lists(self.column(column))
        except BrokenList as broken:
            raise self.fault(column, broken.row, broken.problem) from None
        too_long = f"is longer than the limit of {limits.MAX_SAMPLES:,} samples. Give correct counts and k instead."
        self.refuse(column, lists.lengths > limits.MAX_SAMPLES, too_long)
        return lists

    def is_set(self, column: str | None) -> Mask:
        """Return the rows on which a column such as `error` says something other than no."""
        rows = self.column(column).notna().to_numpy(copy=True)
        codes, spelled = spellings(self.column(column)[rows])
        rows[rows] = np.append(~cells.mask(pc.is_in(pc.utf8_lower(spelled), _NOT_SET)), False)[codes]
        return rows

    @memoized(keep=2)
    def labels(self, column: str | None) -> tuple[Ints, list[str]]:
        """Return each row's label as a number, -1 where it is empty, and the labels. Case and padding do not count."""
        codes, spelled = spellings(self.column(column))
        merged = _numbered(pc.utf8_lower(spelled))[0].astype(np.int64)
        return np.append(merged, -1)[codes], spelled.take(np.unique(merged, return_index=True)[1]).to_pylist()

    def rows_with(self, column: str | None, values: Iterable[str]) -> Mask:
        """Return the rows whose label in this column is one of the values. Every filter is matched this way."""
        codes, labels = self.labels(column)
        return np.append(
            pd.Index(labels, dtype=object).isin(set(map(partial(names.find_label, labels), values))), False
        )[codes]

    def check_labels(self, column: str, values: Iterable[str]) -> None:
        """Ask about a filter's value that no row has."""
        labels = self.labels(column)[1]
        for value in filterfalse(partial(names.find_label, labels), values):
            problem = f"{self.name} has no rows with {column}={value}. It has: {cells.some(labels, 20)}."
            raise Doubt(problem, *as_filter(column, labels))

    def passing(self, where: Mapping[str, Sequence[str]]) -> Mask:
        return np.all([np.ones(len(self.frame), dtype=bool), *map(self.rows_with, where, where.values())], axis=0)

    def rows_of(self, spec: Spec, run: Condition) -> tuple["Sheet", list[Notice]]:
        """Return one condition's rows under the chosen metric and filters, with the last copy of each sample."""
        part, side, notices = replace(self, id_column=run.roles.get("id")), spec.columns.get("side"), []
        if side:
            part = replace(part, name=str(run.label)) if side in self.file_columns else part
            part = part.keep(self.rows_with(side, [str(run.label)]))
        if spec.metrics:
            metric = part.frame[METRIC]
            part = part.keep(np.asarray(metric.isna() | (metric == np.array(spec.metrics)[self.part_of(metric.index)])))
        for column, values in spec.where.items():
            rows, labels = part.rows_with(column, values), part.labels(column)[1]
            if rows.any():
                part = part.keep(rows)
            elif side and len(labels) < 2:  # A baseline has no strength, so a filter on the others' leaves it alone.
                message = f"'{run.name}' has only {column}={''.join(labels)}, so that filter was not applied to it."
                notices.append(Notice("filter_passed_over", message))
            else:
                raise RarscopeError(
                    f"{self.name} has no rows of '{run.name}' with {column}={values[0]}. Widen the filter."
                )
        is_again = part.column(SAMPLE_UUID).dropna().duplicated("last")
        return part.keep(~part.frame.index.isin(is_again.index[is_again])), notices

    def question_numbers(self, roles: Roles, *apart: str) -> Ints:
        """Number the rows by question, and by any further columns. With nothing to know one by, each row is one."""
        if 0 < (ids := self.column(roles.get("id"))).count() < len(ids):  # Merged cells give an id only once.
            return self.on(self.frame.assign(**{roles["id"]: ids.ffill()})).groups(*_identifying(roles), *apart)
        return self.groups(*_identifying(roles), *apart) if names.has_key(roles) else np.arange(len(self.frame))

    def repeats(self, roles: Roles, *apart: str) -> bool:
        """Whether some question has several rows, which also agree in any further columns."""
        return bool(self.question_numbers(roles, *apart).max() + 1 < len(self.frame))

    def firsts(self, roles: Roles) -> "Sheet":
        """Return the first row of each question."""
        return self.keep(~pd.Index(self.question_numbers(roles)).duplicated())

    def keys(self, roles: Roles) -> pd.Index:
        """Return what each row's question is known by in any file: ID, TASK/ID, or its text and gold answer."""
        parts = []
        for column in _identifying(roles):
            codes, spelled = spellings(self.frame[column])
            parts.append(spelled.take(pa.array(codes, mask=codes < 0)).fill_null(""))
        return pd.Index(cells.series(pc.binary_join_element_wise(*parts, pa.scalar("/", pa.large_string()))))

    def groups(self, *columns: str | None) -> Ints:
        """Number the rows, in order of appearance, so that those which agree in these columns share a number."""
        groups = np.zeros(len(self.frame), dtype=np.int64)
        for column in self.frame.columns.intersection(pd.Index(columns)):
            codes, spelled = spellings(self.frame[column])
            groups = pd.factorize(groups * (len(spelled) + 1) + codes + 1)[0]
        return groups

    def varies(self, column: str | None, groups: Ints) -> Mask:
        """Return, for each group, whether its rows hold several values in this column. Empty cells do not count."""
        return differ_within(groups, self.groups(column), self.column(column).notna().to_numpy())


def differ_within(groups: Ints, codes: Ints, filled: Mask) -> Mask:
    """Return, for each group, whether its filled rows have several codes."""
    return pd.Series(codes).where(filled).groupby(groups).nunique().to_numpy() > 1


def mostly_repeated(questions: Ints) -> bool:
    """Whether most rows share their question with another."""
    return bool((np.bincount(questions)[questions] > 1).mean() > 0.5)


def _identifying(roles: Roles) -> list[str]:
    """Questions about different images may have one text, so without an id the gold answer counts too."""
    return list(filter(None, map(roles.get, ("task", "id") if "id" in roles else ("task", "question", "target"))))


def spellings(column: pd.Series) -> tuple[Ints, pa.Array]:
    """Return each row's place among a column's distinct values, -1 if it is empty, and those values as tidy text."""
    if cells.is_number(column):  # Only the distinct numbers need to be written out.
        places, filled = np.full(len(column), -1), column.notna().to_numpy()
        places[filled], numbers = pd.factorize(column[filled])
        return places, cells.text(pd.Series(numbers))
    codes, distinct = _numbered(cells.text(column))
    tidy = pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_normalize(distinct, "NFC"), "\u00a0", " "))
    merged, distinct = _numbered(pc.if_else(pc.equal(tidy, ""), None, tidy))
    return np.append(merged, -1)[codes], distinct


def _numbered(text: pa.Array) -> tuple[Ints, pa.Array]:
    encoded = text.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary
