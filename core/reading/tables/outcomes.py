"""From lists, counts, rewards or deltas to the original and held-out measurements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import fractions
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.sheet import Sheet

_NOISE = 1e-6
_SAID_TO_BE_SCORES = "You said that the rewards are scores, not counts of right answers (--k none)."


@dataclass(frozen=True, eq=False)
class Outcomes:
    original: Measurement
    heldout: Measurement | None = None
    lists: tuple[Lists | None, Lists | None] = (None, None)
    k_inferred: bool = False
    no_counts_reason: str | None = None
    selection: Measurement | None = None


@dataclass(eq=False)
class _Side:
    """One side's original samples. NaN marks what a row does not give."""

    name: str
    reward: Floats
    k: Floats
    lists: Lists | None = None
    boundary: Ints | None = None  # how much of each list is original
    k_inferred: bool = False
    selected: Ints | None = None  # how much of each list took part in selecting

    @property
    def later_k(self) -> Ints:
        if self.lists is None or self.selected is None:
            return np.zeros(len(self.reward), np.int32)
        return self.lists.lengths - self.selected


def read_outcomes(sheet: Sheet, k: int | None, skipped: Mask) -> Outcomes:
    """The finest evidence wins: lists, then counts, then rewards, then the delta. `skipped` rows get no teacher."""
    delta = stated_fractions(sheet, "delta")
    student, teacher = (read_side(sheet, side, k) for side in SIDES)
    if np.isnan(student.reward).all() and np.isnan(teacher.reward).all() and delta is not None:
        _note_ignored(sheet, skipped & ~np.isnan(delta))
        return _from_delta(sheet, np.where(skipped, np.nan, delta), student.k)
    _note_ignored(sheet, skipped & ~np.isnan(teacher.reward))
    teacher.reward = np.where(skipped, np.nan, teacher.reward)
    if delta is not None:
        _fill_from_delta(sheet, student, teacher, np.where(skipped, np.nan, delta))
    teacher.reward = np.where(np.isnan(student.reward), np.nan, teacher.reward)
    counts, reason = _count(sheet, student, teacher)
    original = Measurement.from_counts(counts) if counts else Measurement.from_rewards(student.reward, teacher.reward)
    _note_disagreements(sheet, original, student, teacher)
    return Outcomes(
        original,
        _heldout(sheet, student, teacher, ~np.isnan(original.delta)),
        (student.lists, teacher.lists),
        k_inferred=counts is not None and (student.k_inferred or teacher.k_inferred),
        no_counts_reason=reason,
        selection=_selection(student, teacher, counts),
    )


def _selection(student: _Side, teacher: _Side, counts: Counts | None) -> Measurement | None:
    columns = []
    for side in (student, teacher):
        if counts is None or side.lists is None or side.selected is None:
            return None
        columns += [side.lists.sum_of_first(side.selected), side.selected]
    staged = (counts.teacher_k > 0) & (columns[1] > 0) & (columns[3] > 0)
    found = Counts(*(np.where(staged, a, b).astype(np.int32) for a, b in zip(columns, counts.columns, strict=True)))
    return Measurement.from_counts(found) if (found.student_k > counts.student_k).any() else None


def stated_fractions(sheet: Sheet, role: str) -> Floats | None:
    """A reward or delta column, checked against its range."""
    if role not in sheet.roles:
        return None
    column = sheet.roles[role]
    values = sheet.numbers(column)
    if names.in_percent(column) and (np.abs(values) > 1).any():
        values = values / 100
    low = -1 if role == "delta" else 0
    sheet.refuse(
        column,
        (values < low - _NOISE) | (values > 1 + _NOISE),
        f"is outside {low} to 1. Give {role} as a fraction, or write percentages with a % sign.",
    )
    return np.clip(values, low, 1)


def _first_counts(sheet: Sheet, *roles: str) -> Floats:
    """On each row, the value of the first of these roles that has one."""
    values = np.full(len(sheet.frame), np.nan)
    for role in roles:
        if role in sheet.roles:
            values = np.where(np.isnan(values), sheet.whole_numbers(sheet.roles[role]), values)
    return values


