"""Many conditions against few: the pairs grow with the square of their number, and the time must not."""

import statistics
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.files import Files
from benchmarks.speed.lines import Line, within
from rarscope.core import compare, simulate

QUESTIONS = 30_000


def _read_and_compare(path: Path) -> None:
    compare(path).to_dict()


def many_conditions(files: Files) -> Iterator[Line]:
    seconds = {}
    for conditions in (4, 40):
        path = files.folder / f"conditions-{conditions}.csv"
        simulate(rows=QUESTIONS, k=8, conditions=conditions).to_csv(path, index=False)
        runs = timeit.repeat(partial(_read_and_compare, path), timer=time.process_time, number=1, repeat=3)
        seconds[conditions] = statistics.median(runs)
    yield within(f"Read and compare 40 conditions × {QUESTIONS:,} questions, against 4", seconds[40], seconds[4], 12)
