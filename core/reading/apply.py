"""Step 3: from a sheet and a whole `Spec` to `Runs`. Nothing is guessed here.

These hold for any names and any format, and a breach stops with its cause:

- Rows that share an id share their text and gold answer (`invariants.check_texts`, `invariants.check_targets`).
- A question's rows differ only by chance: no other column divides them all alike (`invariants.check_undivided`).
- How many samples a question has does not follow from their grades (`invariants.check_drawn`).
- A sample is counted once (`Sheet.rows_of`, `gather`).
- A row that carries an error has no grade (`_in_unit_range`).
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.data.lists import Lists
from rarscope.core.data.reading import Reading, Shape
from rarscope.core.reading import cells, gather, invariants, names
from rarscope.core.reading.names import omit, pick
from rarscope.core.reading.runs import Run, Runs, disagreeing, first_known, infer_k, outside, snap
from rarscope.core.reading.sheet import Sheet, notice_if
from rarscope.core.reading.spec import Condition, Spec

_PREVIEW_ROWS = 20
_PREVIEW_CHARACTERS = 200


def apply(sheet: Sheet, spec: Spec) -> Runs:
    """Return every condition's results on one list of questions.

    Raises:
        Doubt: For a breach of an invariant that the user can settle.
        RarscopeError: For a bad cell.
    """
    used = spec.names.union(*(run.roles.values() for run in spec.runs))
    sheet = replace(sheet, nested=sheet.nested.union(*pick(sheet.families, used).values()) - used)
    texts = sheet.frame.columns.intersection([*sheet.text_columns, *(run.roles.get("texts", "") for run in spec.runs)])
    runs = (_from_columns if spec.runs[0].label is None else _from_rows)(sheet, spec, sheet.on(sheet.frame[texts]))
    if len(runs.runs) == 1:  # Questions that have only the student's results get a teacher who answered none.
        runs = replace(runs, runs=(*runs.runs, _read_run(runs.questions, Condition("teacher", {}), spec)[0]))
    files = sheet.without(spec.columns.get("side")).column(next(iter(sheet.file_columns), None)).dropna().unique()
    message = f"{sheet.name}: {len(files):,} files were read as one table ({cells.some(files)}). A column says which."
    return replace(
        runs,
        notices=(*sheet.notices, *notice_if(len(files) > 1, "files_stacked", message), *spec.presets, *runs.notices),
        reading=described(sheet, spec),
    )


def described(sheet: Sheet, spec: Spec) -> Reading:
    """Return how the sheet is read under a spec, as the Data page shows it and its form starts from."""
    roles, head = spec.roles, sheet.frame.iloc[:_PREVIEW_ROWS][sheet.columns_but(*sheet.text_columns)]
    shape: Shape = "runs" if len(sheet.files) > 1 else "condition" if "side" in roles else "columns"
    first = next(iter(spec.runs), Condition("", {}))
    if shape != "columns" and first.graded:
        roles["correct"] = first.graded
    return Reading(
        shape,
        roles=omit(roles, ["side"]) if shape == "runs" else roles,
        preview=head.astype(object).map(_shown).astype(object).reset_index(drop=True),
        values=invariants.categories(sheet) if shape != "columns" or spec.where or not spec.runs else {},
        metrics=sheet.metrics,
        scale=first.scale,
        where=spec.where,
        files=sheet.files,
    )


def _shown(cell: object) -> str:
    return cells.spell_or_blank(cell)[:_PREVIEW_CHARACTERS]


def _from_columns(sheet: Sheet, spec: Spec, texts: Sheet) -> Runs:
    """Read a sheet that has a row a question."""
    roles, runs, delta = spec.roles, [], None
    sheet, notices = sheet.rows_of(spec, spec.runs[0])
    key = roles.get("id", roles.get("question"))
    if key and not cells.is_unique(sheet.frame[key]):
        if not sheet.named("rarscope_format"):  # The rows of an export were checked when its source was read.
            invariants.check_repeats(sheet, roles, [run.graded for run in spec.runs])
        if {"task", "id"} <= roles.keys():
            sheet = sheet.on(sheet.frame.assign(**{key: sheet.keys(roles)}))
        ids = sheet.frame[key]
        advice = "Each row counts as a question of its own: remove the repeats, or cluster by the id."
        again = (ids.duplicated() & ids.notna()).to_numpy() & ("id" in roles)
        notices += sheet.notice("duplicate_ids", again, "An earlier id appears again", advice)
    sheet = sheet.without(*sheet.nested)
    pa.default_memory_pool().release_unused()  # Arrow would keep the sorted ids.
    for condition in spec.runs:
        part, scaled = _in_unit_range(sheet, condition)
        run, noticed = _read_run(part, condition, spec)
        runs.append(run)
        notices += [*scaled, *noticed]
    if "delta" in roles:
        delta = np.where(sheet.is_set(roles.get("error")), np.nan, _stated_delta(sheet, roles["delta"], spec))
        skipped = sheet.is_set(roles.get("skipped_reason"))
        notices += _fill_from_delta(runs, np.where(skipped, np.nan, delta), roles["delta"])
    return Runs(spec, sheet, roles, tuple(runs), tuple(notices), texts, delta)


def _from_rows(sheet: Sheet, spec: Spec, texts: Sheet) -> Runs:
    """Gather each condition's rows by question, and line the conditions up on all their questions."""
    sheet, notices = gather.without_strays(sheet, spec)
    later, gathered, runs = gather.later_rounds(sheet, spec.columns.get("round")), [], []
    for condition in spec.runs:
        part, filtered = sheet.rows_of(spec, condition)
        part, scaled = _in_unit_range(part, condition)
        one, noticed = gather.by_question(part, condition, _grades_of_rows(part, condition, spec), later, spec)
        gathered.append(one)
        notices += [*filtered, *scaled, *noticed]
    questions, gathered = gather.lined_up(sheet, gathered)
    for one, condition in zip(gathered, spec.runs, strict=True):
        run, noticed = _read_run(one.sheet, replace(condition, roles=one.roles), spec)
        runs.append(replace(run, graded=one.graded))
        notices += noticed
    roles = dict(zip(questions.columns, questions.columns, strict=True))
    return Runs(spec, questions, roles, tuple(runs), (*notices, *invariants.check_targets(runs)), texts)


