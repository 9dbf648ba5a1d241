"""A slider that follows the pointer in the browser, on its own strip and on the charts above it.

The browser's half is `assets/slider.js`. The server hears of a move only when it ends.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st

from rarscope.dashboard.content.track import Stop, Track

_ASSETS = Path(__file__).parents[1] / "assets"
_SCRIPT, _STYLE = ((_ASSETS / name).read_text(encoding="utf-8") for name in ("slider.js", "slider.css"))
_mount = st.components.v2.component("rarscope_slider", js=_SCRIPT, css=_STYLE, isolate_styles=False)


def slider(
    key: str, track: Track, current: Stop, choose: Callable[[float], None], *, charts: Sequence[str], subject: str = ""
) -> None:
    """Call `choose` with the amount of the stop where a move ends. It lines up under the first of the named charts.

    `subject` says what the amounts are of. A move that began before the subject changed is dropped.
    """

    answered = f"{key}-answered"

    def moved() -> None:
        move = st.session_state[key]["move"]
        # The browser keeps its last move, and may send it again when the slider is drawn anew.
        if move and move["id"] > st.session_state.get(answered, 0):
            st.session_state[answered] = move["id"]
            if move["subject"] == subject:
                choose(move["amount"])

    data = vars(track) | {
        "stops": [vars(stop) for stop in track.stops],
        "current": vars(current),
        "charts": list(charts),
        "subject": subject,
        "answered": st.session_state.get(answered, 0),
    }
    _mount(key=key, data=data, on_move_change=moved)
