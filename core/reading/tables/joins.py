"""Second files joined by id: detector scores, and fresh samples."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.reading import cells
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.names import ROLES, SIDES, has_side
from rarscope.core.reading.sheet import Sheet, mostly_numbers
from rarscope.core.reading.tables.new_rewrite import join_new_rewrite
from rarscope.core.reading.tables.outcomes import Outcomes, read_outcomes
from rarscope.core.reading.tables.skips import stated_skips

_COPY_LEVEL = 0.001
_FEWEST_COPIED = 10
BOTH_SIDES = (
    "Held-out needs fresh samples on both sides: re-sampling only the teacher leaves about half the winner's curse "
    "in place, because the student's unlucky draw stays in the delta."
)


def _id_column(sheet: Sheet) -> str:
    if "id" not in sheet.roles:
        raise RarscopeError(
            f"{sheet.name} has no id column, and rows are never paired by position. "
            f"Name one 'id'. Its columns are: {cells.some(sheet.frame.columns, 12)}."
        )
    return sheet.roles["id"]


def _places(sheet: Sheet, other: Sheet) -> Ints:
    """Where each row of `sheet` is in `other`, or -1. Ids of `other` must be unique by now."""
    by_text = (
        "id" not in sheet.roles.keys() & other.roles.keys() and "question" in sheet.roles.keys() & other.roles.keys()
    )
    ours, theirs = (each.ids(each.roles["question"] if by_text else _id_column(each)) for each in (sheet, other))
    if not theirs.is_unique:
        other.refuse(other.roles["question"], theirs.duplicated(), "appears twice. Give both files ids to join on.")
    places = theirs.get_indexer(ours)
    if (places < 0).all():
        raise RarscopeError(
            f"{sheet.name} and {other.name} share no id: one has {cells.some(ours)} and the other "
            f"{cells.some(theirs)}. Write the ids the same way in both."
        )
    if len(unknown := theirs.delete(places[places >= 0])):
        message = f"{phrases.count(len(unknown), 'id')} of {other.name} left out, not being in {sheet.name}"
        sheet.note("unmatched_ids", f"{message}: {cells.some(unknown)}.")
    return places


def join_scores(sheet: Sheet, scores: Sheet) -> None:
    """Add the columns of `scores`. They never take a role, and never replace a column of the main file."""
    id_column = scores.key
    _drop_repeats(scores)
    places = _places(sheet, scores)
    columns = {str(name): column for name, column in scores.frame.items() if name != id_column}
    if not any(cells.is_number(c) or (cells.is_text(c) and mostly_numbers(c)) for c in columns.values()):
        raise RarscopeError(f"{scores.name} has no column of numbers beside its id. Add a column for each detector.")
    for name, column in columns.items():
        joined = column.reset_index(drop=True).reindex(places).set_axis(sheet.frame.index)
        if column.dtype == bool:
            joined = joined.astype("boolean")
        if name in sheet.frame.columns:
            if cells.text(joined[places >= 0]).equals(cells.text(sheet.frame[name][places >= 0])):
                continue
            sheet.note("renamed_column", f"Both files have a '{name}'; that of {scores.name} is '{name} (scores)'.")
            name = f"{name} (scores)"
        sheet.frame[name] = joined
    if (places < 0).any():
        message = f"{scores.name} has no scores for {sheet.rows_label(places < 0)}. Its detectors leave such rows out."
        sheet.note("missing_scores", message)
    sheet.notices += scores.notices


def _drop_repeats(sheet: Sheet) -> None:
    """Rows that repeat an id must repeat its values too: there is no telling which of two is meant."""
    key = sheet.key or _id_column(sheet)
    repeated = sheet.ids().duplicated()
    if repeated.any():
        spelled = pd.DataFrame({name: cells.series(cells.text(column)) for name, column in sheet.frame.items()})
        conflicting = repeated & ~spelled.duplicated().to_numpy()
        sheet.refuse(key, conflicting, "appears twice, with different values. Keep one row an id.")
        sheet.note(
            "duplicate_ids", f"{sheet.name} repeats an earlier row on {sheet.rows_label(repeated)}. Each counts once."
        )
        sheet.keep(~repeated)


def join_remeasured(sheet: Sheet, fresh: Sheet, k: int | None) -> None:
    """Append the fresh samples to each question's lists, after its k_original."""
    key = sheet.key or _id_column(sheet)
    sheet.refuse(key, sheet.ids().duplicated(), "appears twice. Keep one row an id to join on it.")
    _require_both_sides(fresh)
    fresh.takes_k = False
    _drop_repeats(fresh)
    places = _places(sheet, fresh)
    _refuse_pooled(fresh)
    outcomes = _outcomes(sheet, k)
    sheet.notices += fresh.notices
    # A file re-measured with a new rewrite may hold nothing but the originals in its usual lists.
    renewed = join_new_rewrite(sheet, fresh, places) and "k_original" in fresh.roles
    if outcomes.original.counts is None and not all(outcomes.lists):
        if not renewed or _outcomes(fresh, None).heldout:
            sheet.heldout = _fresh_beside_scores(sheet, outcomes.original, fresh, places)
        return
    own_lists, own_boundaries = _lists_of(sheet, outcomes)
    new_lists, new_boundaries = _lists_of(fresh, _outcomes(fresh, None))
    new_lists = [lists.take(places) for lists in new_lists]
    new_boundaries = [np.where(places < 0, 0, boundary[places]) for boundary in new_boundaries]
    has_originals = renewed or any(
        (new.lengths > boundary).any() for new, boundary in zip(new_lists, new_boundaries, strict=True)
    )
    if not has_originals and all(map(_is_copy, own_lists, new_lists)):
        raise RarscopeError(f"{fresh.name} is a copy of the samples in {sheet.name}. Give newly drawn samples.")
    later = []
    for side, own, boundary, new, new_boundary in zip(
        SIDES, own_lists, own_boundaries, new_lists, new_boundaries, strict=True
    ):
        if has_originals:
            _verify_originals(sheet, fresh, side, _head(own, boundary), _head(new, new_boundary))
            new = new.between(new_boundary, new.lengths)
        _refuse_copy(sheet, fresh, side, _head(own, boundary), new)
        later.append(_not_yet_held(own.between(boundary, own.lengths), new))
    measured = (own_boundaries[0] > 0) & (own_boundaries[1] > 0)
    if (orphans := ~measured & ((later[0].lengths > 0) | (later[1].lengths > 0))).any():
        message = f"{fresh.name} has samples for skipped questions, on {sheet.rows_label(orphans)}. They were not used."
        sheet.note("no_original_samples", message)
        later = [_head(lists, lists.lengths * measured) for lists in later]
    if not ((later[0].lengths > 0) & (later[1].lengths > 0)).any():
        if any(lists.lengths.any() for lists in later):
            raise RarscopeError(f"{fresh.name} has fresh samples on one side only. {BOTH_SIDES}")
        if not renewed:
            raise RarscopeError(f"{fresh.name} holds no sample that {sheet.name} lacks. Give newly drawn samples.")
    _store(sheet, [own.followed_by(new) for own, new in zip(own_lists, later, strict=True)], own_boundaries)
    if (pooled := (own_lists[0].lengths > own_boundaries[0]) & (later[0].lengths > 0)).any():
        message = f"{sheet.name} already had held-out samples on {sheet.rows_label(pooled)}"
        sheet.note("heldout_pooled", f"{message}. Those of {fresh.name} were pooled with them.")


