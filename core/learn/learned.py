"""Learn a detector from a table, and add it to the table beside the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count as counter
from typing import Self

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.detector import Detector, LeftOutScores, Origin, left_out_grades
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.phrases import count, listed
from rarscope.core.data.table import Table
from rarscope.core.data.vectors import Layer
from rarscope.core.learn import diagnostics
from rarscope.core.learn.diagnostics import VARIANCE_FACTOR, Calibration, LearningCurve, Reliance, Scored
from rarscope.core.learn.examples import Examples, Number, leaving_out, whole_rows
from rarscope.core.learn.fitting import PAIRS, Blend, CrossFit, FirstStage, PairFits, cross_fit, fit_blend, fit_terms
from rarscope.core.learn.folds import FOLDS, Folds, deal_folds
from rarscope.core.learn.inputs import LEARNED, STUDENT_REWARD, Offer
from rarscope.core.learn.layers import LayerFits, fit_layers
from rarscope.core.learn.model import CurveEffect, Input, Model, TermEffect, VectorEffect
from rarscope.core.learn.terms import Terms
from rarscope.core.reading import Progress, cells, with_cluster
from rarscope.core.reading.vectors import vectors_of
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.layers import Sweep, sweep_of
from rarscope.core.results.store import ResultStore

FEWEST_ROWS = 50
MOST_CHARACTERS = 1_000_000_000
DOUBT = "input_may_share_noise"
CAUTIONS = (DOUBT, "texts_span_folds")
_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)


@dataclass(frozen=True, eq=False)
class _Problem:
    """All that fitting needs. It holds no table, so a closed file is not kept in memory by what was learned from it."""

    terms: Mapping[Input, Terms]
    vectors: Mapping[Input, Mapping[int, Layer]]
    numbers: Mapping[Input, Number]
    examples: Examples
    folds: Folds
    cluster: Ints | None

    def first_stage(
        self, examples: Examples, step: Callable[[], None], settled: Mapping[Input, LayerFits]
    ) -> tuple[dict[Input, PairFits], dict[Input, LayerFits]]:
        fold = self.folds.of_row
        return (
            {each: fit_terms(found, examples, fold, step) for each, found in self.terms.items()},
            {each: fit_layers(found, examples, fold, step, settled.get(each)) for each, found in self.vectors.items()},
        )

    def cross_fit(self, examples: Examples, settled: Mapping[Input, LayerFits]) -> CrossFit:
        terms, layers = self.first_stage(examples, lambda: None, settled)
        return cross_fit({**terms, **layers}, self.numbers, examples, self.folds.of_row)


@dataclass(frozen=True, eq=False)
class Learned:
    """A learned detector, with what is known of it. Get one from `Analysis.learn`.

    Attributes:
        n: The labelled rows that it was learned from.
        k_range: The fewest and the most samples that a side of those has, if that is known.
        scores: Each row's predicted delta, from a model that was trained without its fold.
        calibration: Delivered against predicted deltas: `predicted`, `delivered` and `slope`.
        reliance: For each input, the largest first: `name`, `spread`, and the terms that `raises` and `lowers` it.
    """

    _offers: tuple[Offer, ...]
    n: int
    k_range: tuple[int, int] | None
    _model: Model
    scores: Floats
    _saved_scores: Floats
    _left_out: LeftOutScores | None
    calibration: Calibration
    reliance: tuple[Reliance, ...]
    _problem: _Problem
    _layers: Mapping[Input, LayerFits]
    _scored: Scored

    def __repr__(self) -> str:
        return f"<Learned from {', '.join(self.inputs)}: {self.n:,} rows>"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of its inputs."""
        return tuple(offer.name for offer in self._offers)

    @property
    def layers(self) -> dict[str, int]:
        """For each input of vectors, the layer that the model for new questions reads."""
        return {effect.input.name: effect.layer for effect in self._model.vectors}

    @property
    def _folds(self) -> Folds:
        """Each row's fold in `of_row`, and in `together` the columns whose equal values share one."""
        return self._problem.folds

    @lazy
    def curve(self) -> LearningCurve:
        """Its QINI when learned from fewer labels: `rows`, `qini` and `last_doubling`. Reading it trains again."""
        problem, rows, scored = self._problem, [], []
        for share in _CURVE_SHARES:
            fewer = problem.examples.training_on(problem.folds.order < share)
            if FEWEST_ROWS <= (n := int(np.count_nonzero(fewer.by_row[1]))) < self.n:
                fit = problem.cross_fit(fewer, self._layers)
                rows.append(n)
                scored.append(Scored.of(fit.seen, problem.examples, problem.cluster))
        return diagnostics.learning_curve([*rows, self.n], [*scored, self._scored])


