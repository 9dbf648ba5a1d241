"""Save a detector with its threshold, and route a dropped file of new questions by it."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any, cast

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.routing import USE_TEACHER, MissingColumn, Routed, apply_detector
from rarscope.core.learn.saved import SavedDetector, load_detector
from rarscope.core.results.selection import Selection
from rarscope.core.text.cautions import selection_cautions
from rarscope.core.text.learning import routed_verdict, saved_verdict
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.state.pipeline import File, name_of, names_of
from rarscope.dashboard.widgets import bind, intake, training, ui
from rarscope.dashboard.widgets.bind import Setting

_PREVIEW_ROWS = 100
_WAYS = {"fraction": "A share of the questions", "recover": "A share of the gain"}
_AMOUNTS = {"fraction": "Sent to the teacher (%)", "recover": "Share of the gain (%)"}
_FORMATS = {".csv": "CSV", ".jsonl": "JSON Lines"}
_USUAL_SHARE_OF_GAIN = 0.8


@dataclass
class _Desk:
    """What the user has dropped, which outlasts a visit to another page, and the last result.

    `columns` says where the questions have each column that they lack by name, and `offered` lists all of theirs.
    """

    questions: File | None = None
    vectors: File | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    offered: tuple[str, ...] = ()
    opened: SavedDetector | None = None
    refusal: str | None = None
    routed_by: SavedDetector | None = None
    routed: Routed | None = None


def _desk() -> _Desk:
    return st.session_state.setdefault("new-questions", _Desk())


def _put(**changes: Any) -> None:
    vars(_desk()).update(changes, routed_by=None)


def section() -> None:
    ui.heading(
        "Use it on new questions",
        "Save a detector with its threshold, or route a file here. A threshold on an existing score works in the same "
        "way.",
    )
    desk = _desk()
    detector = _opened(desk.opened) if desk.opened else _from_this_file()
    left, right = st.columns(2, gap="medium")
    with left:
        help = "They need the columns that the detector reads, but no outcomes. The file stays on this machine."
        intake.uploader(
            "Drop new questions here",
            "new-questions",
            lambda file: _put(questions=file, vectors=None, columns={}),
            help,
        )
        if desk.questions and detector and any(each.kind == "vector" for each in detector.inputs):
            intake.uploader("And their vectors, if in another file", "new-vectors", lambda file: _put(vectors=file))
    with right:
        intake.uploader("Or use a saved detector", "saved-detector", _take_detector)
        ui.paragraph("error", *filter(None, [desk.refusal]))
        desk.refusal = None  # It is about one drop, so it goes with the next action.
    if desk.questions is not None:
        _route(desk, desk.questions, detector)


def _take_detector(file: File) -> None:
    try:
        _put(opened=load_detector(cast(str, file)))
    except RarscopeError as error:
        _desk().refusal = str(error)


def _opened(detector: SavedDetector) -> SavedDetector:
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.paragraph("ok", f"Saved detector: {saved_verdict(detector)}")
        st.button("Remove", key="close-detector", on_click=partial(_put, opened=None))
    return detector


def _from_this_file() -> SavedDetector | None:
    """The learned detector leads, and else the best one that can route a new question."""
    analysis = ui.view().analysis
    best = analysis.leaderboard.best_for_routing
    first = LEARNED if analysis.learned else best.name if best else ""
    names = {name: name or "Choose one" for name in (first, *analysis.detectors)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (by := bind.select("Detector", names, bind.preference(training.SAVED, first), width=240)):
            return None
        selection = _selection(by)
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


def _selection(by: str) -> Selection:
    """The selection that all pages share, if it is by this detector. The controls change that selection."""
    view, session = ui.view(), ui.session()
    analysis, selection, target = view.analysis, view.selection, view.choices.recover
    if selection.by != by:
        selection, target = analysis.select(by, analysis.cost) if by == LEARNED else analysis.first_selection(by), None
    amounts = {"fraction": round(selection.fraction, 3), "recover": target or _USUAL_SHARE_OF_GAIN}
    way = "recover" if target else "fraction"

    def choose(way: str, amount: float) -> None:
        session.select(by, **{way: amount})

    help = "A share of the gain finds the cheapest threshold that should keep that much of what the teacher gains."
    bind.select("Set by", _WAYS, Setting("route-way", way, lambda new: choose(new, amounts[new])), width=230, help=help)
    amount = Setting(f"route-{way}", amounts[way], partial(choose, way)).times(100)
    bind.number(_AMOUNTS[way], amount, within=(0, 100), step=5.0, width=190)
    return selection


def _route(desk: _Desk, questions: File, detector: SavedDetector | None) -> None:
    if detector is None:
        ui.note(f"{name_of(questions)} is waiting. Learn a detector, choose one, or drop a saved one.")
        return
    problem = None
    columns = {each.column: desk.columns[each.column] for each in detector.inputs if each.column in desk.columns}
    try:
        if desk.routed_by != detector:
            desk.routed = apply_detector(detector, questions, columns=columns, vectors=desk.vectors)
            desk.routed_by = detector
    except MissingColumn as missing:
        problem, desk.offered, columns[missing.wanted] = str(missing), missing.columns, None
    except RarscopeError as error:
        problem = str(error)
    for wanted, column in columns.items():
        setting = Setting(f"route-column-{wanted}", column, partial(_choose_column, wanted))
        options = {None: "Choose a column"} | told_apart(desk.offered)
        bind.select(f"Read {ui.code_span(wanted)} from", options, setting, width=300)
    if problem or desk.routed is None:
        ui.paragraph("error", str(problem))
        return
    frame = desk.routed.frame
    ui.answer(f"{name_of(questions)}: {routed_verdict(desk.routed)}")
    ui.cautions(desk.routed.warnings)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = "CSV puts ' before text that a spreadsheet would run as a formula. JSON Lines changes nothing."
        suffix = bind.segments("Format", _FORMATS, bind.preference("routed_as", ".csv"), help=help)
        name = f"{PurePath(names_of(questions)[0]).name.partition('.')[0]}-routed{suffix}"
        ui.download("Download routed questions", lambda: export_bytes(frame, suffix), name, type="primary")
    order = sorted(map(str, frame.columns), key=lambda name: (name != USE_TEACHER, name != detector.name))
    st.dataframe(frame.head(_PREVIEW_ROWS), column_order=order, hide_index=True, height=250)


def _choose_column(wanted: str, column: str | None) -> None:
    _put(columns=_desk().columns | {wanted: column})
