"""Several conditions on the page, in the report and from the command line."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest

from rarscope.core import compare, simulate
from rarscope.core.reading import Upload
from rarscope.core.text.conditions import all_cautions
from rarscope.dashboard.cli import main
from rarscope.dashboard.content.conditions import conditions_section
from rarscope.dashboard.state import pipeline, startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs
from rarscope.dashboard.state.session import Session
from tests.core.conditions_builders import drawn_grades, long_frame
from tests.dashboard.controls import control, prefer

APP = Path(startup.__file__).parents[1] / "app.py"
GRADES = drawn_grades(60)
FRAME = long_frame(GRADES, depth=["a", "b"] * 30)


def upload(frame):
    return Upload("file.csv", frame.to_csv(index=False).encode())


def start_on(frame, **second_files):
    inputs = Inputs(upload(frame), **second_files)
    return startup.Start(inputs, Choices(), pipeline.load(inputs, Choices()))


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def file(tmp_path):
    FRAME.to_csv(tmp_path / "file.csv", index=False)
    return tmp_path / "file.csv"


@pytest.fixture
def page_on(monkeypatch):
    def page_on(frame, **second_files):
        monkeypatch.setattr(startup, "given", start_on(frame, **second_files))
        app = AppTest.from_file(APP, default_timeout=120)
        app.session_state["tables"] = True
        return app.switch_page("views/conditions.py").run()

    return page_on


def test_the_command_prints_what_python_gives(file):
    assert json.loads(run("compare", file, "--json", "--baseline", "hint").stdout) == compare(file).to_dict("hint")
    printed = "".join(run("compare", file).stdout.split())
    assert all(verdict.replace(" ", "") in printed for verdict in compare(file).to_dict()["verdicts"].values())


@pytest.mark.parametrize("command", [["compare"], ["analyze", "--pair", "bare", "hint"]])
def test_filtered_output_names_its_slice(file, command):
    assert run(*command, file, "--where", "depth=a").stdout.startswith("file.csv, where depth is a: ")
    assert json.loads(run(*command, file, "--where", "depth=a", "--json").stdout)["settings"]["where"] == {
        "depth": ["a"]
    }


def test_the_command_offers_only_flags_that_it_has(file):
    FRAME.rename(columns={"correct": "outcome_list"}).to_csv(file, index=False)
    offered = run("compare", file).stderr.splitlines()[-1].split()[1:]
    assert "3 conditions, 60 questions" in run(*offered).stdout
    FRAME[FRAME["condition"] != "steps"].to_csv(file, index=False)
    assert "needs three or more" in run("compare", file).stderr


def test_a_script_is_asked_for_its_pair_and_the_report_records_its_own(file, tmp_path):
    assert "--pair bare hint" in run("analyze", file).stderr
    FRAME.replace({"steps": "<b>steps</b>"}).to_csv(file, index=False)
    run("report", file, "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "<h2>Conditions</h2>" in report
    assert "--pair bare hint" in report
    assert "<b>steps" not in report


def test_simulate_writes_such_a_file(tmp_path):
    run("simulate", "-o", tmp_path / "four.csv", "--rows", 30, "--k", 2, "--conditions", 4)
    found = compare(tmp_path / "four.csv").to_dict()
    assert (len(found["conditions"]), found["best_per_question"]["n_heldout"], found["file"]["simulated"]) == (
        4,
        30,
        True,
    )
    assert "from 2 to 100" in run("simulate", "-o", tmp_path / "one.csv", "--conditions", 1).stderr


def test_another_pair_reads_no_file_and_keeps_the_comparison(monkeypatch):
    session = Session(start_on(FRAME), {})
    earlier = conditions_section(session.view.analysis, session.view.choices)
    monkeypatch.setattr(pipeline, "read_runs", None)
    session.change(pair=("steps", "bare"))
    session.settle()
    later = conditions_section(session.view.analysis, session.view.choices)
    assert session.view.table.original.delta == pytest.approx((GRADES[0] - GRADES[2]).mean(axis=1))
    assert "accuracy_of_hint" in session.view.analysis.detectors
    assert (later.results, later.baseline) == (earlier.results, "steps")


def test_a_filter_on_the_questions_applies_and_one_on_the_pair_is_named():
    table = start_on(FRAME).table
    by_depth = pipeline.conditions_for(table, Choices(where=("depth=a",)))
    by_gate = pipeline.conditions_for(table, Choices(gate=0.5))
    assert (by_depth.best_per_question.n, by_gate.best_per_question.n) == (30, 60)
    assert [[notice.code for notice in all_cautions(found)] for found in (by_depth, by_gate)] == [[], ["pair_only"]]


@pytest.mark.parametrize(
    "frame",
    [
        long_frame(GRADES[:, :1, :1]),
        FRAME.drop(index=[*range(30), *range(150, 180)]),
        simulate(rows=40, k=2, conditions=11),
    ],
    ids=["one question, one sample", "no question has them all", "many"],
)
def test_the_page_draws_whatever_there_is(page_on, frame):
    app = page_on(frame)
    prefer(app, "tables", "true")
    assert not app.run().exception
    assert app.title[0].value == "Which condition is best?"
    assert "Paired differences between conditions" in [heading.value for heading in app.subheader]


def test_one_pairs_fresh_samples_are_not_given_to_another(page_on):
    fresh = long_frame(drawn_grades(60, seed=1)[:2], ("student", "teacher"))
    app = page_on(FRAME, remeasured=upload(fresh))
    assert app.session_state["session"].view.table.heldout is not None
    table = control(app, "teacher").select("steps").run().session_state["session"].view.table
    assert (table.reading.pair, table.heldout) == (("bare", "steps"), None)
    swapped = control(app, "student").select("steps").run().session_state["session"].view.table
    assert swapped.reading.pair == ("steps", "bare")


def test_the_form_takes_more_columns_as_conditions(page_on):
    app = page_on(FRAME)
    wide = pd.DataFrame(dict(zip(("first", "second", "third"), GRADES.mean(axis=2), strict=True)))
    app.session_state["session"].open(Inputs(upload(wide)))
    app.run()
    next(box for box in app.multiselect if box.label == "More conditions").select("third").run()
    next(button for button in app.button if button.label == "Read the file this way").click().run()
    assert app.session_state["session"].view.table.conditions.names == ("first", "second", "third")
