"""Three or more gathered conditions, lined up on one list of questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.conditions import ConditionTable
from rarscope.core.data.detector import Detector, Origin
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.measurement import Measurement, SampleLists
from rarscope.core.data.reading import FileRead
from rarscope.core.data.table import Table
from rarscope.core.metrics.assumptions import sampling_variance
from rarscope.core.metrics.paired import copied_pairs
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import fractions
from rarscope.core.reading.conditions import pairing
from rarscope.core.reading.conditions.gathering import Gathered
from rarscope.core.reading.conditions.runs import Run
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.tables import joins
from rarscope.core.reading.tables.build import is_simulated
from rarscope.core.reading.tables.clusters import with_found_cluster
from rarscope.core.reading.tables.outcomes import read_side
from rarscope.core.reading.tables.skips import stated_skips

_MOST_SCORED_BY_DEFAULT = 4  # More of the other conditions' accuracies than this would crowd out the file's detectors.


@dataclass(frozen=True, eq=False)
class Lineup:
    """`places` says, for each condition, where each of its own rows is among the table's questions.

    `graded` are the columns that hold the conditions' rewards, where each has its own.
    """

    table: ConditionTable
    gathered: Gathered
    places: Sequence[Ints]
    graded: frozenset[str]

    def usual_pair(self) -> tuple[str, str]:
        """A pair to start from: the first that shares questions, with a student named like a baseline if possible."""
        known, present = self.table.names, ~np.isnan(self.table.rewards)
        order = sorted(range(len(known)), key=lambda at: names.side_of(known[at]) != "student")
        sharing = (pair for pair in combinations(order, 2) if (present[pair[0]] & present[pair[1]]).any())
        student, teacher = next(sharing, order[:2])
        return known[student], known[teacher]

    def added_to(self, table: Table, sheet: Sheet, pair: tuple[str, str]) -> Table:
        """Return a pair's table with all the conditions attached, and the others' accuracies among its detectors."""
        replaced = self.graded - set(sheet.roles.values())
        own = {name: found for name, found in table.detectors.items() if name not in replaced}
        detectors = own | {name: found for name, found in self._detectors(sheet, pair).items() if name not in own}
        return replace(table, conditions=self.table, detectors=detectors, reading=replace(table.reading, pair=pair))

    def _detectors(self, sheet: Sheet, pair: tuple[str, str]) -> dict[str, Detector]:
        """The accuracies of the other conditions on the rows of a pair's sheet."""
        table, sides = self.table, [self.table.names.index(name) for name in pair]
        rows = self.places[sides[0]]
        if self.gathered.runs:
            rows = np.append(rows, -1)[self.gathered.runs[pair[0]].ids.get_indexer(sheet.ids())]
        others = [at for at in range(len(table.names)) if at not in sides]
        crowded = "It is one of many other conditions." if len(others) > _MOST_SCORED_BY_DEFAULT else None
        found = {}
        for at in others:
            scores = np.where(rows < 0, np.nan, table.rewards[at, rows])
            if np.fmin.reduce(scores) < np.fmax.reduce(scores):
                found[f"accuracy_of_{table.names[at]}"] = Detector(
                    scores, built_in=True, set_aside=crowded, needs_answer=True, origin=self._origin(at, *sides)
                )
        return found

    def _origin(self, other: int, student: int, teacher: int) -> Origin:
        """A condition that shares its samples with one of the pair is no independent view of it."""
        three = [other, student, teacher]
        table = self.table
        noise = sampling_variance(table.correct[three], np.maximum(table.k[three], 1))
        copied = set(copied_pairs(table.rewards[three], noise))
        return "teacher" if (0, 2) in copied else "student" if (0, 1) in copied else "independent"


def line_up(gathered: Gathered, fresh: Gathered | None, files: tuple[FileRead, ...]) -> Lineup:
    """Read each condition's results. Fresh samples are joined only if they come under all the same names."""
    sides, notices, graded = [], list(gathered.sheet.notices), set()
    fresh = fresh if fresh is not None and set(gathered.names) <= set(fresh.names) else None
    for name in gathered.names:
        sheet = _as_student(gathered, name)
        if not gathered.runs:
            graded |= {column for role, column in sheet.roles.items() if role in names.GRADE_ROLES}
        if fresh is not None:
            joins.join_remeasured(sheet, _as_student(fresh, name), gathered.options.k)
        sides.append(_read_student(sheet, name, gathered.options))
        if np.isnan(sides[-1].reward).all():
            raise RarscopeError(f"{gathered.sheet.name} has no results for '{name}'. Name the others (--condition).")
        notices += sheet.notices
    questions, places = _of_runs(gathered) if gathered.runs else _of_columns(gathered, graded)

    def spread(values: Sequence[Floats | Ints], missing: float) -> np.ndarray:
        grid = np.full((len(sides), len(questions.frame)), missing)
        for row, own, at in zip(grid, values, places, strict=True):
            row[at] = own
        return grid

    rewards, later = spread([side.reward for side in sides], np.nan), spread([side.later for side in sides], np.nan)
    table = ConditionTable(
        gathered.names,
        _table(questions, rewards, files, [*notices, *questions.notices]),
        rewards,
        spread([side.k for side in sides], 0).astype(np.int32),
        None if np.isnan(later).all() else later,
        tuple(side.lists for side in sides),
        spread([np.arange(len(at)) for at in places], 0).astype(np.int32),
        next((side.no_counts_reason for side in sides if side.no_counts_reason), None),
        all_remeasured=fresh is not None,
    )
    return Lineup(table, gathered, places, frozenset(graded))


