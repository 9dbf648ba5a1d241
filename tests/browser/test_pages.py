from playwright.sync_api import expect

from benchmarks.browser import PAGES
from rarscope.core import simulate
from rarscope.core.text.wording import points


def test_answer_and_main_chart_are_above_the_fold(shared_tab, server):
    tab, size = shared_tab, (1024, 768)
    tab.start(server.url, size=size, dark=True)
    for page, chart in zip(PAGES, ("deltas", "payoff-detectors", "leaderboard", "curse"), strict=False):
        tab.visit(page)
        box = tab.chart(chart).bounding_box()
        assert box["y"] + box["height"] <= size[1], page
        assert box["x"] + box["width"] <= size[0], page
        expect(tab.answer).to_be_in_viewport(ratio=1)
    expect(tab.sidebar.get_by_role("button", name="For a paper")).to_be_in_viewport(ratio=1)


def test_detectors_are_handled_in_a_short_leaderboard(tab, real_data):
    def press(label):
        tab.main.get_by_role("button", name=label, exact=True).click()
        tab.settle()

    tab.open(real_data / "tables" / "cruxeval_output_gpt35_cot_t02.csv")
    tab.visit("Detectors")
    assert len(tab.main.inner_text().split()) < 500
    expect(tab.answer).to_contain_text("indep_student_acc (lower is better) is the best detector")
    press("indep_student_acc")
    tab.main.get_by_label("How indep_student_acc was computed").select_option("teacher")
    expect(tab.answer).to_contain_text("other_models_acc (lower is better) is the best detector")
    tab.settle()
    press("Remove other_models_acc")
    expect(tab.main).not_to_contain_text("other_models_acc")
    tab.choose("Add a detector", "other_models_acc")
    press("Flip other_models_acc")
    expect(tab.main.get_by_role("row").filter(has_text="other_models_acc")).to_contain_text("−2.09")


def test_names_and_cells_stay_text(tab, tmp_path):
    names = ["<img src=x>", "![a](b)", "p<0.05 & q>1", "`%{x}` $a$ *b*"]
    frame = (
        simulate(rows=400, seed=5)
        .drop(columns=["rewrite"])
        .assign(question=names[0] + names[1], id=lambda f: names[0] + f["id"])
    )
    frame["depth"] = frame["depth"].map(dict(zip(["D2", "D3", "D4", "D5"], names, strict=True)))
    frame = frame.rename(
        columns=dict(zip(["probe_strong", "probe_weak", "difficulty", "random_score"], names, strict=True))
    )
    path = tmp_path / "![a](b) <b>.csv"
    frame.to_csv(path, index=False)
    tab.open(path)
    tab.main.get_by_role("tab", name="By slice").click()
    for name in names:
        expect(tab.chart("slices")).to_contain_text(name)

    tab.visit("Detectors")
    expect(tab.answer).to_contain_text(f"{names[0]} is the best detector")
    for name in names:
        expect(tab.chart("leaderboard")).to_contain_text(name)
        expect(tab.main.locator(".rs-board").get_by_role("button", name=name, exact=True)).to_be_visible()
    expect(tab.chart("auc").locator(".infolayer")).to_contain_text(names[0])
    tab.main.get_by_role("button", name=names[3], exact=True).click()
    expect(tab.chart("auc").locator(".infolayer")).to_contain_text(names[3])

    tab.visit("Payoff")
    tab.choose("Select by", names[2])
    expect(tab.chart("payoff")).to_contain_text(names[2])
    tab.visit("Questions")
    tab.main.get_by_test_id("stDataFrame").click(position={"x": 30, "y": 52})
    expect(tab.page.locator(".rs-text").first).to_have_text(names[0] + names[1])
    tab.page.keyboard.press("Escape")
    tab.visit("Data")
    assert not [url for url in tab.requests if url.endswith(("/x", "/b"))]


def test_one_log_asks_for_the_other_run(tab, real_data):
    tab.drop(real_data / "logs" / "humaneval_a.jsonl")
    expect(tab.main).to_contain_text("The teacher's run")
    tab.settle()
    tab.drop(real_data / "logs" / "humaneval_b.jsonl", tab.main)
    expect(tab.sidebar.locator(".rs-file")).to_contain_text("164 rows")
    expect(tab.metric("Mean delta")).to_have_text(f"{points(9 / 164)} pts")


def test_unknown_columns_are_asked_about(tab, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("before,after\n0,1\n0.5,0.5\n0.25,0.75\n")
    tab.drop(path)
    expect(tab.main).to_contain_text("How should this file be read?")
    tab.settle()
    expect(tab.main).to_contain_text("before 25.0% → after 75.0%, on 3 questions. Right?")
    tab.main.get_by_role("button", name="Swap").click()
    expect(tab.metric("Mean delta")).to_have_text(f"{points(-0.5)} pts")
