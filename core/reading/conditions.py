"""Three or more conditions: all of them side by side, and the others as detectors for a pair."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.cache import memoized
from rarscope.core.data.detector import Detector, Origin
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.table import ConditionTable, Table
from rarscope.core.metrics.assumptions import sampling_variance
from rarscope.core.metrics.paired import copied_pairs
from rarscope.core.reading import carried, design, fresh, names
from rarscope.core.reading.detectors import varies
from rarscope.core.reading.names import GRADE_KINDS, omit, pick
from rarscope.core.reading.runs import Run, Runs, counted
from rarscope.core.reading.sheet import Sheet

_MOST_SCORED_BY_DEFAULT = 4  # More of the other conditions' accuracies than this would crowd out the file's detectors.


@memoized()
def condition_table(source: Runs) -> ConditionTable:
    """Return all the conditions on their questions, in order of id."""
    runs, notices = counted([run.without(run.skipped) for run in source.runs], source.spec)
    later = source.fresh if source.fresh and set(source.names) <= set(source.fresh.names) else None
    if later:
        runs, noticed = fresh.joined_to_each(source, later, runs)
        notices += noticed
    order, rows = _order(source), []
    for run in runs:
        if np.isnan(run.reward).all():
            raise RarscopeError(f"{run.sheet.name} has no results for '{run.name}'. Name the others (--condition).")
        notices += run.scored_unlike(runs[0])
        right, k = np.array(run.counts) * (not run.no_counts_reason)
        reward = np.divide(right, k, out=run.reward.copy(), where=k > 0)
        rows.append([reward[order], k[order], run.lists.mean_between(run.selected, run.lists.lengths)[order]])
    rewards, k, held = map(np.array, zip(*rows, strict=True))
    sheet, roles = _questions(source)
    questions = Table(
        name=sheet.name,
        digest=sheet.files[0].digest,
        frame=sheet.without(*sheet.text_columns).frame.iloc[order].reset_index(drop=True),
        positions=np.arange(len(order)),
        original=Measurement.from_rewards(rewards[0], rewards[1]),
        roles=roles,
        k_inferred=any(run.k_inferred for run in runs),
        simulated=design.is_simulated(sheet),
        preselected=design.preselection(sheet)[0],
        notices=tuple(dict.fromkeys([*source.notices, *notices])),
    )
    return ConditionTable(
        source.names,
        design.with_found_cluster(questions),
        rewards,
        k.astype(np.int32),
        None if np.isnan(held).all() else held,
        tuple(run.drawn for run in runs),
        np.broadcast_to(order, k.shape),
        next((run.no_counts_reason for run in runs if run.no_counts_reason), None),
        all_remeasured=later is not None,
    )


@memoized()
def _order(source: Runs) -> Ints:
    """The questions in order of id, so that no comparison of the conditions depends on the order of the rows."""
    has_key = names.has_key(source.roles)
    return np.asarray(source.ids.argsort(kind="stable")) if has_key else np.arange(len(source.questions.frame))


def _questions(source: Runs) -> tuple[Sheet, dict[str, str]]:
    """Return the columns that describe the questions under every condition, and the roles among them."""
    sheet, roles = source.questions, pick(source.roles, ("id", "question"))
    if source.runs[0].label is None:
        sheet = sheet.without(*chain.from_iterable(pick(run.roles, GRADE_KINDS).values() for run in source.runs))
        return sheet, names.held_in(sheet.columns, roles)
    roles |= pick(source.runs[0].roles, ["question"])
    columns = omit(carried.agreed(list(map(carried.columns_of, source.runs))), roles.values())
    return sheet.on(sheet.frame.rename(columns=roles).join(pd.DataFrame(columns, sheet.frame.index))), roles


def with_others(table: Table, source: Runs, rows: Mask, two: Sequence[Run]) -> Table:
    """Return the table of a pair on these questions, with the other conditions' accuracies among its detectors."""
    every, places = condition_table(source), _order(source).argsort()[rows]
    pair = [every.names.index(two[0].name), every.names.index(two[1].name)]
    crowded = "It is one of many other conditions." if len(every.names) - 2 > _MOST_SCORED_BY_DEFAULT else None
    found = omit(table.detectors, {run.graded for run in source.runs} - set(table.roles.values()))
    for at, name in enumerate(every.names):
        if at not in pair and varies(scores := every.rewards[at, places]):
            # A condition that shares its samples with one of the pair is no independent view of it.
            three = [at, *pair]
            noise = sampling_variance(every.correct[three], np.maximum(every.k[three], 1))
            copied = set(copied_pairs(every.rewards[three], noise))
            origin: Origin = "teacher" if (0, 2) in copied else "student" if (0, 1) in copied else "independent"
            detector = Detector(scores, built_in=True, set_aside=crowded, needs_answer=True, origin=origin)
            found.setdefault(f"accuracy_of_{name}", detector)
    return replace(table, conditions=every, detectors=found)
