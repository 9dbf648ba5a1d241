"""The pieces that pages are made of. Text from a file reaches a page only through the escaping here.

Streamlit's own labels, captions and alerts render Markdown and fetch images, so they get fixed text only.
"""

import html
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast
from uuid import uuid4

import pandas as pd
import streamlit as st

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.text.wording import without_flags
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import latex, markup
from rarscope.dashboard.content.section import Readout, TextTable
from rarscope.dashboard.state.session import Session, View

# The button may be drawn after this runs, and this may run again if it is drawn anew.
_PRESS = """<script>(function press() {
    const place = document.querySelector(".st-key-KEY"), button = place?.querySelector("button");
    if (!place || (window.downloads ??= new Set()).has("KEY")) return;
    if (!button) return setTimeout(press, 30);
    window.downloads.add("KEY");
    button.click();
})();</script>"""


def session() -> Session:
    return cast(Session, st.session_state["session"])


def view() -> View:
    return session().view


def _write(escaped: str) -> None:
    st.html(without_flags(escaped))


def paragraph(kind: str, *texts: str) -> None:
    if texts:
        _write("".join(f'<p class="rs-{kind}">{html.escape(text)}</p>' for text in texts))


def answer(text: str) -> None:
    paragraph("answer", text)


def note(text: str) -> None:
    paragraph("note", text)


def cautions(*groups: Iterable[Notice], shown: int = markup.CAUTIONS_SHOWN) -> None:
    """Call it once beside a chart, with all that applies: it shows the most serious and folds the rest."""
    if found := markup.cautions_html(chain(*groups), shown):
        _write(found)


def refusal(*keys: str) -> None:
    """Show why the last change was refused, if a widget whose key starts with one of these asked for it."""
    current = session()
    if current.error and (current.cause or "").startswith(keys):
        paragraph("error", f"{current.error} Nothing changed: this is still {current.view.table.name}.")
        st.button("Dismiss", on_click=setattr, args=(current, "error", None), type="tertiary")
        st.session_state["refusal-drawn"] = True


def any_other_refusal() -> None:
    """Call it last. A refusal that no widget has shown floats over the page, where scrolling cannot hide it."""
    if not st.session_state.pop("refusal-drawn", False) and session().error:
        with st.container(key="floating"):
            refusal("")
        del st.session_state["refusal-drawn"]


def table(frame: pd.DataFrame) -> None:
    _write(markup.to_html(frame))


def text_table(shown: TextTable, whole: Callable[[], TextTable] | None = None) -> None:
    """A table with its title, its caption and its downloads, which are of the `whole` if only a part is shown."""
    simulated = view().table.simulated

    def file(suffix: str) -> str:
        found = whole() if whole else shown
        caption = f"{found.title}. {found.full_caption(simulated=simulated)}"
        if suffix == "md":
            return markup.to_markdown(found.frame, caption)
        return latex.to_latex(found.frame, caption, str(found.file_stem))

    heading(shown.title)
    with st.container(height=420 if len(shown.cells) > 22 else "content", border=False):
        table(shown.frame)
    with st.container(horizontal=True, wrap=False):
        note(shown.full_caption(simulated=False))
        for label, suffix in (("Markdown", "md"), ("LaTeX", "tex")):
            name = f"{shown.file_stem}.{suffix}"
            download(label, partial(file, suffix), name, key=name, type="tertiary")


def heading(text: str, help: str | None = None) -> None:
    st.subheader(text, help=help, anchor=False)


def title(text: str, help: str) -> None:
    """A page's question, with any setting that narrows or alters all its figures."""
    shown = view()
    table, choices = shown.analysis.table, shown.choices
    settings = {
        f"Only the {count(len(table), 'question')} where {table.reading.rows_kept}": choices.where,
        f"On {'held-out' if choices.samples == 'heldout' else 'pooled'} samples": choices.samples != "original",
        "As measured, with no corrections": choices.as_measured,
    }
    with st.container(horizontal=True, vertical_alignment="center", key="title"):
        st.title(text, help=help, anchor=False, width="content")
        paragraph("filter", *filter(settings.get, settings))


def code_span(text: str) -> str:
    """For a label that must hold a name from the file. Unlike backslashes, a code span is exact."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {' '.join(text.split())} {fence}"


def readouts(found: list[Readout]) -> None:
    """One element, not an `st.metric` each: these are redrawn on every threshold move."""
    st.html(markup.readouts_html(found))


def chart(drawn: Chart, name: str, **events: Any) -> Any:
    """The camera button saves the chart as SVG; the link under it, the chart's numbers."""
    with st.container(gap=None, horizontal_alignment="right"):
        event = _plot(drawn, name, **events)
        _chart_data(drawn, name)
    return event


def chart_to_drag(drawn: Chart, name: str, *, shown: Chart, with_slider: bool) -> AbstractContextManager[Any]:
    """Draw a chart for a slider to mark, and return the place under it. `shown` is the chart with those marks."""
    fixed = {"fixedrange": True}
    still = replace(drawn, x_axis=drawn.x_axis | fixed, y_axis=drawn.y_axis | fixed)
    with st.container(gap=None, horizontal_alignment="right"):
        _plot(replace(still, layout=drawn.layout | {"dragmode": False}), name)
        under = st.container(key="slider-place" if with_slider else None)
        _chart_data(shown, name)
    return under


def file_stem(name: str) -> str:
    return f"rarscope-{name}{'-simulated' if view().table.simulated else ''}"


def _plot(drawn: Chart, name: str, **events: Any) -> Any:
    config = {
        "displaylogo": False,
        "displayModeBar": "hover",
        "modeBarButtons": [["toImage", *(["resetScale2d"] if "fixedrange" not in drawn.x_axis else [])]],
        "toImageButtonOptions": {"format": "svg", "filename": file_stem(name)},
    }
    return st.plotly_chart(drawn.figure(simulated=view().table.simulated), key=f"chart-{name}", config=config, **events)


def _chart_data(drawn: Chart, name: str) -> None:
    make = partial(drawn.csv, simulated=view().table.simulated)
    download("Chart data", make, f"{file_stem(name)}.csv", key=f"data-{name}", type="tertiary")


def download(label: str, make: Callable[[], bytes | str], file_name: str, **options: Any) -> None:
    """A button that saves a file, which is made when it is pressed and not on every rerun.

    Streamlit's own button can ask for its file before a value typed just before the click has reached the server. So
    this is a plain button, whose press comes after that value, and the run that follows starts the download.
    """
    with st.container(width=options.get("width", "content"), gap=None):
        if st.button(label, icon=":material/download:", **options):
            start_download(make, file_name, uuid4().hex)


def start_download(make: Callable[[], bytes | str], file_name: str, id: str) -> None:
    """The browser saves the file once for each `id`, however often this is drawn."""
    key = f"unseen-{id}"
    with st.container(key=key):
        st.download_button("Save", make, file_name, on_click="ignore", key=f"file-{key}")
        st.html(_PRESS.replace("KEY", key), unsafe_allow_javascript=True)
