import threading
from dataclasses import replace

import pytest

from rarscope.core import read_table
from rarscope.core.learn.learned import learn, learned_in
from rarscope.dashboard.state import learned, pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.link import Link
from rarscope.dashboard.state.training import Training
from tests.core.learn.helpers import questions

CHOICES = Choices(learn=True, use=("question",))


@pytest.fixture
def table():
    return read_table(questions(300))


def found(table, choices):
    return learned_in(pipeline.results_for(table, choices).labelled.table)


def test_what_a_thread_learned_serves_every_filter_but_not_another_cluster(table, monkeypatch):
    assert Training(table, CHOICES).wait(60)
    with monkeypatch.context() as patch:
        patch.setattr(learned, "learn", lambda *_: pytest.fail("trained again"))
        first = found(table, CHOICES)
        assert found(table, replace(CHOICES, where=("depth=D5",))) is first
    assert found(table, replace(CHOICES, cluster="theory_id")) is not first


def test_a_stopped_training_ends_and_keeps_nothing(table, monkeypatch):
    stopped = threading.Event()
    monkeypatch.setattr(learned, "learn", lambda *arguments: stopped.wait(60) and learn(*arguments))
    training = Training(table, CHOICES)
    assert not training.wait(0)
    training.stop()
    stopped.set()
    assert training.wait(60)
    assert (training.error, table in learned._kept) == (None, False)


def test_a_refusal_is_kept_for_the_page(table):
    training = Training(table, replace(CHOICES, use=("teacher_reward",)))
    assert training.wait(60)
    assert "outcome" in training.error


def test_a_link_holds_the_inputs_and_a_new_file_forgets_them():
    assert Link.from_query(CHOICES.to_query()).choices == CHOICES
    assert CHOICES.unread() == Choices()
