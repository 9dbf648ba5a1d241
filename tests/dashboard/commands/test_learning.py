import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.study.vectors import draw
from rarscope.dashboard.cli import main
from tests.core.learn.helpers import learned_from_text, questions


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    questions().to_csv("old.csv", index=False)
    questions(200, seed=2)[["id", "question"]].to_csv("new.csv", index=False)


def run(command, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def test_learn_then_apply():
    printed = " ".join(run("learn old.csv --use question --fraction 0.3 -o d.json").stdout.split())
    assert "A detector learned from question beats random" in printed
    assert "unless" in printed
    assert "accuracy goes from" in printed
    assert printed.endswith("new questions need question.")
    saved = json.loads(Path("d.json").read_text())
    assert saved["threshold"] == learned_from_text().select("learned", fraction=0.3).threshold
    result = run("apply d.json new.csv -o routed.csv")
    routed = pd.read_csv("routed.csv")
    assert routed["use_teacher"].tolist() == (routed["learned"] >= saved["threshold"]).tolist()
    assert f"Use the teacher on {routed['use_teacher'].sum()} of the 200 questions" in result.stdout
    assert "student reward of 0.75 or less" in result.stderr
    assert "would overwrite the input" in run("apply d.json new.csv -o new.csv", 1).stderr


def test_a_plain_threshold_is_saved_without_learning():
    printed = run("learn old.csv --by question_length --threshold 105 -o d.json").stdout
    assert printed.startswith("question_length does not reliably beat random")
    run("apply d.json new.csv -o routed.jsonl")
    routed = pd.read_json("routed.jsonl", lines=True)
    assert routed["use_teacher"].tolist() == (routed["question"].str.len() >= 105).tolist()


def test_learned_joins_the_json_and_the_report():
    found = json.loads(run("analyze old.csv --use question --detector headroom --json").stdout)
    assert list(found["detectors"]) == ["headroom", "learned"]
    expected = learned_from_text().detector("learned").corrected.qini
    assert found["detectors"]["learned"]["corrected_qini"]["low"] == pytest.approx(expected.low)
    assert [each["name"] for each in found["learned"]["inputs"]] == ["question"]
    run("report old.csv --use question --by learned --fraction 0.2 -o report.html")
    report = Path("report.html").read_text()
    assert "What it relies on" in report
    assert "--learn --use=question" in report


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn old.csv --use teacher_reward -o d.json", "belongs to the outcome"),
        ("learn old.csv --by delta --threshold 0.2 -o d.json", "New questions have no delta"),
        ("learn old.csv --by question_length --use question -o d.json", "saves that score as it is"),
        ("learn old.csv --by question_length -o d.json", "--fraction, --rows, --recover and --spend"),
        ("learn old.csv --use depth --lower learned -o d.json", "lower is not better"),
        ("apply old.csv new.csv -o routed.csv", "old.csv is not a saved detector"),
    ],
)
def test_refusals_write_nothing(command, message):
    assert message in run(command, 1).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "old.csv"]


def test_vectors_are_learned_from_by_default_and_asked_about_once():
    frame, states = draw(np.random.default_rng(0), 200, 8, 3)
    frame.drop(columns="true_delta").assign(k=8).to_csv("plain.csv", index=False)
    frame[["id"]].to_csv("ids.csv", index=False)
    np.savez("states.npz", id=np.array(frame["id"], dtype=str), hidden=states[:, 15:19])
    assert "--origin learned=independent" in run("learn plain.csv --vectors states.npz -o d.json").stderr
    for name in ("hidden", "learned"):
        declared = run(f"learn plain.csv --vectors states.npz --origin {name}=independent -o d.json")
        assert json.loads(Path("d.json").read_text())["training"]["origin"] == "independent"
    assert ("reads layer 2" in " ".join(declared.stdout.split()), "graded answers" in declared.stderr) == (True, False)
    assert "of the 200 questions" in run("apply d.json ids.csv --vectors states.npz -o routed.csv").stdout


@pytest.mark.parametrize("command", ["learn -o d.json", "select -o kept.csv", "analyze", "analyze --json"])
def test_keeping_the_wrong_end_of_a_score_is_said_unless_it_was_asked_for(command):
    sure = np.arange(200) / 200
    pd.DataFrame({"student_reward": 1 * (sure > 0.5), "teacher_reward": 1, "sure": sure}).to_csv("a.csv", index=False)

    def printed(flags):
        return " ".join(run(f"{command} a.csv --by sure {flags}").stdout.split())

    said = printed("--fraction 0.3")
    assert "its low scores gain more: set it to lower is better (--lower sure)." in said
    assert "sure ≥ 0.7" in said.replace("\\u2265", "≥")
    assert "does not reliably beat random" not in said
    for flags in ("--fraction 0.3 --higher sure", "--fraction 0.3 --lower sure", "--recover 0.5"):
        assert "low scores gain more" not in printed(flags)