def read_side(sheet: Sheet, name: str, k: int | None) -> _Side:
    rows = len(sheet.frame)
    boundaries = (f"{name}_k_original", "k_original")
    has_lists = f"{name}_samples" in sheet.roles
    ks = (*boundaries, f"{name}_k", "k") if has_lists else (f"{name}_k", "k", *boundaries)
    reward = stated_fractions(sheet, f"{name}_reward")
    side = _Side(
        name,
        reward=np.full(rows, np.nan) if reward is None else reward,
        k=_first_counts(sheet, *ks) if k is None else np.full(rows, float(k)),
    )
    if k is None and not has_lists and f"{name}_correct" not in sheet.roles and "k_original" in sheet.roles:
        # Beside k_original, k may count the later samples too, which rewards that fit k_original never saw.
        original_k = _first_counts(sheet, *boundaries, *ks)
        side.k = side.k if fractions.snap(side.reward, original_k)[1].any() else original_k
    if has_lists:
        _use_lists(sheet, side, _first_counts(sheet, *boundaries), k)
    elif f"{name}_correct" in sheet.roles:
        _use_counts(sheet, side)
    return side


def _use_counts(sheet: Sheet, side: _Side) -> None:
    column = sheet.roles[f"{side.name}_correct"]
    correct = sheet.numbers(column)
    given = ~np.isnan(correct)
    if ((correct > 0) & (correct < 1)).any() and np.nanmax(correct) <= 1 and np.nanmin(correct) >= 0:
        side.reward = np.where(np.isnan(side.reward), correct, side.reward)  # a share correct, not a count
        return
    correct = sheet.whole_numbers(column)
    or_option = ", or give k (--k)" if sheet.takes_k else ""
    if np.isnan(side.k).all():
        if not np.isnan(side.reward[given]).any():
            return  # the rewards say as much, and k can be told from them
        sheet.refuse(column, correct > 1, f"is a count, but out of how many? Add a column k{or_option}.")
        side.reward = correct
        return
    sheet.refuse(column, given & np.isnan(side.k), f"is a count, but this row has no k. Fill it in{or_option}.")
    sheet.refuse(column, correct > side.k, "is more than this row's k. Correct the count or k.")
    side.reward = np.divide(correct, side.k, out=side.reward.copy(), where=given & (side.k > 0))


def _use_lists(sheet: Sheet, side: _Side, stated_boundary: Floats, k: int | None) -> None:
    column = sheet.roles[f"{side.name}_samples"]
    side.lists = lists = sheet.grades(column)
    listed = lists.lengths > 0
    sheet.refuse(column, listed & (stated_boundary == 0), "has no original samples: k_original is 0. Correct it.")
    selected = _first_counts(sheet, "k_selection")
    if "k_original" not in sheet.roles:
        stated_boundary = np.fmin(stated_boundary, np.fmin.reduce(selected))
    sheet.refuse(sheet.roles.get("k_selection", ""), selected < stated_boundary, "is below k_original. Correct it.")
    side.boundary = boundary = np.fmin(stated_boundary, lists.lengths).astype(np.int32)
    side.selected = np.minimum(np.fmax(selected, boundary), lists.lengths).astype(np.int32)
    if (short := listed & (stated_boundary > lists.lengths)).any():
        message = f"'{column}' is shorter than k_original on {sheet.rows_label(short)}. The samples there were used."
        sheet.note("short_lists", message)
    if (other := listed & (boundary != side.k) & ~np.isnan(side.k) & ~short).any():
        sheet.note(
            "k_ignored",
            f"k is {side.k[other.argmax()]:g}, but '{column}' has {boundary[other.argmax()]} original samples on "
            f"{sheet.rows_label(other)}. The lists were used. If later entries are held out, add k_original.",
        )
    unlisted = ~listed & ~np.isnan(side.reward)
    if side.name == "teacher" and listed.any() and _are_placeholders(sheet, side.reward, unlisted, "teacher reward"):
        side.reward = np.where(unlisted, np.nan, side.reward)
    elif (unlisted & np.isnan(side.k)).any() and len(usual := pd.unique(boundary[listed])) == 1:
        side.k, side.k_inferred = np.where(np.isnan(side.k), usual[0], side.k), True
    side.reward = np.divide(lists.sum_of_first(boundary), boundary, out=side.reward.copy(), where=listed)
    side.k = np.where(listed, boundary, side.k)


