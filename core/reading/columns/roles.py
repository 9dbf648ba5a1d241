"""Which column plays which role, by name and content."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, names
from rarscope.core.reading.lists import BrokenList, Lists, holds_lists, read_lists
from rarscope.core.reading.names import ROLES, SIDES
from rarscope.core.reading.sheet import Sheet, is_unnamed
from rarscope.core.reading.unclear import RolesNeeded

Overrides = Mapping[str, str | None]

_LONG_ROLES = ("side", "correct", "round")
_PREVIEW_ROWS = 20
_NOT_GRADES = {"capped", "truncated", "finished", "tokens", "errors", "valid", "parsed", "answers", "predictions"}


def has_side(roles: Mapping[str, str], side: str) -> bool:
    return any(f"{side}_{kind}" in roles for kind in ("samples", "correct", "reward"))


def has_deltas(roles: Mapping[str, str]) -> bool:
    return "delta" in roles or all(has_side(roles, side) for side in SIDES)


def ask_for_roles(sheet: Sheet, problem: str) -> NoReturn:
    message = (
        f"{sheet.name} {problem} Its columns are: {cells.some(sheet.frame.columns, 30)}. "
        "Rename them, or say which is which (--column ROLE=NAME)."
    )
    preview = sheet.frame.head(_PREVIEW_ROWS).reset_index(drop=True)
    raise RolesNeeded(message, list(sheet.frame.columns), preview, dict(sheet.roles))


def assign_roles(sheet: Sheet, overrides: Overrides) -> None:
    """Fill `sheet.roles`: the overrides first, then the best-named column whose content suits each other role."""
    roles = sheet.roles
    roles.clear()
    sheet.chosen = tuple(overrides)
    for role, name in overrides.items():
        if role not in ROLES:
            raise RarscopeError(f"There is no role '{role}'. The roles are: {', '.join(ROLES)}.")
        if name:
            column = find_column(sheet, name)
            if column is None:
                ask_for_roles(sheet, f"has no column '{name}' to use as {role}.")
            if rival := next((other for other, taken in roles.items() if taken == column), None):
                ask_for_roles(sheet, f"cannot use the column '{column}' as both {rival} and {role}.")
            roles[role] = column
    open_roles = [role for role in ROLES if role not in overrides]
    ties = [_assign(sheet, role) for role in open_roles if role not in _LONG_ROLES]
    for side in SIDES:
        if f"{side}_samples" in open_roles and f"{side}_samples" not in roles:
            _assign_lists_that_match_rewards(sheet, side)
    if not has_deltas(roles) or (sheet.named("side") and sheet.named("correct")):
        ties += [_assign(sheet, role) for role in open_roles if role in _LONG_ROLES]
    first = sheet.frame.columns[0]
    if "id" in open_roles and "id" not in roles and is_unnamed(first) and first not in roles.values():
        roles["id"] = first
    sheet.roles = {role: roles[role] for role in ROLES if role in roles}
    if tie := next(filter(None, ties), None):
        ask_for_roles(sheet, tie)


def find_column(sheet: Sheet, name: str) -> str | None:
    if name in sheet.frame.columns:
        return name
    alike = [column for column in sheet.frame.columns if cells.words(column) == cells.words(name) != ()]
    return alike[0] if len(alike) == 1 else None


def _assign(sheet: Sheet, role: str) -> str | None:
    """Give `role` its column, or say why the choice is ambiguous."""
    ranks = {
        name: rank
        for name in sheet.frame.columns
        if name not in sheet.roles.values()
        and (rank := names.rank(role, name)) is not None
        and _suits(role, sheet.frame[name])
    }
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1 and role not in ("question", "rewrite"):
        return f"has several columns that could be {role}: {cells.some(best)}."
    if best:
        sheet.roles[role] = min(best)
    return None


def _suits(role: str, column: pd.Series) -> bool:
    if role in ("question", "rewrite"):
        return cells.is_text(column)
    if role.endswith("_samples"):
        return holds_lists(column) and not _holds_answers(column)
    if role.endswith(("_reward", "_correct")):
        return not holds_lists(column)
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
