import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.study.transfer import World
from rarscope.core import analyze
from rarscope.dashboard.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    World([400] * 2, shift=-1).draw(np.random.default_rng(0)).to_csv("sets.csv", index=False)


def run(command, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return " ".join(result.output.split())


def test_the_terminal_the_json_and_the_report_agree_with_python():
    found, flags = (
        analyze("sets.csv").transfer("dataset", "probe", 0.25),
        "--across dataset --by probe --threshold 0.25",
    )
    assert json.loads(run(f"transfer sets.csv {flags} --json")) == found.to_dict()
    assert found.verdict in run(f"transfer sets.csv {flags}")
    run(f"report sets.csv {flags} -o report.html")
    assert [
        part for part in ("Choose here", "Gain by slice", "AUC by slice") if part not in Path("report.html").read_text()
    ] == []


def test_a_missing_column_or_a_rule_on_the_outcome_is_explained():
    assert run("transfer sets.csv", 1).endswith("with --across: dataset.")
    assert "Name a detector" in run("transfer sets.csv --across dataset --by delta --threshold 0.2", 1)


def test_a_slice_called_pooled_keeps_its_own_figures():
    frame = pd.read_csv("sets.csv")
    first = frame["dataset"][0]
    frame.replace({"dataset": {first: "Pooled"}}).to_csv("renamed.csv", index=False)
    probe = analyze("sets.csv").transfer("dataset").table.detectors["probe"]
    shown = run("transfer renamed.csv --across dataset").replace("−", "-")
    for gain in (probe.qini(first), probe.pooled.qini):
        assert f"({100 * gain.low:+.2f} to {100 * gain.high:+.2f})" in shown


def test_a_threshold_on_noise_is_not_praised():
    pd.read_csv("sets.csv").assign(noise=np.random.default_rng(1).random(800)).to_csv("noise.csv", index=False)
    assert "Transfer noise is not shown to beat random" in run("transfer noise.csv --across dataset --by noise")


def test_an_amount_without_a_detector_takes_the_best_as_python_does():
    found = json.loads(run("transfer sets.csv --across dataset --fraction 0.3 --json"))
    assert found == analyze("sets.csv").transfer("dataset", fraction=0.3).to_dict()
    assert found["rule"] == {"by": "probe", "lower": False, "fraction": 0.3}
    assert "Say which detector" in run("transfer sets.csv --across dataset --threshold 0.3", 1)
    assert "Say what to select by" in run("analyze sets.csv --fraction 0.3", 1)
