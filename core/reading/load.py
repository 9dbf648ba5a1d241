"""Step 1: from paths, uploads or a DataFrame to one `Sheet` of cells. A file's format is told from its content."""

import hashlib
import io
import json
import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.export_record import EXPORT_FORMAT
from rarscope.core.data.reading import FileRead
from rarscope.core.reading import cells, columnar, names, records, sources, spreadsheets
from rarscope.core.reading.harnesses import inspect_ai, log
from rarscope.core.reading.lists import BrokenList, lengths_of, parse_lists
from rarscope.core.reading.sheet import NoSamples, Part, Sheet, stacked, table_of
from rarscope.core.reading.sources import File
from rarscope.core.reading.spec import Progress, Source, Spec, check_source

if sys.version_info >= (3, 14):
    import zipfile
else:  # Inspect compresses its members with zstd, which the standard zipfile reads from Python 3.14.
    from backports.zstd import zipfile

LINE = "line"  # As an id, this pairs runs by the order of their rows.

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_VECTOR = r"^\[\s*[-+]?\d*\.\d+(e[-+]?\d+)?[,\s]"


def load(given: Mapping[str, Source], spec: Spec, progress: Progress) -> Sheet:
    """Return the cells of one source, or of a student's and a teacher's, with their roles not yet known.

    Args:
        given: Each source by its part in the reading, such as "source" and "teacher".
        spec: Only its encoding and the names that it mentions matter here.
        progress: Called with the fraction done and what is being done.
    """
    files, parts, notices, labels = [], [], [], []
    for done, (role, source) in enumerate(given.items()):
        check_source(role, source)
        with sources.as_our_error(str(getattr(source, "name", source))):
            report = partial(_share, progress, done, len(given))
            read, own, noticed = (
                _from_frame(source) if isinstance(source, pd.DataFrame) else _read(source, spec, report)
            )
        files.append(replace(read, role=role))
        parts += own
        notices += noticed
        labels += [done] * len(own)
    if len(files) > 1 and files[0].name == files[1].name:
        files = [replace(file, name=name) for file, name in zip(files, _apart(files[0].name, given), strict=True)]
    with sources.as_our_error(files[0].name):
        sheet = _sheet(tuple(files), parts, labels, notices)
        return log.with_k(_typed(_flattened(_tidy(sheet)), spec))


def _share(progress: Progress, done: int, of: int, fraction: float, message: str) -> None:
    progress((done + min(fraction, 1)) / of, message)


def _apart(name: str, given: Mapping[str, Source]) -> list[str]:
    """Name two runs that are both called `name`: by their paths from where they part, or else by their sides."""
    paths = [File(name, Path(run).expanduser()) for run in given.values() if isinstance(run, str | os.PathLike)]
    found = [file.name for file in sources.told_apart(paths)]
    return found if len(set(found) - {name}) == 2 else [f"{name} ({side})" for side in names.SIDES]


def _from_frame(frame: pd.DataFrame) -> tuple[FileRead, list[Part], list[Notice]]:
    name = "the DataFrame"
    is_labelled = any(frame.index.names) or not cells.is_number(frame.index.to_series())
    if is_labelled and set(frame.index.names).isdisjoint(frame.columns):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    header = ["_".join(map(str, title)) if isinstance(title, tuple) else title for title in frame.columns]
    table = table_of(name, header, (_own_column(column) for _, column in frame.items()))
    digest = hashlib.sha256(json.dumps(table.column_names).encode())
    for column in map(cells.series, table.columns):
        plain = column if cells.is_number(column) else cells.series(cells.text(column))
        digest.update(pd.util.hash_pandas_object(plain, index=False).to_numpy().tobytes())
    return FileRead("", name, digest.hexdigest()), [Part(name, table)], []


def _own_column(column: pd.Series) -> pa.Array:
    """A copy, so that the table does not change when the caller's frame does."""
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            return cells.plain(cells.arrow(column.copy()))
    return cells.array_of(column.astype(object).where(column.notna(), None).tolist())


