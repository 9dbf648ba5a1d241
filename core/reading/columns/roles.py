"""Which column plays which role, by name and content."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import grades
from rarscope.core.reading.columns.asking import ask_for_roles
from rarscope.core.reading.lists import BrokenList, Lists, holds_lists, read_lists
from rarscope.core.reading.names import GRADE_ROLES, ROLES, ROW_ROLES, SIDES, has_deltas
from rarscope.core.reading.sheet import Sheet, find_column, is_unnamed

Overrides = Mapping[str, str | None]

_NOT_GRADES = {"capped", "truncated", "finished", "tokens", "errors", "valid", "parsed", "answers", "predictions"}
_ACCURACY = {"acc", "accuracy"}


def assign_roles(sheet: Sheet, overrides: Overrides, *, lenient: bool = False) -> None:
    """Fill `sheet.roles`: the overrides, then what the format settles, then the best-named column that suits each role.

    `lenient` passes over the overrides that name a column of another file.
    """
    found = {role: name and find_column(sheet.frame, name) for role, name in overrides.items()}
    missing = {role: name for role, name in overrides.items() if name and not found[role]}
    sheet.chosen = {role: column for role, column in found.items() if role not in missing}
    free = set(sheet.frame.columns) - set(sheet.chosen.values())
    settled = {role: name for role, name in sheet.presets.items() if name is None or name in free} | dict(sheet.chosen)
    sheet.roles = roles = {role: column for role, column in settled.items() if column}
    open_roles = [role for role in ROLES if role not in settled]
    ties = {role: _assign(sheet, role) for role in open_roles if role not in ROW_ROLES}
    for side in SIDES:
        if f"{side}_samples" in open_roles and f"{side}_samples" not in roles:
            _assign_lists_that_match_rewards(sheet, side)
    if not has_deltas(roles) or "side" in roles or (sheet.named("side") and sheet.named("correct")):
        ties |= {role: _assign(sheet, role) for role in open_roles if role in ROW_ROLES}
    first = sheet.frame.columns[0]
    if "id" in open_roles and "id" not in roles and is_unnamed(first) and first not in roles.values():
        roles["id"] = first
    sheet.roles = {role: roles[role] for role in ROLES if role in roles}
    for role, name in {} if lenient else missing.items():
        ask_for_roles(sheet, f"has no column '{name}' to use as {role}.", **{role: roles.get(role)})
    for role, column in roles.items():
        if (rival := next(other for other in roles if roles[other] == column)) != role:
            ask_for_roles(sheet, f"cannot use the column '{column}' as both {rival} and {role}.", **{role: None})
    for role, tied in ties.items():
        if tied:
            ask_for_roles(sheet, f"has several columns that could be {role}: {cells.some(tied)}.", **{role: tied[0]})


def assign_pair(sheet: Sheet, pair: tuple[str, str]) -> bool:
    """Make two columns the student's and the teacher's, or the columns named after two conditions, as in `cot_acc`.

    Returns whether the sheet has them. One that has a student and a teacher already may only be naming those.
    """
    exact = [find_column(sheet.frame, name) for name in pair]
    if exact[0] and exact[1] and sheet.frame[exact[0]].dtype != object:
        kinds = ["samples" if holds_lists(sheet.frame[name]) else "reward" for name in exact]
        found = {f"{side}_{kind}": str(name) for side, kind, name in zip(SIDES, kinds, exact, strict=True)}
    else:
        found = _roles_named_after(sheet, pair)
    if not all(names.has_side(found, side) for side in SIDES):
        if has_deltas(sheet.roles) and (found or any(exact)):
            ask_for_roles(sheet, f"has results for only one of {cells.some(pair)}.")
        return False
    if found.items() <= sheet.roles.items():
        return True
    replaced = (*GRADE_ROLES, *ROW_ROLES, "delta")
    kept = {role: name for role, name in sheet.roles.items() if role not in replaced and name not in found.values()}
    sheet.roles = {role: (kept | found)[role] for role in ROLES if role in kept | found}
    sheet.chosen = {**sheet.chosen, **found}
    return True


def _roles_named_after(sheet: Sheet, pair: tuple[str, str]) -> dict[str, str]:
    """Read the columns' names with student and teacher in place of the two conditions."""
    stems = sorted(zip((cells.slug(name.lower()) for name in pair), SIDES, strict=True), key=lambda stem: -len(stem[0]))
    originals = {}
    for name in sheet.frame.columns:
        # A capital starts a word in `baseAcc`, but not in `CoT`.
        for padded in (f"_{cells.slug(name.lower())}_", f"_{cells.slug(name)}_"):
            if stem := next((stem for stem in stems if f"_{stem[0]}_" in padded), None):
                originals[padded.replace(f"_{stem[0]}_", f"_{stem[1]}_", 1).strip("_")] = name
                break
    renamed = Sheet(sheet.name, pd.DataFrame({alias: sheet.frame[name] for alias, name in originals.items()}))
    for role in (role for role in ROLES if role.startswith(SIDES)):
        _assign(renamed, role)
    return {role: originals[alias] for role, alias in renamed.roles.items()}


