"""Step 1: from paths, uploads or a DataFrame to one `Sheet` of cells. A file's format is told from its content."""

import hashlib
import io
import json
import os
import re
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, filterfalse
from operator import attrgetter
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.export_record import EXPORT_FORMAT
from rarscope.core.data.lists import Lists
from rarscope.core.data.reading import FileRead
from rarscope.core.data.vectors import numbered
from rarscope.core.reading import cells, columnar, names, records, sources, spreadsheets
from rarscope.core.reading.harnesses import inspect_ai, log
from rarscope.core.reading.lists import BrokenList, lengths_of, parse_lists
from rarscope.core.reading.runs import is_binary
from rarscope.core.reading.sheet import NoSamples, Part, Sheet, no_rows, notice_if, stacked, table_of
from rarscope.core.reading.sources import File
from rarscope.core.reading.spec import Progress, Source, Spec

LINE = "line"  # As an id, this pairs runs by the order of their rows.

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_HARNESS_TOTALS = re.compile(r"(^|/)results_")
_NOT_DATA = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as plain .xlsx or CSV.",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run 'git lfs pull'.",
}
_LARGEST_FAMILY = 128  # More numbered columns than this are features, and not samples.
_VECTOR = r"^\[\s*[-+]?\d*\.\d+(e[-+]?\d+)?[,\s]"

# Our frames keep each column in a block of its own, so that a file is never in memory twice. pandas would advise our
# users against that whenever we add a column to a wide one. The filter applies to this package's own calls alone.
warnings.filterwarnings("ignore", "DataFrame is highly fragmented", module=r"rarscope\.")


def load(given: Mapping[str, Source], spec: Spec, progress: Progress) -> Sheet:
    """Return the cells of one source, or of a student's and a teacher's, with their roles not yet known.

    Args:
        given: Each source by its part in the reading, such as "source" and "teacher".
        spec: Only its encoding and the names that it mentions matter here.
        progress: Called with the fraction done and what is being done.
    """
    files, parts, notices, source_of = [], [], [], []
    for done, (role, source) in enumerate(given.items()):
        report = partial(_report_step, progress, done, len(given))
        with sources.as_our_error(str(getattr(source, "name", source))):
            read, own, noticed = (
                _from_frame(source) if isinstance(source, pd.DataFrame) else _read(role, source, spec, report)
            )
        files.append(replace(read, role=role))
        source_of += [done] * len(own)
        notices += noticed
        parts += own
        del own  # `_sheet` frees each column as it goes, which takes the only reference.
    if len(files) > 1 and files[0].name == files[1].name:
        student, teacher = _told_apart(files[0].name, given)
        files = [replace(files[0], name=student), replace(files[1], name=teacher)]
    with sources.as_our_error(files[0].name):
        sheet = _with_families(_typed(_flattened(_sheet(tuple(files), parts, source_of, notices)), spec))
    pa.default_memory_pool().release_unused()
    return log.with_k(sheet) if "(log averages)" in sheet.frame else sheet


def _report_step(progress: Progress, done: int, of: int, fraction: float, message: str) -> None:
    """Report a fraction of one step, after `done` whole ones, as a fraction of all the steps."""
    progress((done + min(fraction, 1)) / of, message)


def _told_apart(name: str, given: Mapping[str, Source]) -> list[str]:
    """Name two runs that are both called `name`: by their paths from where they part, or else by their sides."""
    paths = [File(name, Path(run).expanduser()) for run in given.values() if isinstance(run, str | os.PathLike)]
    found = [file.name for file in sources.told_apart(paths)]
    return found if len(set(found) - {name}) == 2 else [f"{name} (student)", f"{name} (teacher)"]


def _from_frame(frame: pd.DataFrame) -> tuple[FileRead, list[Part], list[Notice]]:
    name = "the DataFrame"
    is_labelled = any(frame.index.names) or not cells.is_number(frame.index.to_series())
    if is_labelled and set(frame.index.names).isdisjoint(frame.columns):
        frame = frame.reset_index(names=list(map(cells.spell_or_blank, frame.index.names)), allow_duplicates=True)
    header = ["_".join(map(str, np.ravel(title))) for title in frame.columns]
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


