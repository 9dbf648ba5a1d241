"""One table under one set of choices: the entry point for notebooks, pages, the command line and the report."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TextIO

import pandas as pd

from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError, require_given_numbers, require_numbers
from rarscope.core.data.names import matching
from rarscope.core.data.shown import Shown
from rarscope.core.data.table import Table
from rarscope.core.learn.inputs import LEARNED, choose_inputs, usual_inputs
from rarscope.core.learn.learned import Learned, learn, learned_in, with_learned
from rarscope.core.learn.saved import SavedDetector, detector_of
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.ceiling import NoiseCeiling
from rarscope.core.metrics.plan import Plan
from rarscope.core.reading import Source, read_table
from rarscope.core.results.accuracy import Accuracy, accuracy_of, prices_of, threshold_to_recover, threshold_within
from rarscope.core.results.available import OUTCOME_RULES, check_detector, default_detectors, why_unavailable
from rarscope.core.results.budget import RuleAtBudget
from rarscope.core.results.budget_plan import Budget, next_round_of, plan_budget
from rarscope.core.results.deltas import Distribution, ceiling_of, distribution_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.origins import with_origins
from rarscope.core.results.questions import export_frame
from rarscope.core.results.retest import CurseCurve, curse_curve, plan_retest
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection, select, starting_threshold
from rarscope.core.results.store import ResultStore
from rarscope.core.results.training import PER_QUESTION, TrainingSet, training_set
from rarscope.core.results.transfer import Goal, goal_of
from rarscope.core.text.cautions import all_cautions
from rarscope.core.text.summary import summary_of
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.transfer import USUAL_SHARE_OF_GAIN, Transfer, table_across

DEFAULT_ORACLE_FRACTION = 0.1
_MOST_INDENTED = 50  # Indenting is many times slower, and more detectors make more pairs than anyone reads.


def analyze(
    source: Table | Source,
    *,
    detectors: Iterable[str] | None = None,
    lower: Iterable[str] = (),
    higher: Iterable[str] = (),
    cost: float = 0.0,
    oracle_fraction: float = DEFAULT_ORACLE_FRACTION,
    samples: str = "original",
    origins: Mapping[str, str] | None = None,
    cost_column: str | None = None,
    student_cost_column: str | None = None,
    **reading: Any,
) -> "Analysis":
    """Analyse a table, a path or a DataFrame.

    Args:
        source: The annotations, with one row for each question.
        detectors: The columns to score. By default, every detector that is found or built in. Here and below, a
            name may be a pattern, such as `layer_*`.
        lower: Detectors for which a lower score predicts more gain, whatever the data say.
        higher: Those for which a higher one does. Any other is turned round where it is reliably better so.
        cost: What using the teacher on one row costs, as an accuracy: 0.02 is two points.
        oracle_fraction: The share of rows, by delta, that AUC counts as positives.
        samples: The samples that every figure rests on: `original`, `heldout` or `pooled`.
        origins: The graded samples that each detector was computed from: `independent` (none), `student` or
            `teacher`. One that is not listed is judged on held-out samples, or else under both readings.
        cost_column: The column of each row's cost of using the teacher, in your own unit.
        student_cost_column: That of the student's cost in the same unit, which a cascade pays on every row.
        **reading: Any argument of `read_table`, such as `pair`, `k`, `gate` or `cluster`.

    Raises:
        RarscopeError: If the source cannot be read, or a setting does not fit it.

    >>> frame = pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25], "probe": [4, 3, 2, 1]})
    >>> analysis = analyze(frame)
    >>> analysis.distribution.mean.value, analysis.detector("probe").measured.qini.value
    (0.125, 0.078125)
    """
    if isinstance(source, Table) and reading:
        raise RarscopeError(f"{source.name} has been read already. Give {min(reading)} to read_table instead.")
    table = source if isinstance(source, Table) else read_table(source, **reading)
    table = replace(table, student_cost=student_cost_column) if student_cost_column else table
    store = ResultStore(with_origins(table, origins or {}), samples)
    names = store.labelled.table.detectors
    lower, higher = matching(lower, names), matching(higher, names)
    chosen = default_detectors(store.labelled) if detectors is None else matching(detectors, names)
    return Analysis(
        store,
        tuple(dict.fromkeys((*chosen, *lower, *higher))),
        frozenset(lower),
        cost,
        oracle_fraction,
        cost_column=cost_column,
        higher=frozenset(higher),
    )


@dataclass(frozen=True, eq=False)
class Analysis(Shown):
    """A table's results under one set of choices. Make one with `analyze`.

    Results are computed when first asked for. Deltas, payoffs and gains are accuracies, so 0.1 is ten points.

    Attributes:
        detectors: The names of the detectors that are compared.
        lower: Those for which a lower score predicts more gain.
        cost: What using the teacher on one row costs, as an accuracy.
        oracle_fraction: The share of rows, by delta, that AUC counts as positives.
        corrected: Whether rankings, curves and verdicts use the corrections that apply.
        cost_column: The column of each row's cost of using the teacher, in the user's own unit.
        higher: The detectors that are never turned round.
    """

    _store: ResultStore
    detectors: tuple[str, ...]
    lower: frozenset[str] = frozenset()
    cost: float = 0.0
    oracle_fraction: float = DEFAULT_ORACLE_FRACTION
    corrected: bool = True
    cost_column: str | None = None
    higher: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        require_given_numbers(cost=self.cost, oracle_fraction=self.oracle_fraction)
        if not 0 <= self.cost <= 1:
            raise RarscopeError(f"The cost is {self.cost:g}; give it as an accuracy from 0 to 1: 0.02 is two points.")
        if not 0 < self.oracle_fraction < 1:
            raise RarscopeError(f"The oracle fraction is {self.oracle_fraction:g}; it must lie between 0 and 1.")
        if both := self.lower & self.higher:
            raise RarscopeError(f"Both lower and higher are said to be better for '{min(both)}'. Choose one.")
        for name in self.detectors:
            check_detector(self._labelled, name)
        if self.table.student_cost and not self.cost_column:
            raise RarscopeError("The student's cost is added to the teacher's. Name the teacher's cost column too.")
        prices_of(self._labelled, self.cost_column)

    def __repr__(self) -> str:
        return f"<Analysis of {self.table!r} with {len(self.detectors)} detectors>"

    @property
    def table(self) -> Table:
        """The table that is analysed."""
        return self._labelled.table

    @property
    def _labelled(self) -> LabelledRows:
        """The rows that have a delta on the chosen samples."""
        return self._store.labelled

    def as_measured(self) -> "Analysis":
        """Return the same analysis with the corrections left out, as a plain analysis would have it."""
        return replace(self, corrected=False)

    @property
    def distribution(self) -> Distribution:
        """The deltas: their mean, their counts, and the test against noise alone."""
        return distribution_of(self._labelled)

    @property
    def accuracy(self) -> Accuracy | None:
        """The student's and the teacher's accuracy. None for a file that has only deltas."""
        return accuracy_of(self._labelled)

    @property
    def ceiling(self) -> NoiseCeiling | None:
        """What a detector that knew every true delta would score. None without the model, or on pure noise."""
        return ceiling_of(self._labelled)

    def detector(self, name: str) -> DetectorResult:
        """Return one detector's figures, in the direction given: a higher score is better unless it is in `lower`."""
        return self._store.detector(name, name in self.lower)

    @lazy
    def reversed(self) -> frozenset[str]:
        """The detectors that the leaderboard turns round, since a lower score reliably predicts more gain."""
        given = self._store.leaderboard(self.detectors, self.lower, True).standings
        return frozenset(entry.name for entry in given if entry.better_reversed) - self.lower - self.higher - {LEARNED}

    @property
    def leaderboard(self) -> Leaderboard:
        """The detectors in order of QINI, each in its better direction, tested against random and each other."""
        return self._store.leaderboard(self.detectors, self.lower | self.reversed, self.corrected)

    def best_threshold(self, name: str) -> BestThreshold:
        """Return the detector's best threshold in the direction given, and its cross-validated payoff."""
        check_detector(self._labelled, name)
        return self._rule(name).evaluation(self.corrected).best_threshold(self.cost)

    @property
    def rule_names(self) -> list[str]:
        """What this file can be selected by, the chosen detectors included."""
        outcomes = [name for name in OUTCOME_RULES if not why_unavailable(self._labelled, name)]
        return outcomes + [name for name in self.detectors if name not in OUTCOME_RULES]

    def _rule(self, by: str, *, as_ranked: bool = False) -> Rule:
        """Return the ranking behind one of `rule_names`, in the direction given or else in the leaderboard's."""
        if by in OUTCOME_RULES:
            return self._store.outcome_rule(by)
        if by not in self.table.detectors:
            raise RarscopeError(f"Cannot select by '{by}'. Choose one of: {', '.join(self.rule_names)}.")
        ranked = self.showing(by).leaderboard._rule(by)
        return ranked if as_ranked or ranked.ranking.lower == (by in self.lower) else self.detector(by)._rule

    def select(
        self,
        by: str,
        threshold: float | None = None,
        *,
        fraction: float | None = None,
        rows: int | None = None,
        recover: float | None = None,
        spend: float | None = None,
    ) -> Selection:
        """Select by `delta`, `posterior`, a detector, or the level of `fisher`, `bonferroni` or `bh`.

        Give a threshold, or a budget as a fraction or a number of rows. A threshold never splits a tie, so a
        selection may fall short of its budget. These keep a detector's highest scores, unless it is in `lower`.

        Or give a target, which takes the detector in the leaderboard's direction. `recover=0.8` takes the cheapest
        threshold that can be relied on for 80% of what always using the teacher gains. `spend` takes the most accurate
        one that spends no more than that per labelled question, which without a cost column is a share of the calls.
        """
        rule = self._rule(by, as_ranked=recover is not None or spend is not None)
        if recover is not None or spend is not None:
            require_numbers(recover=recover, spend=spend)
            if sum(given is not None for given in (threshold, fraction, rows, recover, spend)) > 1:
                raise RarscopeError(
                    f"To select by {by}, give one target, and no threshold, fraction or number of rows."
                )
            if recover is not None:
                threshold = threshold_to_recover(rule, recover, corrected=self.corrected)
            elif spend is not None:
                threshold = threshold_within(rule, spend, self.cost_column, corrected=self.corrected)
        found = select(rule, self.cost, threshold, fraction, rows)
        backwards = rule.is_detector and not found.lower and by in self.showing(by).reversed
        return replace(found, cost_column=self.cost_column, _backwards=backwards)

    def first_selection(self, by: str) -> Selection:
        """Return somewhere to start exploring: a test at 5%, a delta of 0.25 or more, or else the top fifth."""
        rule = self._rule(by, as_ranked=True)
        return Selection(rule, starting_threshold(rule), self.cost, cost_column=self.cost_column)

    def curse_curve(self, by: str) -> CurseCurve:
        """Return what selections by this rule measured, should deliver and did deliver, across its thresholds."""
        return curse_curve(self._rule(by))

    def compare_rules(self, rows: int) -> list[RuleAtBudget]:
        """Return what each rule's top `rows` rows measured, are predicted to deliver, and did deliver."""
        # The adjusted tests rank rows as Fisher's does, so they would repeat its line.
        rules = tuple(self._rule(name, as_ranked=True) for name in self.rule_names if name not in ("bonferroni", "bh"))
        return self._store.at_budget(rules, rows)

    def plan(self, selection: Selection, *, margin: float | None = None, power: float | None = None) -> Plan:
        """Return the fresh samples a side that re-measuring the selection needs.

        Give `margin`, half the width of the held-out mean's 95% interval, or `power`, the chance that this interval
        excludes zero.
        """
        return plan_retest(selection, margin, power)

    def budget(self, keep: int, *, questions: int | None = None, generations: int | None = None) -> Budget:
        """Return what flat and staged sampling would deliver on questions like this file's, by generations spent.

        Args:
            keep: The number of questions to keep in the end.
            questions: The number to choose them from. By default, the file's rows.
            generations: The budget, rewrites included. By default, enough to match the file's own protocol.

        >>> from rarscope.core import simulate
        >>> found = analyze(simulate(rows=3000)).budget(2600, questions=30_000)
        >>> found.staged.generations < found.own.generations / 2
        True
        """
        return plan_budget(self._store, keep, len(self.table) if questions is None else questions, generations)

    def next_round(self, keep: int, *, generations: int) -> pd.DataFrame:
        """Return the rows to sample next, as `id` and `k`, the samples a side to add. No rows means stop.

        Args:
            keep: The number of questions to keep in the end.
            generations: The budget of the whole run. Every sample and rewrite in the file counts as spent.

        >>> from rarscope.core import simulate
        >>> first_round = simulate(rows=500, k=4, gate=1, remeasure="none")
        >>> analyze(first_round).next_round(50, generations=12_000).columns.tolist()
        ['id', 'k']
        """
        return next_round_of(self._labelled, keep, generations)

    def transfer(
        self,
        across: str,
        by: str | None = None,
        threshold: float | None = None,
        *,
        fraction: float | None = None,
        recover: float | None = None,
        spend: float | None = None,
    ) -> Transfer:
        """Judge every detector in each slice of a column, and carry one's threshold from each slice to the others.

        Args:
            across: A column that divides the questions, such as the data set or subject.
            by: The detector whose threshold is carried. By default, the best one within the slices.
            threshold: One threshold for all slices. As in `select`, it keeps high scores unless `by` is in `lower`.
            fraction: Or set a threshold on each slice that sends at most this share of it to the teacher.
            recover: Or one that recovers this share of its gain. The default is 0.8.
            spend: Or its most accurate one within this spend per question.

        Raises:
            RarscopeError: If the column holds an outcome, or gives fewer than two slices of 30 labelled rows.

        >>> columns = {"delta": [0.5, 0] * 60, "probe": [2, 0] * 30 + [0.5, 0] * 30, "set": ["a"] * 60 + ["b"] * 60}
        >>> found = analyze(pd.DataFrame(columns)).transfer("set", "probe", 1)
        >>> [each.recovered.value for each in found.crossings if each.chosen_on == "a"]
        [1.0, 0.0]
        """
        if threshold is not None and by is None:
            raise RarscopeError("Say which detector the threshold is on.")
        usual = Goal("recover", USUAL_SHARE_OF_GAIN, self.cost_column)
        goal = goal_of(usual, threshold=threshold, fraction=fraction, recover=recover, spend=spend)
        table = table_across(self._store, (self.showing(by) if by else self).leaderboard, across)
        found = table.detectors.get(by) if by else table.leader or next(iter(table.detectors.values()))
        if found is None:
            raise RarscopeError(
                f"{by} cannot be judged fairly in two slices. Choose among: {', '.join(table.detectors)}."
            )
        lower = by in self.lower if by and goal.way in ("threshold", "fraction") else found.lower
        return Transfer(table, found.name, lower, goal, self.cost, self.oracle_fraction)

    def to_frame(self, selection: Selection) -> pd.DataFrame:
        """Return the selected rows with the file's own columns, plus their posterior and p-value."""
        if not selection.n:
            raise RarscopeError(nothing_selected(selection))
        return export_frame(selection._rule.labelled, selection.members, selection.description)

    def to_messages(self, selection: Selection, *, per_question: int = PER_QUESTION) -> TrainingSet:
        """Return chat examples for fine-tuning: the student's prompt, and a teacher's correct, finished answer.

        Args:
            selection: The questions to train on.
            per_question: The most answers to take from one question. Duplicates are dropped first.

        Raises:
            RarscopeError: If the file does not hold the answers' texts, or none of them is usable.

        >>> answers = {"teacher_samples": [[0, 1]], "teacher_texts": [["5", "4"]], "student_samples": [[0, 0]]}
        >>> analysis = analyze(pd.DataFrame({"question": ["2 + 2?"], **answers}))
        >>> analysis.to_messages(analysis.select("delta", 0.5)).examples[0]["messages"]
        [{'role': 'user', 'content': '2 + 2?'}, {'role': 'assistant', 'content': '4'}]
        """
        if not selection.n:
            raise RarscopeError(nothing_selected(selection))
        return training_set(selection._rule.labelled, selection.members, per_question)

    def learn(self, use: Iterable[str] | None = None) -> "Analysis":
        """Return this analysis with one more detector, `learned`, whose scores are cross-fitted.

        Args:
            use: The columns and built-in scores to learn from. By default, the question and theory text, the
                categories, and those of `detectors` that are known to be independent of the graded samples.

        Raises:
            RarscopeError: If an input holds the outcome or is of undeclared origin, or there are too few rows.
        """
        inputs = choose_inputs(
            self.table, usual_inputs(self.table, self.detectors) if use is None else matching(use, ())
        )
        store = ResultStore(with_learned(self.table, learn(self.table, inputs)), self._labelled.samples)
        return replace(self, _store=store).showing(LEARNED)

    @property
    def learned(self) -> Learned | None:
        """What `learn` found: its inputs, calibration and learning curve. None if nothing has been learned."""
        return learned_in(self.table)

    def showing(self, name: str) -> "Analysis":
        """Return the same analysis with this detector among those that are compared."""
        return self if name in self.detectors else replace(self, detectors=(*self.detectors, name))

    def to_detector(self, selection: Selection | None = None) -> SavedDetector:
        """Return a selection by a detector as a rule for new questions, to save or to apply.

        By default it is the learned detector, wherever the predicted delta reaches the cost.
        """
        if selection is None and self.learned is None:
            raise RarscopeError("Nothing has been learned. Call learn first, or give a selection by a detector.")
        selection = selection or self.select(LEARNED, self.cost)
        if not selection._rule.is_detector:
            raise RarscopeError(f"New questions have no {selection.by}. Select by a detector.")
        shown = self.showing(selection.by)
        lower = (shown.lower | shown.reversed) - {selection.by} | ({selection.by} if selection.lower else set())
        return detector_of(selection, self._store.leaderboard(shown.detectors, lower, True))

    def warnings(self, selection: Selection | None = None) -> list[Notice]:
        """Return every caution that applies. Each has a stable `code` and a `message`."""
        return all_cautions(self._labelled, self.leaderboard, selection)

    def to_dict(self, selection: Selection | None = None) -> dict[str, Any]:
        """Return what `rarscope analyze --json` prints."""
        board = replace(self, corrected=True).leaderboard
        return summary_of(
            self._store, board, self.lower, selection, cost=self.cost, oracle_fraction=self.oracle_fraction
        )

    def write_json(self, file: TextIO, selection: Selection | None = None) -> None:
        """Write the same to an open file as strict JSON. Past 50 detectors it is not indented."""
        indent = 2 if len(self.detectors) <= _MOST_INDENTED else None
        print(json.dumps(self.to_dict(selection), indent=indent, allow_nan=False), file=file)
