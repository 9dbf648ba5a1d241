"""CSV and Excel files, to which people add titles, totals and notes."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from operator import attrgetter
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from rarscope.core.data import phrases
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import cells, names
from rarscope.core.reading.lists import usual_grades
from rarscope.core.reading.sheet import NoSamples, Part, no_rows, notice_if, stacked, table_of
from rarscope.core.reading.sources import check_shape

# A spreadsheet runs text that starts like this, so exports put an apostrophe before it. Text that already has
# apostrophes there gets one more, which makes the escape reversible.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"

_HEAD_BYTES = 2**17
_HEAD_ROWS = 200
_BLOCK_BYTES = 2**18
_BLOCKS_AT_ONCE = 32
_LONGEST_ROW = 2**27
_EDGE_ROWS = 6
_FEWEST_SUMMED = 4
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:(?P<total>totals?)|(?P<task>sum|count|n|min|max)"
    r"|mean|average|avg|overall|median|std(?: ?dev)?|sd|sem|gesamt|summe|mittelwert|moyenne)"
    r"(?: ?\(.*\)| (?:mean|average|accuracy|reward|delta))?[:.]?",
    re.IGNORECASE,
)
_SUBTOTAL = pa.array(["Subtotal", "SUBTOTAL"])  # This is the one label that is no question wherever it stands.
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_EMPTY = {*cells.MISSING, "[]"}
_UNITS = re.compile(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]")
_WORDS = re.compile(r"^\[|^(?!#).*[^\W\d_]{2}", re.DOTALL)  # A spreadsheet's errors, such as #DIV/0!, are no words.


class _Blocks(io.RawIOBase):
    """A stream in small blocks that end where a row seems to.

    Arrow reads 32 blocks ahead, and needs a row to fit in two. This keeps that memory small and allows long rows.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def readable(self) -> bool:
        return True

    def read(self, most: int = -1) -> bytes:
        pieces = [self.stream.read(_BLOCK_BYTES), self.stream.readline(most // 2)]
        quotes = np.count_nonzero(np.frombuffer(pieces[0], np.uint8) == ord('"')) + pieces[1].count(b'"')
        size = len(pieces[0]) + len(pieces[1])
        while quotes % 2 and size < most // 2 and (line := self.stream.readline(most // 2)):
            pieces.append(line)
            quotes, size = quotes + line.count(b'"'), size + len(line)
        return b"".join(pieces)


def read_csv(name: str, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> Part:
    """Read UTF-8 text with commas, semicolons, tabs or pipes. `wanted` are the names that the user gave."""
    head = stream.read(_HEAD_BYTES).decode(errors="ignore").removeprefix("\ufeff")
    separator, header, skipped = _layout(name, head, wanted)
    lines = io.StringIO(head, newline="").readlines()
    if not "".join(lines[skipped:]).strip():
        raise no_rows(name)
    is_padded = 2 * lines[skipped - 1].count(f"{separator} ") >= len(header)
    places, uneven = list(map(str, range(len(header)))), list[Any]()
    stream.seek(0)
    batches = arrow_csv.open_csv(
        _Blocks(stream),
        arrow_csv.ReadOptions(column_names=places, skip_rows=skipped, block_size=2 * _LONGEST_ROW, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: uneven.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    tables, rows, is_suspect = [batches.schema.empty_table().select([])], 0, False
    while blocks := list(islice(batches, _BLOCKS_AT_ONCE)):
        tick()
        batch = pa.concat_batches(blocks)
        rows += len(batch)
        check_shape(name, rows=rows)
        columns = batch.columns
        if len(head) > _HEAD_BYTES / 2:  # Only a large file is worth compacting as it is read.
            columns = list(map(partial(_compact, wanted=wanted), header, columns))
        is_suspect |= any(map(partial(_may_hold_rows, separator, len(header)), columns))
        tables.append(pa.table(columns, places))
    if is_suspect or '"' in "".join(map(attrgetter("text"), uneven)):
        _check_quotes(name, stream, separator, skipped)
    table, notices = _with_uneven_rows(name, tables, uneven, separator, skipped, len(header))
    columns = table.columns
    if is_padded:
        header, columns = _edited(header, columns, r'(?s)^ +"(.*)"$|^ +')
    if "rarscope_format" in header:
        header, columns = _edited(header, columns, f"^'({FORMULA_START})")
    return _without_totals(name, table_of(name, header, columns), notices)


def _edited(header: list[str], columns: list[Any], pattern: str) -> tuple[list[str], list[Any]]:
    """Return the names and the cells of text with each match of the pattern replaced by its first group."""
    edit = partial(pc.replace_substring_regex, pattern=pattern, replacement=r"\1")
    return edit(header).to_pylist(), [edit(each) if each.type == pa.large_string() else each for each in columns]


def _layout(name: str, head: str, wanted: Collection[str]) -> tuple[str, list[str], int]:
    """Return the separator, the header, and the number of lines up to the header's end.

    Each separator is tried. The one whose header has the most known names wins, then one that gives a regular grid.
    """
    if re.match(r"(?i)\s*<(!doctype|html|\?xml)|[^\0]*\0", head):
        raise RarscopeError(
            f"{name} is not a table in a known format. If it was downloaded, check that it is the file and not a web "
            "page about it. Otherwise save it as CSV (UTF-8), Parquet or xlsx, or name its encoding (--encoding)."
        )
    if not head.strip():
        raise RarscopeError(f"{name} is empty. Give a file with a header and a row a question.")
    candidates = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        for row in islice(reader, _HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
            if len(rows) == 1 and sum(map(names.is_known, row)) > 1:
                return separator, row, reader.line_num
        place, known = _find_header(rows, wanted)
        widths = Counter(map(len, filter(None, rows[place:])))
        is_grid = len(rows[place]) > 1 and 2 * widths[1] < widths.total()
        candidates.append(((known, is_grid, -place, len(rows[place])), separator, rows[place], ends[place]))
    (known, is_grid, *_), separator, header, end = max(candidates, key=lambda candidate: candidate[0])
    if not (known or is_grid):
        raise NoSamples(f"{name} is not a table: it has no header over columns. It begins {cells.quote(head[:60])}.")
    check_shape(name, columns=len(header))
    return separator, header, end


def _find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Return which of a file's first rows is the header, and how many known names it holds."""
    filled = [list(filter(None, map(str.strip, row))) for row in rows]
    width = max(Counter(map(len, filter(None, filled))).most_common(1), default=(0, 0))[0]
    # A name that recurs down the rows is a value, such as a condition, and no column.
    seen = Counter(cell for row in filled for cell in set(row))
    is_wide = np.array(list(map(len, filled))) >= max(width - 1, min(width, 2), 1)
    known = []
    for place, row in enumerate(filled[:50]):
        count = sum((cell in wanted or names.is_known(cell)) and (seen[cell] < 3 or not place) for cell in row)
        # A title, a setting such as "k,32", or a row of data may hold one known word too.
        is_data = any(map(_NUMBER.fullmatch, row)) or 0 < place == len(filled) - 1
        known.append(count if count > 1 or (is_wide[place] and not is_data) else 0)
    if any(known):
        return int(np.argmax(known)), max(known)
    return int(np.append(is_wide, False).argmax()), 0


def _compact(title: str, text: pa.Array, wanted: Collection[str]) -> pa.Array:
    """Return a block of grades or measurements as numbers, which take a fraction of the memory of their text."""
    if text.null_count == len(text):
        return pa.nulls(len(text))
    if names.stays_text(title) or title in wanted:
        return text
    if names.says(title, names.RESULT) and (grades := usual_grades(text)):
        return grades.to_arrow()
    numbers, head = cells.plain_numbers(text), text[:256]
    if numbers is None:
        return text
    if numbers.type == pa.int64():  # 007 and a long key are labels.
        return numbers if numbers.cast(text.type).equals(text) and pc.max(numbers).as_py() < 10**15 else text
    # Among decimal commas 1.234 may be a whole number, which takes the whole file to judge.
    is_plain = cells.matches(head, r"^-?0\.|\.(\d\d?|\d{4,})$").any()
    return numbers if is_plain and not cells.are_labels(head) else text


def _may_hold_rows(separator: str, width: int, column: pa.Array) -> bool:
    """Whether some cell has a line break, and beside it as many separators as a row that a stray quote swallowed."""
    if column.type != pa.large_string() or b"\n" not in (data := bytes(column.buffers()[2] or b"")):
        return False
    raw, offsets = np.frombuffer(data, np.uint8), np.frombuffer(column.buffers()[1], np.int64)[: len(column) + 1]
    breaks = np.diff(np.flatnonzero(raw == ord("\n")).searchsorted(offsets))
    separators = np.diff(np.flatnonzero(raw == ord(separator)).searchsorted(offsets))
    return bool(((breaks > 0) & (separators >= np.maximum(breaks - 1, 1) * (width - 1))).any())


def _check_quotes(name: str, stream: IO[bytes], separator: str, skipped: int) -> None:
    """Refuse a quote that runs on past its line and does not close at the end of a cell."""
    stream.seek(0)
    csv.field_size_limit(2**31 - 1)
    lines = islice(map(bytes.decode, stream), skipped, None)
    reader, row = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    while True:
        row, start = row + 1, reader.line_num
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > start + 1 or next(lines, None) is None:
                raise RarscopeError(
                    f"{name}, row {row:,}: a quote opens and never closes, so the rows after it would be lost. "
                    "Close it, or copy the file again if it was cut off."
                ) from None


def _with_uneven_rows(
    name: str, tables: list[pa.Table], uneven: list[Any], separator: str, skipped: int, width: int
) -> tuple[pa.Table, list[Notice]]:
    """Put back the rows that have fewer or more cells than the header. A filled cell under no column is refused."""
    if not uneven:
        return stacked(tables), []
    places = np.array(list(map(attrgetter("number"), uneven))) - skipped - 1
    rows, short = list(csv.reader(map(attrgetter("text"), uneven), delimiter=separator, skipinitialspace=True)), []
    for place, row in zip(places, rows, strict=True):
        if extra := "".join(row[width:]).strip():
            raise RarscopeError(
                f"{name}, row {place + 1:,} has more cells than the header: {cells.quote(extra)} is under no column. "
                "Name the column, or put quotes around text and numbers that hold the separator."
            )
        if len(row) < width and len(list(filter(str.strip, row))) > 1:
            short.append(separator.join(row))
        row[:] = [*row, *[""] * width][:width]
    grid = np.array(rows, dtype=object).T
    grid[grid == ""] = None
    added = pa.table(list(map(cells.array_of, grid.tolist())), list(map(str, range(width))))
    table = stacked([*tables, added])
    order = np.argsort(np.append(np.delete(np.arange(len(table)), places), places))
    message = (
        f"{name} has {phrases.count(len(short))} with fewer cells than the header: {cells.some(short, 1)}. The last "
        "cells were read as empty: check that no separator was lost and that the file is not cut off."
    )
    return table.take(order), notice_if(short, "short_rows", message)


def read_workbook(name: str, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> Iterator[Part]:
    """Yield each visible worksheet, as if the workbook were a folder of them."""
    import openpyxl

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    for page in book.worksheets:
        tick()
        page.reset_dimensions()  # Some writers state them wrongly.
        rows = list(page.iter_rows(values_only=True)) if page.sheet_state == "visible" else []
        place, _ = _find_header([list(map(cells.spell_or_blank, row)) for row in rows[:_HEAD_ROWS]], wanted)
        if len(rows) > place + 1:
            header, columns = zip(
                *((top, cells.array_of(rest)) for top, *rest in zip_longest(*rows[place:])), strict=True
            )
            title = f"{name}/{page.title}" if len(book.worksheets) > 1 else name
            yield _without_totals(title, table_of(title, header, columns), [])


def _without_totals(name: str, table: pa.Table, notices: list[Notice]) -> Part:
    """Mark the summary rows at either end, and subtotals, as left out."""
    rows = range(len(table))
    last = len(rows) - _count_summaries(table, rows[:0:-1])
    left_out = [*range(_count_summaries(table, rows[: last - 1])), *rows[last:]]
    if table.num_columns and table[0].type in (pa.string(), pa.large_string()):
        left_out += pc.indices_nonzero(pc.is_in(table[0], _SUBTOTAL)).to_pylist()
    return Part(name, table, tuple(notices), left_out)


def _count_summaries(table: pa.Table, inwards: range) -> int:
    """Count the summary rows at one edge. `Sum` may be a task's name, so it counts only outside a row like `Total`."""
    count = 0
    for place, row in enumerate(inwards[:_EDGE_ROWS], 1):
        spelled = map(str.strip, map(cells.spell_or_blank, table.slice(row, 1).to_pylist()[0].values()))
        filled = {
            title: cell for title, cell in zip(table.column_names, spelled, strict=True) if cell.lower() not in _EMPTY
        }
        if _is_note(table, row, filled) or (row == len(table) - 1 and _sums_those_above(table, filled)):
            count = place
            continue
        label, *others = filled.values()
        found, column = _TOTAL.fullmatch(label), table[next(iter(filled))]
        if (
            not found
            or any(map(_WORDS.search, others))
            or (labels := cells.series(column).dropna()).eq(label).sum() > 1
        ):
            break
        # Among ids such as `Sort` and `reverse`, `Max` and `mean` are two more. Among numbered ids they are not.
        among_numbered = label != "sum" and re.search(r"\d", str(labels.iloc[len(labels) // 2]))
        if found["total"] or among_numbered or not (found["task"] or label.islower()):
            count = place
    return count


def _is_note(table: pa.Table, row: int, filled: dict[str, str]) -> bool:
    """Whether a row holds nothing but units, or ends the sheet with a sentence or with numbers that have no id."""
    first = table.column_names[0]
    if all(map(_UNITS.fullmatch, filled.values())):
        return True
    if row <= len(table) / 2:
        return False
    if first not in filled:
        return names.is_id(first) and not table[0][:row].null_count and not any(map(_WORDS.search, filled.values()))
    return len(filled) == 1 < table.num_columns and " " in filled[first] and names.rank("question", first) is None


def _sums_those_above(table: pa.Table, filled: dict[str, str]) -> bool:
    """Whether each number of the last row is its column's sum or mean. The label may be in any language, or missing."""
    columns = [name for place, name in enumerate(filled) if place or re.search(r"\d", filled[name])]
    has_words = any(map(_WORDS.search, map(filled.__getitem__, columns)))
    if len(table) <= _FEWEST_SUMMED or len(columns) < 2 or has_words or any(map(names.is_id, columns)):
        return False
    is_new = False
    for name in columns:
        values = cells.read_numbers(cells.series(table[name])).values
        above, last = values[:-1][np.isfinite(values[:-1])], values[-1:]
        if not (np.abs(above.sum() / np.array([1, max(len(above), 1)]) - last) <= cells.rounding_error(last)).any():
            return False
        is_new |= last[0] not in above  # A row of constants is its own mean.
    return is_new
