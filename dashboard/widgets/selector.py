"""The one selection that every page shares: its rule, and its threshold by dragging, by the keys or by typing."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, cast, get_args
from weakref import WeakKeyDictionary

import streamlit as st

from rarscope.core.analysis import Analysis
from rarscope.core.metrics.fisher import TESTS
from rarscope.core.results.cuts import Way, amount_for, scale_of
from rarscope.core.results.selection import Selection
from rarscope.core.text.thresholds import kept_by
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.style import told_apart
from rarscope.dashboard.content.payoff import USUAL_SHARE_OF_GAIN
from rarscope.dashboard.content.section import SelectionSection
from rarscope.dashboard.content.track import Track, threshold_stop, threshold_track
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.widgets import bind, origins, ui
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
_RULES = {
    "posterior": "posterior (estimated true delta)",
    "fisher": "fisher (significance test)",
    "bonferroni": "bonferroni (strictly corrected test)",
    "bh": "bh (false-discovery test)",
}
_RULE_HELP = (
    "delta is the measured delta. It, the posterior and the three tests all need the teacher to be run on every row. "
    "A detector does not."
)
# A move keeps the session's analysis and any other change replaces it, so these last exactly as long as they hold.
_TRACKS: WeakKeyDictionary[Analysis, dict[str, Track]] = WeakKeyDictionary()


def _way(choices: Choices) -> str:
    """The amount that sets the selection."""
    return next(iter(choices.amount), "threshold")


def live_section(section: SelectionSection, charts: Mapping[str, Callable[[], Chart]], choices: Choices) -> None:
    """A section whose sentence, figures and marks follow the threshold while it is dragged.

    The charts stand side by side under their names. The threshold can be dragged on any that has `marks`, and the
    first must be a `threshold_chart`, since the slider shares its axis. That one is left out if it has no curve.
    """
    selection = section.selection
    live_answer(section.verdict())
    evaluation = selection._rule.evaluation(section.analysis.corrected)
    payoff = evaluation.payoff(selection._groups, selection.cost)
    with st.container():  # Always there, so that the charts keep their place when the question comes or goes.
        origins.question([selection._rule], matters=bool(evaluation.qini.readings or (payoff and payoff.readings)))
    controls(selection, choices)
    readouts_place = st.container(key="live-readouts")  # The charts must not wait for the model's intervals.
    drawn: dict[str, Chart] = {}
    places: list[AbstractContextManager[Any]] = []
    if section.has_curve:
        for (name, make), column in zip(charts.items(), st.columns(len(charts), gap="medium"), strict=True):
            with column:
                chart = drawn[name] = make()
                places.append(ui.chart_to_drag(chart, name, shown=chart.marking(selection), with_slider=not places))
    else:
        for name in list(charts)[1:]:
            ui.chart(charts[name]().marking(selection), name)
    with readouts_place:
        ui.readouts(section.readouts())
    if section.has_curve:
        with places[0]:
            threshold_slider(section, drawn, choices)


def live_answer(text: str) -> None:
    """A sentence that the slider replaces with its section's verdict."""
    with st.container(key="live-answer"):
        ui.answer(text)


def threshold_slider(section: SelectionSection, charts: Mapping[str, Chart], choices: Choices | None = None) -> None:
    if not section.has_curve:
        return
    session, by, way = ui.session(), section.selection.by, _way(choices or ui.view().choices)
    given_as = cast(Way, way if way in get_args(Way) else "threshold")  # A drag replaces a target.
    subject = repr((by, given_as, section.selection._rule.ranking.lower))
    tracks, key = _TRACKS.setdefault(section.analysis, {}), repr((section.title, subject, *charts))
    if key not in tracks:
        tracks[key] = threshold_track(section, charts, given_as)

    def choose(amount: float) -> None:
        session.select(by, **{given_as: int(amount) if given_as == "rows" else float(amount)})

    slider("threshold", tracks[key], threshold_stop(section, charts), choose, charts=list(charts), subject=subject)


def controls(selection: Selection | None = None, choices: Choices | None = None) -> None:
    """The rule, the kind of amount that sets the selection, and that amount. By default they are the session's."""
    view, session = ui.view(), ui.session()
    selection, choices = selection or view.selection, choices or view.choices
    by, way, rule = selection.by, _way(choices), selection._rule
    # These are worked out now, since a control's callback must not hold on to the selection.
    carried, firsts = choices.amount | {"threshold": None}, {each: _first_amount(selection, each) for each in _WAYS}
    few_cuts = rule.ranking.n_groups <= 3
    rule_place, *amount_places = st.columns([1, 2] if few_cuts else 3)
    offered = [name for name in view.analysis.rule_names if name not in TESTS or _can_test(view.analysis)]
    labels = {name: _RULES.get(name, label) for name, label in told_apart((*offered, by)).items()}
    with rule_place:
        bind.select("Select by", labels, Setting("by", by, lambda new: session.select(new, **carried)), help=_RULE_HELP)
    if few_cuts:
        cuts = [rule.threshold_for(groups + 1) for groups in range(rule.ranking.n_groups)]
        words = {cut: f"With {kept_by(selection.at(cut))}" for cut in cuts} | {cuts[-1]: "All of them"}
        cut = cuts[selection._groups - 1] if selection._groups else None
        with amount_places[0]:
            keep = Setting("cut", cut, lambda new: session.select(by, threshold=new))
            bind.select("Keep the rows", ({} if selection._groups else {None: "None"}) | words, keep)
    else:
        with amount_places[0]:
            set_by = Setting("way", way, lambda new: session.select(by, **{new: firsts[new]}))
            bind.select("Set by", _WAYS, set_by, help=_WAY_HELP)
        with amount_places[1]:
            value = choices.amount.get(way, selection.threshold)
            _amount_box(selection, way, Setting(f"amount-{way}", value, lambda new: session.select(by, **{way: new})))
    ui.refusal("by", "way", "amount-")


def _can_test(analysis: Analysis) -> bool:
    return analysis._labelled.k_range != (1, 1)


def _first_amount(selection: Selection, way: str) -> float:
    """An amount of another kind that keeps about the same rows."""
    if way == "recover":
        return USUAL_SHARE_OF_GAIN
    if way == "spend":
        return float(f"{1.01 * (selection.spend or max(selection.fraction, 0.01)):.2g}")
    return amount_for(selection._rule, max(selection._groups, 1), cast(Way, way))


def _amount_box(selection: Selection, way: str, amount: Setting) -> None:
    rule, column = selection._rule, selection.cost_column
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
        label = f"Keep at or {'below' if rule.ranking.lower else 'above'}{' (points)' if rule.on_deltas else ''}"
        shown = amount.times(rule.unit) if rule.on_deltas else amount
        bind.number(label, shown, step=float(rule.unit * scale_of(rule).step(50)))
