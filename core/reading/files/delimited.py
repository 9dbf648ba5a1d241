"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data import phrases
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.files.grid import find_header, frame_of
from rarscope.core.reading.files.sources import File
from rarscope.core.reading.lists import usual_grades
from rarscope.core.reading.options import Progress, Request
from rarscope.core.reading.sheet import Sheet

# A spreadsheet runs text that starts like this, so exports put an apostrophe before it. Text that already has
# apostrophes there gets one more, which makes the escape reversible.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"

_HEAD_CHARACTERS = 2**17  # the csv module's limit on one cell
_CHUNK_CELLS = 300_000
_WIDE = 100  # Each column of each chunk has a fixed cost, so the chunks of a wider file get no shorter.


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    lines_before_data: int
    width: int  # of the widest of the first rows
    padded: bool  # a space follows each separator
    decimal: str | None  # the decimal mark, if the first rows prove it


def read_delimited(file: File, request: Request) -> Sheet:
    layout = _find_layout(file, request.wanted)
    header = [name.strip().lstrip("\ufeff") for name in layout.header]
    exported = "rarscope_format" in header
    if exported:
        header = _unescape(pa.array(header)).to_pylist()
    typed = {place for place, name in enumerate(header) if not (names.stays_text(name) or name in request.as_text)}
    read = None
    while read is None:
        read = _read_columns(file, layout, typed, request.progress)
    columns, in_lists = read
    may_have_short_rows = columns[-1].null_count > 0 and _lacks_separators(file, layout, columns, in_lists)
    if exported:
        columns = [_unescape(column) if pa.types.is_large_string(column.type) else column for column in columns]
    sheet = Sheet(
        file.name, frame_of(file.name, header, cells.release(columns)), is_spreadsheet=True, decimal=layout.decimal
    )
    if may_have_short_rows:
        _report_short_rows(file, layout, sheet)
    return sheet


def _unescape(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"^'({FORMULA_START})", r"\1")


def _find_layout(file: File, wanted: Collection[str]) -> _Layout:
    with file.text() as text:
        head = text.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise RarscopeError(
            f"{file.name} holds NUL bytes, so it is not a table in a known format. "
            "Save it as CSV (UTF-8), Parquet or xlsx, or name its encoding (--encoding)."
        )
    if not head.strip():
        raise RarscopeError(f"{file.name} is empty. Give a file with a header and a row a question.")
    candidates = []  # the separator is the one under which the header names the most of our columns, or comes first
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows, lines = zip(*((row, reader.line_num) for _, row in zip(range(200), reader, strict=False)), strict=True)
        place, known = find_header(rows, wanted)
        candidates.append(
            ((known, len(rows[place]) > 1, -place, len(rows[place])), separator, rows[place:], lines[place])
        )
    _, separator, (header, *body), lines_before_data = max(candidates, key=lambda candidate: candidate[0])
    limits.check_shape(file.name, columns=len(header))
    header_line = io.StringIO(head, newline="").readlines()[lines_before_data - 1]
    short_cells = pa.array([cell for row in body for cell in row if len(cell) < 30], pa.string())
    return _Layout(
        separator,
        header,
        lines_before_data,
        width=min(max(map(len, [header, *body])), limits.MAX_COLUMNS),
        padded=2 * header_line.count(f"{separator} ") >= len(header),
        decimal=cells.decimal_mark(short_cells),
    )


def _chunks(file: File, layout: _Layout, progress: Progress) -> Iterator[pd.DataFrame]:
    stored = file.stored()
    with file.text(stored) as text, ThreadPoolExecutor(1) as pool:
        for _ in range(layout.lines_before_data):
            text.readline()
        try:
            reader = pd.read_csv(
                text,
                sep=layout.separator,
                names=range(layout.width + 1),  # one to spare, to catch rows that run past the header
                header=None,
                index_col=False,
                dtype=pd.ArrowDtype(pa.large_string()),  # several times quicker than "str"
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=layout.padded,
                chunksize=_CHUNK_CELLS // min(layout.width, _WIDE),
                low_memory=False,
            )
            chunk = next(reader, None)
            while chunk is not None:
                progress(stored.tell() / file.size, f"Reading {file.name}")
                following = pool.submit(next, reader, None)  # parsed while the caller converts this one
                yield chunk
                chunk = following.result()
        except pd.errors.ParserError as error:
            raise _explain(file, error) from error


def _explain(file: File, error: Exception) -> RarscopeError:
    if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return RarscopeError(
            f"{file.name}, row {int(unclosed[1]) + 1:,}: a quote opens and never closes. "
            "Close it, or copy the file again if it was cut off."
        )
    if ragged := re.search(r"fields in line (\d+), saw (\d+)", str(error)):
        return RarscopeError(
            f"{file.name}, row {int(ragged[1]):,} has {ragged[2]} cells, more than the header. "
            "Put quotes around text that holds the separator."
        )
    return RarscopeError(f"{file.name} is not valid CSV ({str(error).strip()}). Save it again.")


