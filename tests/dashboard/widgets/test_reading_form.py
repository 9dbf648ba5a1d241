"""The form that every unclear file reaches."""

from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from rarscope.core.reading import Upload
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load

APP = Path(startup.__file__).parents[1] / "app.py"
CASES = Path(__file__).parents[2] / "core" / "reading" / "fixtures" / "cases"


class Page:
    def __init__(self):
        self.app = AppTest.from_file(APP, default_timeout=60).switch_page("views/data.py").run()
        self.session = self.app.session_state["session"]

    def drop(self, *files):
        uploads = tuple(
            Upload(f.name, f.read_bytes()) if isinstance(f, Path) else Upload("a.csv", f.encode()) for f in files
        )
        self.session.open(Inputs(uploads))
        self.app.run()

    def field(self, kind, label):
        return next(widget for widget in getattr(self.app.main, kind) if widget.label == label)

    def choose(self, label, value, kind="selectbox"):
        self.field(kind, label).set_value(value).run()

    def submit(self):
        self.field("button", "Read the file this way").click().run()
        assert not self.app.exception, self.app.exception[0].stack_trace

    @property
    def mean(self):
        assert (self.session.question, self.session.error) == (None, None)
        return np.nanmean(self.session.view.table.original.delta)


@pytest.fixture
def page(monkeypatch):
    inputs = Inputs(Upload("first.csv", b"delta\n-1\n"))
    monkeypatch.setattr(startup, "given", startup.Start(inputs, Choices(), load(inputs, Choices())))
    return Page()


def test_each_case_opens_on_its_preset(page):
    for case, mean in (("own-conditions", 0.25), ("two-filters", 0.325), ("keyed-json", 0.125)):
        page.drop(*sorted((CASES / case).iterdir()))
        page.submit()
        assert page.mean == pytest.approx(mean)
    page.choose("Student", "think.json")
    page.choose("Teacher", "plain.json")
    page.submit()
    assert page.mean == -0.125


def test_a_refused_choice_keeps_the_form_and_its_picks(page):
    page.drop("id,acc_base,acc_rephrased,grade,note\na,0,1,3,x\nb,1,1,5,y\n")
    assert page.field("selectbox", "Teacher's result").value == "acc_rephrased"
    page.choose("Teacher's result", "note")
    page.submit()
    assert "'x' is not a number" in page.session.question.refusal
    assert page.field("selectbox", "Teacher's result").value == "note"
    page.choose("Teacher's result", "acc_rephrased")
    page.submit()
    assert (page.mean, page.session.view.choices.pair) == (0.5, ("acc_base", "acc_rephrased"))


def test_one_run_asks_for_the_other(page):
    page.drop("id,accuracy\na,0.25\n")
    page.field("file_uploader", "The teacher's run").set_value([("b.csv", b"id,hit\na,0.75\n", "text/csv")]).run()
    assert page.field("selectbox", "Teacher's grade").value == "hit"
    page.submit()
    assert page.mean == 0.5


def test_a_filter_on_a_dividing_column_reads_the_file_again(page):
    rows = (
        f"q,{model},{side},{int(side == 'teacher' and model == 'x')}\n"
        for model in "xy"
        for side in ("student", "teacher")
    )
    page.drop("id,model,side,correct\n" + "".join(rows))
    page.submit()
    assert page.mean == 1
    page.app.main.multiselect[0].set_value(["y"]).run()
    page.submit()
    assert (page.mean, page.session.view.choices.where) == (0, ("model=y",))


def test_the_scale_and_k_of_an_open_file(page):
    page.drop("student_reward,teacher_reward\n1,5\n2,3\n")
    page.submit()
    assert (page.mean, page.session.view.table.k_inferred) == (0.625, True)
    page.choose("Scores, not counts", True, "checkbox")
    page.submit()
    assert (page.mean, page.session.view.table.original.counts) == (0.625, None)
    assert Choices.from_query(page.session.query) == page.session.view.choices


def test_repeated_questions_and_a_score_beside_deltas_are_answered_in_the_form(page):
    page.drop("id,model,student_score,delta\nq,x,0.9,0.5\nq,y,0.2,-0.25\n")
    page.submit()
    assert [page.field("selectbox", label).value for label in ("Delta", "Student's grade")] == ["delta", None]
    page.submit()
    assert (page.mean, page.session.view.choices.where) == (0.5, ("model=x",))
    page.app.main.multiselect[0].set_value(["y"]).run()
    page.submit()
    assert page.mean == -0.25
