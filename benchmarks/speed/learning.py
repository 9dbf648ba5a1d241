"""Learning a detector from long texts, and applying it, each as a whole process."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.browser import RARSCOPE
from benchmarks.speed.files import Files
from benchmarks.speed.lines import Line, within
from benchmarks.speed.whole_process import in_turns
from rarscope.core import simulate

ROWS = 30_000
CHARACTERS = 1_000
_VOCABULARY = 50_000
_PLAIN_PIPELINE = """import sys, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
frame = pandas.read_parquet(sys.argv[1])
pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), Ridge(alpha=10))
cross_val_predict(pipeline, frame["question"], frame["delta_rar"], cv=5)"""


def _prose(rows: int) -> pd.Series:
    """Made-up words at Zipf's frequencies, so that the vocabulary grows with the file as real text's does."""
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    place = np.arange(1, _VOCABULARY + 1)
    words = pa.array(["".join(rng.choice(letters, 2 + int(np.log(each) * 0.7))) for each in place], pa.large_string())
    per_row = CHARACTERS // 4
    drawn = words.take(rng.choice(_VOCABULARY, rows * per_row, p=1 / place / (1 / place).sum()))
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays(np.arange(rows + 1) * per_row, drawn), pa.scalar(" ", drawn.type)
    )
    return joined.to_pandas()


def _questions(files: Files, rows: int) -> Path:
    path = files.folder / f"prose-{rows}.parquet"
    if not path.exists():
        frame = simulate(rows=rows, gate=1, remeasure="none", text_signal=True)
        question = (frame["question"] + " " + _prose(rows)).str.slice(0, CHARACTERS)
        frame[["id", "student_reward", "teacher_reward", "delta_rar"]].assign(question=question).to_parquet(path)
    return path


def learn_and_apply(files: Files) -> Iterator[Line]:
    small, large, detector = _questions(files, ROWS), _questions(files, 10 * ROWS), str(files.folder / "detector.json")
    learn = [*RARSCOPE, "learn", str(small), "--use", "question", "--k", "32", "-o", detector]
    (ours, _, peak), (baseline, *_) = in_turns([learn, [sys.executable, "-c", _PLAIN_PIPELINE, str(small)]], 1)
    yield within(f"`learn`, {ROWS:,} rows of {CHARACTERS:,} characters", ours, baseline, 0.5)
    yield Line("Its peak memory", f"{peak / 1e9:.2f} GB", "", "", "under 2 GB", peak < 2e9)
    routed = str(files.folder / "routed.parquet")
    (many, *_), (few, *_) = in_turns(
        [[*RARSCOPE, "apply", detector, str(path), "-o", routed] for path in (large, small)], 1
    )
    yield within(f"`apply`, {10 * ROWS:,} rows against {ROWS:,}", many, few, 11)