def _outcomes(sheet: Sheet, k: int | None) -> Outcomes:
    quiet = sheet.copy()  # what there is to notice is said once, when the table is built
    return read_outcomes(quiet, k, stated_skips(quiet))


def _fresh_beside_scores(sheet: Sheet, original: Measurement, fresh: Sheet, places: Ints) -> Measurement:
    """A file of deltas or scores has no samples to append to, so the fresh results are kept at its own grain."""
    outcomes = _outcomes(fresh, None)
    later = (outcomes.heldout or outcomes.original).take(places)
    absent = (places < 0) | np.isnan(original.delta) | np.isnan(later.delta)
    if absent.all():
        raise RarscopeError(f"{fresh.name} has no labelled question of {sheet.name} on both sides. {BOTH_SIDES}")
    telling = ~absent & (original.delta != 0)
    if telling.sum() >= _FEWEST_COPIED and np.isclose(original.delta, later.delta, atol=0.005)[telling].all():
        raise RarscopeError(f"{fresh.name} repeats the deltas of {sheet.name}. Give newly drawn samples.")
    if original.student is None or later.student is None or later.teacher is None:
        return Measurement.from_delta(np.where(absent, np.nan, later.delta))
    return Measurement.from_rewards(*(np.where(absent, np.nan, side) for side in (later.student, later.teacher)))


