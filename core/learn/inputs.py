"""Which columns a detector may learn from, and which it does unless told otherwise."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.names import matching
from rarscope.core.data.table import Table
from rarscope.core.data.vectors import Vectors
from rarscope.core.learn.model import Input
from rarscope.core.reading import cells, names
from rarscope.core.reading.cells import holds_lists
from rarscope.core.reading.vectors import vectors_of
from rarscope.core.results.available import scorable_detectors
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.origins import follows_the_outcome
from rarscope.core.results.store import ResultStore

LEARNED = "learned"
STUDENT_REWARD = "student_reward"
_LONGEST_LABEL = 60
_ROWS_PER_LABEL = 5
_GLIMPSE_ROWS = 20_000
_NARROWEST_EMBEDDING = 16

# These are matched against a name's words, joined by underscores.
_CONTEXT = re.compile(r"(^|_)(theory|passage|context|story|document|article|paragraph|statement)(_text)?$|^text$")
_GOLD = re.compile(r"(^|_)(answers?|gold|label|target|truth|solution|reference|proof|expected)(_|$)")
_REWRITE = re.compile(r"rewrit|rephras")
_RESULT = re.compile(r"(^|_)(student|teacher)|^(delta|new_rewrite)|outcome|helped")
_SETTING = re.compile(r"(^|_)(model|name|prompt|run|version)s?(_|$)")
_MODEL_OUTPUT = re.compile(
    r"(^|_)(responses?|completions?|outputs?|generations?|pred|predicted|predictions?|reasoning|finish|stop|error"
    r"|status|verdict|grade|result|correct|passed|capped|truncated|extracted|parsed|generated|sampled)(_|$)"
    r"|(^|_)(model|llm|run)_(answers?|label|solution|proof)(_|$)"
)
_SURELY_GOLD = re.compile(r"^(gold|correct|expected|reference|target|true|ground)_")
_NO_EMBEDDING = re.compile(r"(^|_)(ids|mask|tokens)(_|$)")
_OF_THE_TEACHER = re.compile(r"(^|_)teacher|^delta|outcome|helped")
_BOOKKEEPING = re.compile(r"^(rarscope|annotation)(_|$)|^(split|fold|shard|simulated)$")


@dataclass(frozen=True)
class Offer:
    """Something that a detector can learn from.

    Attributes:
        input: Its name and kind.
        usual: Whether it is used by default. A score must also be among the detectors shown.
        from_samples: Whether it is computed from the student's samples, so that one must be left out.
        undeclared: Whether it is a score that the user must first declare independent of the graded samples.
        doubtful: Whether it may have seen the graded samples: a model's output by its name, or undeclared vectors.
        needs_answer: Whether it needs the gold answer.
        needs_rewrite: Whether it needs the rewrite.
    """

    input: Input
    usual: bool = False
    from_samples: bool = False
    undeclared: bool = False
    doubtful: bool = False
    needs_answer: bool = False
    needs_rewrite: bool = False

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def can_be_declared(self) -> bool:
        """Whether only the user can say if it saw the graded samples."""
        return self.doubtful if self.input.kind == "vector" else self.undeclared


def offers(table: Table) -> dict[str, Offer]:
    """Everything that a detector can learn from, by name."""
    return {name: found for name, found in _judged(table).items() if isinstance(found, Offer)}


def usual_inputs(table: Table, shown: Collection[str] | None) -> tuple[str, ...]:
    """The default inputs. `shown` is the detectors that the user is looking at, or None for the default ones."""

    def is_shown(name: str) -> bool:
        return table.detectors[name].automatic if shown is None else name in shown

    usual = (offer for offer in offers(table).values() if offer.usual)
    return tuple(offer.name for offer in usual if offer.input.kind != "number" or is_shown(offer.name))


def choose_inputs(table: Table, use: Collection[str]) -> tuple[Offer, ...]:
    """Check the inputs that were asked for, and put them in the file's order. A pattern takes those on offer."""
    judged = _judged(table)
    named = (STUDENT_REWARD if name == table.roles.get(STUDENT_REWARD) else name for name in use)
    wanted = [each for name in named for each in matching([name], judged if name in judged else offers(table))]
    on_offer = f"It offers: {', '.join(offers(table))}." if offers(table) else "Add the question's text or a score."
    if not wanted:
        raise RarscopeError(f"{table.name} has nothing that is learned from by default. {on_offer}")
    for name in wanted:
        found = judged.get(name)
        if found is None:
            raise RarscopeError(f"{table.name} has no column '{name}' to learn from. {on_offer}")
        if isinstance(found, str):
            raise RarscopeError(f"Cannot learn from '{name}': {found}")
        if found.undeclared:
            raise RarscopeError(
                f"Cannot learn from '{name}' yet: if it comes from the graded samples, the detector would learn their "
                f"luck. If it does not, declare it independent (--origin {name}=independent)."
            )
    return tuple(offer for name, offer in offers(table).items() if name in wanted)


def score_as_input(table: Table, detector: DetectorResult) -> Input:
    """How a file of new questions gives one of the table's scores."""
    if detector.origin == "teacher":
        raise RarscopeError(f"'{detector.name}' comes from the teacher's samples, so it cannot route a new question.")
    return _score_input(table, detector.name)


def _score_input(table: Table, name: str) -> Input:
    detector = table.detectors[name]
    if not detector.built_in:
        return Input(name, "number")
    return Input(name, "number", detector.column or table.roles.get(name.removesuffix("_length"), STUDENT_REWARD))


