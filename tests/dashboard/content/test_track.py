import json
from dataclasses import asdict

import pandas as pd
import pytest

from rarscope.core import analyze, simulate
from rarscope.core.text.wording import points
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.payoff import PayoffSection
from rarscope.dashboard.content.track import threshold_stop, threshold_track

FRAME = simulate(rows=500, seed=3, k=8, gate=1, remeasure="winners")


@pytest.mark.parametrize("lower", [False, True])
def test_each_stop_holds_the_figures_of_the_rows_that_its_amount_keeps(lower):
    analysis = analyze(FRAME, lower=["probe_weak"] * lower, cost=0.01).as_measured()
    section = PayoffSection(analysis, analysis.first_selection("probe_weak"))
    track = threshold_track(section, {"all": section.by_fraction()}, "threshold")
    places = [stop.place for stop in track.stops]
    assert places == sorted(set(places))
    assert len(places) > 50
    for stop in track.stops:
        kept = FRAME["probe_weak"] <= stop.amount if lower else FRAME["probe_weak"] >= stop.amount
        deltas = FRAME.loc[kept, "delta_rar"]
        assert [value for _, value, _ in stop.readouts[:2]] == [str(len(deltas)), f"{points(deltas.mean())} pts"]
        assert stop.marks["all"][0][:2] == pytest.approx((len(deltas) / 5, (deltas - 0.01).sum() / 5))


@pytest.mark.parametrize(("by", "way"), [("delta", "threshold"), ("fisher", "threshold"), ("posterior", "fraction")])
def test_the_page_shows_a_stop_s_own_text_once_it_is_chosen(by, way):
    def section_at(**amount):
        analysis = analyze(FRAME)
        return CurseSection(analysis, analysis.select(by, **amount))

    first = section_at(rows=50)
    track = threshold_track(first, {"curse": first.across_thresholds()}, way)
    stop = json.loads(json.dumps(asdict(track), allow_nan=False))["stops"][len(track.stops) // 2]
    chosen = section_at(**{way: stop["amount"]})
    confirmed = asdict(threshold_stop(chosen, {"curse": chosen.across_thresholds()})) | {"amount": stop["amount"]}
    assert json.loads(json.dumps(confirmed)) == stop


def test_a_threshold_on_the_deltas_is_in_points_on_the_slider_and_the_chart():
    analysis = analyze(FRAME)
    section = PayoffSection(analysis, analysis.select("delta", 0.25))
    chart = section.by_threshold()
    stop = threshold_stop(section, {"payoff": chart})
    assert stop.text == f"delta ≥ 25 points: {(FRAME['delta_rar'] >= 0.25).sum()} rows"
    assert stop.marks["payoff"][0][0] == 25
    assert chart.frame()["Threshold on delta (points)"].max() == 100 * FRAME["delta_rar"].max()


def test_every_stop_says_that_the_wrong_end_is_kept_and_names_no_flag():
    analysis = analyze(pd.DataFrame({"delta": [0.5] * 20 + [0] * 20, "sure": range(40)}))
    track = threshold_track(PayoffSection(analysis, analysis.select("sure", fraction=0.3)), {}, "threshold")
    assert {stop.answer.partition(". ")[0] for stop in track.stops} == {
        "This keeps the high scores of sure, but its low scores gain more: set it to lower is better"
    }
