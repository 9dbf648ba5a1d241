"""Which questions are they?"""

from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.verdicts import nothing_selected
from rarscope.dashboard.content.section import SelectionSection


class SelectedRowsSection(SelectionSection):
    title = "Questions"

    def verdict(self) -> str:
        selection = self.selection
        if not selection.n:
            return nothing_selected(selection)
        return listed_rows(selection.n, len(self.analysis.labelled), kept_by(selection))


def listed_rows(listed: int, labelled: int, chosen_by: str) -> str:
    return f"{listed:,} of {count(labelled)}: {chosen_by}."


def ids_needed(table: Table) -> str | None:
    """What to say before an export, if fresh samples for its rows could not be joined back to this file."""
    if {"id", "question"} & set(table.roles):
        return None
    return (
        "This file has no ids, so fresh samples could not be matched to its rows. To re-measure, first add an id "
        "column to it, or name one on the Data page."
    )