def _are_placeholders(sheet: Sheet, values: Floats, rows: Mask, what: str) -> bool:
    """Whether rows without a teacher were filled with zeros, which would count as real results."""
    if not rows.any() or values[rows].any():
        return False
    message = f"A {what} of 0 with no teacher's results behind it was read as skipped, on {sheet.rows_label(rows)}."
    sheet.note("zero_filled", message)
    return True


def _note_ignored(sheet: Sheet, rows: Mask) -> None:
    if rows.any():
        sheet.note(
            "skipped_with_values",
            f"'{sheet.roles['skipped_reason']}' is set beside a result on {sheet.rows_label(rows)}. "
            "Such rows count as skipped; empty the reason to use them.",
        )


def _fill_from_delta(sheet: Sheet, student: _Side, teacher: _Side, delta: Floats) -> None:
    """Derive a missing reward from the other one and the delta."""
    for missing, known, sign in ((teacher, student, 1), (student, teacher, -1)):
        rows = np.isnan(missing.reward) & ~np.isnan(known.reward) & ~np.isnan(delta)
        partly_given = not np.isnan(missing.reward).all()
        if not rows.any() or (missing is teacher and partly_given and _are_placeholders(sheet, delta, rows, "delta")):
            continue
        missing.k = np.where(np.isnan(missing.k), known.k, missing.k)
        # Each is snapped first where it can be, since their sum carries the rounding of both.
        k = known.k if not np.isnan(known.k).all() else np.full(len(delta), fractions.infer_k(known.reward) or np.nan)
        derived = np.round(_snapped(known.reward, k) + sign * _snapped(delta, k), 12)
        problem = f"puts the {missing.name}'s reward outside 0 to 1. Give delta as teacher minus student."
        sheet.refuse(sheet.roles["delta"], rows & ((derived < -0.011) | (derived > 1.011)), problem)
        missing.reward = np.where(rows, np.clip(derived, 0, 1), missing.reward)


def _snapped(values: Floats, k: Floats) -> Floats:
    counts, off = fractions.snap(values, k)
    return values if off.any() else counts / np.maximum(k, 1)


def _count(sheet: Sheet, student: _Side, teacher: _Side) -> tuple[Counts | None, str | None]:
    """The counts behind the rewards, or the reason why there are none."""
    sides = (student, teacher)
    if sheet.scores_only:
        return None, _SAID_TO_BE_SCORES
    if any(side.lists is not None and not side.lists.binary for side in sides):
        return None, "The samples are graded between 0 and 1, not right or wrong. Grade each 0 or 1 to get counts."
    unknown = [~np.isnan(side.reward) & np.isnan(side.k) for side in sides]
    if any(rows.any() for rows in unknown):
        inferred = fractions.infer_ks(student.reward, teacher.reward)
        give_k = "give k (--k)" if sheet.takes_k else f"add a column k to {sheet.name}"
        for side, rows, k in zip(sides, unknown, inferred or (None, None), strict=True):
            stated = pd.unique(side.k[side.k > 0])
            if rows.any() and (len(stated) > 1 or (k is None and not len(stated))):
                return None, (
                    "The number of samples behind the rewards is not stated and their values do not prove it. "
                    f"If they are shares of k right-or-wrong samples, {give_k} or add the sample lists."
                )
            if rows.any() and not len(stated) and k == 2:
                return None, (
                    "Rewards of 0, 0.5 and 1 may be half credit or two samples, so they are read as scores. "
                    f"If each is the share right of two samples, {give_k}."
                )
            if rows.any():
                side.k, side.k_inferred = np.where(rows, stated[0] if len(stated) else k or 0, side.k), True
    columns = []
    for side in sides:
        counts, off = fractions.snap(side.reward, side.k)
        if off.any():
            row = off.argmax()
            reason = (
                f"The {side.name}'s reward {side.reward[row]:g} on {sheet.row_label(row)} is not one certain count out "
                f"of k = {side.k[row]:g}, so rewards are read as graded. Check k, or add the sample lists."
            )
            sheet.note("off_lattice", reason)
            return None, reason
        sampled = ~np.isnan(side.reward)
        columns += [np.where(sampled, values, 0).astype(np.int32) for values in (counts, side.k)]
    return Counts(*columns), None


