"""The Budget page, `rarscope budget`, and the loop around `rarscope next`."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest

from rarscope.core.reading import Upload
from rarscope.dashboard.cli import main
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load
from tests.core.builders import no_effect, simulated
from tests.core.staged_runs import GENERATIONS, KEEP, staged_frame, staged_run
from tests.dashboard.controls import control


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(rows=600, remeasure="none").to_csv("pilot.csv", index=False)


def run(command, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return " ".join(result.output.split())


def test_budget_prints_the_same_plan_as_text_and_as_json():
    found = json.loads(run("budget pilot.csv --keep 500 --questions 5000 --json"))
    printed = run("budget pilot.csv --keep 500 --questions 5000")
    assert {each["design"] for each in found["designs"]} == {"flat", "staged"}
    assert found["own"]["generations"] > 2 * found["staged"]["generations"]
    assert all(part in printed for part in ("(simulated)", found["verdict"], found["command"]))
    assert "Cannot keep 600 of 600" in run("budget pilot.csv --keep 600", 1)


def test_budget_offers_no_plan_for_noise():
    no_effect().to_csv("noise.csv", index=False)
    printed = run("budget noise.csv --keep 100")
    assert "no budget will help" in printed
    assert "annotate" not in printed


def test_next_names_the_rows_as_written_and_ends_with_an_empty_list():
    command, wanted = f"next run.jsonl --keep {KEEP} --generations {GENERATIONS} -o todo.csv", staged_run()[2][2]
    (frame := staged_frame(rounds=2)).to_json("run.jsonl", orient="records", lines=True)
    assert f"{2 * wanted.sum():,} samples" in run(command)
    todo = pd.read_csv("todo.csv", dtype={"id": str})
    assert todo.to_dict("list") == {"id": frame["id"][wanted > 0].tolist(), "k": wanted[wanted > 0].tolist()}
    staged_frame().to_json("run.jsonl", orient="records", lines=True)
    assert "The sampling is over" in run(command)
    assert Path("todo.csv").read_text(encoding="utf-8-sig").splitlines() == ["id,k"]
    assert "posteriors and their predictions use every round" in run("analyze run.jsonl")
    run(command.replace("todo.csv", "run.jsonl"), 1)


def test_the_page_follows_its_controls_and_explains_a_refusal(monkeypatch):
    inputs = Inputs(Upload("pilot.csv", Path("pilot.csv").read_bytes()))
    monkeypatch.setattr(startup, "given", startup.Start(inputs, Choices(), load(inputs, Choices())))
    app = AppTest.from_file(Path(startup.__file__).parents[1] / "app.py", default_timeout=60).run()

    def text():
        app.switch_page("views/budget.py").run()
        assert not app.exception, app.exception[0].stack_trace
        return " ".join(element.proto.body for element in app.main.get("html"))

    assert "the best 60 of 600 questions" in text()
    control(app, "generations").set_value(100)
    assert "100 generations are too few" in text()
    control(app, "generations").set_value(20_000)
    assert "With 20,000 generations" in text()
    assert app.code[0].value.endswith("--keep 60 --generations 20000")
