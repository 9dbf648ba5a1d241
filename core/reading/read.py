"""The way in: load, propose, apply and pair, in that order; and the question to ask where a step has a doubt."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from rarscope.core.data import phrases
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.reading import Reading, Shape
from rarscope.core.data.table import FEWEST_CONDITIONS, Table
from rarscope.core.reading import cells, joins, names, roles
from rarscope.core.reading.apply import apply
from rarscope.core.reading.clusters import with_cluster
from rarscope.core.reading.load import load
from rarscope.core.reading.propose import propose
from rarscope.core.reading.runs import Runs
from rarscope.core.reading.sheet import METRIC, Sheet
from rarscope.core.reading.spec import Doubt, Progress, Source, Spec, check_name
from rarscope.core.reading.vectors import with_vectors

_PREVIEW_ROWS = 20
_MOST_OFFERS = 6
_MOST_TRIALS = 16


@dataclass(frozen=True, eq=False)
class Offer:
    """A reading that has been tried.

    Attributes:
        spec: The user's settings, with the answers that lead to this reading.
        flags: The command-line arguments that add those answers.
        answers: The same in words, such as "strength is 0.5". The pair is left to `outcome`.
        outcome: What it gives, such as "acc_base 39.3% → acc_cot 42.8%, on 800 questions".
        reading: Its shape and roles, for a form to start from.
    """

    spec: Spec
    flags: tuple[str, ...]
    answers: str
    outcome: str
    reading: Reading


class Unclear(RarscopeError):
    """A file parses, but does not say how it is to be read.

    Attributes:
        problem: What is unclear.
        reading: What is known of the file, for a form to start from.
        offers: The readings that were tried and worked. If there are several, the file does not tell which is right.
        candidates: Each column that could hold results, with its mean and range.
        needs_run: Whether the file seems to be one run, which a second would complete.
    """

    def __init__(
        self, problem: str, reading: Reading, offers: Sequence[Offer], candidates: Sequence[str], needs_run: bool
    ) -> None:
        self.problem, self.reading, self.offers, self.candidates = problem, reading, tuple(offers), tuple(candidates)
        self.needs_run = needs_run
        super().__init__(self.explained(()))

    def explained(self, command: Sequence[str]) -> str:
        """Return the problem with each reading that was tried, added to this command; or else with the candidates."""
        lines = [self.problem]
        for offer in self.offers:
            lines += [f"This gives {offer.outcome}:", f"  {shlex.join([*command, *offer.flags])}"]
        if self.candidates and not self.offers:
            advice = "Name the grade (--column correct=NAME), or two columns (--pair STUDENT TEACHER), among:"
            lines += [
                "The columns that could hold results:" if self.needs_run else advice,
                *map("  {}".format, self.candidates),
            ]
        return "\n".join(lines)


def read_frame(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """Return any supported source as a tidy frame, with no roles demanded. Ids, questions and answers stay as typed.

    What was worked around is in the frame's `attrs["notices"]`.
    """
    sheet = load({"source": source}, Spec.of(encoding=encoding, needs="questions"), _quiet)
    frame = sheet.frame.drop(columns=list(sheet.nested)).reset_index(drop=True)
    frame.attrs["notices"] = sheet.notices
    return frame


def read_table(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    pair: Sequence[str] | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    k: int | Literal["none"] | None = None,
    scale: tuple[float, float] | None = None,
    gate: float | None = None,
    cluster: str | None = None,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    vectors: Source | None = None,
    metric: str | None = None,
    encoding: str | None = None,
    outcomes: bool = True,
    progress: Progress | None = None,
) -> Table:
    """Read and validate a student's and a teacher's results.

    Args:
        source: A file, a folder, a pattern, hf://datasets/..., an `Upload`, a list of those, or a DataFrame.
        columns: Role -> column or dotted path, where names do not tell. None or "" says that a role has no column.
        pair: The student and the teacher: two values of the condition column, two columns, or names for two runs.
        where: Column -> the values to keep. Case does not matter.
        k: Samples a side, for a file without sample lists. "none" says that rewards are scores, not counts.
        scale: The lowest and the highest grade, such as (0, 10).
        gate: Skip the rows whose student reward is above this.
        cluster: A column whose equal values mark questions that are not independent. By default a theory or passage
            that questions share is found and applied; "none" turns that off.
        teacher: The teacher's run, paired by id. `source` is then the student's.
        scores: A file of detector scores, joined by id.
        remeasured: Fresh samples on both sides, joined by id: one file, or a list of the student's and teacher's runs.
        vectors: Embeddings or hidden states to learn from, joined by id: a .npz or Parquet file.
        metric: The scorer, metric or filter to take from a harness log that has several.
        encoding: The encoding of text files, if it is not detected right.
        outcomes: False also accepts questions that have no results, or only the student's.
        progress: Called with the fraction done and what is being done.

    Raises:
        RarscopeError: For any bad input. Where a file is only unclear, the message gives the readings that work.

    >>> import pandas as pd
    >>> table = read_table(pd.DataFrame({"bare": [0.25, 0.5], "hinted": [0.75, 0.5]}), pair=("bare", "hinted"), k=4)
    >>> table.original.delta.tolist()
    [0.5, 0.0]
    """
    settings = {"columns": columns, "pair": pair, "where": where, "k": k, "scale": scale, "metric": metric}
    spec = Spec.of(**settings, encoding=encoding, needs="pair" if outcomes else "questions")
    cluster = check_name("cluster", cluster)
    runs = read_runs(source, spec, teacher=teacher, scores=scores, remeasured=remeasured, progress=progress)
    table = with_vectors(runs.pair(*runs.usual_pair, gate=gate), vectors)
    for name, kept in question_filters(runs, spec).items():
        name = names.find_column(table.frame.columns, name) or name
        sheet = runs.questions.on(table.column(name).to_frame())
        for value in kept:
            if not sheet.rows_with(name, [value]).any():
                raise RarscopeError(
                    f"{table.name} has no rows with {name}={value}. It has: {cells.some(sheet.labels(name)[1], 20)}."
                )
        table = table.keep(sheet.rows_with(name, kept))
    return with_cluster(table, names.find_column(table.frame.columns, cluster) or cluster) if cluster else table


def question_filters(runs: Runs, given: Spec) -> dict[str, tuple[str, ...]]:
    """Return the user's filters that reading has not applied, being on columns with one value a question."""
    return {name: kept for name, kept in given.where.items() if not names.find_column(runs.spec.where, name)}