@dataclass(frozen=True, eq=False)
class _LearnedDetector(Detector):
    learned: Learned = field(kw_only=True)
    rows: Ints = field(kw_only=True)  # Each row's place among those that it was learned from.

    def take(self, rows: Mask) -> Self:
        return replace(super().take(rows), rows=self.rows[rows])


def learned_in(table: Table) -> Learned | None:
    """What `with_learned` added to this table, if anything."""
    detector = table.detectors.get(LEARNED)
    return detector.learned if isinstance(detector, _LearnedDetector) else None


def saved_scores_in(table: Table) -> Floats:
    """The learned detector's `saved_scores` on the rows that this table has kept."""
    detector = table.detectors[LEARNED]
    assert isinstance(detector, _LearnedDetector)
    return detector.learned._saved_scores[detector.rows]


@memoized(keep=2)
def learned_sweeps(results: ResultStore, corrected: bool) -> list[Sweep]:
    """For each input of several layers, how each layer does alone, judged like any detector on these rows."""
    table, sweeps = results.labelled.table, []
    if not isinstance(detector := table.detectors.get(LEARNED), _LearnedDetector):
        return []
    for offer in detector.learned._offers:
        if (found := detector.learned._layers.get(offer.input)) and len(found.by_layer) > 1:
            origin: Origin | None = detector.declared_origin if offer.doubtful else "independent"
            like = Detector(detector.scores, origin=origin)
            layers = {
                str(number): replace(like, scores=scores[detector.rows], variance_factor=VARIANCE_FACTOR)
                for number, scores in found.by_layer.items()
            }
            store = ResultStore(replace(table, detectors=layers), results.labelled.samples)
            board = store.leaderboard(tuple(layers), frozenset(), corrected)
            sweeps.append(
                sweep_of(offer.name, board, dict(zip(found.by_layer, layers, strict=True)), found.layer[None])
            )
    return sweeps


def learned_without(table: Table, rows: Mask) -> Table:
    """The table with `learned` trained again on just its other rows, so that these show how it does on a new kind."""
    detector = table.detectors[LEARNED]
    assert isinstance(detector, _LearnedDetector)
    problem, training = detector.learned._problem, np.zeros(len(detector.learned.scores), dtype=bool)
    training[detector.rows[~rows]] = True
    examples = problem.examples.training_on(training)
    fold = problem.folds.of_row[examples.by_row[1] > 0]
    if len(fold) < FEWEST_ROWS or len(set(fold)) < FOLDS:
        raise RarscopeError("The other slices have too few rows or clusters to learn from. Choose another column.")
    fit = problem.cross_fit(examples, {})
    left_out = detector._left_out and replace(detector._left_out, scores=fit.seen[:, detector.rows])
    again = replace(detector, scores=fit.scores[detector.rows], _left_out=left_out)
    return replace(table, detectors={**table.detectors, LEARNED: again})


def with_learned(table: Table, learned: Learned) -> Table:
    """The table with the detector `learned`, which must have been learned from these very rows."""
    offers = learned._offers
    doubtful = any(offer.doubtful for offer in offers)
    detector = _LearnedDetector(
        learned.scores,
        built_in=not doubtful,
        needs_rewrite=any(offer.needs_rewrite for offer in offers),
        needs_answer=any(offer.needs_answer for offer in offers),
        origin="student" if learned._left_out else None if doubtful else "independent",
        _left_out=None if doubtful else learned._left_out,
        variance_factor=VARIANCE_FACTOR,
        learned=learned,
        rows=np.arange(len(table)),
    )
    others = [notice for notice in table.notices if notice.code not in CAUTIONS]
    return replace(table, detectors={**table.detectors, LEARNED: detector}, notices=(*others, *_cautions(learned)))


