"""Which detector is best, and is the gap real?"""

from dataclasses import dataclass
from itertools import combinations

from rarscope.core.data.cache import lazy
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm
from rarscope.core.results.comparisons import Comparison, Comparisons
from rarscope.core.results.detectors import DetectorResult, Performance
from rarscope.core.results.parallel import for_each

FEWEST_ROWS_FOR_A_VERDICT = 30


@dataclass(frozen=True, eq=False)
class Standing:
    """One line of the leaderboard.

    Attributes:
        detector: All the detector's figures.
        performance: Those that it is ranked by.
        inflated: Whether they owe something to noise that it shares with the deltas.
        p_against_random: The two-sided p-value of its QINI under every reading, Holm-adjusted over the detectors.
        if_shared: Its QINI if it shares the student's luck, where that is a second reading to `performance`.
        p_if_independent: The p-value that it would have if it were declared independent.
    """

    detector: DetectorResult
    performance: Performance
    inflated: bool
    p_against_random: float | None
    if_shared: Estimate | None
    p_if_independent: float | None

    @property
    def name(self) -> str:
        return self.detector.name

    @property
    def beats_random(self) -> bool:
        """Whether its QINI is reliably above zero, and can be trusted."""
        return self._differs(self.p_against_random) and self.performance.qini.value > 0

    @property
    def backwards(self) -> bool:
        """Whether it is reliably worse than random, so the other direction would beat it."""
        return self._differs(self.p_against_random) and self.performance.qini.value < 0

    @property
    def hinges_on_origin(self) -> bool:
        """Whether it would beat random if it were declared independent, but does not otherwise."""
        ahead = self._differs(self.p_if_independent) and self.performance.qini.value > 0
        return ahead and self.detector.rule.is_undeclared and not self.beats_random

    @property
    def sure_qini(self) -> float:
        """The lower of its readings."""
        return min(reading.value for reading in (self.performance.qini, self.if_shared) if reading is not None)

    def _differs(self, p_value: float | None) -> bool:
        trusted = not self.inflated and self.detector.n >= FEWEST_ROWS_FOR_A_VERDICT
        return trusted and p_value is not None and p_value < LEVEL


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The detectors side by side.

    Attributes:
        results: Each detector's figures, in the order that they were chosen.
        corrected: Whether they are ranked and tested on their corrected figures, where they have those.
    """

    results: tuple[DetectorResult, ...]
    corrected: bool

    @property
    def any_corrected(self) -> bool:
        """Whether a correction changes any detector's figures."""
        return any(not result.performance(corrected=self.corrected).basis.as_measured for result in self.results)

    @lazy
    def standings(self) -> tuple[Standing, ...]:
        """The detectors by the lower of their readings, with the inflated ones, which cannot win, last."""

        def qinis_of(result: DetectorResult) -> list[Estimate]:
            return [each.effect.qini for each in result.rule.readings(self.corrected)]

        readings = for_each(qinis_of, self.results, rows=self.results[0].n if self.results else 0)
        under_all = holm(
            [
                None if result.rule.must_be_declared and self.corrected else _p_under_all(qinis)
                for result, qinis in zip(self.results, readings, strict=True)
            ]
        )
        under_first = holm([qinis[0].p_value for qinis in readings])
        standings = (
            Standing(
                detector=result,
                performance=result.performance(corrected=self.corrected),
                inflated=result.rule.inflated(corrected=self.corrected),
                p_against_random=p_all,
                if_shared=qinis[1] if len(qinis) > 1 and result.rule.is_undeclared else None,
                p_if_independent=p_first,
            )
            for result, qinis, p_all, p_first in zip(self.results, readings, under_all, under_first, strict=True)
        )
        return tuple(sorted(standings, key=lambda entry: (entry.inflated, -entry.sure_qini, entry.name)))

    @lazy
    def comparisons(self) -> tuple[Comparison, ...]:
        """Every pair of detectors."""
        return tuple(self.compare(a.name, b.name) for a, b in combinations(self.results, 2))

    def compare(self, a: str, b: str) -> Comparison:
        """Return one of `comparisons`, with the detectors in the order given, without listing all the others."""
        return self._pairs.between(a, b)

    @lazy
    def _pairs(self) -> Comparisons:
        return Comparisons([result.rule for result in self.results], self.corrected)

    @property
    def best(self) -> Standing | None:
        """The top detector among those that beat random."""
        return next((entry for entry in self.standings if entry.beats_random), None)

    @property
    def best_for_routing(self) -> Standing | None:
        """The top one among those that beat random and do not need the gold answer."""
        return next((entry for entry in self.standings if entry.beats_random and not entry.detector.needs_answer), None)

    @property
    def level_with_best(self) -> list[str]:
        """The detectors that cannot be told from the best."""
        best = self.best
        if best is None:
            return []
        rivals = [entry.name for entry in self.standings if entry is not best and not entry.inflated]
        return [name for name in rivals if not self.compare(best.name, name).differs]


def _p_under_all(readings: list[Estimate]) -> float | None:
    """The p-value of a claim that must hold under every reading: the largest, or 1 if they disagree in sign."""
    p_values = [reading.p_value for reading in readings if reading.p_value is not None]
    if not readings or len(p_values) < len(readings):
        return None
    return max(p_values) if len({reading.value > 0 for reading in readings}) == 1 else 1.0
