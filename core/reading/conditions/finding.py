"""Finding out whether a source has three or more conditions, and gathering them all if so."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from rarscope.core.data.conditions import FEWEST_CONDITIONS
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.columns import fractions, grades, groups
from rarscope.core.reading.columns.asking import grade_columns
from rarscope.core.reading.conditions import several_files
from rarscope.core.reading.conditions.gathering import Gathered, gather_source
from rarscope.core.reading.lists import holds_lists
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.unclear import Unclear

_PLAINLY_GRADES = {"acc", "accuracy", "correct", "passed"}
_MISSPELT = 0.2  # Beside two conditions, a third with less than this share of their rows may be only a slip.


def gather_whole(sheet: Sheet, options: Options) -> Gathered | None:
    """Gather the conditions that the caller listed, or else all that are found. None if there are under three.

    A caller who wants only a pair is not stopped by a fault in some other condition.
    """
    try:
        return _gather_all(sheet.copy(), options)
    except RarscopeError as error:
        if options.compared or not options.conditions:
            raise
        problem = error.problem if isinstance(error, Unclear) else error
        sheet.note("conditions_unread", f"Only the pair was read, so the conditions are not compared. {problem}")
        return None


def _gather_all(sheet: Sheet, options: Options) -> Gathered | None:
    found = options.compared
    if not found:
        found = () if names.is_wide(sheet.roles) else _in_rows(sheet, options) or _in_columns(sheet, options)
        if len(found) < FEWEST_CONDITIONS or not all(groups.find_label(found, name) for name in options.conditions):
            return None
    if len(found) > limits.MAX_CONDITIONS:
        raise RarscopeError(
            f"{sheet.name} has {len(found):,} conditions; the limit is {limits.MAX_CONDITIONS}. Name those to compare "
            "(--condition), or just two (--pair)."
        )
    return replace(gather_source(sheet, replace(options, conditions=found)), is_ordered=False)


def _in_rows(sheet: Sheet, options: Options) -> tuple[str, ...]:
    """The values of the condition column, or the names of the runs. A column that is found here takes that role."""
    if "side" not in sheet.roles and "side" not in sheet.chosen:
        several = [name for name in sheet.file_columns if sheet.frame[name].nunique() >= FEWEST_CONDITIONS]
        column = several_files.column_of_runs(sheet) if several else None
        if column and column not in several and options.expects_several:
            column = several[0]  # The runs are files, though they lie in two folders.
        if column := column or _dividing_column(sheet, options):
            sheet.roles = {role: name for role, name in sheet.roles.items() if name != column} | {"side": column}
    if "side" not in sheet.roles:
        return ()
    codes, labels = groups.labels(sheet.frame[sheet.roles["side"]])
    rows = np.bincount(codes + 1, minlength=1)[1:]
    if not options.expects_several and np.count_nonzero(rows >= _MISSPELT * rows.max(initial=0)) < FEWEST_CONDITIONS:
        return ()
    if sheet.roles["side"] in sheet.file_columns:
        stems = [label.removesuffix(PurePosixPath(label).suffix) for label in labels]
        is_file = sheet.roles["side"] == sheet.file_columns[0]
        labels = stems if is_file and len({stem.lower() for stem in stems}) == len(stems) else labels
    kept = options.where.get(sheet.roles["side"])
    return tuple(label for label in labels if not kept or groups.find_label(kept, label))


def _dividing_column(sheet: Sheet, options: Options) -> str | None:
    """The one column, such as `model`, that parts each question's rows into three or more things."""
    if "correct" not in sheet.roles:
        return None
    trial = sheet.copy()
    if "id" in trial.roles and "question" not in sheet.chosen:
        trial.roles.pop("question", None)  # A column called `prompt` may name the prompts, not hold the questions.
    values = groups.categories(trial)
    dividing = [name for name in groups.dividing_columns(trial, values) if len(options.where.get(name, ())) != 1]
    if len(dividing) != 1 or names.names_task(column := dividing[0]) or column in sheet.file_columns:
        return None
    if not options.conditions:
        sheet.note("conditions_preset", f"The conditions were taken from the column '{column}'.")
    return column


def _in_columns(sheet: Sheet, options: Options) -> tuple[str, ...]:
    """Columns of one kind that plainly hold grades. Any that could be a share of k count if several are expected."""
    columns = sorted(grade_columns(sheet), key=list(sheet.frame.columns).index) if _is_wide(sheet) else []
    words = Counter(word for name in columns for word in _PLAINLY_GRADES & set(cells.words(name)))
    kinds = [
        [name for name in columns if holds_lists(sheet.frame[name])],
        *([name for name in columns if word in cells.words(name)] for word, _ in words.most_common(1)),
    ]
    if options.expects_several:
        kinds.append([name for name in columns if _are_shares(sheet, name)])
    found = next((tuple(kind) for kind in kinds if len(kind) >= FEWEST_CONDITIONS), ())
    if found:
        message = f"The columns {cells.some(found, 20)} were each taken for a condition."
        sheet.note("conditions_preset", f"{message} If they are not, name the conditions (--condition).")
    return found


def _is_wide(sheet: Sheet) -> bool:
    return not sheet.is_log and (sheet.key is None or sheet.frame[sheet.key].is_unique or "correct" not in sheet.roles)


def _are_shares(sheet: Sheet, name: str) -> bool:
    values = grades.first_values(sheet, name)
    return grades.are_grades(values) and fractions.infer_k(values) is not None