def _grades_of_rows(sheet: Sheet, condition: Condition, spec: Spec) -> Lists:
    """Return each row's grades: its list, its one grade or mean, or none."""
    if "samples" in condition.roles:
        return sheet.lists(condition.roles["samples"])
    k = _stated_k(sheet.whole_numbers(condition.roles.get("k")), spec)
    grades = _share_right(sheet, condition.roles.get("correct"), k, sheet.numbers(condition.roles.get("reward")))
    return Lists.of(grades[~np.isnan(grades)], ~np.isnan(grades))


def _stated_k(own: Floats, spec: Spec) -> Floats:
    return np.broadcast_to(float(spec.samples_a_side), len(own)) if spec.samples_a_side else own


def _stated_delta(sheet: Sheet, column: str, spec: Spec) -> Floats:
    delta = sheet.numbers(column)
    low, high = spec.runs[0].scale or (0, 100 if names.in_percent(column) else 1)
    if spec.scale or (np.abs(delta) > 1).any():
        delta = delta / (high - low)
    advice = "is outside -1 to 1. Give a fraction, or write percentages with a % sign."
    sheet.refuse(column, outside(np.abs(delta)), advice)
    return np.clip(delta, -1, 1)


def _fill_from_delta(runs: list[Run], delta: Floats, column: str) -> list[Notice]:
    """Derive each missing reward in `runs` from the other side's and the delta."""
    notices = []
    for at, sign in ((1, 1), (0, -1)):  # The teacher is the student plus the delta, and the student the reverse.
        missing, known = runs[at], runs[1 - at]
        rows = np.isnan(missing.reward) & ~np.isnan(known.reward + delta)
        if at and not np.isnan(missing.reward).all() and (found := _placeholders(missing.sheet, delta, rows, "delta")):
            notices += found
        elif rows.any():
            # Each is snapped first where it can be, since their sum carries the rounding of both.
            k = first_known(known.k, np.array(infer_k(known.reward), float))
            derived = np.round(_snapped(known.reward, k) + sign * _snapped(delta, k), 12)
            problem = f"puts the {missing.name}'s reward outside 0 to 1. Give delta as teacher minus student."
            missing.sheet.refuse(column, rows & (np.abs(derived - 0.5) > 0.511), problem)
            reward = np.where(rows, np.clip(derived, 0, 1), missing.reward)
            runs[at] = replace(missing, reward=reward, k=first_known(missing.k, known.k))
    return notices


