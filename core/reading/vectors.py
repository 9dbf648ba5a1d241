"""Finding vectors: in a column of lists, in numbered columns, or in a .npz or Parquet file that is joined by id."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from rarscope.core.data.cache import memoized
from rarscope.core.data.detector import Origin
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.names import matching
from rarscope.core.data.reading import FileRead
from rarscope.core.data.table import Table
from rarscope.core.data.vectors import MOST_LAYERS, Rows, Vectors, numbered
from rarscope.core.reading import cells
from rarscope.core.reading.joins import places_in
from rarscope.core.reading.names import pick
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.sources import File, damaged, digest_of, locate
from rarscope.core.reading.spec import Source

# A list of numbers, or of such lists, as JSON, NumPy or PyTorch prints it.
_WRITTEN = re.compile(r"\s*(?:[\w.]+\()?(\[[-+\d\s\[\],.einfaENIty]*\])(?:.*\))?\s*", re.DOTALL)
_OF_NUMBERS = re.compile(r"list<\w+: (halffloat|float|double|u?int\d+)\b")  # This is how Arrow names such a type.
_GLIMPSE_ROWS = 20
_BATCH_ROWS = 256


@memoized()
def vectors_of(table: Table) -> dict[str, Vectors]:
    """All of a table's vectors, by name."""
    return vectors_in(table.frame.drop(columns=list(table.roles.values()), errors="ignore")) | dict(table._vectors)


def with_vector_origins(table: Table, origins: Mapping[str, Origin]) -> Table:
    """The table with the origins declared of the vectors that these names or patterns match."""
    found = {name: each for name, each in vectors_of(table).items() if not each.are_scores}
    changed = {
        name: replace(found[name], origin=origin)
        for pattern, origin in origins.items()
        for name in pick(found, matching(pattern, found))
    }
    return replace(table, _vectors={**table._vectors, **changed})


def with_vectors(table: Table, source: Source) -> Table:
    """Return the table with a file's vectors, joined by id. Only the ids are read for now, and pickles never."""
    if isinstance(source, pd.DataFrame) or len((located := locate(source, "vectors"))[1]) > 1:
        raise RarscopeError("Give the vectors as one .npz or Parquet file.")
    name, (file,) = located
    with _readable(name), file.stored() as stored:
        ids, arrays = (_npz if stored.read(2) == b"PK" else _parquet)(file, [table.roles.get("id"), "id"])
    if not arrays:
        raise RarscopeError(f"{name} holds no vectors. It needs an array of (questions, width), or a column of lists.")
    ours, roles = Sheet(table.name, table.frame), pick(table.roles, ["id"])
    place, _ = places_in(ours, roles, Sheet(name, pd.DataFrame({"id": ids, "row": ids.index})), {"id": "id"})
    ours.refuse(roles["id"], ours.keys(roles).duplicated(), "appears twice. Keep one row an id to join on it.")
    found = _with_families({key: Vectors({0: rows}, place) for key, rows in arrays.items()})
    files = (*table.reading.files, FileRead("vectors", name, digest_of([file])))
    return replace(table, _vectors=found, reading=replace(table.reading, files=files))


def vectors_in(frame: pd.DataFrame) -> dict[str, Vectors]:
    """A vector for each column of lists of numbers, and for each family of numbered columns, such as `emb_*`."""
    place, found = np.arange(len(frame)), {}
    for name, column in frame.items():
        if widths := _first_widths(column):
            rows = partial(_rows_of_column, str(name), column)
            found[str(name)] = Vectors({0: rows}, place, min(widths) * (len(widths) == 1), (str(name),))
    found = _with_families(found)
    for name, members in numbered(map(str, frame.select_dtypes("number").columns)).items():
        columns = tuple(members.values())
        rows = partial(_side_by_side, frame[list(columns)])
        found[name] = Vectors({0: rows}, place, len(columns), columns, are_scores=len(columns) <= MOST_LAYERS)
    return found


def _with_families(single: Mapping[str, Vectors]) -> dict[str, Vectors]:
    """Numbered vectors, such as `layer_0` to `layer_31`, become the layers of one."""
    found = dict(single)
    for name, members in numbered(single).items():
        first = single[members[min(members)]]
        parts = {number: found.pop(member).parts[0] for number, member in members.items()}
        found[name] = replace(first, parts=parts, columns=first.columns and tuple(members.values()))
    return found


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise damaged(name, error) from error
    except (
        ValueError,
        OSError,
        pa.ArrowException,
    ) as error:  # Our own refusals gain the file's name too.
        raise RarscopeError(f"Cannot read {name} as vectors in a .npz or Parquet file. {error}") from error


