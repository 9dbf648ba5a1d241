"""Step 3: from a sheet and a whole `Spec` to `Runs`. Nothing is guessed here.

These hold for any names and any format, and a breach stops with its cause:

- Rows that share an id share their text and gold answer (`_check_texts`, `_check_targets`).
- A question's rows differ only by chance: no other column divides them all alike (`_check_undivided`).
- A sample is counted once (`_gather`).
- A row that carries an error has no grade (`_gather`, `_read_run`).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells, names
from rarscope.core.reading.counts import Run, disagreeing, infer_k, outside, snap
from rarscope.core.reading.harnesses import log
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.runs import PER_SAMPLE, ROWS, Runs
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Condition, Doubt, Spec

_FIRST_ROUND = ("original", "first", "initial", "selection", "select")
_LONGEST_ANSWER = 100  # A column whose usual text is longer holds whole completions.
_CARRIED_ROLES = ("question", "rewrite", "skipped_reason", "task", "target")


def apply(sheet: Sheet, spec: Spec) -> Runs:
    """Return every condition's results on one list of questions.

    Raises:
        Doubt: For a breach of an invariant that the user can settle.
        RarscopeError: For a bad cell.
    """
    unasked = [
        name
        for name in sheet.nested
        if name not in {*spec.names, *(name for run in spec.runs for name in run.roles.values())}
    ]
    read = _from_columns if spec.runs[0].label is None else _from_rows
    questions, roles, runs, delta, notices = read(sheet, spec, unasked)
    if len(runs) == 1:
        runs.append(_read_run(questions, Condition("teacher", {}), spec)[0])
    texts = sheet.on(
        sheet.frame[
            [
                name
                for name in sheet.frame
                if names.holds_texts(name) or any(name == run.roles.get("texts") for run in spec.runs)
            ]
        ]
    )
    files = (
        cells.distinct(sheet.frame[sheet.file_columns[0]])
        if sheet.file_columns[:1] not in ((), (spec.columns.get("side"),))
        else []
    )
    message = f"{sheet.name}: {len(files):,} files were read as one table ({cells.some(files)}). A column says which."
    notices = [*sheet.notices, *[Notice("files_stacked", message)] * (len(files) > 1), *spec.presets, *notices]
    return Runs(spec, questions, roles, tuple(runs), delta, texts, tuple(notices))


Read = tuple[Sheet, dict[str, str], list[Run], Floats | None, list[Notice]]


def _from_columns(sheet: Sheet, spec: Spec, unasked: list[str]) -> Read:
    """Read a sheet that has a row a question."""
    roles = {role: name for role, name in spec.columns.items() if name}
    sheet, notices = sheet.rows_of(spec, spec.runs[0])
    key = roles.get("id") or roles.get("question")
    if key and not sheet.frame[key].is_unique and not sheet.named("rarscope_format"):
        groups = sheet.question_numbers(roles)
        # Tasks may number their questions alike, and nothing is gathered by id here.
        tasks = [name for name in sheet.frame.columns if names.subject(name) in names.TASKS]
        is_common = "id" in roles or 2 * sheet.frame[key].duplicated(False).sum() > len(groups)
        if is_common and ("question" not in roles or sheet.varies(roles["question"], groups).mean() <= 0.5):
            _check_undivided(sheet, roles, groups, [*tasks, *(str(run.graded) for run in spec.runs)], is_wide=True)
    frame = sheet.frame.drop(columns=unasked)
    if {"task", "id"} <= roles.keys():
        frame[roles["id"]] = sheet.keys(roles)
    sheet, runs = sheet.on(frame), []
    for condition in spec.runs:
        part, scaled = _in_unit_range(sheet, condition)
        run, noticed = _read_run(part, condition, spec)
        runs.append(run)
        notices += [*scaled, *noticed]
    if "delta" not in roles:
        return sheet, roles, runs, None, notices
    delta, skipped = _stated_delta(sheet, roles["delta"], spec), sheet.is_set(roles.get("skipped_reason"))
    runs, noticed = _filled_from_delta(runs, np.where(skipped, np.nan, delta), roles["delta"])
    return sheet, roles, runs, delta, notices + noticed


def _stated_delta(sheet: Sheet, column: str, spec: Spec) -> Floats:
    delta = sheet.numbers(column)
    low, high = spec.runs[0].scale or (0, 100 if names.in_percent(column) else 1)
    if spec.scale or (np.abs(delta) > 1).any():
        delta = delta / (high - low)
    sheet.refuse(
        column, outside(np.abs(delta)), "is outside -1 to 1. Give a fraction, or write percentages with a % sign."
    )
    return np.clip(delta, -1, 1)


def _filled_from_delta(runs: list[Run], delta: Floats, column: str) -> tuple[list[Run], list[Notice]]:
    """Derive a missing reward from the other one and the delta."""
    runs, notices = list(runs), []
    for at, sign in ((1, 1), (0, -1)):
        missing, known = runs[at], runs[1 - at]
        rows = np.isnan(missing.reward) & ~np.isnan(known.reward) & ~np.isnan(delta)
        if at and not np.isnan(missing.reward).all() and (found := _placeholders(missing.sheet, delta, rows, "delta")):
            notices += found
        elif rows.any():
            # Each is snapped first where it can be, since their sum carries the rounding of both.
            k = np.full(len(delta), infer_k(known.reward) or np.nan) if np.isnan(known.k).all() else known.k
            derived = np.round(_snapped(known.reward, k) + sign * _snapped(delta, k), 12)
            problem = f"puts the {missing.name}'s reward outside 0 to 1. Give delta as teacher minus student."
            missing.sheet.refuse(column, rows & (np.abs(derived - 0.5) > 0.511), problem)
            reward = np.where(rows, np.clip(derived, 0, 1), missing.reward)
            runs[at] = replace(missing, reward=reward, k=_first_known(missing.k, known.k))
    return runs, notices


def _snapped(values: Floats, k: Floats) -> Floats:
    counts, off = snap(values, k)
    return values if off.any() else counts / np.maximum(k, 1)


def _placeholders(sheet: Sheet, values: Floats, rows: Mask, what: str) -> list[Notice]:
    """Report rows without a teacher that were all filled with zeros, which would count as real results."""
    before = f"A {what} of 0 with no teacher's results behind it was read as skipped"
    return sheet.notice("zero_filled", rows & ~values[rows].any(), before)


def _first_known(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def _in_unit_range(sheet: Sheet, run: Condition) -> tuple[Sheet, list[Notice]]:
    """Return the sheet with this condition's rewards and lists written as numbers from 0 to 1."""
    frame, notices, (low, high) = sheet.frame.copy(deep=False), [], run.scale or (0, 1)
    problem = (
        f"is outside {low:g} to {high:g}. Correct it, empty it if it stands for no result, or give the scale (--scale)."
    )
    failed = sheet.is_set(run.roles.get("error"))
    for kind in run.roles.keys() & {"samples", "reward"}:
        column = run.roles[kind]
        if kind == "samples":
            lists = sheet.lists(column).head(np.where(failed, 0, 2**30)) if failed.any() else sheet.lists(column)
            scaled = (lists.values - low) / (high - low) if run.scale or not lists.binary else lists.values
            if scaled.dtype != np.uint8 and (off := outside(scaled)).any():
                raise sheet.fault(
                    column, lists.row_of(off.argmax()), f"holds {lists.values[off.argmax()]:g}, which {problem}"
                )
            frame[column] = Lists.of(scaled, lists.lengths).to_column()
        else:
            graded = (
                sheet.on(frame[[column]].mask(failed[:, None]).join(frame.drop(columns=column)))
                if failed.any()
                else sheet
            )
            values = (graded.numbers(column, cells.GRADE_WORDS) - low) / (high - low)
            sheet.refuse(column, outside(values), problem)
            frame[column] = np.clip(values, 0, 1)
        spelled = (
            " ".join(cells.distinct(cells.filled_head(sheet.frame[column]).head(50)))
            if not cells.is_number(sheet.frame[column])
            else ""
        )
        if words := sorted(cells.VERDICTS.keys() & cells.words(spelled.lower())):
            meanings = ", ".join(f"'{word}' as {('wrong', 'right')[int(cells.VERDICTS[word])]}" for word in words)
            notices.append(Notice("grade_scale", f"The words in '{column}' were read as grades: {meanings}."))
    return sheet.on(frame), notices


