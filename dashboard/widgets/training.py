"""Start training, show its progress on every page, and add the detector when it is done."""

from dataclasses import replace

import streamlit as st

from rarscope.dashboard.state.training import Training
from rarscope.dashboard.widgets import ui

_KEY, _ERROR = "training", "training-error"
# These preferences of the Learn page start anew with each detector that is learned.
PICKED, DECLARED, SAVED = "learn_from", "declared", "route_by"
_POLL_SECONDS = 0.5


def current() -> Training | None:
    return st.session_state.get(_KEY)


def start(use: tuple[str, ...], origin: tuple[str, ...]) -> None:
    """Learn from the inputs `use`, with these declarations of origin added to the session's."""
    stop()
    view = ui.view()
    st.session_state[_KEY] = Training(view.table, replace(view.choices, learn=True, use=use, origin=origin))


def stop() -> None:
    st.session_state.pop(_ERROR, None)
    if training := st.session_state.pop(_KEY, None):
        training.stop()


def error() -> str | None:
    """Why the last training failed, if it was on the file that is open."""
    digest, message = st.session_state.get(_ERROR, (None, None))
    return message if digest == ui.view().table.digest else None


def collect() -> None:
    """Ask the session for the detector once its training has ended. Call it before the session settles."""
    training, session = current(), ui.session()
    if training is None or (training.table is session.view.table and not training.wait(0)):
        return
    stop()
    if training.error:
        st.session_state[_ERROR] = training.table.digest, training.error
    elif training.table is session.view.table:
        shown = session.view.choices.learning().detector
        session.change(learn=True, use=training.choices.use, origin=training.choices.origin, detector=shown)
        for name in (PICKED, DECLARED, SAVED):
            session.prefer(name, None)


def progress() -> None:
    if current() is not None:
        _bar()


@st.fragment(run_every=_POLL_SECONDS)
def _bar() -> None:
    training = current()
    if training is None or training.wait(0):
        st.rerun()
    st.progress(min(training.fraction, 1.0), f"{training.message}…")