def _read(role: str, source: Source, spec: Spec, progress: Progress) -> tuple[FileRead, list[Part], list[Notice]]:
    """Read every file of a source, and keep those that hold results."""
    name, files = sources.locate(source, role)
    is_sharded = sources.are_shards(name, files)
    digest, parts, encodings, refusals = hashlib.sha256(), list[Part](), dict[str, str](), {}
    for done, file in enumerate(files):
        with sources.as_our_error(file.name), file.stored() as stored:
            sources.add_to(digest, stored)
            tick = partial(_tick, partial(_report_step, progress, done, len(files)), file, stored)
            try:
                own, encoding = _read_file(file, stored, spec, tick)
            except NoSamples as refusal:
                refusals[file.name] = refusal
                continue
        parts += filter(lambda part: len(part.table), own)
        encodings.setdefault(encoding, file.name)
    if not parts:
        raise next(iter(refusals.values()), no_rows(name))
    shortcomings = {part: _shortcomings(tuple(part.table.column_names), frozenset(spec.names)) for part in parts}
    kept, named = names.likeliest(shortcomings), attrgetter("name")
    # Harnesses write their totals beside their samples, which is not worth a word.
    left_out = sorted(filterfalse(_HARNESS_TOTALS.search, {*refusals, *map(named, parts)} - set(map(named, kept))))
    message = f"{name}: {cells.some(left_out)} left out, as holding no results or as an export of the others."
    notices = notice_if(left_out, "files_left_out", message)
    for encoding, first in names.omit(encodings, ("", "utf-8", "utf-8-sig", spec.encoding)).items():
        message = f"{first} was read as {encoding}. If its text looks garbled, name its encoding (--encoding)."
        notices.append(Notice("encoding", message))
    if is_sharded:
        if len({frozenset(part.table.column_names) for part in parts}) > 1:
            raise RarscopeError(f"{name}: the shards differ in their columns. Give a folder with those of one table.")
        kept = list(map(partial(replace, name=name), parts))
    return FileRead("", name, digest.hexdigest(), ", ".join(filter(None, encodings)) or None), kept, notices


def _tick(progress: Progress, file: File, stored: IO[bytes]) -> None:
    progress(stored.tell() / max(file.size, 1), f"Reading {file.name}")


@lru_cache(maxsize=64)
def _shortcomings(header: tuple[str, ...], wanted: frozenset[str]) -> tuple[bool, bool, bool]:
    """Whether a table lacks results, lacks their questions, and is an export. Only a source's best tables are read."""
    has_results = names.says(" ".join(header), names.RESULT) or not all(map(names.is_id, wanted & set(header)))
    return not has_results, not any(map(names.is_key, header)), "rarscope_selection" in header


def _read_file(file: File, stored: IO[bytes], spec: Spec, tick: Callable[[], None]) -> tuple[list[Part], str]:
    """Return a file's tables, and its encoding if it is text."""
    magic, leave_texts = stored.read(23), spec.needs != "questions"
    stored.seek(0)
    if magic.startswith(b"PAR1"):
        return [columnar.read_parquet(file, stored, tick, leave_texts=leave_texts)], ""
    if magic.startswith(columnar.ARROW_MAGIC):
        return [columnar.read_arrow(file.name, stored, tick)], ""
    if magic.startswith(b"PK\x03\x04"):
        return _read_archive(file.name, stored, spec.names, tick), ""
    for known in filter(magic.startswith, _NOT_DATA):
        raise RarscopeError(f"{file.name} {_NOT_DATA[known]}")
    encoding, recoded = sources.recoded(file.name, stored, spec.encoding)
    if recoded is not None:
        file, stored = File(file.name, recoded), io.BytesIO(recoded)
    start, stream = sources.unpacked(stored).read(4096), sources.unpacked(stored)
    if _JSON.match(start) or (re.search(rb"(?m)^\s*[\[{]", start) and ".json" in file.name.lower()):
        return records.read_json(file, stream, spec.names, tick, leave_texts=leave_texts), encoding
    return [spreadsheets.read_csv(file.name, stream, spec.names, tick)], encoding


