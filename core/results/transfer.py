"""Does a detector hold on other data? Its gain in each slice, and a threshold set on one and judged on another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, product
from typing import cast

import numpy as np

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.errors import RarscopeError, require_numbers
from rarscope.core.data.table import Table
from rarscope.core.metrics.best_threshold import CROSS_VALIDATION_FACTOR, FOLDS
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm_adjusted
from rarscope.core.metrics.payoff import payoff_at_every_cut
from rarscope.core.metrics.routing import surely_recovering
from rarscope.core.metrics.spend import best_within
from rarscope.core.metrics.transfer import Delivery, delivery, only_on, p_all_equal, p_falls_short, weighted_mean
from rarscope.core.results.accuracy import prices_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.evaluation import Evaluation
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import FEWEST_ROWS_FOR_A_VERDICT, Leaderboard, Standing
from rarscope.core.results.slices import selects_on_outcome, slice_columns, slice_labels

_MOST_NUMBERS = 12  # A numeric column with more values is a score. It is cut into fifths only when asked for.
_LARGEST = float(np.finfo(float).max)
_RANGES = {"threshold": (-np.inf, _LARGEST, "a finite number"), "spend": (0, _LARGEST, "a finite number above 0")}
_NAMES_A_SOURCE = re.compile(r"data_?(set|source)|benchmark|task|subject|domain|split", re.IGNORECASE)


@memoized()
def dividing_columns(table: Table) -> list[str]:
    """The columns of labels, judged on a glimpse of the file. One that is named like a data set comes first."""
    taken = [*{**table.roles, "task": None}.values(), table.cluster_column]
    glimpse = table.frame[slice_columns(table)].drop(columns=taken, errors="ignore")
    values = glimpse.iloc[table.positions[:: len(table) // 2000 + 1]].nunique()
    is_score = values.index.isin(list(table.detectors)) & (values > _MOST_NUMBERS)
    return sorted(values.index[(values > 1) & ~is_score], key=lambda name: not _NAMES_A_SOURCE.search(name))


@dataclass(frozen=True, eq=False)
class Slices:
    """The slices that have enough labelled rows to be judged.

    Attributes:
        column: The column that divides the questions.
        rows: For each slice, by name, a boolean array over the labelled rows.
    """

    column: str
    rows: Mapping[str, Mask]


def slices_of(labelled: LabelledRows, column: str) -> Slices:
    labels = slice_labels(labelled.table, column)
    if selects_on_outcome(labelled, column):
        raise RarscopeError(
            f"'{column}' may come from the graded samples, so its slices would be selections. Choose a column that "
            "describes the questions."
        )
    codes = labels.codes[labelled.indices]
    large = np.flatnonzero(np.bincount(codes) >= FEWEST_ROWS_FOR_A_VERDICT)
    return Slices(column, dict(zip(labels.categories[large], codes == large[:, None], strict=True)))


@memoized(keep=2)
def _in_slices(result: DetectorResult, slices: Slices, lower: bool) -> dict[str, DetectorResult]:
    """The detector, in this direction, on each slice in which it scores enough rows."""
    rule = result._rule if result.lower == lower else result._rule.reversed()
    has_score, found = np.isfinite(rule.labelled.table.detectors[rule.name].scores[rule.labelled.indices]), {}
    for label, rows in slices.rows.items():
        if (rows & has_score).sum() >= FEWEST_ROWS_FOR_A_VERDICT:
            found[label] = DetectorResult(rule.restrict(rows & has_score), result._by_delta)
    return found


def _gains(slices: Mapping[str, DetectorResult], corrected: bool, reading: int) -> list[tuple[Estimate, int]]:
    """Each slice's gain and size, under the first reading of the score's origin (0) or the last (-1)."""
    return [(each._rule.evaluation(corrected).readings[reading].qini, each.n) for each in slices.values()]


@dataclass(frozen=True, eq=False)
class AcrossSlices:
    """One detector in every slice in which it scores enough rows.

    Attributes:
        pooled: Its line of the leaderboard on all rows.
        pooled_inside: The mean gain of those very scores inside the slices. A learned one has seen the slices here.
        slices: Its figures in each slice.
        corrected: Whether the corrections apply.
    """

    pooled: Standing
    pooled_inside: Estimate
    slices: Mapping[str, DetectorResult]
    _judges: Mapping[str, DetectorResult]
    corrected: bool

    @property
    def name(self) -> str:
        """The detector's name."""
        return self.pooled.name

    @property
    def lower(self) -> bool:
        """Whether a lower score is taken to predict more gain, in every slice."""
        return self.pooled.detector.lower

    def qini(self, label: str) -> Estimate:
        """Return its gain over random in one of its `slices`."""
        return self.slices[label]._rule.evaluation(self.corrected).qini

    def _under(self, reading: int) -> list[tuple[Estimate, int]]:
        return _gains(self.slices, self.corrected, reading)

    @lazy
    def within(self) -> Estimate:
        """Its mean gain inside the slices, weighted by their sizes. Telling the slices apart earns nothing here."""
        evaluation = self.pooled.detector._rule.evaluation(self.corrected)
        return cast(Estimate, evaluation.both(weighted_mean(self._under(0)), weighted_mean(self._under(-1))))

    @property
    def p_differs(self) -> float:
        """The p-value that its true gain is the same in every slice."""
        return max(p_all_equal(self._under(0)), p_all_equal(self._under(-1)))

    @property
    def mostly_between(self) -> bool:
        """Whether it beats random on all rows, but the same scores have less than half of that gain inside slices."""
        most = max(2 * self.pooled_inside.value, cast(float, self.pooled_inside.high))
        return self.pooled.beats_random and most < self.pooled.performance.qini.value