def _snapped(values: Floats, k: Floats) -> Floats:
    counts, off = snap(values, k)
    return values if off.any() else counts / np.maximum(k, 1)


def _placeholders(sheet: Sheet, values: Floats, rows: Mask, what: str) -> list[Notice]:
    """Report rows without a teacher that were all filled with zeros, which would count as real results."""
    before = f"A {what} of 0 with no teacher's results behind it was read as skipped"
    return sheet.notice("zero_filled", rows & ~values[rows].any(), before)


def _in_unit_range(sheet: Sheet, run: Condition) -> tuple[Sheet, list[Notice]]:
    """Return the sheet with this condition's rewards and lists as numbers from 0 to 1, and none on a failed row."""
    frame, (low, high), error = sheet.frame.copy(deep=False), run.scale or (0, 1), run.roles.get("error")
    advice = f"is outside {low:g} to {high:g}. Correct it, empty it if it means no result, or give the scale (--scale)."
    failed = sheet.is_set(error)
    after = "Such rows have no grade, and do not count as wrong. To count them, switch the role off (--column error=)."
    notices = sheet.notice("errored_rows", failed, f"{sheet.name}: '{error}' is set", after)
    for kind, column in pick(run.roles, names.GRADE_KINDS).items():
        if failed.any():
            frame[column] = frame[column][~failed].reindex(frame.index)
        own = sheet.on(frame)
        words = ", ".join(map(_meaning, sorted(cells.VERDICTS.keys() & own.words_in(column))))
        notices += notice_if(words, "grade_scale", f"The words in '{column}' were read as grades: {words}.")
        if kind == "reward":
            values = own.numbers(column, cells.GRADE_WORDS)
            if run.scale or ((values < 0) | (values > 1)).any():  # Otherwise a large file is spared a copy.
                own.refuse(column, outside(values := (values - low) / (high - low)), advice)
                values = np.abs(np.clip(values, 0, 1))  # A scale that runs backwards gives -0.
            frame[column] = pd.Series(values, frame.index, copy=False)
        elif kind == "samples":
            lists = own.lists(column)
            if run.scale or not lists.binary:
                values = (lists.values - low) / (high - low)
                if (is_outside := outside(values)).any():
                    item = is_outside.argmax()
                    raise own.fault(column, lists.row_of(item), f"holds {lists.values[item]:g}, which {advice}")
                lists = Lists.of(values, lists.lengths)
            frame[column] = cells.series(lists.to_arrow()).array
    return sheet.on(frame), notices


def _meaning(word: str) -> str:
    return f"'{word}' as {('wrong', 'right')[int(cells.VERDICTS[word])]}"


