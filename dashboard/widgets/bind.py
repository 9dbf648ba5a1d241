"""The one way to put a control on a page. The session owns every value, and a control only shows it.

Streamlit's browser keeps its own copy of a widget's value. It does not take a new one while the widget is in a closed
menu, and later sends the old one back as if the user had chosen it. So no value is ever pushed into a widget here.
When the session's value is not the one that the browser holds, as after Back, a new file or a refusal, the control
gets a new key, and whatever the browser says of the old key is ignored.

    bind.toggle("Show as measured", bind.choice("as_measured"))
    search = bind.text("Search", bind.preference("search", ""))
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar

import streamlit as st

from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.widgets import ui

Shown = TypeVar("Shown")
_SERIAL = count()


@dataclass(frozen=True)
class Setting:
    """A value of the session's, and what to do when the user asks for another.

    Attributes:
        name: Unique on its page. `ui.refusal(name)` draws a refusal in place; without it, the refusal floats.
        value: What the control shows.
        change: Takes the new value. Streamlit keeps it after the page is left, so it must not hold any results.
    """

    name: str
    value: Any
    change: Callable[[Any], None]

    def times(self, unit: float) -> "Setting":
        """The same setting in a smaller unit, such as 100 for a share that is shown in per cent."""

        def rounded(value: float | None, factor: float) -> float | None:
            return None if value is None else float(f"{value * factor:.12g}")

        return Setting(self.name, rounded(self.value, unit), lambda shown: self.change(rounded(shown, 1 / unit)))


def choice(name: str) -> Setting:
    """A field of `Choices`: something that the figures depend on, and that has a flag."""
    return Setting(name, getattr(ui.view().choices, name), lambda value: ui.session().change(**{name: value}))


def preference(name: str, default: Any) -> Setting:
    """Something that only a page cares about, such as a search. It is kept in the link until another file is opened.

    The value is text, a number, a truth value or a list of text, of the same type as `default`.
    """
    is_text, value = isinstance(default, str), default
    with suppress(KeyError, ValueError):
        written = ui.session().preferences[name]
        found = written if is_text else json.loads(written)
        value = found if type(found) is type(default) else default

    def change(new: Any) -> None:
        ui.session().prefer(name, None if new in (default, None) else new if is_text else json.dumps(new))

    return Setting(name, value, change)


def select(label: str, options: Sequence[str] | Mapping[Any, str], setting: Setting, **more: Any) -> Any:
    """One of `options`, which may map each value to its label. A value that is not among them shows as the first."""
    labels = _labels(options)
    value = _among(labels, setting.value)
    st.selectbox(
        label,
        list(labels),
        list(labels).index(value) if labels else None,
        labels.__getitem__,
        **{"placeholder": labels.get(None), **more},
        **_bound(replace(setting, value=value), labels),
    )
    return value


def segments(label: str, options: Sequence[str] | Mapping[Any, str], setting: Setting, **more: Any) -> Any:
    """One of a few options, side by side. Their labels are read as Markdown, so they must not come from a file.

    A value of None shows none of them.
    """
    labels = _labels(options)
    value = None if setting.value is None else _among(labels, setting.value)
    bound = _bound(replace(setting, value=value), labels)
    st.segmented_control(
        label, list(labels), default=value, format_func=labels.__getitem__, required=True, **more, **bound
    )
    return value


def several(label: str, options: Sequence[str] | Mapping[Any, str], setting: Setting, **more: Any) -> list[Any]:
    """Any number of `options`. The setting's `change` gets a list."""
    labels = _labels(options)
    value = [each for each in setting.value if each in list(labels)][: more.get("max_selections")]
    st.multiselect(
        label, list(labels), value, labels.__getitem__, **more, **_bound(replace(setting, value=value), labels)
    )
    return value


def number(label: str, setting: Setting, *, within: tuple[float, float] | None = None, **more: Any) -> Any:
    """A typed number. One outside `within` is refused with a message, and the box goes back to the value that applies.

    Streamlit's own limits would leave the refused number in the box. An emptied box asks for None only if the control
    has a `placeholder` that says what that means.
    """

    def change(typed: float | None) -> None:
        if typed is not None and within and not within[0] <= typed <= within[1]:
            ui.session().error = f"{label} takes {within[0]:,g} to {within[1]:,g}, not {typed:,g}."
        elif typed is not None or "placeholder" in more:
            setting.change(typed)

    value = _within(setting.value, within)
    looks = {"format": "%d" if isinstance(value, int) else "%g", **more}
    bound = _bound(Setting(setting.name, value, change))
    if "placeholder" in more:  # Streamlit lets a box be emptied only if its default is None.
        st.session_state.setdefault(bound["key"], value)
    st.number_input(label, value=None if "placeholder" in more else value, **looks, **bound)
    return value


def toggle(label: str, setting: Setting, **more: Any) -> bool:
    st.toggle(label, setting.value, **more, **_bound(setting))
    return bool(setting.value)


def checkbox(label: str, setting: Setting, **more: Any) -> bool:
    st.checkbox(label, setting.value, **more, **_bound(setting))
    return bool(setting.value)


def text(label: str, setting: Setting, **more: Any) -> str:
    st.text_input(label, setting.value, **more, **_bound(setting))
    return str(setting.value)


def tabs(name: str, draws: Mapping[str, Callable[[Shown], None]], shown: Shown) -> None:
    """Tabs that each draw something of `shown`. Only the open one is computed, and it is a preference."""
    setting = preference(name, next(iter(draws)))
    title = _among(draws, setting.value)
    places = st.tabs(list(draws), default=title, **_bound(replace(setting, value=title), list(draws)))
    with places[list(draws).index(title)]:
        draws[title](shown)


def folded(name: str, label: str, draw: Callable[[Shown], None], shown: Shown) -> None:
    """Detail on request, which is computed only while it is unfolded. That is a preference."""
    setting = preference(name, False)
    with st.expander(label, setting.value, **_bound(setting)):
        if setting.value:
            draw(shown)


def _labels(options: Sequence[str] | Mapping[Any, str]) -> dict[Any, str]:
    """A box would cut a long name at its end, which is where names often differ."""
    return dict(options) if isinstance(options, Mapping) else told_apart(tuple(options))


def _among(options: Mapping[Any, Any], value: Any) -> Any:
    return value if value in options else next(iter(options), None)


def _within(value: Any, limits: tuple[float, float] | None) -> Any:
    """A preference in a link that was edited by hand has not passed through the box."""
    return value if value is None or limits is None else type(value)(min(max(value, limits[0]), limits[1]))


@dataclass
class _InBrowser:
    """The widget that now stands for a setting, and what the browser holds in it."""

    key: str
    options: object
    value: Any


def _bound(setting: Setting, options: object = None) -> dict[str, Any]:
    """A widget's `key` and `on_change`. Give it the setting's value as its default too."""
    widgets: dict[str, _InBrowser] = st.session_state.setdefault("widgets", {})
    widget = widgets.get(setting.name)
    if widget is None or (widget.options, widget.value) != (options, setting.value):
        widget = widgets[setting.name] = _InBrowser(f"{setting.name}--{next(_SERIAL)}", options, setting.value)

    def report() -> None:
        value = st.session_state[widget.key]
        if widgets[setting.name] is widget and value != widget.value:
            widget.value, ui.session().cause = value, setting.name
            setting.change(value)

    return {"key": widget.key, "on_change": report}
