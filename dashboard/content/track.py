"""Everything that a slider shows at each of its stops, worked out in advance so that the browser only looks it up.

A stop of the threshold is made by the same selection, section and chart code that draws the page once it is chosen,
so the two cannot disagree.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rarscope.core.data.phrases import count
from rarscope.core.results.cuts import ScoreScale, Way, cut_amounts, edge_of, scale_of, score_histogram, top_share
from rarscope.core.results.rules import Rule
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.wording import percent, without_flags
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import RED
from rarscope.dashboard.charts.threshold import share_of_axis
from rarscope.dashboard.content.section import SelectionSection


@dataclass(frozen=True)
class Stop:
    """One position of a slider.

    Attributes:
        amount: What choosing it sets.
        place: How far along the slider it lies, from 0 to 1.
        text: What the handle says, and a screen reader too.
        marks: For each chart by name, the x, y and colour of its dots. The first has a line too, and may lack a y.
        answer: The page's sentence, if that follows the slider.
        readouts: The label, value and note of each headline figure that does.
    """

    amount: float
    place: float
    text: str
    marks: dict[str, list[tuple[float, float | None, str]]]
    answer: str | None = None
    readouts: list[tuple[str, str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Track:
    """A slider's stops from left to right, over a histogram whose bars have a place and a height from 0 to 1."""

    label: str
    stops: list[Stop]
    bars: list[tuple[float, float]] = field(default_factory=list)
    keeps_left: bool = True  # Which side of the handle is shaded.
    help: dict[str, str] = field(default_factory=dict)  # For each readout by label; the stops would only repeat it.


def threshold_track(section: SelectionSection, charts: Mapping[str, Chart], way: Way) -> Track:
    """The section at every cut of its selection's rule."""
    rule = section.selection._rule
    scale, histogram, amounts = scale_of(rule), score_histogram(rule), cut_amounts(rule, way)
    sections = [replace(section, selection=section.selection.at(**{way: at}), target=None) for at in amounts]  # type: ignore[arg-type]
    stops = [_stop(each, charts, scale, amount) for each, amount in zip(sections, amounts, strict=True)]
    heights = histogram.rows / histogram.rows.max()
    return Track(
        f"Threshold on {rule.name}",
        stops if rule.ranking.lower else stops[::-1],
        list(zip(share_of_axis(histogram.places).tolist(), heights.tolist(), strict=True)),
        keeps_left=rule.ranking.lower,
        help={readout.label: readout.help for readout in section.readouts()},
    )


def threshold_stop(section: SelectionSection, charts: Mapping[str, Chart]) -> Stop:
    """Where the section's own selection lies, which need not be on a stop if it was typed."""
    return _stop(section, charts, scale_of(section.selection._rule), section.selection.threshold)


def _stop(section: SelectionSection, charts: Mapping[str, Chart], scale: ScoreScale, amount: float) -> Stop:
    selection = section.selection
    past_the_best = float(not selection._rule.ranking.lower)
    place = share_of_axis(scale.places(np.array(edge_of(selection)))) if selection.n else past_the_best
    return Stop(
        amount,
        float(place),
        f"{kept_by(selection)}: {count(selection.n)}",
        {name: [_dot(mark) for mark in chart.marks_of(selection)] for name, chart in charts.items()},
        without_flags(section.verdict()),
        [(readout.label, readout.value, readout.note) for readout in section.readouts()],
    )


def _dot(mark: Series) -> tuple[float, float | None, str]:
    return float(mark.trace["x"][0]), float(mark.trace["y"][0]), mark.trace["marker"]["color"]


def oracle_track(by_delta: Rule | None, chart: str) -> Track:
    """Whole percentages, and of those that ties make alike the one nearest to what it really takes."""
    stops = {stop.place: stop for stop in (oracle_stop(by_delta, share / 100, chart) for share in range(1, 100))}
    return Track("Oracle fraction", [stop for place, stop in stops.items() if place < 1] or list(stops.values()))


def oracle_stop(by_delta: Rule | None, oracle_fraction: float, chart: str) -> Stop:
    """Ties in the measured deltas, which `by_delta` ranks, enlarge the top set. The true deltas have none."""
    share = oracle_fraction if by_delta is None else top_share(by_delta, oracle_fraction)
    text = f"Top {percent(share)} of rows"
    return Stop(oracle_fraction, share, text, {chart: [(100 * share, None, RED)]})
