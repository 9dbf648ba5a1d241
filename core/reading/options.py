"""What the caller gives: the sources, and what is said about how to read them, checked once."""

import codecs
import io
import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import pandas as pd

from rarscope.core.data.conditions import FEWEST_CONDITIONS
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import limits
from rarscope.core.reading.names import ROLES


@dataclass(frozen=True)
class Upload:
    """A file held in memory, such as one dropped on the page."""

    name: str
    data: bytes = field(repr=False)


Located = str | os.PathLike[str] | Upload
Source = Located | pd.DataFrame | Sequence[Located]
Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Request:
    """The part of the options that bears on how one file is opened."""

    wanted: Collection[str] = ()  # names that the header should hold
    as_text: Collection[str] = ()  # columns to keep as typed
    metric: str | None = None
    encoding: str | None = None
    among_others: bool = False  # the file is one of several, whose metrics may differ
    progress: Progress = lambda fraction, message: None


@dataclass(frozen=True)
class Options:
    """See `read_table`. `conditions` is its `pair`, but may name more than two.

    `compared` lists three or more conditions to compare. `expects_several` says that there are some to be found.
    """

    columns: Mapping[str, str | None] = field(default_factory=dict)
    conditions: tuple[str, ...] = ()
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    k: int | None = None
    scores_only: bool = False
    scale: tuple[float, float] | None = None
    metric: str | None = None
    encoding: str | None = None
    compared: tuple[str, ...] = ()
    expects_several: bool = False

    def comparing(self, given: Any, *, expects_several: bool = False) -> "Options":
        """Return the options with the caller's list of conditions, if there is one."""
        found = _distinct_names(given)
        if given is not None and len(found) < FEWEST_CONDITIONS:
            raise RarscopeError(f"The conditions are {given!r}. Give three or more different names.")
        return replace(self, compared=found, expects_several=expects_several)

    @classmethod
    def checked(
        cls,
        *,
        columns: Any = None,
        conditions: Any = None,
        where: Any = None,
        k: Any = None,
        scale: Any = None,
        metric: Any = None,
        encoding: Any = None,
    ) -> "Options":
        """Build the options from a caller's arguments, naming any that is of the wrong kind."""
        check_names(metric=metric, encoding=encoding)
        scores_only = isinstance(k, str) and k == "none"
        return cls(
            _columns({} if columns is None else columns),
            () if conditions is None else _conditions(conditions),
            {} if where is None else _where(where),
            None if k is None or scores_only else _k(k),
            scores_only,
            None if scale is None else _scale(scale),
            metric or None,
            _encoding(encoding) if encoding else None,
        )


def check_names(**names: object) -> None:
    for option, name in names.items():
        if not isinstance(name, str | None):
            raise RarscopeError(f"{option} is {name!r}. Give a name, as text.")


def check_source(name: str, source: object) -> None:
    several = source if isinstance(source, list | tuple) and source else [source]
    if not isinstance(source, pd.DataFrame) and not all(isinstance(one, str | os.PathLike | Upload) for one in several):
        raise RarscopeError(
            f"{name} is of type {type(source).__name__}. Give a path, an Upload, a list of those, or a DataFrame."
        )


def _columns(columns: Any) -> dict[str, str | None]:
    if not isinstance(columns, Mapping) or not all(isinstance(name, str | None) for name in columns.values()):
        raise RarscopeError(f"columns is {columns!r}. Map each role to a column's name, as text: {{'id': 'task'}}.")
    if unknown := [role for role in columns if role not in ROLES]:
        raise RarscopeError(f"There is no role '{unknown[0]}'. The roles are: {', '.join(ROLES)}.")
    return dict(columns)


def _distinct_names(given: Any) -> tuple[str, ...]:
    """The names in a list, or none if it is anything else or repeats one."""
    listed = isinstance(given, list | tuple) and all(isinstance(name, str | Real) for name in given)
    found = tuple(str(name).strip() for name in given) if listed else ()
    return found if all(found) and len({name.lower() for name in found}) == len(found) else ()


def _conditions(given: Any) -> tuple[str, ...]:
    if len(found := _distinct_names(given)) < 2:
        raise RarscopeError(f"The pair is {given!r}. Give two different names, the student's first.")
    return found


def _where(where: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(where, Mapping) or not all(isinstance(name, str) for name in where):
        raise RarscopeError(f"where is {where!r}. Map each column to the values to keep: {{'model': ['small']}}.")
    listed = {name: kept if isinstance(kept, list | tuple | set) else [kept] for name, kept in where.items()}
    return {name: tuple(map(str, kept)) for name, kept in listed.items()}


def _k(k: Any) -> int:
    if not (isinstance(k, Real) and 1 <= k <= limits.MAX_SAMPLES and k == int(k)):  # type: ignore[call-overload, operator]
        raise RarscopeError(
            f"k is {k!r}. Give the samples a side, a whole number from 1 to {limits.MAX_SAMPLES:,}, "
            "or 'none' if the rewards are scores."
        )
    return int(k)  # type: ignore[call-overload]


def _scale(scale: Any) -> tuple[float, float]:
    ends = [float(end) for end in scale if isinstance(end, Real)] if isinstance(scale, Sequence) else []
    if len(ends) != 2 or len(scale) != 2 or not all(map(math.isfinite, ends)) or ends[0] >= ends[1]:
        raise RarscopeError(f"The scale is {scale!r}. Give the lowest grade and then the highest, such as 0 and 10.")
    return ends[0], ends[1]


def _encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs that are not for text, too
    except (LookupError, ValueError):
        raise RarscopeError(f"There is no text encoding '{encoding}'. Try utf-8, cp1252, utf-16 or gbk.") from None
    return codecs.lookup(encoding).name
