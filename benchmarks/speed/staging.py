"""Choosing a round of staged sampling, against analysing the same file."""

import statistics
import timeit
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.browser import RARSCOPE
from benchmarks.speed.files import Files
from benchmarks.speed.lines import Line, within
from benchmarks.speed.whole_process import in_turns
from benchmarks.study.staging import staged_run
from rarscope.core import analyze
from rarscope.core.simulation import draw_questions

ROWS, KEEP, GENERATIONS = 30_000, 2_600, 800_000


def next_round(files: Files) -> Iterator[Line]:
    """The file is at the end of a run, where rounds are slowest to choose. No text or score slows `analyze`."""
    rng = np.random.default_rng(0)
    table = staged_run(rng, draw_questions(rng, ROWS, "card", 1), KEEP, GENERATIONS).analysis.table
    first, whole = table.original.counts, table.selection.counts
    frame = pd.DataFrame({"id": np.arange(ROWS), "k_original": first.student_k, "k_selection": whole.student_k})
    for side in ("student", "teacher"):
        rows = zip(getattr(first, side), first.student_k, getattr(whole, side), whole.student_k, strict=True)
        frame[f"{side}_samples"] = [_grades(rng, a, k) + _grades(rng, b - a, n - k) for a, k, b, n in rows]
    path, more = files.folder / "staged.csv", GENERATIONS + GENERATIONS // 10
    frame.to_csv(path, index=False)
    choose = ["next", str(path), f"--keep={KEEP}", f"--generations={more}", "-o", str(files.folder / "next.csv")]
    ours, baseline = in_turns([[*RARSCOPE, *choose], [*RARSCOPE, "analyze", str(path)]], 3)
    yield within(f"`next` against `analyze`, {ROWS:,} staged rows", ours.seconds, baseline.seconds, 2)
    works = lambda: analyze(path).next_round(KEEP, generations=more), lambda: analyze(path).to_dict()
    times = (statistics.median(timeit.repeat(work, number=1, repeat=5)) for work in works)
    yield within("The same in Python, without starting up", *times, 2)


def _grades(rng: np.random.Generator, correct: int, k: int) -> list[int]:
    return (rng.permutation(k) < correct).astype(int).tolist()
