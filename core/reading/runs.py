"""`Runs`, which every shape of source becomes, and the one rule for how many samples a result rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.lists import Lists
from rarscope.core.data.measurement import Counts, Measurement, SampleLists
from rarscope.core.data.reading import Reading
from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import cells, names
from rarscope.core.reading.cells import EXACT, rounding_error
from rarscope.core.reading.names import SIDES, Roles
from rarscope.core.reading.sheet import Sheet, notice_if
from rarscope.core.reading.spec import Spec

# A run that was gathered has these among its columns.
ROWS = "(rows)"  # The source's rows behind each question, in the order of its grades.
PER_SAMPLE = "(each) "  # This begins the name of a column that varies by sample, and so holds lists.
# Samples whose teacher saw a new rewrite have columns of their own, so that nothing can pool them with the others.
NEW_REWRITE = ("new_rewrite_student_samples", "new_rewrite_teacher_samples")
NOISE = 1e-6
GIVE_K = "give k (--k)"

_LARGEST_INFERRED_K = 1024
_NATURAL_KS = (*range(2, 17), 32, 64, 128, 256, 512, 1024)  # An exact fit to one of these needs no other proof.
_CHANCE = 0.01  # This is the most that arbitrary scores may be likely to fit an inferred k.
_ROWS_TO_SHOW_K = 30
_PRIMES = np.array([2, 3, 5, 7, 11, 13, 31])
_SCORES = "You said that the rewards are scores, not counts of right answers (--k none)."
_GRADED = "The samples are graded between 0 and 1, not right or wrong. Grade each 0 or 1 to get counts."
_DELTAS_ONLY = "The file has deltas only. Add student_reward and teacher_reward with k, or the sample lists."
_NO_K = (
    "The number of samples behind the rewards is not stated and their values do not prove it. "
    "If they are shares of k right-or-wrong samples, {} or add the sample lists."
)
_HALVES = (
    "Rewards of 0, 0.5 and 1 may be half credit or two samples, so they are read as scores. "
    "If each is the share right of two samples, {}."
)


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
    roles: Roles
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
        right = np.rint(self.reward * self.k)
        unknown = np.isnan(right)
        return np.where(unknown, 0, right).astype(np.int32), np.where(unknown, 0, self.k).astype(np.int32)

    @property
    def later_k(self) -> Ints:
        """How many samples of each question took no part in selecting."""
        return self.lists.lengths - self.selected

    @property
    def later_right(self) -> Ints | Floats:
        """The sum of those samples' grades."""
        return self.lists.sum_of_first(self.lists.lengths) - self.lists.sum_of_first(self.selected)

    @property
    def has_lists(self) -> bool:
        return len(self.lists.values) > 0

    @property
    def samples(self) -> SampleLists | None:
        """Its grades, if it lists them as right or wrong."""
        is_usable = self.has_lists and self.lists.binary and self.no_counts_reason != _SCORES
        return SampleLists(self.lists.values, self.lists.offsets, self.rebuilt) if is_usable else None

    @property
    def drawn(self) -> SampleLists | None:
        """Those grades, if they are in the order in which they were drawn."""
        return None if self.rebuilt else self.samples

    @property
    def present(self) -> Mask:
        """Which questions it has rows for."""
        return np.asarray(self.sheet.frame.get(ROWS, self.sheet.frame.index).notna())

    @lazy
    def skipped(self) -> Mask:
        """Which questions it gives a reason for skipping."""
        return self.sheet.is_set(self.roles.get("skipped_reason"))

    def without(self, rows: Mask) -> "Run":
        return replace(self, reward=np.where(rows, np.nan, self.reward))

    def take(self, rows: Mask) -> "Run":
        return replace(
            self,
            sheet=self.sheet.keep(rows),
            reward=self.reward[rows],
            k=self.k[rows],
            lists=self.lists.take(np.flatnonzero(rows)),
            first=self.first[rows],
            selected=self.selected[rows],
        )

    def scored_unlike(self, first: "Run") -> list[Notice]:
        """Return a notice if this run's rows were graded by another column or metric than the first's."""
        message = (
            f"{first.label} is graded by '{first.graded}' and {self.label} by '{self.graded}'. Unless the two grade "
            "alike, the delta measures the scorers as well as the conditions."
        )
        own_names = {*SIDES, *cells.words(f"{first.label} {self.label}")}
        differ = (set(cells.words(first.graded)) ^ set(cells.words(self.graded))) - own_names
        return notice_if(differ and self.label is not None, "runs_mismatched", message)