def _share_right(sheet: Sheet, column: str | None, k: Floats, reward: Floats) -> Floats:
    """Return the rewards that a column of correct answers out of k gives. `reward` serves where it gives none."""
    correct = sheet.numbers(column, cells.GRADE_WORDS)
    if not outside(correct).any() and (np.isnan(k).all() or (correct % 1 > 0).any()):
        return first_known(reward, correct)  # This is a share correct, or one sample's grade.
    given = ~np.isnan(sheet.whole_numbers(column))
    advice = "is a count, but out of how many? Add a column k, with a value on every row."
    sheet.refuse(column, given & np.isnan(k) & np.isnan(reward), advice)
    sheet.refuse(column, correct > k, "is more than this row's k. Correct the count or k.")
    return np.divide(correct, k, out=reward.copy(), where=given & (k > 0))


def _read_run(sheet: Sheet, condition: Condition, spec: Spec) -> tuple[Run, list[Notice]]:
    """Read a condition's columns, a row a question. The finest evidence wins: lists, then counts, then rewards."""
    roles, none = condition.roles, np.broadcast_to(np.int32(0), len(sheet.frame))
    stated = sheet.numbers(roles.get("reward"))
    own_k, first, selected = map(sheet.whole_numbers, map(roles.get, ("k", "k_original", "k_selection")))
    if "k_original" not in roles:
        first = np.broadcast_to(np.fmin.reduce(selected), len(first))
    sheet.refuse(roles.get("k_selection"), selected < first, "is below k_original. Correct it.")
    k, graded = _stated_k(first_known(first, own_k), spec), condition.graded or spec.roles.get("delta", "")
    run = Run(condition.name, sheet, roles, stated, k, Lists.empty(len(k)), none, none, graded, condition.label)
    notices: list[Notice] = []
    if "samples" in roles:
        run, notices = _with_lists(run, first, selected, is_teacher=condition.name == spec.runs[-1].name)
    elif "correct" in roles or snap(stated, k)[1].any():
        # Beside k_original, k may count the later samples too, which rewards that fit k_original never saw.
        k = _stated_k(first_known(own_k, first), spec)
        run = replace(run, k=k, reward=_share_right(sheet, roles.get("correct"), k, stated))
    return run, notices + sheet.notice(
        "rewards_disagree",
        disagreeing(stated, run.reward),
        f"'{roles.get('reward')}' disagrees with the original samples in '{graded}'",
        f"That happens when rewards pool later samples. '{graded}' was used.",
    )


def _with_lists(run: Run, original: Floats, selected: Floats, *, is_teacher: bool) -> tuple[Run, list[Notice]]:
    """Grade a run by its lists, of which so many entries are `original`, and so many were `selected` on."""
    sheet, lists = run.sheet, run.sheet.lists(run.graded)
    listed = lists.lengths > 0
    sheet.refuse(run.graded, listed & (original == 0), "has no original samples: k_original is 0. Correct it.")
    short, first = listed & (original > lists.lengths), np.fmin(original, lists.lengths).astype(np.int32)
    other_k = listed & ~short & (np.abs(first - run.k) > 0)
    unlisted = ~listed & ~np.isnan(run.reward) & listed.any() & is_teacher
    placeholders = _placeholders(sheet, run.reward, unlisted, "teacher reward")
    reward = first_known(lists.mean_between(0 * first, first), run.without(unlisted & bool(placeholders)).reward)
    invariants.check_drawn(sheet, lists, first)
    notices = [
        *sheet.notice(
            "short_lists", short, f"'{run.graded}' is shorter than k_original", "The samples there were used."
        ),
        *sheet.notice(
            "k_ignored",
            other_k,
            f"k is {run.k[other_k.argmax()]:g}, but {run.name} lists {first[other_k.argmax()]} original samples",
            "The lists were used. If later entries are held out, add k_original.",
        ),
        *placeholders,
    ]
    stop = np.minimum(np.fmax(selected, first), lists.lengths).astype(np.int32)
    return replace(
        run, reward=reward, k=np.where(listed, first, run.k), lists=lists, first=first, selected=stop
    ), notices
