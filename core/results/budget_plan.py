"""How do I find the best questions with the fewest generations, and which rows should be sampled next?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rarscope.core.data.budget_limits import FEWEST_FIRST, FEWEST_PER_QUESTION, check_generations, check_keep
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Counts
from rarscope.core.data.shown import Shown
from rarscope.core.data.table import Table
from rarscope.core.metrics import staging
from rarscope.core.metrics.designs import Population, mean_of_best, population_of
from rarscope.core.metrics.empirical_bayes import Model
from rarscope.core.metrics.estimate import critical_t
from rarscope.core.reading import numbers_in
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import select
from rarscope.core.results.store import ResultStore

_POINTS = 12
_USUAL_REACH = 130  # The curves run to at least this many generations a question, which is a flat k of 64.
_LEAST_GAIN = 0.005  # No budget is worth planning for less than half a point.
_WORTH_SAVING = 0.9  # A staged plan is offered as a saving only under this share of the generations.


@dataclass(frozen=True)
class Design:
    """One way to spend generations, and what it is expected to deliver.

    Attributes:
        design: `flat`, where every question gets the same k, or `staged`.
        generations: All its samples, and a rewrite for each question that gets a teacher.
        delivers: The true mean delta of the questions that it keeps, as an accuracy: 0.1 is ten points.
        k: The samples a side, or for a staged design those of its first round.
        tokens: The tokens that it generates, if the file gives the lengths of its answers.
    """

    design: Literal["flat", "staged"]
    generations: int
    delivers: float
    k: int
    tokens: int | None


@dataclass(frozen=True)
class Budget(Shown):
    """What flat and staged sampling would deliver on questions like a file's. Make one with `Analysis.budget`.

    Where no budget will help, there are no designs, and `own`, `staged`, `flat` and `margin` are None.

    Attributes:
        keep: The number of questions to keep.
        questions: The number to choose them from.
        simulated: Whether the file that it rests on is simulated.
        designs: Both kinds of design, each at rising numbers of generations. The flat ones use the file's gate.
        own: The file's own protocol, on that many questions.
        staged: The plan. It has the generations that were asked for, or else the fewest that deliver as much as
            `own`, or else, where those would save next to nothing, the generations of `own`.
        flat: What a flat k would deliver with the plan's generations, as an accuracy.
        saves: Whether the plan was chosen to match `own` with fewer generations.
        margin: How far the file pins the level of these gains: half the width of a 95% interval, as an accuracy.
        looks_like_noise: Whether the file shows no effect at all.
    """

    keep: int
    questions: int
    simulated: bool
    designs: tuple[Design, ...] = ()
    own: Design | None = None
    staged: Design | None = None
    flat: float | None = None
    saves: bool = False
    margin: float | None = None
    looks_like_noise: bool = False

    @property
    def command(self) -> str | None:
        """The command that carries the plan out, with capitals for what only you know."""
        if self.staged is None:
            return None
        return (
            "rarscope annotate QUESTIONS -o staged.jsonl --base-url URL --model MODEL "
            f"--keep {self.keep} --generations {self.staged.generations}"
        )


@dataclass(frozen=True)
class _Planner:
    """Turns a number of generations a question into a design for all the questions."""

    population: Population
    questions: int
    share: float
    gate: float
    lengths: tuple[float, ...] | None  # The mean tokens in the student's answer, the teacher's and a rewrite.

    def flat(self, k: int) -> Design:
        passing, delivers = self.population.flat(k, self.gate, self.share)
        return self.design("flat", k, delivers, (k, k * passing, passing))

    def staged(self, per_question: float) -> Design:
        delivers, samples = self.population.staged(per_question, self.share), (per_question - 1) / 2
        return self.design("staged", staging.first_k_at(per_question), delivers, (samples, samples, 1))

    def design(
        self, kind: Literal["flat", "staged"], k: int, delivers: float, spent: tuple[float, float, float]
    ) -> Design:
        """`spent` is the student's samples, the teacher's and the rewrites, for each question on average."""
        tokens = None if self.lengths is None else round(self.questions * float(np.dot(spent, self.lengths)))
        return Design(kind, round(self.questions * sum(spent)), delivers, k, tokens)


@memoized(keep=4)
def plan_budget(store: ResultStore, keep: int, questions: int, generations: int | None) -> Budget:
    """Plan from the noise model behind the posterior rule, which has seen every sample that took part in selecting."""
    check_keep(keep, questions)
    if generations is not None:
        check_generations(generations, questions)
    # Held-out samples may cover only the winners, so the choice of samples does not apply here.
    store = store if store.labelled.samples == "original" else ResultStore(store.labelled.table)
    labelled, share, simulated = store.labelled, keep / questions, store.labelled.table.simulated
    if labelled.why_no_model:
        raise RarscopeError(f"A budget cannot be planned from {labelled.table.name}. {labelled.why_no_model}")
    if labelled.nothing_to_find:
        return Budget(keep, questions, simulated, looks_like_noise=True)
    assert labelled.selecting is not None
    model, table = labelled.selecting[0], labelled.table
    # A file whose stopped rows were deleted holds only questions that have passed its gate already.
    gate = 1.0 if labelled.gate is None or table.labelled.all() else labelled.gate
    planner = _Planner(population_of(model), questions, share, gate, _mean_tokens(table))
    own = _own_protocol(planner, labelled, model)
    reach = min(max(_USUAL_REACH, 2 * max(own.generations, generations or 0) / questions), 2 * staging.DEEPEST + 1)
    ks = np.unique(np.geomspace(FEWEST_FIRST, (reach - 1) / 2, _POINTS).round().astype(int)).tolist()
    flat, staged = [planner.flat(k) for k in ks], [planner.staged(2 * k + 1) for k in ks]
    if staged[-1].delivers < _LEAST_GAIN:
        return Budget(keep, questions, simulated)
    matching = _matching(planner, own, staged) if generations is None and own.design == "flat" else None
    plan = matching or planner.staged(max((generations or own.generations) / questions, FEWEST_PER_QUESTION))
    flat_gain = _gain_at(plan.generations, flat)
    margin = _margin(store.outcome_rule("posterior"), share * len(model.patterns.of_row))
    return Budget(keep, questions, simulated, (*flat, *staged), own, plan, flat_gain, bool(matching), margin)


@memoized()
def _mean_tokens(table: Table) -> tuple[float, ...] | None:
    """None unless the file gives the lengths of both sides' answers."""
    found = [numbers_in(table, f"{part}_tokens") for part in ("student", "teacher", "rewrite")]
    return tuple(float(each.sum()) / max(len(each), 1) for each in found) if min(map(len, found[:2])) else None


