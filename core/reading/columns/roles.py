"""Which column plays which role, by name and content."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import grades
from rarscope.core.reading.columns.asking import ask_for_roles
from rarscope.core.reading.lists import BrokenList, holds_lists, read_lists, usual_grades
from rarscope.core.reading.names import GRADE_ROLES, ROLES, ROW_ROLES, SIDES, has_deltas
from rarscope.core.reading.sheet import Sheet, find_column, is_unnamed

Overrides = Mapping[str, str | None]

_NOT_GRADES = {"capped", "truncated", "finished", "tokens", "errors", "valid", "parsed", "answers", "predictions"}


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
        sheet.chosen = {**sheet.chosen, **found}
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
        return cells.is_text(column) and not _holds_grades(column)
    if role.endswith("_samples"):
        return holds_lists(column) and not _holds_answers(column)
    if role.endswith(("_reward", "_correct")):
        return column.dtype != object and not holds_lists(column)
    return True


def _holds_grades(column: pd.Series) -> bool:
    """Lists of right and wrong under a name like `rephrased` are a condition's results, not its text."""
    first = cells.text(column.head(cells.HEAD_ROWS).dropna().head(20))
    return usual_grades(first) is not None


def _holds_answers(column: pd.Series) -> bool:
    """Lists of texts or of numeric answers, as opposed to grades with a fault that should be reported."""
    filled = cells.filled_head(column).head(200)
    if cells.is_list(filled) and cells.arrow(filled).type.value_type == pa.uint8() and read_lists(filled).binary:
        return False  # the usual case, which needs no list spelled out
    filled = filled[~cells.matches(cells.text(filled), r"^\s*\[\s*\]\s*$")].head(20)
    try:
        if grades.are_grades(read_lists(filled).values) and not _quotes_truths(filled):
            return False
    except BrokenList:
        pass
    spelled = cells.folded(filled).drop_null()
    wordy = cells.matches(spelled, r"""["'][^"',\s]|[\[, ][2-9]|[\[, ]1\d""")
    return 2 * int(wordy.sum()) > len(spelled)


def _quotes_truths(column: pd.Series) -> bool:
    """The strings "True" and "False" are a model's answers to a logic question, not its grades."""
    return bool(cells.matches(cells.folded(column), r"""["'](true|false|yes|no)["']""").any())


def _assign_lists_that_match_rewards(sheet: Sheet, side: str) -> None:
    """Lists under an unfamiliar name are taken for grades only if they add up to the side's rewards."""
    reward = sheet.roles.get(f"{side}_reward")
    for name in sheet.frame.columns.difference(list(sheet.roles.values()), sort=False):
        words = set(cells.words(name))
        if reward and side in words and not words & _NOT_GRADES and holds_lists(sheet.frame[name]):
            values = grades.first_values(sheet, name)
            if len(values) and grades.are_grades(values) and grades.share_alike(sheet, name, reward) >= 0.9:
                sheet.roles[f"{side}_samples"] = name
                return
