"""CSV and Excel files, to which people add titles, totals and notes."""

import codecs
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice, zip_longest
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from rarscope.core.data import phrases
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import cells, names
from rarscope.core.reading.harnesses.log import at
from rarscope.core.reading.lists import usual_grades
from rarscope.core.reading.sheet import NoSamples, Part, no_rows, notice_if, stacked, table_of
from rarscope.core.reading.sources import check_shape

# A spreadsheet runs text that starts like this, so exports put an apostrophe before it. Text that already has
# apostrophes there gets one more, which makes the escape reversible.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"

Text = bytes | memoryview

_HEAD_BYTES = 2**17
_HEAD_ROWS = 200
_HEADER_ROWS = 50  # The header is among this many rows.
_BLOCK_BYTES = 2**20
_BYTES_A_COLUMN = 2**13  # Each column of a block also costs a few calls, so a wide file gets larger ones.
_BLOCKS_PACKED_AT_ONCE = 6  # Long-lived pieces that are small would keep the memory between them from being freed.
_LONGEST_ROW = 2**27
# For a moment Arrow sets a whole block's size aside for each column. In a file of more columns than this, that would
# scatter the system allocator's heap.
_WIDE = 64
_WIDE_POOL = pa.mimalloc_memory_pool() if "mimalloc" in pa.supported_memory_backends() else pa.default_memory_pool()
_GRADES = pa.large_list(pa.uint8())
_EDGE_ROWS = 6
_FEWEST_SUMMED = 4
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:(?P<total>totals?)|(?P<task>sum|count|n|min|max)"
    r"|mean|average|avg|overall|median|std|st(?:d|andard)?\.? ?dev(?:iation)?|sd|sem|gesamt|summe|mittelwert|moyenne)"
    r"(?: ?\(.*\)| (?:mean|average|accuracy|reward|delta))?[:.]?",
    re.IGNORECASE,
)
_SUBTOTAL = pa.array(["Subtotal", "SUBTOTAL"])  # This is the one label that is no question wherever it stands.
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*"?'  # The text may end before the cell does.
_ANY_CELL = _QUOTED + b"|"
_WHOLE_LINES = re.compile(rb"(?s).*(?:\n|\r(?=.))")  # A line feed may yet follow a carriage return at the end.
_BREAK = re.compile(rb"[\r\n]")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_EMPTY = {*cells.MISSING, "[]"}
_UNITS = re.compile(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]")
_WORDS = re.compile(r"^\[|^(?!#).*[^\W\d_]{2}", re.DOTALL)  # A spreadsheet's errors, such as #DIV/0!, are no words.


@dataclass(frozen=True, order=True)
class _Layout:
    """How a CSV file begins under one separator. Of two layouts, the greater is the likelier.

    Attributes:
        known: How many known names the header holds.
        is_grid: Whether the header and most rows under it have several cells.
        earliness: Minus the number of rows above the header.
        width: The header's cells.
        start: The byte at which the rows begin.
        is_padded: Whether a space follows each separator.
    """

    known: int
    is_grid: bool
    earliness: int
    width: int
    separator: str = field(compare=False)
    header: list[str] = field(compare=False)
    start: int = field(compare=False)
    is_padded: bool = field(compare=False)


