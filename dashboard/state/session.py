"""One browser session's file and choices. A change takes effect whole, or not at all."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.reading import Unclear
from rarscope.core.results.rules import scorable_detectors
from rarscope.core.results.selection import Selection
from rarscope.core.results.store import ResultStore
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.startup import Start

Progress = Callable[[float, str], None]
_DIGEST_IN_LINK = 12
_DEFAULTS = Choices()


@dataclass(frozen=True, eq=False)
class View:
    inputs: Inputs
    choices: Choices
    table: Table  # as read, before any filter
    analysis: Analysis
    selection: Selection


@dataclass(frozen=True, eq=False)
class Request:
    inputs: Inputs
    choices: Choices
    answers: Unclear | None = None  # the question that this is the answer to


@dataclass(frozen=True, eq=False)
class Question:
    """A file that opens once the user has answered. `refusal` says why the last answer would not do."""

    request: Request
    unclear: Unclear
    refusal: str | None = None
    number: int = field(default_factory=count().__next__)  # tells its form from the last question's


@dataclass(frozen=True)
class Link:
    """The view in the URL, waiting for its file."""

    file: str
    choices: Choices

    def fits(self, table: Table) -> bool:
        return table.digest[:_DIGEST_IN_LINK] == self.file


class Session:
    def __init__(self, start: Start, query: dict[str, list[str]]) -> None:
        self.start = start
        self.view = _view(start.inputs, start.choices, start.table)
        self.request: Request | None = None
        self.question: Question | None = None
        self.error: str | None = None
        self.link: Link | None = None
        if query:
            link = Link(query.get("file", [start.table.digest[:_DIGEST_IN_LINK]])[-1], Choices.from_query(query))
            if link.fits(start.table):
                self.request = Request(start.inputs, link.choices)
            self.link = link

    @property
    def query(self) -> dict[str, list[str]]:
        if self.link:
            return {"file": [self.link.file], **self.link.choices.to_query()}
        if self.view.table is self.start.table and self.view.choices == self.start.choices:
            return {}
        return {"file": [self.view.table.digest[:_DIGEST_IN_LINK]], **self.view.choices.to_query()}

    def change(self, **changes: Any) -> None:
        """Widgets ask here; `settle` does the work, where it can show progress."""
        base = self.request or self.view
        self.request = Request(base.inputs, replace(base.choices, **changes))
        self.link = None

    def select(self, by: str, **amount: Any) -> None:
        self.change(**vars((self.request or self.view).choices.selecting(by, **amount)))

    def open(self, inputs: Inputs) -> None:
        """How the last file was read says nothing of this one; the other choices stay where they still apply."""
        early = pipeline.applied_when_read(self.view.table, self.view.choices)
        slices = tuple(entry for entry in self.view.choices.where if entry not in early)
        self.request = Request(inputs, replace(self.view.choices.unread(), where=slices))

    def attach(self, **files: Any) -> None:
        self.request = Request(replace(self.view.inputs, **files), self.view.choices)

    def settle(self, progress: Progress | None = None) -> None:
        request = self.request
        if request is None:
            return
        self.error = self.question = None
        try:
            self.view = self._carry_out(request, progress)
        except Unclear as unclear:
            self.question = Question(request, unclear.with_traceback(None))
        except RarscopeError as error:
            if request.answers is None:
                self.error = str(error)
            else:
                self.question = Question(request, request.answers, str(error))
        if self.request is request:
            self.request = None

    def _carry_out(self, request: Request, progress: Progress | None) -> View:
        view, inputs, choices = self.view, request.inputs, request.choices
        if inputs is view.inputs and pipeline.reads_alike(view.table, view.choices, choices):
            if self.link is not None:
                self.link = None
                return _view(inputs, choices, view.table)
            same_rows = choices.viewing == view.choices.viewing
            results = view.analysis.evidence if same_rows else pipeline.results_for(view.table, choices)
            if same_rows:  # a value just typed is refused with its reason, not replaced
                moved = choices.selecting(None) == view.choices.selecting(None)
                analysis = view.analysis if moved else pipeline.analysis_for(results, choices)
                return View(inputs, choices, view.table, analysis, pipeline.selection_for(analysis, choices))
            return _view(inputs, choices, view.table, results)
        link = self.link
        if link is not None:
            with suppress(RarscopeError):
                table = pipeline.load(inputs, link.choices, progress)
                if link.fits(table):
                    self.link = None
                    return _view(inputs, link.choices, table)
                if pipeline.reads_alike(table, link.choices, choices):
                    return self._opened(inputs, choices, table)
        if inputs is self.start.inputs and pipeline.reads_alike(self.start.table, self.start.choices, choices):
            return self._opened(inputs, choices, self.start.table)
        return self._opened(inputs, choices, pipeline.load(inputs, choices, progress))

    def _opened(self, inputs: Inputs, choices: Choices, table: Table) -> View:
        self.link = None
        view = _view(inputs, choices, table)
        if view.selection.n:
            return view
        return _view(inputs, view.choices.selecting(view.choices.by), table, view.analysis.evidence)


def _view(inputs: Inputs, choices: Choices, table: Table, results: ResultStore | None = None) -> View:
    """The view under those of the choices that apply to this table."""
    if results is None:
        choices, results = _fit_rows(table, choices)
    known = scorable_detectors(results.labelled)
    chosen = choices.detector and (tuple(name for name in choices.detector if name in known) or None)
    choices = replace(choices, detector=chosen, lower=tuple(name for name in choices.lower if name in known))
    try:
        analysis = pipeline.analysis_for(results, choices)
    except RarscopeError:
        choices = replace(choices, cost=_DEFAULTS.cost, oracle_fraction=_DEFAULTS.oracle_fraction)
        analysis = pipeline.analysis_for(results, choices)
    try:
        selection = pipeline.selection_for(analysis, choices)
    except RarscopeError:
        choices = choices.selecting(choices.by if choices.by in analysis.rule_names else None)
        selection = pipeline.selection_for(analysis, choices)
    return View(inputs, choices, table, analysis, selection)


def _fit_rows(table: Table, wanted: Choices) -> tuple[Choices, ResultStore]:
    with suppress(RarscopeError):
        return wanted, pipeline.results_for(table, wanted)
    choices = replace(wanted, cluster=None, where=pipeline.applied_when_read(table, wanted), samples=_DEFAULTS.samples)
    results = pipeline.results_for(table, choices)
    for name in ("cluster", "where", "samples"):
        with suppress(RarscopeError):
            tried = replace(choices, **{name: getattr(wanted, name)})
            choices, results = tried, pipeline.results_for(table, tried)
    return choices, results