@dataclass(frozen=True, eq=False)
class SliceTable:
    """Every detector in every slice.

    Attributes:
        slices: The slices.
        detectors: Those that are not inflated and score two or more slices, by name. Those that can route a new
            question come first, in order of their gain within the slices.
    """

    slices: Slices
    detectors: Mapping[str, AcrossSlices]

    @lazy
    def differing(self) -> list[str]:
        """The detectors whose gain differs between slices by more than its noise, allowing for their number."""
        adjusted = holm_adjusted(np.array([each.p_differs for each in self.detectors.values()]))
        return list(compress(self.detectors, adjusted < LEVEL))

    @property
    def leader(self) -> AcrossSlices | None:
        """The first of `detectors` that beats random both within the slices and on all rows."""
        return next(
            (each for each in self.detectors.values() if each.pooled.beats_random and each.within.above_zero), None
        )

    def overtaken(self, leader: AcrossSlices) -> dict[str, tuple[str, bool]]:
        """Return each slice in which a rival is ahead of the leader, with that rival and whether reliably so."""
        found = {}
        for label in leader.slices:
            results = filter(None, (each.slices.get(label) for each in self.detectors.values()))
            board = Leaderboard(tuple(results), leader.corrected)
            field = board._field(for_routing=not leader.pooled.detector.needs_answer)
            if field and (top := field[0]).name != leader.name:
                p = board.compare(top.name, leader.name).p_adjusted
                found[label] = top.name, p is not None and p * len(leader.slices) < LEVEL
        return found


def slice_table(
    board: Leaderboard, slices: Slices, retrained: Mapping[str, Mapping[str, DetectorResult]]
) -> SliceTable:
    """`retrained` holds the `judges` of a detector that is learned."""
    detectors = []
    for standing in board._field():
        judges, lower = (
            retrained.get(standing.name, dict.fromkeys(slices.rows, standing.detector)),
            standing.detector.lower,
        )
        if len(own := _in_slices(standing.detector, slices, lower)) > 1:
            found = {label: _in_slices(judges[label], slices, lower)[label] for label in own}
            inside = weighted_mean(_gains(own, board.corrected, 0))
            detectors.append(AcrossSlices(standing, inside, found, judges, board.corrected))
    if not detectors:
        raise RarscopeError(
            f"No detector can be judged fairly in two slices of {FEWEST_ROWS_FOR_A_VERDICT} or more labelled rows of "
            f"'{slices.column}'. Choose another column, or add or learn a detector."
        )
    detectors.sort(key=lambda each: (each.pooled.detector.needs_answer, -min(each.within.values)))
    return SliceTable(slices, {each.name: each for each in detectors})


@dataclass(frozen=True)
class Goal:
    """How a threshold is set on a slice.

    Attributes:
        way: `threshold`, `fraction`, `recover` or `spend`, as in `Analysis.select`.
        amount: Its value.
        cost_column: The column of the teacher's cost, if a spend is not a share of the calls.
    """

    way: str
    amount: float
    cost_column: str | None = None

    def _groups(self, evaluation: Evaluation, rows: Mask) -> int:
        """The tie groups that meet it, as far as these of the ranked rows can tell."""
        ranked = evaluation.ranked
        ranking = ranked.ranking
        if self.way == "fraction":
            kept = np.cumsum(np.bincount(ranking.group, rows))
            return int(np.searchsorted(kept, self.amount * kept[-1] + 1e-6))
        if self.way == "recover":
            readings = evaluation.readings
            return max(
                surely_recovering(only_on(each.deltas, rows), self.amount) or ranking.n_groups for each in readings
            )
        student, teacher = map(ranked.take, prices_of(ranked.labelled, self.cost_column))
        spend = student[rows].mean() + np.cumsum(np.bincount(ranking.group, teacher * rows)) / rows.sum()
        return best_within(payoff_at_every_cut(only_on(evaluation.deltas, rows)), spend, self.amount)


