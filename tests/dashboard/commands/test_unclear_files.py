"""In a terminal, an unclear file gets its candidates and a command that works."""

import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from rarscope.dashboard.cli import main

CASES = Path(__file__).parents[2] / "core" / "reading" / "fixtures" / "cases"


def run(words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def follow(arguments):
    """Run `analyze`, then the command that it offers if it asks. Return its figures, and whether it asked."""
    result = run(["analyze", *shlex.split(arguments), "--json"])
    asked = result.exit_code != 0
    if asked:
        program, *words = shlex.split(next(line for line in result.stderr.splitlines() if line.startswith("  ")))
        assert program == "rarscope", result.stderr
        result = run(words)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout), asked


@pytest.mark.parametrize(
    ("arguments", "mean", "asks"),
    [
        ("shuffled-ids/plain.jsonl --teacher shuffled-ids/hinted.jsonl", 0, False),
        ("shaped-reward/step0.jsonl shaped-reward/step50.jsonl", 0, False),
        ("two-filters/plain.jsonl --teacher two-filters/hinted.jsonl", 0.325, True),
        ("two-filters --metric filter-2", 0.025, False),
        ("own-conditions/results.csv", 0.25, True),
        ("own-conditions/results.csv --pair direct tot", 0.25, True),
        ("keyed-json/plain.json --teacher keyed-json/think.json", 0.125, True),
        ("keyed-json", 0.125, True),
        ("many-files/by_topic", 0.25, False),
        ("'many-files/by_topic/*.csv' --where file=law.csv", 0.25, False),
        ("plus-minus-one/step0.jsonl --teacher plus-minus-one/step50.jsonl", 0.25, False),
    ],
)
def test_each_case(arguments, mean, asks, monkeypatch):
    monkeypatch.chdir(CASES)
    figures, asked = follow(arguments)
    assert (figures["delta"]["mean"]["value"], asked) == (pytest.approx(mean), asks)


LONG = "id,model,prompt_kind,side,correct\n" + "".join(
    f"q,{model},p,{side},{int(side == 'teacher' and model == 'x')}\n"
    for model in "xy"
    for side in ("student", "teacher")
)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("id,acc_base,acc_rephrased,grade\nq,0,1,3\n", ""),
        ("id,acc_base,acc_rephrased\nq,0,10\nr,0,10\n", ""),
        (LONG, ""),
        (LONG, "--where model=z"),
    ],
    ids=range(4),
)
def test_the_offered_command_works(text, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my file.csv").write_text(text)
    assert follow(f"'my file.csv' {flags}")[0]["delta"]["mean"]["value"] == 1


def test_the_reports_command_repeats_the_reading(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("id,mark\nq,1\nr,2\n")
    Path("b.csv").write_text("id,mark\nq,5\nr,4\n")
    flags = "a.csv b.csv --column=correct=mark --pair plain hinted --k=none --scale 1.0 5.0"
    assert run(["report", *flags.split(), "-o", "out.html"]).exit_code == 0
    assert follow(flags)[0]["reading"] == {
        "pair": ["plain", "hinted"],
        "runs": ["a.csv", "b.csv"],
        "graded": ["mark", "mark"],
        "scale": [1, 5],
    }
    report = Path("out.html").read_text()
    assert f"rarscope report {flags}" in report
    assert "Student: plain (a.csv). Teacher: hinted (b.csv). Graded by mark." in report


def test_verdicts_and_charts_use_the_users_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("direct,cot\n" + "0,1\n0,0\n" * 20)
    assert run(["report", "a.csv", "--pair", "direct", "cot", "-o", "out.html"]).exit_code == 0
    report = Path("out.html").read_text()
    assert all(words in report for words in ("On average cot helps", "sing cot on the", "Delta: cot minus direct"))


@pytest.mark.parametrize("pair", ["--pair base cot", "--pair=base cot"])
def test_an_offered_pair_replaces_the_one_that_was_typed(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("id,base_seed0,cot_seed0\nq,0,1\nr,1,1\ns,0,0\n")
    asked = run(["analyze", *pair.split(), "a.csv"]).stderr
    assert "  rarscope analyze a.csv --pair base_seed0 cot_seed0\n" in asked
