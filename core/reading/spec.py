"""How a source is to be read: the one record that flags, the form, a link and Python all make."""

import codecs
import io
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

import pandas as pd

from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import limits
from rarscope.core.reading.cells import words
from rarscope.core.reading.names import GRADE_KINDS, ROLES


@dataclass(frozen=True)
class Upload:
    """A file held in memory, such as one dropped on the page."""

    name: str
    data: bytes = field(repr=False)


Located = str | os.PathLike[str] | Upload
Source = Located | pd.DataFrame | Sequence[Located]
Progress = Callable[[float, str], None]
# What the caller needs: a pair that is not in doubt; any pair, as a page can change it; three or more conditions; or
# only the questions, which need have no results.
Needs = Literal["pair", "any pair", "conditions", "questions"]


@dataclass(frozen=True)
class Condition:
    """Where one prompt's or model's results are.

    Attributes:
        name: What it is called.
        roles: Its column for each role, with no side in the role's name. Its grades are `samples`, `correct` (a count
            out of k) or `reward`.
        label: Its value in the condition column, or its name where each row is a sample of every condition. It is
            None if each row is a question.
        scale: Its worst and best grade, if they are not 0 and 1.
        side: Which of the file's own student and teacher it is, if it is one of those.
    """

    name: str
    roles: Mapping[str, str]
    label: str | None = None
    scale: tuple[float, float] | None = None
    side: str | None = None

    @property
    def graded(self) -> str:
        """The finest column of grades that it has. It is empty if there is none."""
        return next(filter(None, map(self.roles.get, GRADE_KINDS)), "")

    def with_roles(self, **roles: str) -> "Condition":
        return replace(self, roles={**self.roles, **roles})


@dataclass(frozen=True)
class Spec:
    """How to read a source. Make one with `Spec.of`; `read_table` describes the settings.

    The user gives as much as they wish. `propose` fills in the rest, and alone sets the last three fields.

    Attributes:
        runs: Where each condition is. Those of `pair` are among them.
        metrics: For each file that is a harness's log, the metric that grades it.
        presets: What was assumed, for the user to check.
    """

    columns: Mapping[str, str | None] = field(default_factory=dict)
    pair: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    scale: tuple[float, float] | None = None
    k: int | Literal["none"] | None = None
    metric: str | None = None
    encoding: str | None = None
    needs: Needs = "pair"
    runs: tuple[Condition, ...] = ()
    metrics: tuple[str | None, ...] = ()
    presets: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, *, needs: Needs = "pair", **settings: Any) -> "Spec":
        """Build one from a caller's arguments, naming any that is of the wrong kind. None leaves a setting open."""
        checked = {name: _CHECKS[name](name, value) for name, value in settings.items() if value is not None}
        return cls(needs=needs, **checked)

    def answered(self, **changes: Any) -> "Spec":
        """Return it with these settings changed. Roles and filters are added to those that it has."""
        columns, where = {**self.columns, **changes.pop("columns", {})}, {**self.where, **changes.pop("where", {})}
        return replace(self, **changes, columns=columns, where=where)

    def noting(self, *presets: Notice) -> "Spec":
        return replace(self, presets=(*self.presets, *presets))

    def on_scale(self, scale: tuple[float, float] | None) -> "Spec":
        return replace(self, runs=tuple(replace(run, scale=scale) for run in self.runs))

    @property
    def roles(self) -> dict[str, str]:
        """The roles that are not switched off."""
        return {role: name for role, name in self.columns.items() if name}

    @property
    def wanted(self) -> tuple[str, ...]:
        """The conditions that the user has named."""
        return self.conditions or self.pair

    @property
    def is_reversed(self) -> bool:
        """Whether the grades count errors, and are turned into accuracies."""
        return self.scale is not None and self.scale[0] > self.scale[1]

    @property
    def share_rows(self) -> bool:
        """Whether each row has several conditions' results."""
        return len(self.runs) > 1 and "side" not in self.roles

    @property
    def samples_a_side(self) -> int | None:
        return self.k if isinstance(self.k, int) else None

    @property
    def names(self) -> set[str]:
        """Every column or condition that the user has named."""
        return {*self.roles.values(), *self.pair, *self.conditions, *self.where}

    def mentions(self, column: str) -> bool:
        """Whether the user has named this column, in any case or spacing."""
        return words(column) in map(words, self.names)