def goal_of(usual: Goal, **amounts: float | None) -> Goal:
    """The one amount that is given, checked, or else the `usual` goal."""
    require_numbers(**amounts)
    given = [replace(usual, way=way, amount=float(amount)) for way, amount in amounts.items() if amount is not None]
    if len(given) > 1:
        raise RarscopeError(f"Give {given[0].way} or {given[1].way}, not both.")
    goal = (*given, usual)[0]
    least, most, needs = _RANGES.get(goal.way, (0, 1, "a share above 0 and at most 1"))
    if not least < goal.amount <= most:
        raise RarscopeError(f"{goal.way} is {goal.amount:g}; give {needs}.")
    return goal


@dataclass(frozen=True)
class Crossing:
    """A threshold that was set on one slice, and what it delivers on another or, cross-validated, on the same.

    Attributes:
        chosen_on: The slice that set it.
        judged_on: The slice that judges it.
        threshold: The threshold.
        fraction: The share of that slice's questions that it sends to the teacher.
        recovered: The share of the teacher's whole gain there that it keeps. None unless that gain is clear.
        payoff: The accuracy that it gains per question there, less the cost.
        spend: What it spends per question there. Without a cost column this is `fraction` again.
    """

    chosen_on: str
    judged_on: str
    threshold: float
    fraction: float
    recovered: Estimate | None
    payoff: Estimate | None
    spend: float


def delivered(evaluation: Evaluation, groups: int | Ints, cost: float, variance_factor: float = 1.0) -> Delivery:
    """What keeping these tie groups delivers, under every reading of the score's origin."""
    found = [
        delivery(replace(each.deltas, variance_factor=max(each.deltas.variance_factor, variance_factor)), groups, cost)
        for each in evaluation.readings
    ]
    first, last = found[0], found[-1]
    recovered = last.recovered and evaluation.both(first.recovered, last.recovered)
    return Delivery(first.fraction, evaluation.both(first.payoff, last.payoff), recovered)


@memoized(keep=4)
def crossings(found: AcrossSlices, slices: Slices, lower: bool, goal: Goal, cost: float) -> list[Crossing]:
    """Set the rule on each slice and judge it on each. A slice on which the goal cannot be met sets no threshold."""
    crossed = []
    for here, there in product(found.slices, repeat=2):
        results = _in_slices(found._judges[there], slices, lower)
        threshold = _threshold(results[here]._rule.evaluation(found.corrected), goal)
        evaluation = results[there]._rule.evaluation(found.corrected)
        ranked, at_home = evaluation.ranked, here == there and goal.way != "threshold"
        if threshold is None or (at_home and ranked.folds is None):
            continue
        groups: int | Ints = ranked.ranking.groups_at(threshold)
        factor = 1.0
        if at_home:
            kept = [goal._groups(evaluation, np.asarray(ranked.folds != held)) for held in range(FOLDS)]
            groups, factor = np.array(kept)[ranked.folds], CROSS_VALIDATION_FACTOR
        student, teacher = map(ranked.take, prices_of(ranked.labelled, goal.cost_column))
        spend = float(np.mean(student + teacher * (ranked.ranking.group < groups)))
        crossed.append(
            Crossing(here, there, threshold, spend=spend, **vars(delivered(evaluation, groups, cost, factor)))
        )
    return crossed


@memoized()
def _threshold(evaluation: Evaluation, goal: Goal) -> float | None:
    if goal.way == "threshold":
        return goal.amount
    if goal.way == "recover" and delivered(evaluation, 0, 0.0).recovered is None:
        return None
    ranking = evaluation.ranked.ranking
    groups = goal._groups(evaluation, np.ones(len(ranking), dtype=bool))
    return ranking.threshold_for(groups) if groups else None


def worst_shortfall(found: Sequence[Crossing]) -> tuple[Crossing, Crossing] | None:
    """The threshold that most surely recovers less elsewhere, if any reliably does: at home, and away."""
    shares = {(each.chosen_on, each.judged_on): (each, each.recovered) for each in found if each.recovered}
    tests, worst, least = len(shares) - len(dict(shares.keys())), None, LEVEL
    for (here, _), (away, there) in shares.items():
        home, at_home = shares.get((here, here), (away, there))
        if (p := p_falls_short(at_home, there) * max(tests, 1)) < least:
            worst, least = (home, away), p
    return worst
