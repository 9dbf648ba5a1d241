"""For a newcomer: what the pages' words mean, and the samples to try."""

import streamlit as st

from rarscope.dashboard.state import startup
from rarscope.dashboard.widgets import ui

_COOKIE = "rarscope_introduced"
_INTRODUCTION = (
    "rarscope shows how much of a gain is real, and which questions it comes from. A model answers each question k "
    "times as it stands (the <b>student</b>) and k times with help such as its own rephrasing (the <b>teacher</b>). "
    "<b>Delta</b> is the teacher's accuracy minus the student's, in points of 100."
)
_GATE = " A <b>gate</b> skipped the teacher where the student did well, which flatters the rest, the labelled rows."
_MADE_UP = " <b>This sample is made up.</b> Drop your own file anywhere on the page."


def introduction() -> None:
    """Shown until it is dismissed, which the browser remembers."""
    if st.session_state.get(_COOKIE) or _COOKIE in st.context.cookies:
        return
    if st.session_state.get("introduction-read"):
        st.session_state[_COOKIE] = True
        remember = f'<script>document.cookie = "{_COOKIE}=1; max-age=31536000; SameSite=Strict";</script>'
        with st.container(key="unseen-cookie"):
            st.html(remember, unsafe_allow_javascript=True)
        return
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", key="introduction"):
        table = ui.view().table
        text = _INTRODUCTION + (_GATE if table.gate is not None else "") + (_MADE_UP if table.simulated else "")
        st.html(f'<p class="rs-introduction">{text}</p>')
        st.button("Got it", key="introduction-read")


def sample_picker() -> None:
    def picked() -> None:
        ui.session().open(startup.SAMPLES[st.session_state["sample"]])

    st.menu_button("Try a simulated file", list(startup.SAMPLES), key="sample", on_click=picked, width="stretch")