def read_csv(name: str, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> Part:
    """Read UTF-8 text with commas, semicolons, tabs or pipes. `wanted` are the names that the user gave."""
    head = stream.read(_HEAD_BYTES)
    layout = _layout(name, head, frozenset(wanted))
    header, kinds = layout.header, [pa.large_string()] * layout.width
    tables, short = list[pa.Table](), list[str]()
    stream.seek(layout.start)
    blocks = _blocks(name, stream, layout, short)
    at_once = _BLOCKS_PACKED_AT_ONCE // (layout.width // 32 + 1) + 1  # A wide file's blocks are large already.
    while some := list(islice(blocks, at_once)):
        tick()
        block = pa.concat_tables(some)
        if not tables and len(head) == _HEAD_BYTES:  # Only a large file is worth packing as it is read.
            kinds = list(map(partial(_packed_type, wanted), header, block.columns))
        tables.append(pa.table(list(map(_packed, kinds, block.columns)), block.column_names))
        del some, block
    _WIDE_POOL.release_unused()
    if not tables:
        raise no_rows(name)
    columns = stacked(tables).columns
    if "rarscope_format" in header:
        unescaped = partial(pc.replace_substring_regex, pattern=f"^'({FORMULA_START})", replacement=r"\1")
        header = unescaped(header).to_pylist()
        columns = [unescaped(each) if each.type == pa.large_string() else each for each in columns]
    else:
        _refuse_swallowed_rows(name, columns, layout.separator)
    message = (
        f"{name} has {phrases.count(len(short))} with fewer cells than the header: {cells.some(short, 1)}. The last "
        "cells were read as empty: check that no separator was lost and that the file is not cut off."
    )
    return _without_totals(name, table_of(name, header, columns), notice_if(short, "short_rows", message))


def _layout(name: str, head: bytes, wanted: frozenset[str]) -> _Layout:
    """Try each separator on the first line, and then on the first rows unless that line is plainly the header."""
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)|[^\0]*\0", head):
        raise RarscopeError(
            f"{name} is not a table in a known format: it is a web page, or holds NUL bytes. If it was downloaded, "
            "check that it is the file itself. Otherwise save it as CSV (UTF-8), Parquet or xlsx, or name its encoding "
            "(--encoding)."
        )
    if not (text := head.decode("utf-8-sig", errors="ignore")).strip():
        raise RarscopeError(f"{name} is empty. Give a file with a header and a row a question.")
    lines = head.decode(errors="ignore").encode().splitlines(keepends=True)

    def likeliest(count: int, wanted: frozenset[str]) -> _Layout:
        return max(_layout_under(separator, b"".join(lines[:count]), wanted) for separator in ",;\t|")

    # A title may hold the user's own words, and a header with an open quote goes on in the next line.
    if (layout := likeliest(1, frozenset())).known < 2 or lines[0].count(b'"') % 2:
        layout = likeliest(_HEAD_ROWS, wanted)
    if not (layout.known or layout.is_grid):
        raise NoSamples(f"{name} is not a table: it has no header over columns. It begins {cells.quote(text[:60])}.")
    check_shape(name, columns=layout.width)
    return layout


@lru_cache(maxsize=8)  # The files of a folder share their first line.
def _layout_under(separator: str, head: bytes, wanted: frozenset[str]) -> _Layout:
    text = _unpadded(head.removeprefix(codecs.BOM_UTF8), separator, _ANY_CELL) + b"\n"
    widths = {row.number - 1: row.actual_columns for row in _parsed(text, separator, 1)[1]}
    grid = _evened("", text, separator, max(widths.values(), default=1), 0)[0]
    rows = [list(map(cells.spell_or_blank, row.values())) for row in [*grid.to_pylist(), dict[str, str]()]]
    place, known = _find_header(rows, wanted)
    header, with_several = rows[place][: widths.get(place, 1)], np.count_nonzero(np.array([*widths]) >= place)
    is_grid = len(header) > 1 and 2 * with_several > sum(map(any, rows[place:]))
    # Each row up to the header takes a line, and one more for each line break inside its cells.
    inner_breaks = re.findall(r"\r\n?|\n", " ".join(chain(*rows[: place + 1])))
    lines = head.splitlines(keepends=True)[: place + 1 + len(inner_breaks)]
    is_padded = 2 * lines[-1].count(f"{separator} ".encode()) >= len(header)
    return _Layout(known, bool(is_grid), -place, len(header), separator, header, sum(map(len, lines)), is_padded)


def _find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Return which of a file's first rows is the header, and how many known names it holds."""
    filled = [list(filter(None, map(str.strip, row))) for row in rows]
    sizes, first = np.array(list(map(len, filled))), list(map(set, filled[:_HEADER_ROWS]))
    # A name that recurs down the rows is a value, such as a condition, and no column.
    seen = Counter(chain(*first[1:]))
    titles = names.known_among(first[0].union(cell for cell in seen if seen[cell] < 3), wanted)
    known = np.array([len(titles & row) for row in first])
    width = np.bincount(sizes, sizes > 0).argmax()
    is_wide = sizes >= max(width - 1, min(width, 2), 1)
    # A title, a setting such as "k,32", or a row of data may hold one known word too.
    for place in np.flatnonzero(known == 1):
        if not is_wide[place] or any(map(_NUMBER.fullmatch, filled[place])) or 0 < place == np.flatnonzero(sizes)[-1]:
            known[place] = 0
    return int(np.argmax(2 * known + is_wide[:_HEADER_ROWS])), int(known.max())


