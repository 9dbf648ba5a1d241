import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import in_browser, in_process, under_load, whole_process
from benchmarks.speed.files import Files

PARTS = {
    "curves": in_process.curves,
    "auc": in_process.auc,
    "analyze": whole_process.against_read_csv,
    "scale": whole_process.scaling,
    "move": in_browser.threshold_move,
    "drop": in_browser.drop_to_chart,
    "sessions": under_load.sessions,
    "uploads": under_load.uploads,
}

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. All data is simulated.\n")
print("| Work | rarscope | Baseline | Result | Target | |\n|---|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    files = Files(Path(os.environ.get("BENCH_FILES", scratch)))
    for name in sys.argv[1:] or PARTS:
        for line in PARTS[name](files):
            print(line, flush=True)
