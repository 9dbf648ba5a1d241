"""Finding where a source keeps its conditions: in columns, in a condition column, or in its files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from rarscope.core.data.conditions import FEWEST_CONDITIONS
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.columns import fractions, grades, groups
from rarscope.core.reading.columns.asking import ask, ask_for_roles, grade_columns, has_row_a_question, has_two_results
from rarscope.core.reading.columns.roles import assign_pair
from rarscope.core.reading.conditions import gathering, several_files
from rarscope.core.reading.conditions.gathering import NEEDS_TEACHER, RARE, Gathered, repeats_questions
from rarscope.core.reading.lists import holds_lists
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.unclear import Unclear

_PLAINLY_GRADES = {"acc", "accuracy", "correct", "passed"}


def gather_source(sheet: Sheet, options: Options) -> Gathered:
    """Gather the conditions of a source that holds them all, or ask where they are."""
    wanted = options.conditions
    may_be_long = "side" in sheet.chosen or ({"side", "correct"} <= sheet.roles.keys() and repeats_questions(sheet))
    if names.has_deltas(sheet.roles) and not may_be_long:
        unused = set(names.ROW_ROLES) - sheet.chosen.keys()
        sheet.roles = {role: name for role, name in sheet.roles.items() if role not in unused}
    if not {"side", "correct"} <= sheet.roles.keys():
        paired = sheet.copy()
        if names.has_deltas(sheet.roles) or (wanted and assign_pair(paired, (wanted[0], wanted[1]))):
            return gathering.gather_columns(sheet, paired, options)
        if "side" not in sheet.chosen and (column := _condition_column(sheet, wanted)):
            sheet.roles["side"] = column
    if "side" not in sheet.roles:
        _ask_for_other_side(sheet, wanted)
    gather = gathering.gather_files if sheet.roles["side"] in sheet.file_columns else gathering.gather_rows
    return gather(sheet, options)


def _condition_column(sheet: Sheet, wanted: Sequence[str]) -> str | None:
    """Return the column that holds the names that the caller gave, or else the files if they are runs."""
    for name, values in groups.categories(sheet).items() if wanted else ():
        if all(groups.find_label(values, each) for each in wanted):
            return name
    if "side" in sheet.roles or not sheet.file_columns or ("correct" not in sheet.chosen and has_two_results(sheet)):
        return None
    return several_files.column_of_runs(sheet)


def _ask_for_other_side(sheet: Sheet, wanted: Sequence[str]) -> None:
    if wanted:
        ask_for_roles(sheet, f"has no two columns, or two values of one column, named {cells.some(wanted)}.")
    if sheet.is_log:
        ask(sheet, f"{sheet.name} holds one run{NEEDS_TEACHER}")
    values = groups.categories(sheet)
    for name in groups.condition_columns(sheet, values):
        ask(
            sheet,
            f"{sheet.name} has rows for several values of '{name}' on each question: {cells.some(values[name], 20)}. "
            "Say which is the student and which the teacher, or keep one and give the teacher's run as a second file.",
        )
    is_graded = sheet.roles.keys() & {"correct", "student_reward", "student_samples"}
    if sheet.key and is_graded and not has_two_results(sheet):
        ask_for_roles(sheet, f"seems to hold one run{NEEDS_TEACHER}")
    ask_for_roles(
        sheet,
        "does not say where the student's and the teacher's results are. They may be two columns, one delta, or rows "
        "told apart by a condition column; or this is one run, and the teacher's is a second file.",
    )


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
    if not options.expects_several and np.count_nonzero(rows >= RARE * rows.max(initial=0)) < FEWEST_CONDITIONS:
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
    columns = sorted(grade_columns(sheet), key=list(sheet.frame.columns).index) if has_row_a_question(sheet) else []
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
        sheet.note(
            "conditions_preset",
            f"{message} If they are not, name the conditions on the Data page, or with --condition.",
        )
    return found


def _are_shares(sheet: Sheet, name: str) -> bool:
    values = grades.first_values(sheet, name)
    return grades.are_grades(values) and fractions.infer_k(values) is not None