def _share_right(sheet: Sheet, column: str, k: Floats, reward: Floats) -> Floats:
    """Return the rewards that a column of correct answers out of k gives. `reward` serves where it gives none."""
    correct = sheet.numbers(column, cells.GRADE_WORDS)
    if not outside(correct).any() and (np.isnan(k).all() or (correct % 1 > 0).any()):
        return _first_known(reward, correct)  # This is a share correct, or one sample's grade.
    given = ~np.isnan(sheet.whole_numbers(column))
    advice = "is a count, but out of how many? Add a column k, with a value on every row."
    sheet.refuse(column, given & np.isnan(k) & np.isnan(reward), advice)
    sheet.refuse(column, correct > k, "is more than this row's k. Correct the count or k.")
    return np.divide(correct, k, out=reward.copy(), where=given & (k > 0))


def _read_run(sheet: Sheet, condition: Condition, spec: Spec) -> tuple[Run, list[Notice]]:
    """Read a condition's columns, a row a question. The finest evidence wins: lists, then counts, then rewards."""
    roles = condition.roles
    column, stated = roles.get("samples"), sheet.numbers(roles.get("reward"))
    own_k, first, selected = (sheet.whole_numbers(roles.get(role)) for role in ("k", "k_original", "k_selection"))
    first = first if "k_original" in roles else np.broadcast_to(np.fmin.reduce(selected), len(first))
    # Beside k_original, k may count the later samples too, which rewards that fit k_original never saw.
    k = _first_known(first, own_k)
    if not column and ("correct" in roles or snap(stated, k)[1].any()):
        k = _first_known(own_k, first)
    k = np.full(len(k), float(spec.samples_a_side)) if spec.samples_a_side else k
    reward = _share_right(sheet, roles["correct"], k, stated) if "correct" in roles and not column else stated

    lists = sheet.lists(column) if column else Lists.empty(len(k))
    listed, short = lists.lengths > 0, (lists.lengths > 0) & (first > lists.lengths)
    sheet.refuse(column, listed & (first == 0), "has no original samples: k_original is 0. Correct it.")
    sheet.refuse(roles.get("k_selection"), selected < first, "is below k_original. Correct it.")
    first = np.fmin(first, lists.lengths).astype(np.int32)
    other_k = listed & ~short & (np.abs(first - k) > 0)
    unlisted = ~listed & ~np.isnan(reward) & listed.any()
    placeholders = _placeholders(sheet, reward, unlisted & (condition.name == spec.runs[-1].name), "teacher reward")
    failed = sheet.is_set(roles.get("error"))
    reward = np.where(
        failed | (unlisted & bool(placeholders)), np.nan, _first_known(lists.mean_between(0 * first, first), reward)
    )
    finer = column or roles.get("correct")
    notices = [
        *sheet.notice("short_lists", short, f"'{column}' is shorter than k_original", "The samples there were used."),
        *sheet.notice(
            "k_ignored",
            other_k,
            f"k is {k[other_k.argmax()]:g}, but '{column}' has {first[other_k.argmax()]} original samples",
            "The lists were used. If later entries are held out, add k_original.",
        ),
        *placeholders,
        *sheet.notice("errored_rows", failed, f"'{roles.get('error')}' is set", "Such rows have no result."),
        *sheet.notice(
            "rewards_disagree",
            disagreeing(stated, reward),
            f"'{roles.get('reward')}' disagrees with the original samples in '{finer}'",
            f"That happens when rewards pool later samples. '{finer}' was used.",
        ),
    ]
    selected = np.minimum(np.fmax(selected, first), lists.lengths).astype(np.int32)
    graded = condition.graded or spec.columns.get("delta") or ""
    return Run(
        condition.name,
        sheet,
        roles,
        reward,
        np.where(listed, first, k),
        lists,
        first,
        selected,
        graded,
        condition.label,
    ), notices


