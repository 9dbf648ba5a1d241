"""The Streamlit entry script: what all pages share, then the page."""

from pathlib import Path

import streamlit as st

from rarscope.dashboard.widgets import (
    address,
    conditions_link,
    for_paper,
    intake,
    offline,
    sidebar,
    training,
    ui,
    welcome,
)

ASSETS = Path(__file__).with_name("assets")
PAGES = {
    "deltas": "Deltas",
    "payoff": "Payoff",
    "detectors": "Detectors",
    "winners_curse": "Winner's curse",
    "learn": "Learn",
    "questions": "Questions",
    "data": "Data",
}

offline.keep_streamlit_local()
st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=255)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"))
st.html(ASSETS / "style.css")
address.arrive()
earlier = ui.view()
pages = [st.Page(f"views/{name}.py", title=title, default=name == "deltas") for name, title in PAGES.items()]
page = st.navigation([conditions := conditions_link.page_for(earlier), *pages], position="top")
st.set_page_config(page_title=f"{page.title} · rarscope")

if st.session_state.get("page") != page.title:  # An error belongs to the page where it arose.
    st.session_state["page"], ui.session().error = page.title, None
with st.sidebar:
    # Here and not in a page, where it would lose its file on a page switch.
    sidebar.drop_zone()
with st.spinner("Working…"):
    training.collect()
    by_link = bool((request := ui.session().request) and request.link)
    intake.settle()
    conditions_link.follow(conditions, earlier, by_link=by_link)
    address.keep()
    with st.sidebar, st.container():
        ui.refusal("file")
        sidebar.file_card()
        if page.title != PAGES["learn"]:
            training.progress()
    with st.container():  # Always one container, so that the page below keeps its place and is not drawn anew.
        address.messages()
        if ui.session().question is not None:
            intake.question()
        elif not page.url_path:
            welcome.introduction()
    # A question replaces the page, which is about another file and might be scrolled far below it.
    if ui.session().question is None:
        page.run()
# After the page, so that its first chart waits for none of this.
with st.sidebar:
    welcome.sample_picker()
    sidebar.settings()
    sidebar.report_button()
    for_paper.download_for_paper()
ui.any_other_refusal()