class Doubt(RarscopeError):
    """What only the user can settle. Each answer is a change to the `Spec`, to be tried before it is offered."""

    def __init__(self, problem: str, *answers: Mapping[str, Any], needs_run: bool = False) -> None:
        super().__init__(problem)
        self.answers, self.needs_run = answers, needs_run


def as_setting(name: str, values: Iterable[Any]) -> list[dict[str, Any]]:
    """Return the answers to a doubt that give a setting each of these values."""
    return [{name: value} for value in values]


def as_role(role: str, columns: Iterable[str | None], **others: str) -> list[dict[str, Any]]:
    return [{"columns": {role: column, **others}} for column in columns]


def as_filter(column: str, labels: Iterable[str]) -> list[dict[str, Any]]:
    return [{"where": {column: (label,)}} for label in labels]


def require(is_right: object, name: str, value: object, advice: str) -> None:
    if not is_right:
        raise RarscopeError(f"{name} is {value!r}. {advice}")


def check_name(option: str, name: Any) -> str | None:
    require(isinstance(name, str | None), option, name, "Give a name, as text.")
    return name or None


def _columns(option: str, columns: Any) -> dict[str, str | None]:
    is_right = isinstance(columns, Mapping) and all(isinstance(name, str | None) for name in columns.values())
    require(is_right, option, columns, "Map each role to a column's name, as text: {'id': 'task'}.")
    if unknown := columns.keys() - ROLES.keys():
        raise RarscopeError(f"There is no role '{unknown.pop()}'. The roles are: {', '.join(ROLES)}.")
    return dict(columns)


def _pair(option: str, given: Any) -> tuple[str, ...]:
    found = _distinct_names(given)
    require(len(found) == 2, "The pair", given, "Give two different names, the student's first.")
    return found


def _conditions(option: str, given: Any) -> tuple[str, ...]:
    found = _distinct_names(given)
    require(len(found) >= FEWEST_CONDITIONS, "The list of conditions", given, "Give three or more different names.")
    return found


def _distinct_names(given: Any) -> tuple[str, ...]:
    """Return the names in a list, or none if it is no list or has one that is empty or repeated."""
    found = tuple(str(name).strip() for name in given) if isinstance(given, list | tuple) else ()
    return found if len(set(map(str.lower, found)) - {""}) == len(found) else ()


def _where(option: str, where: Any) -> dict[str, tuple[str, ...]]:
    require(isinstance(where, Mapping), option, where, "Map each column to the values to keep: {'model': ['small']}.")
    return {
        str(name): tuple(map(str, kept if isinstance(kept, list | tuple | set) else [kept]))
        for name, kept in where.items()
    }


def _k(option: str, k: Any) -> int | str:
    advice = f"Give the samples a side, a whole number from 1 to {limits.MAX_SAMPLES:,}, or 'none' if they are scores."
    require(isinstance(k, str | Real) and k in ("none", *range(1, limits.MAX_SAMPLES + 1)), option, k, advice)
    return k if k == "none" else int(k)


def _scale(option: str, scale: Any) -> tuple[float, float]:
    match scale:
        case [Real() as low, Real() as high] if 0 < abs(float(high) - float(low)) < math.inf:
            return float(low), float(high)
    raise RarscopeError(f"The scale is {scale!r}. Give the worst grade and then the best, such as 0 and 10.")


def _encoding(option: str, encoding: Any) -> str | None:
    name = check_name(option, encoding)
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # This also refuses codecs that are not for text.
    except (LookupError, ValueError):
        raise RarscopeError(f"There is no text encoding '{name}'. Try utf-8, cp1252, utf-16 or gbk.") from None
    return name and codecs.lookup(name).name


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "columns": _columns,
    "pair": _pair,
    "conditions": _conditions,
    "where": _where,
    "k": _k,
    "scale": _scale,
    "metric": check_name,
    "encoding": _encoding,
}