@dataclass(frozen=True, eq=False)
class Runs:
    """Every condition of a source, on one list of questions. Any two of them give a `Table`, with no file read again.

    Attributes:
        spec: How the source was read.
        questions: A row a question: the source itself if that has one, and otherwise the ids and texts.
        roles: The columns of `questions` that have a role.
        runs: The conditions.
        notices: What was assumed or worked around.
        texts: The source's columns of whole answers, of which there may be none.
        delta: The deltas that the source states, of its second condition against its first.
        reading: What the Data page shows of how it was read.
        fresh: A second file's fresh samples.
        scores: A second file's detector scores, and the roles of its columns.
    """

    spec: Spec
    questions: Sheet
    roles: Roles
    runs: tuple[Run, ...]
    notices: tuple[Notice, ...]
    texts: Sheet
    delta: Floats | None = None
    reading: Reading = field(default_factory=Reading)
    fresh: "Runs | None" = None
    scores: tuple[Sheet, Roles] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(run.name for run in self.runs)

    @property
    def are_many(self) -> bool:
        """Whether there are enough conditions to compare them all."""
        return len(self.runs) >= FEWEST_CONDITIONS

    @property
    def ids(self) -> pd.Index:
        return self.questions.keys({"id": self.roles.get("id", self.roles.get("question", ""))})

    @property
    def usual_pair(self) -> tuple[str, str]:
        """The pair that the source or the user named, or else the first two that share questions, a baseline first."""
        if self.spec.pair:
            return self.run(self.spec.pair[0]).name, self.run(self.spec.pair[1]).name
        order = sorted(self.runs, key=lambda run: names.side_of(run.name) != "student")
        sharing = filter(lambda two: not np.isnan(two[0].reward + two[1].reward).all(), combinations(order, 2))
        student, teacher = next(sharing, order[:2])
        return (student.name, teacher.name) if self.are_many else names.student_first(student.name, teacher.name)

    def run(self, name: str) -> Run:
        """Return the condition that has this name, label or column of grades."""
        labels = [*self.names, *(str(run.label) for run in self.runs), *(run.graded for run in self.runs)]
        if (found := names.find_label(labels, name)) is None:
            raise self._no_pair()
        return self.runs[labels.index(found) % len(self.runs)]

    def _no_pair(self) -> RarscopeError:
        return RarscopeError(f"Give two different conditions of {self.questions.name}: {cells.some(self.names, 20)}.")

    def delta_from(self, student: Run) -> Floats:
        """Return the stated deltas with this run as the student, or NaN if there are none."""
        if self.delta is None:
            return self.questions.numbers(None)
        return self.delta if student.name == self.runs[0].name else 0.0 - self.delta

    def first_round(
        self, student: str, teacher: str, give_k: str = GIVE_K
    ) -> tuple[list[Run], Measurement, list[Notice]]:
        """Return two runs with their k settled, and their first round. `counted` describes `give_k`."""
        first, second, sheet = self.run(student), self.run(teacher), self.questions
        if first is second:
            raise self._no_pair()
        skipped, delta = first.skipped | second.skipped, self.delta_from(first)
        only_deltas = self.delta is not None and np.isnan([first.reward, second.reward]).all()
        notices = sheet.notice(
            "skipped_with_values",
            skipped & ~np.isnan(delta if only_deltas else second.reward),
            "A reason for being skipped is set beside a result",
            "Such rows count as skipped; empty the reason to use them.",
        )
        # A question that lacks either side is a skipped row, whatever the shape of the source.
        two, noticed = counted([first, second.without(skipped | np.isnan(first.reward))], self.spec, give_k)
        if only_deltas:
            original, noticed = _from_delta(sheet, np.where(skipped, np.nan, delta), first.k, self.spec)
            two[1] = replace(two[1], no_counts_reason=_DELTAS_ONLY)
            return two, original, notices + noticed
        if two[0].no_counts_reason or two[1].no_counts_reason:
            original = Measurement.from_rewards(two[0].reward, two[1].reward)
        else:
            original = Measurement.from_counts(Counts(*two[0].counts, *two[1].counts))
        differs = disagreeing(delta, original.delta, roundings=2)
        after = (
            f"It says {delta[differs.argmax()]:g} where they give {original.delta[differs.argmax()]:g}, which was used."
        )
        before = f"'{self.roles.get('delta')}' is not teacher minus student"
        return two, original, [*notices, *sheet.notice("delta_disagrees", differs, before, after), *noticed]


