"""The download of every figure and table, in the print style. They are drawn in a thread, so the pages stay usable."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.slices import slice_columns
from rarscope.dashboard.content.latex import COLUMN_WIDTH
from rarscope.dashboard.content.transfer import transfer_chosen
from rarscope.dashboard.paper import Paper, contents, images
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import bind, ui

_KEY = "paper"
_POLL_SECONDS = 0.5


class _Drawing:
    """One archive of the view as it was when the button was pressed. `archive` holds its bytes, or why it failed."""

    def __init__(self, view: View, format: str, width: float, sliced_by: str | None) -> None:
        self.progress, self.id, self.name = (0.0, "Preparing the figures"), uuid4().hex, ui.file_stem("figures")
        thread = ThreadPoolExecutor(1)
        self.archive = thread.submit(self._draw, view, format, width, sliced_by)
        thread.shutdown(wait=False)

    def _draw(self, view: View, format: str, width: float, sliced_by: str | None) -> bytes | str:
        def report(fraction: float, message: str) -> None:
            self.progress = fraction, message

        slices = [name for name in slice_columns(view.analysis.table) if name == sliced_by]
        selection = view.selection if view.choices.by or view.choices.amount else None
        try:
            transfer = transfer_chosen(view.analysis, view.choices)
            paper = Paper(view.analysis, selection, width=width, slices=slices, transfer=transfer)
            return contents.zipped(paper.files(format, report))
        except RarscopeError as error:
            return str(error)


def download_for_paper() -> None:
    drawing: _Drawing | None = st.session_state.get(_KEY)
    busy = drawing is not None and not drawing.archive.done()
    with st.popover("For a paper", width="stretch", icon=":material/article:", key="for-paper"):
        _options(disabled=busy)
    if drawing is None:
        return
    if busy:
        _progress()
    elif isinstance(archive := drawing.archive.result(), str):
        ui.paragraph("error", archive)
        st.button("Dismiss", key="dismiss-paper", on_click=st.session_state.pop, args=(_KEY,), type="tertiary")
    else:  # On every run, since any one run may be cut short. The browser saves it once.
        ui.start_download(lambda: archive, f"{drawing.name}.zip", drawing.id)


def _options(*, disabled: bool) -> None:
    with st.container(width=340):
        ui.note("Every chart at print size with its data and caption, every table as LaTeX, and a methods paragraph.")
        formats = {name: name.upper() for name in images.FORMATS}
        format = bind.segments("Figures as", formats, bind.preference("figures", "pdf"))
        width = bind.number(
            "Width (inches)",
            bind.preference("width", COLUMN_WIDTH),
            within=(contents.NARROWEST, contents.WIDEST),
            step=0.1,
            help="3.3 fits one column of a two-column paper.",
        )
        ui.refusal("width")
        label = "Download figures and tables"
        if st.button(label, icon=":material/download:", key="paper-download", disabled=disabled):
            st.session_state[_KEY] = _Drawing(ui.view(), format, width, ui.session().preferences.get("slice"))
            st.rerun()


@st.fragment(run_every=_POLL_SECONDS)
def _progress() -> None:
    drawing = st.session_state[_KEY]
    if drawing.archive.done():
        st.rerun()
    st.progress(*drawing.progress)