def _require_both_sides(fresh: Sheet) -> None:
    if "k_original" in fresh.roles and not np.nansum(fresh.numbers(fresh.roles["k_original"])):
        del fresh.roles["k_original"]  # zero originals: all are fresh
    if not all(has_side(fresh.roles, side) for side in SIDES):
        raise RarscopeError(f"{fresh.name} does not have both student_samples and teacher_samples. {BOTH_SIDES}")


def _refuse_pooled(fresh: Sheet) -> None:
    """Without lists, a k above k_original leaves open whether a reward covers the first round, the second or both."""
    for side in SIDES:
        total = fresh.roles.get(f"{side}_k") or fresh.roles.get("k")
        original = fresh.roles.get(f"{side}_k_original") or fresh.roles.get("k_original")
        if not (total and original):
            continue
        first = fresh.whole_numbers(original)
        pooled = (first > 0) & (fresh.whole_numbers(total) > first)
        if lists := fresh.roles.get(f"{side}_samples"):
            results = [fresh.roles.get(role) for role in (f"{side}_reward", f"{side}_correct")]
            pooled &= fresh.frame[[name for name in results if name]].notna().any(axis=1).to_numpy()
            pooled &= fresh.grades(lists).lengths == 0
        problem = (
            f"is more than '{original}', so the results seem to pool the original samples with the fresh ones. "
            f"Give the sample lists, or the fresh samples' own results and k, without '{original}'."
        )
        fresh.refuse(total, pooled, problem)


def _lists_of(sheet: Sheet, outcomes: Outcomes) -> tuple[list[Lists], list[Ints]]:
    """Each side's lists and how much of them is original. Counts stand in as lists in a made-up order."""
    counts = outcomes.original.counts
    all_lists: list[Lists] = []
    boundaries: list[Ints] = []
    for place, (side, lists) in enumerate(zip(SIDES, outcomes.lists, strict=True)):
        reward = outcomes.original.student if side == "student" else outcomes.original.teacher
        rows = len(sheet.frame)
        lists = lists or Lists.of(np.zeros(0, np.uint8), np.zeros(rows, np.int32))
        column = sheet.roles.get(f"{side}_k_original") or sheet.roles.get("k_original")
        boundary = np.fmin(sheet.whole_numbers(column) if column else np.nan, lists.lengths).astype(np.int32)
        unlisted = (lists.lengths == 0) & (np.ones(rows, dtype=bool) if reward is None else ~np.isnan(reward))
        if unlisted.any():
            if counts is None:
                raise RarscopeError(f"{sheet.name} has no samples to join. {outcomes.no_counts_reason}")
            right, total = (values * unlisted for values in counts.columns[2 * place : 2 * place + 2])
            if not lists.lengths.any():
                sheet.rebuilt.add(side)
            # Seeded by the id, so that the same result gives the same list in any file.
            seeds = pd.util.hash_array((sheet.ids() + side).to_numpy(dtype=object), categorize=False)
            lists = lists.followed_by(Lists.shuffled(right, total, seeds))
            boundary = boundary + total
            sheet.k_inferred |= outcomes.k_inferred
            inferred = f" and an inferred k of {total.max()}" if outcomes.k_inferred else ""
            message = f"The {side}'s lists in {sheet.name} were rebuilt from its counts{inferred}, in a made-up order."
            sheet.note("rebuilt_lists", message)
        all_lists.append(lists)
        boundaries.append(boundary)
    return all_lists, boundaries


def _head(lists: Lists, lengths: Ints) -> Lists:
    return lists.between(np.zeros_like(lengths), lengths)


def _same_rows(first: Lists, second: Lists) -> Mask:
    alike = first.lengths == second.lengths
    lengths = first.lengths * alike
    differences = Lists.of(_head(first, lengths).values != _head(second, lengths).values, lengths)
    return alike & (differences.sum_of_first(lengths) == 0)


def _same_totals(first: Lists, second: Lists) -> Mask:
    totals = [lists.sum_of_first(lists.lengths) for lists in (first, second)]
    return (first.lengths == second.lengths) & np.isclose(totals[0], totals[1])


