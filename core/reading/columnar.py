"""Parquet files, and the Arrow files that `datasets` writes with save_to_disk."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, harnesses, names, records
from rarscope.core.reading.sheet import Part, stacked, table_of
from rarscope.core.reading.sources import File, check_shape, check_size, damaged

ARROW_MAGIC = (b"ARROW1", b"\xff\xff\xff\xff")  # An Arrow file and an Arrow stream begin with these.

_BATCH_BYTES = 2**25
_PROBE_ROWS = 16


def read_parquet(file: File, stored: IO[bytes], tick: Callable[[], None], *, leave_texts: bool) -> Part:
    """Read a Parquet file. Whole answers are left on disk if `leave_texts`."""
    parquet = _open(stored)
    header, rows = parquet.schema_arrow.names, parquet.metadata.num_rows
    check_shape(file.name, rows=rows, columns=len(header))
    if harnesses.adapter_of(dict.fromkeys(header)):
        batches = (batch.to_pylist() for batch in _batches(parquet, header))
        return records.part_of(file.name, chain.from_iterable(batches), tick)
    texts = list(filter(names.holds_texts, header)) if leave_texts else []
    table = _table(file.name, _batches(parquet, [name for name in header if name not in texts]), tick)
    if len(table) != rows:
        raise damaged(file.name, ValueError(f"it should have {rows:,} rows"))
    for name in texts:
        table = table.append_column(name, pa.array(np.arange(rows)))
    # pandas keeps evenly spaced ids in its metadata alone.
    for index in (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        match index:
            case {"name": str(name), "start": int(start), "step": int(step)} if name not in header:
                table = table.add_column(0, name, pa.array(start + step * np.arange(rows)))
    return Part(file.name, table, fetch=_Rows(file, tuple(texts), file.size) if texts else None)


def read_arrow(name: str, stored: IO[bytes], tick: Callable[[], None]) -> Part:
    # An Arrow file is a stream after eight bytes that name it.
    stored.seek(8 if stored.read(6) == b"ARROW1" else 0)
    return Part(name, _table(name, pa.ipc.open_stream(stored), tick))


def _open(stored: IO[bytes]) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(stored, page_checksum_verification=True, pre_buffer=False, buffer_size=2**20)


def _batches(parquet: Any, columns: list[str], groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
    """The stated size counts a repeated text once, so the first rows are measured as they will lie in memory."""
    for probe in parquet.iter_batches(_PROBE_ROWS, groups, columns, use_threads=False):
        rows = min(2**16, _BATCH_BYTES * len(probe) // max(probe.nbytes, 1) + 1)
        yield from parquet.iter_batches(rows, groups, columns, use_threads=False)
        return


def _table(name: str, batches: Iterable[pa.RecordBatch], tick: Callable[[], None]) -> pa.Table:
    tables, size = [pa.table({})], 0
    for batch in batches:
        tick()
        batch.validate(full=True)
        tables.append(table_of(name, batch.schema.names, map(_narrowed, batch.schema.names, batch.columns)))
        size += tables[-1].nbytes
        check_size(name, size)
    return stacked(tables)


def _narrowed(name: str, column: pa.Array) -> pa.Array:
    """Grades in one byte each, where most writers spend eight."""
    if (
        names.says(name, {"samples"})
        and cells.is_list_type(column.type)
        and pa.types.is_primitive(column.type.value_type)
    ):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_list(pa.uint8()))
    return cells.plain(column)


@dataclass(frozen=True)
class _Rows:
    """Reads some columns of a Parquet file's rows again, going no further into a row group than it must."""

    file: File
    columns: tuple[str, ...]
    size: int

    def __call__(self, places: list[int]) -> list[dict[str, Any]]:
        if self.file.size != self.size:
            raise RarscopeError(f"{self.file.name} has changed since it was opened. Open it again.")
        rows, found = np.array(places), list[dict[str, Any]]()
        with self.file.stored() as stored:
            parquet = _open(stored)
            starts = np.cumsum([0, *(parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups))])
            for group in np.unique(np.searchsorted(starts, rows, side="right") - 1).tolist():
                start = starts[group]
                for batch in _batches(parquet, list(self.columns), [group]):
                    found += batch.take(rows[(rows >= start) & (rows < start + len(batch))] - start).to_pylist()
                    start += len(batch)
                    if not ((rows >= start) & (rows < starts[group + 1])).any():
                        break
        return found
