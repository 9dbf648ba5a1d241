"""Work through the pending questions: keep the server busy, save each row as it finishes, stop cleanly."""

import asyncio
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from tqdm import tqdm

from rarscope.core.annotate.client import ModelClient, ServerRefused
from rarscope.core.annotate.failures import FailureLog
from rarscope.core.annotate.grading import GRADER
from rarscope.core.annotate.journal import Journal
from rarscope.core.annotate.protocol import Measurer
from rarscope.core.annotate.quality import QualityWatch
from rarscope.core.annotate.replies import RequestFailed
from rarscope.core.annotate.rows import Row
from rarscope.core.annotate.settings import Recipe
from rarscope.core.annotate.transport import Connection
from rarscope.core.annotate.truncation import PromptTruncated, TruncationCheck
from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import listed

Job = Callable[[Measurer], Awaitable[Row]]
Rounds = Iterable[tuple[str, Mapping[str, Job]]]  # each with a title, and a job for each id

_FAILURES_BEFORE_SERVER_CHECK = 3


@dataclass
class Outcome:
    """What a run did with the questions that were waiting for it."""

    asked: set[str] = field(default_factory=set)
    left: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # id -> reason
    failed_before: set[str] = field(default_factory=set)  # ids that failed the same way in an earlier run
    server_failure: str | None = None  # why the run gave up early
    stop_signal: int | None = None


def tell(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def warn(notice: Notice) -> None:
    tell(f"Warning: {notice.message}")


def run_jobs(rounds: Rounds, journal: Journal, recipe: Recipe, connection: Connection) -> Outcome:
    """Run each id's job and save its row. A failure or a signal ends up in the outcome rather than being raised."""
    outcome, quality = Outcome(), QualityWatch(warn, recipe)

    async def connect_and_run() -> None:
        async with ModelClient(connection, quality.warn_once) as client:
            measurer = Measurer(client, recipe, quality, TruncationCheck(client, recipe), journal.unfinished)
            await _Run(measurer, journal, outcome).work_through(rounds)

    _warn_of_other_grader(journal)
    asyncio.run(connect_and_run())
    quality.report()
    log = FailureLog(journal.path)
    if not outcome.left:
        log.clear()
        journal.unfinished.clear()
    elif not outcome.server_failure:  # a failing server says nothing about the questions
        outcome.failed_before = log.add(outcome.failures)
    return outcome


def _warn_of_other_grader(journal: Journal) -> None:
    if others := journal.graders - {GRADER}:
        message = (
            f"{journal.path.name} holds grades by {listed(sorted(others))}, which stay as they are. New rounds are "
            f"graded by {GRADER}, on both sides alike."
        )
        warn(Notice("other_grader", message))


@dataclass
class _Run:
    measurer: Measurer
    journal: Journal
    outcome: Outcome
    failures_in_a_row: int = 0

    async def work_through(self, rounds: Rounds) -> None:
        work = asyncio.create_task(self._run_rounds(rounds))
        try:
            with self._cancel_on_signals(work):
                await work
        except asyncio.CancelledError:
            self.outcome.stop_signal = self.outcome.stop_signal or signal.SIGINT
        except ExceptionGroup as errors:
            if errors.subgroup(PromptTruncated):  # Those replies must not be used once the server is mended.
                self.journal.unfinished.clear()
            if not isinstance(errors.exceptions[0], RequestFailed):
                raise errors.exceptions[0] from None
            self.outcome.server_failure = str(errors.exceptions[0])

    async def _run_rounds(self, rounds: Rounds) -> None:
        for title, jobs in rounds:
            self.outcome.asked.update(jobs)
            self.outcome.left.update(jobs)
            # Rows finish in bursts, so the time left comes from the average rate. A log file gets few updates.
            pace = {"smoothing": 0, "mininterval": 0.5 if sys.stderr.isatty() else 30}
            with tqdm(desc=title, total=len(jobs), unit="question", disable=not jobs, **pace) as progress:
                await self._start_as_room_appears(jobs, progress)

    async def _start_as_room_appears(self, jobs: Mapping[str, Job], progress: tqdm) -> None:
        # Questions under way go first, so that few are unfinished at any moment.
        async with asyncio.TaskGroup() as group:
            for row_id, job in jobs.items():
                await self.measurer.client.wait_for_room()
                group.create_task(self._finish_row(row_id, job, progress))
                await asyncio.sleep(0)  # lets the question queue its requests

    async def _finish_row(self, row_id: str, job: Job, progress: tqdm) -> None:
        try:
            row = await job(self.measurer)
        except ServerRefused:
            raise
        except RequestFailed as failure:
            await self._note_failure(row_id, failure)
            progress.set_postfix(failed=len(self.outcome.failures), refresh=False)
        else:
            self.journal.save([row])
            self.journal.unfinished.forget(row_id)
            self.outcome.left.remove(row_id)
            self.failures_in_a_row = 0
        progress.update()

    async def _note_failure(self, row_id: str, failure: RequestFailed) -> None:
        self.outcome.failures[row_id] = str(failure)
        if len(self.outcome.failures) == 1:
            warn(Notice("request_failed", f"Question '{row_id}' is left out, and the others go on: {failure}"))
        self.failures_in_a_row += 1
        if self.failures_in_a_row % _FAILURES_BEFORE_SERVER_CHECK == 0:
            await self.measurer.check_server()

    @contextmanager
    def _cancel_on_signals(self, work: asyncio.Task[None]) -> Iterator[None]:
        """Ctrl-C, and the SIGTERM of a cluster's scheduler, stop the run between two saves and never inside one."""
        loop = asyncio.get_running_loop()

        def stop(number: int, frame: object) -> None:
            self.outcome.stop_signal = number
            loop.call_soon_threadsafe(work.cancel)

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
