"""The simulated files that the benchmarks read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from rarscope.core import simulate

DETECTORS = [f"score_{number}" for number in range(8)]
_THEORY = 'The heron is quiet. If something is "quiet" and round, then it chases the otter.\n'


def with_scores(rows: int, **settings: object) -> pd.DataFrame:
    """Sample lists of 32 a side, and eight continuous scores from strong to weak."""
    frame = simulate(rows=rows, **settings)  # type: ignore[arg-type]
    rng = np.random.default_rng(0)
    scores = {
        name: (frame["true_delta"] + 0.1 * (1 + number) * rng.standard_normal(rows)).round(7)
        for number, name in enumerate(DETECTORS)
    }
    unwanted = ["probe_strong", "probe_weak", "difficulty", "random_score", "true_delta", "true_student_rate"]
    return frame.drop(columns=unwanted).assign(**scores)


@dataclass(frozen=True)
class Files:
    folder: Path

    def with_text(self, rows: int, seed: int = 0) -> Path:
        """As an annotation run leaves it: about 1,100 characters of text a labelled row, and winners re-measured."""
        path = self.folder / f"text-{rows}-{seed}.csv"
        if not path.exists():
            frame = with_scores(rows, seed=seed, remeasure="winners")
            _write(frame.assign(**{name: 6 * _THEORY + frame[name] for name in ("question", "rewrite")}), path)
        return path

    def with_short_text(self, rows: int) -> Path:
        """Lists of 40 a side and a line of text, so that the samples and not the text are most of the file."""
        path = self.folder / f"short-{rows}.csv"
        if not path.exists():
            _write(with_scores(rows, k=40, remeasure="none"), path)
        return path

    def probe_sweep(self, detectors: int) -> Path:
        """30,000 rows with a score from each layer and head of a model, as it were: many, and mostly weak."""
        path = self.folder / f"sweep-{detectors}.csv"
        if not path.exists():
            frame, rng = simulate(rows=30_000, remeasure="none"), np.random.default_rng(0)
            probes = {
                f"probe_{number}": (frame["true_delta"] + rng.normal(0, rng.uniform(0.2, 3), len(frame))).round(5)
                for number in range(detectors)
            }
            _write(pd.concat([frame[["id", "student_samples", "teacher_samples"]], pd.DataFrame(probes)], axis=1), path)
        return path

    def without_text(self, rows: int) -> Path:
        path = self.folder / f"lists-{rows}.csv"
        if not path.exists():
            _write(with_scores(rows, remeasure="winners").drop(columns=["question", "rewrite"]), path)
        return path


def _write(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)
