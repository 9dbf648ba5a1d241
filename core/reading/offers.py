"""The question for the user where a step has a doubt: each answer is tried, and only those that work are offered."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count, islice

import numpy as np

from rarscope.core.data import phrases
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.reading import Reading
from rarscope.core.reading import candidates, cells, names, roles
from rarscope.core.reading.apply import described
from rarscope.core.reading.names import omit
from rarscope.core.reading.pairs import pair_table
from rarscope.core.reading.runs import Runs
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.spec import Doubt, Spec

_MOST_OFFERS = 6
_MOST_TRIALS = 16
_MOST_CANDIDATES = 12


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
        candidates: If none worked, each column that could hold results, with its mean and range.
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
        if self.candidates:
            lines += ["These columns could hold results (--pair A B, or --column correct=A):"]
        return "\n".join([*lines, *map("  {}".format, self.candidates)])


def ask(sheet: Sheet, given: Spec, doubt: Doubt, read: Callable[[Sheet, Spec], Runs]) -> Unclear:
    """Try the answers to a doubt with `read`, and the answers to those that follow from them."""
    trials, obstacles = islice(count(), _MOST_TRIALS), list[RarscopeError]()

    def tried(spec: Spec, doubt: Doubt) -> Iterator[Offer]:
        if not doubt.answers:
            obstacles.append(doubt)
        for answer, _ in zip(doubt.answers, trials, strict=False):
            answered = spec.answered(**answer)
            try:
                runs = read(sheet, answered)
            except Doubt as further:
                yield from tried(answered, further)
            except RarscopeError as error:
                obstacles.append(error)
                # A fault that spoils a likely reading makes no later one likelier. A filter's values are all alike.
                if "where" not in answer:
                    return
            else:
                try:
                    yield _offer(given, answered, runs)
                except RarscopeError as error:
                    obstacles.append(error)

    if offers := list(islice(tried(given, doubt), _MOST_OFFERS)):
        return Unclear(str(doubt), offers[0].reading, offers, (), needs_run=False)
    cause, found = next(iter(obstacles), doubt), {}
    with suppress(Doubt):
        found = roles.find_roles(sheet, given.columns)
    listed = []
    for name in islice(candidates.number_columns(sheet, found), _MOST_CANDIDATES):
        values = roles.all_values(sheet, name)
        listed.append(f"{name}: mean {values.mean():.3g}, from {values.min():g} to {values.max():g}")
    reading = described(sheet, replace(given, columns=found, where={}))
    if needs_run := getattr(cause, "needs_run", False) and given.needs != "conditions":
        reading = replace(reading, shape="runs")
    return Unclear(str(cause), reading, (), listed if isinstance(cause, Doubt) and not sheet.metrics else (), needs_run)


def _offer(given: Spec, answered: Spec, runs: Runs) -> Offer:
    table = pair_table(runs, *runs.usual_pair)
    original, rows = table.original, table.labelled
    questions = phrases.count(int(rows.sum()), "question")
    if 2 * rows.sum() < min(np.count_nonzero(~np.isnan(run.reward)) for run in runs.runs):
        raise RarscopeError(f"Only {questions} of {table.name} would have both sides. Check the ids.")
    outcome = f"a mean delta of {100 * np.nanmean(original.delta):+.1f} points"
    if original.student is not None and original.teacher is not None:
        labels = table.reading.pair or table.reading.runs or names.SIDES
        outcome = f"{labels[0]} {original.student[rows].mean():.1%} → {labels[1]} {original.teacher[rows].mean():.1%}"
    if runs.spec.is_reversed:
        outcome += ", as accuracies"
    outcome += f", on {questions}"
    if original.counts and runs.runs[0].label is not None:
        outcome += f" at k = {original.counts.student_k.max()}"
    added = omit(_arguments(answered), _arguments(given))
    return Offer(answered, tuple(chain(*added)), "; ".join(filter(None, added.values())), outcome, table.reading)


def _arguments(spec: Spec) -> dict[tuple[str, ...], str]:
    """Return each setting as command-line arguments, and in words. The pair needs none, as the outcome names it."""
    found: dict[tuple[str, ...], str] = {}
    for role, name in spec.columns.items():
        found["--column", f"{role}={cells.spell_or_blank(name)}"] = (
            f"{names.ROLE_WORDS.get(role, role)}: {name or 'none'}"
        )
    for column, kept in spec.where.items():
        found["--where", f"{column}={','.join(kept)}"] = f"{column} is {' or '.join(kept)}"
    found["--pair", *spec.pair] = ""
    for setting in ("metric", "scale", "k"):
        texts = list(map(cells.spell_or_blank, np.ravel(getattr(spec, setting)).tolist()))
        found[f"--{setting}", *texts] = f"{setting}: {' to '.join(texts)}"
    return found
