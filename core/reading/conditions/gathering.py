"""Gathering each condition's results by question, from columns, rows or files. Any two can then be paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.reading import Reading
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import grades, groups
from rarscope.core.reading.columns.asking import ask, ask_for_roles, describe
from rarscope.core.reading.columns.graded import confirm_columns, confirm_run
from rarscope.core.reading.columns.roles import assign_pair, rename_displaced
from rarscope.core.reading.conditions import pairing, runs, several_files
from rarscope.core.reading.conditions.runs import Run
from rarscope.core.reading.names import SIDES, has_deltas
from rarscope.core.reading.options import Options
from rarscope.core.reading.sheet import Sheet, find_column

RARE = 0.2  # A condition with less than this share of the commonest one's rows may be only a slip.
NEEDS_TEACHER = ", and a delta needs two. Give the teacher's run as a second file."


@dataclass(frozen=True, eq=False)
class Gathered:
    """A source's conditions.

    Attributes:
        sheet: The source as it was opened.
        options: What the caller said.
        reading: How it was read, as far as that holds for any pair.
        names: The conditions. Where the source or the caller says which is the student, that one is first.
        runs: Each condition's results by question. Empty if each has columns of its own in `sheet`.
        questions: The ids in the file's order, if the conditions are rows of one file.
        is_ordered: Whether the first two names are known to be the student and the teacher.
    """

    sheet: Sheet
    options: Options
    reading: Reading
    names: tuple[str, ...]
    runs: Mapping[str, Run] = field(default_factory=dict)
    questions: pd.Index | None = None
    is_ordered: bool = True

    def pair(self, student: str, teacher: str) -> tuple[Sheet, Reading]:
        """Return a new sheet with one row a question, for any two of `names`."""
        if student == teacher or not {student, teacher} <= set(self.names):
            raise RarscopeError(f"Give two different conditions of {self.sheet.name}: {cells.some(self.names, 20)}.")
        pair = (student, teacher)
        if not self.runs:
            return self._pair_columns(pair)
        first, second = self.runs[student], self.runs[teacher]
        if self.questions is None:
            sheet, files = pairing.pair_runs(first, second), (first.file, second.file)
        else:
            sheet, files = pairing.pair_conditions(first, second, self.questions), None
        sheet.name, sheet.notices = self.sheet.name, [*self.sheet.notices, *sheet.notices]
        named = pair if _are_own_names(pair) and not (pair == files and "." in student) else None
        return sheet, replace(self.reading, pair=named, runs=files, graded=(first.graded, second.graded))

    def default_pair(self) -> tuple[str, str]:
        """Return the student and the teacher, or ask which they are."""
        if len(self.names) == 2 and self.is_ordered:
            return self.names[0], self.names[1]
        column = self.sheet.roles.get("side")
        ask(
            self.sheet,
            f"{self.sheet.name} has {len(self.names)} conditions{f' in {cells.quote(column)}' if column else ''}: "
            f"{cells.some(self.names, 20)}. Say which is the student and which the teacher.",
        )

    def _pair_columns(self, pair: tuple[str, str]) -> tuple[Sheet, Reading]:
        sheet = self.sheet.copy()
        if self.options.conditions and not assign_pair(sheet, pair) and not has_deltas(sheet.roles):
            raise RarscopeError(
                f"{sheet.name} has no results for '{pair[0]}', or none for '{pair[1]}'. Check the names."
            )
        paired = dict(sheet.roles)
        confirm_columns(sheet)
        scale = _settle_grades(sheet, [sheet])
        several_files.qualify_ids(sheet)
        graded = names.graded_columns(sheet.roles)
        named = pair if _are_own_names(pair) else None
        reading = replace(self.reading, roles=dict(sheet.roles), pair=named, graded=graded, scale=scale)
        if paired != self.sheet.roles:
            rename_displaced(sheet, self.sheet.roles)
        return sheet, reading


def _are_own_names(pair: tuple[str, str]) -> bool:
    return not all(side in cells.words(name) for side, name in zip(SIDES, pair, strict=True))


def gather_columns(sheet: Sheet, paired: Sheet, options: Options) -> Gathered:
    """Gather a sheet with a row a question. `paired` is its copy with two of the conditions in their roles."""
    several_files.settle_tasks([paired, sheet])
    reading = describe(paired)
    if dividing := _experiment_columns(paired):
        values, rows = groups.categories(paired), paired.part(slice(None))
        reading = replace(reading, where=_keep_rows(rows, dividing), splitting=tuple(dividing), values=values)
        for name in _experiment_columns(rows):
            problem = (
                f"{sheet.name} repeats its questions for each value of '{name}' ({cells.some(values[name], 20)}). "
                "Keep one value, or pool them all by giving that column the role task."
            )
            ask(rows, problem, where={name: values[name][:1]})
        sheet.frame = rows.frame
    _note_files(sheet)
    return Gathered(sheet, options, reading, options.conditions or SIDES)


def repeats_questions(sheet: Sheet) -> bool:
    return sheet.key is not None and not sheet.frame[sheet.key].is_unique


def _often_repeats(sheet: Sheet) -> bool:
    """Whether any of a hundred questions recurs. One will if most do, and a large file need not be hashed whole."""
    if sheet.key is None:
        return False
    keys = sheet.frame[sheet.key]
    some = keys.iloc[:: -(-len(keys) // 100)].drop_duplicates()
    return int(keys.isin(some).sum()) > len(some)


def _experiment_columns(sheet: Sheet) -> list[str]:
    """Return the columns, such as `model`, under whose values a sheet with a row a question repeats its questions."""
    labels = [
        name
        for name in sheet.frame.columns.difference(list(sheet.roles.values()), sort=False)
        if (names.names_group(name) or cells.is_text(sheet.frame[name])) and not names.names_task(name)
    ]
    # An export holds the rows that were analysed together, so its question has been answered.
    if not labels or sheet.named("rarscope_format") or not _often_repeats(sheet):
        return []
    found = groups.condition_columns(sheet, [name for name in groups.categories(sheet) if name in labels])
    return [name for name in found if not several_files.numbers_own_questions(sheet, name)]


def gather_runs(student: Sheet, teacher: Sheet, options: Options) -> Gathered:
    """Gather two sources that each hold one run. The caller's names for them are only names."""
    for role, name in options.columns.items():
        if name and not (find_column(student.frame, name) or find_column(teacher.frame, name)):
            ask_for_roles(student, f"has no column '{name}' to use as {role}, nor has {teacher.name}.", **{role: None})
    for sheet in (student, teacher):
        if has_deltas(sheet.roles) or _names_both_sides(sheet):
            raise RarscopeError(f"{sheet.name} already holds both sides. Open it alone, without a teacher's run.")
        sheet.roles.pop("side", None)
    home = student.copy()
    home.notices = []
    labels = options.conditions[:2] or SIDES
    return _gather_sheets(home, dict(zip(labels, (student, teacher), strict=True)), options)