def counted(runs: Sequence[Run], spec: Spec, give_k: str = GIVE_K) -> tuple[list[Run], list[Notice]]:
    """Return the runs with every k filled in, or with the reason why their rewards are no counts.

    `give_k` tells the user how to state k for this file.
    """
    found, notices = [], []
    for run in runs:
        if spec.k == "none":
            run = replace(run, no_counts_reason=_SCORES)
        elif not run.lists.binary:
            run = replace(run, no_counts_reason=_GRADED)
        elif (unknown := ~np.isnan(run.reward) & np.isnan(run.k)).any():
            run = _with_k(run, unknown, runs, give_k)
        off = snap(run.reward, run.k)[1] & (run.no_counts_reason is None)
        reward, k = run.reward[off.argmax()], run.k[off.argmax()]
        problem = f"The reward {reward:g} of {run.name} is not one certain count out of k = {k:g}"
        advice = "Rewards are read as scores. Check k, or add lists."
        if noticed := run.sheet.notice("off_lattice", off, problem, advice):
            notices += noticed
            run = replace(run, no_counts_reason=noticed[0].message)
        found.append(run)
    return found, notices


def _with_k(run: Run, rows: Mask, runs: Sequence[Run], give_k: str) -> Run:
    """Fill in k on these rows: the one stated on others, else the one its own rewards show, else the one all fit."""
    stated, shown = pd.unique(run.k[run.k > 0]), list(filter(_shows_k, runs))
    # Many rows, none of them between 0 and 1, beside a run that has plenty may be one greedy sample.
    may_be_greedy = shown and rows.sum() >= _ROWS_TO_SHOW_K and not (run.reward % 1 > 0).any()
    if len(stated):
        k = stated[0] if len(stated) == 1 else None
    elif may_be_greedy:
        k = None
    elif (k := infer_k(run.reward if run in shown else np.concatenate([each.reward for each in runs]))) == 2:
        return replace(run, no_counts_reason=_HALVES.format(give_k))
    if k is None:
        return replace(run, no_counts_reason=_NO_K.format(give_k))
    return replace(run, k=np.where(rows, k, run.k), k_inferred=True)


def _shows_k(run: Run) -> bool:
    return bool(np.count_nonzero(run.reward % 1 > 0) >= _ROWS_TO_SHOW_K)


def selecting(student: Run, teacher: Run, original: Measurement) -> Measurement | None:
    """Return all the samples that took part in selecting, if some rows had more than the first round."""
    staged = ~np.isnan(original.delta) & (student.selected > student.first) & (teacher.selected > teacher.first)
    if original.counts is None or not staged.any():
        return None
    right = student.lists.sum_of_first(student.selected), teacher.lists.sum_of_first(teacher.selected)
    columns = right[0], student.selected, right[1], teacher.selected
    return Measurement.from_counts(Counts(*np.where(staged, columns, original.counts.columns).astype(np.int32)))