def _read_archive(name: str, stored: IO[bytes], wanted: Collection[str], tick: Callable[[], None]) -> list[Part]:
    try:
        with sources.archive_of(name, stored) as archive:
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
        """Spell each column as the first part that has it does, unless two columns would then have one name."""
        found = [spelling.setdefault(cells.slug(name), name) for name in header]
        return found if len(set(found)) == len(found) else list(header)

    pa.default_memory_pool().release_unused()  # Arrow would keep the blocks that it parsed.
    table = stacked([part.table.rename_columns(respelled(tuple(part.table.column_names))) for part in parts])
    sources.check_shape(files[0].name, rows=len(table), columns=table.num_columns)
    paths, rows, fetchers = zip(*((part.name, len(part.table), part.fetch) for part in parts), strict=True)
    starts = np.cumsum([0, *rows])
    totals = np.concatenate(list(map(np.add, starts, map(attrgetter("left_out"), parts))))
    notices = [*notices, *chain.from_iterable(map(attrgetter("notices"), parts))]
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table, parts[:]
    # One column at a time, so that the file is never in memory twice.
    frame = pd.DataFrame({name: _column(columns.pop(name)) for name in list(columns)}, copy=False)
    is_blank, is_total = _blank_rows(frame), frame.index.isin(totals)

    origins, titles = _origins([files[at].name for at in source_of], paths)
    origins = origins.rename(columns=lambda label: f"source_{label}" if label in frame else label)
    frame[origins.columns] = origins.iloc[np.repeat(origins.index, rows)].set_axis(frame.index)
    sheet = Sheet(files[0].name, frame, files, titles, starts[:-1], fetchers, file_columns=tuple(origins.columns))
    notices += sheet.notice("totals_row", is_total & ~is_blank, f"{sheet.name}: a total or a note was left out")
    sheet = replace(sheet.keep(~is_total & ~is_blank), notices=tuple(notices))
    if sheet.frame.empty:
        raise no_rows(sheet.name)
    version = sheet.named("rarscope_format")
    newer = "is the format of a newer rarscope. Upgrade rarscope to open this file."
    sheet.refuse(version, sheet.numbers(version) > EXPORT_FORMAT, newer)
    return sheet


def _column(chunks: pa.ChunkedArray) -> pd.Series:
    """Lists of grades are joined into one piece, which later steps can read without making a copy."""
    return cells.series(chunks.combine_chunks() if chunks.type == pa.large_list(pa.uint8()) else chunks)


