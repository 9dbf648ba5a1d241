import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from rarscope.core import read_table, simulate
from rarscope.dashboard.cli import main

ESTIMATE = {"value", "se", "low", "high"}


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def as_json(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    result = run("analyze", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=refuse)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "card.csv"
    simulate(rows=1500, seed=3).to_csv(path, index=False)
    return path


def test_json_has_the_promised_keys(card):
    found = as_json(card, "--by", "delta", "--threshold", 0.25)
    assert set(found["rows"]) == {"total", "labelled", "skipped", "remeasured"}
    delta, detector, selection = found["delta"], found["detectors"]["headroom"], found["selection"]
    assert {"helped", "tied", "hurt", "fisher_significant", "bonferroni_significant", "bh_significant"} <= set(delta)
    assert set(delta["noise_only"]) == {"mean", "helped", "fisher_significant", "p_value"}
    assert isinstance(detector["oracle_share"], float)
    assert detector["shares_noise"] is True
    assert {"a", "b", "n", "qini_difference", "p_adjusted"} <= set(found["comparisons"][0])
    assert {"by", "threshold", "n", "n_remeasured"} <= set(selection)
    estimates = [delta["mean"], delta["corrected_mean"]]
    estimates += [detector[key] for key in ("autoc", "qini", "auc", "corrected_qini")]
    estimates += [selection[key] for key in ("payoff", "measured", "split_half", "predicted", "heldout", "curse")]
    for estimate in estimates:
        assert set(estimate) == ESTIMATE
        assert estimate["low"] < estimate["value"] < estimate["high"]
    assert all(set(warning) == {"code", "message"} for warning in found["warnings"])
    assert as_json(card)["selection"] is None
    assert as_json(card, "--as-measured") == as_json(card)


def test_flags_reach_the_figures(card):
    frame = pd.read_csv(card)
    rows = frame[(frame["student_reward"] <= 0.5) & frame["depth"].isin(["D4", "D5"])]
    kept = rows[rows["difficulty"] <= 1]
    found = as_json(
        *(card, "--gate", 0.5, "--where", "depth=D4", "--where", "depth=D5", "--detector", "probe_weak"),
        *("--lower", "difficulty", "--by", "difficulty", "--threshold", 1, "--cost", 0.01, "--cluster", "theory_id"),
    )
    assert list(found["detectors"]) == ["probe_weak", "difficulty"]
    assert found["rows"]["labelled"] == len(rows)
    assert found["selection"]["n"] == len(kept)
    assert found["selection"]["payoff"]["value"] == pytest.approx((kept["delta_rar"] - 0.01).sum() / len(rows))
    assert found["settings"]["cluster"] == "theory_id"


def test_a_delta_and_a_score_are_enough(tmp_path):
    path = tmp_path / "x.csv"
    path.write_text("gain,score\n0.5,4\n0.25,3\n0,2\n-0.25,1\n")
    found = as_json(path, "--column", "delta=gain", "--by", "score", "--fraction", 0.5)
    assert found["detectors"]["score"]["qini"]["value"] == 0.078125
    assert found["selection"]["payoff"]["value"] == 0.1875
    assert found["delta"]["fisher_significant"] is found["delta"]["noise_only"] is found["selection"]["heldout"] is None


def test_the_summary_reads_the_real_file(real_data):
    text = run("analyze", real_data / "tables" / "cruxeval_remeasured.csv", "--by", "delta", "--threshold", 0.4).stdout
    expected = "The 118 rows with delta ≥ 40 points measured +54.1 points. On held-out samples they deliver +30.3"
    assert f"These rows deliver less than they measured. {expected}" in " ".join(text.split())


@pytest.mark.parametrize(
    ("content", "flags", "named"),
    [
        ("", [], ["bad.csv", "empty"]),
        ("colour,shape\nred,round\n", [], ["bad.csv", "'colour', 'shape'"]),
        ("id,student_reward,teacher_reward\na,0,0\nb,0.5,1.5\n", [], ["bad.csv", "teacher_reward", "1.5", "row"]),
        ('student_samples,teacher_samples\n"[1,0]","[1,0]"\n"[1,x]","[1,0]"\n', [], ["student_samples", "[1,x]"]),
        ("student_reward,teacher_reward,skipped_reason\n1,,gate\n1,,gate\n", [], ["skipped"]),
        ("delta\n0.5\n0\n", ["--detector", "nope"], ["nope"]),
        ("delta\n0.5\n0\n", ["--by", "nope", "--threshold", "1"], ["nope", "delta"]),
        ("delta\n0.5\n0\n", ["--by", "delta"], ["threshold"]),
        ("delta\n0.5\n0\n", ["--threshold", "1"], ["--by"]),
        ("delta\n0.5\n0\n", ["--by", "delta", "--threshold", "nan"], ["nan"]),
        ("delta\n0.5\n0\n", ["--by", "fisher", "--threshold", "0.05"], ["fisher"]),
        ("delta\n0.5\n0\n", ["--cost", "5"], ["cost", "0.02"]),
        ("delta\n0.5\n0\n", ["--oracle-fraction", "10"], ["oracle fraction"]),
        ("delta\n0.5\n0\n", ["--samples", "heldout"], ["held-out", "k_original"]),
        ("delta\n0.5\n0\n", ["--where", "depth=3"], ["COLUMN=VALUE"]),
        ("delta\n0.5\n0\n", ["--column", "delta"], ["ROLE=NAME"]),
        ("student_samples,teacher_samples\n[0],[1]\n[1],[1]\n", ["--by", "posterior", "--threshold", "0"], ["k = 1"]),
    ],
)
def test_bad_input_is_one_message(tmp_path, content, flags, named):
    path = tmp_path / "bad.csv"
    path.write_text(content)
    result = run("analyze", path, *flags)
    assert result.exit_code == 1
    assert not result.stdout
    assert result.stderr.count("\n") == 1
    assert all(word in result.stderr for word in named), result.stderr


def test_nothing_selected_names_the_fix(card, tmp_path):
    found = as_json(card, "--by", "delta", "--threshold", 2)
    assert (found["selection"]["n"], found["selection"]["measured"]) == (0, None)
    assert "nothing_selected" in [warning["code"] for warning in found["warnings"]]
    result = run("select", card, "--by", "delta", "--threshold", 2, "-o", tmp_path / "none.csv")
    assert result.exit_code == 1
    assert "Loosen the threshold" in result.stderr
    assert not (tmp_path / "none.csv").exists()


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_an_export_holds_the_selection_and_opens_with_a_warning(card, tmp_path, suffix):
    out = tmp_path / f"picked{suffix}"
    assert run("select", card, "--by", "delta", "--threshold", 0.25, "-o", out).exit_code == 0
    original, again = pd.read_csv(card), read_table(out)
    assert again.frame["id"].tolist() == original.loc[original["delta_rar"] >= 0.25, "id"].tolist()
    assert list(again.frame.columns[: original.shape[1]]) == list(original.columns)
    before, after = (
        as_json(card, "--by", "delta", "--threshold", 0.25),
        as_json(out, "--by", "delta", "--threshold", 0.25),
    )
    assert again.frame["posterior_delta"].mean() == pytest.approx(before["selection"]["predicted"]["value"])
    assert after["selection"]["heldout"] == pytest.approx(before["selection"]["heldout"])
    assert after["selection"]["predicted"] is after["delta"]["noise_only"] is after["delta"]["corrected_mean"] is None
    assert "preselected" in [warning["code"] for warning in after["warnings"]]
    assert after["file"]["simulated"]


def test_a_stored_export_of_format_1_opens_whole():
    path = Path(__file__).with_name("fixtures") / "export_format_1.csv"
    table = read_table(path)
    assert list(table.frame.columns) == list(pd.read_csv(path).columns)
    assert table.frame["id"].tolist() == ["sim-32", "sim-76", "sim-87"]
    assert table.original.delta.tolist() == [0.625, 0.75, 0.625]
    assert table.heldout.delta.mean() == -0.125
    assert table.preselected.startswith("delta ≥ 0.5")


def test_an_export_remembers_its_roles_and_k(tmp_path):
    path, out = tmp_path / "odd.csv", tmp_path / "picked.csv"
    path.write_text("before,after\n0,1\n0.5,1\n0.125,0.25\n")
    roles = ["--column", "student_reward=before", "--column", "teacher_reward=after", "--k", 8]
    assert run("select", path, *roles, "--by", "delta", "--threshold", 0.5, "-o", out).exit_code == 0
    again = as_json(out)
    assert (again["delta"]["mean"]["value"], again["settings"]["k"]) == (0.75, {"min": 8, "max": 8})


@pytest.mark.parametrize("command", ["select", "report"])
def test_the_input_is_never_overwritten(card, command):
    before = card.read_bytes()
    assert run(command, card, "--by", "delta", "--threshold", 0.25, "-o", card).exit_code == 1
    assert card.read_bytes() == before


def test_simulate_is_seeded(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert run("simulate", "-o", tmp_path / f"{name}.csv", "--rows", 50, "--seed", seed).exit_code == 0
    a, b, c = ((tmp_path / f"{name}.csv").read_bytes() for name in "abc")
    assert a == b != c
    assert "rows is 0" in run("simulate", "-o", tmp_path / "d.csv", "--rows", 0).stderr


def test_analyze_loads_nothing_that_draws_or_samples(card):
    script = (
        "import sys; from rarscope.dashboard.cli import main;"
        f"main(['analyze', {str(card)!r}, '--json'], standalone_mode=False);"
        "sys.exit(str({'streamlit', 'plotly', 'rarscope.core.annotate'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "set()\n"