def _blocks(name: str, stream: IO[bytes], layout: _Layout, short: list[str]) -> Iterator[pa.Table]:
    """Yield the rows a block at a time as columns of text. Those with too few cells are also added to `short`."""
    # One buffer serves every block, as fresh memory is slow. Only the part that is used takes any.
    buffer, held, rows = np.empty(_LONGEST_ROW, np.uint8).data, 0, 0
    size = max(_BLOCK_BYTES, _BYTES_A_COLUMN * layout.width)
    while (more := stream.readinto(buffer[held : held + max(size, held)])) or held:  # type: ignore[attr-defined]
        text = buffer[: held + more] if more else bytes(buffer[:held]) + b"\n"
        if layout.is_padded:
            text = _unpadded(text, layout.separator, _ANY_CELL)
        text, end = _whole_rows(text, layout.separator)
        held = len(text) - end
        if end:
            block, shorter = _evened(name, text[:end], layout.separator, layout.width, rows)
            rows += len(block)
            check_shape(name, rows=rows)
            short += shorter
            yield block
        elif not more or held >= _LONGEST_ROW:
            cause = f"it is over the limit of {_LONGEST_ROW >> 20} MiB, or a quote" if more else "a quote"
            raise RarscopeError(
                f"{name}, row {rows + 1:,}: {cause} opens and never closes at the end of a cell, so the rows after it "
                "would be lost. Close it, double any quote inside the cell, or copy the file again if it was cut off."
            )
        buffer[:held] = text[end:]


def _unpadded(text: Text, separator: str, cell: bytes) -> bytes:
    """Remove the spaces around the quotes of such cells, and before them. Arrow would take those quotes for text."""
    edge = b"%b\r\n" % separator.encode()
    return re.sub(rb"(?<![^%b]) *(%b)(?: +(?=[%b]))?" % (edge, cell, edge), rb"\1", bytes(text))


def _whole_rows(text: Text, separator: str) -> tuple[Text, int]:
    """Return the text, with no spaces around quoted cells, and where its last whole row ends, or 0.

    A row is not whole if a stray quote in it would swallow others.
    """
    raw, is_edge = np.frombuffer(text, np.uint8), np.zeros(256, dtype=bool)
    is_edge[list(f'{separator}"\r\n'.encode())] = True
    quotes, end = np.flatnonzero(raw == ord('"')), len(text)
    # As programs write quotes, they open and close in turn, and a doubled one closes and opens again.
    opens, closes = quotes[::2], np.append(quotes[1::2] + 1, end)
    if not is_edge.take(raw.take(np.append(opens - 1, closes[:-1]), mode="clip")).all():
        # As people type them, one opens only at the start of a cell. Any other is text, as in 5" nail.
        text = _unpadded(text, separator, _QUOTED)
        raw, end = np.frombuffer(text, np.uint8), len(text)
        quoted = re.finditer(rb"(?<![^%b\r\n])%b" % (separator.encode(), _QUOTED), text)
        opens, closes = np.array([(0, 0), *map(re.Match.span, quoted)]).T
        for cell in np.flatnonzero(~is_edge[raw.take(closes, mode="clip")])[::-1]:
            if _BREAK.search(text, opens[cell], closes[cell]):  # It closes in the middle of a cell of a later line.
                end = opens[cell]
    while lines := _WHOLE_LINES.match(text, 0, end + 1):
        cell = np.searchsorted(closes, lines.end())
        if cell == len(opens) or opens[cell] >= lines.end():
            return text, lines.end()
        end = opens[cell]  # The last line break is inside this cell.
    return text, 0


def _parsed(text: Text, separator: str, width: int) -> tuple[pa.Table, list[Any]]:
    """Return the rows that have this many cells as columns of text, and the other rows as Arrow reports them."""
    places, uneven = list(map(str, range(width))), []

    def set_aside(row: Any) -> str:
        uneven.append(row)
        return "skip"

    reading = arrow_csv.ReadOptions(column_names=places, block_size=len(text) + 1, use_threads=False)
    parsing = arrow_csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    as_text = dict.fromkeys(places, pa.large_string())
    typing = arrow_csv.ConvertOptions(
        column_types=as_text, null_values=[""], strings_can_be_null=True, check_utf8=False
    )
    return arrow_csv.read_csv(
        pa.py_buffer(text), reading, parsing, typing, _WIDE_POOL if width > _WIDE else None
    ), uneven


def _evened(name: str, text: Text, separator: str, width: int, before: int) -> tuple[pa.Table, list[str]]:
    """Return every row with this many cells, and the text of those that had some but too few.

    A filled cell under no column is refused. `before` counts the rows above this text.
    """
    table, uneven = _parsed(text, separator, width)
    if not uneven:
        return table, []
    lines, places, short = [], [], []
    for row in uneven:
        lacking = width - row.actual_columns
        kept, *extra = row.text.rsplit(separator, max(-lacking, 0))
        if cell := "".join(extra).replace('""', "").strip():
            raise RarscopeError(
                f"{name}, row {before + row.number:,} has more cells than the header: {cells.quote(cell)} is under no "
                "column. Name every column (R's write.table leaves out the first), or put quotes around text and "
                "numbers that hold the separator."
            )
        lines.append(f"{kept}{separator * lacking}\n")
        places.append(row.number - 1)
        if 1 < row.actual_columns < width and separator in kept.strip(f"{separator} "):
            short.append(kept)
    added = _parsed("".join(lines).encode(), separator, width)[0]
    table, places = pa.concat_tables([table, added]), places[: len(added)]  # A file's head may end inside a cell.
    return table.take(np.argsort(np.append(np.delete(np.arange(len(table)), places), places))), short


