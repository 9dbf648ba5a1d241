"""Getting files in: the drop zones, progress, and what to ask when a file does not explain itself."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from rarscope.core.reading import Unclear
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import File, Inputs, name_of
from rarscope.dashboard.state.session import Request
from rarscope.dashboard.widgets import ui
from rarscope.dashboard.widgets.reading_form import ReadingForm, files_of

_QUIET_SECONDS = 0.4


def uploader(label: str, key: str, dropped: Callable[[File], None], help: str | None = None) -> None:
    """Files dropped together are one source. The zone then starts anew, or the next drop would be added to them."""
    drops = f"{key}-drops"
    zone = f"{key}-{st.session_state.get(drops, 0)}"

    def changed() -> None:
        if files := st.session_state[zone]:
            st.session_state[drops] = st.session_state.get(drops, 0) + 1
            ui.session().cause = key
            source = files_of(files)
            # Streamlit would keep its copy of each upload until the session ends.
            if context := get_script_run_ctx():
                for file in files:
                    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
            dropped(source)

    st.file_uploader(label, accept_multiple_files=True, key=zone, on_change=changed, help=help)


def second_file(role: str, label: str, help: str) -> None:
    """A file joined to the main one. The session keeps it, as a drop zone inside a page would not."""
    session, attached = ui.session(), getattr(ui.view().inputs, role)
    if attached is None:
        with st.container():  # Above the zone, which may be the last thing in view.
            ui.refusal(f"attach-{role}")
        uploader(label, f"attach-{role}", lambda file: session.attach(**{role: file}), help=help)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.paragraph("ok", f"{label}: {name_of(attached)}")
        st.button("Remove", key=f"detach-{role}", on_click=lambda: session.attach(**{role: None}))
    table = ui.view().table
    names = [file.name for file in table.reading.files if file.role == role]
    ui.cautions(notice for notice in table.notices if any(name in notice.message for name in names))


def settle() -> None:
    """Carry out what the widgets asked for, with a progress bar once it takes a while."""
    bar, started = st.empty(), time.monotonic()

    def progress(fraction: float, message: str) -> None:
        if time.monotonic() - started > _QUIET_SECONDS:
            bar.progress(min(fraction, 1.0), ui.code_span(message))

    ui.session().settle(progress)
    bar.empty()


def question() -> None:
    with st.container(border=True):
        _ask()


@st.fragment
def _ask() -> None:
    """A fragment, so that filling in the form does not redraw the page under it."""
    session = ui.session()
    if (question := session.question) is None:
        st.rerun()
    unclear, request = question.unclear, question.request
    ui.heading("How should this file be read?")
    ui.paragraph("caution", unclear.problem)
    # After a refusal the teacher's run is asked for again, since that may be what was wrong.
    asked_for_run = question.refusal and unclear.reading.shape == "runs" and "--teacher" in unclear.flags
    inputs = replace(request.inputs, teacher=None) if asked_for_run else request.inputs
    form = ReadingForm(f"ask-{question.number}", inputs, request.choices, unclear.reading, unclear.roles)
    form.draw(partial(_submit, unclear), partial(ui.paragraph, "error", *filter(None, [question.refusal])))
    if st.button("Cancel", type="tertiary"):
        session.question = None
        st.rerun()


@st.fragment
def change_reading() -> None:
    """The same form, for the file that is open."""
    view = ui.view()
    key = f"reading-{view.table.digest}-{hash((view.choices.reading, view.choices.where))}"
    form = ReadingForm(key, view.inputs, view.choices, view.table.reading)
    form.draw(partial(_submit, None), partial(ui.refusal, "reading"))


def _submit(unclear: Unclear | None, inputs: Inputs, choices: Choices) -> None:
    ui.session().request, ui.session().cause = Request(inputs, choices, unclear), "reading"
    st.rerun()
