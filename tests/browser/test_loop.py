"""Select, export, re-measure and report, with the same numbers at every stop."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from rarscope.core import simulate
from rarscope.core.text.wording import points
from rarscope.dashboard.cli import main


def fresh_samples(export, k=16):
    rng = np.random.default_rng(1)
    student = export["true_student_rate"].to_numpy()
    rates = {"student_samples": student, "teacher_samples": student + export["true_delta"].to_numpy()}
    grades = {side: (rng.random((len(export), k)) < rate[:, None]).astype(int) for side, rate in rates.items()}
    heldout = (grades["teacher_samples"] - grades["student_samples"]).mean()
    return pd.DataFrame({"id": export["id"], **{side: found.tolist() for side, found in grades.items()}}), heldout


def test_the_whole_loop(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(rows=3000, seed=7, remeasure="none").to_csv("first.csv", index=False)
    tab.open(tmp_path / "first.csv")
    tab.visit("Winner's curse")
    tab.type("Keep at or above (points)", "30")
    tab.main.get_by_role("tab", name="Compare rules").click()
    expect(tab.main.locator(".rs-table")).to_contain_text("posterior")
    tab.main.get_by_role("tab", name="Plan a re-measurement").click()
    expect(tab.main).to_contain_text("generations")

    tab.visit("Questions")
    export = pd.read_csv(tab.download(tab.main.get_by_role("button", name="Export"), tmp_path))
    first = pd.read_csv("first.csv")
    assert export["id"].tolist() == first.loc[first["delta_rar"] >= 0.3, "id"].tolist()
    later, heldout = fresh_samples(export)
    later.to_csv("later.csv", index=False)

    tab.visit("Winner's curse")
    tab.main.get_by_role("tab", name="Held-out samples").click()
    tab.settle()
    tab.drop(tmp_path / "later.csv", tab.main)
    expect(tab.answer).to_contain_text("On held-out samples")

    flags = ["--remeasured", "later.csv", "--by", "delta", "--threshold", "0.3", "--json"]
    printed = json.loads(CliRunner().invoke(main, ["analyze", "first.csv", *flags]).stdout)["selection"]
    assert printed["n"] == printed["n_remeasured"] == len(export)
    assert printed["measured"]["value"] == pytest.approx(export["delta_rar"].mean())
    assert printed["predicted"]["value"] == pytest.approx(export["posterior_delta"].mean())
    assert printed["heldout"]["value"] == pytest.approx(heldout)
    shown = {
        label: f"{points(printed[key]['value'])} pts"
        for label, key in [
            ("Measured", "measured"),
            ("Predicted", "predicted"),
            ("Held-out", "heldout"),
            ("Curse", "curse"),
        ]
    }
    shown["Rows kept"] = str(len(export))
    for label, text in shown.items():
        expect(tab.metric(label)).to_have_text(text)

    tab.settle()
    data = pd.read_csv(tab.download(tab.page.locator(".st-key-data-curse button").first, tmp_path))
    assert data.loc[data["series"] == "Selection"].iloc[0, 2] == pytest.approx(100 * export["delta_rar"].mean())
    tab.chart("curse").hover()
    assert tab.download(tab.chart("curse").locator(".modebar-btn").first, tmp_path).read_text().startswith("<svg")

    report = tab.download(tab.sidebar.get_by_role("button", name="Download report"), tmp_path)
    page = tab.page
    page.goto(report.as_uri())
    section = page.locator("section").filter(has=page.get_by_role("heading", name="Winner's curse"))
    for label, text in shown.items():
        expect(tab.metric(label)).to_have_text(text)
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator("figure").count())
    assert tab.download(section.locator(".svg").first, tmp_path).read_text().startswith("<svg")

    command = page.locator("#record tr").last.locator("td").inner_text()
    assert CliRunner().invoke(main, shlex.split(command)[1:]).exit_code == 0
    assert (tmp_path / "report.html").read_bytes() == report.read_bytes()
