"""The Streamlit entry script: what all pages share, then the page."""

from pathlib import Path

import streamlit as st

from rarscope.dashboard.state import startup
from rarscope.dashboard.state.session import Session
from rarscope.dashboard.widgets import intake, sidebar, ui

ASSETS = Path(__file__).with_name("assets")
PAGES = {
    "deltas": "Deltas",
    "payoff": "Payoff",
    "detectors": "Detectors",
    "winners_curse": "Winner's curse",
    "questions": "Questions",
    "data": "Data",
}

st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=255)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"))
st.html(ASSETS / "style.css")
page = st.navigation([st.Page(f"views/{name}.py", title=title) for name, title in PAGES.items()], position="top")
st.set_page_config(page_title=f"{page.title} · rarscope")

if "session" not in st.session_state:
    st.session_state["session"] = Session(startup.start(), ui.url_query())
with st.sidebar:
    # Here and not in a page, where it would lose its file on a page switch.
    sidebar.drop_zone()
with st.spinner("Working…"):
    intake.settle()
    ui.keep_url()
    with st.sidebar:
        sidebar.file_card()
    intake.messages()
    # A question replaces the page, which is about another file and might be scrolled far below it.
    if ui.session().question is None:
        page.run()
# After the page, so that its first chart waits for none of this.
with st.sidebar:
    sidebar.settings()
    sidebar.report_button()
