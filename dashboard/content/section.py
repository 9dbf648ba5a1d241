"""What a section of the analysis is made of. A page, the report and the terminal each lay out the same sections."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.selection import Selection
from rarscope.core.text.wording import MISSING, interval, percent, points
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.cells import numbers_of


@dataclass(frozen=True)
class Readout:
    """A headline figure, with a short note under it and a longer explanation on request."""

    label: str
    value: str
    note: str
    help: str
    in_points: Estimate | None = None  # The figure itself, if it is one in points.


@dataclass(frozen=True, eq=False)
class TextTable:
    """A small table whose cells are text or `cells.Number`s. One with a `file_stem` is also offered as a download."""

    title: str
    cells: pd.DataFrame
    caption: str = ""
    file_stem: str | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """Every cell as text."""
        return self.cells.map(str)

    def numbers(self) -> pd.DataFrame:
        return numbers_of(self.cells)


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

    def method(self) -> str:
        """What was done, as sentences for a paper's methods paragraph."""
        return ""


@dataclass(frozen=True, eq=False)
class SelectionSection(Section):
    """A section about the selected rows. A slider asks for its verdict and readouts at some 200 thresholds."""

    selection: Selection


def in_points(label: str, estimate: Estimate | None, help: str, missing: str = "not available") -> Readout:
    if estimate is None:
        return Readout(label, MISSING, missing, help)
    note = interval(estimate) if estimate.low is None else f"95%: {interval(estimate)}"
    return Readout(label, f"{points(estimate.value)} pts", note, help, estimate)


def kept_readout(selection: Selection) -> Readout:
    note = f"{percent(selection.fraction)} of {len(selection.rule.ranking):,}"
    return Readout("Rows kept", f"{selection.n:,}", note, "The labelled rows that pass the threshold.")
