"""The Streamlit entry script: what all pages share, then the page."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from rarscope.dashboard.widgets import address, for_paper, intake, internals, pages, sidebar, training, ui, welcome

ASSETS = Path(__file__).with_name("assets")


def main() -> None:
    address.arrive()
    session = ui.session()
    with st.sidebar:
        # Here and not in a page, where it would lose its file on a page switch.
        sidebar.drop_zone()
    with st.spinner("Working…"):
        training.collect()
        earlier, by_link = session.view, bool(session.request and session.request.link)
        intake.settle()
        page, draw = pages.menu(session.view)
        st.set_page_config(page_title=f"{page.title} · rarscope")
        if st.session_state.setdefault("page", page.name) != page.name:  # An error belongs to the page where it arose.
            st.session_state["page"], session.error = page.name, None
        with st.sidebar, st.container():
            ui.refusal("file")
            sidebar.file_card()
            if page.name != "learn":
                training.progress()
        destination = page if by_link else pages.after_change(page, earlier, session.view)
        if destination is page:
            address.keep()
            body(page, draw)
        else:
            address.go_to(destination.path)
    # After the page, so that its first chart waits for none of this.
    with st.sidebar:
        welcome.sample_picker()
        sidebar.settings()
        sidebar.report_button()
        for_paper.download_for_paper()
    ui.any_other_refusal()


def body(page: pages.Page, draw: Callable[[], None]) -> None:
    question = ui.session().question
    with st.container():  # Always one container, so that the page below keeps its place and is not drawn anew.
        address.messages()
        if question is not None:
            intake.question()
        elif page is pages.HOME:
            welcome.introduction()
    # A question replaces the page, which is about another file and might be scrolled far below it.
    if question is None:
        draw()


internals.keep_streamlit_local()
st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=255)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"))
st.html(ASSETS / "style.css")
main()