def _names_both_sides(sheet: Sheet) -> bool:
    labels = groups.labels(sheet.frame[sheet.roles["side"]])[1] if "side" in sheet.roles else []
    return set(map(names.side_of, labels)) >= set(SIDES)


def gather_files(sheet: Sheet, options: Options) -> Gathered:
    """Each file or folder is a run. Two are taken in the order given, unless their names say otherwise."""
    parts = several_files.split_files(sheet, sheet.roles["side"])
    found = [groups.find_label(list(parts), name) for name in options.conditions]
    if len(parts) == 2 and not any(found):
        order = names.student_first(*parts)
        message = f"{order[0]} was taken as the student's run and {order[1]} as the teacher's."
        sheet.note("run_order", f"{message} If not, swap them on the Data page (--pair).")
        return _gather_sheets(
            sheet, dict(zip(options.conditions or order, map(parts.__getitem__, order), strict=False)), options
        )
    chosen = {name: parts[label] for name, label in _choose(sheet, list(parts), options).items()}
    return replace(_gather_sheets(sheet, chosen, options), is_ordered=bool(found))


def _gather_sheets(home: Sheet, sheets: Mapping[str, Sheet], options: Options) -> Gathered:
    """Gather runs that each have a sheet. `home` takes the notices that concern them all."""
    each = list(sheets.values())
    for sheet in each:
        confirm_run(sheet)
    several_files.settle_tasks(each)
    reading = replace(describe(each[0]), shape="runs") if home.stands_alone else describe(home)
    reading = _filter_samples(each, reading)
    for sheet in each:
        _note_files(sheet)
    scale = _settle_samples(home, each)
    gathered = {name: runs.gather(sheet, runs.held_out_rows(sheet), options.k) for name, sheet in sheets.items()}
    return Gathered(home, options, replace(reading, scale=scale), tuple(sheets), gathered)


def gather_rows(sheet: Sheet, options: Options) -> Gathered:
    """Gather the conditions that a column tells apart."""
    confirm_run(sheet)
    several_files.settle_tasks([sheet])
    _note_files(sheet)
    rows = sheet.part(slice(None))
    reading = _filter_samples([rows], describe(sheet))
    column = sheet.roles["side"]
    codes, labels = groups.labels(rows.frame[column])
    rows.refuse(column, codes < 0, "is empty. Give every row its condition.")
    if len(labels) == 1:
        ask(sheet, f"{sheet.name} holds one run ({cells.quote(labels[0])}){NEEDS_TEACHER}", roles={"side": None})
    chosen = {name: labels.index(label) for name, label in _choose(sheet, labels, options).items()}
    wanted = np.isin(codes, list(chosen.values()))
    if not wanted.all():
        _note_rare_conditions(sheet, codes, labels, wanted)
        rows.keep(wanted)
        codes = codes[wanted]
    scale = _settle_samples(sheet, [rows])
    later = runs.held_out_rows(rows)
    gathered = {
        name: runs.gather(rows.part(codes == code), later[codes == code], options.k) for name, code in chosen.items()
    }
    is_ordered = bool(options.conditions) or tuple(map(names.side_of, chosen)) == SIDES
    questions = runs.number_questions(rows)[1]
    return Gathered(sheet, options, replace(reading, scale=scale), tuple(chosen), gathered, questions, is_ordered)


