"""Every page, on the files that leave the least to draw."""

import gc
import json
import re
import weakref
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from rarscope.core import simulate
from rarscope.core.reading import Upload
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, load
from tests.dashboard.controls import control, prefer

APP = Path(startup.__file__).parents[1] / "app.py"
PAGES = ("deltas", "payoff", "detectors", "winners_curse", "learn", "questions", "data")
SECTIONS = (
    ("deltas", "deltas_tab", ("True deltas", "Student against teacher", "By slice")),
    ("winners_curse", "curse_tab", ("Compare rules at this budget", "Plan a re-measurement")),
)


def simulated(**settings):
    return simulate(**{"rows": 400, "seed": 1, **settings}).to_csv(index=False)


FILES = {
    "one row": 'student_samples,teacher_samples,score\n"[0,1]","[1,1]",3\n',
    "a delta alone": "delta\n0.5\n0.25\n0\n-0.25\n",
    "all alike": "delta,score\n" + "0,1\n0,2\n" * 20,
    "graded rewards": "student_reward,teacher_reward,score\n"
    + "".join(f"{i / 47:.5f},{(i * i % 43) / 43.7:.5f},{i}e-20\n" for i in range(40)),
    "disjoint scores": "delta,a,b\n" + "".join(f"{i / 50},{i},\n{-i / 50},,{i}e15\n" for i in range(20)),
    "k of one, gated": simulated(k=1, remeasure="none"),
    "winners only": simulated(remeasure="winners"),
    "no effect": simulated(world="no-effect", remeasure="none"),
}
_ROWS = simulate(rows=200, seed=1, k=4, gate=1, remeasure="none")
OTHER_FILES = {
    "reversed": _ROWS[["delta_rar"]]
    .assign(delta_rar=_ROWS["delta_rar"].clip(0), backwards=-_ROWS["delta_rar"] + _ROWS["random_score"] / 2)
    .to_csv(index=False),
    "hard questions helped": simulated(rows=2000, k=4, world="hard-helped", remeasure="none"),
    "outcomes first": _ROWS[["student_reward", "teacher_reward"]].assign(topic=100 * ["a", "b"]).to_csv(index=False),
    "a sweep": _ROWS[["delta_rar"]]
    .assign(**{f"probe_{n}": _ROWS["probe_strong"] + n * _ROWS["random_score"] / 50 for n in range(22)})
    .assign(useless=_ROWS["random_score"])
    .to_csv(index=False),
}


@pytest.fixture
def app_on(monkeypatch):
    def app_on(file, **choices):
        if isinstance(file, Path):
            inputs = Inputs(Upload(file.name, file.read_bytes()))
        else:
            inputs = Inputs(Upload("file.csv", (FILES | OTHER_FILES)[file].encode()))
        monkeypatch.setattr(startup, "given", startup.Start(inputs, Choices(**choices), load(inputs, Choices())))
        return AppTest.from_file(APP, default_timeout=60).run()

    return app_on


def text_of(app, page):
    app.switch_page(f"views/{page}.py").run()
    assert not app.exception, app.exception[0].stack_trace
    return " ".join(element.proto.body for element in app.main.get("html"))


def leaderboard_of(app):
    text_of(app, "detectors")
    return json.loads(app.get_by_key("leaderboard").proto.json)


