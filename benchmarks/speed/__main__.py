import os
import platform
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.speed import (
    conditions,
    in_browser,
    in_process,
    learning,
    reading,
    staging,
    under_load,
    vectors,
    whole_process,
)
from benchmarks.speed.files import Files

PARTS = {
    "curves": in_process.curves,
    "auc": in_process.auc,
    "analyze": whole_process.against_read_csv,
    "scale": whole_process.scaling,
    "folder": reading.many_files,
    "answers": reading.whole_answers,
    "sweep": whole_process.many_detectors,
    "sweep-page": in_browser.many_detectors,
    "conditions": conditions.many_conditions,
    "next": staging.next_round,
    "learn": learning.learn_and_apply,
    "vectors": vectors.learn_from_layers,
    "move": partial(in_browser.pointer_move, rows=30_000),
    "move-large": partial(in_browser.pointer_move, rows=3_000_000),
    "drop": in_browser.drop_to_chart,
    "visit": in_browser.first_visits,
    "sessions": under_load.sessions,
    "uploads": under_load.uploads,
}

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. All data is simulated.\n")
print("| Work | rarscope | Baseline | Result | Target | |\n|---|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    files = Files(Path(os.environ.get("BENCH_FILES", scratch)))
    for name in sys.argv[1:] or PARTS:
        started = time.monotonic()
        for line in PARTS[name](files):
            print(line, flush=True)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