def _as_student(gathered: Gathered, name: str) -> Sheet:
    """A sheet whose student is this condition, with all its questions. So is its teacher, to make it whole."""
    if not gathered.runs:
        sheet = gathered.pair(name, next(other for other in gathered.names if other != name))[0]
        own = {role: column for role, column in sheet.roles.items() if not role.startswith("teacher")}
        sheet.roles = own | {role.replace("student", "teacher"): column for role, column in own.items()}
        return sheet
    run = gathered.runs[name]
    reasons = {column: each for column, each in run.carried.items() if column == run.roles.get("skipped_reason")}
    run = replace(run, has_ids=True, carried=reasons, per_sample={})
    return pairing.pair_conditions(run, run, run.ids)


@dataclass(frozen=True, eq=False)
class _Results:
    """One condition's results, read without regard to any other's. See `ConditionTable` for the fields."""

    reward: Floats
    k: Ints
    later: Floats
    lists: SampleLists | None
    no_counts_reason: str | None


def _read_student(sheet: Sheet, name: str, options: Options) -> _Results:
    """Read the sheet's student, which is the condition `name`. No k above 1 is inferred: scores may mimic it."""
    side = read_side(sheet, "student", options.k)
    lists, reward = side.lists, np.where(stated_skips(sheet), np.nan, side.reward)
    unstated = ~np.isnan(reward) & (np.isnan(side.k) | side.k_inferred)
    k = np.where(unstated, 1, side.k)
    correct, off = fractions.snap(reward, k)
    reason = None
    if options.scores_only:
        reason = "You said that the rewards are scores, not counts of right answers."
    elif lists is not None and not lists.binary:
        reason = f"The samples of {name} are graded between 0 and 1, not right or wrong."
    elif (off & unstated).any():
        reason = f"The file does not say how many samples the rewards of {name} rest on: give k (--k)."
    elif off.any():
        reason = f"The reward {reward[off][0]:g} of {name} is no count out of k = {k[off][0]:g}: check k."
    counted = ~np.isnan(reward) & (reason is None)
    later = np.full(len(reward), np.nan)
    if lists is not None and side.boundary is not None and side.later_k.any():
        total = lists.sum_of_first(lists.lengths) - lists.sum_of_first(side.boundary)
        np.divide(total, side.later_k, out=later, where=side.later_k > 0)
    in_order = lists is not None and reason is None and "student" not in sheet.rebuilt
    return _Results(
        np.divide(correct, k, out=reward.copy(), where=counted),
        np.where(counted, k, 0).astype(np.int32),
        later,
        SampleLists(lists.values, lists.offsets) if lists is not None and in_order else None,
        reason,
    )


def _of_columns(gathered: Gathered, graded: set[str]) -> tuple[Sheet, list[Ints]]:
    sheet = _as_student(gathered, gathered.names[0])
    order: Ints = np.arange(len(sheet.frame))
    if sheet.key:
        order = cells.series(cells.text(sheet.frame[sheet.key])).argsort(kind="stable").to_numpy()
    frame = sheet.frame.drop(columns=list(graded), errors="ignore").iloc[order].reset_index(drop=True)
    roles = {role: name for role, name in sheet.roles.items() if role in ("id", "question")}
    return Sheet(sheet.name, frame, roles=roles), [np.argsort(order)] * len(gathered.names)


def _of_runs(gathered: Gathered) -> tuple[Sheet, list[Ints]]:
    """The questions of all runs, with the columns on which the runs agree, and where each run's rows go."""
    runs = list(gathered.runs.values())
    sheet = Sheet(gathered.sheet.name, pd.DataFrame(), roles={"id": "id"})
    ids = [
        run.ids if gathered.questions is not None or run is runs[0] else _ids_as(runs[0], run, sheet) for run in runs
    ]
    codes, distinct = pd.factorize(ids[0].append(ids[1:]), sort=True)
    places: list[Ints] = np.split(codes, np.cumsum([len(each) for each in ids])[:-1])
    columns, question = {"id": pd.Series(distinct)}, runs[0].roles.get("question")
    for name in runs[0].carried:
        if name != "id" and all(name in run.carried for run in runs):
            each = [
                run.carried[name].set_axis(at).reindex(range(len(distinct)))
                for run, at in zip(runs, places, strict=True)
            ]
            if (column := _agreed(each, may_differ=name == question)) is not None:
                columns[name] = column
    sheet.frame = pd.DataFrame(columns)
    sheet.roles |= {"question": question} if question in columns else {}
    return sheet, places


def _ids_as(first: Run, run: Run, sheet: Sheet) -> pd.Index:
    """A run's questions under the first run's ids. Where its own ids proved unsound, the unmatched stay apart."""
    places, notices = pairing.match_questions(first, run)
    sheet.notices += notices
    pairing.note_other_scorer(sheet, first, run)
    ids = np.array(run.ids + f" in {run.file}" if notices else run.ids, dtype=object)
    ids[places[places >= 0]] = first.ids[places >= 0]
    return pd.Index(ids, dtype=first.ids.dtype)


def _agreed(columns: Sequence[pd.Series], *, may_differ: bool) -> pd.Series | None:
    """Each question's value, or None if it depends on the condition and so does not describe the question."""
    merged = columns[0]
    for column in columns[1:]:
        if not may_differ and (merged.notna() & column.notna() & (merged != column)).any():
            return None
        merged = merged.fillna(column) if merged.hasnans else merged
    return merged


def _table(questions: Sheet, rewards: Floats, files: tuple[FileRead, ...], notices: Sequence[Notice]) -> Table:
    table = Table(
        name=questions.name,
        digest=files[0].digest,
        frame=questions.frame,
        positions=np.arange(len(questions.frame)),
        original=Measurement.from_rewards(rewards[0], rewards[1]),
        roles=questions.roles,
        simulated=is_simulated(questions),
        notices=tuple(dict.fromkeys(notices)),
    )
    return with_found_cluster(table)