def _check_undivided(
    sheet: Sheet, roles: Mapping[str, str], groups: Ints, exempt: Sequence[str], *, is_wide: bool = False
) -> None:
    for name in sheet.dividing(groups, [*roles.values(), *exempt])[:1]:
        labels = sheet.labels(name)[1]
        each = [{"where": {name: (label,)}} for label in labels[:4]]
        as_tasks, as_samples = {"columns": {"task": name}}, {"columns": {"sample": name}}
        if is_wide:
            advice, answers = "Keep one value, or pool them all by giving that column the role task.", [*each, as_tasks]
        else:
            advice = (
                "Keep one value; or give the column the role task if each value numbers its own questions, or the role "
                "sample if the rows are samples after all."
            )
            may_be_tasks = (
                name in sheet.file_columns or names.subject(name) in names.TASKS
            ) and "question" not in roles
            answers = [
                *([as_tasks] if may_be_tasks else each),
                *[as_samples] * ("sample" not in roles or name in sheet.file_columns),
            ]
        problem = f"{sheet.name}: '{name}' divides each question's rows ({cells.some(labels, 20)}), so they are not just more samples."
        raise Doubt(f"{problem} {advice}", *answers)


def _check_texts(sheet: Sheet, roles: Mapping[str, str], questions: Ints) -> None:
    roles = {"hash": "doc_hash", **roles} if "doc_hash" in sheet.frame else roles
    for role in sorted(roles.keys() & {"question", "target", "hash"}) if len(questions) > questions.max() + 1 else ():
        if (rows := sheet.varies(roles[role], questions)[questions]).any():
            raise Doubt(
                f"{sheet.name} gives one id to different questions: '{roles[role]}' has several values for the id of "
                f"{sheet.row_label(rows.argmax())}. Name the column that tells them apart (--column task=NAME), or if "
                f"they are one question, switch the role off (--column {role}=)."
            )