def read_runs(
    source: Source,
    given: Spec,
    *,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    progress: Progress | None = None,
) -> Runs:
    """Read the files, and gather every condition's results by question. `read_table` describes the arguments.

    Raises:
        Unclear: Where only the user can say how the source is to be read.
    """
    report = progress or _quiet
    if teacher is not None and given.conditions:
        raise RarscopeError("To compare three or more runs, give them all as the first file, with no teacher's run.")
    sources = {"source": source} if teacher is None else {"source": source, "teacher": teacher}
    sheet = load(sources, given, lambda fraction, message: report(0.8 * fraction, message))
    report(0.8, "Checking the rows")
    try:
        runs = _settled(sheet, given)
    except Doubt as doubt:
        raise _question(sheet, given, doubt) from None
    files = sheet.files
    if remeasured is not None:
        runs = replace(runs, fresh=_fresh(remeasured, given, runs))
        files += runs.fresh.questions.files  # type: ignore[union-attr]
    if scores is not None:
        joined = load({"scores": scores}, given, _quiet)
        keys = {role: runs.spec.columns.get(role) or role for role in ("id", "question")} | {
            role: name for role, name in runs.spec.columns.items() if role == "task"
        }
        runs = replace(runs, scores=(joined, roles.find_roles(joined, keys, ("id", "question"))))
        files += joined.files
    report(1.0, "Done")
    return runs if files == sheet.files else replace(runs, reading=replace(runs.reading, files=files))


def _quiet(fraction: float, message: str) -> None:
    """Report no progress."""


def _settled(sheet: Sheet, given: Spec) -> Runs:
    """Propose and apply. A user who wants only a pair is not stopped by a fault in some other condition."""
    try:
        spec = propose(sheet, given)
        runs = apply(sheet, spec)
        runs = replace(runs, reading=_described(sheet, spec))
        is_several = runs.conditions is not None
    except RarscopeError as error:
        if given.conditions or not given.pair or len(sheet.files) > 1:
            raise
        spec = propose(sheet, replace(given, conditions=given.pair))
        runs, is_several = apply(sheet, spec), False
        notice = Notice("conditions_unread", f"Only the pair was read, so the conditions are not compared. {error}")
        runs = replace(runs, reading=_described(sheet, spec), notices=(*runs.notices, notice))
    if given.needs == "conditions" and not is_several:
        raise RarscopeError(
            f"{sheet.name} has two conditions, and a comparison needs three or more. Analyse it as a pair, or name "
            "the columns to compare (--condition)."
        )
    may_be_open = is_several and given.needs in ("any pair", "conditions")
    if not spec.pair and not may_be_open:
        problem = f"{sheet.name} has {len(runs.names)} conditions: {cells.some(runs.names, 20)}. Say which is the student and which the teacher."
        raise Doubt(problem, {"pair": runs.usual_pair})
    return runs


def _fresh(source: Source, given: Spec, main: Runs) -> Runs:
    """Fresh samples come in any shape. The user's settings apply to them only where they use the same names."""
    sheet = load({"remeasured": source}, given, _quiet)
    first = sheet.named("k_original")
    if first and not np.nansum(sheet.numbers(first)):  # With no originals, all are fresh.
        sheet = sheet.on(sheet.frame.drop(columns=first))
    columns = {role: name for role, name in given.columns.items() if name and sheet.named(name)}
    own = replace(given, columns=columns, k=None if given.samples_a_side else given.k, needs="any pair")
    for named in (replace(own, conditions=main.names), replace(own, conditions=()))[
        len(main.names) < FEWEST_CONDITIONS :
    ]:
        with suppress(Doubt):
            return _settled(sheet, named)
    try:
        return _settled(sheet, replace(own, pair=(), conditions=()))
    except Doubt as doubt:
        raise RarscopeError(f"{doubt} {joins.BOTH_SIDES}") from None


