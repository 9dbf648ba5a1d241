"""Which detector is best, and is the gap real?"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm
from rarscope.core.metrics.leader import optimism_of_leader
from rarscope.core.metrics.qini_pairs import qini_covariance
from rarscope.core.results.comparisons import Comparisons, DetectorPair
from rarscope.core.results.detectors import DetectorResult, Performance
from rarscope.core.results.parallel import for_each
from rarscope.core.results.rules import Rule

FEWEST_ROWS_FOR_A_VERDICT = 30
_IN_REACH = 4.0  # A detector that trails by more standard errors than this had no chance to lead.


@dataclass(frozen=True, eq=False)
class Standing:
    """One line of the leaderboard.

    Attributes:
        detector: All the detector's figures, in the direction shown.
        performance: Those that it is ranked by.
        qini: Its gain over random. It is a range where that depends on an undeclared origin.
        inflated: Whether a bias that cannot be removed is left in them, so that it gets no verdict.
        p_against_random: The two-sided p-value of its QINI under every reading, Holm-adjusted over the detectors.
        p_if_independent: The p-value that it would have if it were declared independent.
    """

    detector: DetectorResult
    performance: Performance
    qini: Estimate
    inflated: bool
    p_against_random: float | None
    p_if_independent: float | None

    @property
    def name(self) -> str:
        """The detector's name."""
        return self.detector.name

    @property
    def if_shared(self) -> Estimate | None:
        """Its QINI if it shares the student's luck, where that differs from `performance`."""
        return self.detector.qini_if_shared if self.qini.readings else None

    @property
    def beats_random(self) -> bool:
        """Whether its QINI is reliably above zero, and can be trusted."""
        return self._side(self.p_against_random) > 0

    @property
    def backwards(self) -> bool:
        """Whether it is reliably worse than random, so the other direction would beat it."""
        return self._side(self.p_against_random) < 0

    @property
    def hinges_on_origin(self) -> bool:
        """Whether it would beat random if it were declared independent, but does not otherwise."""
        return self._side(self.p_if_independent) > 0 and self.detector._rule.is_undeclared and not self.beats_random

    @property
    def better_reversed(self) -> bool:
        """Whether the other direction would beat random, under the reading that is listed."""
        return self._side(self.p_if_independent) < 0

    def _side(self, p_value: float | None) -> float:
        trusted = not self.inflated and self.detector.n >= FEWEST_ROWS_FOR_A_VERDICT
        return self.performance.qini.value if trusted and p_value is not None and p_value < LEVEL else 0.0


@dataclass(frozen=True)
class Leader:
    """The detector that looks best.

    Attributes:
        name: Its name.
        qini: Its gain over random, with its having been chosen among the others allowed for.
    """

    name: str
    qini: Estimate


