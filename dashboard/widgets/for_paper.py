"""The download of every figure and table, in the print style."""

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.slices import slice_columns
from rarscope.dashboard.content.latex import COLUMN_WIDTH
from rarscope.dashboard.paper import Paper, contents, images
from rarscope.dashboard.widgets import ui


def download_for_paper() -> None:
    archive = b""
    with st.popover("For a paper", width="stretch", icon=":material/article:"), st.container(width=340):
        ui.note("Every chart at print size with its data and caption, every table as LaTeX, and a methods paragraph.")
        format = st.radio("Figures as", images.FORMATS, format_func=str.upper, horizontal=True, key="paper-format")
        width = st.number_input(
            "Width (inches)",
            contents.NARROWEST,
            contents.WIDEST,
            COLUMN_WIDTH,
            step=0.1,
            key="paper-width",
            help="3.3 fits one column of a two-column paper.",
        )
        # Not ui.download: drawing takes a while and may be refused, and that button could show neither.
        if st.button("Download figures and tables", icon=":material/download:", key="paper-download"):
            place = st.empty()
            try:
                place.progress(0.0, "Preparing the figures")
                archive = contents.zipped(_paper(width).files(format, place.progress))
            except RarscopeError as error:
                with place:
                    ui.paragraph("error", str(error))
            else:
                place.empty()
    if archive:  # This is outside the popover, which the user may have closed meanwhile.
        ui.start_download(lambda: archive, f"{ui.file_stem('figures')}.zip")


def _paper(width: float) -> Paper:
    view = ui.view()
    chosen = st.session_state.get("slice-by")  # This is the column last looked at on the Deltas page.
    slices = [name for name in slice_columns(view.analysis.table) if name == chosen]
    return Paper(view.analysis, view.selection, width=width, slices=slices)
