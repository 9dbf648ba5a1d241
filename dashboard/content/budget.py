"""How do I find the best questions with the fewest generations?"""

from dataclasses import dataclass

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.results.budget_plan import Budget, Design
from rarscope.core.text.budget import budget_verdict, large
from rarscope.core.text.cautions import basis_cautions
from rarscope.core.text.wording import MISSING, points
from rarscope.dashboard.charts.budget import gain_by_generations
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Readout, Section, TextTable


@dataclass(frozen=True, eq=False)
class BudgetSection(Section):
    title = "Budget"
    budget: Budget

    def verdict(self) -> str:
        return budget_verdict(self.budget)

    def readouts(self) -> list[Readout]:
        own, plan = self.budget.own, self.budget.staged
        if own is None or plan is None:
            return []
        return [
            _readout("This file's protocol", own, "The file's own way of sampling, on this many questions."),
            _readout("The plan", plan, "A first round for all, then rounds for the questions that are still in doubt."),
        ]

    def cautions(self) -> list[Notice]:
        return list(basis_cautions(self.analysis._labelled))

    def charts(self) -> list[Chart]:
        own, plan = self.budget.own, self.budget.staged
        return [] if own is None or plan is None else [gain_by_generations(self.budget.designs, own, plan)]

    def further_tables(self) -> list[TextTable]:
        rows = [
            {
                "Design": each.design,
                "k, or first k": cells.whole(each.k),
                "Generations": cells.whole(each.generations),
                "Tokens": cells.whole(each.tokens),
                "Delivers, points": cells.points(each.delivers),
            }
            for each in self.budget.designs
        ]
        frame = pd.DataFrame(rows)
        return [TextTable("Every design", frame.loc[:, (frame.map(str) != MISSING).any()])] if rows else []


def _readout(label: str, design: Design, help: str) -> Readout:
    tokens = "" if design.tokens is None else f", {large(design.tokens)} tokens"
    k = f"k = {design.k}" if design.design == "flat" else f"staged from k = {design.k}"
    return Readout(
        label, f"{large(design.generations)} generations", f"{points(design.delivers)} pts, {k}{tokens}", help
    )
