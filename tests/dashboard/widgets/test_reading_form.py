"""The form that every unclear file reaches."""

from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from rarscope.core.reading import Upload
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.link import Link
from rarscope.dashboard.state.pipeline import Inputs, load
from rarscope.dashboard.state.session import Request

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

    @property
    def text(self):
        return " ".join(element.proto.body for element in self.app.main.get("html"))

    def submit(self, label="Read the file this way"):
        self.field("button", label).click().run()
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
    assert "student 25.0% → teacher 75.0%" in page.text.replace("a.csv", "student").replace("b.csv", "teacher")
    page.submit("Yes")
    assert page.mean == 0.5


def test_a_plain_reading_is_one_line_that_survives_a_change_in_the_sidebar(page):
    page.drop("id,acc_base,acc_rephrased\na,0,1\nb,1,1\n")
    page.session.change(cost=0.02)
    page.app.run()
    assert "acc_base 50.0% → acc_rephrased 100.0%, on 2 questions. Right?" in page.text
    page.submit("Yes")
    assert page.mean == 0.5


def test_a_file_dropped_while_a_run_is_awaited_completes_the_pair_unless_it_is_whole(page):
    for second, mean in (("id,accuracy\na,0.75\n", 0.5), ("id,delta\na,0.125\n", 0.125)):
        page.drop("id,accuracy\na,0.25\n")
        page.drop(second)
        assert page.mean == mean


@pytest.mark.parametrize(
    ("texts", "pair"),
    [
        (["id,student_reward,teacher_reward\na,0,1\n"], ()),
        (["id,student_reward,teacher_reward\na,0,1\n"], ("bare", "hint")),
        (["id,delta\na,1\n"], ()),
        (["id,x,y\na,0,1\n"], ("x", "y")),
        (["id,side,correct\na,student,0\na,teacher,1\n"], ()),
        (["id,correct\na,0\n", "id,correct\na,1\n"], ("bare", "hint")),
    ],
)
def test_every_shape_can_be_swapped_and_swapped_back(page, texts, pair):
    inputs = Inputs(*(Upload(f"{place}.csv", text.encode()) for place, text in enumerate(texts)))
    page.session.request = Request(inputs, Choices(pair=pair))
    page.app.run()
    page.submit("Swap")
    assert page.mean == -1
    if len(texts) == 2:
        assert page.session.view.table.reading.pair == ("hint", "bare")
    page.submit("Swap")
    assert page.mean == 1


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
    assert (page.mean, page.session.view.table.original.counts) == (0.625, None)
    page.choose("Scores, not counts", False, "checkbox")
    page.submit()
    assert (page.mean, page.session.view.table.k_inferred) == (0.625, True)
    assert Link.from_query(page.session.query).choices == page.session.view.choices


def test_repeated_questions_and_a_score_beside_deltas_are_answered_in_the_form(page):
    page.drop("id,model,student_score,delta\nq,x,0.9,0.5\nq,y,0.2,-0.25\n")
    assert [page.field("selectbox", label).value for label in ("Delta", "Student's grade")] == ["delta", None]
    page.submit()
    assert (page.mean, page.session.view.choices.where) == (0.5, ("model=x",))
    page.app.main.multiselect[0].set_value(["y"]).run()
    page.submit()
    assert page.mean == -0.25