def _own_protocol(planner: _Planner, labelled: LabelledRows, model: Model) -> Design:
    table = labelled.table
    assert table.original.counts is not None
    if labelled.staged is None and labelled.common_k is not None and labelled.common_k <= staging.DEEPEST:
        return planner.flat(labelled.common_k)
    # Any other protocol is taken as the file ran it.
    counts, weight = model.patterns.counts, model.patterns.frequency / model.patterns.frequency.sum()
    has_teacher = counts.teacher_k > 0
    delivers = mean_of_best(model.posterior.delta[has_teacher], weight[has_teacher], planner.share)
    spent = float(weight @ counts.student_k), float(weight @ counts.teacher_k), float(weight @ has_teacher)
    first_k = int(np.median(table.original.counts.student_k[table.labelled]))
    return planner.design("flat" if labelled.staged is None else "staged", first_k, delivers, spent)


def _matching(planner: _Planner, own: Design, curve: list[Design]) -> Design | None:
    """About the cheapest staged design that delivers as much as `own`, if that is a saving."""
    spent, delivers = np.array([(each.generations, each.delivers) for each in curve]).T
    generations = np.exp(np.interp(own.delivers, np.maximum.accumulate(delivers), np.log(spent)))
    while generations < _WORTH_SAVING * own.generations and own.delivers <= delivers.max():
        found = planner.staged(max(float(f"{generations:.3g}") / planner.questions, FEWEST_PER_QUESTION))
        if found.delivers >= own.delivers:
            return found
        generations *= 1.015  # The curve is a little uneven between its points.
    return None


def _gain_at(generations: int, curve: list[Design]) -> float:
    spent, delivers = np.array([(each.generations, each.delivers) for each in curve]).T
    return float(np.interp(np.log(generations), np.log(spent), delivers))


def _margin(posterior: Rule, rows: float) -> float | None:
    """Half the 95% interval of the gain of a top share of new questions, which is this many `rows` of the file."""
    best = select(posterior, 0.0, None, None, max(round(rows), 1))
    found = best.predicted
    if found is None or found.low is None or found.high is None:
        return None
    # The file's own interval takes the cut as fixed. But the share of all questions that reaches it is uncertain too.
    from_the_cut = (found.value - best.threshold) * np.sqrt((1 - best.fraction) / best.n)
    return float(np.hypot((found.high - found.low) / 2, critical_t(len(posterior.ranking)) * from_the_cut))


def next_round_of(labelled: LabelledRows, keep: int, generations: int) -> pd.DataFrame:
    """The rows that get more samples, as their `id` and `k`. Every sample in the file counts as spent."""
    table = labelled.table
    if "id" not in table.roles:
        raise RarscopeError(f"{table.name} has no id, so its rows cannot be named. Add a column id.")
    if labelled.why_no_model:
        raise RarscopeError(f"A round cannot be chosen for {table.name}. {labelled.why_no_model}")
    k = staging.next_round(_every_sample(table), keep=keep, generations=generations)
    return pd.DataFrame({"id": table.column(table.roles["id"]), "k": k})[k > 0].reset_index(drop=True)


def _every_sample(table: Table) -> Counts:
    counts, later = (table.selection or table.original).counts, table.heldout
    assert counts is not None
    return counts if later is None or later.counts is None else counts + later.counts