@dataclass(frozen=True, eq=False)
class Leaderboard(Shown):
    """The detectors side by side, each in its better direction unless one was given.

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
        """The detectors in order of QINI, or of the lower end of its range, with the inflated ones last."""

        def qinis_of(result: DetectorResult) -> list[Estimate]:
            return [each.qini for each in result._rule.evaluation(self.corrected).readings]

        readings = for_each(qinis_of, self.results, rows=self.results[0].n if self.results else 0)
        under_all = holm(
            [
                1.0 if self.corrected and result._rule.must_be_declared else _p_under_all(qinis)
                for result, qinis in zip(self.results, readings, strict=True)
            ]
        )
        under_first = holm([qinis[0].p_value for qinis in readings])
        standings = (
            Standing(
                detector=result,
                performance=result.performance(corrected=self.corrected),
                qini=result._rule.evaluation(self.corrected).qini,
                inflated=result._rule.inflated(corrected=self.corrected),
                p_against_random=p_all,
                p_if_independent=p_first,
            )
            for result, p_all, p_first in zip(self.results, under_all, under_first, strict=True)
        )
        return tuple(sorted(standings, key=lambda entry: (entry.inflated, -min(entry.qini.values), entry.name)))

    @lazy
    def comparisons(self) -> tuple[DetectorPair, ...]:
        """Every pair of detectors."""
        return tuple(self.compare(a.name, b.name) for a, b in combinations(self.results, 2))

    def compare(self, a: str, b: str) -> DetectorPair:
        """Return one of `comparisons`, with the detectors in the order given, without listing all the others."""
        return self._pairs.between(a, b)

    @property
    def best(self) -> Standing | None:
        """The top detector among those that beat random. None while an undeclared origin could put another ahead."""
        return _alone(self.contenders())

    @property
    def best_for_routing(self) -> Standing | None:
        """The same among those that can score a new question, needing neither its gold answer nor the teacher."""
        return _alone(self.contenders(for_routing=True))

    def _field(self, *, for_routing: bool = False) -> list[Standing]:
        """Return the standings that are not inflated, or with `for_routing` those of them that need no gold answer."""
        return [each for each in self.standings if not (each.inflated or (for_routing and each.detector.needs_answer))]

    def contenders(self, *, for_routing: bool = False) -> list[Standing]:
        """Return the top detector that beats random, followed by those that would be ahead of it under one reading."""
        field = self._field(for_routing=for_routing)
        top = next((entry for entry in field if entry.beats_random), None)
        if top is None:
            return []
        open_to_doubt = (entry for entry in field if entry.beats_random or entry.hinges_on_origin)
        return [
            top,
            *(each for each in open_to_doubt if each is not top and max(each.qini.values) > min(top.qini.values)),
        ]

    @property
    def leader(self) -> Leader | None:
        """What the best-looking detector delivers, whether or not that beats random."""
        top = self._top(for_routing=False)
        return None if top is None else Leader(top.name, self._rule(top.name).evaluation(self.corrected).qini)

    @property
    def level_with_best(self) -> list[str]:
        """The detectors that cannot be told from the best."""
        return [] if self.best is None else self.level_with(self.best)

    def level_with(self, entry: Standing, *, for_routing: bool = False) -> list[str]:
        """Return the names of the detectors that cannot be told from this one."""
        rivals = [each.name for each in self._field(for_routing=for_routing) if each is not entry]
        return [name for name in rivals if not self.compare(entry.name, name).differs]

    def to_frame(self) -> pd.DataFrame:
        """Return the standings, a row a detector. Each estimate has three columns: its value, `_low` and `_high`."""
        rows = [
            {"name": entry.name, "lower": entry.detector.lower, "n": entry.detector.n}
            | _columns(qini=entry.qini, autoc=entry.performance.autoc, oracle_share=entry.performance.oracle_share)
            | {name: getattr(entry, name) for name in ("p_against_random", "beats_random", "inflated")}
            for entry in self.standings
        ]
        return pd.DataFrame(rows)

    @lazy
    def _pairs(self) -> Comparisons:
        return Comparisons([result._rule for result in self.results], self.corrected)

    def _top(self, *, for_routing: bool) -> Standing | None:
        return next(iter(self.contenders(for_routing=for_routing) or self._field(for_routing=for_routing)), None)

    @memoized(keep=None)
    def _rule(self, name: str) -> Rule:
        """The detector's rule. If it leads the field, its corrected figures allow for its having been chosen."""
        entry = next(each for each in self.standings if each.name == name)
        for for_routing in (False, True) if self.corrected else ():
            if entry is self._top(for_routing=for_routing) and (
                optimism := _optimism(entry, self._field(for_routing=for_routing))
            ):
                return replace(entry.detector._rule, optimism=optimism)
        return entry.detector._rule


def _optimism(leader: Standing, field: list[Standing]) -> float:
    lead = leader.performance.qini
    # Where one score has been turned round, every score had two chances to lead.
    signs = (1, -1) if any(each.detector.lower for each in field) else (1,)
    entrants = [
        (each, sign)
        for each in sorted(field, key=lambda each: each.name)
        for sign in signs
        if (qini := each.performance.qini).se
        and (each is leader or sign * qini.value <= lead.value)
        and lead.value - sign * qini.value <= _IN_REACH * np.hypot(lead.se or 0.0, qini.se)
    ]
    if len(entrants) < 2 or not lead.se:
        return 0.0
    rules, sign = [each.detector._rule for each, _ in entrants], np.array([sign for _, sign in entrants])
    effects = [rule.evaluation(True).effect for rule in rules]
    covariance = qini_covariance(effects, [rule.ranked.has_score for rule in rules], rules[0].labelled.clusters)
    values = sign * np.array([effect.qini.value for effect in effects])
    optimism = optimism_of_leader(values, covariance * np.outer(sign, sign), entrants.index((leader, 1)))
    return optimism if optimism > lead.se / 20 else 0.0


def _alone(contenders: list[Standing]) -> Standing | None:
    return contenders[0] if len(contenders) == 1 else None


def _columns(**estimates: Estimate | None) -> dict[str, float | None]:
    ends = {"": "value", "_low": "low", "_high": "high"}
    return {name + end: getattr(found, part, None) for name, found in estimates.items() for end, part in ends.items()}


def _p_under_all(readings: list[Estimate]) -> float | None:
    """The p-value of a claim that must hold under every reading: the largest, or 1 if they disagree in sign."""
    p_values = [reading.p_value for reading in readings if reading.p_value is not None]
    if len(p_values) < len(readings):
        return None
    return max(p_values) if len({reading.value > 0 for reading in readings}) == 1 else 1.0
