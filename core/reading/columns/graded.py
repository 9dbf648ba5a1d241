"""Whether the column that a name suggested is really the grade: a `reward` may be shaped, and a `score` a detector."""

import numpy as np

from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import grades
from rarscope.core.reading.columns.asking import ask_for_roles
from rarscope.core.reading.lists import holds_lists
from rarscope.core.reading.names import GRADE_ROLES, SIDES
from rarscope.core.reading.sheet import Sheet

_VERDICTS = ("correct", "is_correct", "passed", "exact_match")  # These serve as an accuracy where a run has none.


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
    if not {"correct", *own} & {*sheet.chosen, *sheet.presets}:
        _confirm_grade(sheet, roles["correct"])
    if "id" in roles and "id" not in sheet.chosen and sheet.frame[roles["id"]].is_unique:
        for name in sheet.frame.columns:
            if names.rank("id", name) is not None and 1 < sheet.frame[name].nunique() < sheet.frame[name].count():
                problem = f"has no repeats in '{roles['id']}' but has some in '{name}': either could be the id."
                ask_for_roles(sheet, problem, id=name)


def _confirm_grade(sheet: Sheet, graded: str) -> None:
    accuracies = [name for name in _accuracies_beside(sheet, graded) if grades.differ(sheet, graded, name)]
    if len(accuracies) > 1:
        problem = f"has several accuracies beside '{graded}': {cells.some(accuracies)}."
        ask_for_roles(sheet, problem, correct=accuracies[0])
    if accuracies:
        sheet.roles["correct"] = accuracies[0]
        _note_accuracy(sheet, accuracies, [graded])
    elif _is_doubtful_score(sheet, graded):
        for name in sheet.frame.columns.difference(list(sheet.roles.values()), sort=False):
            values = grades.first_values(sheet, name)
            if len(np.unique(values)) == 2 and grades.are_binary(values) and not names.is_flag(name):
                problem = f"has a '{graded}' that may be a detector, since '{name}' looks like right or wrong."
                ask_for_roles(sheet, f"{problem} Say which is the grade.", correct=name)
        _note_score(sheet, [graded])
    else:
        rivals = map(sheet.named, ("reward", "rewards", *(["score"] if names.names_accuracy(graded) else [])))
        if shaped := [name for name in rivals if name and name != graded and grades.differ(sheet, graded, name)]:
            _note_accuracy(sheet, [graded], shaped)


def confirm_columns(sheet: Sheet) -> None:
    """Make sure of the grades in a sheet that has columns for each side, or ask. The caller's choices stand."""
    for side in SIDES:
        _release_detector(sheet, side)
    graded = names.graded_columns(sheet.roles)
    if set(graded) & set(sheet.chosen.values()):
        return
    accuracies = [name for column in graded for name in _accuracies_beside(sheet, column)[:1]]
    if len(accuracies) == 2 and any(map(grades.differ, [sheet] * 2, graded, accuracies)):
        sheet.roles = {role: name for role, name in sheet.roles.items() if name not in (*graded, *accuracies)}
        for side, name in zip(SIDES, accuracies, strict=True):
            sheet.roles[f"{side}_{'samples' if holds_lists(sheet.frame[name]) else 'reward'}"] = name
        _note_accuracy(sheet, accuracies, list(graded))
    elif scores := [name for name in graded if _is_doubtful_score(sheet, name)]:
        _note_score(sheet, scores)


def _release_detector(sheet: Sheet, side: str) -> None:
    """A column such as `student_score` is not the side's reward where the lists or the deltas say otherwise."""
    role, roles = f"{side}_reward", sheet.roles
    if role not in roles or role in sheet.chosen or not _is_doubtful_score(sheet, roles[role]):
        return
    if lists := roles.get(f"{side}_samples"):
        if grades.differ(sheet, roles[role], lists):
            del roles[role]
    elif "delta" in roles and not all(names.has_side(roles, each) for each in SIDES):
        scores, deltas = (sheet.read_numbers(roles[each]).values for each in (role, "delta"))
        others = scores + deltas if side == "student" else scores - deltas
        if (np.abs(others - 0.5) > 0.52).any() and not (np.abs(deltas) > 1).any():
            problem = f"has a '{roles[role]}' that may be a detector: with the deltas it gives rewards outside 0 to 1."
            ask_for_roles(sheet, problem, **{role: None})


def _accuracies_beside(sheet: Sheet, reward: str) -> list[str]:
    """Return the accuracies named like a reward, as `acc` is beside `reward` and `cot_acc` beside `cot_reward`."""
    words = set(cells.words(reward))
    if not words & names.REWARDS or words & names.ACCURACIES:
        return []
    found = [name for name in sheet.frame.columns if names.names_accuracy(name, of=words - names.REWARDS)]
    verdicts = filter(None, map(sheet.named, _VERDICTS if words <= names.REWARDS else ()))
    return found or [name for name in verdicts if grades.are_grades(grades.first_values(sheet, name))]  # not counts


def _is_doubtful_score(sheet: Sheet, name: str) -> bool:
    is_score = "score" in cells.words(name) and name != sheet.roles.get("delta")
    return is_score and not grades.are_binary(grades.first_values(sheet, name))


def _note_accuracy(sheet: Sheet, taken: list[str], passed_over: list[str]) -> None:
    sheet.note(
        "accuracy_preferred",
        f"{sheet.name} is graded by {cells.some(taken)}, not {cells.some(passed_over)}, which may reward more than "
        "being right, such as the format.",
    )


def _note_score(sheet: Sheet, scores: list[str]) -> None:
    message = f"{sheet.name} is graded by {cells.some(scores)}."
    sheet.note("graded_by_score", f"{message} If that is a detector, say which column is the grade (--column).")