@pytest.mark.parametrize("name", FILES)
def test_every_page_and_the_report_draw(app_on, name):
    app = app_on(name)
    for page in PAGES:
        text = text_of(app, page)
        assert 'class="rs-answer"' in text
        assert not re.search(r"\b(nan|None|inf)\b", text.replace("None. Add", "")), text
        assert not re.search(r"\W--[a-z]|\('", text), "a page names no flag, and shows no Python tuple"
    for page, key, tabs in SECTIONS:
        text_of(app, page)
        for tab in tabs:
            prefer(app, key, tab)
            text_of(app, page)
            assert all(drawn.children for drawn in app.tabs if drawn.label == tab)
    for fold in ("measures", "pairs", "best"):
        prefer(app, fold, "true")
    assert "nan" not in text_of(app, "detectors")
    session = app.session_state["session"]
    for by in session.view.analysis.rule_names[1::2]:
        session.select(by, fraction=0.3 if by in session.view.analysis.detectors else None)
        for page in ("payoff", "winners_curse"):
            assert "rs-error" not in text_of(app, page)
            assert control(app, "by").value == by
    view = session.view
    assert view.table.digest in render_report(view.inputs, view.choices, view.analysis, view.selection)


def test_every_real_table_draws_on_every_page(app_on, real_data):
    paths = sorted((real_data / "tables").glob("*.csv"))
    assert len(paths) == 6
    for path in paths:
        app, rows = app_on(path), len(pd.read_csv(path))
        for page in PAGES:
            assert 'class="rs-answer"' in text_of(app, page)
            sidebar = re.sub(r"<[^>]*>", "", "".join(element.proto.body for element in app.sidebar.get("html")))
            assert f"{path.name}{rows:,} rows" in sidebar
            assert app.sidebar.get("file_uploader")


def test_nothing_selected_says_what_to_do(app_on):
    app = app_on("winners only", by="delta", threshold=1.5)
    for page in ("payoff", "winners_curse", "questions"):
        assert "Loosen the threshold" in text_of(app, page)


def test_with_no_effect_the_pages_say_so(app_on):
    app = app_on("no effect")
    assert "No sign that any question is affected" in text_of(app, "deltas")
    assert "No detector beats random" in text_of(app, "detectors")
    assert "pure luck" in text_of(app, "winners_curse")


def test_at_k_of_one_nothing_is_shown_that_needs_k(app_on):
    app = app_on("k of one, gated")
    for page, charts in (("deltas", 1), ("payoff", 1), ("detectors", 1), ("winners_curse", 0)):
        assert not re.search("Significant|not available|100 points|Split-half", text_of(app, page))
        assert len(app.get("plotly_chart")) == charts
    assert "with the teacher right and the student wrong" in text_of(app, "winners_curse")


def test_payoff_opens_on_the_best_detector_in_its_better_direction_and_keeps_that_direction(app_on):
    app = app_on("reversed")
    assert re.search(r"only where backwards ≤ \S+ saves [\d.]+% of the calls", text_of(app, "payoff"))
    assert "with delta ≥" in text_of(app, "winners_curse")
    text_of(app, "payoff")
    control(app, "way").select("fraction")
    assert "backwards ≤" in text_of(app, "payoff")
    assert app.session_state["session"].query["lower"] == ["backwards"]


def test_one_answer_declares_every_score_and_is_asked_only_where_it_matters(app_on):
    app = app_on("reversed")
    text_of(app, "detectors")
    assert "origins" not in app.session_state["widgets"]
    app = app_on("hard questions helped")
    assert "depends on how it was computed" in leaderboard_of(app)["html"]
    control(app, "origins").set_value("independent")
    assert "depends on how it was computed" not in leaderboard_of(app)["html"]
    assert {"difficulty=independent", "probe_weak=independent"} <= set(app.session_state["session"].query["origin"])


def test_a_filter_is_named_in_every_headline(app_on):
    app = app_on("winners only", where=("depth=D5",))
    for page in PAGES:
        assert re.search(r'rs-filter">Only the \d+ questions where depth is D5<', text_of(app, page))


def test_held_out_samples_of_winners_alone_carry_a_warning(app_on):
    assert "say nothing of the rest" in text_of(app_on("winners only", samples="heldout"), "detectors")
    assert "re-measure the rest" in text_of(app_on("winners only", by="delta", threshold=0.0), "winners_curse")


def test_filtering_on_an_outcome_is_called_a_selection(app_on):
    assert "is itself a selection" in text_of(app_on("k of one, gated", where=("teacher_reward=1",)), "payoff")


