import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core import analyze, simulate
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
    curve, *_, mark = draw(PayoffSection(analysis, selection)).marking(selection).figure().data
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
    rules = [analysis.rule(name) for name in names]
    assert len({style.rule_colour(rule) for rule in rules}) == 20
    for layer, rule in enumerate(rules):
        assert f"layer_{layer}_" in style.detector_label(rule)
        assert len(style.detector_label(rule)) <= 32


@given(st.lists(st.text("ab", max_size=40).map(lambda middle: 20 * "x" + middle + 20 * "y"), unique=True))
def test_no_two_names_share_a_label(names):
    assert len(set(style.told_apart(tuple(names)).values())) == len(names)


def test_at_k_of_one_the_heat_map_has_only_possible_values_and_shows_its_counts():
    analysis = analyze(pd.DataFrame({"student_reward": [0, 0, 0, 1, 1, 1], "teacher_reward": [0, 1, 1, 1, 1, 1]}))
    figure = DeltasSection(analysis).rewards().figure()
    assert list(figure.layout.xaxis.tickvals) == list(figure.layout.yaxis.tickvals) == [0, 100]
    assert [list(line) for line in figure.data[0].text] == [["1", ""], ["2", "3"]]
