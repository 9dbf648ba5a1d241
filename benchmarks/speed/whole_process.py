"""`rarscope analyze --json`, from start to exit."""

import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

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


def in_turns(commands: Sequence[Sequence[str]], repeats: int) -> list[tuple[float, float]]:
    """Each command's median seconds and highest peak bytes. Taking turns spreads any drift over all of them."""
    runs = [
        [subprocess.check_output([sys.executable, "-c", _MEASURE, *command]).split() for command in commands]
        for _ in range(repeats)
    ]
    return [
        (statistics.median(float(seconds) for seconds, _ in own), max(int(peak) for _, peak in own) * _MAXRSS_BYTES)
        for own in zip(*runs, strict=True)
    ]


def against_read_csv(files: Files) -> Iterator[Line]:
    for kind, path in (("long text", files.with_text(300_000)), ("short text", files.with_short_text(300_000))):
        bare = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", str(path)]
        (ours, _), (baseline, _) = in_turns([_analyze(path), bare], 3)
        yield within(f"`analyze --json`, 300,000 rows, {kind} ({path.stat().st_size / 1e6:.0f} MB)", ours, baseline, 3)


def scaling(files: Files) -> Iterator[Line]:
    (large, peak), (small, _) = in_turns([_analyze(files.without_text(rows)) for rows in (3_000_000, 300_000)], 1)
    yield within("`analyze --json`, 3 million rows against 300,000", large, small, 13)
    yield _memory(peak, 2.5)


def many_detectors(files: Files) -> Iterator[Line]:
    for name, flags in (("analyze --json", ["--json"]), ("analyze", [])):
        commands = [[*RARSCOPE, "analyze", str(files.probe_sweep(detectors)), *flags] for detectors in (800, 80)]
        (many, peak), (few, _) = in_turns(commands, 1)
        yield within(f"`{name}`, 800 detectors against 80", many, few, 10)
        yield _memory(peak, 1)


def _memory(peak: float, most_gb: float) -> Line:
    return Line("Its peak memory", f"{peak / 1e9:.2f} GB", "", "", f"at most {most_gb:g} GB", peak <= most_gb * 1e9)
