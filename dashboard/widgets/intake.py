"""Getting files in: the drop zones, progress, and what to ask when a file does not explain itself."""

import time
from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from rarscope.core.data.reading import Reading
from rarscope.core.reading import Unclear
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import File, Inputs, name_of
from rarscope.dashboard.state.session import Request
from rarscope.dashboard.widgets import ui
from rarscope.dashboard.widgets.reading_form import ReadingForm, files_of

_QUIET_SECONDS = 1.0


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
    unclear, inputs, choices = question.unclear, question.request.inputs, question.request.choices
    key, submit, offers = f"ask-{question.number}", partial(_submit, unclear), unclear.offers
    ui.heading("How should this file be read?")
    if len(offers) != 1:
        ui.paragraph("caution", unclear.problem)
    for place, offer in enumerate(offers):
        answered = pipeline.choices_with(choices, offer.spec)
        with st.container(horizontal=True, vertical_alignment="center"):
            outcome = f"{offer.outcome} ({offer.answers})." if offer.answers else f"{offer.outcome}."
            ui.answer(f"{outcome} Right?" if len(offers) == 1 else outcome)
            if st.button("Yes" if len(offers) == 1 else "Use this", f"{key}-offer-{place}", type="primary"):
                submit(inputs, answered)
            if len(offers) == 1:
                _swap(key, inputs, answered, offer.reading, submit)
    if unclear.needs_run:
        uploader("The teacher's run", "second-run", lambda file: session.open(Inputs(file)))
        if session.request:
            st.rerun()
    elif not offers:
        ui.paragraph("note", *unclear.candidates)
    with st.expander("Change", expanded=bool(question.refusal) or not (offers or unclear.needs_run)):
        preset = pipeline.choices_with(choices, offers[0].spec) if offers and not question.refusal else choices
        ReadingForm(key, inputs, preset, unclear.reading).draw(submit)
    ui.paragraph("error", *filter(None, [question.refusal]))
    if st.button("Cancel", type="tertiary"):
        session.question = None
        st.rerun()


@st.fragment
def change_reading() -> None:
    """The same form, for the file that is open."""
    view, submit = ui.view(), partial(_submit, None)
    key = f"reading-{view.table.digest}-{hash((view.choices.reading, view.choices.where))}"
    _swap(key, view.inputs, view.choices, view.table.reading, submit)
    with st.expander("Change"):
        ReadingForm(key, view.inputs, view.choices, view.table.reading).draw(submit)
    ui.refusal("reading")


def _swap(
    key: str, inputs: Inputs, choices: Choices, reading: Reading, submit: Callable[[Inputs, Choices], None]
) -> None:
    # Fresh samples may say only "student" and "teacher", and would then be joined to the wrong side.
    is_barred = inputs.remeasured is not None
    help = "Remove the fresh samples first." if is_barred else "Let the student and the teacher change places."
    if st.button("Swap", f"{key}-swap", help, icon=":material/swap_horiz:", disabled=is_barred):
        submit(*pipeline.swapped(inputs, choices, reading))


def _submit(unclear: Unclear | None, inputs: Inputs, choices: Choices) -> None:
    ui.session().request, ui.session().cause = Request(inputs, choices, unclear), "reading"
    st.rerun()