def _note_rare_conditions(sheet: Sheet, codes: Ints, labels: list[str], wanted: Mask) -> None:
    """Other conditions are left out as a matter of course, but one with very few rows may be a misspelling."""
    sizes = np.bincount(codes)
    if rare := [labels[code] for code in np.unique(codes[~wanted]) if sizes[code] < RARE * sizes.max()]:
        message = f"{sheet.name} has a few rows with the condition {cells.some(rare)}, which were left out."
        sheet.note("rare_conditions", f"{message} Check the spelling.")


def _choose(sheet: Sheet, labels: list[str], options: Options) -> dict[str, str]:
    """Return the conditions to gather, each with its label in the file: those that the caller named, or else all."""
    if not options.conditions:
        return {label: label for label in (names.student_first(*labels) if len(labels) == 2 else labels)}
    found = {name: groups.find_label(labels, name) for name in options.conditions}
    if missing := [name for name, label in found.items() if label is None]:
        ask(sheet, f"{sheet.name} has no condition {cells.some(missing)}. It has: {cells.some(labels, 20)}.")
    if len(set(found.values())) < len(found):
        ask(sheet, f"{cells.some(list(found))} name one condition of {sheet.name}. It has: {cells.some(labels, 20)}.")
    return {name: label for name, label in found.items() if label}


def _filter_samples(sheets: Sequence[Sheet], reading: Reading) -> Reading:
    """Apply the filters on columns that differ among a question's rows. Others wait until rows are gathered."""
    splitting: list[str] = []
    applied: dict[str, tuple[str, ...]] = {}
    for sheet in sheets:
        candidates = groups.categories(sheet).keys() | (sheet.options.where.keys() & set(sheet.frame.columns))
        own = groups.splitting_columns(sheet, sorted(candidates - {sheet.roles["correct"]}))
        splitting += own
        applied |= _keep_rows(sheet, own)
    return replace(reading, where=applied, splitting=tuple(dict.fromkeys(splitting)))


def _keep_rows(sheet: Sheet, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Apply the caller's filters on these columns, and return those filters."""
    filters = {name: values for name, values in sheet.options.where.items() if name in columns}
    for name, values in filters.items():
        codes, labels = groups.labels(sheet.frame[name])
        kept = [groups.find_label(labels, value) for value in values]
        if not all(kept):
            problem = f"{sheet.name} has no rows with {name}={values[kept.index(None)]}."
            ask(sheet, f"{problem} It has: {cells.some(labels, 20)}.", where={name: tuple(labels[:1])})
        sheet.keep(np.isin(codes, [labels.index(label) for label in kept if label]))
    return filters


def _settle_samples(home: Sheet, sheets: Sequence[Sheet]) -> grades.Scale | None:
    """Make sure that each question's rows are samples of one thing, and bring their grades to 0 to 1."""
    for sheet in sheets:
        values = groups.categories(sheet)
        for name in groups.dividing_columns(sheet, values):
            problem = (
                f"{sheet.name}: '{name}' divides each question's rows ({cells.some(values[name], 20)}), so they are "
                "not just more samples. Keep one value; or give the column the role task if each value numbers its own "
                "questions, or the role sample if the rows are samples after all."
            )
            if name in sheet.file_columns or names.names_task(name):
                ask(sheet, problem, roles={"task": name} if "task" not in sheet.roles else None)
            ask(sheet, problem, where={name: values[name][:1]})
    return _settle_grades(home, sheets)


def _settle_grades(home: Sheet, sheets: Sequence[Sheet]) -> grades.Scale | None:
    try:
        scale, notices = grades.settle_grades(sheets, home.options.scale, home.options.k)
    except grades.OtherScale as found:
        ask(found.sheet, str(found))
    home.notices += dict.fromkeys(notices)
    return scale


def _note_files(sheet: Sheet) -> None:
    if sheet.file_columns and len(files := cells.distinct(sheet.frame[sheet.file_columns[0]])) > 1:
        task = f" Each '{sheet.roles['task']}' has its own ids." if "task" in sheet.roles else ""
        message = f"{sheet.name}: {len(files):,} files were read as one table ({cells.some(files)})."
        sheet.note("files_stacked", f"{message} The column '{sheet.file_columns[0]}' says which.{task}")
