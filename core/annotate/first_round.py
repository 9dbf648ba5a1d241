"""`annotate`: work out what the output still lacks, sample it, and leave one line an id."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rarscope.core.annotate import rows
from rarscope.core.annotate.journal import Journal, open_journal
from rarscope.core.annotate.protocol import Measurer, needs_teacher
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.rows import Row
from rarscope.core.annotate.runner import Job, Outcome, run_jobs, tell, warn
from rarscope.core.annotate.seeds import SeedBook
from rarscope.core.annotate.settings import Recipe
from rarscope.core.annotate.transport import Connection
from rarscope.core.data.errors import Notice, RarscopeError


def annotate_questions(
    questions: Sequence[Question], output: Path, recipe: Recipe, connection: Connection, *, gate: float
) -> Outcome:
    """Annotate the questions that `output` lacks, and those of its skipped rows that `gate` admits."""
    with open_journal(output) as journal:
        if len(journal):
            begun = rows.recipe_of(next(iter(journal)))
            recipe = replace(recipe, format=begun.format, with_entropy=begun.with_entropy)
        jobs = pending_jobs(questions, journal, recipe, gate, SeedBook())
        outcome = run_jobs([("", jobs)], journal, recipe, connection)
        journal.finish(final_rows(questions, journal, gate))
    return outcome


def pending_jobs(
    questions: Sequence[Question], journal: Journal, recipe: Recipe, gate: float, seed_book: SeedBook
) -> dict[str, Job]:
    """The first rounds still to be sampled. A file that other settings or questions made is refused."""
    by_id = {question.id: question for question in questions}
    new_round = partial(seed_book.new_round, number=0, k=recipe.settings.k, seed=recipe.settings.seed)
    admitted = []
    for row in journal:
        _check_resumable(row, by_id.get(row["id"]), recipe, gate, journal.path)
        seed_book.reserve(rows.all_rounds_of(row))
        if needs_teacher(row, gate):
            admitted.append(row)
    jobs: dict[str, Job] = {
        row["id"]: partial(Measurer.admit, row=row, seeds=new_round(row["id"]), gate=gate) for row in admitted
    }
    for question in questions:
        if question.id not in journal:
            jobs[question.id] = partial(Measurer.annotate, question=question, seeds=new_round(question.id), gate=gate)
    if replaced := sorted(rows.OWN_COLUMNS.intersection(questions[0].other_columns)):
        warn(Notice("columns_replaced", f"The input's own {', '.join(replaced)} will not be copied to the output."))
    if not (recipe.settings.keep_texts or len(journal)):
        tell("The answers' texts will not be kept. To read them or train on them, stop now and add --keep-texts.")
    return jobs


def _check_resumable(row: Row, question: Question | None, recipe: Recipe, gate: float, output: Path) -> None:
    if differences := recipe.differences(rows.recipe_of(row)):
        raise RarscopeError(
            f"{output.name} was made with other settings: {'; '.join(differences)}. "
            "Restore them to resume, or choose another output."
        )
    if gate < row["gate"]:
        raise RarscopeError(
            f"{output.name} was made with gate {row['gate']:g}, and {gate:g} is lower. Resume with --gate "
            f"{row['gate']:g}: the dashboard and `rarscope analyze --gate` apply a lower one without new samples."
        )
    for column in ("question", "answer", "theory"):
        if question is not None and getattr(question, column) != row[column]:
            raise RarscopeError(
                f"{output.name} holds id '{row['id']}' with another {column} than the input. "
                "Restore the input to resume, or choose another output."
            )


def final_rows(questions: Sequence[Question], journal: Journal, gate: float) -> Iterator[Row]:
    """In the input's order. A row still waiting for its teacher keeps the gate that skipped it."""
    for row_id in dict.fromkeys([question.id for question in questions] + journal.ids):
        if row_id in journal:
            row = journal[row_id]
            yield row if needs_teacher(row, gate) else row | {"gate": gate}
