"""`remeasure`: copy an annotation file, with one more round of samples on the chosen rows."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rarscope.core.annotate import rows
from rarscope.core.annotate.journal import Journal, StoredRows, open_journal, open_stored
from rarscope.core.annotate.protocol import Measurer
from rarscope.core.annotate.rows import Row
from rarscope.core.annotate.runner import Job, Outcome, run_jobs, warn
from rarscope.core.annotate.seeds import Round, SeedBook
from rarscope.core.annotate.settings import Recipe
from rarscope.core.annotate.transport import Connection
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.reasoning import REASONING_MARK


def remeasure_file(
    path: Path,
    output: Path,
    connection: Connection,
    *,
    model: str,
    ids: Sequence[str] | None,
    k: int,
    seed: int,
    new_rewrite: bool,
) -> Outcome:
    """Add k samples a side to the rows named by `ids`, or to every labelled row, with its rewrite or a new one."""
    if output.exists() and output.samefile(path):
        raise RarscopeError(f"The output must be another file than {path.name}, which stays as it is.")
    with open_stored(path) as source:
        recipe = _shared_recipe(source, model)
        chosen = _chosen_ids(source, ids)
        if not new_rewrite:
            _warn_of_reasoning(source, chosen)
        with open_journal(output) as journal:
            done = _remeasured_ids(journal, source, _options(k, seed, new_rewrite))
            seed_book = SeedBook()
            for stored in (source, journal):
                seed_book.reserve(used for row in stored for used in rows.all_rounds_of(row))
            jobs: dict[str, Job] = {}
            for row_id in chosen:
                if row_id not in done:
                    number = len(rows.rounds_of(source[row_id], new_rewrite=new_rewrite))
                    seeds = seed_book.new_round(row_id, number=number, k=k, seed=seed, new_rewrite=new_rewrite)
                    jobs[row_id] = partial(sample_again, source=source, row_id=row_id, seeds=seeds)
            # Copied first, so that a killed run never leaves a file of winners alone that looks complete.
            journal.save(row for row in source if row["id"] not in journal)
            outcome = run_jobs([("", jobs)], journal, recipe, connection)
            journal.finish(_final_row(row, journal[row["id"]]) for row in source)
    return outcome


async def sample_again(measurer: Measurer, *, source: StoredRows, row_id: str, seeds: Round) -> Row:
    return await measurer.remeasure(source[row_id], seeds)


def _final_row(original: Row, written: Row) -> Row:
    """The source may have been taken to a higher gate since the first run, and its state is the one to keep."""
    return written | {"gate": original["gate"]} if _added_rounds(written, original) else original


def _added_rounds(written: Row, original: Row) -> list[Round]:
    earlier = {used["student"] for used in rows.all_rounds_of(original)}
    return [used for used in rows.all_rounds_of(written) if used["student"] not in earlier]


def _options(k: int, seed: int, new_rewrite: bool) -> str:
    return f"--k {k} --seed {seed}, {'with' if new_rewrite else 'without'} --new-rewrite"


def _shared_recipe(source: StoredRows, model: str) -> Recipe:
    name = source.path.name
    if source.has_torn_line:
        raise RarscopeError(f"{name} ends in an unfinished line. Run the command that wrote it again to finish it.")
    if not len(source):
        raise RarscopeError(f"{name} has no rows.")
    recipe = rows.recipe_of(next(iter(source)))
    for row in source:
        if differences := rows.recipe_of(row).differences(recipe):
            raise RarscopeError(f"{name} mixes settings from id '{row['id']}' on: {'; '.join(differences)}.")
    if model != recipe.model:
        raise RarscopeError(
            f"{name} was annotated with the model '{recipe.model}', not '{model}'. Samples from another model would "
            "not re-measure the same delta. Serve that model under that name."
        )
    return recipe


def _chosen_ids(source: StoredRows, ids: Sequence[str] | None) -> list[str]:
    name = source.path.name
    wanted = source.ids if ids is None else list(dict.fromkeys(ids))
    if unknown := [row_id for row_id in wanted if row_id not in source]:
        raise RarscopeError(f"{name} lacks {len(unknown):,} of the selection's ids, such as '{unknown[0]}'.")
    chosen = [row_id for row_id in wanted if rows.is_labelled(source[row_id])]
    if not chosen:
        raise RarscopeError(
            f"Nothing to re-measure: no {'' if ids is None else 'selected '}row of {name} has a teacher."
        )
    if ids is not None and len(chosen) < len(wanted):
        message = f"{len(wanted) - len(chosen):,} selected rows were skipped at the gate, and are not re-measured."
        warn(Notice("skipped_rows_selected", message))
    return chosen


def _warn_of_reasoning(source: StoredRows, chosen: Sequence[str]) -> None:
    if leaking := sum(bool(re.search(REASONING_MARK, source[row_id]["rewrite"])) for row_id in chosen):
        message = (
            f"{leaking:,} of {len(chosen):,} stored rewrites hold the model's reasoning, which may give the teacher "
            "the answer again. --new-rewrite samples rewrites without it."
        )
        warn(Notice("reasoning_in_rewrites", message))


def _remeasured_ids(journal: Journal, source: StoredRows, options: str) -> set[str]:
    """The rows that an earlier run of this command finished. Any other content in the output is refused."""
    done = set()
    for written in journal:
        row_id = written["id"]
        if row_id not in source or not _continues(written, source[row_id]):
            raise RarscopeError(
                f"{journal.path.name} is not a re-measurement of {source.path.name}: they disagree on id '{row_id}'. "
                "Choose another output."
            )
        for added in _added_rounds(written, source[row_id]):
            if (stored := _options(added["k"], added["seed"], added["rewrite"] is not None)) != options:
                raise RarscopeError(
                    f"{journal.path.name} was made with other settings: {stored}. "
                    "Restore them to resume, or choose another output."
                )
            done.add(row_id)
    return done


def _continues(written: Row, original: Row) -> bool:
    def starts_with_original(column: str) -> bool:
        return written[column][: len(original[column] or [])] == original[column]

    same_student = (
        rows.question_of(written) == rows.question_of(original)
        and rows.recipe_of(written) == rows.recipe_of(original)
        and not _added_rounds(original, written)
        and starts_with_original("student_samples")
    )
    if not rows.is_labelled(written):
        return same_student
    return same_student and written["rewrite"] == original["rewrite"] and starts_with_original("teacher_samples")
