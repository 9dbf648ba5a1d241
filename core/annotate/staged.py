"""`annotate --keep --generations`: a small round for every question, then rounds for those still in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rarscope.core.annotate import rows
from rarscope.core.annotate.first_round import final_rows, pending_jobs
from rarscope.core.annotate.journal import Journal, open_journal
from rarscope.core.annotate.later_round import sample_again
from rarscope.core.annotate.questions import Question
from rarscope.core.annotate.runner import Job, Outcome, run_jobs
from rarscope.core.annotate.seeds import SeedBook
from rarscope.core.annotate.settings import Recipe
from rarscope.core.annotate.transport import Connection
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.staging import first_round_k, generations_in, next_round, predicted_gain

_NO_GATE = 1.0


def annotate_in_stages(
    questions: Sequence[Question], output: Path, recipe: Recipe, connection: Connection, *, keep: int, generations: int
) -> tuple[Outcome, str]:
    """Run the rounds that `output` lacks, within `generations` samples and rewrites over all runs on that file.

    Returns the outcome, and a phrase with the generations spent and the predicted gain of the best `keep` rows.
    """
    k = first_round_k(len(questions), keep=keep, generations=generations)
    with open_journal(output) as journal:
        # A file keeps its first round, so that it can go on under another budget.
        k = next((row["k_original"] for row in journal), k)
        recipe = replace(recipe, settings=replace(recipe.settings, k=k, staged=True))
        seed_book = SeedBook()
        first_jobs = pending_jobs(questions, journal, recipe, _NO_GATE, seed_book)
        stages = _Stages(journal, recipe, seed_book, keep, generations)
        if (needed := stages.spent + len(first_jobs) * (2 * k + 1)) > generations:
            raise RarscopeError(
                f"{output.name} needs --generations {needed:,} or more: {stages.spent:,} are spent, and "
                f"{len(first_jobs):,} questions lack their first round."
            )
        outcome = run_jobs(stages.rounds(first_jobs), journal, recipe, connection)
        progress = stages.progress()
        journal.finish(final_rows(questions, journal, _NO_GATE))
    return outcome, progress


class _Stages:
    """Works out each round from the file alone, so that a resumed run makes the choices of an unbroken one."""

    def __init__(self, journal: Journal, recipe: Recipe, seed_book: SeedBook, keep: int, generations: int) -> None:
        self._journal, self._settings, self._seed_book = journal, recipe.settings, seed_book
        self._keep, self._generations = keep, generations
        self._tallies = {row["id"]: _tally(row, journal.path) for row in journal}
        # A row that fails in this run gets no more rounds, and its generations are set aside for the next run.
        self._failed: dict[str, int] = {}

    @property
    def spent(self) -> int:
        return generations_in(self._counts())

    def progress(self) -> str:
        keep, generations = self._keep, self._generations
        words = f"{self.spent:,} of {generations:,} generations spent"
        if len(self._tallies) <= keep:
            return words
        gain = 100 * predicted_gain(self._counts(), keep=keep)
        return f"{words}, the best {keep:,} should gain {gain:+z.1f} points"

    def rounds(self, first_jobs: dict[str, Job]) -> Iterator[tuple[str, dict[str, Job]]]:
        """Yield each round's title and jobs. The jobs must be run before the next round is asked for."""
        last_begun = max([2, *map(max, self._tallies.values())])
        yield "Round 1", first_jobs
        self._record_round(dict.fromkeys(first_jobs, 2 * self._settings.k + 1), stage=1)
        # The last round in the file may be complete, so an empty plan for it does not end the run.
        stage = last_begun
        while len(self._tallies) > self._keep and ((plan := self._plan(stage)) or stage == last_begun):
            yield f"Round {stage}, {self.progress()}", {name: self._job(name, k, stage) for name, k in plan.items()}
            self._record_round({row_id: 2 * k for row_id, k in plan.items()}, stage=stage)
            stage += 1

    def _plan(self, stage: int) -> dict[str, int]:
        """The samples a side that rows still lack in this round."""
        generations = self._generations - sum(self._failed.values())
        wanted = next_round(self._counts(before=stage), keep=self._keep, generations=generations)
        # A round that was begun under another budget comes out differently, so what is left is counted again.
        plan, left = {}, generations - self.spent
        for row_id, k in zip(sorted(self._tallies), wanted.tolist(), strict=True):
            if 0 < 2 * k <= left and stage not in self._tallies[row_id] and row_id not in self._failed:
                plan[row_id] = k
                left -= 2 * k
        return plan

    def _job(self, row_id: str, k: int, stage: int) -> Job:
        seeds = self._seed_book.new_round(row_id, number=len(self._tallies[row_id]), k=k, seed=self._settings.seed)
        return partial(sample_again, source=self._journal, row_id=row_id, seeds=seeds | {"stage": stage})

    def _record_round(self, costs: dict[str, int], *, stage: int) -> None:
        for row_id, cost in costs.items():
            if row_id in self._journal:
                self._tallies[row_id] = _tally(self._journal[row_id], self._journal.path)
            if stage not in self._tallies.get(row_id, ()):
                self._failed[row_id] = cost

    def _counts(self, before: float = np.inf) -> Counts:
        """The counts before that stage. They are in the order of the ids, since rows are saved in no fixed order."""
        totals = np.zeros((len(self._tallies), 3), dtype=np.int64)
        for index, row_id in enumerate(sorted(self._tallies)):
            totals[index] = max(counts for stage, counts in self._tallies[row_id].items() if stage < before)
        k, student, teacher = totals.T
        return Counts(student, k, teacher, k)


def _tally(row: rows.Row, path: Path) -> dict[int, tuple[int, int, int]]:
    """After each stage that sampled the row: its k, and the student's and the teacher's correct answers."""
    if row.get("k_selection") != len(row["student_samples"]):
        raise RarscopeError(
            f"{path.name} has held-out samples on id '{row['id']}', and further rounds would use them to select. "
            "Continue the file from before the re-measurement instead."
        )
    tally, k = {}, 0
    for used in rows.rounds_of(row):
        k += used["k"]
        tally[used.get("stage", 1)] = (k, sum(row["student_samples"][:k]), sum(row["teacher_samples"][:k]))
    return tally
