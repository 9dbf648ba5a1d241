"""`rarscope analyze --json`, from start to exit."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.browser import RARSCOPE
from benchmarks.speed.files import Files
from benchmarks.speed.lines import Line, within

# From a small process of its own: a child's peak memory starts at that of whoever forked it.
_MEASURE = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)"""
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def _analyze(path: Path) -> list[str]:
    return [*RARSCOPE, "analyze", str(path), "--json", "--by", "delta", "--threshold", "0.25"]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float


def in_turns(commands: Sequence[Sequence[str]], repeats: int) -> list[Usage]:
    """Each command's medians. Taking turns spreads any drift over all of them."""
    runs = [
        [subprocess.check_output([sys.executable, "-c", _MEASURE, *command]).split() for command in commands]
        for _ in range(repeats)
    ]
    medians = np.median(np.array(runs, dtype=float), axis=0) * [1, 1, _MAXRSS_BYTES]
    return [Usage(*each) for each in medians.tolist()]


def _time(work: str, ours: Usage, baseline: Usage, target: float) -> Line:
    """The target is for elapsed time. CPU time is beside it, since other work on the machine disturbs that less."""
    line = within(work, ours.seconds, baseline.seconds, target)
    return replace(line, result=f"{line.result} ({ours.cpu_seconds / baseline.cpu_seconds:.1f}× the CPU time)")


def against_read_csv(files: Files) -> Iterator[Line]:
    for kind, path in (("long text", files.with_text(300_000)), ("short text", files.with_short_text(300_000))):
        bare = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", str(path)]
        work = f"`analyze --json`, 300,000 rows, {kind} ({path.stat().st_size / 1e6:.0f} MB)"
        yield _time(work, *in_turns([_analyze(path), bare], 3), 3)


def scaling(files: Files) -> Iterator[Line]:
    large, small = in_turns([_analyze(files.without_text(rows)) for rows in (3_000_000, 300_000)], 1)
    yield _time("`analyze --json`, 3 million rows against 300,000", large, small, 13)
    yield peak_memory(large.peak_bytes, 2.5)


def many_detectors(files: Files) -> Iterator[Line]:
    for name, flags in (("analyze", []), ("analyze --json", ["--json"])):
        commands = [[*RARSCOPE, "analyze", str(files.probe_sweep(detectors)), *flags] for detectors in (800, 80)]
        many, few = in_turns(commands, 1)
        yield _time(f"`{name}`, 800 detectors against 80", many, few, 10)
        yield peak_memory(many.peak_bytes, 1)


def peak_memory(peak: float, most_gb: float) -> Line:
    return Line("Its peak memory", f"{peak / 1e9:.2f} GB", "", "", f"at most {most_gb:g} GB", peak <= most_gb * 1e9)
