"""Proposing whether files are runs of the same questions, and what their rows are paired on."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Ints
from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import candidates, cells
from rarscope.core.reading.names import Roles, is_id
from rarscope.core.reading.sheet import SAMPLE_UUID, Sheet, notice_if
from rarscope.core.reading.spec import Doubt, Spec, as_role

_SHUFFLED_SHARE = 0.2  # Fewer equal texts than this may be chance, as when one run's questions are rephrased.
# Besides the question's own column, these may say which question a row is about.
_CONTENT = re.compile(r"((question|problem|prompt|input|doc)_)?(hash|text|statement)|instruction|sentence")


def column_of_runs(sheet: Sheet, roles: Roles, given: Spec) -> str | None:
    """Return the column of folders or of files, if the first two of them are runs of the same questions."""
    fewest = FEWEST_CONDITIONS if given.needs == "conditions" else 2
    for column in (*sheet.file_columns[1:], *sheet.file_columns[:1]):
        codes, labels = sheet.labels(column)
        is_pair = len(labels) == 2 and not column.endswith(("top_folder", "subfolder"))
        if len(labels) >= fewest and _are_runs(sheet.keep(codes < 2), codes[codes < 2], roles, is_pair=is_pair):
            return column
    return None


def _are_runs(two: Sheet, run: Ints, roles: Roles, *, is_pair: bool) -> bool:
    """Whether two files or folders are about the same questions. `run` says which each row is from.

    Texts are the best evidence, then ids together with gold answers, then gold answers alone, then ids alone.
    Only a lone pair may have equal ids and other texts, as when one run's questions were rephrased.
    """

    def shared(*columns: str | None) -> float:
        """The share of the smaller run's values that the other has too, or NaN if either has none."""
        filled = two.frame.reindex(columns=columns).notna().all(axis=1).to_numpy()
        groups = two.groups(*columns)
        first, second = set(groups[filled & (run == 0)]), set(groups[filled & (run == 1)])
        return len(first & second) / (min(len(first), len(second)) or np.nan)

    ids, texts, targets = map(roles.get, ("id", "question", "target"))
    if shared(SAMPLE_UUID) > 0 and not two.file_columns[1:]:  # A retried log holds the first attempt's samples again.
        return False
    if shared(texts) > 0.5:
        return True
    if shared(ids) > 0 and targets:
        return not shared(ids, targets) < 0.8 * shared(ids)
    if np.isnan(shared(ids)) and shared(texts) >= 0:
        return _same_targets(two.keep(run == 0), two.keep(run == 1), roles, roles)
    is_wide = "correct" not in roles and candidates.column_pairs(two, roles)
    return shared(ids) != 0 and (is_pair or np.isnan(shared(texts))) and not is_wide


def _same_targets(first: Sheet, second: Sheet, ours: Roles, theirs: Roles) -> bool:
    """Whether two runs have the same gold answers in the same order, and so the same questions."""
    if "target" not in ours.keys() & theirs.keys():
        return False
    targets = first.firsts(ours).frame[ours["target"]]
    return cells.are_equal(targets, second.firsts(theirs).frame[theirs["target"]]) and len(cells.distinct(targets)) > 1


def with_match(parts: Sequence[Sheet], spec: Spec) -> Spec:
    """Say what the runs are paired on, if not on their ids. A harness's ids are often only positions."""
    if "match" in spec.columns:
        return spec
    roles = [run.roles for run in spec.runs]
    firsts = list(map(Sheet.firsts, parts, roles))
    keys = list(map(Sheet.keys, firsts, roles))
    both = phrases.listed([str(run.label) for run in spec.runs[:3]])
    columns, with_ids = [own.get("question", "") for own in roles], sum("id" in own for own in roles)
    if with_ids < len(roles):
        message = f"{both} do not all have ids, so their rows were paired on the question's text."
        spec = spec.noting(*notice_if(spec.columns["side"] in parts[0].file_columns, "paired_by_text", message))
        is_moved = all(columns) and with_ids > 0
    else:
        first = firsts[0].frame
        others = [
            [name] * len(roles)
            for name in first.columns
            if _CONTENT.fullmatch(cells.slug(name)) and first[name].is_unique
        ]
        evidence = [(_moved(firsts, keys, each), each) for each in (*others, columns) if all(each)]
        (share, moved), columns = max(evidence, default=((0, 0), columns))
        is_moved = moved > 0 and share >= _SHUFFLED_SHARE
        outcome = "so they were paired by content" if is_moved else "but were paired by id: check that the ids agree"
        message = f"{both} have {phrases.count(moved, 'question')} under different ids, {outcome}."
        spec = spec.noting(*notice_if(moved, "runs_mismatched", message))
    if is_moved:
        return replace(spec, runs=tuple(map(lambda run, name: run.with_roles(match=name), spec.runs, columns)))
    if not all(columns) and set(keys[0].symmetric_difference(keys[1])) == {"0", str(len(keys[0]))}:
        raise Doubt(
            f"{both} seem to number their questions from 0 and from 1, so each would be paired with the next. Number "
            "them alike. If the ids are right, name their column to pair on it (--column match=NAME)."
        )
    if len(roles) == 2 and keys[0].intersection(keys[1]).empty:
        problem = (
            f"{both} share no id or question: one has {cells.some(keys[0], 2)}, the other {cells.some(keys[1], 2)}."
        )
        if _same_targets(parts[0], parts[1], roles[0], roles[1]):
            advice = "Their gold answers come in the same order, so they can be paired by those."
            raise Doubt(f"{problem} {advice}", *as_role("match", [roles[0]["target"]]))
        other_ids = [
            name
            for name in parts[0].columns_but(roles[0].get("id"))
            if is_id(name) and cells.is_unique(firsts[0].frame[name])
        ]
        advice = "Give two runs of the same questions, or say which column is the id."
        raise Doubt(f"{problem} {advice}", *as_role("id", other_ids))
    return spec


def _moved(firsts: Sequence[Sheet], keys: Sequence[pd.Index], columns: Sequence[str]) -> tuple[float, int]:
    """Compare each run with the first by these texts or hashes, and report on the one that differs most.

    Returns:
        The share of its questions that the two have in common, and how many of those are under another id.
    """

    def ids_by_text(first: Sheet, key: pd.Index, name: str) -> pd.Series:
        texts = pd.Index(first.stripped(name))
        return pd.Series(key, texts)[~texts.duplicated(False) & texts.notna()]

    ours, *others = map(ids_by_text, firsts, keys, columns)
    found = []
    for theirs, key in zip(others, keys[1:], strict=True):
        first, second = ours.align(theirs, join="inner")
        found.append((len(first) / min(len(keys[0]), len(key)), int((first != second).sum())))
    return max(found, key=lambda each: each[1])
