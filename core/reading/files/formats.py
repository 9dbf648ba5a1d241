"""Any supported file as a sheet. The format is told from the content, not the name."""

import csv
import hashlib
import json
import re
import sys
import warnings
import zlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.files.delimited import read_delimited
from rarscope.core.reading.files.sources import File, Progress, Source, digest_of, locate
from rarscope.core.reading.harnesses import inspect_ai, lm_eval
from rarscope.core.reading.sheet import Sheet, find_header, frame_of, tidy

_BATCH_ROWS = 65_536
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


@dataclass(frozen=True)
class Request:
    """What the caller said that bears on how a file is opened."""

    wanted: Collection[str] = ()  # names that the header should hold
    as_text: Collection[str] = ()
    metric: str | None = None
    progress: Progress = lambda fraction, message: None


def load(source: Source, request: Request) -> tuple[Sheet, str]:
    """The tidy sheet of `source`, and its SHA-256."""
    if isinstance(source, pd.DataFrame):
        sheet = _from_dataframe(source)
        return tidy(sheet), _digest_of_frame(sheet.frame)
    with _as_our_error(str(getattr(source, "name", source))):
        name, files = locate(source)
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(digest_of, files)
            sheet = _read_file(files[0], request) if len(files) == 1 else _read_parquet(name, files, request)
        sheet.name = name
        return tidy(sheet), digest.result()