def rename_displaced(sheet: Sheet, before: Mapping[str, str]) -> None:
    """Mark the columns that a pair took from their roles, or an export would be read by their names again."""
    now = {name: role for role, name in sheet.roles.items()}
    moved = [name for role, name in before.items() if role in (*GRADE_ROLES[1:], "delta") and now.get(name) != role]
    titles = {name: f"{name} (as {now[name]})" if name in now else f"{name} (unused)" for name in moved}
    sheet.frame = sheet.frame.rename(columns=titles)
    sheet.roles = {role: titles.get(name, name) for role, name in sheet.roles.items()}


def prefer_accuracy(sheet: Sheet) -> None:
    """With a column a side: where each has an accuracy beside a reward that differs from it, take the accuracies."""
    found = {}
    for side in SIDES:
        role = f"{side}_reward"
        if (
            role in sheet.chosen
            or role not in sheet.roles
            or sheet.roles.keys() & {f"{side}_samples", f"{side}_correct"}
        ):
            return
        for name in sheet.frame.columns:
            if name != sheet.roles[role] and names.rank(role, name) is not None and _ACCURACY & set(cells.words(name)):
                found[role] = name
    if len(found) == 2 and any(_differ(sheet, sheet.roles[role], name) for role, name in found.items()):
        _note_accuracy(sheet, list(found.values()), [sheet.roles[role] for role in found])
        sheet.roles |= found


def confirm_run(sheet: Sheet) -> None:
    """Make sure of the grade and the id in a sheet whose rows are to be gathered, or ask."""
    roles = sheet.roles
    own = [role for role in GRADE_ROLES if role.startswith(sheet.side or "-") and role in roles]
    if own:
        roles["correct"] = roles[own[0]]
    if f"{sheet.side}_k" in roles:
        roles["k"] = roles[f"{sheet.side}_k"]
    if "correct" not in roles:
        ask_for_roles(sheet, "does not say which column is the grade.")
    if sheet.key is None:
        ask_for_roles(sheet, "needs an id or the question's text, to say which question each row belongs to.")
    if not own and "correct" not in (*sheet.chosen, *sheet.presets):
        _confirm_grade(sheet, roles["correct"])
    if "id" in roles and "id" not in sheet.chosen and sheet.frame[roles["id"]].is_unique:
        for name in sheet.frame.columns:
            if names.rank("id", name) is not None and 1 < sheet.frame[name].nunique() < sheet.frame[name].count():
                problem = f"has no repeats in '{roles['id']}' but has some in '{name}': either could be the id."
                ask_for_roles(sheet, problem, id=name)


def _confirm_grade(sheet: Sheet, graded: str) -> None:
    """A `score` is as often a detector as a grade, and a `reward` beside an accuracy is usually shaped."""
    if cells.slug(graded) in names.REWARDS:
        found = [name for name in sheet.frame.columns if names.names_accuracy(name) and _differ(sheet, graded, name)]
        if len(found) > 1:
            ask_for_roles(sheet, f"has several accuracies beside '{graded}': {cells.some(found)}.", correct=found[0])
        if found:
            sheet.roles["correct"] = found[0]
            _note_accuracy(sheet, found, [graded])
        return
    if cells.slug(graded) != "score":
        rivals = ("reward", "rewards", "score") if _ACCURACY & set(cells.words(graded)) else ("reward", "rewards")
        if shaped := [name for name in map(sheet.named, rivals) if name and _differ(sheet, graded, name)]:
            _note_accuracy(sheet, [graded], shaped)
        return
    if grades.are_binary(grades.first_values(sheet, graded)):
        return
    for name in sheet.frame.columns:
        values = (
            np.empty(0) if name in sheet.roles.values() or names.is_flag(name) else grades.first_values(sheet, name)
        )
        if len(np.unique(values)) == 2 and grades.are_binary(values):
            problem = f"has a '{graded}' that may be a detector, since '{name}' looks like right or wrong."
            ask_for_roles(sheet, f"{problem} Say which is the grade.", correct=name)
    sheet.note(
        "graded_by_score", f"{sheet.name}: '{graded}' was taken as the grade. If it is a detector, say which is."
    )


