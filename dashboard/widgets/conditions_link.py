"""The Conditions page is listed only for a file that has three or more. Its URL always works."""

import streamlit as st

from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import ui


def page_for(view: View) -> st.Page:
    visible = view.table.conditions is not None
    return st.Page("views/conditions.py", title="Conditions", visibility="visible" if visible else "hidden")


def follow(page: st.Page, earlier: View, *, by_link: bool) -> None:
    """Call it once a file may have changed. One that was opened with no pair in mind starts on this page."""
    view = ui.view()
    has_several = view.table.conditions is not None
    if has_several and view.inputs.file is not earlier.inputs.file and not (view.choices.pair or by_link):
        st.switch_page(page, query_params=ui.session().query)
    if has_several != (earlier.table.conditions is not None):
        st.rerun()  # The list of pages was drawn for the earlier file.