def _verify_originals(sheet: Sheet, fresh: Sheet, side: str, own: Lists, claimed: Lists) -> None:
    if (differ := (claimed.lengths > 0) & ~_same_totals(own, claimed)).any():
        raise RarscopeError(
            f"The {side}'s original samples in {fresh.name} are not those of {sheet.name} on "
            f"{sheet.rows_label(differ)}. Give the re-measurement of this very file, or only its fresh samples."
        )


def _is_copy(own: Lists, new: Lists) -> bool:
    """Whether `new` repeats `own` sample for sample, on too many samples for a few sure questions to explain."""
    offered = new.lengths > 0
    right = new.sum_of_first(new.lengths)
    telling = offered.sum() >= 20 or ((right > 0) & (right < new.lengths)).any() or offered.all()
    return bool(telling and _same_rows(own, new)[offered].all() and offered.any())


def _refuse_copy(sheet: Sheet, fresh: Sheet, side: str, originals: Lists, new: Lists) -> None:
    """Refuse one side's originals passed off as fresh, where chance cannot explain the likeness."""
    opening = _head(new, originals.lengths)
    offered, mixed = new.lengths > 0, _varies(originals)
    # A fresh draw repeats a mixed row's very order once in k times or less. A made-up order proves nothing.
    in_order = (
        side not in sheet.rebuilt | fresh.rebuilt
        and _same_rows(originals, opening)[offered].all()
        and np.log(originals.lengths[offered & mixed] + 1.0).sum() > -np.log(_COPY_LEVEL)
    )
    chance, repeats, rows = min(_repeated_rates(originals, lists, mixed) for lists in (new, opening))
    if in_order or chance < _COPY_LEVEL:
        raise RarscopeError(
            f"The {side}'s results in {fresh.name} repeat the original ones in {sheet.name} on {repeats:,} of the "
            f"{rows:,} questions where they could vary, far more than new samples would, so they are not fresh. "
            f"Draw new ones, with another seed, or add k_original if the lists start with the originals. {BOTH_SIDES}"
        )


def _varies(lists: Lists) -> Mask:
    """Rows whose grades are not all alike. The others may repeat for ever."""
    if lists.binary:
        right = lists.sum_of_first(lists.lengths)
        return (right > 0) & (right < lists.lengths)
    firsts = lists.values[np.repeat(lists.offsets[:-1], lists.lengths)]
    return Lists.of(lists.values != firsts, lists.lengths).sum_of_first(lists.lengths) > 0


def _repeated_rates(originals: Lists, new: Lists, mixed: Mask) -> tuple[float, int, int]:
    """A ceiling on the chance that fresh samples repeat so many rates, the repeats, and the rows compared."""
    k = new.lengths
    copied = originals.sum_of_first(originals.lengths) / np.maximum(originals.lengths, 1) * k
    binary = originals.binary and new.binary
    rows = mixed & (copied > 0) & (copied < k)
    if binary:  # a rate that the new k cannot express cannot be repeated
        rows &= np.isclose(copied, np.rint(copied))
        copied = np.rint(copied)
    repeats, compared = int(np.isclose(new.sum_of_first(k), copied)[rows].sum()), int(rows.sum())
    if not repeats:
        return 1.0, 0, compared
    # No true rate makes a count likelier than the count's own rate does, so this holds however rows were selected.
    right, k = copied[rows].astype(np.int64), k[rows]
    each = special.bdtr(right, k, right / k) - special.bdtr(right - 1, k, right / k) if binary else 0.5
    return float(special.bdtrc(repeats - 1, compared, np.mean(each))), repeats, compared


def _not_yet_held(held: Lists, new: Lists) -> Lists:
    """`new` without the held-out samples that the main file already has."""
    repeats = _same_rows(held, _head(new, held.lengths))
    return new.between(held.lengths, new.lengths) if repeats[new.lengths > 0].all() else new


def _store(sheet: Sheet, lists: list[Lists], boundaries: list[Ints]) -> None:
    columns: dict[str, Any] = {f"{side}_samples": each.to_column() for side, each in zip(SIDES, lists, strict=True)}
    columns["k_original"] = boundaries[0]
    if "teacher_k_original" in sheet.roles or ((boundaries[1] != boundaries[0]) & (lists[1].lengths > 0)).any():
        columns["teacher_k_original"] = boundaries[1]
    for role, values in columns.items():
        name = role if role not in sheet.frame.columns else f"{role}_list"
        sheet.frame[sheet.roles.setdefault(role, name)] = values
    sheet.roles = {role: sheet.roles[role] for role in ROLES if role in sheet.roles}