def _npz(file: File, id_names: list[str | None]) -> tuple[pd.Series, dict[str, Rows]]:
    with file.stored() as stored, np.load(stored, allow_pickle=False) as archive:
        headers = {key: _header(archive.zip.open(f"{key}.npy")) for key in archive.files}
        key = _id_among(headers, id_names)
        if headers[key][2].hasobject:
            raise RarscopeError(
                "Its ids are pickled, and opening a pickle can run code. Save them as np.array(ids, dtype=str)."
            )
        ids = archive[key].ravel()
    arrays: dict[str, Rows] = {}
    for key, (shape, _, dtype) in headers.items():
        if len(shape) > 1 or dtype.hasobject:
            if len(shape) not in (2, 3) or shape[0] != len(ids) or dtype.kind not in "fiub":
                raise RarscopeError(
                    f"'{key}' has the shape {shape} and the type {dtype}. For {len(ids):,} ids it must "
                    f"hold plain numbers, as ({len(ids)}, width) or ({len(ids)}, layers, width)."
                )
            arrays[key] = partial(_rows_of_npz, file, key)
    return pd.Series(ids.astype(str)), arrays


def _header(stream: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An array's shape, whether it is stored by columns, and its type."""
    return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)


def _rows_of_npz(file: File, key: str) -> Iterator[NDArray[Any]]:
    """NumPy would load all the layers at once, so the rows are taken from the archive one by one."""
    with _readable(file.name), file.stored() as stored, zipfile.ZipFile(stored).open(f"{key}.npy") as stream:
        shape, by_columns, dtype = _header(stream)
        if by_columns:
            yield from map(np.atleast_2d, np.frombuffer(stream.read(), dtype).reshape(shape, order="F"))
            return
        for _ in range(shape[0]):
            row = np.frombuffer(stream.read(math.prod(shape[1:]) * dtype.itemsize), dtype)
            yield np.atleast_2d(row.reshape(shape[1:]))


def _parquet(file: File, id_names: list[str | None]) -> tuple[pd.Series, dict[str, Rows]]:
    import pyarrow.parquet as pq

    with file.stored() as stored:
        parquet = pq.ParquetFile(stored)
        key = _id_among(parquet.schema_arrow.names, id_names)
        lists = (each.name for each in parquet.schema_arrow if _OF_NUMBERS.search(str(each.type)))
        return cells.series(parquet.read([key])[0]), {name: partial(_rows_of_parquet, file, name) for name in lists}


def _rows_of_parquet(file: File, name: str) -> Iterator[NDArray[Any]]:
    import pyarrow.parquet as pq

    with _readable(file.name), file.stored() as stored:
        parquet = pq.ParquetFile(stored, buffer_size=2**20, pre_buffer=False)
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=[name]):
            yield from map(_vector, batch[0].to_numpy(zero_copy_only=False))


def _id_among(names: Iterable[str], wanted: list[str | None]) -> str:
    if not (found := sorted(set(names) & set(filter(None, wanted)), key=wanted.index)):
        raise RarscopeError(f"It has no 'id' to join on. It holds {cells.some(list(names), 10)}.")
    return found[0]


def _first_widths(column: pd.Series) -> set[int]:
    """The sizes of a column's first vectors. There are none if it holds anything else."""
    first = column.dropna().head(_GLIMPSE_ROWS)
    if _OF_NUMBERS.search(str(column.dtype)):
        return set(first.list.len())
    if not (cells.is_text(column) and all(map(_WRITTEN.fullmatch, first))):
        return set()
    return set(first.str.count(r"[^\s,\[\]]+")) - {0}


def _rows_of_column(name: str, column: pd.Series) -> Iterator[NDArray[Any]]:
    for row, cell in enumerate(cells.arrow(column).to_numpy(zero_copy_only=False)):
        try:
            yield _vector(cell)
        except ValueError as error:
            raise RarscopeError(
                f"'{name}', row {row + 1:,}: {cells.quote(cell)} is not a whole vector. If it was shortened with '...' "
                "when it was saved, save it again with .tolist(), or as Parquet."
            ) from error


def _vector(cell: Any) -> NDArray[Any]:
    """One cell as an array of (layers, width)."""
    if isinstance(cell, str):
        inside = re.findall(r"\[([^\[\]]*)\]", cell)
        return np.array([each.replace(",", " ").split() for each in inside], np.float64)
    if cell is None:
        return np.empty(0)
    return np.atleast_2d(np.array(cell.tolist()) if cell.dtype == object else cell)


def _side_by_side(columns: pd.DataFrame) -> Iterator[NDArray[Any]]:
    return iter(columns.to_numpy(np.float64, na_value=np.nan)[:, None])
