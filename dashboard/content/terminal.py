"""The sections as plain text, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.results.available import not_scored
from rarscope.core.results.selection import Selection
from rarscope.core.text.detectors import some_of
from rarscope.dashboard.content.conditions import ConditionsSection
from rarscope.dashboard.content.file import conditions_line, samples_line
from rarscope.dashboard.content.learning import LearnSection
from rarscope.dashboard.content.section import Section, TextTable
from rarscope.dashboard.content.sections import sections_of
from rarscope.dashboard.state.choices import Choices

_WIDTH = 110


def render_text(analysis: Analysis, selection: Selection | None, choices: Choices) -> str:
    table = analysis.table
    lines = [f"{_title(table)}: {count(len(table))}. {samples_line(analysis._labelled)}", conditions_line(table)]
    for section in sections_of(analysis, selection, choices):
        lines += section_lines(section)
    unused = not_scored(analysis._labelled, analysis.detectors)
    if names := [each.name for each in unused if each.name not in table.roles.values()]:
        lines += ["", _wrapped(f"Not scored: {some_of(names)}. Add one with --detector.")]
    if selection is None:
        lines += _heading("Winner's curse", "Make a selection to see it, such as --by delta --threshold 0.25.")
    return "\n".join([*lines, *caution_lines(analysis.warnings(selection))])


def _title(table: Table) -> str:
    only = f", where {kept}" if (kept := table.reading.rows_kept) else ""
    return f"{table.name}{' (simulated)' if table.simulated else ''}{only}"


def render_conditions(section: ConditionsSection) -> str:
    questions = section.results._checked.table.questions
    size = f"{len(section.results.names)} conditions, {count(len(questions), 'question')}"
    lines = [f"{_title(questions)}: {size}.", *section_lines(section)]
    for verdict, table in zip(section.remarks(), (section.choice_table(), section.correlation_table()), strict=True):
        lines += [*_heading(table.title, verdict), *(_table_lines(table) if len(table.frame) else ())]
    return "\n".join([*lines, *caution_lines(section.cautions())])


def _table_lines(table: TextTable) -> Iterator[str]:
    yield from _aligned([list(table.frame.columns), *table.frame.to_numpy().tolist()])
    if caption := table.full_caption(simulated=False):
        yield _wrapped(caption)


def section_lines(section: Section) -> Iterator[str]:
    yield from _heading(section.title, section.verdict())
    if (table := section.key_table()) is not None:
        yield from _table_lines(table)
    else:
        yield from _aligned([(entry.label, entry.value, entry.note) for entry in section.readouts()])
    for table in section.further_tables():
        yield from ("", *_table_lines(table))


def learn_lines(section: LearnSection) -> Iterator[str]:
    """The section in full, as `rarscope learn` prints it."""
    yield from section_lines(section)
    yield from ("", *map(_wrapped, section.remarks()), "")
    yield from map(_wrapped, section.reliance_lines())


def caution_lines(notices: Sequence[Notice]) -> Iterator[str]:
    if notices:
        yield "\nCautions"
    for notice in notices:
        yield textwrap.fill(notice.message, _WIDTH, initial_indent="  - ", subsequent_indent="    ")


def _wrapped(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, _WIDTH), "  ")


def _heading(title: str, verdict: str) -> tuple[str, ...]:
    return "", title, _wrapped(verdict), ""


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