def _read(source: Source, spec: Spec, progress: Progress) -> tuple[FileRead, list[Part], list[Notice]]:
    """Read every file of a source, and keep those that hold results."""
    name, files = sources.locate(source)  # type: ignore[arg-type]
    is_sharded = sources.are_shards(name, files)
    digest, parts, encodings, refusals = hashlib.sha256(), list[Part](), {}, {}
    for done, file in enumerate(files):
        with sources.as_our_error(file.name), file.stored() as stored:
            hashlib.file_digest(stored, lambda: digest)  # type: ignore[arg-type]
            stored.seek(0)

            def tick(done: int = done, file: File = file, stored: IO[bytes] = stored, size: int = file.size) -> None:
                progress((done + stored.tell() / max(size, 1)) / len(files), f"Reading {file.name}")

            try:
                own, encodings[file.name] = _read_file(file, stored, spec, tick)
                parts += [part for part in own if len(part.table)]
            except NoSamples as refusal:
                refusals[file.name] = refusal
    if not parts:
        empty = NoSamples(f"{name} has no rows of data. Give a file with a header and a row a question.")
        raise next(iter(refusals.values()), empty)
    worth = [_worth(tuple(part.table.column_names), frozenset(spec.names)) for part in parts]
    best, notices = max(worth), []
    kept = [part for part, each in zip(parts, worth, strict=True) if each == best]
    # Harnesses write their totals beside their samples, which is not worth a word.
    left_out = {*refusals, *(part.name for part in parts)} - {part.name for part in kept}
    if left_out := {each for each in left_out if not re.search(r"(^|/)results_", each)}:
        message = (
            f"{name}: {cells.some(sorted(left_out))} left out, as holding no results or as an export of the others."
        )
        notices.append(Notice("files_left_out", message))
    for file_name, encoding in encodings.items():
        if not (spec.encoding or encoding in (None, "utf-8", "utf-8-sig")):
            message = f"{file_name} was read as {encoding}. If its text looks garbled, name its encoding (--encoding)."
            notices.append(Notice("encoding", message))
    if is_sharded:
        if len({frozenset(part.table.column_names) for part in parts}) > 1:
            raise RarscopeError(
                f"{name}: the shards differ in their columns. Give a folder with the shards of one table."
            )
        kept = [replace(part, name=name) for part in parts]
    encoding = ", ".join(dict.fromkeys(filter(None, encodings.values())))
    return FileRead("", name, digest.hexdigest(), encoding or None), kept, notices


@lru_cache(maxsize=64)
def _worth(header: tuple[str, ...], wanted: frozenset[str]) -> tuple[bool, bool, bool]:
    """Whether a table has results, says which questions they are for, and is no export. Only the worthiest are read."""
    results = (names.says(name, names.RESULT) or (name in wanted and not names.is_id(name)) for name in header)
    keys = (names.is_id(name) or names.rank("question", name) is not None for name in header)
    return any(results), any(keys), "rarscope_selection" not in header


