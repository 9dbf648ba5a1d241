"""The one selection that every page shares: its rule, and its threshold by dragging, by the keys or by typing."""

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rarscope.core.analysis import Analysis
from rarscope.core.results.cuts import Way, amount_for, scale_of
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.section import SelectionSection
from rarscope.dashboard.content.track import Track, threshold_stop, threshold_track
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import address, ui
from rarscope.dashboard.widgets.slider import slider

_WAYS = {"threshold": "Score", "fraction": "Fraction", "rows": "Rows"}
_TESTS = {"fisher": "fisher (exact test)", "bonferroni": "bonferroni (test)", "bh": "bh (Benjamini-Hochberg test)"}
_RULE_HELP = (
    "delta: the measured delta. posterior: the model's estimate of the true delta. fisher, bonferroni, bh: a "
    "significance test, uncorrected or corrected. All of these need the teacher run on every row; a detector does not."
)
# A move keeps the session's analysis and any other change replaces it, so these last exactly as long as they hold.
_TRACKS: WeakKeyDictionary[Analysis, dict[str, Track]] = WeakKeyDictionary()


def way() -> Way:
    choices = ui.view().choices
    return "fraction" if choices.fraction is not None else "rows" if choices.rows is not None else "threshold"


def explore(draw: Callable[[View], None], *, alone: bool = True) -> None:
    """Draw what depends on the threshold. If nothing else does, `alone`, a move redraws this part only."""

    def outside() -> tuple[object, ...]:
        session = ui.session()
        return session.view.selection.by, session.error, session.question, session.link, session.left_out

    def part() -> None:
        if ui.session().request is not None:  # only on a rerun of this part, as the entry script settles the others
            before = outside()
            ui.session().settle()
            if outside() != before:
                st.rerun()
            address.keep()
        draw(ui.view())

    (st.fragment(part) if alone else part)()


def live_section(section: SelectionSection, charts: Mapping[str, Callable[[], Chart]]) -> None:
    """A section whose sentence, figures and marks follow the threshold while it is dragged.

    The charts stand side by side under their names. The threshold can be dragged on any that has `marks`, and the
    first must be a `threshold_chart`, since the slider shares its axis.
    """
    live_answer(section.verdict())
    controls()
    readouts_place = st.container(key="live-readouts")  # The charts must not wait for the model's intervals.
    drawn: dict[str, Chart] = {}
    places: list[DeltaGenerator] = []
    for (name, make), column in zip(charts.items(), st.columns(len(charts), gap="medium"), strict=True):
        with column:
            chart = drawn[name] = make()
            places.append(ui.chart_to_drag(chart, name, shown=chart.marking(section.selection), with_slider=not places))
    with readouts_place:
        ui.readouts(section.readouts())
    with places[0]:
        threshold_slider(section, drawn)


def live_answer(text: str) -> None:
    """A sentence that the slider replaces with its section's verdict."""
    with st.container(key="live-answer"):
        ui.answer(text)


def threshold_slider(section: SelectionSection, charts: Mapping[str, Chart]) -> None:
    session, by, given_as = ui.session(), section.selection.by, way()
    charts = {name: chart for name, chart in charts.items() if chart.marks}
    subject = repr((by, given_as, section.selection.rule.ranking.lower))
    tracks, key = _TRACKS.setdefault(section.analysis, {}), repr((section.title, subject, *charts))
    if key not in tracks:
        tracks[key] = threshold_track(section, charts, given_as)

    def choose(amount: float) -> None:
        session.select(by, **{given_as: int(amount) if given_as == "rows" else float(amount)})

    slider("threshold", tracks[key], threshold_stop(section, charts), choose, charts=list(charts), subject=subject)


def controls() -> None:
    view, session = ui.view(), ui.session()
    by, given_as = view.selection.by, way()

    def change_rule(other: str) -> None:
        session.select(other, fraction=session.view.choices.fraction, rows=session.view.choices.rows)

    def change_way(other: Way) -> None:
        selection = session.view.selection
        session.select(by, **{other: amount_for(selection.rule, max(selection.groups, 1), other)})

    rule_column, way_column, typed_column = st.columns([3, 2, 3])
    rule_column.selectbox(
        "Select by",
        list(dict.fromkeys([*view.analysis.rule_names, by])),
        format_func=lambda name: _TESTS.get(name, name),
        help=_RULE_HELP,
        **ui.bound("by", by, change_rule),
    )
    way_column.selectbox(
        "Given as", list(_WAYS), format_func=_WAYS.__getitem__, **ui.bound("way", given_as, change_way)
    )
    label, value, unit, options = _amount(view, given_as)

    def change_amount(typed: float | None) -> None:
        if typed is not None:
            session.select(by, **{given_as: typed if unit == 1 else float(f"{typed / unit:.12g}")})

    # A box for another quantity must be a new widget, or it would report the old one's value.
    shown = value if unit == 1 else float(f"{unit * value:.12g}")
    typed_column.number_input(label, **options, **ui.bound(f"typed-{given_as}-{by}", shown, change_amount))
    ui.refusal("by", "way", "typed-")


def _amount(view: View, given_as: Way) -> tuple[str, Any, int, dict[str, Any]]:
    """The box's label, the stored value, the shown units in one stored unit, and the box's other arguments."""
    rule, threshold = view.selection.rule, view.selection.threshold
    if given_as == "fraction":
        return "Keep at most (%)", view.choices.fraction, 100, {"max_value": 100.0, "step": 1.0, "format": "%g"}
    if given_as == "rows":
        return "Keep at most (rows)", view.choices.rows, 1, {"min_value": 1}
    if rule.is_test:
        return "Keep p below", threshold, 1, {"step": 0.01, "format": "%g"}
    label = f"Keep at or {'below' if rule.ranking.lower else 'above'}{' (points)' * rule.on_deltas}"
    return label, threshold, rule.unit, {"step": rule.unit * scale_of(rule).step(50), "format": "%g"}
