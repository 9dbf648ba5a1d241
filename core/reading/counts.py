"""One condition's results by question, and the one rule for how many samples they rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.reading.cells import EXACT, rounding_error
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.sheet import Sheet

NOISE = 1e-6

_LARGEST_INFERRED_K = 1024
_CHANCE = 0.01  # This is the most that arbitrary scores may be likely to fit an inferred k.
_ROWS_TO_SHOW_K = 30


@dataclass(frozen=True, eq=False)
class Run:
    """One condition's results. Every array has an entry for each question of the source.

    Attributes:
        name: The condition.
        sheet: Its own columns, a row a question.
        roles: Those of them that have a role, with no side in the role's name.
        reward: The share of its first round that is right, NaN where it lacks the question.
        k: The size of that round, NaN where it is not known.
        lists: Its grades in stored order, where the file lists them.
        first: How much of each list is the first round.
        selected: How much took part in selecting. The rest is held out.
        graded: The column or metric that the grades came from.
        label: Its file or its value in the condition column, if its rows were gathered.
        k_inferred: Whether some k was worked out rather than stated.
        no_counts_reason: Why its rewards are not known to be counts, and what would allow it.
        rebuilt: Whether its first round was listed from counts, in a made-up order.
    """

    name: str
    sheet: Sheet
    roles: Mapping[str, str]
    reward: Floats
    k: Floats
    lists: Lists
    first: Ints
    selected: Ints
    graded: str = ""
    label: str | None = None
    k_inferred: bool = False
    no_counts_reason: str | None = None
    rebuilt: bool = False

    @property
    def counts(self) -> tuple[Ints, Ints]:
        """The right answers of the first round and its size, both 0 where there is none."""
        k = np.nan_to_num(self.k) * ~np.isnan(self.reward)
        return np.rint(np.nan_to_num(self.reward) * k).astype(np.int32), k.astype(np.int32)

    @property
    def has_lists(self) -> bool:
        return len(self.lists.values) > 0

    def without(self, rows: Mask) -> "Run":
        return replace(self, reward=np.where(rows, np.nan, self.reward))

    def take(self, rows: Mask) -> "Run":
        if rows.all():
            return self
        arrays = {name: getattr(self, name)[rows] for name in ("reward", "k", "first", "selected")}
        return replace(self, sheet=self.sheet.keep(rows), lists=self.lists.take(np.flatnonzero(rows)), **arrays)


def counted(runs: Sequence[Run], *, are_scores: bool, takes_k: bool = True) -> tuple[list[Run], list[Notice]]:
    """Return the runs with every k filled in, or with the reason why their rewards are no counts.

    A run's k is the one that it states on other rows; else the one that its own rewards show, if enough of them lie
    between 0 and 1; else the one that fits all the runs. `takes_k` says whether --k applies to this file.
    """
    shown = [np.count_nonzero((run.reward > 0) & (run.reward < 1)) >= _ROWS_TO_SHOW_K for run in runs]
    unknown = [~np.isnan(run.reward) & np.isnan(run.k) for run in runs]
    shared = infer_k(np.concatenate([run.reward for run in runs])) if np.any(unknown) and not all(shown) else None
    give_k = "give k (--k)" if takes_k else f"add a column k to {runs[0].sheet.name}"
    found, notices = [], []
    for run, is_shown, rows in zip(runs, shown, unknown, strict=True):
        reason = None
        if are_scores:
            reason = "You said that the rewards are scores, not counts of right answers (--k none)."
        elif not run.lists.binary:
            reason = "The samples are graded between 0 and 1, not right or wrong. Grade each 0 or 1 to get counts."
        elif rows.any():
            stated = pd.unique(run.k[run.k > 0])
            # Many rows, none of them between 0 and 1, beside a run that has plenty: perhaps one greedy sample.
            is_greedy = any(shown) and rows.sum() >= _ROWS_TO_SHOW_K and not (run.reward % 1 > 0).any()
            k = stated[0] if len(stated) else infer_k(run.reward) if is_shown else shared
            if k is None or len(stated) > 1 or (is_greedy and not len(stated)):
                reason = (
                    "The number of samples behind the rewards is not stated and their values do not prove it. "
                    f"If they are shares of k right-or-wrong samples, {give_k} or add the sample lists."
                )
            elif k == 2 and not len(stated):
                reason = (
                    "Rewards of 0, 0.5 and 1 may be half credit or two samples, so they are read as scores. "
                    f"If each is the share right of two samples, {give_k}."
                )
            else:
                run = replace(run, k=np.where(rows, k, run.k), k_inferred=True)
        if reason is None:
            off = snap(run.reward, run.k)[1]
            problem = f"The reward {run.reward[off.argmax()]:g} of {run.name} is not one certain count out of k = {run.k[off.argmax()]:g}"
            for notice in run.sheet.notice(
                "off_lattice", off, problem, "Rewards are read as scores. Check k, or add the sample lists."
            ):
                notices.append(notice)
                reason = notice.message
        found.append(replace(run, no_counts_reason=reason))
    return found, notices


def first_round(student: Run, teacher: Run) -> Measurement:
    if student.no_counts_reason or teacher.no_counts_reason:
        return Measurement.from_rewards(student.reward, teacher.reward)
    return Measurement.from_counts(Counts(*student.counts, *teacher.counts))


def selecting(student: Run, teacher: Run, original: Measurement) -> Measurement | None:
    """Return all the samples that took part in selecting, if some rows had more than the first round."""
    staged = ~np.isnan(original.delta) & (student.selected > student.first) & (teacher.selected > teacher.first)
    if original.counts is None or not staged.any():
        return None
    columns = [each for run in (student, teacher) for each in (run.lists.sum_of_first(run.selected), run.selected)]
    return Measurement.from_counts(Counts(*np.where(staged, columns, original.counts.columns).astype(np.int32)))


def held_out(student: Run, teacher: Run, original: Measurement) -> tuple[Measurement | None, list[Notice]]:
    """Return the later samples of the labelled rows that have some on both sides."""
    runs, labelled = (student, teacher), ~np.isnan(original.delta)
    ks = np.array([run.lists.lengths - run.selected for run in runs]) * labelled
    both = (ks > 0).all(axis=0)
    notices = student.sheet.notice(
        "one_sided_heldout",
        (ks > 0).any(axis=0) & ~both,
        "Later samples exist on one side only",
        "They are not used as held-out, since the other side's luck would stay in the delta: re-sampling only the "
        "teacher leaves about half the winner's curse in place. Re-sample both sides.",
    )
    if not both.any():
        return None, notices
    right = np.array([run.lists.sum_of_first(run.lists.lengths) - run.lists.sum_of_first(run.selected) for run in runs])
    if original.counts is None:
        return Measurement.from_rewards(*(right / np.where(both, ks, np.nan))), notices
    return Measurement.from_counts(
        Counts(*(np.array([right[0], ks[0], right[1], ks[1]]) * both).astype(np.int32))
    ), notices


def from_delta(sheet: Sheet, delta: Floats, k: Floats) -> tuple[Measurement, list[Notice]]:
    """Return deltas that stand alone, snapped back to multiples of 1/k where they are rounded ones."""
    is_stated = not np.isnan(k).all()
    k = k if is_stated else np.full(len(delta), infer_k(delta) or np.nan)
    # A delta worked out from rounded rewards carries the rounding of both.
    steps, off = snap(delta, k, roundings=1 + is_stated)
    if off.any():
        problem = f"The delta {delta[off.argmax()]:g} does not fit k"
        return Measurement.from_delta(delta), sheet.notice(
            "off_lattice", off & is_stated, problem, "Deltas were used as written."
        )
    snapped = steps / np.maximum(k, 1)
    moved = (np.abs(snapped - delta) > NOISE) & (not is_stated)
    return Measurement.from_delta(snapped), sheet.notice(
        "snapped", moved, f"Deltas were read as rounded multiples of 1/{k[0]:g}"
    )


def outside(values: Floats) -> Mask:
    """Return which values are no grade from 0 to 1."""
    return (values < -NOISE) | (values > 1 + NOISE)


def disagreeing(stated: Floats, used: Floats, *, roundings: int = 1) -> Mask:
    """Return the rows where two values differ by more than the rounding of the stated one."""
    rows = np.abs(stated - used) > NOISE
    rows[rows] = np.abs(stated[rows] - used[rows]) > roundings * rounding_error(stated[rows])
    return rows


def snap(values: Floats, k: Floats | Ints, *, roundings: int = 1) -> tuple[Floats, Mask]:
    """The nearest counts, and the rows that hold a value which no single count out of their k explains."""
    counts = np.rint(values * k)
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = np.abs(values - counts / k)
    off = ~np.isnan(values) & ~(distance <= EXACT)
    if off.any():
        error = roundings * rounding_error(values[off])
        off[off] = ~((distance[off] <= error) & (distance[off] + error < 1 / np.maximum(k[off], 1)))
    return counts, off


def infer_k(values: Floats) -> int | None:
    """The smallest k that explains the values, if chance or mere decimals could not have made it fit."""
    interior = np.abs(values[~np.isnan(values)])
    interior = interior[(interior > EXACT) & (interior < 1 - EXACT)]
    distinct = pd.unique(interior)
    if not len(distinct):
        return 1
    if len(distinct) > 2 * _LARGEST_INFERRED_K:
        return None
    candidates = np.arange(2, _LARGEST_INFERRED_K + 1)
    error = rounding_error(distinct)
    exact = rounded = candidates
    for value, allowed in zip(distinct, error, strict=True):
        exact = exact[np.abs(value - np.rint(value * exact) / exact) <= EXACT]
        rounded = rounded[np.abs(value - np.rint(value * rounded) / rounded) <= allowed]
    for fitting in (exact, rounded):
        if not len(fitting):
            continue
        k = int(fitting[0])
        natural = fitting is exact and (k <= 16 or k.bit_count() == 1)
        chance = k * np.prod(np.minimum(2 * error * k, 1))
        sharp = fitting is exact or 2 * error.min() * k < 0.7
        if (natural or (chance < _CHANCE and sharp)) and k % 100 and not _mixes_ks(interior, k):
            return k
    return None


def _mixes_ks(interior: Floats, k: int) -> bool:
    """Rows with k = 32 and a few with 64 all fit 64, but then far too few of the counts are odd."""
    if len(interior) < 50:
        return False
    counts = np.rint(interior[:100_000] * k).astype(np.int64)
    return any(k % p == 0 and np.mean(counts % p != 0) < 0.6 * (1 - 1 / p) for p in (2, 3, 5, 7, 11, 13, 31))
