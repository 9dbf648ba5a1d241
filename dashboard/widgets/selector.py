"""The one selection that every page shares: its rule, and its threshold by dragging, by the keys or by typing."""

from collections.abc import Callable, Mapping
from typing import cast, get_args
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rarscope.core.analysis import Analysis
from rarscope.core.results.cuts import Way, amount_for, scale_of
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.content.section import SelectionSection
from rarscope.dashboard.content.track import Track, threshold_stop, threshold_track
from rarscope.dashboard.state.session import View
from rarscope.dashboard.widgets import bind, ui
from rarscope.dashboard.widgets.bind import Setting
from rarscope.dashboard.widgets.slider import slider

_WAYS = {
    "threshold": "A threshold",
    "fraction": "A share of the rows",
    "rows": "A number of rows",
    "recover": "A share of the gain",
    "spend": "A spend",
}
_WAY_HELP = (
    "A share of the gain finds the cheapest threshold that should keep that much of what always using the teacher "
    "gains. A spend finds the most accurate threshold within it."
)
_USUAL_SHARE_OF_GAIN = 0.8
_TESTS = {"fisher": "fisher (exact test)", "bonferroni": "bonferroni (test)", "bh": "bh (Benjamini-Hochberg test)"}
_RULE_HELP = (
    "delta: the measured delta. posterior: the model's estimate of the true delta. fisher, bonferroni, bh: a "
    "significance test, uncorrected or corrected. All of these need the teacher run on every row; a detector does not."
)
# A move keeps the session's analysis and any other change replaces it, so these last exactly as long as they hold.
_TRACKS: WeakKeyDictionary[Analysis, dict[str, Track]] = WeakKeyDictionary()


def _way() -> str:
    """The amount of `Choices` that sets the selection."""
    return next(iter(ui.view().choices.amount), "threshold")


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
    session, by = ui.session(), section.selection.by
    given_as = cast(Way, _way() if _way() in get_args(Way) else "threshold")  # A drag replaces a target.
    charts = {name: chart for name, chart in charts.items() if chart.marks}
    subject = repr((by, given_as, section.selection.rule.ranking.lower))
    tracks, key = _TRACKS.setdefault(section.analysis, {}), repr((section.title, subject, *charts))
    if key not in tracks:
        tracks[key] = threshold_track(section, charts, given_as)

    def choose(amount: float) -> None:
        session.select(by, **{given_as: int(amount) if given_as == "rows" else float(amount)})

    slider("threshold", tracks[key], threshold_stop(section, charts), choose, charts=list(charts), subject=subject)


def controls() -> None:
    """The rule, the kind of amount that sets the selection, and that amount."""
    view, session = ui.view(), ui.session()
    by, way = view.selection.by, _way()

    def change_rule(other: str) -> None:
        session.select(other, **session.view.choices.amount | {"threshold": None})

    def change_way(other: str) -> None:
        session.select(by, **{other: _first_amount(session.view.selection, other)})

    rule_place, way_place, amount_place = st.columns(3)
    rules = told_apart(tuple(dict.fromkeys([*view.analysis.rule_names, by])))
    with rule_place:
        labels = {name: _TESTS.get(name, label) for name, label in rules.items()}
        bind.select("Select by", labels, Setting("by", by, change_rule), help=_RULE_HELP)
    with way_place:
        bind.select("Set by", _WAYS, Setting("way", way, change_way), help=_WAY_HELP)
    with amount_place:
        value = view.choices.amount.get(way, view.selection.threshold)
        _amount_box(view, way, Setting(f"amount-{way}", value, lambda typed: session.select(by, **{way: typed})))
    ui.refusal("by", "way", "amount-")


def _first_amount(selection: Selection, way: str) -> float:
    """An amount of another kind that keeps about the same rows."""
    if way == "recover":
        return _USUAL_SHARE_OF_GAIN
    if way == "spend":
        return float(f"{1.01 * (selection.spend or max(selection.fraction, 0.01)):.2g}")
    return amount_for(selection.rule, max(selection.groups, 1), cast(Way, way))


def _amount_box(view: View, way: str, amount: Setting) -> None:
    rule, column = view.selection.rule, view.choices.cost_column
    shares = {"fraction": "Keep at most (%)", "recover": "Share of the gain (%)", "spend": "Share of the calls (%)"}
    if way == "spend" and column:
        bind.number("Spend per labelled question", amount)
    elif way in shares:
        bind.number(shares[way], amount.times(100), within=(0, 100), step=5.0)
    elif way == "rows":
        bind.number("Keep at most (rows)", amount)
    elif rule.is_test:
        bind.number("Keep p below", amount, step=0.01)
    else:
        label = f"Keep at or {'below' if rule.ranking.lower else 'above'}{' (points)' * rule.on_deltas}"
        shown = amount.times(rule.unit) if rule.on_deltas else amount
        bind.number(label, shown, step=float(rule.unit * scale_of(rule).step(50)))