def _described(sheet: Sheet, spec: Spec) -> Reading:
    """Return how the sheet is read under a spec, as the Data page shows it and its form starts from."""
    found = {role: name for role, name in spec.columns.items() if name}
    shape: Shape = "runs" if len(sheet.files) > 1 else "condition" if "side" in found else "columns"
    head = sheet.frame.head(_PREVIEW_ROWS).drop(columns=list(filter(names.holds_texts, sheet.frame.columns)))
    for run in spec.runs[:1] if shape != "columns" else ():
        found |= {"correct": run.graded} if run.graded else {}
    return Reading(
        shape,
        roles=found,
        preview=head.astype(object).map(lambda cell: (cells.spell(cell) or "")[:200]).reset_index(drop=True),
        values=sheet.categories() if shape != "columns" or spec.where or not spec.runs else {},
        metrics=tuple(cells.distinct(sheet.frame[METRIC])) if METRIC in sheet.frame else (),
        scale=next((run.scale for run in spec.runs), None),
        where=spec.where if spec.runs else {},
        files=sheet.files,
    )


def _question(sheet: Sheet, given: Spec, doubt: Doubt) -> Unclear:
    """Try the answers to a doubt, and to those that follow from them, and offer only the readings that work."""
    trials, obstacles = iter(range(_MOST_TRIALS)), list[RarscopeError]()

    def tried(spec: Spec, doubt: Doubt) -> Iterator[Offer]:
        obstacles.extend([doubt] * (not doubt.answers))
        for answer, _ in zip(doubt.answers, trials, strict=False):
            answered = spec.answered(**answer)
            try:
                yield _offer(given, answered, _settled(sheet, answered))
            except Doubt as further:
                yield from tried(answered, further) if answered != spec else ()
            except RarscopeError as error:
                obstacles.append(error)

    offers = list(islice(tried(given, doubt), _MOST_OFFERS))
    # A cell that spoils the likeliest reading is reported, and makes no other reading likelier.
    cause = doubt if offers or not obstacles else obstacles[0]
    found = {}
    with suppress(Doubt):
        found = roles.find_roles(sheet, given.columns)
    candidates = [
        f"{name}: mean {values.mean():.3g}, from {values.min():g} to {values.max():g}"
        for name in (
            roles.grade_columns(sheet, found) if isinstance(cause, Doubt) and METRIC not in sheet.frame else ()
        )
        for values in [roles.all_values(sheet, name)]
    ]
    needs_run = getattr(cause, "needs_run", False) and given.needs != "conditions"
    reading = offers[0].reading if offers else _described(sheet, replace(given, columns=found))
    return Unclear(
        str(cause), replace(reading, shape="runs") if needs_run else reading, offers, candidates[:12], needs_run
    )


def _offer(given: Spec, answered: Spec, runs: Runs) -> Offer:
    table = runs.pair(*runs.usual_pair)
    original, rows = table.original, table.labelled
    if 2 * rows.sum() < min(np.count_nonzero(~np.isnan(run.reward)) for run in runs.runs):
        raise RarscopeError(
            f"Only {phrases.count(int(rows.sum()), 'question')} of {table.name} would have both sides. Check the ids."
        )
    outcome = f"a mean delta of {100 * np.nanmean(original.delta):+.1f} points"
    if original.student is not None and original.teacher is not None:
        labels = table.reading.pair or table.reading.runs or names.SIDES
        outcome = f"{labels[0]} {original.student[rows].mean():.1%} → {labels[1]} {original.teacher[rows].mean():.1%}"
    k = f" at k = {original.counts.student_k.max()}" if original.counts and runs.runs[0].label is not None else ""
    flags, words = [], []
    for name, before in vars(given).items():
        value = getattr(answered, name)
        if isinstance(value, dict):
            for key in (key for key in value if value[key] != before.get(key, 0)):
                text = value[key][0] if name == "where" else value[key] or ""
                flags += [f"--{name.removesuffix('s')}", f"{key}={text}"]
                words.append(f"{'grade' if key == 'correct' else key} is {text or 'no column'}")
        elif value and value != before:
            texts = [cells.spell(each) or "" for each in (value if isinstance(value, tuple) else [value])]
            flags += [f"--{name}", *texts]
            words += [f"{name} is {' to '.join(texts)}"] * (name != "pair")
    outcome += f", on {phrases.count(int(rows.sum()), 'question')}{k}"
    return Offer(answered, tuple(flags), ", ".join(words), outcome, table.reading)
