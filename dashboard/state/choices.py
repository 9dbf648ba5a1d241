"""Everything a user chooses, under the same names as a flag, in a page's URL and in a report's record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from rarscope.core.analysis import DEFAULT_ORACLE_FRACTION
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.results.available import OUTCOME_RULES

AMOUNTS = ("threshold", "fraction", "rows", "recover", "spend")
_SWITCHES = ("as_measured", "learn")
_READING = ("column", "condition", "pair", "k", "scale", "encoding", "gate", "metric")


@dataclass(frozen=True)
class Choices:
    # How the file is read
    column: tuple[str, ...] = ()  # each ROLE=NAME
    condition: tuple[str, ...] = ()  # three or more to compare, where not all are wanted or found
    pair: tuple[str, ...] = ()  # the student and the teacher
    k: int | str | None = None  # "none": the rewards are scores
    scale: tuple[float, ...] = ()  # the worst grade and the best
    encoding: str | None = None
    gate: float | None = None
    metric: str | None = None
    # Which rows and samples
    cluster: str | None = None
    where: tuple[str, ...] = ()  # each COLUMN=SLICE
    samples: str = "original"
    # How they are scored
    detector: tuple[str, ...] | None = None  # None: every detector found
    origin: tuple[str, ...] = ()  # each NAME=ORIGIN
    learn: bool = False  # whether to add the detector `learned`
    use: tuple[str, ...] = ()  # its inputs, if not the usual ones
    lower: tuple[str, ...] = ()  # detectors whose direction is pinned; the data choose the others'
    higher: tuple[str, ...] = ()
    cost: float = 0.0
    cost_column: str | None = None
    student_cost_column: str | None = None
    across: str | None = None  # the column whose slices a detector is carried between
    oracle_fraction: float = DEFAULT_ORACLE_FRACTION
    as_measured: bool = False
    # The selection: a rule, with one of these amounts
    by: str | None = None
    threshold: float | None = None
    fraction: float | None = None
    rows: int | None = None
    recover: float | None = None
    spend: float | None = None

    @property
    def reading(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in _READING)

    def unread(self) -> "Choices":
        """These choices without those that say how one file is read, or where its scores came from."""
        return replace(self, origin=(), learn=False, use=(), **{name: getattr(Choices, name) for name in _READING})

    @property
    def viewing(self) -> tuple[object, ...]:
        # The usual inputs of a learned detector include the detectors shown.
        shown = self.detector if self.learn and not self.use else None
        return (
            self.cluster,
            self.where,
            self.samples,
            self.origin,
            self.learn,
            self.use,
            shown,
            self.student_cost_column,
        )

    def learning(self) -> "Choices":
        """These choices, with a detector learned and shown."""
        shown = None if self.detector is None else tuple(dict.fromkeys((*self.detector, LEARNED)))
        return replace(self, learn=True, detector=shown)

    @property
    def amount(self) -> dict[str, Any]:
        """How much to select, as arguments of `Analysis.select`. It is empty until that has been chosen."""
        return {name: value for name in AMOUNTS if (value := getattr(self, name)) is not None}

    def selecting(self, by: str | None, **amount: Any) -> "Choices":
        return replace(self, **{"by": by, **dict.fromkeys(AMOUNTS), **amount})

    def keeping_direction(self, lower: bool) -> "Choices":
        """A threshold, a fraction or a number of rows keeps the highest scores, unless the rule is in `lower`."""
        counted = self.amount.keys() & {"threshold", "fraction", "rows"}
        pinned = lower and counted and self.by not in (*OUTCOME_RULES, *self.lower)
        return replace(self, lower=(*self.lower, str(self.by))) if pinned else self

    def to_query(self) -> dict[str, list[str]]:
        """Only what differs from the defaults."""
        query = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                values = (value or ("",)) if isinstance(value, tuple) else (value,)
                query[field.name] = ["1" if entry is True else str(entry) for entry in values]
        return query

    def to_flags(self) -> list[str]:
        flags = []
        for name, values in self.to_query().items():
            flag = "--" + name.replace("_", "-")
            if name in ("pair", "scale"):
                flags += [flag, *values]
            else:
                flags += [flag] if name in _SWITCHES else [f"{flag}={value}" for value in values]
        return flags


def _each(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))


def _last(kind: Callable[[str], Any]) -> Callable[[list[str]], Any]:
    return lambda values: kind(values[-1])


def _two(kind: Callable[[str], Any]) -> Callable[[list[str]], Any]:
    return lambda values: (kind(values[-2]), kind(values[-1]))


def _switch(text: str) -> bool:
    return bool(("0", "1").index(text))


def parse_k(text: str) -> int | str:
    return "none" if text.lower() == "none" else int(text)


PARSERS: dict[str, Callable[[list[str]], Any]] = {
    **dict.fromkeys(("column", "condition", "where", "detector", "origin", "use", "lower", "higher"), _each),
    **dict.fromkeys(("metric", "encoding", "cluster", "samples", "cost_column", "by"), _last(str)),
    **dict.fromkeys(("student_cost_column", "across"), _last(str)),
    **dict.fromkeys(("gate", "cost", "oracle_fraction", "threshold", "fraction", "recover", "spend"), _last(float)),
    "rows": _last(int),
    "k": _last(parse_k),
    "pair": _two(str),
    "scale": _two(float),
    **dict.fromkeys(_SWITCHES, _last(_switch)),
}
