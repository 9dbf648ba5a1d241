"""The pages, in the order of the menu, and which of them apply to the open file."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from rarscope.core.results.transfer import dividing_columns
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import ui


@dataclass(frozen=True)
class Page:
    """A page that does not apply is not listed. Its URL still works, and then says what the page needs.

    Attributes:
        name: Its script in `views/`, and its path in a URL.
        title: Its name in the menu.
        applies: Whether it has anything to say of a view. This is asked on every run, so it must be quick.
        needs: What a file must have, to follow the words "This page needs".
    """

    name: str
    title: str
    applies: Callable[[View], bool] = lambda view: True
    needs: str = ""

    @property
    def path(self) -> str:
        return "" if self is HOME else self.name


HOME = Page("deltas", "Deltas")
CONDITIONS = Page(
    "conditions", "Conditions", lambda view: view.table.conditions is not None, "three or more prompts or models"
)
PAGES = (
    CONDITIONS,
    HOME,
    Page("payoff", "Payoff"),
    Page("detectors", "Detectors"),
    Page("winners_curse", "Winner's curse"),
    Page("learn", "Learn"),
    Page("transfer", "Transfer", lambda view: bool(dividing_columns(view.table)), "a column such as a data set"),
    Page(
        "budget",
        "Budget",
        lambda view: not view.analysis._labelled.why_no_model,
        "two or more independent right-or-wrong samples a side on questions that were not already selected",
    ),
    Page("questions", "Questions"),
    Page("data", "Data"),
)


def menu(view: View) -> tuple[Page, Callable[[], None]]:
    """Draw the menu. Return the page that the browser asks for, and the function that draws it."""
    entries = [
        st.Page(
            f"views/{page.name}.py",
            title=page.title,
            default=page is HOME,
            visibility="visible" if page.applies(view) else "hidden",
        )
        for page in PAGES
    ]
    asked_for = st.navigation(entries, position="top")
    page = PAGES[entries.index(asked_for)]
    return page, asked_for.run if page.applies(view) else lambda: _explain(page)


def after_change(page: Page, earlier: View, view: View) -> Page:
    """Where the user belongs once the view has changed. A file of several conditions opens on their comparison."""
    if view.inputs.file is not earlier.inputs.file and CONDITIONS.applies(view) and not view.choices.pair:
        return CONDITIONS
    return HOME if page.applies(earlier) and not page.applies(view) else page


def _explain(page: Page) -> None:
    ui.answer(f"This page needs {page.needs}, which {ui.view().table.name} does not have.")
    st.page_link(
        f"views/{HOME.name}.py",
        label="See its deltas",
        icon=":material/arrow_forward:",
        query_params=ui.session().query,
    )
