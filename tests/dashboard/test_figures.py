import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, simulate
from rarscope.dashboard.charts import deltas, detectors, payoff
from rarscope.dashboard.charts.data import figure_csv, figure_frame
from rarscope.dashboard.content import tables
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@pytest.fixture(scope="module")
def frame():
    return simulate(rows=4000, seed=2, gate=1, remeasure="none")


@pytest.mark.parametrize("draw", [payoff.by_threshold, payoff.by_fraction])
def test_a_thinned_curve_keeps_its_optimum_and_the_chosen_point(frame, draw):
    analysis = analyze(frame, cost=0.02)
    net = frame["delta_rar"] - 0.02
    every_cut = net.groupby(frame["probe_weak"]).sum()[::-1].cumsum() / len(frame)
    curve = draw(analysis, analysis.select("probe_weak", 0.777)).data[0]
    assert len(curve.y) <= 205 < len(every_cut)
    assert max(curve.y) == pytest.approx(100 * every_cut.max())
    assert np.isclose(curve.y, 100 * net[frame["probe_weak"] >= 0.777].sum() / len(frame), atol=1e-12, rtol=0).any()


def test_a_detector_keeps_its_colour_whatever_else_is_shown(frame):
    def colours(analysis):
        return {trace.name: trace.marker.color for trace in detectors.leaderboard(analysis).data}

    everyone = colours(analyze(frame))
    assert len(set(everyone.values())) == len(everyone) == 8
    assert colours(analyze(frame, detectors=["difficulty"])) == {"difficulty": everyone["difficulty"]}


def test_chart_data_is_the_chart(frame):
    analysis = analyze(frame)
    bars = figure_frame(deltas.histogram(analysis.distribution))
    bars = bars[~bars["series"].str.startswith("Expected")]
    counted = bars.groupby(bars.columns[1])["Questions"].sum()
    assert counted[counted > 0].to_dict() == (100 * frame["delta_rar"]).value_counts().to_dict()
    top, qini = figure_frame(detectors.leaderboard(analysis)).iloc[0], analysis.detector("probe_strong").measured.qini
    assert top["series"] == "probe_strong"
    assert [top["x_low"], top["x_high"]] == pytest.approx([100 * qini.low, 100 * qini.high])


def test_names_stay_text_in_every_download():
    name = "=1+1 </script><img src=x> a|b_c & 5% [x]"
    analysis = analyze(pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25], name: [4, 3, 2, 1]}))
    board = tables.leaderboard(analysis)
    assert r"| =1+1 \</script\>\<img src=x\> a\|b\_c \& 5% \[x\] |" in tables.to_markdown(board, "")
    assert r"a\textbar{}b\_c \& 5\% {[}x{]} &" in tables.to_latex(board, "")
    assert b"'=1+1 </script>" in figure_csv(detectors.auc_by_fraction(analysis), simulated=False)
    report = render_report(Inputs(name), Choices(), analysis, analysis.select(name, 3))
    assert "<img src=x>" not in report
    assert "&lt;/script&gt;&lt;img src=x&gt;" in report
