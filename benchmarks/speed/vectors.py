"""Learning from a model's hidden states, against a scikit-learn loop over the layers, each as a whole process."""

import os
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.browser import RARSCOPE
from benchmarks.speed.files import Files
from benchmarks.speed.lines import Line, within
from benchmarks.speed.whole_process import in_turns
from rarscope.core import simulate

ROWS, WIDTH = 20_000, 1_024
LAYERS = int(os.environ.get("BENCH_LAYERS", 32))
_LOOP = """import sys, numpy, pandas
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict
delta, states = pandas.read_parquet(sys.argv[1])["delta_rar"], numpy.load(sys.argv[2])["hidden"]
for layer in range(states.shape[1]):
    cross_val_predict(RidgeCV(numpy.logspace(2, 6, 5)), states[:, layer], delta, cv=5)"""


def _hidden_states(files: Files) -> tuple[Path, Path]:
    """The file that `np.savez` would write, made a row at a time. The middle layer holds a probe."""
    results, states = (files.folder / f"hidden-{LAYERS}.{suffix}" for suffix in ("parquet", "npz"))
    frame, rng = simulate(rows=ROWS, gate=1, remeasure="none"), np.random.default_rng(0)
    frame[["id", "student_reward", "teacher_reward", "delta_rar"]].to_parquet(results)
    np.savez(states, id=np.array(frame["id"], dtype=str))
    with zipfile.ZipFile(states, "a") as archive, archive.open("hidden.npy", "w", force_zip64=True) as stream:
        header = {"descr": "<f4", "fortran_order": False, "shape": (ROWS, LAYERS, WIDTH)}
        np.lib.format.write_array_header_1_0(stream, header)
        for probe in frame["probe_strong"] / frame["probe_strong"].std():
            row = rng.standard_normal((LAYERS, WIDTH), dtype=np.float32)
            row[LAYERS // 2, :4] += probe
            stream.write(row.tobytes())
    return results, states


def learn_from_layers(files: Files) -> Iterator[Line]:
    results, states = map(str, _hidden_states(files))
    learn = [*RARSCOPE, "learn", results, "--k", "32", "--vectors", states, "-o", str(files.folder / "probe.json")]
    ours, baseline = in_turns([learn, [sys.executable, "-c", _LOOP, results, states]], 1)
    line = within(f"`learn`, {ROWS:,} rows × {LAYERS} layers × {WIDTH:,}", ours.seconds, baseline.seconds, 0.5)
    yield replace(line, result=f"{line.result} ({ours.cpu_seconds / baseline.cpu_seconds:.2f}× the CPU time)")
    most = 2 * ROWS * WIDTH * 4 + 1e9
    peaks = (f"{each.peak_bytes / 1e9:.2f} GB" for each in (ours, baseline))
    yield Line("Its peak memory", *peaks, "", f"two layers and 1 GB: {most / 1e9:.2f} GB", ours.peak_bytes <= most)