def _check_targets(runs: Sequence[Run]) -> list[Notice]:
    """One question's gold answer may be written in two ways. Where its text differs too, it is another question."""

    def differing(role: str, other: Run, *, if_unknown: bool) -> Mask:
        rows = len(other.reward)
        if role not in runs[0].roles.keys() & other.roles.keys():
            return np.full(rows, if_unknown)
        ours, theirs = (
            cells.series(cells.text(run.sheet.frame[run.roles[role]])).str.strip() for run in (runs[0], other)
        )
        return (ours.notna() & theirs.notna() & (ours != theirs)).to_numpy()

    notices = []
    for other in runs[1:]:
        targets = differing("target", other, if_unknown=False)
        before = f"{runs[0].label} and {other.label} expect different answers"
        for notice in other.sheet.notice("", targets & differing("question", other, if_unknown=True), before):
            raise Doubt(
                f"{notice.message} So equal ids do not seem to mean the same question. If they do, switch the gold "
                "answer's role off (--column target=)."
            )
        notices += other.sheet.notice("different_targets", targets, before, "Check that both are graded alike.")
    return notices


def _from_rows(sheet: Sheet, spec: Spec, unasked: list[str]) -> Read:
    """Gather each condition's rows by question, and line the conditions up on all their questions."""
    gathered, keys = [], []
    sheet, notices = _without_strays(sheet, spec)
    later = pd.Series(_later_rounds(sheet, spec.columns.get("round")), sheet.frame.index)
    for condition in spec.runs:
        part, filtered = sheet.rows_of(spec, condition)
        metrics = cells.distinct(part.frame[METRIC]) if METRIC in part.frame else []
        frame, roles, noticed = _gather(part, condition, spec, unasked, later)
        gathered.append((part.on(frame), replace(condition, roles=roles), ", ".join(metrics) or condition.graded or ""))
        keys.append(_pairing_keys(part.on(frame), condition.roles))
        notices += [*filtered, *noticed]
    # The questions are in the order of their first rows.
    starts = np.concatenate([part.frame.index for part, _, _ in gathered])
    order = np.argsort(starts, kind="stable")
    codes = np.empty(len(order), dtype=np.intp)
    codes[order], distinct = pd.factorize(keys[0].append(keys[1:])[order])
    index = pd.Index(starts[order][np.unique(codes[order], return_index=True)[1]])

    runs, known = [], pd.DataFrame(index=index)
    for (part, condition, graded), places in zip(
        gathered, np.split(codes, np.cumsum(list(map(len, keys)))[:-1]), strict=True
    ):
        frame = (
            part.frame.astype(dict.fromkeys(part.frame.select_dtypes("bool"), "boolean"))
            if len(places) < len(distinct)
            else part.frame
        )
        part = part.on(frame.set_axis(index[places]).reindex(index))
        for role in condition.roles.keys() & {"id", "question"}:
            own = (
                part.keys(condition.roles).to_series(index).where(part.frame[ROWS].notna())
                if role == "id"
                else part.frame[condition.roles[role]]
            )
            known[role] = known[role].fillna(own) if role in known else own
        run, noticed = _read_run(part, condition, replace(spec, k=spec.k if "reward" in condition.roles else None))
        runs.append(replace(run, graded=graded))
        notices += noticed
    if "id" in known and known["id"].duplicated().any():  # Runs that were paired by content may reuse an id.
        known["id"] = known["id"].mask(known["id"].duplicated(), known["id"] + "'")
    questions = replace(sheet, frame=known, id_column="id")
    return questions, {role: role for role in known.columns}, runs, None, [*notices, *_check_targets(runs)]


