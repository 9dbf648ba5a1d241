from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from rarscope.core.reading import Upload
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load
from tests.core.learn.helpers import questions
from tests.dashboard.controls import control


@pytest.fixture
def page_on(monkeypatch):
    def page_on(frame):
        inputs = Inputs(Upload("file.csv", frame.to_csv(index=False).encode()))
        monkeypatch.setattr(startup, "given", startup.Start(inputs, Choices(), load(inputs, Choices())))
        app = AppTest.from_file(Path(startup.__file__).parents[1] / "app.py", default_timeout=60).run()
        return app.switch_page("views/learn.py").run()

    return page_on


def learn_button(app):
    return next(button for button in app.main.button if button.label == "Learn")


def learn(app):
    learn_button(app).click().run()
    if "training" in app.session_state:
        assert app.session_state["training"].wait(60)
    assert not app.run().exception
    return " ".join(element.proto.body for element in app.main.get("html"))


def test_a_score_must_be_declared_and_noise_shows_no_words(page_on):
    app = page_on(questions(300, world="no-effect").assign(probe=range(300)))
    control(app, "learn_from").set_value(["question", "probe"]).run()
    assert learn_button(app).disabled
    app.main.checkbox[0].check().run()
    shown = learn(app)
    assert "Nothing was found" in shown
    assert "Raised by" not in shown
    assert app.session_state["session"].view.choices.origin == ("probe=independent",)


def test_too_few_rows_is_a_message_beside_the_button(page_on):
    assert "learning needs 50 or more" in learn(page_on(questions(30)))


def test_a_plain_threshold_can_be_saved_with_its_cautions(page_on):
    app = page_on(questions(300, k=1, gate=1))
    control(app, "route_by").set_value("headroom").run()
    assert "Save detector" in [button.label for button in app.main.button]
    assert "by the luck of their samples" in " ".join(element.proto.body for element in app.main.get("html"))


def test_the_detector_just_learned_is_the_one_to_save_and_takes_a_target(page_on):
    app = page_on(questions(600, gate=1).assign(teacher_reward=lambda f: f["teacher_reward"].clip(0.5)))
    app.session_state["session"].select("question_length", fraction=0.2)
    control(app.run(), "route_by").set_value("question_length").run()
    assert "learned ≥" in learn(app)
    control(app, "route-way").set_value("recover").run()
    control(app, "route-recover").set_value(60.0).run()
    choices = app.session_state["session"].view.choices
    assert (choices.by, choices.amount) == ("learned", {"recover": 0.6})
