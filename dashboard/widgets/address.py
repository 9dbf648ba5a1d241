"""The URL and the browser's history, and what to say when a link cannot be followed as it stands."""

import html
import json
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

from rarscope.core.data.phrases import listed
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.link import Query, WantedFile
from rarscope.dashboard.state.session import Session
from rarscope.dashboard.widgets import internals, ui

_GO = """<script>/* {once} */
history.pushState(null, "", new URL({address}, location.href));
dispatchEvent(new PopStateEvent("popstate"));
</script>"""
_PARTS = {"teacher": "the teacher's run", "scores": "the detector scores", "remeasured": "the fresh samples"}


def _url_query() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def arrive() -> None:
    """Start the session, or follow Back and Forward.

    Call it before `st.navigation`. Streamlit drops the query on the way to another page, and a query that is put back
    only afterwards makes two entries in the history.
    """
    if "session" not in st.session_state:
        st.session_state["session"] = Session(startup.start(), _url_query())
    elif internals.came_by_history():
        ui.session().follow(_url_query())
    keep()


def keep() -> None:
    """By hand, since a widget bound to the URL drops any value that is not among its options."""
    if _url_query() != ui.session().query:
        st.query_params.from_dict(ui.session().query)


def go_to(path: str) -> None:
    """Move to another page and to the session's query at once.

    `st.switch_page` does the two in turn, which leaves an entry in the history for a view that was never shown.
    """
    address = json.dumps(f"./{path}?{urlencode(ui.session().query, doseq=True)}")
    st.html(_GO.format(once=uuid4().hex, address=address), unsafe_allow_javascript=True)


def messages() -> None:
    session = ui.session()
    if (missing := session.missing_files) and not session.question:
        them = "it" if len(missing) == 1 else "them"
        ui.paragraph(
            "caution",
            f"This link is waiting for {listed([_described(file) for file in missing])}. Drop {them} here to "
            f"restore its view. Until then this is {session.view.table.name}.",
        )
        st.button(f"Go on without {them}", on_click=session.go_on, type="tertiary")
    elif session.left_out:
        lines = (
            f"<b>{html.escape(each.setting)}</b> was left out. {html.escape(each.reason)}" for each in session.left_out
        )
        st.html(f'<p class="rs-caution">Part of this link does not apply.<br>{"<br>".join(lines)}</p>')
        st.button("Dismiss", key="dismiss-link", on_click=session.left_out.clear, type="tertiary")


def _described(file: WantedFile) -> str:
    name = file.name or f"the file whose SHA-256 starts {file.digest}"
    return f"{name} ({_PARTS[file.role]})" if file.role in _PARTS else name