@contextmanager
def _as_our_error(name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise RarscopeError(f"{name} cannot be opened: permission denied. Make it readable.") from error
    except UnicodeError as error:
        raise RarscopeError(f"{name} mixes text encodings or is damaged ({error}). Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException, RecursionError) as error:
        raise damaged(name, error) from error


def damaged(name: str, error: Exception) -> RarscopeError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return RarscopeError(f"{name} is damaged or incomplete ({cause}). Save or download it again.")


def _read_file(file: File, request: Request) -> Sheet:
    with file.unpacked() as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return _read_parquet(file.name, [file], request)
    if magic == b"PK\x03\x04":
        return _read_archive(file, request)
    if magic == b"\xd0\xcf\x11\xe0":
        raise RarscopeError(f"{file.name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    with file.text() as text:
        start = text.read(4096)
    if start.startswith("version https://git-lfs"):
        raise RarscopeError(f"{file.name} is a Git LFS pointer, not the data. Run 'git lfs pull'.")
    if _JSON_START.match(start) or (start.strip() and re.search(r"\.(jsonl?|ndjson)(\.gz)?$", file.name.lower())):
        return _read_json(file, request)
    return read_delimited(file, request.wanted, request.as_text, request.progress)


def _from_dataframe(frame: pd.DataFrame) -> Sheet:
    name = "the DataFrame"
    labelled = any(frame.index.names) or not cells.is_number(frame.index.to_series())
    if labelled and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    frame = frame.reset_index(drop=True)
    header = ["_".join(map(str, title)) if isinstance(title, tuple) else title for title in frame.columns]
    return Sheet(name, frame_of(name, header, (_own_column(column) for _, column in frame.items())))


def _own_column(column: pd.Series) -> pd.Series:
    """A copy, so that the table does not change when the caller's frame does."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.copy()
    try:
        if column.dtype != object:
            return cells.series(pa.array(column, from_pandas=True))
    except (pa.ArrowException, TypeError):
        pass
    return cells.series_of([None if value is pd.NA else value for value in column.tolist()])


def _digest_of_frame(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256(json.dumps(list(frame.columns)).encode())
    for _, column in frame.items():
        plain = column if cells.is_number(column) else cells.series(cells.text(column))
        digest.update(pd.util.hash_pandas_object(plain, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def _read_parquet(name: str, files: list[File], request: Request) -> Sheet:
    import pyarrow.parquet as pq

    tables: list[pa.Table] = []
    size = rows = 0
    for done, file in enumerate(files):
        native = pa.BufferReader(file.content) if isinstance(file.content, bytes) else pa.OSFile(str(file.content))
        with _as_our_error(file.name), native, pq.ParquetFile(native, page_checksum_verification=True) as shard:
            about, header = shard.metadata, shard.schema_arrow.names
            size += sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            rows += about.num_rows
            limits.check_size(name, size, unpacked=True)
            limits.check_shape(name, rows=rows, columns=len(header))
            if tables and (different := set(tables[0].column_names) ^ set(header)):
                raise RarscopeError(
                    f"{name}: the shards {files[0].name} and {file.name} differ in the columns "
                    f"{cells.some(sorted(different))}. Give a folder with the shards of one table."
                )
            for number, batch in enumerate(shard.iter_batches(_BATCH_ROWS)):
                request.progress((done + number * _BATCH_ROWS / about.num_rows) / len(files), f"Reading {file.name}")
                batch.validate(full=True)
                tables.append(pa.table(list(map(_narrowed, header, batch.columns)), header))
    if sum(map(len, tables)) != rows:
        raise damaged(name, ValueError(f"it should have {rows:,} rows"))
    if not tables:
        return Sheet(name, pd.DataFrame())
    table = pa.concat_tables(tables, promote_options="permissive")
    header, columns = table.column_names, table.columns
    del table, tables
    return Sheet(name, frame_of(name, header, cells.release(columns)))


def _narrowed(name: str, column: pa.Array) -> pa.Array:
    """Grades in one byte each, where most writers spend eight."""
    if names.names_samples(name) and cells.is_list_type(column.type) and pa.types.is_primitive(column.type.value_type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_list(pa.uint8()))
    return column


def _read_archive(file: File, request: Request) -> Sheet:
    # Inspect compresses its members with zstd, which the standard zipfile reads from Python 3.14.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    try:
        with file.stored() as stream, zipfile.ZipFile(stream) as archive:
            limits.check_size(file.name, sum(member.file_size for member in archive.infolist()), unpacked=True)
            members = set(archive.namelist())
            if "xl/workbook.xml" in members:
                return _read_workbook(file, request)
            if members & {"header.json", "_journal/start.json"}:
                log = inspect_ai.unpack_inspect(archive, request.progress)
                return inspect_ai.read_inspect(file.name, log, request.metric)
    except RarscopeError:
        raise
    except Exception as error:  # zip, zstd, XML and openpyxl each fail in many ways of their own
        raise damaged(file.name, error) from error
    raise RarscopeError(f"{file.name} is a zip archive, but not an xlsx workbook or an Inspect log. Unpack it first.")


def _read_workbook(file: File, request: Request) -> Sheet:
    """The visible worksheet whose header names the most of our columns."""
    import openpyxl

    with file.stored() as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        candidates = []
        for page in book.worksheets:
            page.reset_dimensions()  # some writers state them wrongly
            head = [[cells.spell(cell) or "" for cell in row] for row in page.iter_rows(max_row=200, values_only=True)]
            if page.sheet_state == "visible" and any(map(any, head)):
                candidates.append((*find_header(head, request.wanted), page))
        if not candidates:
            raise RarscopeError(f"{file.name} is empty. Give a file with a header and a row a question.")
        place, known, page = max(candidates, key=lambda candidate: candidate[1])
        rows: list[Any] = []
        for row in page.iter_rows(min_row=place + 1, values_only=True):
            limits.check_shape(file.name, rows=len(rows))
            rows.append(row)
            if len(rows) % 5_000 == 0:
                request.progress(len(rows) / (len(rows) + 30_000), f"Reading {file.name}")
    sheet = _from_rows(file.name, rows[0], rows[1:])
    if rivals := [other.title for _, count, other in candidates if other is not page and count >= min(known, 2)]:
        sheet.note(
            "other_sheets",
            f"Only the sheet '{page.title}' of {file.name} was read, not {cells.some(rivals)}. "
            "To read another, save it as a file of its own.",
        )
    return sheet


def _from_rows(name: str, header: Any, rows: list[Any]) -> Sheet:
    width = max(map(len, [header, *rows]))
    columns = ([row[place] if place < len(row) else None for row in rows] for place in range(width))
    return Sheet(name, frame_of(name, [*header, *[None] * (width - len(header))], map(cells.series_of, columns)))


def _read_json(file: File, request: Request) -> Sheet:
    values = _json_values(file, request.progress)
    document: Any = values[0] if len(values) == 1 else values
    if inspect_ai.is_inspect(document):
        return inspect_ai.read_inspect(file.name, document, request.metric)
    if isinstance(document, dict):
        if isinstance(document.get("columns"), list) and _all_are(list, document.get("data")):
            return _from_rows(file.name, document["columns"], document["data"])
        document = _records_in(file.name, document)
    if not _all_are(dict, document):
        raise RarscopeError(f"{file.name} is not a list of JSON objects. Write an object a question, one a line.")
    if lm_eval.is_lm_eval(document):
        return lm_eval.read_lm_eval(file.name, document, request.metric)
    header = list({key: None for record in document for key in record})
    columns = (cells.series_of([record.get(key) for record in document]) for key in header)
    return Sheet(file.name, frame_of(file.name, header, columns))


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _records_in(name: str, document: dict[str, Any]) -> list[Any]:
    """The rows of a JSON object: under one key, column by column, keyed by id, or the object itself."""
    values = list(document.values())
    tables = {key: value for key, value in document.items() if value and _all_are(dict, value)}
    if len(tables) > 1:
        raise RarscopeError(f"{name} holds several tables ({cells.some(list(tables))}). Save one as a file of its own.")
    if tables:
        return next(iter(tables.values()))
    if values and _all_are(list, values) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and _all_are(dict, values):
        if find_header([list(document)], ())[1] <= find_header([list(values[0])], ())[1] > 0:
            return [{"id": key, **record} for key, record in document.items()]
        labels = {label: None for column in values for label in column}
        return [{"": label} | {key: column.get(label) for key, column in document.items()} for label in labels]
    return [document]


def _json_values(file: File, progress: Progress) -> list[Any]:
    """Every top-level value: one for JSON, one a line for JSON Lines."""
    values: list[Any] = []
    stored = file.stored()
    with file.text(stored) as text:
        for number, line in enumerate(text, 1):
            if not line.strip():
                continue
            try:
                values.append(json.loads(line))
            except ValueError as error:
                if values:
                    raise _bad_json(file, number, line, error) from error
                return _spread_values(file, "\n" * (number - 1) + line + text.read())
            if number % 5_000 == 0:
                limits.check_shape(file.name, rows=len(values))
                progress(stored.tell() / file.size, f"Reading {file.name}")
    return values


def _spread_values(file: File, text: str) -> list[Any]:
    """Values that span lines: an indented document, or several in a row as jq prints them."""
    values, decoder, position = [], json.JSONDecoder(), 0
    next_value = re.compile(r"\S")
    while start := next_value.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except ValueError as error:
            at = getattr(error, "pos", position)
            raise _bad_json(file, text.count("\n", 0, at) + 1, text[max(at - 30, 0) : at + 30], error) from error
        values.append(value)
    return values


def _bad_json(file: File, line: int, near: str, error: ValueError) -> RarscopeError:
    return RarscopeError(
        f"{file.name}, line {line:,}: {cells.quote(near)} is not valid JSON ({getattr(error, 'msg', error)}). "
        "Correct the line, or remove it if the file was cut off there."
    )
