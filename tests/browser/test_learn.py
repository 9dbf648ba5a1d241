"""From a file with no detector to routed new questions."""

import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from rarscope.core import load_detector
from rarscope.dashboard.cli import main
from tests.core.learn.helpers import questions


def test_learn_save_and_route(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    markup = "<b>deep</b> *x*"
    old, new = (questions(rows, seed).replace({"depth": {"D5": markup}}) for rows, seed in ((2000, 1), (200, 2)))
    old.to_csv("old.csv", index=False)
    new[["id", "question"]].to_csv("lacking.csv", index=False)
    new[["id", "depth", "question"]].to_csv("new.csv", index=False)
    tab.open(tmp_path / "old.csv")
    tab.visit("Learn")
    tab.main.get_by_role("button", name="Learn", exact=True).click()
    tab.visit("Detectors")
    expect(tab.answer).to_contain_text("learned is the best detector")

    tab.visit("Learn")
    expect(tab.answer).to_contain_text("beats random")
    expect(tab.main.locator(".rs-table")).to_contain_text("unless")
    expect(tab.main.locator(".rs-table b")).to_have_count(0)
    tab.type("Sent to the teacher (%)", "30")
    detector = tab.download(tab.main.get_by_role("button", name="Save detector").first, tmp_path)
    tab.drop(tmp_path / "lacking.csv", tab.main)
    expect(tab.main.locator(".rs-error")).to_contain_text("no column 'depth'")
    tab.settle()
    tab.drop(tmp_path / "new.csv", tab.main)
    expect(tab.main).to_contain_text("of the 200 questions")
    tab.settle()
    routed = tab.download(tab.main.get_by_role("button", name="Download routed questions").first, tmp_path)
    saved, rows = load_detector(detector), pd.read_csv(routed)
    assert saved.training.fraction == pytest.approx(0.3, abs=0.001)
    assert rows["use_teacher"].tolist() == (rows["learned"] >= saved.threshold).tolist()

    assert CliRunner().invoke(main, ["apply", str(detector), "new.csv", "-o", "again.csv"]).exit_code == 0
    assert (tmp_path / "again.csv").read_bytes() == routed.read_bytes()
