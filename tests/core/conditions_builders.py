"""Small files with several conditions."""

import numpy as np
import pandas as pd

NAMES = ("bare", "hint", "steps")


def drawn_grades(rows=120, k=4, *, lifts=(0.0, 0.1, 0.3), seed=0):
    """Conditions by questions by samples. Each condition finds questions of its own easy."""
    rng = np.random.default_rng(seed)
    rates = np.clip(rng.random((len(lifts), rows)) + np.array(lifts)[:, None], 0, 1)
    return (rng.random((len(lifts), rows, k)) < rates[..., None]).astype(int)


def long_frame(grades, names=NAMES, **columns):
    """A row for each condition and question. `columns` have a value for each question."""
    runs = []
    for name, own in zip(names, grades, strict=True):
        ids, lists = [f"q{row:03}" for row in range(len(own))], list(map(str, own.tolist()))
        runs.append(pd.DataFrame({"id": ids, "condition": name, "correct": lists, **columns}))
    return pd.concat(runs, ignore_index=True)


def codes(comparison):
    return {notice.code for notice in comparison.warnings()}