def _refuse_swallowed_rows(name: str, columns: Sequence[pa.ChunkedArray], separator: str) -> None:
    """Two stray quotes in one column, such as ditto marks, make valid CSV with the rows between them in one cell.

    Such a cell has a number between two separators, and just the separators that its lines would have as rows.
    """
    number = re.compile(rf"[{separator}\n][-\d.]+[{separator}\r\n]")
    for place, column in enumerate(columns):
        if column.type != pa.large_string() or not any(map(_has_line_break, column.chunks)):
            continue
        rows = np.flatnonzero(cells.mask(pc.match_substring(column, "\n")))[:_HEAD_ROWS]
        suspects = []
        for row in rows:
            text = column[row].as_py()
            lines = f"{separator * place}{text}{separator * (len(columns) - 1 - place)}".split("\n")
            if number.search(text) and {line.count(separator) for line in lines} == {len(columns) - 1}:
                suspects.append(row)
        if 2 * len(suspects) >= len(rows) > 0:  # Among many true texts of several lines, a few fit by chance.
            raise RarscopeError(
                f"{name}, row {suspects[0] + 1:,}: the cell {cells.quote(column[suspects[0]].as_py())} seems to hold "
                "whole rows between two stray quotes. Remove those, or save the file as xlsx or Parquet if it is right."
            )


def _has_line_break(text: pa.Array) -> bool:
    """A search of the bytes is several times quicker than one of each cell."""
    return re.search(b"\n", memoryview(text.buffers()[-1])) is not None


def _packed_type(wanted: Collection[str], title: str, text: pa.ChunkedArray) -> pa.DataType:
    """Return the type that a column's first cells show. Grades and numbers take far less memory than their text."""
    head = cells.joined(text[: cells.HEAD_ROWS].drop_null())
    if names.stays_text(title) or title in wanted or not len(head) or cells.are_labels(head):
        return text.type
    if (is_result := names.says(title, names.RESULT)) and usual_grades(head):
        return _GRADES
    kind = getattr(cells.plain_numbers(head), "type", text.type)
    # Among decimal commas 1.234 may be a whole number, and among a few versions such as 3.9 there may be a 3.10.
    is_plain = cells.matches(head, r"^-?0\.|\.(\d\d?|\d{4,})$").any()
    is_measured = is_result or len(head.unique()) > cells.MOST_LABELS
    return kind if kind == pa.int64() or (is_plain and is_measured) else text.type


def _packed(kind: pa.DataType, column: pa.ChunkedArray) -> pa.Array:
    """Return a block of a column under this type, or as it is if anything would be lost, as in 007 or a long key."""
    text = cells.joined(column)
    if kind == _GRADES:
        return grades.to_arrow() if (grades := usual_grades(text)) else text
    with suppress(pa.ArrowInvalid):
        packed = text.cast(kind)
        if kind != pa.int64() or packed.cast(pa.float64()).cast(kind).cast(text.type).equals(text):
            return packed
    return text


def read_workbook(name: str, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> Iterator[Part]:
    """Yield each visible worksheet, as if the workbook were a folder of them."""
    import openpyxl

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    for page in book.worksheets:
        tick()
        page.reset_dimensions()  # Some writers state them wrongly.
        rows = _unmerged(page) if page.sheet_state == "visible" else []
        place, _ = _find_header([list(map(cells.spell_or_blank, row)) for row in (*rows[:_HEAD_ROWS], ())], wanted)
        if len(rows) > place + 1:
            header, columns = zip(
                *((top, cells.array_of(rest)) for top, *rest in zip_longest(*rows[place:])), strict=True
            )
            title = f"{name}/{page.title}" if len(book.worksheets) > 1 else name
            yield _without_totals(title, table_of(title, header, columns), [])


def _unmerged(page: Any) -> list[list[Any]]:
    """Return a worksheet's rows. A cell that spans several, as pandas writes an index, is repeated on each."""
    from openpyxl.utils import range_boundaries

    rows = list(map(list, page.iter_rows(values_only=True)))
    with page._get_source() as source:  # When openpyxl only reads, it has no other way to the merged ranges.
        merged = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    for column, top, _, bottom in map(range_boundaries, map(bytes.decode, merged)):
        for row in rows[top:bottom]:
            row += [None] * (column - len(row))
            row[column - 1] = at(rows, top - 1, column - 1)
    return rows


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
