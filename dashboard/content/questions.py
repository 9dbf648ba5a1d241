"""Which questions are they?"""

from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.results.answers import sampled_questions
from rarscope.core.results.questions import overview_frame
from rarscope.core.results.rules import Rule
from rarscope.core.results.training import HOW_TO_GET_TEXTS
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.verdicts import nothing_selected
from rarscope.core.text.wording import p_text, percent
from rarscope.dashboard.content.section import SelectionSection

_QUESTION = jinja2.Template(
    (Path(__file__).parents[1] / "assets" / "question.html").read_text("utf-8"), autoescape=True
)


class SelectedRowsSection(SelectionSection):
    title = "Questions"

    def verdict(self) -> str:
        selection = self.selection
        if not selection.n:
            return nothing_selected(selection)
        return listed_rows(selection.n, len(self.analysis._labelled), kept_by(selection))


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


def side_names(rule: Rule) -> dict[str, str]:
    return dict(zip(("student", "teacher"), rule.labelled.table.reading.pair or ("Student", "Teacher"), strict=True))


def question_html(rule: Rule, member: int) -> str:
    """One labelled row in full: its figures, its texts, and the two sides' answers beside each other."""
    one = np.array([member])
    (question,) = sampled_questions(rule.labelled.table, rule.labelled.indices[one])
    return _QUESTION.render(
        facts=_facts(overview_frame(rule, one).iloc[0]),
        question=question,
        sides=side_names(rule),
        count=count,
        how_to_get_texts=HOW_TO_GET_TEXTS,
    )


def _facts(row: pd.Series) -> str:
    facts = [f"{row['id']}: delta {100 * row['delta']:+.1f} points"]
    if "fisher_p" in row:
        facts.append(f"Fisher p {p_text(row['fisher_p'])}")
    if "posterior_delta" in row:
        chance = percent(min(row["posterior_p_helps"], 0.9999))
        facts.append(f"true delta about {100 * row['posterior_delta']:+.1f}, above zero with chance {chance}")
    if pd.notna(row.get("heldout")):
        facts.append(f"held-out delta {100 * row['heldout']:+.1f}")
    return "; ".join(facts) + "."