def held_out(student: Run, teacher: Run, original: Measurement) -> tuple[Measurement | None, list[Notice]]:
    """Return the later samples of the labelled rows that have some on both sides."""
    labelled = ~np.isnan(original.delta)
    ks = student.later_k * labelled, teacher.later_k * labelled
    both = (ks[0] > 0) & (ks[1] > 0)
    notices = student.sheet.notice(
        "one_sided_heldout",
        (ks[0] > 0) != (ks[1] > 0),
        "Later samples exist on one side only",
        "They are not used as held-out, since the other side's luck would stay in the delta: re-sampling only the "
        "teacher leaves about half the winner's curse in place. Re-sample both sides.",
    )
    if not both.any():
        return None, notices
    columns = student.later_right, ks[0], teacher.later_right, ks[1]
    if original.counts is None:
        return Measurement.from_rewards(*(columns[::2] / np.where(both, ks, np.nan))), notices
    return Measurement.from_counts(Counts(*(np.multiply(each, both, dtype=np.int32) for each in columns))), notices


def new_rewrite_lists(sheet: Sheet) -> list[Lists]:
    """Return the student's and the teacher's samples with a new rewrite, or nothing if the sheet has none."""
    sides = [lists for lists in map(sheet.lists, filter(None, map(sheet.named, NEW_REWRITE))) if len(lists.values)]
    if len(sides) == 1:
        raise RarscopeError(
            f"{sheet.name} has new-rewrite samples on one side only. Fill both {' and '.join(NEW_REWRITE)}: the "
            "student's original samples would keep their bad luck in the delta."
        )
    return sides


def _from_delta(sheet: Sheet, delta: Floats, k: Floats, spec: Spec) -> tuple[Measurement, list[Notice]]:
    """Return deltas that stand alone, snapped back to multiples of 1/k where they are rounded ones."""
    is_stated = not np.isnan(k).all()
    k = k if is_stated else np.full(len(delta), infer_k(delta), float)
    # A delta worked out from rounded rewards carries the rounding of both.
    steps, off = snap(delta, k, roundings=1 + is_stated)
    if off.any() or spec.k == "none":
        problem, off = f"The delta {delta[off.argmax()]:g} does not fit k", off & is_stated & (spec.k != "none")
        return Measurement.from_delta(delta), sheet.notice("off_lattice", off, problem, "Deltas were used as written.")
    snapped = steps / np.maximum(k, 1)
    moved = (np.abs(snapped - delta) > NOISE) & (not is_stated)
    notices = sheet.notice("snapped", moved, f"Deltas were read as rounded multiples of 1/{k[0]:g}")
    return Measurement.from_delta(snapped), notices


def first_known(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def is_binary(values: Floats) -> bool:
    """Whether there are values, and they are all 0 or 1, or all -1 or 1."""
    return len(values) > 0 and bool(np.isin(values, (0, 1)).all() | np.isin(values, (-1, 1)).all())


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
        distance = counts / k
    np.abs(np.subtract(values, distance, out=distance), out=distance)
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
    for k in map(int, (*exact[:1], *rounded[:1])):
        is_natural = k in exact and k in _NATURAL_KS
        is_unlikely = k * np.prod(np.minimum(2 * error * k, 1)) < _CHANCE and (k in exact or 2 * error.min() * k < 0.7)
        # Any value with two decimals fits a multiple of 100, so that fit says nothing.
        if (is_natural or is_unlikely) and k % 100 and not _mixes_ks(interior, k):
            return k
    return None


def _mixes_ks(interior: Floats, k: int) -> bool:
    """Rows with k = 32 and a few with 64 all fit 64, but then far too few of the counts are odd."""
    primes = _PRIMES[k % _PRIMES == 0]
    indivisible = (np.rint(interior[:100_000] * k)[:, None] % primes != 0).mean(axis=0)
    return len(interior) >= 50 and bool((indivisible < 0.6 * (1 - 1 / primes)).any())
