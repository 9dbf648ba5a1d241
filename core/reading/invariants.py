"""What must hold of the rows that are taken for one question, whatever the names and the format."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.lists import Lists
from rarscope.core.reading import cells, names
from rarscope.core.reading.names import Roles, pick
from rarscope.core.reading.runs import NOISE, Run
from rarscope.core.reading.sheet import FEWEST_QUESTIONS, METRIC, SAMPLE_UUID, Sheet, differ_within, mostly_repeated
from rarscope.core.reading.spec import Doubt, as_filter, as_role

_MOST_LABELS = 200
_LONGEST_LABEL = 200
_FEWEST_OF_A_KIND = 10  # Fewer questions could look like retries, tallies or a merge by chance.


def categories(sheet: Sheet) -> dict[str, tuple[str, ...]]:
    """Return the labels of each column that has few."""
    found = {}
    for name in sheet.frame.select_dtypes(["number", "bool", "str"]).columns:
        column = sheet.frame[name]
        head = column.head(cells.HEAD_ROWS)
        if name in sheet.file_columns or (
            head.nunique() <= _MOST_LABELS
            and head.astype("str").str.len().max() <= _LONGEST_LABEL
            and column.nunique() <= _MOST_LABELS
            and not cells.holds_lists(head)
        ):
            found[name] = tuple(sheet.labels(name)[1])
    return found


def dividing(sheet: Sheet, groups: Ints, used: Iterable[str], *, share: float = 0.9) -> list[str]:
    """Return the columns that part a question's rows into different things, rather than into more samples.

    Samples differ by chance. Such a column instead divides at least `share` of the questions in the very same way, or
    has a name like `model`. `groups` numbers the questions, and the columns in `used` are passed over.
    """
    questions = groups.max() + 1

    def divides(name: str) -> bool:
        if name not in sheet.file_columns and names.subject(name) not in names.GROUPS:
            may_divide = not names.varies_by_chance(name) and questions >= FEWEST_QUESTIONS
            return may_divide and _alike(sheet, name, groups) >= share
        if cells.is_text(sheet.frame[name]):
            return bool(_are_mixed(sheet, name, groups).any())
        return _alike(sheet, name, groups) >= share  # Even a `step` may only count each sample's own steps.

    if len(groups) == questions:
        return []
    return list(filter(divides, categories(sheet.without(*used, METRIC, SAMPLE_UUID))))


def _are_mixed(sheet: Sheet, column: str, groups: Ints) -> Mask:
    """Return which groups hold several labels in this column. Two spellings of one, such as `CoT` and `cot`, do not."""
    codes = sheet.labels(column)[0]
    return differ_within(groups, codes, codes >= 0)


def _alike(sheet: Sheet, column: str, groups: Ints) -> float:
    """Return the share of the groups that hold the commonest mix of several values.

    Each tier of questions may have values of its own, so the commonest mix is found for each lowest value.
    """
    codes, questions = sheet.labels(column)[0], groups.max() + 1
    # Sums of random numbers are equal only where the same values occur equally often.
    weights = np.random.default_rng(0).integers(2**30, size=codes.max() + 2)
    mixes = pd.DataFrame({"lowest": pd.Series(codes).groupby(groups).min(), "mix": np.bincount(groups, weights[codes])})
    sizes = mixes[_are_mixed(sheet, column, groups)].value_counts().groupby("lowest").max()
    return float(sizes[sizes >= min(FEWEST_QUESTIONS, questions)].sum() / questions)


def check_undivided(sheet: Sheet, roles: Roles, groups: Ints, exempt: Iterable[str]) -> None:
    """The rows of a question differ only by chance: no other column divides every question alike."""
    if not (found := dividing(sheet, groups, [*roles.values(), *exempt])):
        return
    name, labels = found[0], sheet.labels(found[0])[1]
    # Pooling a setting as more samples gives a figure that means nothing, so only files are offered that way.
    answers = as_filter(name, labels[:4])
    if name in (*sheet.file_columns, *sheet.task_columns) and "question" not in roles:
        answers = as_role("task", [name])
    elif names.has_deltas(roles):
        answers += as_role("task", [name])
    raise Doubt(
        f"{sheet.name}: '{name}' divides each question's rows ({cells.some(labels, 20)}). Keep one value, or give the "
        "column the role task to treat each value's rows as other questions, or the role sample if they are samples.",
        *answers,
        *as_role("sample", set(sheet.file_columns) & {name}),
    )


def check_repeats(sheet: Sheet, roles: Roles, graded: Iterable[str]) -> None:
    """In a file with a row a question, most questions do not come again under another model or setting."""
    groups = sheet.question_numbers(roles)
    is_common = "id" in roles or mostly_repeated(groups)
    are_others = sheet.varies(roles.get("question"), groups).mean() > 0.5
    if is_common and not are_others:  # Tasks may number their questions alike, and nothing is gathered by id here.
        # The empty `delta` says that each row has both sides, so the column can be offered as the task.
        check_undivided(sheet, {"delta": "", **roles}, groups, [*sheet.task_columns, *graded])


def check_uncrossed(sheet: Sheet, questions: Ints, first: str, second: str) -> None:
    """A merge on the id alone sets each sample beside all of the other side's, which would pass for k² samples.

    Only then are the two grades exactly unrelated within every question.
    """
    grades = pd.DataFrame({name: sheet.read_numbers(name, cells.GRADE_WORDS).values for name in (first, second)})
    products = (grades - grades.groupby(questions).transform("mean")).fillna(0).prod(axis="columns")
    both_vary = np.bincount(questions, products.abs()) > NOISE
    if both_vary.sum() >= _FEWEST_OF_A_KIND and np.allclose(np.bincount(questions, products), 0):
        raise RarscopeError(
            f"{sheet.name} has each grade in '{first}' beside every one in '{second}', as after a merge on the id "
            "alone. Merge on the sample's number too, or give the two runs as two files."
        )


def check_drawn(sheet: Sheet, lists: Lists, first: Ints) -> None:
    """The mean of a question's grades is no accuracy if they are tries until one is right, or each distinct grade once.

    `first` says how much of each list is the first round.
    """
    is_longest, is_shorter = first == first.max(), (first > 0) & (first < first.max())
    if min(is_longest.sum(), is_shorter.sum()) < _FEWEST_OF_A_KIND:
        return
    has_one_right = lists.sum_of_first(first) == 1
    if has_one_right[is_shorter].all() and not lists.sum_of_first(np.maximum(first - 1, 0)).any():
        raise RarscopeError(
            f"{sheet.name}: each question's grades stop at the first right one, as retries do, so they are not "
            "samples. Grade by the first try alone, or by a column that says whether any try was right."
        )
    if first.max() == 2 and has_one_right[is_longest].all():
        raise RarscopeError(
            f"{sheet.name}: no question has the same grade twice, as in a tally from value_counts, so these are not "
            "samples. Give a row for each sample, or each question's number right and its k."
        )


def check_texts(sheet: Sheet, roles: Roles, questions: Ints) -> None:
    """Rows that share an id share their text, their gold answer, and the hash that a harness took of those."""
    for name in sheet.frame.columns.intersection([*pick(roles, ("question", "target")).values(), "doc_hash"]):
        if (rows := sheet.varies(name, questions)[questions]).any():
            raise Doubt(
                f"{sheet.name} gives one id to different questions: '{name}' has several values for the id of "
                f"{sheet.row_label(rows.argmax())}. Name the column that tells them apart (--column task=NAME), or if "
                f"they are one question, switch the role of '{name}' off (--column ROLE=)."
            )


def check_targets(runs: Sequence[Run]) -> list[Notice]:
    """One question's gold answer may be written in two ways. Where its text differs too, it is another question."""
    first, notices = runs[0], []
    for other in runs[1:]:
        targets = _compared(first, other, "target").eq(False).to_numpy(bool, na_value=False)
        same_text = _compared(first, other, "question").to_numpy(bool, na_value=False)
        before = f"{first.label} and {other.label} expect different answers"
        if found := other.sheet.notice("", targets & ~same_text, before):
            raise Doubt(
                f"{found[0].message} So equal ids do not seem to mean the same question. If they do, switch the gold "
                "answer's role off (--column target=)."
            )
        notices += other.sheet.notice("different_targets", targets, before, "Check that both are graded alike.")
    return notices


def _compared(first: Run, second: Run, role: str) -> pd.Series:
    """Return whether two runs have the same text in this role on each question. It is missing where either has none."""
    ours, theirs = first.sheet.stripped(first.roles.get(role)), second.sheet.stripped(second.roles.get(role))
    return ours.astype("string") == theirs.astype("string")