def _without_strays(sheet: Sheet, spec: Spec) -> tuple[Sheet, list[Notice]]:
    """Empty the stray cells in columns of scores, or one such cell would make a question's score vary by sample."""
    frame, notices = sheet.frame.copy(deep=False), []
    used = [spec.columns.get("side"), *(name for run in spec.runs for name in run.roles.values())]
    for name, column in frame.drop(columns=used, errors="ignore").select_dtypes("str").items():
        name = str(name)
        is_text = names.says(name, names.SHORT_ANSWER) or names.stays_text(name)
        if not is_text and cells.holds_numbers(column) and (read := sheet.read_numbers(name)).stray.any():
            before = f"{sheet.name}: '{name}' holds text ({cells.some(column[read.stray].unique())})"
            notices += sheet.notice("stray_text", read.stray, before, "Such cells were read as empty.")
            frame[name] = read.values
    return sheet.on(frame), notices


def _pairing_keys(sheet: Sheet, roles: Mapping[str, str]) -> pd.Index:
    """Return what each question is paired on. Those that are equal in a `match` column are numbered in order."""
    if "match" not in roles:
        return sheet.keys(roles)
    keys = sheet.keys({"id": roles["match"]}).to_series(range(len(sheet.frame)))
    order = np.argsort(sheet.keys(roles), kind="stable") if "id" in roles else keys.index
    return pd.Index(keys + "#" + keys[order].groupby(keys[order]).cumcount().sort_index().astype("str"))