@memoized()
def _judged(table: Table) -> dict[str, Offer | str]:
    """An offer for each column and built-in score, or the reason why there is none."""
    results = ResultStore(table)
    role_of = {column: role for role, column in table.roles.items()}
    judged: dict[str, Offer | str] = {}
    vectors = vectors_of(table)
    in_vector = {part: name for name, each in vectors.items() if not each.are_scores for part in each.columns}
    for name in dict.fromkeys([*map(str, table.frame.columns), *table.detectors, *vectors]):
        role = role_of.get(name)
        if name in vectors:
            judged[name] = _vector(table, name, vectors[name])
        elif name in in_vector:
            judged[name] = f"it is a part of '{in_vector[name]}'."
        elif role == "id":
            judged[name] = "it only names the questions."
        elif role not in (None, "question", "rewrite"):
            judged[name] = "it belongs to the outcome that is to be predicted."
        elif name == LEARNED:
            judged[name] = "it is the learned detector itself."
        elif name in table.detectors and not names.stays_text(name):
            judged[name] = _score(results, name)
        else:
            judged[name] = _text(results.labelled, name, role)
    judged[STUDENT_REWARD] = _student_reward(table)
    return judged


def _vector(table: Table, name: str, vectors: Vectors) -> Offer | str:
    key, counts = cells.slug(name), table.original.counts
    parts = {table.detectors[part].stated_origin for part in table.detectors.keys() & vectors.columns}
    origins = {vectors.origin} if vectors.origin else parts
    # A list with an entry for each of the student's samples describes those samples.
    per_sample = counts is not None and vectors.width in counts.student_k
    if origins & {"student", "teacher"} or (_RESULT if per_sample else _OF_THE_TEACHER).search(key):
        return "it comes from the graded samples, so a detector would learn their luck."
    rewrite, gold = bool(_REWRITE.search(key)), bool(_GOLD.search(key))
    doubts = [rewrite, gold, per_sample, vectors.are_scores, _MODEL_OUTPUT.search(key), _NO_EMBEDDING.search(key)]
    return Offer(
        Input(name, "vector"),
        usual=not (vectors.columns and any([*doubts, vectors.width < _NARROWEST_EMBEDDING])),
        doubtful=origins != {"independent"},
        needs_answer=gold,
        needs_rewrite=rewrite,
    )


def _student_reward(table: Table) -> Offer | str:
    counts = table.original.counts
    if counts is None or not (counts.student_k[table.labelled] > 1).any():
        return "it shares the delta's luck, and leaving a sample out takes counts of 2 or more student samples."
    return Offer(Input(STUDENT_REWARD, "number"), from_samples=True, needs_answer=True)


def _score(results: ResultStore, name: str) -> Offer | str:
    table = results.labelled.table
    if name not in scorable_detectors(results.labelled):
        return "it has no value on any labelled row."
    detector, result = table.detectors[name], results.detector(name, False)
    if result._rule.ranking.n_groups < 2:
        return "it is the same on every labelled row."
    if result.origin == "teacher":
        return "it comes from the teacher's samples, so it belongs to the outcome that is to be predicted."
    if result.origin == "student" and (detector._left_out is None or not detector._left_out.weight.any()):
        return (
            "it comes from the student's graded samples, and cannot be computed again with one left out. Use "
            "student_reward, or a detector that rarscope computes from a per-sample column."
        )
    return Offer(
        _score_input(table, name),
        usual=result.origin == "independent" and not (detector.needs_answer or detector.needs_rewrite),
        from_samples=result.origin == "student",
        undeclared=result.origin == "unknown",
        needs_answer=detector.needs_answer,
        needs_rewrite=detector.needs_rewrite,
    )


def _text(labelled: LabelledRows, name: str, role: str | None) -> Offer | str:
    key = cells.slug(name)
    if role is None and _RESULT.search(key) and not _SETTING.search(key):
        return "its name says that it comes from the graded samples, so it belongs to the outcome."
    rows = slice(None, None, max(1, len(labelled) // _GLIMPSE_ROWS))
    column = labelled.table.column(name).iloc[labelled.indices[rows]]
    values = cells.series(cells.text(column))
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) < 2:
        return "it is the same on every labelled row."
    asks = role == "question" or bool(_CONTEXT.search(key))
    if not asks and follows_the_outcome(labelled.outcome_group[rows], codes):
        return "rows with equal results always have equal values in it, so it belongs to the outcome."
    short = role is None and not asks and values.str.len().max() <= _LONGEST_LABEL
    is_category = short and len(distinct) * _ROWS_PER_LABEL <= len(values)
    rewrite = role == "rewrite" or (role is None and bool(_REWRITE.search(key)))
    gold, output = (role is None and bool(pattern.search(key)) for pattern in (_GOLD, _MODEL_OUTPUT))
    doubtful = output and not (gold and _SURELY_GOLD.search(key))
    plain = not (gold or rewrite or output or names.is_id(name) or _BOOKKEEPING.search(key))
    return Offer(
        Input(name, "category" if is_category else "text"),
        # Short lists look like labels, and often hold one entry for each graded sample.
        usual=plain and (asks or (is_category and not holds_lists(column))),
        doubtful=doubtful,
        needs_answer=gold and not doubtful,
        needs_rewrite=rewrite,
    )
