"""From a file of several data sets to a heat map in the report."""

import numpy as np
from playwright.sync_api import expect

from benchmarks.study.transfer import World
from rarscope.core import analyze


def test_a_threshold_is_carried_between_data_sets(tab, tmp_path):
    frame = World([800] * 3, shift=-1).draw(np.random.default_rng(0)).drop(columns="theory_id")
    frame = frame.assign(probe=-frame["probe"]).replace({"dataset": {"set 02": "<b>x</b>"}})
    frame.to_csv(tmp_path / "sets.csv", index=False)
    analysis = analyze(tmp_path / "sets.csv", lower="probe")
    tab.open(tmp_path / "sets.csv")
    tab.visit("Transfer")
    expect(tab.answer).to_have_text(analysis.transfer("dataset").verdict)
    expect(tab.answer).to_contain_text("on <b>x</b>. There, probe ≤")
    expect(tab.chart("transfer")).to_contain_text("<b>x</b>")

    tab.choose("Set by", "A share of the questions")
    tab.type("Sent to the teacher (%)", "50")
    tab.main.get_by_role("button", name="Add this page to the report").click()
    tab.settle()
    found = analysis.transfer("dataset", "probe", fraction=0.5)
    expect(tab.answer).to_have_text(found.verdict)
    tab.settle()
    shades = tab.chart("transfer").evaluate("chart => chart._fullData[0].z.flatMap(row => Array.from(row))")
    assert np.allclose(shades, [100 * each.recovered.value for each in found.crossings])
    assert "across=dataset" in tab.page.url
