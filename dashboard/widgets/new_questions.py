"""Save a detector with its threshold, and route a dropped file of new questions by it."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.routing import USE_TEACHER, Routed, apply_detector
from rarscope.core.learn.saved import SavedDetector, load_detector
from rarscope.core.reading import Upload
from rarscope.core.text.cautions import selection_cautions
from rarscope.core.text.learning import routed_verdict, saved_verdict
from rarscope.dashboard.state.pipeline import File, name_of, names_of
from rarscope.dashboard.widgets import intake, ui

_PREVIEW_ROWS = 100


@dataclass
class _Desk:
    """What the user has dropped, which outlasts a visit to another page, and the last result."""

    questions: File | None = None
    opened: SavedDetector | None = None
    refusal: str | None = None
    routed_by: SavedDetector | None = None
    routed: Routed | None = None


def _desk() -> _Desk:
    return st.session_state.setdefault("new-questions", _Desk())


def section() -> None:
    ui.heading(
        "Use it on new questions",
        "Save a detector with its threshold, for `rarscope apply`, or route a file here. A threshold on an existing "
        "score works in the same way.",
    )
    desk = _desk()
    detector = _opened(desk) if desk.opened else _from_this_file()
    left, right = st.columns(2, gap="medium")
    with left:
        help = "They need the columns that the detector reads, and no outcomes. The file stays on this machine."
        intake.uploader("Drop new questions here", "new-questions", _take_questions, help=help)
    with right:
        intake.uploader("Or use a saved detector", "saved-detector", _take_detector)
    if desk.refusal:
        ui.paragraph("error", desk.refusal)
    if desk.questions is not None:
        _route(desk, desk.questions, detector)


def _take_questions(file: File) -> None:
    desk = _desk()
    desk.questions, desk.refusal, desk.routed = file, None, None


def _take_detector(file: File) -> None:
    desk = _desk()
    try:
        if not isinstance(file, Upload):
            raise RarscopeError("Drop one saved detector at a time.")
        desk.opened, desk.refusal = load_detector(file), None
    except RarscopeError as error:
        desk.refusal = str(error)


def _opened(desk: _Desk) -> SavedDetector | None:
    assert desk.opened is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.paragraph("ok", f"Saved detector: {saved_verdict(desk.opened)}")
        st.button("Remove", key="close-detector", on_click=lambda: setattr(_desk(), "opened", None))
    return desk.opened


def _from_this_file() -> SavedDetector | None:
    """The pages' shared selection if it is by a detector, and else the learned one where it expects to pay."""
    view, session = ui.view(), ui.session()
    analysis, cost = view.analysis, view.analysis.cost
    selection = view.selection if view.selection.rule.is_detector else None
    if selection is None and analysis.learned:
        selection = analysis.select(LEARNED, cost)
    by = None if selection is None else selection.by
    names = list(dict.fromkeys(filter(None, [analysis.learned and LEARNED, *analysis.detectors, by])))
    if not names:
        return None

    def choose(name: str) -> None:
        amount: dict[str, Any] = {"threshold": cost} if name == LEARNED else {}
        session.select(name, **amount)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Detector", names, placeholder="Choose one", width=260, **ui.bound("route-by", by, choose))
        if selection is None or by is None:
            return None
        share = ui.bound(
            "route-share",
            round(100 * selection.fraction, 1),
            lambda percent: session.select(by, fraction=min(max(percent, 0.01), 100) / 100),
        )
        help = "This sets the threshold that all pages share. Payoff shows what each one buys."
        st.number_input("Sent to the teacher (%)", step=5.0, format="%g", width=200, help=help, **share)
        save = st.container(width="content")
    ui.refusal("route-")
    try:
        detector = analysis.to_detector(selection)
    except RarscopeError as error:
        ui.paragraph("error", str(error))
        return None
    with save:
        ui.download("Save detector", detector.to_json, "rarscope-detector.json")
    ui.note(saved_verdict(detector))
    if by != LEARNED:  # The learned detector's cautions are at the top of the page.
        ui.cautions(selection_cautions(selection, corrected=True))
    return detector


def _route(desk: _Desk, questions: File, detector: SavedDetector | None) -> None:
    if detector is None:
        ui.note(f"{name_of(questions)} is waiting. Learn a detector, choose one, or drop a saved one.")
        return
    try:
        if desk.routed is None or desk.routed_by != detector:
            desk.routed_by, desk.routed = detector, apply_detector(detector, questions)
    except RarscopeError as error:
        ui.paragraph("error", str(error))
        return
    frame = desk.routed.frame
    ui.answer(f"{name_of(questions)}: {routed_verdict(desk.routed)}")
    ui.cautions(desk.routed.warnings)
    stem = PurePath(names_of(questions)[0]).name.partition(".")[0]
    ui.download("Download routed questions", lambda: export_bytes(frame, ".csv"), f"{stem}-routed.csv", type="primary")
    first = [name for name in (USE_TEACHER, detector.name) if name in frame.columns]
    order = list(dict.fromkeys([*first, *map(str, frame.columns)]))
    st.dataframe(frame.head(_PREVIEW_ROWS), column_order=order, hide_index=True, height=250)
