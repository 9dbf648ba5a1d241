"""Getting files in: the drop zones, progress, and what to ask when a file does not explain itself."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd
import streamlit as st

from rarscope.core.reading import ROLES, MetricNeeded, RolesNeeded, Upload
from rarscope.dashboard.state.pipeline import name_of
from rarscope.dashboard.state.session import Question, Request
from rarscope.dashboard.widgets import ui

_NO_COLUMN = "(none)"
_QUIET_SECONDS = 0.4
_MAIN_ROLES = ("id", "delta", "student_reward", "teacher_reward", "student_samples", "teacher_samples")


def uploader(label: str, key: str, dropped: Callable[[Upload], None], help: str | None = None) -> None:
    """Emptying the zone changes nothing: it also happens on the way to a new file, which may yet fail."""

    def changed() -> None:
        if (file := st.session_state[key]) is not None:
            dropped(Upload(file.name, file.getvalue()))

    st.file_uploader(label, key=key, on_change=changed, help=help)


def second_file(role: str, label: str, help: str) -> None:
    """A file joined to the main one. The session keeps it, as a drop zone inside a page would not."""
    session, attached = ui.session(), getattr(ui.view().inputs, role)
    if attached is None:
        uploader(label, f"attach-{role}", lambda file: session.attach(**{role: file}), help=help)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.paragraph("ok", f"{label}: {name_of(attached)}")
        st.button("Remove", key=f"detach-{role}", on_click=lambda: session.attach(**{role: None}))


def settle() -> None:
    """Carry out what the widgets asked for, with a progress bar once it takes a while."""
    bar, started = st.empty(), time.monotonic()

    def progress(fraction: float, message: str) -> None:
        if time.monotonic() - started > _QUIET_SECONDS:
            bar.progress(min(fraction, 1.0), ui.code_span(message))

    ui.session().settle(progress)
    bar.empty()


def messages() -> None:
    """Always one container, so that the page below keeps its place and is not drawn anew."""
    session = ui.session()
    with st.container():
        if session.error:
            ui.paragraph("error", f"{session.error} Nothing changed: this is still {session.view.table.name}.")
            st.button("Dismiss", on_click=lambda: setattr(session, "error", None), type="tertiary")
        if session.link and not session.question:
            ui.paragraph("caution", "This link was made for another file. Drop that file again to restore its view.")
        if session.question:
            with st.container(border=True):
                _ask(session.question)


def _ask(question: Question) -> None:
    session, needed, request = ui.session(), question.needed, question.request

    def retry(**changes: object) -> None:
        session.request = Request(request.inputs, replace(request.choices, **changes))  # type: ignore[arg-type]

    name = name_of(request.inputs.file)
    if isinstance(needed, RolesNeeded):
        ui.heading("Which column is which?")
        ui.note(str(needed))
        preview(needed.preview)
        role_form("ask", needed.columns, needed.roles, request.choices.column, lambda column: retry(column=column))
    elif isinstance(needed, MetricNeeded):
        ui.heading("Which grade counts?")
        ui.note(f"{name} grades each sample in several ways.")
        metric = st.selectbox("Metric", needed.choices)
        st.button("Use this metric", type="primary", on_click=lambda: retry(metric=metric))
    else:

        def paired(file: Upload) -> None:
            session.request = Request(replace(request.inputs, teacher=file), request.choices)

        ui.heading("Now the teacher's run")
        ui.note(f"{name} holds one side only, so it is taken as the student's run. The two are paired by id.")
        uploader("The teacher's run", "ask-teacher", paired)
    st.button("Cancel", on_click=lambda: setattr(session, "question", None), type="tertiary")


def preview(frame: pd.DataFrame) -> None:
    """As text: a column may hold lists, or values of mixed kinds."""
    st.dataframe(frame.head(20).map(_glimpse), hide_index=True, height=210)


def _glimpse(value: object) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return str(value.tolist() if hasattr(value, "tolist") else value)[:200]


def role_form(
    key: str,
    columns: list[str],
    found: Mapping[str, str],
    earlier: tuple[str, ...],
    submit: Callable[[tuple[str, ...]], None],
) -> None:
    """`submit` gets the earlier ROLE=NAME overrides, with the user's changes laid over them."""
    found = {role: name for role, name in found.items() if name in columns}
    confirming = key == "ask"
    key = f"{key}-{hash((*columns, *found.items()))}"

    def submitted() -> None:
        overrides = dict(entry.split("=", 1) for entry in earlier)
        for role in ROLES:
            name = st.session_state[f"{key}-{role}"]
            # Some questions only ask whether a guess is right, so answering one confirms the guesses.
            if name != found.get(role, _NO_COLUMN) or (confirming and role in found):
                overrides[role] = "" if name == _NO_COLUMN else name
        submit(tuple(f"{role}={name}" for role, name in overrides.items()))

    def boxes(roles: list[str]) -> None:
        options, places = [_NO_COLUMN, *columns], st.columns(3)
        for index, role in enumerate(roles):
            chosen = options.index(found.get(role, _NO_COLUMN))
            places[index % 3].selectbox(ui.code_span(role), options, chosen, key=f"{key}-{role}", help=ROLES[role])

    with st.form(key, border=False):
        boxes([role for role in ROLES if role in _MAIN_ROLES or role in found])
        with st.expander("Other roles"):
            boxes([role for role in ROLES if role not in _MAIN_ROLES and role not in found])
        st.form_submit_button("Read with these roles", on_click=submitted)