def _read_columns(
    file: File, layout: _Layout, typed: set[int], progress: Progress
) -> tuple[list[pa.ChunkedArray], int] | None:
    """Every column, and how many separators were inside the cells that are no longer text.

    Columns in `typed` become numbers or grades chunk by chunk, to save memory.
    A column that proves to be text leaves `typed`. If some of its text is gone by then, the answer is None: read again.
    """
    parts: list[list[pa.Array]] = [[] for _ in layout.header]
    rows, separators, intact = 0, 0, True
    for chunk in _chunks(file, layout, progress):
        _refuse_extra_cells(file, layout, chunk)
        for place, name in enumerate(layout.header):
            text = cells.arrow(chunk[place])
            compact = None
            if place in typed and text.null_count < len(text):
                compact = _compact(text, name, layout)
                filled = (part for part in parts[place] if part.null_count < len(part))
                seen = {cells.is_list_type(part.type) for part in islice(filled, 1)}  # The others agree with the first.
                if compact is None or seen - {cells.is_list_type(compact.type)}:
                    typed.remove(place)
                    intact &= not seen
            if compact is not None and cells.is_list_type(compact.type):
                separators += _count(cells.characters(text), layout.separator)
            # A copy in Arrow's pool lets the parser reuse its own memory, which it would never hand back.
            parts[place].append(pa.concat_arrays([text if compact is None else compact]))
        rows += len(chunk)
        limits.check_shape(file.name, rows=rows)
    return ([_join(parts.pop(0), place in typed) for place in range(len(parts))], separators) if intact else None


def _count(data: bytes | pa.Buffer, separator: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator)))


def _lacks_separators(file: File, layout: _Layout, columns: list[pa.ChunkedArray], in_lists: int) -> bool:
    """Whether the file has other than the separators that its cells hold, and those between the cells of full rows."""
    texts = (part for column in columns if pa.types.is_large_string(column.type) for part in column.chunks)
    expected = in_lists + len(columns[0]) * (len(columns) - 1)
    expected += sum(_count(cells.characters(part), layout.separator) for part in texts)
    with file.unpacked() as stream:
        for _ in range(layout.lines_before_data):
            stream.readline()
        return expected != sum(_count(block, layout.separator) for block in iter(lambda: stream.read(2**18), b""))


def _compact(text: pa.Array, name: str, layout: _Layout) -> pa.Array | None:
    if names.names_samples(name) and (grades := usual_grades(text)):
        return grades.to_arrow()
    # Among decimal commas 1.234 may be a whole number, which takes the full column to judge.
    return None if layout.decimal == "," else cells.plain_numbers(text)


def _join(parts: list[pa.Array], typed: bool) -> pa.ChunkedArray:
    kinds = {part.type for part in parts if part.null_count < len(part)}
    kind = pa.large_string() if not typed else kinds.pop() if len(kinds) == 1 else pa.float64()
    cast = [part.cast(kind, safe=False) if part.null_count < len(part) else pa.nulls(len(part), kind) for part in parts]
    return pa.chunked_array(cast, kind)


def _refuse_extra_cells(file: File, layout: _Layout, chunk: pd.DataFrame) -> None:
    for place in range(len(layout.header), layout.width + 1):
        text = cells.arrow(chunk[place])
        if text.null_count < len(text) and len(filled := np.flatnonzero(cells.matches(text, r"[^\s\pZ]"))):
            raise RarscopeError(
                f"{file.name}, row {chunk.index[filled[0]] + 1:,} has more cells than the header: "
                f"{cells.quote(text[filled[0]].as_py())} is under no column. Name the column, or put quotes around "
                "text and numbers that hold the separator."
            )


def _report_short_rows(file: File, layout: _Layout, sheet: Sheet) -> None:
    """pandas fills short rows in silence, but a lost separator or a cut-off file looks just the same."""
    csv.field_size_limit(2**31 - 1)
    with file.text() as text:
        rows = csv.reader(islice(text, layout.lines_before_data, None), delimiter=layout.separator)
        short = [row for row in rows if len(row) < len(layout.header) and sum(bool(cell.strip()) for cell in row) > 1]
    if short and not layout.padded:
        sheet.note(
            "short_rows",
            f"{file.name} has {phrases.count(len(short), 'row')} with fewer cells than the header, first "
            f"{cells.quote(layout.separator.join(short[0]))}. The last cells were read as empty: check that no "
            "separator was lost and that the file is not cut off.",
        )