def _cautions(learned: Learned) -> Iterator[Notice]:
    """What qualifies a learned detector's figures."""
    if doubtful := [f"'{offer.name}'" for offer in learned._offers if offer.doubtful]:
        yield Notice(
            DOUBT,
            f"Did {listed(doubtful)} see the graded answers? If so, the learned detector has learned their luck, and "
            "its gain will not hold on fresh samples. If not, declare it independent "
            f"(--origin {LEARNED}=independent).",
        )
    # Once one of its texts is kept together, such as a theory, no two folds hold the same whole question.
    whole = any(offer.input.kind == "text" and offer.name in learned._folds.together for offer in learned._offers)
    if not whole and (apart := [f"'{name}'" for name in learned._folds.apart]):
        yield Notice(
            "texts_span_folds",
            f"Equal values of {listed(apart)} link too many rows to be kept in one fold. The learned detector's "
            "figures hold for new questions that repeat those values, and may overstate its gain on others.",
        )


def learn(table: Table, offers: Sequence[Offer], progress: Progress | None = None) -> Learned:
    """Learn to predict the original deltas of all the table's labelled rows from some of `choose_inputs`."""
    report = progress or (lambda fraction, message: None)
    report(0.0, "Reading the inputs to learn from")
    problem = _problem(table, offers)
    done, steps = counter(2), len(PAIRS) * len(problem.terms) + sum(map(len, problem.vectors.values())) + 2
    examples, fold = problem.examples, problem.folds.of_row
    terms, layers = problem.first_stage(examples, lambda: report(next(done) / steps, "Learning a detector"), {})
    fits: dict[Input, FirstStage] = {**terms, **layers}
    fit = cross_fit(fits, problem.numbers, examples, fold)
    blend = fit_blend(fits, problem.numbers, examples, fold, without=None)
    model, scored = _model(problem, terms, layers, blend), Scored.of(fit.seen, examples, table.cluster)
    samples = _samples_left_out(table, offers)
    effects = blend.effects({each: number.values for each, number in problem.numbers.items()})
    return Learned(
        _offers=tuple(offers),
        n=int(table.labelled.sum()),
        k_range=LabelledRows(table).k_range,
        _model=model,
        scores=fit.scores,
        _saved_scores=examples.mean + blend.offset + np.sum(list(effects.values()), axis=0),
        _left_out=samples and replace(samples, scores=fit.seen),
        calibration=diagnostics.calibration(scored),
        reliance=diagnostics.reliance(
            model, {each: effect[table.labelled] for each, effect in effects.items()}, problem.terms
        ),
        _problem=problem,
        _layers=layers,
        _scored=scored,
    )


def _problem(table: Table, offers: Sequence[Offer]) -> _Problem:
    if LEARNED in table.frame.columns:
        raise RarscopeError(f"{table.name} already has a column named '{LEARNED}'. Rename it, and learn again.")
    labelled, samples = LabelledRows(table), _samples_left_out(table, offers)
    examples = whole_rows(labelled) if samples is None else leaving_out(labelled, samples)
    trainable = examples.by_row[1] > 0
    if (rows := int(trainable.sum())) < FEWEST_ROWS:
        raise RarscopeError(f"{table.name} has {count(rows)} to learn from, and learning needs {FEWEST_ROWS} or more.")
    texts, vectors, numbers = {}, {}, {}
    for offer in offers:
        if offer.input.kind == "vector":
            vectors[offer.input] = vectors_of(table)[offer.name].open(offer.name, table.positions, table.labelled)
        elif offer.input.kind == "number":
            numbers[offer.input] = _number(table, offer, samples)
        else:
            texts[offer.input] = cells.text(table.column(offer.name))
    for each, text in texts.items():
        if text.nbytes > MOST_CHARACTERS:
            raise RarscopeError(
                f"'{each.name}' holds more than the limit of {MOST_CHARACTERS / 1e9:g} GB of text. Learn from fewer "
                "rows, and apply the detector to the rest."
            )
    ids = next((table.column(table.roles[role]) for role in ("id", "question") if role in table.roles), None)
    links = dict(_links(table, [each.name for each in texts if each.kind == "text"]))
    return _Problem(
        terms={each: each._terms(text).without_unique() for each, text in texts.items()},
        vectors=vectors,
        numbers=numbers,
        examples=examples,
        folds=deal_folds(trainable, links, cluster=table.cluster_column, ids=ids),
        cluster=table.cluster,
    )


