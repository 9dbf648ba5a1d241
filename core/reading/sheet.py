"""A source's cells, with what is needed to point at one of them and to group their rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.reading import FileRead
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.lists import BrokenList, Lists, read_lists
from rarscope.core.reading.sources import check_shape
from rarscope.core.reading.spec import Condition, Spec

# Gives the rows of a file at some places in it, with the texts that were left there.
Fetch = Callable[[list[int]], list[dict[str, Any]]]
METRIC = "graded_by"  # A harness's log has a row for each sample and metric, and this column names the metric.
SAMPLE_UUID = "sample_uuid"  # Rows that share one are the same sample, written again.

_MOST_LABELS = 200
_LONGEST_LABEL = 200
_FEWEST_QUESTIONS = 6  # With fewer, a design cannot be told from chance.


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


def table_of(name: str, header: Sequence[object], columns: Iterable[pa.Array | pa.ChunkedArray]) -> pa.Table:
    """Return the columns under trimmed names. Unnamed ones that are empty or only count the rows are left out."""
    check_shape(name, columns=len(header))
    kept: dict[str, pa.Array | pa.ChunkedArray] = {}
    for place, (cell, column) in enumerate(zip(header, columns, strict=True)):
        title = (cells.spell(cell) or "").strip().strip("\ufeff") or f"Unnamed: {place}"
        if names.is_unnamed(title):
            filled = cells.read_numbers(cells.series(column).dropna()).values
            if np.count_nonzero(filled % 1 == 0) >= 0.9 * len(filled) - (len(filled) > 2):
                continue
        if not kept.setdefault(title, column).equals(column):
            raise RarscopeError(f"{name} has two different columns named '{title}'. Rename or remove one.")
    return pa.table(kept)


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Put tables one under another. Where a column's types cannot be reconciled, every cell becomes text."""
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [table[name] if name in table.column_names else pa.nulls(len(table)) for table in tables]
        try:
            columns[name] = pa.concat_tables(
                [pa.table([part], [name]) for part in parts], promote_options="permissive"
            )[0]
        except pa.ArrowException:
            columns[name] = pa.chunked_array([cells.text(cells.series(part)) for part in parts])
    return pa.table(columns)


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
        file_columns: The columns that were added to say which file, folder and source a row is from, in that order.
        nested: The columns that were taken out of objects, under dotted names.
        id_column: The id that messages give beside a row's number.
    """

    name: str
    frame: pd.DataFrame
    files: tuple[FileRead, ...]
    parts: tuple[str, ...]
    starts: Ints
    fetchers: tuple[Fetch | None, ...]
    notices: tuple[Notice, ...] = ()
    decimal: str | None = None
    file_columns: tuple[str, ...] = ()
    nested: frozenset[str] = field(default_factory=frozenset)
    id_column: str | None = None

    def on(self, frame: pd.DataFrame) -> "Sheet":
        return replace(self, frame=frame)

    def keep(self, rows: Mask) -> "Sheet":
        return self if rows.all() else self.on(self.frame[rows])

    def named(self, wanted: str) -> str | None:
        return names.find_column(self.frame.columns, wanted)

    def part_of(self, index: Any) -> Any:
        return np.searchsorted(self.starts, index, side="right") - 1

    def row_label(self, row: int | np.integer) -> str:
        index = self.frame.index[int(row)]
        part = self.part_of(index)
        label = f"row {index - self.starts[part] + 1:,}" + (f" of {self.parts[part]}" if len(self.parts) > 1 else "")
        known = self.id_column in self.frame and cells.spell(self.frame[self.id_column].iloc[int(row)])
        return f"{label} (id {cells.quote(known)})" if known else label

    def fault(self, column: str, row: int | np.integer, problem: str) -> RarscopeError:
        value = cells.quote(self.frame[column].iloc[int(row)])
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

    def read_numbers(self, column: str, meanings: Mapping[str, float] = cells.TRUTHS) -> cells.Numbers:
        return cells.read_numbers(self.frame[column], self.decimal, meanings)

    def numbers(self, column: str | None, meanings: Mapping[str, float] = cells.TRUTHS) -> Floats:
        """Read a column that the results rest on, so that a cell which is no number stops it. None gives all NaN."""
        if column is None:
            return np.broadcast_to(np.nan, len(self.frame))
        read = self.read_numbers(column, meanings)
        self.refuse(column, read.stray, "is not a number. Correct it, or empty the cell.")
        self.refuse(column, read.ambiguous, "could have a decimal comma or a thousands comma. Write it without one.")
        return read.values

    def whole_numbers(self, column: str | None) -> Floats:
        values = self.numbers(column)
        wrong = (values > np.floor(values)) | (values < 0) | (values > limits.MAX_SAMPLES)
        self.refuse(column, wrong, f"is not a count of samples. Use a whole number up to {limits.MAX_SAMPLES:,}.")
        return values

    def lists(self, column: str) -> Lists:
        try:
            lists = read_lists(self.frame[column])
        except BrokenList as broken:
            raise self.fault(column, broken.row, broken.problem) from None
        too_long = f"is longer than the limit of {limits.MAX_SAMPLES:,} samples. Give correct counts and k instead."
        self.refuse(column, lists.lengths > limits.MAX_SAMPLES, too_long)
        return lists

    def is_set(self, column: str | None) -> Mask:
        """Return the rows on which a column such as `error` says something other than no."""
        if column is None:
            return np.zeros(len(self.frame), dtype=bool)
        codes, labels = self.labels(column)
        no = {*cells.MISSING, "false", "no", "0", "0.0", "ok", "not skipped", "not_skipped", "[]", "{}"}
        return np.array([*(label.lower() not in no for label in labels), False])[codes]

    def labels(self, column: str) -> tuple[Ints, list[str]]:
        """Return each row's label as a number, -1 where it is empty, and the labels. Case and padding do not count."""
        codes, spelled = spellings(self.frame[column])
        merged = pd.factorize(spelled.str.lower())[0]
        firsts = np.unique(merged, return_index=True)[1][int((merged < 0).any()) :]
        return np.append(merged, -1)[codes], spelled.iloc[firsts].tolist()

    def rows_with(self, column: str, values: Iterable[str]) -> Mask:
        """Return the rows whose label in this column is one of the values. Every filter is matched this way."""
        codes, labels = self.labels(column)
        found = {names.find_label(labels, value) for value in values}
        return np.array([*(label in found for label in labels), False])[codes]

    def passing(self, where: Mapping[str, Sequence[str]]) -> Mask:
        return np.all([np.ones(len(self.frame), dtype=bool), *map(self.rows_with, where, where.values())], axis=0)

    def rows_of(self, spec: Spec, run: Condition) -> tuple["Sheet", list[Notice]]:
        """Return one condition's rows, under the chosen metric and filters."""
        part, side, notices = replace(self, id_column=run.roles.get("id")), spec.columns.get("side"), []
        if side:
            part = replace(
                part.keep(self.frame[side].isin(self._spelled_like(side, run.label)).to_numpy()),
                name=str(run.label) if side in self.file_columns else self.name,
            )
        if spec.metrics:
            metric = part.frame[METRIC]
            part = part.keep(
                (metric.isna() | (metric == np.array(spec.metrics)[self.part_of(metric.index)])).to_numpy()
            )
        for column, values in spec.where.items():
            rows = part.rows_with(column, values)
            if not rows.any() and side and len(labels := part.labels(column)[1]) < 2:
                # A baseline has no strength, so a filter on the strength of the others leaves it alone.
                message = f"'{run.name}' has only {column}={''.join(labels)}, so the filter on {column} was not applied to it."
                notices.append(Notice("filter_passed_over", message))
                continue
            if not rows.any():
                raise RarscopeError(
                    f"{self.name} has no rows of '{run.name}' with {column}={values[0]}. Widen the filter."
                )
            part = part.keep(rows)
        return part, notices

    def _spelled_like(self, column: str, label: str | None) -> pd.Series:
        distinct = self.on(self.frame[[column]].drop_duplicates())
        codes, labels = distinct.labels(column)
        return distinct.frame[column][codes == labels.index(str(label))]

    def question_numbers(self, roles: Mapping[str, str]) -> Ints:
        """Number the rows by question. With nothing to know a question by, each row is one."""
        columns = _identifying(roles)
        return self.groups(*columns) if roles.keys() & {"id", "question"} else np.arange(len(self.frame))

    def firsts(self, roles: Mapping[str, str]) -> "Sheet":
        """Return the first row of each question."""
        return self.keep(~pd.Index(self.question_numbers(roles)).duplicated())

    def keys(self, roles: Mapping[str, str]) -> pd.Index:
        """Return what each row's question is known by in any file: ID, TASK/ID, or its text and gold answer."""
        parts = [
            cells.text(spelled.reindex(codes).fillna(""))
            for codes, spelled in (spellings(self.frame[name]) for name in _identifying(roles))
        ]
        return pd.Index(cells.series(pc.binary_join_element_wise(*parts, pa.scalar("/", pa.large_string()))))

    def groups(self, *columns: str | None) -> Ints:
        """Number the rows, in order of appearance, so that those which agree in these columns share a number."""
        groups = np.zeros(len(self.frame), dtype=np.int64)
        for column in filter(None, columns):
            codes, spelled = spellings(self.frame[column])
            groups = pd.factorize(groups * (len(spelled) + 1) + np.append(pd.factorize(spelled)[0], -1)[codes] + 1)[0]
        return groups

    def varies(self, column: str, groups: Ints) -> Mask:
        """Return, for each group, whether its rows hold several values in this column. Empty cells do not count."""
        filled = self.frame[column].notna().to_numpy()
        return pd.Series(self.groups(column)).where(filled).groupby(groups).nunique().to_numpy() > 1

    def categories(self) -> dict[str, tuple[str, ...]]:
        """Return the labels of each column that has few."""
        found = {}
        for name, column in self.frame.select_dtypes(["number", "bool", "str"]).items():
            head = column.head(cells.HEAD_ROWS)
            few = head.nunique() <= _MOST_LABELS and head.astype("str").str.len().max() <= _LONGEST_LABEL
            if name in self.file_columns or (few and column.nunique() <= _MOST_LABELS and not cells.holds_lists(head)):
                found[str(name)] = tuple(self.labels(str(name))[1])
        return found

    def dividing(self, groups: Ints, used: Iterable[str], *, share: float = 0.9) -> list[str]:
        """Return the columns that part a question's rows into different things, rather than into more samples.

        Samples differ by chance. Such a column instead divides at least `share` of the questions in the very same
        way, or has a name like `model`. `groups` numbers the questions, and the columns in `used` are passed over.
        """
        if len(groups) == groups.max() + 1:
            return []
        found, unused = [], self.on(self.frame.drop(columns=[*used, METRIC, SAMPLE_UUID], errors="ignore"))
        for name, labels in unused.categories().items():
            is_named = name in self.file_columns or names.subject(name) in names.GROUPS
            by_chance = (
                names.subject(name) in names.REPEATS or names.says(name, names.OUTPUT) or names.holds_texts(name)
            )
            if len(labels) < 2 or (by_chance and not is_named):
                continue
            if is_named and cells.is_text(self.frame[name]):
                divides = self.varies(name, groups).any()
            else:  # Even a `step` may only count each sample's own steps.
                divides = (is_named or groups.max() + 1 >= _FEWEST_QUESTIONS) and self._alike(name, groups) >= share
            found += [name] * bool(divides)
        return found

    def _alike(self, column: str, groups: Ints) -> float:
        """The share of the groups that hold the commonest mix of several values."""
        codes = self.labels(column)[0]
        # Sums of random numbers are equal only where the same values occur equally often.
        weights = np.random.default_rng(0).integers(2**30, size=codes.max() + 2)
        mixes = np.bincount(groups, weights[codes])[self.varies(column, groups)]
        return float(np.unique(mixes, return_counts=True)[1].max(initial=0) / (groups.max() + 1))


def _identifying(roles: Mapping[str, str]) -> list[str]:
    """Questions about different images may have one text, so without an id the gold answer counts too."""
    return list(filter(None, map(roles.get, ("task", "id") if "id" in roles else ("task", "question", "target"))))


def spellings(column: pd.Series) -> tuple[Ints, pd.Series]:
    """Return each row's place among a column's distinct values, -1 if it is empty, and those values as tidy text."""
    is_hashable = cells.is_text(column) or cells.is_number(column)
    codes, distinct = pd.factorize(column if is_hashable else cells.series(cells.text(column)))
    # Editors change these without changing what a text says.
    text = pc.replace_substring(pc.utf8_normalize(cells.text(pd.Series(distinct)), "NFC"), "\u00a0", " ")
    spelled = cells.series(pc.utf8_trim_whitespace(text))
    return codes, spelled.mask(spelled == "")
