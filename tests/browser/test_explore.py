"""Exploring by hand, in one tab on one small file. Each test first sets the view that it needs."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from rarscope.core import analyze, simulate
from rarscope.dashboard.content.curse import CurseSection
from rarscope.dashboard.content.payoff import PayoffSection

FRAME = simulate(rows=900, seed=6, k=4, gate=1)[["id", "question", "student_samples", "teacher_samples", "k_original"]]
FRAME = FRAME.assign(probe=np.random.default_rng(0).random(900), wild=np.random.default_rng(1).standard_cauchy(900))
ANALYSIS = analyze(FRAME)


@pytest.fixture(scope="module")
def tab(shared_tab, server, tmp_path_factory):
    path = tmp_path_factory.mktemp("explore") / "mine.csv"
    FRAME.to_csv(path, index=False)
    shared_tab.start(server.url, size=(1024, 768))
    shared_tab.open(path)
    return shared_tab


def select_by(tab, page, by, given_as="A threshold"):
    tab.visit(page)
    for label, option in (("Select by", by), ("Set by", given_as)):
        if tab.page.get_by_role("combobox", name=label).input_value() != option:
            tab.choose(label, option)


def shown(tab):
    return tab.answer.inner_text(), tab.main.locator(".rs-readouts").first.locator("b").all_inner_texts()


def of_the_core(kind, by, **amount):
    options = {"with_proxy": False} if kind is CurseSection else {}
    section = kind(ANALYSIS, ANALYSIS.select(by, **amount), **options)
    return section.verdict(), [readout.value for readout in section.readouts()]


def in_url(tab, name):
    return float(re.search(rf"[?&]{name}=([^&]+)", tab.page.url)[1])


def test_figures_follow_a_drag_without_the_server_which_then_confirms_them(tab):
    select_by(tab, "Payoff", "probe")
    mouse, before = tab.page.mouse, (tab.messages_sent, len(tab.requests), tab.page.url)
    mouse.move(*tab.point_on("payoff", 0.9))
    mouse.down()
    for threshold in (0.7, 0.4):
        mouse.move(*tab.point_on("payoff", threshold), steps=3)
        assert shown(tab) == of_the_core(PayoffSection, "probe", threshold=threshold)
    kept = (FRAME["probe"] >= 0.4).sum()
    expect(tab.slider).to_have_attribute("aria-valuetext", f"probe ≥ 0.4: {kept} rows")
    assert tab.main.locator(".rs-kept").count() == 36  # of 60 bars
    for chart, x in (("payoff", 0.4), ("payoff-detectors", kept / 9)):
        dot = tab.chart(chart).locator(".rs-dot").bounding_box()
        assert dot["x"] + dot["width"] / 2 == pytest.approx(tab.point_on(chart, x)[0], abs=2)
    assert (tab.messages_sent, len(tab.requests), tab.page.url) == before
    mouse.up()
    tab.settle()
    assert in_url(tab, "threshold") == 0.4
    assert shown(tab) == of_the_core(PayoffSection, "probe", threshold=0.4)

    mouse.down()
    mouse.move(*tab.point_on("payoff", 0.8), steps=2)
    tab.page.keyboard.press("Escape")
    mouse.up()
    assert shown(tab) == of_the_core(PayoffSection, "probe", threshold=0.4)


def test_a_fraction_or_a_number_of_rows_is_set_on_the_detectors_chart(tab):
    for given_as, amount in (("A share of the rows", {"fraction": 0.3}), ("A number of rows", {"rows": 540})):
        select_by(tab, "Payoff", "probe", given_as)
        tab.click_curve("payoff-detectors", 100 * ANALYSIS.select("probe", **amount).fraction)
        assert {name: in_url(tab, name) for name in amount} == amount
        assert shown(tab) == of_the_core(PayoffSection, "probe", **amount)


def test_a_click_between_few_cuts_goes_to_the_nearest_and_keys_go_on_from_there(tab):
    select_by(tab, "Winner's curse", "delta")
    tab.click_curve("curse", -14, depth=0.05)
    assert shown(tab) == of_the_core(CurseSection, "delta", threshold=-0.25)
    tab.page.keyboard.press("ArrowRight")
    assert shown(tab) == of_the_core(CurseSection, "delta", threshold=0)
    tab.settle()
    assert in_url(tab, "threshold") == 0


def test_a_finger_moves_a_heavy_tailed_score_through_its_rows(tab):
    select_by(tab, "Questions", "wild")
    strip, devtools = tab.main.locator(".rs-slider").bounding_box(), tab.page.context.new_cdp_session(tab.page)
    for kind, share in (("touchStart", 0.9), ("touchMove", 0.5), ("touchMove", 0.25)):
        finger = {"x": strip["x"] + share * strip["width"], "y": strip["y"] + 20}
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    expect(tab.answer).to_contain_text(re.compile(r"^6[789]\d of 900"))
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.settle()
    expect(tab.answer).to_contain_text(f"{(FRAME['wild'] >= in_url(tab, 'threshold')).sum()} of 900")


def test_a_download_holds_what_was_typed_just_before_the_click(tab, tmp_path):
    def exported():
        return pd.read_csv(tab.download(tab.main.get_by_role("button", name="Export"), tmp_path))["id"].tolist()

    select_by(tab, "Questions", "probe")
    box, search = tab.page.get_by_label("Keep at or above", exact=True), tab.page.get_by_placeholder("Search id")
    box.fill("0.55")
    assert exported() == FRAME.loc[FRAME["probe"] >= 0.55, "id"].tolist()
    search.fill(" sim-7 ")
    assert exported() == FRAME.loc[(FRAME["probe"] >= 0.55) & FRAME["id"].str.contains("sim-7"), "id"].tolist()
    search.fill("")
    box.fill("0.65")
    report = tab.download(tab.sidebar.get_by_role("button", name="Download report"), tmp_path)
    assert "--threshold=0.65" in report.read_text()


def test_a_click_on_the_questions_chart_lists_that_point(tab):
    tab.visit("Questions")
    tab.main.get_by_text("Pick on a chart").click()
    tab.settle()
    tab.chart("pick").locator(".point").first.hover(force=True)
    expect(tab.chart("pick").locator(".hoverlayer")).to_contain_text("Student 0.0%, teacher 0.0%")
    tab.page.mouse.down()
    tab.page.mouse.up()
    measured = ANALYSIS.table.original
    expect(tab.answer).to_contain_text(f"{(measured.student + measured.teacher == 0).sum()} of 900 rows: picked")
    tab.main.get_by_text("Selected", exact=True).click()


def test_a_refused_file_is_explained_at_its_drop_zone_and_changes_nothing(tab, tmp_path):
    bad = tmp_path / "bad.csv"
    bad.write_text("id,student_reward,teacher_reward\nsim-1,0.5,x\nsim-2,0.5,0.5\n")
    tab.visit("Winner's curse")
    before = tab.answer.inner_text()
    for place in (tab.main, tab.sidebar):
        zone = place.get_by_test_id("stFileUploaderDropzone")
        zone.scroll_into_view_if_needed()
        tab.drop(bad, place)
        expect(place.locator(".rs-error")).to_contain_text("bad.csv")
        tab.settle()
        assert abs(tab.page.locator(".rs-error").bounding_box()["y"] - zone.bounding_box()["y"]) < 200
        expect(tab.page.locator(".rs-error")).to_be_in_viewport(ratio=1)
        expect(place.get_by_test_id("stFileUploader")).not_to_contain_text("bad.csv")
        assert tab.answer.inner_text() == before


def test_a_link_waits_for_its_file_by_name_and_names_a_bad_value(tab, server, tmp_path):
    FRAME.to_csv(tmp_path / "mine.csv", index=False)
    file = re.search(r"file=\w+&file_name=mine.csv", tab.page.url)[0]
    tab.page.goto(f"{server.url}/payoff?{file}&by=probe&lower=probe&threshold=0.5&cost=2")
    expect(tab.main).to_contain_text("This link is waiting for mine.csv")
    tab.open(tmp_path / "mine.csv")
    expect(tab.answer).to_contain_text("probe ≤ 0.5")
    expect(tab.main).to_contain_text("cost=2.0 was left out")


def test_the_introduction_stays_dismissed_and_a_sample_is_one_pick_away(tab):
    tab.visit("Deltas")
    tab.main.get_by_role("button", name="Got it").click()
    tab.sidebar.get_by_role("button", name="Try a simulated file").click()
    tab.page.get_by_role("menuitem", name="A small file").click()
    expect(tab.sidebar.locator(".rs-file")).to_contain_text("120 rows Simulated: made-up data")
    tab.page.reload()
    expect(tab.sidebar.locator(".rs-file")).to_contain_text("120 rows Simulated: made-up data")
    expect(tab.answer).to_be_visible()
    expect(tab.main.locator(".rs-introduction")).to_have_count(0)