def test_the_question_lists_and_the_search(app_on):
    app = app_on("winners only")
    text_of(app, "questions")
    for shown, sign in (("Biggest wins", 1), ("Most harmed", -1)):
        app.segmented_control(key="list").set_value(shown).run()
        gains = sign * app.dataframe[0].value["posterior_delta"]
        assert gains.is_monotonic_decreasing
        assert gains.min() > 0
    app.segmented_control(key="list").set_value("Worst misses").run()
    assert len(app.dataframe[0].value) == 100
    app.text_input(key="search").set_value("The OTTER").run()
    assert 0 < len(app.dataframe[0].value) < 100
    assert app.dataframe[0].value["question"].str.contains("the otter").all()


def test_a_file_that_pages_have_shown_is_freed_without_the_garbage_collector(app_on):
    # Unlike a real server, AppTest never lets go of the function behind the Export button.
    pages = [page for page in PAGES if page != "questions"]
    app = app_on("all alike")
    session = app.session_state["session"]
    gc.disable()
    try:
        session.open(Inputs(Upload("second.csv", FILES["winners only"].encode())))
        for page in pages:
            text_of(app, page)
        shown = weakref.ref(session.view.table)
        session.open(Inputs(Upload("third.csv", FILES["no effect"].encode())))
        for page in pages:
            text_of(app, page)
        assert shown() is None
    finally:
        gc.enable()


def test_the_plan_opens_on_a_margin_that_can_be_reached_and_keeps_a_typed_one(app_on):
    app = app_on("winners only")
    text_of(app, "winners_curse")
    prefer(app, "curse_tab", "Plan a re-measurement")
    assert "fresh samples a side" in text_of(app, "winners_curse")
    control(app, "margin").set_value(2.0)
    assert "No number of samples reaches ±2.00" in text_of(app, "winners_curse")


def test_a_file_without_ids_says_so_before_the_export(app_on):
    assert "no ids" in text_of(app_on("a delta alone"), "questions")
    assert "no ids" not in text_of(app_on("winners only"), "questions")


def test_a_refusal_is_shown_once_by_its_widget_or_else_floats(app_on):
    app = app_on("winners only", by="delta", fraction=0.2)
    text_of(app, "payoff")
    control(app, "amount-fraction").set_value(0.0)
    assert text_of(app, "payoff").count("The fraction is 0") == 1
    app.session_state["session"].cause = None
    assert text_of(app, "payoff").count("The fraction is 0") == 1
    assert "The fraction is 0" not in text_of(app, "deltas")


def test_what_a_second_file_left_out_is_said_beside_it(app_on):
    app = app_on("no effect")
    fresh = simulate(rows=403, seed=2, gate=1, remeasure="none")[["id", "student_samples", "teacher_samples"]]
    assert "left out" not in text_of(app, "winners_curse")
    app.session_state["session"].attach(remeasured=Upload("fresh.csv", fresh.to_csv(index=False).encode()))
    assert "3 ids of fresh.csv" in text_of(app, "winners_curse").partition("Fresh samples: fresh.csv")[2]


def test_by_slice_opens_on_a_column_that_it_does_not_warn_against(app_on):
    app = app_on("outcomes first")
    prefer(app, "deltas_tab", "By slice")
    assert "is itself a selection" not in text_of(app, "deltas")
    assert (control(app, "slice").options[0], control(app, "slice").value) == (
        "student_reward",
        "topic",
    )


def test_of_many_detectors_the_page_shows_the_leaders_and_finds_the_rest(app_on):
    app = app_on("a sweep")
    assert "20 of 23 detectors are shown" in text_of(app, "detectors")
    assert "useless" not in leaderboard_of(app)["names"]
    control(app, "detector_search").set_value(" USE ")
    assert leaderboard_of(app)["names"] == ["useless"]
