"""A file's charts and tables, each with the name and the caption that it is published under."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Generic, TypeVar

from rarscope.core.analysis import Analysis
from rarscope.core.metrics.seed import SEED
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.basis import rows_of
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.section import Section, TextTable
from rarscope.dashboard.paper.print_style import in_parts, printed

Content = TypeVar("Content", Chart, TextTable)
_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class Exhibit(Generic[Content]):
    content: Content
    caption: str


def charts_of(
    analysis: Analysis, sections: Sequence[Section], slices: Sequence[str], width: float
) -> dict[str, Exhibit[Chart]]:
    deltas = DeltasSection(analysis)
    found = [(section, chart) for section in sections for chart in section.charts() if chart.series]
    named: dict[str, Exhibit[Chart]] = {}
    for section, chart in [*found, *((deltas, deltas.by_slice(column)) for column in slices)]:
        bars = (
            "Bars are 95% intervals." if any({"error_x", "error_y"} & set(each.trace) for each in chart.series) else ""
        )
        for part in in_parts(printed(chart), width):
            caption = _caption(section, part.title, part.note, bars, section.rests_on(part.n))
            named[_free_name(part.title, named)] = Exhibit(part, caption)
    return named


def tables_of(sections: Sequence[Section]) -> dict[str, Exhibit[TextTable]]:
    named: dict[str, Exhibit[TextTable]] = {}
    for section in sections:
        for table in (*section.readouts_as_tables(), *section.tables()):
            brackets = "95% intervals in brackets." if table.has_intervals else ""
            caption = _caption(section, table.title, table.caption, brackets, table.note, section.rests_on(table.n))
            named[_free_name(f"table {table.file_stem or table.title}", named)] = Exhibit(table, caption)
    return named


def methods_paragraph(analysis: Analysis, sections: Sequence[Section]) -> str:
    data = "simulated data" if analysis.table.simulated else "the results"
    return _sentences(
        f"We analysed {data} with rarscope {version('rarscope')} (seed {SEED}): {rows_of(analysis)}",
        "Delta is teacher minus student accuracy, and intervals are 95%.",
        *(section.method() for section in sections),
    )


def _caption(section: Section, title: str, *sentences: str) -> str:
    return _sentences(f"{title}.", "Simulated data." if section.analysis.table.simulated else "", *sentences)


def _sentences(*parts: str) -> str:
    return " ".join(" ".join(parts).split())


def _free_name(title: str, taken: Collection[str]) -> str:
    """Only letters, digits and hyphens, which are safe in a file's name and in a LaTeX label."""
    stem = "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:_LONGEST_NAME]
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
