"""Everything that one analysis gives a paper: figures, tables, captions and a methods paragraph."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import RarscopeError, require_given_numbers
from rarscope.core.export import export_bytes, write_atomically
from rarscope.core.reading import NO_CLUSTER
from rarscope.core.results.selection import Selection
from rarscope.core.text.caution_order import most_serious_first
from rarscope.core.transfer import Transfer
from rarscope.dashboard.content import latex, markup
from rarscope.dashboard.content.sections import sections_of
from rarscope.dashboard.paper import exhibits, images
from rarscope.dashboard.paper.document import document
from rarscope.dashboard.paper.folder import check_folder, write_files
from rarscope.dashboard.paper.print_style import print_figure
from rarscope.dashboard.state.choices import Choices

if TYPE_CHECKING:
    import plotly.graph_objects as go

Found = TypeVar("Found")
Progress = Callable[[float, str], object]
NARROWEST, WIDEST = 2.5, 12.0  # In inches. Any narrower, and 7-point labels would leave no room for the data.


class Paper:
    """The figures and tables of an analysis, ready for print. Their numbers are in the units that they show.

    Args:
        analysis: What `rarscope.core.analyze` returns.
        selection: One of that analysis's selections. By default, those that the pages open on.
        width: The width of each figure, in inches.
        slices: Columns that each get a chart of the mean delta by slice.
        transfer: One from `analysis.transfer`, whose heat map and tables are added.

    Raises:
        RarscopeError: If the width is out of range, a column is missing, or the selection is of other rows.
    """

    def __init__(
        self,
        analysis: Analysis,
        selection: Selection | None = None,
        *,
        width: float = latex.COLUMN_WIDTH,
        slices: Iterable[str] = (),
        transfer: Transfer | None = None,
    ) -> None:
        check_width(width)
        if not isinstance(analysis, Analysis):
            raise RarscopeError(f"Paper takes what analyze() returns; got {type(analysis).__name__}.")
        choices = _choices_behind(analysis, by=getattr(selection, "by", None))
        selection = analysis.first_selection("delta") if selection is None else selection
        if not isinstance(selection, Selection) or selection._rule.labelled is not analysis._labelled:
            raise RarscopeError("The selection must come from this analysis: make it with analysis.select().")
        sections = sections_of(analysis, selection, choices, transfer)
        columns = [slices] if isinstance(slices, str) else list(dict.fromkeys(slices))
        self._subject = choices, analysis, selection
        self._width, self._simulated, self._sections = width, analysis.table.simulated, sections
        self._charts = exhibits.charts_of(analysis, sections, columns, width)
        self._tables = exhibits.tables_of(sections)
        self._methods = exhibits.methods_paragraph(analysis, sections)
        self._notices = [*analysis.warnings(selection), *(notice for each in sections for notice in each.cautions())]

    def __repr__(self) -> str:
        return f"<Paper with {len(self._charts)} charts and {len(self._tables)} tables>"

    def _repr_html_(self) -> str:
        parts = ["<p><b>Simulated data</b></p>" if self._simulated else ""]
        for section in self._sections:
            parts.append(f"<p><b>{escape(section.title)}.</b> {escape(section.verdict())}</p>")
            parts += [] if (table := section.key_table()) is None else [markup.to_html(table.frame)]
        names = f"<p><b>Charts:</b> {', '.join(self.charts)}<br><b>Tables:</b> {', '.join(self.tables)}</p>"
        return "".join([*parts, markup.cautions_html(self._notices), names])

    @property
    def charts(self) -> list[str]:
        """The names of the charts that this file supports."""
        return list(self._charts)

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return list(self._tables)

    @property
    def methods(self) -> str:
        """A paragraph that says what was computed, with which settings."""
        return self._methods

    @property
    def cautions(self) -> list[str]:
        """What to know before publishing, the most serious first."""
        return [notice.message for notice in most_serious_first(self._notices)]

    def figure(self, name: str) -> "go.Figure":
        """Return a chart as a Plotly figure in the print style."""
        return print_figure(_find(name, self._charts).content, self._width, simulated=self._simulated)

    def data(self, name: str) -> pd.DataFrame:
        """Return the unrounded numbers of a chart or a table, with the ends of their intervals."""
        _find(name, self._charts | self._tables)
        frame = self._charts[name].content.frame() if name in self._charts else self._tables[name].content.numbers()
        return frame.assign(simulated=True) if self._simulated else frame

    def caption(self, name: str) -> str:
        """Return the caption of a chart or a table, as plain text."""
        return _find(name, {key: each.caption for key, each in (self._charts | self._tables).items()})

    def latex(self, name: str) -> str:
        """Return a table with its caption as LaTeX, which needs the booktabs package."""
        found = _find(name, self._tables)
        return latex.to_latex(found.content.frame, found.caption, name.removeprefix("table-"), self._width)

    def report(self) -> str:
        """Return the report: one HTML page of every verdict, chart and check, which opens offline.

        >>> from rarscope.core import analyze, simulate
        >>> html = Paper(analyze(simulate(rows=200, k=4), detectors=["probe_strong"])).report()
        >>> html[:15]
        '<!doctype html>'
        """
        from rarscope.dashboard.content.report import render_report  # Plotly is slow to import.

        return render_report(None, *self._subject)

    def save(self, name: str, path: str | os.PathLike[str]) -> None:
        """Write one chart, in the format that `path` ends in: .pdf, .svg or .png."""
        figure, format = self.figure(name), Path(path).suffix.lower().removeprefix(".")
        images.check_can_draw(format)
        with images.browser() as draw:
            write_atomically(path, draw(figure, format), inputs=())

    def files(self, format: str = "pdf", progress: Progress | None = None) -> dict[str, bytes]:
        """Return every file that `write` writes, by name. `progress` gets the fraction done and a description."""
        images.check_can_draw(format)
        drawn: dict[str, bytes] = {}
        with images.browser() as draw:
            for name in self._charts:
                drawn[f"{name}.{format}"] = draw(self.figure(name), format)
                if progress:
                    progress(len(drawn) / len(self._charts), f"Drew {len(drawn)} of {len(self._charts)} figures")
        captions = {name: self.caption(name) for name in self._charts}
        texts = {
            **{f"{name}.txt": caption + "\n" for name, caption in captions.items()},
            **{f"{name}.tex": self.latex(name) for name in self._tables},
            "methods.txt": self.methods + "\n",
            "methods.tex": latex.prose(self.methods) + "\n",
            "cautions.txt": "".join(f"{message}\n" for message in self.cautions),
        }
        if format != "svg":  # LaTeX cannot read it.
            texts["all.tex"] = document(captions, self.tables, format, self._width)
        return {
            **drawn,
            **{f"{name}.csv": export_bytes(self.data(name), ".csv") for name in (*self._charts, *self._tables)},
            **{name: text.encode() for name, text in texts.items()},
        }

    def write(self, folder: str | os.PathLike[str], format: str = "pdf") -> None:
        """Write every chart as `pdf`, `svg` or `png`, every table, and their data and captions, into a folder.

        It replaces what an earlier call wrote there, and refuses to overwrite any other file.
        """
        check_folder(folder)
        write_files(self.files(format), folder, inputs=())


def check_width(width: float) -> None:
    require_given_numbers(width=width)
    if not NARROWEST <= width <= WIDEST:
        raise RarscopeError(f"The width is {width:g}; give it in inches, from {NARROWEST:g} to {WIDEST:g}.")


def zipped(files: Mapping[str, bytes]) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return sink.getvalue()


def _choices_behind(analysis: Analysis, by: str | None) -> Choices:
    """The settings that bear on a comparison of conditions, as the analysed table records them."""
    table = analysis.table
    where = tuple(f"{column}={value}" for column, values in table.reading.slices.items() for value in values)
    cluster = table.cluster_column or NO_CLUSTER
    return Choices(cluster=cluster, where=where, gate=table.gate, samples=analysis._labelled.samples, by=by)


def _find(name: str, named: Mapping[str, Found]) -> Found:
    if name not in named:
        raise RarscopeError(f"'{name}' is not one of these: {', '.join(named)}.")
    return named[name]