def _links(table: Table, texts: Sequence[str]) -> Iterator[tuple[str, Ints]]:
    """What makes questions alike, the weightiest first: clusters, then equal texts from the longest down."""
    if table.cluster is not None:
        yield table.cluster_column or "cluster", table.cluster
    with_question = {*texts, *filter(None, [table.roles.get("question")])}
    longest_first = sorted(with_question, key=lambda name: (-cells.text(table.column(name)).nbytes, name))
    for name in longest_first:
        labels = with_cluster(table, name).cluster
        if labels is not None and len(pd.unique(labels)) < len(labels):
            yield name, labels


def _samples_left_out(table: Table, offers: Sequence[Offer]) -> LeftOutScores | None:
    """The ways of leaving a student sample out that all the inputs allow, or None if none reads the samples."""
    names = [offer.name for offer in offers if offer.from_samples]
    found = [each for name in names if name != STUDENT_REWARD and (each := table.detectors[name]._left_out)]
    if not found:
        return left_out_grades(table.original.counts) if names and table.original.counts else None
    if len({each.weight.shape for each in found}) > 1:
        raise RarscopeError(f"{', '.join(names)} cover different numbers of samples. Learn from fewer of them.")
    # A row that lacks one input still has the others.
    return replace(
        found[0],
        correct=np.maximum.reduce([each.correct for each in found]),
        weight=np.maximum.reduce([each.weight for each in found]),
    )


def _number(table: Table, offer: Offer, samples: LeftOutScores | None) -> Number:
    student, counts = table.original.student, table.original.counts
    if offer.name != STUDENT_REWARD:
        detector = table.detectors[offer.name]
        return Number(detector.scores, detector._left_out.scores if detector._left_out else detector.scores)
    assert student is not None
    assert counts is not None
    assert samples is not None
    return Number(student, (counts.student - samples.correct) / np.maximum(counts.student_k - 1, 1))


def _model(
    problem: _Problem, by_terms: Mapping[Input, PairFits], by_layers: Mapping[Input, LayerFits], blend: Blend
) -> Model:
    intercept, terms, vectors = problem.examples.mean + blend.offset, [], []
    for each, found in problem.terms.items():
        fits, slope = by_terms[each], blend.slopes[each]
        weights = slope * fits.weights.mean(axis=0)
        known = np.flatnonzero(weights)
        familiar = fits.familiar(found, problem.folds.of_row) if len(known) else 0.0
        by_term = dict(zip(found.names.take(known).to_pylist(), weights[known].tolist(), strict=True))
        terms.append(TermEffect(each, familiar, by_term))
        intercept += slope * float(fits.offsets.mean())
    for each, chosen in by_layers.items():
        fits, slope = chosen.fits[None], blend.slopes[each]
        weights = slope * fits.weights.mean(axis=0)
        vectors.append(VectorEffect(each, tuple(chosen.by_layer), chosen.layer[None], tuple(weights.tolist())))
        intercept += slope * float(fits.offsets.mean())
    curves = (CurveEffect(each, *(tuple(part.tolist()) for part in curve)) for each, curve in blend.curves.items())
    return Model(intercept, tuple(terms), tuple(curves), tuple(vectors))
