"""What is on the page: files, choices and their results. And the nearest view to choices that do not all apply."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.results.selection import Selection
from rarscope.core.results.store import ResultStore
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import AMOUNTS, Choices
from rarscope.dashboard.state.pipeline import Inputs

Made = TypeVar("Made")


@dataclass(frozen=True)
class LeftOut:
    """A choice that does not apply, written as in a link, and why not."""

    setting: str
    reason: str


@dataclass(frozen=True, eq=False)
class View:
    inputs: Inputs
    choices: Choices
    table: Table  # as read, before any filter
    analysis: Analysis
    selection: Selection


def changed_view(view: View, choices: Choices) -> View:
    """The same rows under other choices, all of which must apply. A new selection alone keeps the analysis."""
    moved = choices.selecting(None) == view.choices.selecting(None)
    analysis = view.analysis if moved else pipeline.analysis_for(view.analysis._store, choices)
    return replace(view, choices=choices, analysis=analysis, selection=pipeline.selection_for(analysis, choices))


def nearest_view(
    inputs: Inputs, wanted: Choices, table: Table, results: ResultStore | None = None
) -> tuple[View, list[LeftOut]]:
    """The view under those of the choices that apply to a table, which was read under them, and the rest.

    Give `results` if the choices of rows and samples are known to apply.
    """
    left_out: list[LeftOut] = []
    if results is None:
        plain = replace(
            without(wanted, lambda choices: choices.viewing), where=pipeline.applied_when_read(table, wanted)
        )
        wanted, results = _as_many_as_apply(plain, wanted, lambda each: pipeline.results_for(table, each), left_out)

    def view_of(choices: Choices) -> View:
        analysis = pipeline.analysis_for(results, choices)
        return View(inputs, choices, table, analysis, pipeline.selection_for(analysis, choices))

    settled = wanted.reading, wanted.viewing
    free = [name for name, plain in _resets(wanted) if (plain.reading, plain.viewing) == settled]
    plain = replace(wanted, **{name: getattr(Choices, name) for name in free})
    return _as_many_as_apply(plain, wanted, view_of, left_out)[1], left_out


def without(choices: Choices, part: Callable[[Choices], object]) -> Choices:
    """The choices, with all that make up `part` back at their defaults."""
    return replace(choices, **{name: getattr(Choices, name) for name in names_in(choices, part)})


def names_in(choices: Choices, part: Callable[[Choices], object]) -> list[str]:
    """The choices that have been made and that `part` depends on."""
    return [name for name, plain in _resets(choices) if part(plain) != part(choices)]


def _resets(choices: Choices) -> Iterator[tuple[str, Choices]]:
    for field in fields(choices):
        yield field.name, replace(choices, **{field.name: getattr(Choices, field.name)})


def _as_many_as_apply(
    plain: Choices, wanted: Choices, make: Callable[[Choices], Made], left_out: list[LeftOut]
) -> tuple[Choices, Made]:
    """Go from the plain choices to the wanted ones, a value at a time, leaving out each that `make` refuses."""
    with suppress(RarscopeError):
        return wanted, make(wanted)
    choices, made = plain, make(plain)
    for name, value in vars(wanted).items():
        # A threshold means nothing on another rule than its own.
        if value == getattr(choices, name) or (name in AMOUNTS and choices.by != wanted.by):
            continue
        for entry in value if isinstance(value, tuple) and value else [None]:
            so_far = getattr(choices, name) or ()
            step: Any = value if entry is None else tuple(dict.fromkeys((*so_far, entry)))
            try:
                tried = replace(choices, **{name: step})
                choices, made = tried, make(tried)
            except RarscopeError as error:
                left_out.append(LeftOut(f"{name}={value if entry is None else entry}", str(error)))
    return choices, made
