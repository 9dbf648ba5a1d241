"""A file's charts and tables, each with the name and the caption that it is published under."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.results.slices import selects_on_outcome, slice_means
from rarscope.dashboard.charts import deltas
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Section, TextTable
from rarscope.dashboard.paper.accounts import Account, account_of, gate_correction, rows_of
from rarscope.dashboard.paper.captions import chart_caption, table_caption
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
    found = [*_listed(sections, lambda section: section.charts()), *(_by_slice(analysis, name) for name in slices)]
    named: dict[str, Exhibit[Chart]] = {}
    for chart, account in found:
        on_paper = printed(chart)
        for part in in_parts(on_paper, width) if on_paper.series else ():
            caption = chart_caption(part, account, simulated=analysis.table.simulated)
            named[_free_name(part.title, named)] = Exhibit(part, caption)
    return named


def tables_of(analysis: Analysis, sections: Sequence[Section]) -> dict[str, Exhibit[TextTable]]:
    named: dict[str, Exhibit[TextTable]] = {}
    for table, account in _listed(sections, _tables):
        caption = table_caption(table, account, simulated=analysis.table.simulated)
        named[_free_name(f"table {table.file_stem or table.title}", named)] = Exhibit(table, caption)
    return named


def _listed(sections: Sequence[Section], of: Callable[[Section], list[Content]]) -> Iterator[tuple[Content, Account]]:
    for section in sections:
        account = account_of(section)
        yield from ((content, account) for content in of(section))


def _tables(section: Section) -> list[TextTable]:
    """A section with no key table has its headline figures in readouts, which a paper needs as a table too."""
    rows = [(each.label, cells.points(each.in_points)) for each in section.readouts() if each.in_points]
    if not rows or section.key_table() is not None:
        return section.tables()
    return [TextTable(section.title, pd.DataFrame(rows, columns=["", "Points"])), *section.tables()]


def _by_slice(analysis: Analysis, column: str) -> tuple[Chart, Account]:
    chart = deltas.slice_means(slice_means(analysis.labelled, column), column, corrected=analysis.corrected)
    corrections = gate_correction(analysis, applied=True)
    if selects_on_outcome(analysis.labelled, column):
        corrections = f"As measured. {column} comes from the graded samples, so noise alone sets these slices apart."
    return replace(chart, title=f"Mean delta by {column}"), Account(rows_of(analysis), corrections)


def _free_name(title: str, taken: Collection[str]) -> str:
    """Only letters, digits and hyphens, which are safe in a file's name and in a LaTeX label."""
    stem = "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:_LONGEST_NAME]
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
