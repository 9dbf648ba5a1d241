"""Does a detector, and its threshold, hold on other data? This is what `Analysis.transfer` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.shown import Shown
from rarscope.core.learn.folds import FOLDS
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.learned import learned_in, learned_without
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.store import ResultStore
from rarscope.core.results.transfer import Crossing, Goal, SliceTable, crossings, slice_table, slices_of
from rarscope.core.text import transfer as text
from rarscope.core.text.summary import estimate_json

USUAL_SHARE_OF_GAIN = 0.8


@dataclass(frozen=True, eq=False)
class Transfer(Shown):
    """Detectors across the slices of a column, and one detector's threshold carried between them.

    Make one with `Analysis.transfer`. Gains and payoffs are accuracies, so 0.1 is ten points.

    Attributes:
        table: Every detector in every slice. Each of its `detectors`, by name, has `qini(slice)` and `within`.
        by: The detector whose threshold is carried.
        lower: Whether that threshold keeps the low scores.
        goal: How the threshold is set on each slice: its `way` and `amount`.
        cost: What using the teacher on one row costs, as an accuracy.
        oracle_fraction: The share of a slice's rows, by delta, that AUC counts as positives.
    """

    table: SliceTable
    by: str
    lower: bool
    goal: Goal
    cost: float
    oracle_fraction: float

    def __repr__(self) -> str:
        return f"<Transfer across {self.table.slices.column}: {len(self.table.slices.rows)} slices>"

    @property
    def simulated(self) -> bool:
        """Whether the file that it rests on is simulated."""
        return self.table.detectors[self.by].pooled.detector._rule.labelled.table.simulated

    @property
    def crossings(self) -> list[Crossing]:
        """The threshold set on each slice and judged on each, as `chosen_on`, `judged_on`, `recovered` and so on."""
        return crossings(self.table.detectors[self.by], self.table.slices, self.lower, self.goal, self.cost)

    @lazy
    def verdict(self) -> str:
        """Whether the threshold carries over, in a sentence or two."""
        return text.threshold_verdict(self.table, self.by, self.lower, self.goal, self.crossings)

    @lazy
    def detectors_verdict(self) -> str:
        """Whether one detector leads in every slice, and whether the slices differ by more than their noise."""
        return text.detectors_verdict(self.table)

    def to_frame(self) -> pd.DataFrame:
        """Return `crossings`, a row each. An estimate has the columns `_value`, `_se`, `_low` and `_high`."""
        return pd.json_normalize(self._crossings_json(), sep="_")

    def to_dict(self) -> dict[str, Any]:
        """Return what `rarscope transfer --json` prints."""
        table, detectors = self.table, {}
        slices: dict[str, Any] = {
            label: {"n": int(rows.sum()), "detectors": {}} for label, rows in table.slices.rows.items()
        }
        for name, each in table.detectors.items():
            for label, result in each.slices.items():
                auc = result.auc(self.oracle_fraction)
                figures = {"qini": estimate_json(each.qini(label)), "auc": estimate_json(auc.auc)}
                slices[label]["detectors"][name] = figures | {"auc_fraction": auc.fraction}
            detectors[name] = {
                "lower": each.lower,
                "pooled": estimate_json(each.pooled.qini),
                "within": estimate_json(each.within),
                "differs": name in table.differing,
                "mostly_between": each.mostly_between,
            }
        leader = getattr(table.leader, "name", None)
        return {
            "simulated": self.simulated,
            "across": table.slices.column,
            "rule": {"by": self.by, "lower": self.lower, self.goal.way: self.goal.amount},
            "slices": slices,
            "detectors": detectors,
            "transfer": self._crossings_json(),
            "verdicts": {"transfer": self.verdict, "detectors": self.detectors_verdict, "leader": leader},
        }

    def _crossings_json(self) -> list[dict[str, Any]]:
        return [
            vars(each) | {"recovered": estimate_json(each.recovered), "payoff": estimate_json(each.payoff)}
            for each in self.crossings
        ]


@memoized(keep=2)
def table_across(store: ResultStore, board: Leaderboard, column: str) -> SliceTable:
    """Learning again for each of many slices would take too long, so they are left out in five groups at most."""
    labelled, slices = store.labelled, slices_of(store.labelled, column)
    if all(each.name != LEARNED for each in board.results) or learned_in(labelled.table) is None:
        return slice_table(board, slices, {})
    judges: dict[str, DetectorResult] = {}
    for group in range(min(len(slices.rows), FOLDS)):
        left_out = np.zeros(len(labelled.table), dtype=bool)
        left_out[labelled.indices] = np.any(list(slices.rows.values())[group::FOLDS], axis=0)
        again = ResultStore(learned_without(labelled.table, left_out), labelled.samples)
        judges |= dict.fromkeys(list(slices.rows)[group::FOLDS], again.detector(LEARNED, False))
    return slice_table(board, slices, {LEARNED: judges})
