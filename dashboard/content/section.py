"""What a section of the analysis is made of. A page, the report and the terminal each lay out the same sections."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import MISSING, figure, interval, percent
from rarscope.dashboard.charts.chart import Chart, selection_note
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.basis import rows_of


@dataclass(frozen=True)
class Readout:
    """A headline figure, with a short note under it and a longer explanation on request."""

    label: str
    value: str
    note: str
    help: str
    in_points: Estimate | None = None  # The figure itself, if it is one in points.

    @property
    def meaning(self) -> str:
        """The first sentence of its help, to follow its label in a caption."""
        return self.help[0].lower() + self.help[1:].partition(". ")[0].rstrip(".") + "."


@dataclass(frozen=True, eq=False)
class TextTable:
    """A small table whose cells are text or `cells.Number`s.

    Attributes:
        caption: What is said under it wherever it is shown.
        file_stem: Its name as a file. A table that has one is also offered as a download.
        note: What only a paper's caption adds, such as the meaning of its terms.
        n: The number of questions that it rests on, if that is not all the labelled ones.
    """

    title: str
    cells: pd.DataFrame
    caption: str = ""
    file_stem: str | None = None
    note: str = ""
    n: int | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """Every cell as text."""
        return self.cells.map(str)

    @property
    def has_intervals(self) -> bool:
        return any(pd.notna(getattr(cell, "low", None)) for cell in self.cells.to_numpy().flat)

    def numbers(self) -> pd.DataFrame:
        return cells.numbers_of(self.cells)

    def full_caption(self, *, simulated: bool) -> str:
        """The caption of a table that stands without a paper's account of its questions."""
        parts = (
            "Simulated data." if simulated else "",
            self.caption,
            "95% intervals in brackets." if self.has_intervals else "",
        )
        return " ".join(filter(None, parts))


@dataclass(frozen=True, eq=False)
class Section(ABC):
    """The answer to one question. Each part is computed only when it is asked for, and all its text is plain."""

    title: ClassVar[str]
    analysis: Analysis

    @abstractmethod
    def verdict(self) -> str:
        """The answer, in a sentence or two."""

    def remarks(self) -> list[str]:
        """Further sentences, for the report."""
        return []

    def readouts(self) -> list[Readout]:
        return []

    def cautions(self) -> list[Notice]:
        return []

    def charts(self) -> list[Chart]:
        return []

    def tables(self) -> list[TextTable]:
        return []

    def key_table(self) -> TextTable | None:
        """The table that stands for the section in a terminal. Without one, the readouts do."""
        return None

    def further_tables(self) -> list[TextTable]:
        """Those of its other tables that a terminal prints too."""
        return []

    def readouts_as_tables(self) -> list[TextTable]:
        """A paper needs the headline figures as a table, unless the key table has them."""
        found = [each for each in self.readouts() if each.in_points]
        if not found or self.key_table() is not None:
            return []
        frame = pd.DataFrame([(each.label, cells.points(each.in_points)) for each in found], columns=["", "Points"])
        return [TextTable(self.title, frame, note=" ".join(f"{each.label}: {each.meaning}" for each in found))]

    def rests_on(self, n: int | None) -> str:
        """The questions and samples behind a chart or table with this `n`, to end its caption."""
        return rows_of(self.analysis, n)

    def method(self) -> str:
        """What was done, as sentences for a paper's methods paragraph."""
        return ""


@dataclass(frozen=True, eq=False)
class SelectionSection(Section):
    """A section about the selected rows. A slider asks for its verdict and readouts at some 200 thresholds.

    Attributes:
        target: The share of the gain that the selection was made to keep, if it was made so.
    """

    selection: Selection
    target: float | None = None

    @property
    def has_curve(self) -> bool:
        """The deltas of one sample a side, or a yes-or-no score, have too few thresholds to draw or to drag."""
        return self.selection._rule.ranking.n_groups > 3

    def readouts_as_tables(self) -> list[TextTable]:
        return [replace(each, caption=selection_note(self.selection)) for each in super().readouts_as_tables()]


def in_points(label: str, estimate: Estimate | None, help: str, missing: str = "") -> Readout:
    """Where the estimate may be None, say why in `missing`, or leave the readout out with `known`."""
    if estimate is None:
        return Readout(label, MISSING, missing, help)
    note = interval(estimate) if estimate.low is None else f"95%: {interval(estimate)}"
    return Readout(label, f"{figure(estimate)} pts", note, help, estimate)


def known(*readouts: Readout) -> list[Readout]:
    """A figure that the file cannot support is left out."""
    return [each for each in readouts if each.value != MISSING]


def kept_readout(selection: Selection) -> Readout:
    note = f"{percent(selection.fraction)} of {len(selection._rule.ranking):,}"
    return Readout("Rows kept", f"{selection.n:,}", note, "The labelled rows that pass the threshold.")
