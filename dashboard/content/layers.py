"""At which layer of the model is the gain easiest to predict?"""

from dataclasses import dataclass

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.learn.learned import learned_sweeps
from rarscope.core.results.layers import Sweep, column_sweeps
from rarscope.core.text.learning import sweep_verdict
from rarscope.dashboard.charts import learning as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Section, TextTable


@dataclass(frozen=True, eq=False)
class LayersSection(Section):
    title = "Layers"
    sweeps: list[Sweep]

    def verdict(self) -> str:
        return " ".join(map(sweep_verdict, self.sweeps))

    def charts(self) -> list[Chart]:
        return [charts.by_layer(self.sweeps)]

    def method(self) -> str:
        return "Each layer was tested against random selection, with Holm's correction."

    def key_table(self) -> TextTable:
        rows = [
            (sweep.name, cells.whole(number), cells.points(standing.qini))
            for sweep in self.sweeps
            for number, standing in sweep.standings.items()
        ]
        return TextTable("Gain by layer", pd.DataFrame(rows, columns=["Of", "Layer", "Gain over random, points"]))


def layers_section(analysis: Analysis) -> LayersSection | None:
    sweeps = [*learned_sweeps(analysis._store, analysis.corrected), *column_sweeps(analysis.leaderboard)]
    return LayersSection(analysis, sweeps) if sweeps else None