def _differ(sheet: Sheet, first: str, second: str) -> bool:
    if holds_lists(sheet.frame[first]) or holds_lists(sheet.frame[second]):
        ours, theirs = (grades.first_values(sheet, name) for name in (first, second))
        return len(ours) == len(theirs) and bool((np.abs(ours - theirs) > 0.01).any())
    return bool((np.abs(sheet.read_numbers(first).values - sheet.read_numbers(second).values) > 0.01).any())


def _note_accuracy(sheet: Sheet, taken: list[str], passed_over: list[str]) -> None:
    sheet.note(
        "accuracy_preferred",
        f"{sheet.name} is graded by {cells.some(taken)}, not {cells.some(passed_over)}, which may reward more than "
        "being right, such as the format.",
    )


def _assign(sheet: Sheet, role: str) -> list[str]:
    """Give `role` its column, or return the columns that fit it equally well."""
    ranks = {
        name: (role == "correct" and not _lists_right_or_wrong(sheet, name), rank)
        for name in sheet.frame.columns
        if name not in sheet.roles.values()
        and (rank := names.rank(role, name)) is not None
        and _suits(role, sheet.frame[name])
    }
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1 and role not in ("question", "rewrite"):
        return best
    if best:
        sheet.roles[role] = min(best)
    return []


def _lists_right_or_wrong(sheet: Sheet, name: str) -> bool:
    """Such lists are the finest evidence, so they come before a mean of them under a better name."""
    values = grades.first_values(sheet, name) if holds_lists(sheet.frame[name]) else np.empty(0)
    return len(values) > 0 and grades.are_binary(values)


def _suits(role: str, column: pd.Series) -> bool:
    if role in ("question", "rewrite"):
        return cells.is_text(column)
    if role.endswith("_samples"):
        return holds_lists(column) and not _holds_answers(column)
    if role.endswith(("_reward", "_correct")):
        return column.dtype != object and not holds_lists(column)
    return True


def _holds_answers(column: pd.Series) -> bool:
    """Lists of texts or of numeric answers, as opposed to grades with a fault that should be reported."""
    filled = cells.filled_head(column).head(200)
    filled = filled[~cells.matches(cells.text(filled), r"^\s*\[\s*\]\s*$")].head(20)
    try:
        if _are_grades(read_lists(filled)) and not _quotes_truths(filled):
            return False
    except BrokenList:
        pass
    spelled = cells.folded(filled).drop_null()
    wordy = cells.matches(spelled, r"""["'][^"',\s]|[\[, ][2-9]|[\[, ]1\d""")
    return 2 * int(wordy.sum()) > len(spelled)


def _are_grades(lists: Lists) -> bool:
    return bool(((lists.values >= 0) & (lists.values <= 1)).all())


def _quotes_truths(column: pd.Series) -> bool:
    """The strings "True" and "False" are a model's answers to a logic question, not its grades."""
    return bool(cells.matches(cells.folded(column), r"""["'](true|false|yes|no)["']""").any())


def _assign_lists_that_match_rewards(sheet: Sheet, side: str) -> None:
    """Lists under an unfamiliar name are taken for grades only if they add up to the side's rewards."""
    if f"{side}_reward" not in sheet.roles:
        return
    head = sheet.frame.head(cells.HEAD_ROWS)
    rewards = cells.read_numbers(head[sheet.roles[f"{side}_reward"]]).values
    for name in head.columns:
        parts = set(cells.words(name))
        if side not in parts or parts & _NOT_GRADES or name in sheet.roles.values() or not holds_lists(head[name]):
            continue
        try:
            lists = read_lists(head[name])
        except BrokenList:
            continue
        boundaries = [lists.lengths]
        if "k_original" in sheet.roles:
            stated = cells.read_numbers(head[sheet.roles["k_original"]]).values
            boundaries.append(np.fmin(np.maximum(stated, 0), lists.lengths).astype(np.int32))
        compared = (lists.lengths > 0) & ~np.isnan(rewards)
        for lengths in boundaries:
            agree = np.abs(lists.sum_of_first(lengths) / np.maximum(lengths, 1) - rewards) < 0.0051
            if compared.any() and agree[compared].mean() >= 0.9 and _are_grades(lists):
                sheet.roles[f"{side}_samples"] = name
                return
