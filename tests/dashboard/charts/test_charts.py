import pytest

from rarscope.core import analyze, simulate
from rarscope.dashboard.charts import deltas, detectors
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
            for trace in detectors.leaderboard(analysis.leaderboard).figure().data[: len(analysis.detectors)]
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
        detectors.leaderboard(analysis.leaderboard).frame().iloc[0],
        analysis.detector("probe_strong").measured.qini,
    )
    assert top["series"] == "probe_strong"
    assert [top["x_low"], top["x_high"]] == pytest.approx([100 * qini.low, 100 * qini.high])
