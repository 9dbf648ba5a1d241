import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core import analyze, read_table, simulate
from rarscope.dashboard.charts import deltas, style
from rarscope.dashboard.content.deltas import DeltasSection
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.content.payoff import PayoffSection


@pytest.fixture(scope="module")
def frame():
    return simulate(rows=4000, seed=2, gate=1, remeasure="none")


@pytest.mark.parametrize("draw", [PayoffSection.by_threshold, PayoffSection.by_fraction])
def test_a_thinned_curve_keeps_its_optimum_and_marks_the_chosen_point(frame, draw):
    analysis = analyze(frame, cost=0.02)
    net = frame["delta_rar"] - 0.02
    every_cut = net.groupby(frame["probe_weak"]).sum()[::-1].cumsum() / len(frame)
    selection = analysis.select("probe_weak", 0.777)
    traces = draw(PayoffSection(analysis, selection)).marking(selection).figure().data
    curve, mark = next(trace for trace in traces if trace.name in ("Payoff", "probe_weak")), traces[-1]
    assert len(curve.y) <= 205 < len(every_cut)
    assert max(curve.y) == pytest.approx(100 * every_cut.max())
    assert mark.y[0] == pytest.approx(100 * net[frame["probe_weak"] >= 0.777].sum() / len(frame))


def test_a_detector_keeps_its_colour_whatever_else_is_shown(frame):
    def colours(analysis):
        return {
            trace.name: trace.marker.color
            for trace in DetectorsSection(analysis).gain_over_random().figure().data[: len(analysis.detectors)]
        }

    everyone = colours(analyze(frame))
    assert len(set(everyone.values())) == len(everyone) == 8
    assert colours(analyze(frame, detectors=["difficulty"])) == {"difficulty": everyone["difficulty"]}


def test_chart_data_is_the_chart(frame):
    analysis = analyze(frame)
    bars = deltas.histogram(analysis.distribution).frame()
    bars = bars[~bars["series"].str.startswith("Expected")]
    counted = bars.groupby(bars.columns[1])["Questions"].sum()
    assert counted[counted > 0].to_dict() == (100 * frame["delta_rar"]).value_counts().to_dict()
    top, qini = (
        DetectorsSection(analysis).gain_over_random().frame().iloc[0],
        analysis.detector("probe_strong").measured.qini,
    )
    assert top["series"] == "probe_strong"
    assert [top["x_low"], top["x_high"]] == pytest.approx([100 * qini.low, 100 * qini.high])


def test_twenty_detectors_with_long_names_can_all_be_told_apart(frame):
    names = [f"residual_stream_probe_layer_{layer}_mean_pooled_over_the_question" for layer in range(20)]
    analysis = analyze(frame[["delta_rar"]].assign(**dict.fromkeys(names, frame["probe_weak"])))
    rules = [analysis._rule(name) for name in names]
    assert len({style.rule_colour(rule) for rule in rules}) == 20
    chart = DetectorsSection(analysis).gain_over_random()
    assert sorted(chart.frame()["series"]) == sorted(names)
    for name, label in zip(chart.frame()["row"], chart.figure().layout.yaxis.ticktext, strict=True):
        assert re.search(r"layer_\d+_", name)[0] in label
        assert len(label) <= 32


def test_the_leading_four_and_the_chosen_one_are_named_at_their_lines_without_overlap(frame):
    analysis = analyze(frame)
    figure = PayoffSection(analysis, analysis.select("random_score", fraction=0.2)).by_fraction().figure()
    labels = {note.text: note for note in figure.layout.annotations if note.ax is not None}
    rivals = [entry.name for entry in analysis.leaderboard._field(for_routing=True)]
    assert {text.removesuffix(" ↓") for text in labels} == {*rivals[:4], "random_score"}
    assert sum(trace.opacity == 0.2 for trace in figure.data) == len(analysis.detectors) - len(labels)
    (left, right), (bottom, top) = figure.layout.xaxis.range, figure.layout.yaxis.range
    for trace in figure.data:
        if note := labels.get(trace.name):
            on_the_line = np.interp(left + note.x * (right - left), trace.x, trace.y)
            assert bottom + note.y * (top - bottom) == pytest.approx(on_the_line, abs=0.01)
    for a, b in combinations(labels.values(), 2):
        assert abs(a.ay - b.ay) > 0.06 or abs(a.ax - b.ax) > (len(a.text) + len(b.text)) / 2 / 60


def test_a_gain_that_depends_on_an_origin_is_drawn_as_both_readings():
    frame = simulate(rows=2000, k=4, world="hard-helped", seed=1, remeasure="none")
    analysis = analyze(frame, detectors=["difficulty"])
    readings = analysis.leaderboard.standings[0].qini.readings
    assert DetectorsSection(analysis).gain_over_random().frame().iloc[:, 1].tolist() == [100 * at for at in readings]


def test_the_gate_is_drawn_where_its_caption_says():
    analysis = analyze(read_table(simulate(rows=300, k=5, seed=1, gate=1), gate=0.75))
    assert DeltasSection(analysis).rewards().figure().data[-1].x == (75, 75)


@given(st.lists(st.text("ab", max_size=40).map(lambda middle: 20 * "x" + middle + 20 * "y"), unique=True))
def test_no_two_names_share_a_label(names):
    assert len(set(style.told_apart(tuple(names)).values())) == len(names)


def test_at_k_of_one_the_heat_map_has_only_possible_values_and_shows_its_counts():
    analysis = analyze(pd.DataFrame({"student_reward": [0, 0, 0, 1, 1, 1], "teacher_reward": [0, 1, 1, 1, 1, 1]}))
    figure = DeltasSection(analysis).rewards().figure()
    assert list(figure.layout.xaxis.tickvals) == list(figure.layout.yaxis.tickvals) == [0, 100]
    assert [list(line) for line in figure.data[0].text] == [["1", ""], ["2", "3"]]
