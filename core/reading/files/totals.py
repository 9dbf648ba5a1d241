"""Rows that a spreadsheet adds around the questions: totals, averages and footnotes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.reading import cells
from rarscope.core.reading.columns import fractions
from rarscope.core.reading.sheet import Sheet, mostly_numbers

_TOTAL = r"(grand |sub-? ?)?totals?"
_SUMMARY = (
    rf"{_TOTAL}|sums?|means?|averages?|avg|overall|all|median|summary|count|min|max|std|stdev|sd|sem"
    "|gesamt|summe|mittelwert|moyenne"
)
_SUFFIX = r"( ?(\(.*\)|/ ?\w+|mean|average|rows|questions|of all))?[:.]?"
_EDGE_ROWS = 12
_UNLABELLED_ROWS = 3
_FEWEST_CELLS = 8

_Statistic = Callable[[Floats], float]
_LEVELS: list[_Statistic] = [np.sum, np.mean]
_SPREADS: list[_Statistic] = [
    np.std,
    lambda values: values.std(ddof=1),
    lambda values: values.std(ddof=1) / len(values) ** 0.5,
]
# A label that names a statistic must hold that one. The last four are too often a real value to count unnamed.
_BY_NAME: dict[str, list[_Statistic]] = {
    "sums?": [np.sum],
    "means?|averages?|avg": [np.mean],
    "std|stdev|sd|sem?|standard": _SPREADS,
    "median": [np.median],
    "min|minimum": [np.min],
    "max|maximum": [np.max],
    "count|^n$": [len],
}


def drop_totals(sheet: Sheet) -> None:
    """Leave out summary rows, each with a notice."""
    rows = len(sheet.frame)
    search = _Search(sheet, np.ones(rows, dtype=bool))
    search.drop_subtotals()
    for at_end in (True, False):
        search.drop_named(at_end=at_end)
    for at_end in (True, False):
        search.drop_computed(at_end=at_end)
    dropped = ~search.kept
    if dropped.any() and not dropped.all():
        message = f"{sheet.name}: {sheet.rows_label(dropped)} left out as a total or a note, not a question."
        sheet.note("totals_row", message)
        # A slice keeps the columns' memory shared, where a mask would copy them.
        last = rows - int(dropped.sum())
        sheet.frame = sheet.frame.iloc[:last] if dropped[last:].all() else sheet.frame.iloc[~dropped]


@dataclass(eq=False)
class _Search:
    """Weighs a row's label and its arithmetic together: either alone can be a coincidence."""

    sheet: Sheet
    kept: Mask
    parsed: dict[str, Floats | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.column = self.sheet.roles.get("id", self.sheet.frame.columns[0])
        rows = len(self.kept)
        sample = {*np.linspace(0, rows - 1, 50).astype(int).tolist(), *self.edge(True), *self.edge(False)}
        self.labels = {row: self.label(row) for row in sample}

    def label(self, row: int) -> str:
        label = (cells.spell(self.sheet.frame[self.column].iloc[row]) or "").strip()
        return "" if label.lower() in cells.MISSING else label

    def edge(self, at_end: bool) -> list[int]:
        """The kept rows near one end, outermost first."""
        rows = len(self.kept)
        near = range(rows - 1, max(rows - _EDGE_ROWS, 0), -1) if at_end else range(min(rows - 1, _EDGE_ROWS))
        return [row for row in near if self.kept[row]]

    def stands_out(self, row: int, others: Mask) -> bool:
        label = self.label(row)
        usual = {_shape(text) for other, text in self.labels.items() if others[other] and other != row}
        return _shape(label) not in usual

    def drop_subtotals(self) -> None:
        labels = self.sheet.frame[self.column]
        if not cells.is_text(labels):
            return
        found = np.flatnonzero(labels.str.contains("(?i)total", na=False).to_numpy())
        others = self.kept.copy()
        others[found] = False
        start = 0
        for row in found[:1_000].tolist():
            if _is_labelled_summary(self.sheet, row, rf"(.+ )?{_TOTAL}") and (
                "id" not in self.sheet.roles
                or _is_labelled_summary(self.sheet, row, _TOTAL)
                or (not self.label(row).islower() and self.stands_out(row, others))
                or self.matches(row, slice(start, row), _LEVELS) is not None
            ):
                self.kept[row], start = False, row + 1

    def drop_named(self, *, at_end: bool) -> None:
        for row in self.edge(at_end):
            if not (self.is_named(row, self.kept) or _is_note(self.sheet, row, at_end=at_end)):
                break
            self.kept[row] = False

    def is_named(self, row: int, others: Mask) -> bool:
        """A summary by its label alone, whose figures may be stale or weighted. A plain `sum` may be a question."""
        if not _is_labelled_summary(self.sheet, row, _SUMMARY):
            return False
        label = self.label(row)
        return not label or (not label.islower() and self.stands_out(row, others))

    def drop_computed(self, *, at_end: bool) -> None:
        """Drop the longest run of rows at one end that sums up the rest."""
        edge = self.edge(at_end)
        for size in range(len(edge), 0, -1):
            block, body = edge[:size], self.kept.copy()
            body[block] = False
            if all(self.is_odd(row, body) for row in block):
                found = self.is_named(block[-1], body) or self.is_computed(block[-1], body)
            else:
                found = at_end and size <= _UNLABELLED_ROWS and self.are_unlabelled_sums(block, body)
            if found and body.any():
                self.kept = body
                return

    def is_odd(self, row: int, body: Mask) -> bool:
        """Whether the label is unlike a question's, and the row has no text or samples of its own."""
        label = self.label(row)
        if not label or not (_has_summary_word(label) or self.stands_out(row, body)):
            return False
        filled, question = _filled(self.sheet, row), self.sheet.roles.get("question")
        own_text = question in filled and (question != self.column or len(label.split()) > 3)
        return not (own_text or _has_own_samples(self.sheet, filled) or re.fullmatch(r"[\W\d]+", label))

    def is_computed(self, row: int, body: Mask) -> bool:
        label = self.label(row).lower()
        if "id" not in self.sheet.roles and self.sheet.frame[self.column].eq(self.label(row)).sum() > 1:
            return False
        named = [each for name, group in _BY_NAME.items() if re.search(rf"\b({name})\b", label) for each in group]
        novel = self.matches(row, body, named or [*_LEVELS, *_SPREADS])
        if novel is None:
            return False
        # Under an unknown label, one fitting number beside a handful of rows is too easily chance.
        return _has_summary_word(label) or (any(novel) and len(novel) * int(body.sum()) >= _FEWEST_CELLS)

    def are_unlabelled_sums(self, block: list[int], body: Mask) -> bool:
        sheet, above = self.sheet, np.count_nonzero(body)
        for row in block:
            filled = _filled(sheet, row)
            if above < 3 or sheet.roles.get("id") in filled or _has_own_samples(sheet, filled):
                return False
            if any(self.numbers(name) is None for name in filled):
                return False
        novel = self.matches(block[-1], body, _LEVELS)
        if novel is None or any(self.matches(row, body, [*_LEVELS, *_SPREADS]) is None for row in block[:-1]):
            return False
        if sum(novel) >= (1 if "id" in sheet.roles else 2):
            return True
        return bool(any(novel) and len(novel) > 1 and above > 3 and self.matches(block[-1], body, [np.sum]))

    def numbers(self, name: str) -> Floats | None:
        column = self.sheet.frame[name]
        if cells.is_number(column):
            return self.sheet.read_numbers(name).values  # not kept, to spare memory
        if name not in self.parsed:
            numeric = cells.is_text(column) and mostly_numbers(column)
            self.parsed[name] = self.sheet.read_numbers(name).values if numeric else None
        return self.parsed[name]

    def matches(self, row: int, body: Mask | slice, statistics: list[_Statistic]) -> list[bool] | None:
        """If each number in the row is a statistic of `body`: for each, whether no row there has the same value."""
        novel = []
        for name in _filled(self.sheet, row):
            values = None if name == self.sheet.roles.get("id") else self.numbers(name)
            if values is None or not np.isfinite(value := values[row]):
                continue
            others = values[body]
            others = others[np.isfinite(others)]
            error = fractions.rounding_error(values[row : row + 1])[0] + 1e-4 * abs(value)
            if len(others) < 2 or not any(abs(statistic(others) - value) <= error for statistic in statistics):
                return None
            novel.append(value not in others)
        return novel or None


def _shape(label: str) -> tuple[bool, ...]:
    label = re.sub(r" ?\(.*\)", "", label)
    return bool(label), bool(re.search(r"\d", label)), label[:1].isupper(), " " in label


def _has_summary_word(label: str) -> bool:
    """In a short phrase. `sum_3` and `Sum 3` are ids."""
    words = re.sub(r" ?\(.*\)", "", label.lower())
    return len(words.split()) <= 3 and not re.search(r"\d", words) and bool(re.search(rf"\b({_SUMMARY})\b", words))


def _filled(sheet: Sheet, row: int) -> dict[str, str]:
    spelled = {name: (cells.spell(sheet.frame[name].iloc[row]) or "").strip() for name in sheet.frame.columns}
    return {name: cell for name, cell in spelled.items() if cell.lower() not in (*cells.MISSING, "[]")}


def _has_own_samples(sheet: Sheet, filled: dict[str, str]) -> bool:
    return any(sheet.roles.get(role) in filled for role in ("student_samples", "teacher_samples", "side"))


def _is_labelled_summary(sheet: Sheet, row: int, pattern: str) -> bool:
    filled = _filled(sheet, row)
    if not filled or _has_own_samples(sheet, filled):
        return False
    has_id = sheet.roles.get("id") in filled
    column = sheet.roles["id"] if has_id else next(iter(filled))
    if not re.fullmatch(f"({pattern}){_SUFFIX}", filled[column].lower()):
        return False
    # A task called "count" recurs in its column, and a question called "sum" has a text of its own.
    recurs = not has_id and "total" not in filled[column].lower() and sheet.frame[column].eq(filled[column]).sum() > 1
    question = sheet.roles.get("question")
    return not recurs and (question not in filled or (question == column and len(filled[column].split()) <= 2))


def _is_note(sheet: Sheet, row: int, *, at_end: bool) -> bool:
    """A row of units or rules, or a closing sentence. A lone id, having no spaces, is a question without results."""
    filled = _filled(sheet, row)
    if all(re.fullmatch(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]", cell) for cell in filled.values()):
        return not _has_own_samples(sheet, filled) and ("id" in sheet.roles or len(filled) > 0)
    first = sheet.frame.columns[0]
    lone = list(filled) == [first] and len(sheet.frame.columns) > 1 and first != sheet.roles.get("question")
    return at_end and lone and " " in filled[first] and not _has_own_samples(sheet, filled)