def _origins(source_names: Sequence[str], paths: Sequence[str]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return each part's file, folder and source, where those tell some parts apart, and what to call each part."""
    path, source = pd.Series(paths, dtype="str"), pd.Series(source_names, dtype="str")
    folder, _, file = path.str.rpartition("/").T.to_numpy()
    top, _, below = pd.Series(folder).str.partition("/").T.to_numpy()
    origins = pd.DataFrame({"file": file, "folder": folder, "subfolder": below, "top_folder": top, "source": source})
    counts = origins.assign(file=path).groupby("source").nunique()
    # In a tree such as MODEL/DATASET/FILE, each level may say something of its own.
    has_levels = ((counts["top_folder"] > 1) & (counts["top_folder"] < counts["folder"])).any()
    tell_apart = [counts["file"].max() > 1, counts["folder"].max() > 1, has_levels, has_levels, len(counts) > 1]
    # A source's only table goes by its name.
    return origins.loc[:, tell_apart], tuple(path.where(source.duplicated(False), source))


def _blank_rows(frame: pd.DataFrame) -> Mask:
    """Return the rows that are empty or repeat the header."""
    blank = np.ones(len(frame), dtype=bool)
    for name in frame.columns:
        if not blank.any():
            break
        column = frame[name][blank]
        empty = column.isna().to_numpy()
        if cells.is_text(column):
            empty = empty | column.str.strip(" \t\ufeff\u00a0").isin(["", name]).to_numpy()
        elif cells.is_list(column):
            empty = lengths_of(cells.arrow(column)) == 0
        blank[blank] = empty
    return blank


def _flattened(sheet: Sheet) -> Sheet:
    """Add each field of the columns that hold objects, by its dotted path. `annotation` is our own record of a run."""
    objects = sheet.frame.columns[(sheet.frame.dtypes == "object").to_numpy()].drop("annotation", errors="ignore")
    nested = {
        path: cells.series(cells.array_of(values)).array
        for name in objects
        for path, values in records.fields(str(name), sheet.frame[name].tolist())
        if path not in sheet.frame
    }
    sources.check_shape(sheet.name, columns=len(sheet.frame.columns) + len(nested))
    frame = pd.concat([sheet.frame, pd.DataFrame(nested, sheet.frame.index)], axis=1)
    return replace(sheet, frame=frame, nested=frozenset(nested))


def _typed(sheet: Sheet, spec: Spec) -> Sheet:
    """Turn text that holds nothing but numbers or vectors into those. Ids and labels stay text, as written."""
    frame = sheet.frame.copy(deep=False)
    if spec.columns.get("id") == LINE and LINE not in frame:
        frame[LINE] = frame.index - sheet.starts[sheet.part_of(frame.index)] + 1
    given = map(partial(names.column_meant, frame.columns), names.pick(spec.roles, ("id", "question", "side")).values())
    labels = frame.columns.intersection([*given, *sheet.file_columns, *filter(names.is_id, sheet.columns)])
    for name in labels:
        frame[name] = cells.series(cells.text(frame[name])).array
    others = list(filterfalse(names.stays_text, frame.select_dtypes("str").columns.difference(labels)))
    heads = [pc.utf8_slice_codeunits(cells.text(frame[name].iloc[:200]), 0, 30) for name in others]
    decimal = cells.decimal_mark(pa.chunked_array(heads, pa.large_string()).combine_chunks())
    for name in others:
        frame[name] = _numbers(frame[name], decimal)
    return replace(sheet, frame=frame, decimal=decimal)


def _with_families(sheet: Sheet) -> Sheet:
    """Add a column of lists for each family of numbered columns of right and wrong, which may be samples."""
    lists, families = {}, {}
    for pattern, by_number in numbered(sheet.frame.select_dtypes(["number", "bool"]).columns, fewest=3).items():
        members = list(by_number.values())
        # Samples are numbered from 0 or 1 without gaps, where versions of a model and the k of pass@k mostly are not.
        if (
            min(by_number) <= 1
            and max(by_number) - min(by_number) < len(members) <= _LARGEST_FAMILY
            and "@" not in pattern
            and all(map(is_binary, map(sheet.glance, members)))
        ):
            grades, name = sheet.frame[members].to_numpy(np.float32, na_value=np.nan), f"{members[0]}..{members[-1]}"
            known = ~np.isnan(grades)
            lists[name], families[name] = cells.series(Lists.of(grades[known], known.sum(1)).to_arrow()).array, members
    return replace(sheet, frame=sheet.frame.assign(**lists), nested=sheet.nested.union(lists), families=families)


def _numbers(column: pd.Series, decimal: str | None) -> pd.api.extensions.ExtensionArray | np.ndarray:
    """Return a column of text as numbers, booleans or vectors if all of it is that, and otherwise as it is."""
    head = cells.filled_head(column)
    if re.match(_VECTOR, next(iter(head), "")):
        with suppress(BrokenList):
            return cells.series(parse_lists(column)).array
    if not cells.holds_numbers(head) or cells.are_labels(cells.text(column)):
        return column.array
    read, words = cells.read_numbers(column, decimal), set(cells.folded(head).unique().to_pylist())
    if (read.stray | read.ambiguous).any() or words <= {"yes", "no"}:
        return column.array
    if words <= {"true", "false"} and not (np.abs(read.values - 0.5) > 0.5).any():
        return cells.series(pa.array(read.values == 1, mask=np.isnan(read.values))).array
    is_whole = ((np.abs(read.values) < 2**53) & (read.values == np.rint(read.values))).all()
    return read.values.astype(np.int64) if is_whole else read.values
