"""Which detector is best, and is the gap real?"""

from dataclasses import dataclass
from itertools import combinations

from rarscope.core.data.cache import lazy
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm
from rarscope.core.results.detectors import DetectorResult, Performance, paired_difference
from rarscope.core.results.evaluation import Basis

FEWEST_ROWS_FOR_A_VERDICT = 30


@dataclass(frozen=True)
class Comparison:
    """Two detectors, paired on the rows that both score.

    Attributes:
        a: The first detector's name.
        b: The second's.
        n: The number of rows that both score.
        qini_difference: The QINI of a minus that of b, or None if they share no row.
        p_adjusted: Its two-sided p-value, Holm-adjusted over all pairs.
    """

    a: str
    b: str
    n: int
    qini_difference: Estimate | None
    p_adjusted: float | None

    @property
    def differs(self) -> bool:
        """Whether the gap is significant at 5%."""
        return self.p_adjusted is not None and self.p_adjusted < LEVEL

    def swapped(self) -> "Comparison":
        difference = None if self.qini_difference is None else -self.qini_difference
        return Comparison(self.b, self.a, self.n, difference, self.p_adjusted)


@dataclass(frozen=True, eq=False)
class Standing:
    """One line of the leaderboard.

    Attributes:
        detector: All the detector's figures.
        performance: Those that it is ranked by.
        inflated: Whether they owe something to noise that it shares with the deltas.
        p_against_random: The two-sided p-value of its QINI, Holm-adjusted over the detectors.
    """

    detector: DetectorResult
    performance: Performance
    inflated: bool
    p_against_random: float | None

    @property
    def name(self) -> str:
        return self.detector.name

    @property
    def beats_random(self) -> bool:
        """Whether its QINI is reliably above zero, and can be trusted."""
        return self._differs and self.performance.qini.value > 0

    @property
    def backwards(self) -> bool:
        """Whether it is reliably worse than random, so the other direction would beat it."""
        return self._differs and self.performance.qini.value < 0

    @property
    def _differs(self) -> bool:
        trusted = not self.inflated and self.detector.n >= FEWEST_ROWS_FOR_A_VERDICT
        return trusted and self.p_against_random is not None and self.p_against_random < LEVEL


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
        return any(result.rule.evaluation(self.corrected).basis is Basis.CORRECTED for result in self.results)

    @lazy
    def standings(self) -> tuple[Standing, ...]:
        """The detectors by QINI, with the inflated ones last: they take no part in the verdict."""
        shown = [result.performance(corrected=self.corrected) for result in self.results]
        adjusted = holm([performance.qini.p_value for performance in shown])
        standings = (
            Standing(result, performance, result.rule.inflated(corrected=self.corrected), p)
            for result, performance, p in zip(self.results, shown, adjusted, strict=True)
        )
        return tuple(sorted(standings, key=lambda entry: (entry.inflated, -entry.performance.qini.value, entry.name)))

    @lazy
    def comparisons(self) -> tuple[Comparison, ...]:
        """Every pair of detectors."""
        pairs = list(combinations(self.results, 2))
        differences = [paired_difference(a.rule, b.rule, corrected=self.corrected) for a, b in pairs]
        adjusted = holm([None if difference is None else difference.p_value for _, difference in differences])
        return tuple(
            Comparison(a.name, b.name, n, difference, p)
            for (a, b), (n, difference), p in zip(pairs, differences, adjusted, strict=True)
        )

    @property
    def best(self) -> Standing | None:
        """The top detector among those that beat random."""
        return next((entry for entry in self.standings if entry.beats_random), None)

    @property
    def level_with_best(self) -> list[str]:
        """The detectors that cannot be told from the best."""
        best = self.best
        if best is None:
            return []
        close = {
            name
            for pair in self.comparisons
            if not pair.differs and best.name in (pair.a, pair.b)
            for name in (pair.a, pair.b)
        }
        return [
            entry.name for entry in self.standings if entry.name in close and entry is not best and not entry.inflated
        ]
