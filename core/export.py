"""Writing tables out, so that they open safely in a spreadsheet and read back the same."""

import gzip
import io
import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.writing import write_whole
from rarscope.core.learn.saved import SavedDetector
from rarscope.core.reading import Source, cells
from rarscope.core.reading.sources import files_at
from rarscope.core.reading.spreadsheets import FORMULA_START

SUFFIXES = (".csv", ".csv.gz", ".parquet", ".jsonl")

_NUMBER = r"^[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?$"


def export_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """`frame`, without its index, as a file of the format that `suffix` names."""
    frame = frame.reset_index(drop=True).rename(columns=str)
    if frame.columns.has_duplicates:
        raise RarscopeError(f"Two columns are named '{frame.columns[frame.columns.duplicated()][0]}'. Rename one.")
    match "." + suffix.lower().lstrip("."):
        case ".csv":
            return _csv(frame)
        case ".csv.gz":
            return gzip.compress(_csv(frame), compresslevel=6, mtime=0)
        case ".parquet":
            return _parquet(frame)
        case ".jsonl":
            return _json_lines(frame)
    raise RarscopeError(f"Cannot write '{suffix}'. End the file's name in one of {', '.join(SUFFIXES)}.")


def write_export(frame: pd.DataFrame, path: str | os.PathLike[str], *, inputs: Sequence[Source]) -> None:
    """Write `frame` in the format that the name of `path` ends in, never over one of `inputs`."""
    name = Path(path).name
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), None)
    if suffix is None:
        raise RarscopeError(f"Cannot tell a format from '{name}'. End the name in one of {', '.join(SUFFIXES)}.")
    write_atomically(path, export_bytes(frame, suffix), inputs=inputs)


def save_detector(detector: SavedDetector, path: str | os.PathLike[str]) -> None:
    """Write a detector as JSON, for `load_detector` and `rarscope apply`.

    Args:
        detector: One from `Analysis.to_detector`.
        path: The file to write. It is written whole, or left as it was.
    """
    if not isinstance(detector, SavedDetector):
        raise RarscopeError(f"detector is of type {type(detector).__name__}. Make one with Analysis.to_detector.")
    write_atomically(path, detector.to_json().encode(), inputs=())


def write_atomically(
    path: str | os.PathLike[str], data: bytes | Iterable[bytes], *, inputs: Sequence[Source | None]
) -> None:
    """Write all of `data` to `path` or leave it as it was. Refuses a path that is, or links to, one of `inputs`."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        _refuse_inputs(path, target, inputs)
        if target.exists() and not target.is_file():
            raise RarscopeError(f"{path} is not a regular file. Give the name of a file to write.")
        write_whole(target, [data] if isinstance(data, bytes) else data)
    except OSError as error:
        raise RarscopeError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _refuse_inputs(path: str | os.PathLike[str], target: Path, inputs: Sequence[Source | None]) -> None:
    for given in inputs:
        if isinstance(given, list | tuple):
            _refuse_inputs(path, target, given)
        if not isinstance(given, str | os.PathLike):
            continue
        source = Path(os.path.expanduser(given))
        # A new Parquet file in a folder of shards would be read as one of them.
        if source.is_dir() and target.suffix == ".parquet" and target.is_relative_to(source.resolve()):
            raise RarscopeError(f"{path} is inside the input folder {given}. Write it somewhere else.")
        files = [source, *files_at(source)]
        if target.exists() and any(file.exists() and target.samefile(file) for file in files):
            raise RarscopeError(f"Writing {path} would overwrite the input {given}. Choose another name.")


def _csv(frame: pd.DataFrame) -> bytes:
    columns = {}
    for name, column in frame.items():
        if not cells.is_number(column):
            column = cells.series(_defused(_spelled(column)))
        columns[re.sub(f"^(?={FORMULA_START})", "'", str(name))] = column
    # With CRLF as the line ending, a lone CR or LF in a cell is quoted too.
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\r\n").encode()


def _spelled(column: pd.Series) -> pa.Array:
    lists = cells.arrow(column) if cells.is_list(column) else None
    if lists is not None and pa.types.is_integer(lists.type.value_type) and not lists.flatten().null_count:
        inner = pc.binary_join(lists.cast(pa.large_list(pa.string())), ",")
        return pc.binary_join_element_wise("[", inner, "]", "")
    return cells.text(column)


def _defused(text: pa.Array) -> pa.Array:
    dangerous = cells.matches(text, f"^{FORMULA_START}") & ~cells.matches(text, _NUMBER)
    return pc.if_else(dangerous, pc.utf8_replace_slice(text, 0, 0, "'"), text) if dangerous.any() else text


def _parquet(frame: pd.DataFrame) -> bytes:
    import pyarrow.parquet as pq

    sink = io.BytesIO()
    table = pa.table({str(name): _parquet_column(column) for name, column in frame.items()})
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue()


def _parquet_column(column: pd.Series) -> pa.Array:
    """Native where Parquet can hold the values, else JSON text."""
    try:
        array = cells.arrow(column)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return cells.text(column)
    return cells.text(column) if "struct<>" in str(array.type) else array


def _json_lines(frame: pd.DataFrame) -> bytes:
    columns = [[_strict(value) for value in column.tolist()] for _, column in frame.items()]
    lines = (
        json.dumps(dict(zip(frame.columns, row, strict=True)), ensure_ascii=False, allow_nan=False, default=str) + "\n"
        for row in zip(*columns, strict=True)
    )
    return "".join(lines).encode(errors="backslashreplace")


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: the first is null, the second is text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [item if type(item) is int else _strict(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return None if pd.isna(value) else value