def _read_file(file: File, stored: IO[bytes], spec: Spec, tick: Callable[[], None]) -> tuple[list[Part], str | None]:
    """Return a file's tables, and its encoding if it is text."""
    magic, leave_texts = stored.read(23), spec.needs != "questions"
    stored.seek(0)
    if magic.startswith(b"PAR1"):
        return [columnar.read_parquet(file, stored, tick, leave_texts=leave_texts)], None
    if magic.startswith(columnar.MAGIC):
        return [columnar.read_arrow(file.name, stored, tick)], None
    if magic.startswith(b"PK\x03\x04"):
        return _read_archive(file.name, stored, spec.names, tick), None
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise RarscopeError(f"{file.name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    if magic == b"version https://git-lfs":
        raise RarscopeError(f"{file.name} is a Git LFS pointer, not the data. Run 'git lfs pull'.")
    encoding, recoded = sources.recoded(file.name, stored, spec.encoding)
    if recoded is not None:
        file, stored = File(file.name, recoded), io.BytesIO(recoded)
    start = sources.unpacked(stored).read(4096)
    stream = sources.unpacked(stored)
    if _JSON.match(start) or (start.lstrip().startswith((b"[", b"{")) and ".json" in file.name.lower()):
        return records.read_json(file, stream, spec.names, tick, leave_texts=leave_texts), encoding
    return [spreadsheets.read_csv(file.name, stream, spec.names, tick)], encoding


def _read_archive(name: str, stored: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> list[Part]:
    try:
        with zipfile.ZipFile(stored) as archive:
            sources.check_size(name, sum(member.file_size for member in archive.infolist()))
            members = set(archive.namelist())
            if "xl/workbook.xml" in members:
                return list(spreadsheets.read_workbook(name, stored, wanted, tick))
            if members & {"header.json", "_journal/start.json"}:
                return [records.part_of(name, inspect_ai.archive_rows(name, archive), tick)]
    except (RarscopeError, RecursionError):
        raise
    except Exception as error:  # Zip, zstd, XML and openpyxl each fail in many ways of their own.
        raise sources.damaged(name, error) from error
    raise RarscopeError(f"{name} is a zip archive, but not an xlsx workbook or an Inspect log. Unpack it first.")


def _sheet(files: tuple[FileRead, ...], parts: list[Part], source_of: list[int], notices: list[Notice]) -> Sheet:
    """Put the parts one under another, with columns that say where each row is from. This empties `parts`."""
    spelling: dict[str, str] = {}

    @lru_cache
    def respelled(header: tuple[str, ...]) -> list[str]:
        found = [spelling.setdefault(cells.slug(name), name) for name in header]
        return found if len(set(found)) == len(found) else list(header)

    table = stacked([part.table.rename_columns(respelled(tuple(part.table.column_names))) for part in parts])
    sources.check_shape(files[0].name, rows=len(table), columns=table.num_columns)
    about = pd.DataFrame(
        [(part.name, len(part.table), part.fetch) for part in parts], columns=["path", "rows", "fetch"]
    )
    starts = np.cumsum([0, *about["rows"]])
    totals = [start + row for part, start in zip(parts, starts, strict=False) for row in part.left_out]
    notices = [*notices, *(notice for part in parts for notice in part.notices)]
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table, parts[:]
    # One column at a time, so that the file is never in memory twice.
    frame = pd.DataFrame({name: cells.series(columns.pop(name)) for name in list(columns)}, copy=False)
    is_total = np.isin(frame.index, totals) & ~_blank_rows(frame) if totals else np.zeros(len(frame), dtype=bool)

    about["source"] = np.array([file.name for file in files])[source_of]
    about[["folder", "file"]] = about["path"].str.rpartition("/")[[0, 2]]
    within = about.groupby("source")[["path", "folder"]].nunique().max()
    added = []
    for label, count in {"file": within["path"], "folder": within["folder"], "source": len(files)}.items():
        if count > 1:
            added.append(f"source_{label}" if label in frame else label)
            frame[added[-1]] = about[label].astype("str").repeat(about["rows"]).array
    paths = about["source"].where(about.groupby("source")["path"].transform("size") == 1, about["path"])
    sheet = Sheet(
        files[0].name, frame, files, tuple(paths), starts[:-1], tuple(about["fetch"]), file_columns=tuple(added)
    )
    notices += sheet.notice("totals_row", is_total, f"{sheet.name}: a total or a note was left out")
    return replace(sheet.keep(~is_total), notices=tuple(notices))


def _blank_rows(frame: pd.DataFrame) -> Mask:
    """Return the rows that are empty or repeat the header."""
    suspects = np.arange(len(frame))
    for name, whole in frame.items():
        column = whole if len(suspects) == len(frame) else whole.iloc[suspects]
        empty = column.isna().to_numpy()
        if cells.is_text(column):
            empty = empty | column.str.strip(" \t\ufeff\u00a0").isin(["", name]).to_numpy()
        elif cells.is_list(column):
            empty = lengths_of(cells.arrow(column)) == 0
        suspects = suspects[empty]
    return np.isin(np.arange(len(frame)), suspects)


def _tidy(sheet: Sheet) -> Sheet:
    sheet = sheet.keep(~_blank_rows(sheet.frame.drop(columns=list(sheet.file_columns))))
    if sheet.frame.empty:
        raise NoSamples(f"{sheet.name} has no rows of data. Give a file with a header and a row a question.")
    version = sheet.named("rarscope_format")
    newer = "is the format of a newer rarscope. Upgrade rarscope to open this file."
    sheet.refuse(version, sheet.numbers(version) > EXPORT_FORMAT, newer)
    return sheet


def _flattened(sheet: Sheet) -> Sheet:
    """Add each field of the columns that hold objects, by its dotted path. `annotation` is our own record of a run."""
    objects = [name for name, kind in sheet.frame.dtypes.items() if kind == np.dtype(object) and name != "annotation"]
    nested = {
        path: cells.series(cells.array_of(values)).array
        for name in objects
        for path, values in records.fields(str(name), sheet.frame[name].tolist())
        if path not in sheet.frame
    }
    sources.check_shape(sheet.name, columns=len(sheet.frame.columns) + len(nested))
    frame = pd.concat([sheet.frame, pd.DataFrame(nested, sheet.frame.index)], axis=1) if nested else sheet.frame
    return replace(sheet, frame=frame, nested=frozenset(nested))


def _typed(sheet: Sheet, spec: Spec) -> Sheet:
    """Turn text that holds nothing but numbers or vectors into those. Ids and labels stay text, as written."""
    frame = sheet.frame.copy(deep=False)
    if spec.columns.get("id") == LINE and LINE not in frame:
        frame[LINE] = frame.index - sheet.starts[sheet.part_of(frame.index)] + 1
    as_text = {*map(spec.columns.get, ("id", "question", "side")), *sheet.file_columns}
    texts = frame.select_dtypes("str")
    short = [column.head(200).str[:30] for name, column in texts.items() if not names.stays_text(str(name))]
    decimal = cells.decimal_mark(cells.text(pd.concat([pd.Series([], dtype="str"), *short])))
    for name in frame.columns:
        if name in as_text or names.is_id(name):
            frame[name] = cells.series(cells.text(frame[name])).array
        elif name in texts and not names.stays_text(name):
            frame[name] = _numbers(frame[name], decimal)
    return replace(sheet, frame=frame, decimal=decimal)


def _numbers(column: pd.Series, decimal: str | None) -> pd.api.extensions.ExtensionArray | np.ndarray:
    """Return a column of text as numbers, booleans or vectors if all of it is that, and otherwise as it is."""
    if cells.matches(cells.text(column.head(cells.HEAD_ROWS).dropna().head(1)), _VECTOR).any():
        with suppress(BrokenList):
            return cells.series(parse_lists(column)).array
    if not cells.holds_numbers(column) or cells.are_labels(cells.text(column)):
        return column.array
    read = cells.read_numbers(column, decimal)
    words = set(cells.folded(cells.filled_head(column)).unique().to_pylist())
    if (read.stray | read.ambiguous).any() or words <= {"yes", "no"}:
        return column.array
    if words <= {"true", "false"} and not (np.abs(read.values - 0.5) > 0.5).any():
        return cells.series(pa.array(read.values == 1, mask=np.isnan(read.values))).array
    is_whole = ((np.abs(read.values) < 2**53) & (read.values == np.rint(read.values))).all()
    return read.values.astype(np.int64) if is_whole else read.values
