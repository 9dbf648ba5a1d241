"""Parquet files, and the Arrow files that `datasets` writes with save_to_disk."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.files.damage import as_our_error, damaged
from rarscope.core.reading.files.grid import frame_of
from rarscope.core.reading.files.sources import File
from rarscope.core.reading.harnesses import lighteval
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import Sheet

MAGIC = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")  # Parquet, an Arrow file and an Arrow stream

_BATCH_ROWS = 65_536
_BATCH_BYTES = 2**26
_PROBE_ROWS = 16


def read_columnar(name: str, files: list[File], request: Request) -> Sheet:
    """Read one file, or the shards of one table."""
    tables: list[pa.Table] = []
    size = rows = 0
    for done, file in enumerate(files):
        native = pa.BufferReader(file.content) if isinstance(file.content, bytes) else pa.OSFile(str(file.content))
        with as_our_error(file.name), native:
            for batch, fraction in _batches(file.name, native):
                request.progress((done + fraction) / len(files), f"Reading {file.name}")
                batch.validate(full=True)
                header = batch.schema.names
                if tables and (different := set(tables[0].column_names) ^ set(header)):
                    raise RarscopeError(
                        f"{name}: the shards {files[0].name} and {file.name} differ in the columns "
                        f"{cells.some(sorted(different))}. Give a folder with the shards of one table."
                    )
                tables.append(pa.table(list(map(_narrowed, header, batch.columns)), header))
                size, rows = size + tables[-1].nbytes, rows + len(batch)
                limits.check_size(name, size, unpacked=True)
                limits.check_shape(name, rows=rows, columns=len(header))
    if not rows:
        return Sheet(name, pd.DataFrame())
    table = pa.concat_tables(tables, promote_options="permissive")
    if lighteval.is_lighteval(table):
        return lighteval.read_lighteval(name, table, request)
    header, columns = table.column_names, table.columns
    del table, tables
    return Sheet(name, frame_of(name, header, cells.release(columns)))


def _batches(name: str, native: pa.NativeFile) -> Iterator[tuple[pa.RecordBatch, float]]:
    """Yield each batch of rows with the share of the file that came before it."""
    start = native.read(6)
    native.seek(0)
    if start.startswith(b"PAR1"):
        yield from _parquet_batches(name, native)
    elif start == b"ARROW1":
        reader = pa.ipc.open_file(native)
        count = reader.num_record_batches
        yield from ((reader.get_batch(place), place / count) for place in range(count))
    else:
        yield from ((batch, native.tell() / native.size()) for batch in pa.ipc.open_stream(native))


def _parquet_batches(name: str, native: pa.NativeFile) -> Iterator[tuple[pa.RecordBatch, float]]:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(native, page_checksum_verification=True)
    about = parquet.metadata
    stated_size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_size(name, stated_size, unpacked=True)
    limits.check_shape(name, rows=about.num_rows, columns=len(parquet.schema_arrow))
    # The stated size counts a repeated text once, so the first rows are measured as they will lie in memory.
    probe = next(parquet.iter_batches(_PROBE_ROWS), None)
    row_bytes = max(probe.nbytes / len(probe), 1) if probe else 1
    batch_rows = int(min(_BATCH_ROWS, _BATCH_BYTES // row_bytes + 1))
    if row_bytes * about.num_rows > limits.MAX_BYTES:
        size = 0
        for batch in parquet.iter_batches(batch_rows):  # counted and let go, so that refusing takes no memory
            size += batch.nbytes
            limits.check_size(name, size, unpacked=True)
    rows = 0
    for batch in parquet.iter_batches(batch_rows):
        yield batch, rows / about.num_rows
        rows += len(batch)
    if rows != about.num_rows:
        raise damaged(name, ValueError(f"it should have {about.num_rows:,} rows"))


def _narrowed(name: str, column: pa.Array) -> pa.Array:
    """Grades in one byte each, where most writers spend eight."""
    if names.names_samples(name) and cells.is_list_type(column.type) and pa.types.is_primitive(column.type.value_type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_list(pa.uint8()))
    return column
