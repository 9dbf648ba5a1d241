"""Any supported source as a sheet. A file's format is told from its content, not its name."""

import hashlib
import json
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits
from rarscope.core.reading.files import columnar
from rarscope.core.reading.files.damage import as_our_error, damaged
from rarscope.core.reading.files.delimited import read_delimited
from rarscope.core.reading.files.grid import find_header, frame_of, frame_of_rows, tidy
from rarscope.core.reading.files.json_files import read_json
from rarscope.core.reading.files.nested import flatten
from rarscope.core.reading.files.sources import File, are_shards, as_text, digest_of, locate
from rarscope.core.reading.files.stacking import stack
from rarscope.core.reading.files.totals import drop_totals
from rarscope.core.reading.harnesses import inspect_ai
from rarscope.core.reading.options import Request, Source
from rarscope.core.reading.sheet import NoSamples, Sheet

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)


def load(source: Source, request: Request) -> Sheet:
    """Return the tidy sheet of `source`. Several files become one sheet, with each row's file as a column."""
    if isinstance(source, pd.DataFrame):
        sheet = tidy(_from_dataframe(source))
        sheet.digest = _digest_of_frame(sheet.frame)
        return flatten(sheet, request.wanted)
    with as_our_error(str(getattr(source, "name", source))), ThreadPoolExecutor(1) as pool:
        name, files = locate(source)
        digest = pool.submit(digest_of, files)
        if are_shards(name, files):
            sheet = _finished(columnar.read_columnar(name, files, request), request)
        elif len(files) == 1:
            sheet = _finished(_read_file(files[0], request), request)
        else:
            sheet = stack(name, *_read_each(files, request), request.wanted)
        sheet.name, sheet.digest = name, digest.result()
        return sheet


def _finished(sheet: Sheet, request: Request) -> Sheet:
    tidy(sheet)
    if sheet.is_spreadsheet:
        drop_totals(sheet)
    return flatten(sheet, request.wanted)


def _read_each(files: list[File], request: Request) -> tuple[list[Sheet], list[str]]:
    """Return the sheets, and the names of the files that have no rows of results."""
    sheets, refusals = [], {}
    for done, file in enumerate(files):
        request.progress(done / len(files), f"Reading {file.name}")
        own = replace(request, among_others=True, progress=lambda fraction, message: None)
        try:
            with as_our_error(file.name):
                sheets.append(_finished(_read_file(file, own), own))
        except NoSamples as refusal:
            refusals[file.name] = refusal
        limits.check_shape(f"{file.name}, with the files before it,", rows=sum(len(sheet.frame) for sheet in sheets))
    if not sheets:
        raise next(iter(refusals.values()))
    # Harnesses write their totals beside their samples, which is not worth a word.
    return sheets, [name for name in refusals if not name.rpartition("/")[2].startswith("results_")]


def _read_file(file: File, request: Request) -> Sheet:
    with file.stored() as stream:
        magic = stream.read(6)
    if magic.startswith(columnar.MAGIC):
        return columnar.read_columnar(file.name, [file], request)
    if magic.startswith(b"PK\x03\x04"):
        return _read_archive(file, request)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise RarscopeError(f"{file.name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    file = as_text(file, request.encoding)
    with file.text() as text:
        start = text.read(4096).lstrip("\ufeff")
    if start.startswith("version https://git-lfs"):
        raise RarscopeError(f"{file.name} is a Git LFS pointer, not the data. Run 'git lfs pull'.")
    is_json = _JSON_START.match(start) or (start.strip() and _JSON_NAME.search(file.name))
    sheet = read_json(file, request) if is_json else read_delimited(file, request)
    sheet.encoding = file.encoding
    return sheet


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
                return inspect_ai.read_inspect(file.name, log, request)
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
    sheet = Sheet(file.name, frame_of_rows(file.name, rows[0], rows[1:]), is_spreadsheet=True)
    if rivals := [other.title for _, count, other in candidates if other is not page and count >= min(known, 2)]:
        sheet.note(
            "other_sheets",
            f"Only the sheet '{page.title}' of {file.name} was read, not {cells.some(rivals)}. "
            "To read another, save it as a file of its own.",
        )
    return sheet
