"""Reading alone: a folder of small files, and a file that holds every answer in full."""

import json
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.browser import RARSCOPE
from benchmarks.speed.files import Files, with_scores
from benchmarks.speed.lines import Line, within
from benchmarks.speed.whole_process import in_turns, peak_memory
from rarscope.core import read_table

_ROWS, _SAMPLES = 30_000, 32
_ANSWER = "If the heron is “quiet”, then it chases the otter. " * 23  # With 64 a row, these make 2.4 GB.
_BLOCK_ROWS = 1_000


def many_files(files: Files) -> Iterator[Line]:
    folder, frame = files.folder / "small-files", with_scores(30_000, remeasure="none")
    folder.mkdir(parents=True, exist_ok=True)
    for number, part in frame.groupby(frame.index // 30):
        part.to_csv(folder / f"subject_{number}.csv", index=False)
    works = (lambda: read_table(folder), lambda: list(map(pd.read_csv, folder.iterdir())))
    ours, bare = (min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3)) for work in works)
    yield within("A folder of 1,000 small files against a loop of `read_csv`, in CPU time", ours, bare, 3)


def whole_answers(files: Files) -> Iterator[Line]:
    for suffix, kind in ((".jsonl", "JSON Lines"), (".parquet", "Parquet")):
        paths = [_with_answers(files.folder / f"answers-{rows}{suffix}", rows) for rows in (_ROWS, _ROWS // 4)]
        whole, quarter = in_turns([[*RARSCOPE, "analyze", str(path), "--json"] for path in paths], 1)
        work = f"`analyze --json`, 64 answers a row as {kind} ({paths[0].stat().st_size / 1e9:.1f} GB)"
        yield within(f"{work} against a quarter of it, in CPU time", whole.cpu_seconds, quarter.cpu_seconds, 4)
        yield peak_memory(whole.peak_bytes, 1.2)
        for path in paths:
            path.unlink()


def _with_answers(path: Path, rows: int) -> Path:
    """Write a file as `annotate --keep-texts` does, with no gate. Parquet is left uncompressed, to be as large."""
    frame = pa.Table.from_pandas(with_scores(rows, gate=1, remeasure="none"), preserve_index=False)

    def blocks() -> Iterator[pa.RecordBatch]:
        for block in frame.to_batches(_BLOCK_ROWS):
            texts = pa.array([f"{key} {sample} {_ANSWER}" for sample in range(_SAMPLES)] for key in block["id"])
            yield block.append_column("student_texts", texts).append_column("teacher_texts", texts)

    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, next(blocks()).schema, compression="none") as writer:
            for block in blocks():
                writer.write_batch(block)
    else:
        with path.open("w", encoding="utf-8") as file:
            for block in blocks():
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in block.to_pylist())
    return path