def _from_delta(sheet: Sheet, delta: Floats, k: Floats) -> Outcomes:
    if sheet.scores_only:
        return Outcomes(Measurement.from_delta(delta), no_counts_reason=_SAID_TO_BE_SCORES)
    stated = not np.isnan(k).all()
    if not stated:
        k = np.full(len(delta), fractions.infer_k(delta) or np.nan)
    # A delta worked out from rounded rewards carries the rounding of both.
    steps, off = fractions.snap(delta, k, roundings=2 if stated else 1)
    if not off.any():
        snapped = steps / np.maximum(k, 1)
        if not stated and (np.abs(snapped - delta) > _NOISE).any():
            sheet.note("snapped", f"The deltas look like rounded multiples of 1/{k[0]:g}, and were read as such.")
        delta = snapped
    elif stated:
        row = off.argmax()
        message = f"The delta {delta[row]:g} on {sheet.row_label(row)} does not fit k. Deltas were used as written."
        sheet.note("off_lattice", message)
    reason = "The file has deltas only. Add student_reward and teacher_reward with k, or the sample lists."
    return Outcomes(Measurement.from_delta(delta), no_counts_reason=reason)


def disagreeing(stated: Floats, used: Floats, *, roundings: int = 1) -> Mask:
    """Rows where two values differ by more than the rounding of the stated one."""
    rows = np.abs(stated - used) > _NOISE
    rows[rows] = np.abs(stated[rows] - used[rows]) > roundings * cells.rounding_error(stated[rows])
    return rows


def _note_disagreements(sheet: Sheet, original: Measurement, student: _Side, teacher: _Side) -> None:
    for side in (student, teacher):
        finer = sheet.roles.get(f"{side.name}_samples") or sheet.roles.get(f"{side.name}_correct")
        stated = stated_fractions(sheet, f"{side.name}_reward") if finer else None
        if stated is not None and (rows := disagreeing(stated, side.reward)).any():
            sheet.note(
                "rewards_disagree",
                f"'{sheet.roles[f'{side.name}_reward']}' disagrees with the original samples in '{finer}' on "
                f"{sheet.rows_label(rows)}, as when rewards pool later samples. '{finer}' was used.",
            )
    stated = stated_fractions(sheet, "delta")
    if stated is not None and (rows := disagreeing(stated, original.delta, roundings=2)).any():
        row = rows.argmax()
        sheet.note(
            "delta_disagrees",
            f"'{sheet.roles['delta']}' is not teacher minus student on {sheet.rows_label(rows)}: it says "
            f"{stated[row]:g} where they give {original.delta[row]:g}. Teacher minus student was used.",
        )


def _heldout(sheet: Sheet, student: _Side, teacher: _Side, labelled: Mask) -> Measurement | None:
    sides = (student, teacher)
    later_k = [side.later_k for side in sides]
    both = labelled & (later_k[0] > 0) & (later_k[1] > 0)
    if (lopsided := labelled & ((later_k[0] > 0) != (later_k[1] > 0))).any():
        sheet.note(
            "one_sided_heldout",
            f"Later samples exist on one side only on {sheet.rows_label(lopsided)}, so they are not used as held-out. "
            "The other side's luck would stay in the delta: re-sampling only the teacher leaves about half the "
            "winner's curse in place. Re-sample both sides.",
        )
    if not both.any():
        return None
    columns = []
    for side, k in zip(sides, later_k, strict=True):
        assert side.lists is not None
        assert side.selected is not None
        later = side.lists.sum_of_first(side.lists.lengths) - side.lists.sum_of_first(side.selected)
        columns += [later * both, k * both]
    if not sheet.scores_only and all(side.lists is not None and side.lists.binary for side in sides):
        return Measurement.from_counts(Counts(*(column.astype(np.int32) for column in columns)))
    rewards = (np.where(both, total / np.maximum(k, 1), np.nan) for total, k in (columns[:2], columns[2:]))
    return Measurement.from_rewards(*rewards)


def require_labelled(sheet: Sheet, original: Measurement, skipped: Mask) -> None:
    if not np.isnan(original.delta).all():
        return
    if skipped.all():
        column = sheet.roles["skipped_reason"]
        cause = f"'{column}' is set on all of them ({cells.some(cells.distinct(sheet.frame[column]))})"
        fix = "Empty it on the rows that have a teacher, or annotate with a higher gate."
    else:
        cause = "none has both a student and a teacher result, or a delta"
        fix = "Run the teacher on some questions, or check the columns' roles."
    raise RarscopeError(f"Every row of {sheet.name} is skipped: {cause}. {fix}")
