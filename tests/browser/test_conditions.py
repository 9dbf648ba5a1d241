"""From dropping a file of several conditions to the pages of a chosen pair."""

import re

from playwright.sync_api import expect

from rarscope.core import compare, simulate
from rarscope.core.text.wording import points

_PLACE = """(chart, [x, y]) => {
    const {xaxis, yaxis} = chart._fullLayout, box = chart.getBoundingClientRect();
    return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis.d2p(y)];
}"""


def test_a_click_on_a_pair_makes_it_the_student_and_teacher(tab, tmp_path):
    file = tmp_path / "prompts.csv"
    simulate(rows=300, k=4, conditions=4).rename(columns={"condition": "model"}).to_csv(file, index=False)
    found = compare(file)
    link = tab.page.get_by_test_id("stTopNavLink").filter(has_text="Conditions")
    expect(link).to_have_count(0)

    tab.open(file)
    expect(tab.answer).to_have_text(found.to_dict()["verdicts"]["best"])
    expect(link.last).to_be_visible()
    tab.settle()

    pair = next(pair for pair in found.pairs if "bare" not in (pair.a, pair.b))
    chart = tab.page.locator('[class*="st-key-chart-pairs"] .js-plotly-plot')
    place = chart.evaluate(_PLACE, [list(found.accuracies).index(name) for name in (pair.b, pair.a)])
    tab.page.mouse.move(*place, steps=3)
    expect(chart.locator(".hoverlayer")).to_contain_text(f"{pair.a} minus {pair.b}")
    tab.page.mouse.click(*place)
    expect(tab.page).to_have_url(re.compile(f"pair={pair.b}&pair={pair.a}"))
    tab.settle()

    tab.visit("Deltas")
    expect(tab.sidebar).to_contain_text(f"Student: {pair.b}. Teacher: {pair.a}.")
    expect(tab.answer).to_contain_text(f"{points(pair.difference.value)} points")