def _gather(
    sheet: Sheet, condition: Condition, spec: Spec, unasked: list[str], later_rows: pd.Series
) -> tuple[pd.DataFrame, dict[str, str], list[Notice]]:
    """Return one condition with a row a question, and the roles of its columns. A row may hold a sample, a list or a mean."""
    roles, graded = condition.roles, condition.graded
    key = roles.get("id") or roles["question"]
    sheet.refuse(key, sheet.labels(key)[0] < 0, "is empty. Give every row an id.")
    if SAMPLE_UUID in sheet.frame:
        sheet = sheet.keep((sheet.frame[SAMPLE_UUID].isna() | ~sheet.frame[SAMPLE_UUID].duplicated("last")).to_numpy())
    questions = sheet.question_numbers(roles)
    rounds = pd.factorize(questions * len(questions) + sheet.groups(roles.get("round")))[0]
    _check_undivided(sheet, roles, rounds, log.BOOKKEEPING)
    _check_texts(sheet, roles, questions)
    sheet, notices = _in_unit_range(sheet, condition)
    later, k = later_rows[sheet.frame.index].to_numpy(), sheet.whole_numbers(roles.get("k"))
    stated_k = np.full(len(k), spec.samples_a_side) if spec.samples_a_side and METRIC not in sheet.frame else k

    if "samples" in roles:
        lists = sheet.lists(roles["samples"])
    else:
        grades = sheet.numbers(roles.get("reward"))
        grades = _share_right(sheet, roles["correct"], stated_k, grades) if "correct" in roles else grades
        lists = Lists.of(grades[~np.isnan(grades)], ~np.isnan(grades))
    failed = sheet.is_set(roles.get("error"))
    counts = (lists.lengths > 0) & ~failed
    again = np.zeros(len(questions), dtype=bool)
    if "sample" in roles:  # Of the rows that are numbered alike, the last that has a grade counts.
        numbering = [
            name
            for name in sheet.frame.columns
            if names.subject(name) in names.REPEATS or name in (roles["sample"], SAMPLE_UUID)
        ]
        numbered = counts & sheet.frame[roles["sample"]].notna().to_numpy()
        again[numbered] = pd.MultiIndex.from_arrays([rounds, sheet.groups(*numbering)])[numbered].duplicated("last")
    size = questions.max() + 1
    orphans = later & (np.bincount(questions, counts & ~later, size) == 0)[questions]
    rows = np.flatnonzero(counts & ~again & ~orphans)
    numbers = sheet.read_numbers(roles["sample"]).values if "sample" in roles else np.zeros(len(questions))
    rows = rows[np.lexsort((numbers[rows], later[rows], questions[rows]))]
    is_ungraded = (
        ~counts & ~failed & ("samples" not in roles and graded is not None) & ~sheet.is_set(roles.get("skipped_reason"))
    )
    notices += [
        *log.notices(sheet, np.bincount(questions).max()),
        *sheet.notice(
            "errored_rows",
            failed,
            f"{sheet.name}: '{roles.get('error')}' is set",
            "Such samples are left out of k, not counted as wrong. To count them, switch the role off (--column error=).",
        ),
        *sheet.notice(
            "ungraded_samples",
            is_ungraded,
            f"{sheet.name}: the grade is missing",
            "Such samples are left out of k, not counted as wrong.",
        ),
        *sheet.notice(
            "duplicate_samples",
            again,
            f"{sheet.name}: a sample is written again further down",
            "Only its last grade counts.",
        ),
        *sheet.notice("no_original_samples", orphans, f"{sheet.name}: later samples with no first round are left out"),
    ]

    per_question = np.bincount(questions[rows], minlength=size)
    is_single = per_question.max() <= 1 and not later.any()
    row = np.full(size, -1)
    row[questions[rows]] = rows

    def single(values: Floats) -> Floats:
        return np.where(row < 0, np.nan, values[row])

    is_mean = (stated_k > 1).any() or not (lists.binary or METRIC in sheet.frame)
    if is_single and "samples" not in roles and is_mean:
        results = {"reward": single(lists.means), "k": single(k)}
    else:
        ordered = lists.take(rows)
        lengths, first = (
            np.bincount(questions[rows], ordered.lengths * part, size).astype(np.int64) for part in (1, ~later[rows])
        )
        results = {
            "samples": Lists.of(ordered.values, lengths).to_column(),
            **({"k_original": first} if later.any() else {}),
        }
        for role in roles.keys() & {"k_original", "k_selection"} if is_single else ():
            results[role] = single(sheet.whole_numbers(roles[role]))

    def listed(values: pa.Array) -> pd.api.extensions.ExtensionArray:
        return cells.series(
            pa.LargeListArray.from_arrays(np.append(0, np.cumsum(per_question)), values.take(rows))
        ).array

    columns = {f"({role})": values for role, values in results.items()} | {ROWS: listed(pa.array(sheet.frame.index))}
    used = {name for role, name in roles.items() if role not in (*_CARRIED_ROLES, "id", "match")} - {roles.get("texts")}
    unwanted = [*used, *unasked, *log.BOOKKEEPING, METRIC, SAMPLE_UUID, spec.columns.get("side")]
    for name, column in sheet.frame.drop(columns=unwanted, errors="ignore").items():
        name = str(name)
        values, varies = _per_question(column, questions)
        is_answer = names.says(name, names.SHORT_ANSWER | {"finish"})
        is_short = cells.is_number(column) or (
            is_answer and cells.is_text(column) and column.str.len().median() <= _LONGEST_ANSWER
        )
        # The checks count capped samples one by one, so those are listed even where they are all alike.
        if (not varies and not (name == "capped" and METRIC in sheet.frame)) or name in map(
            roles.get, ("id", "question", "target", "match")
        ):
            columns[name] = values.array
        elif is_short and not names.is_id(name) and "samples" not in roles:
            columns[PER_SAMPLE + name] = listed(cells.arrow(column))
    index = sheet.frame.index[np.unique(questions, return_index=True)[1]]
    own = {
        role: name
        for role, name in roles.items()
        if role == "texts" or (role in (*_CARRIED_ROLES, "id") and name in columns)
    }
    return pd.DataFrame(columns, index), own | {role: f"({role})" for role in results}, notices


def _per_question(column: pd.Series, questions: Ints) -> tuple[pd.Series, bool]:
    """Return each question's first value in a column, and whether any has a second."""
    filled = np.flatnonzero(column.notna())
    first = np.unique(questions, return_index=True)[1]
    first[questions[filled[::-1]]] = filled[::-1]
    others = np.setdiff1d(filled, first, assume_unique=True)
    return column.iloc[first], not cells.are_equal(column.iloc[others], column.iloc[first[questions[others]]])


def _later_rounds(sheet: Sheet, column: str | None) -> Mask:
    """Return which rows are of any round but the first."""
    if column is None:
        return np.zeros(len(sheet.frame), dtype=bool)
    codes, labels = sheet.labels(column)
    sheet.refuse(column, codes < 0, "is empty. Give every sample its round.")
    rounds = sheet.read_numbers(column).values
    if not np.isnan(rounds).any():
        return rounds > rounds.min()
    later = ~sheet.rows_with(column, _FIRST_ROUND) & (len(labels) > 1)
    sheet.refuse(
        column, later & later.all(), "does not say which round came first. Number the rounds, or write original."
    )
    return later
