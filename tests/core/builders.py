"""Small tables and rankings for the statistics tests."""

from functools import cache

import numpy as np
import pandas as pd

from rarscope.core import analyze, read_table, simulate
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas
from rarscope.core.metrics.ranking import rank

X = (0.5, 0.25, 0, -0.25)


def floats(values):
    return np.asarray(values, dtype=np.float64)


def ranked_deltas(scores, delta, weight=None, clusters=None):
    ranking = rank(floats(scores))
    weight = np.ones(len(ranking)) if weight is None else floats(weight)
    clusters = None if clusters is None else np.asarray(clusters)
    return RankedDeltas(ranking, (Observations(ranking.group, floats(delta), weight),), clusters)


def random_ranked_deltas(seed, *, observations=1, clustered=False, rows=60, levels=8):
    """Tied scores, some zero weights, gaps in the cluster codes, and later observations in tie groups of their own."""
    rng = np.random.default_rng(seed)
    ranking = rank(floats(rng.integers(levels, size=rows)))
    groups = [ranking.group, *(rng.integers(ranking.n_groups, size=rows) for _ in range(observations - 1))]
    weights = [rng.choice([0.0, 0.3, 1.0], rows, p=[0.1, 0.3, 0.6]) for _ in groups]
    found = tuple(Observations(g, rng.integers(-4, 7, rows) / 8, w) for g, w in zip(groups, weights, strict=True))
    return RankedDeltas(ranking, found, 2 * rng.integers(rows // 5, size=rows) if clustered else None)


def counts_of(student, teacher, k, teacher_k=None):
    student = np.asarray(student)
    sizes = [np.broadcast_to(size, student.shape).copy() for size in (k, k if teacher_k is None else teacher_k)]
    return Counts(student, sizes[0], np.asarray(teacher), sizes[1])


def grades(correct, k):
    return [1] * int(correct) + [0] * int(k - correct)


def frame_of(student, teacher, k, **columns):
    """From counts; a teacher of None is a skipped row."""
    sizes = np.broadcast_to(k, len(student))
    return pd.DataFrame(
        {
            "student_samples": [grades(*row) for row in zip(student, sizes, strict=True)],
            "teacher_samples": [None if t is None else grades(t, n) for t, n in zip(teacher, sizes, strict=True)],
            **columns,
        }
    )


def analysis_of(delta, cost=0.0, cluster=None, **scores):
    frame = pd.DataFrame({"delta": delta, **scores})
    if cluster is None:
        return analyze(frame, cost=cost)
    return analyze(read_table(frame.assign(theory_id=cluster), cluster="theory_id"), cost=cost)


@cache
def _simulated(**options):
    return simulate(**options)


def simulated(**options):
    return _simulated(**options).copy()


def no_effect():
    return simulated(rows=1500, seed=2, world="no-effect", k=8)


@cache
def simulated_analysis(**options):
    return analyze(simulated(**options))


def labelled_column(analysis, name):
    return analysis.table.column(name).to_numpy(np.float64)[analysis._labelled.indices]


def warning_codes(analysis, selection=None):
    return {notice.code for notice in analysis.warnings(selection)}
