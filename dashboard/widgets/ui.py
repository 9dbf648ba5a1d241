"""The pieces that pages are made of. Text from a file reaches a page only through the escaping here.

Streamlit's own labels, captions and alerts render Markdown and fetch images, so they get fixed text only.
"""

import html
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import streamlit as st

from rarscope.core.data.errors import Notice
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import markup
from rarscope.dashboard.content.section import Readout
from rarscope.dashboard.state.session import Session, View

Shown = TypeVar("Shown")


def session() -> Session:
    return cast(Session, st.session_state["session"])


def view() -> View:
    return session().view


def url_query() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def keep_url() -> None:
    """By hand, since a widget bound to the URL drops any value that is not among its options, as those of a link are
    until its file is dropped."""
    if url_query() != session().query:
        st.query_params.from_dict(session().query)


def paragraph(kind: str, *texts: str) -> None:
    if texts:
        st.html("".join(f'<p class="rs-{kind}">{html.escape(text)}</p>' for text in texts))


def answer(text: str) -> None:
    paragraph("answer", text)


def note(text: str) -> None:
    paragraph("note", text)


def cautions(*groups: Iterable[Notice], shown: int = markup.CAUTIONS_SHOWN) -> None:
    """Call it once beside a chart, with all that applies: it shows the gravest and folds the rest."""
    if found := markup.cautions_html(chain(*groups), shown):
        st.html(found)


def table(frame: pd.DataFrame) -> None:
    st.html(markup.to_html(frame))


def heading(text: str, help: str | None = None) -> None:
    st.subheader(text, help=help, anchor=False)


def title(text: str, help: str) -> None:
    st.title(text, help=help, anchor=False)


def code_span(text: str) -> str:
    """For a label that must hold a name from the file. Unlike backslashes, a code span is exact."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {' '.join(text.split())} {fence}"


def readouts(found: list[Readout]) -> None:
    """One element, not an `st.metric` each: these are redrawn on every threshold move."""
    st.html(markup.readouts_html(found))


def chart(drawn: Chart, name: str, **events: Any) -> Any:
    """The camera button saves the chart as SVG; the link under it, the chart's numbers."""
    simulated = view().table.simulated
    stem = f"rarscope-{name}{'-simulated' * simulated}"
    config = {
        "displaylogo": False,
        "displayModeBar": "hover",
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": stem},
    }
    with st.container(gap=None, horizontal_alignment="right"):
        event = st.plotly_chart(drawn.figure(simulated=simulated), key=f"chart-{name}", config=config, **events)
        download(
            "Chart data",
            lambda: drawn.csv(simulated=simulated),
            f"{stem}.csv",
            key=f"data-{name}",
            type="tertiary",
        )
    return event


def threshold_chart(drawn: Chart, name: str, choose: Callable[[int], None]) -> None:
    """A click calls `choose` with the custom data of the first trace's point nearest to it."""

    def clicked() -> None:
        curve = drawn.series[0].trace
        for point in st.session_state[f"chart-{name}"].selection.points[:1]:
            choose(int(curve["customdata"][np.abs(curve["x"] - point["x"]).argmin()]))

    chart(drawn, name, on_select=clicked, selection_mode="points")


def tabs(key: str, draws: Mapping[str, Callable[[Shown], None]], shown: Shown) -> None:
    """Tabs that each draw something of `shown`. Only the open one is computed."""
    for tab, draw in zip(st.tabs(list(draws), key=key, on_change="rerun"), draws.values(), strict=True):
        if tab.open:
            with tab:
                draw(shown)


def download(label: str, make: Callable[[], bytes | str], file_name: str, **options: Any) -> None:
    """The file is made when the button is pressed, not on every rerun."""
    st.download_button(label, make, file_name, icon=":material/download:", on_click="ignore", **options)


def bound(key: str, value: Any, changed: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments that make a widget show `value` and report a change. The session, not the widget, owns the value.

    Streamlit keeps the callbacks of widgets that have left the page, so `changed` must not hold on to any results.
    """

    def report() -> None:
        st.session_state["touched"] = key
        changed(st.session_state[key])

    # The browser forgets a widget's value whenever it redraws it elsewhere, so send it each time. The exception is
    # the widget in the user's hand, which an echo would drag back.
    in_hand = st.session_state.get("touched") == key and st.session_state.pop("touched")
    if not in_hand or st.session_state.get(key) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": report}


def choice(name: str, value: Any, convert: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """`bound` to one of the session's choices."""
    return bound(name, value, lambda value: session().change(**{name: convert(value)}))
