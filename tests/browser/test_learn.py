"""From a file with no detector to routed new questions."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from benchmarks.study.vectors import INFORMATIVE, draw
from rarscope.core import load_detector
from rarscope.dashboard.cli import main
from tests.core.learn.helpers import questions


def zone(tab, label):
    return tab.main.get_by_test_id("stFileUploader").filter(has_text=label)


def test_learn_save_and_route(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    markup = "<b>deep</b> *x*"
    old, new = (questions(rows, seed).replace({"depth": {"D5": markup}}) for rows, seed in ((2000, 1), (200, 2)))
    old.to_csv("old.csv", index=False)
    new = new[["id", "depth", "question"]].assign(question="- " + new["question"]).rename(columns={"depth": "steps"})
    new.to_csv("new.csv", index=False)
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
    tab.drop(tmp_path / "new.csv", zone(tab, "Drop new questions here"))
    expect(tab.main.locator(".rs-error")).to_contain_text("no column 'depth'")
    tab.settle()
    tab.choose("Read", "steps")
    expect(tab.main).to_contain_text("of the 200 questions")
    tab.settle()
    tab.main.get_by_text("JSON Lines", exact=True).click()
    tab.settle()
    routed = tab.download(tab.main.get_by_role("button", name="Download routed questions").first, tmp_path)
    saved, rows = load_detector(detector), pd.read_json(routed, lines=True)
    assert rows["question"].tolist() == new["question"].tolist()
    assert saved.training.fraction == pytest.approx(0.3, abs=0.001)
    assert rows["use_teacher"].tolist() == (rows["learned"] >= saved.threshold).tolist()

    again = ["apply", str(detector), "new.csv", "--column", "depth=steps", "-o", "again.jsonl"]
    assert CliRunner().invoke(main, again).exit_code == 0
    assert (tmp_path / "again.jsonl").read_bytes() == routed.read_bytes()

    tab.drop(tmp_path / "new.csv", zone(tab, "Or use a saved detector"))
    expect(tab.main.locator(".rs-error")).to_contain_text("not a saved detector")
    tab.type("Sent to the teacher (%)", "40")
    expect(tab.main.locator(".rs-error")).to_have_count(0)


def test_learn_from_hidden_states(tab, tmp_path):
    frame, states = draw(np.random.default_rng(0), 400, 8, 2)
    frame.drop(columns="true_delta").assign(k=8).to_csv(tmp_path / "old.csv", index=False)
    np.savez(tmp_path / "states.npz", id=np.array(frame["id"], dtype=str), hidden=states)
    tab.open(tmp_path / "old.csv")
    tab.visit("Learn")
    tab.main.get_by_text("Add embeddings or hidden states").click()
    tab.drop(tmp_path / "states.npz", zone(tab, "Vectors, joined by id"))
    tab.main.get_by_text("without the graded answers").click()
    tab.settle()
    tab.main.get_by_role("button", name="Learn", exact=True).click()
    expect(tab.answer).to_contain_text("learned from hidden beats random")
    expect(tab.main).to_contain_text(f"The learned detector reads layer {INFORMATIVE}")
    tab.settle()
    gains = tab.chart("layers").evaluate("chart => Array.from(chart._fullData[1].y)")
    assert (len(gains), np.argmax(gains)) == (32, INFORMATIVE)
    saved = load_detector(tab.download(tab.main.get_by_role("button", name="Save detector").first, tmp_path))
    assert (saved.score.vectors[0].layer, saved.training.origin) == (INFORMATIVE, "independent")
