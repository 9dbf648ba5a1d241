"""One browser session's files and choices. A change takes effect whole, or not at all."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.reading import Unclear
from rarscope.dashboard.state import pipeline, startup
from rarscope.dashboard.state.choices import AMOUNTS, Choices
from rarscope.dashboard.state.link import Link, Query, RecentFiles, WantedFile, query_of, short_digest
from rarscope.dashboard.state.pipeline import File, Inputs
from rarscope.dashboard.state.startup import Start
from rarscope.dashboard.state.view import LeftOut, View, changed_view, names_in, nearest_view

__all__ = ["Question", "Request", "Session", "View"]
Progress = Callable[[float, str], None]


@dataclass(frozen=True, eq=False)
class Request:
    inputs: Inputs
    choices: Choices
    answers: Unclear | None = None  # the question that this is the answer to
    link: Link | None = None  # the link that asks for it
    otherwise: "Request | None" = None  # what to do instead if the two runs do not make a pair


@dataclass(frozen=True, eq=False)
class Question:
    """A file that opens once the user has answered. `refusal` says why the last answer would not do."""

    request: Request
    unclear: Unclear
    refusal: str | None = None
    number: int = field(default_factory=count().__next__)  # tells its form from the last question's


class Session:
    """Widgets make a request, and `settle` carries it out where it can show progress.

    Attributes:
        view: What is on the page.
        preferences: The settings that only a page cares about, as a link writes them.
        query: What the URL should hold.
        question: What the last request needs to be told.
        error: Why the last request was refused.
        cause: The key of the widget that made the last request, beside which an error belongs.
        link: A link that is waiting for its files.
        left_out: What did not apply of the link that led to this view.
    """

    def __init__(self, start: Start, query: Query) -> None:
        self.start = start
        self.view, _ = nearest_view(start.inputs, start.choices, start.table)
        self.preferences: dict[str, str] = {}
        self.query: Query = {}
        self.request: Request | None = None
        self.question: Question | None = None
        self.error: str | None = None
        self.cause: str | None = None
        self.link: Link | None = None
        self.left_out: list[LeftOut] = []
        self._recent = RecentFiles()
        self._recent.add_those_of(self.view)
        self.follow(query)

    def change(self, **changes: Any) -> None:
        base = self.request or self.view
        self.request = Request(base.inputs, replace(base.choices, **changes))

    def select(self, by: str, **amount: Any) -> None:
        """A detector keeps the direction in which it is shown."""
        view, choices = self.view, (self.request or self.view).choices.selecting(by, **amount)
        with suppress(RarscopeError):  # The request will be refused with the same reason.
            rule = view.selection._rule if view.selection.by == by else view.analysis._rule(by, as_ranked=True)
            choices = choices.keeping_direction(rule.ranking.lower)
        self.change(**vars(choices))

    def select_by(self, by: str) -> None:
        """Another rule, with the same budget or target. A threshold means nothing on another rule."""
        self.select(by, **self.view.choices.amount | {"threshold": None})

    def turn(self, name: str, *, lower: bool) -> None:
        """Pin a detector's direction."""
        analysis, choices = self.view.analysis, self.view.choices
        pinned = dict.fromkeys(analysis.lower, True) | dict.fromkeys(analysis.higher, False) | {name: lower}
        self._pin(pinned, threshold=None if choices.by == name else choices.threshold)

    def compare(self, names: Sequence[str]) -> None:
        """Show these detectors, and forget what was chosen of any other."""
        analysis, rule = self.view.analysis, self.view.selection._rule
        self._pin({name: name in analysis.lower for name in {*names} & (analysis.lower | analysis.higher)})
        self.change(detector=tuple(names))
        if rule.is_detector and rule.name not in names:
            self.change(by=None, **dict.fromkeys(AMOUNTS))

    def _pin(self, is_lower: Mapping[str, bool], **changes: Any) -> None:
        lower = tuple(sorted(filter(is_lower.get, is_lower)))
        self.change(lower=lower, higher=tuple(sorted(is_lower.keys() - set(lower))), **changes)

    def prefer(self, name: str, text: str | None) -> None:
        """None puts the preference back to its default."""
        self.preferences = {key: value for key, value in (self.preferences | {name: text}).items() if value is not None}
        self.change()

    def open(self, inputs: Inputs) -> None:
        """How the last file was read and filtered says nothing of this one. Other choices stay where they apply."""
        if self._taken_by_link(inputs.file):
            return
        self.request = Request(inputs, replace(self.view.choices.unread(), where=()))
        if self.question and self.question.unclear.needs_run:
            first = self.question.request
            self.request = Request(replace(first.inputs, teacher=inputs.file), first.choices, otherwise=self.request)

    def attach(self, **files: Any) -> None:
        if not any(file and self._taken_by_link(file) for file in files.values()):
            self.request = Request(replace(self.view.inputs, **files), self.view.choices)

    def follow(self, query: Query) -> None:
        """Go to the view in a URL, as on opening a link or pressing Back. If a file is missing, wait for it."""
        self.question = self.error = self.cause = None
        if query == self.query:
            return
        self.query, self.link, self.request = query, None, None
        if not query:
            self.request = Request(self.start.inputs, self.start.choices, link=Link.from_query(query))
            return
        self.link = Link.from_query(query)
        if not self.missing_files:
            self.go_on()

    @property
    def missing_files(self) -> list[WantedFile]:
        return [wanted for wanted in (self.link.files if self.link else ()) if self._at_hand(wanted) is None]

    def go_on(self) -> None:
        """Follow the waiting link with the files that are at hand."""
        if (link := self.link) is None:
            return
        files = {wanted.role: file for wanted in link.files if (file := self._at_hand(wanted))}
        # Only a link that names its files lists them all. Any other keeps the open file's second files.
        is_open = files.get("file", self.view.inputs.file) is self.view.inputs.file
        lists_all = "file" in files and "file_name" in link.query
        inputs = replace(self.view.inputs, **files) if is_open and not lists_all else Inputs(**files)
        known = (self.view.inputs, self.start.inputs, *startup.SAMPLES.values())
        inputs = next((each for each in known if vars(each) == vars(inputs)), inputs)
        self.request = Request(inputs, link.choices, link=link)

    def _at_hand(self, wanted: WantedFile) -> File | None:
        return self._recent.get(wanted.digest) or startup.sample_with_digest(wanted.digest)

    def _taken_by_link(self, dropped: File) -> bool:
        """Whether these files, together or each alone, are among those that a link is waiting for."""
        if not (missing := {wanted.digest for wanted in self.missing_files}):
            return False
        candidates = dict.fromkeys([dropped, *pipeline.each_of(dropped)])
        found = {digest: file for file in candidates if (digest := short_digest(file)) and digest in missing}
        self._recent.add(found)
        self.error = None
        if not self.missing_files:
            self.go_on()
        return bool(found)

    def settle(self, progress: Progress | None = None) -> None:
        request = self.request
        if request is None:
            return
        # A change to the view behind a question leaves the question standing.
        is_aside = request.inputs is self.view.inputs and not (request.answers or request.link)
        self.error, self.question = None, self.question if is_aside else None
        try:
            self._arrive(request, *self._carry_out(request, progress))
        except Unclear as unclear:
            self.question = Question(request, unclear.with_traceback(None))
        except RarscopeError as error:
            if request.otherwise:
                self.request = request.otherwise
                self.settle(progress)
            elif request.answers is None:
                self.error = str(error)
            else:
                self.question = Question(request, request.answers, str(error))
        if self.request is request:
            self.request = None

    def _arrive(self, request: Request, view: View, left_out: list[LeftOut]) -> None:
        link, whole = request.link, not self.missing_files
        if link or view.inputs.file is not self.view.inputs.file:
            self.preferences = link.preferences if link else {}
        self.view, self.link, self.cause = view, None, None
        self.left_out = [*link.unread, *left_out] if link else []
        self._recent.add_those_of(view)
        if link and whole:
            self.query = link.query  # Rewriting it would put a second entry for one view in the history.
        else:
            is_start = view.table is self.start.table and view.choices == self.start.choices
            self.query = {} if is_start and not self.preferences else query_of(view, self.preferences)

    def _carry_out(self, request: Request, progress: Progress | None) -> tuple[View, list[LeftOut]]:
        view, inputs, choices = self.view, request.inputs, request.choices
        if inputs is view.inputs and pipeline.reads_alike(view.table, view.choices, choices):
            same_rows = choices.viewing == view.choices.viewing
            if request.link:
                return nearest_view(inputs, choices, view.table, view.analysis._store if same_rows else None)
            # A value just chosen is refused with its reason, not left out.
            if same_rows:
                return changed_view(view, choices), []
            return nearest_view(inputs, choices, view.table, pipeline.results_for(view.table, choices, progress))
        if request.link:
            return self._linked(inputs, choices, progress)
        return self._opened(inputs, choices, self._read(inputs, choices, progress)), []

    def _read(self, inputs: Inputs, choices: Choices, progress: Progress | None) -> Table:
        start = self.start
        if inputs is start.inputs and pipeline.reads_alike(start.table, start.choices, choices):
            return start.table
        return pipeline.load(inputs, choices, progress)

    def _linked(self, inputs: Inputs, choices: Choices, progress: Progress | None) -> tuple[View, list[LeftOut]]:
        """If one setting of how to read the files stands in the way, it alone is left out."""
        try:
            return nearest_view(inputs, choices, self._read(inputs, choices, progress))
        except RarscopeError as error:
            for name in names_in(choices, lambda each: each.reading):
                with suppress(RarscopeError):
                    fewer = replace(choices, **{name: getattr(Choices, name)})
                    view, left_out = nearest_view(inputs, fewer, self._read(inputs, fewer, progress))
                    return view, [LeftOut(f"{name}={', '.join(choices.to_query()[name])}", str(error)), *left_out]
            raise

    def _opened(self, inputs: Inputs, choices: Choices, table: Table) -> View:
        """A list of detectors says which of those on offer to show, and nothing of any that arrive later."""
        if choices.detector is not None:
            earlier = self.view.table.detectors
            new = [name for name, found in table.detectors.items() if found.automatic and name not in earlier]
            choices = replace(choices, detector=tuple(dict.fromkeys((*choices.detector, *new))))
        view, _ = nearest_view(inputs, choices, table)
        return view if view.selection.n else changed_view(view, view.choices.selecting(view.choices.by))
