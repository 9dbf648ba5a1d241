import numpy as np
import pytest

from rarscope.core import RarscopeError, analyze, read_table, simulate
from rarscope.core.learn.inputs import choose_inputs, offers, usual_inputs
from tests.core.learn.helpers import questions, with_answers


@pytest.fixture(scope="module")
def table():
    frame = simulate(rows=600, seed=2, k=8, remeasure="none")
    rng = np.random.default_rng(0)
    frame = frame.assign(
        theory=frame["theory_id"] + " holds.",
        answer=rng.choice(["True", "False", "Unknown"], len(frame)),
        response=rng.choice(["yes", "no"], len(frame)),
        bucket=np.where(frame["student_reward"] > 0.3, "easy", "hard"),
        teacher_finish=rng.choice(["stop", "length"], len(frame)),
        gain=frame["delta_rar"] * 100,
        model="one",
    )
    return analyze(frame, origins={"probe_weak": "independent", "difficulty": "student"}).table


def test_the_default_is_what_is_known_of_a_new_question(table):
    assert set(usual_inputs(table, None)) == {"question", "theory", "depth", "probe_weak", "question_length"}
    assert set(usual_inputs(table, ["probe_strong", "headroom"])) == {"question", "theory", "depth"}


def test_the_rest_is_offered_with_what_it_needs(table):
    found = offers(table)
    kinds = {name: found[name].input.kind for name in ("question", "theory", "depth", "probe_weak")}
    assert kinds == {"question": "text", "theory": "text", "depth": "category", "probe_weak": "number"}
    assert found["answer"].needs_answer
    assert found["rewrite"].needs_rewrite
    assert found["response"].doubtful
    assert found["student_reward"].from_samples


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "outcome") for name in ("delta_rar", "teacher_reward", "student_samples", "skipped_reason")),
        *((name, "outcome") for name in ("gain", "bucket", "teacher_finish")),
        ("difficulty", "cannot be computed again with one left out"),
        ("probe_strong", "--origin probe_strong=independent"),
        ("id", "only names"),
        ("model", "the same on every labelled row"),
        ("nonesuch", "no column 'nonesuch'.*It offers: .*question"),
    ],
)
def test_refusals_say_why(table, name, reason):
    with pytest.raises(RarscopeError, match=reason):
        choose_inputs(table, ["question", name])


def test_one_sample_cannot_be_left_out():
    with pytest.raises(RarscopeError, match="2 or more student samples"):
        choose_inputs(read_table(questions(300, k=1, gate=1)), ["student_reward"])


def test_per_sample_detectors_are_offered_but_not_used_by_default():
    table = read_table(with_answers(200))
    assert {"answer_entropy", "mean_logprobs"} <= {name for name, offer in offers(table).items() if offer.from_samples}
    with pytest.raises(RarscopeError, match=r"nothing that is learned from by default.*answer_entropy"):
        analyze(table).learn()


def test_what_the_graded_samples_left_behind_is_never_taken_for_independent():
    frame = with_answers(300, k=3)[["student_samples", "teacher_samples"]]
    rng = np.random.default_rng(0)
    cut = (np.array(frame["teacher_samples"].tolist()) == 0) & (rng.random((300, 3)) < 0.5)
    lists = ["teacher_truncated", "capped_student", "cut_short"]
    guesses = ["predicted_answer", "model_answer", "answer_correct", "teacher_model_answer"]
    labels = [*guesses, "correct_answer", "expected_output", "teacher_model", "topic"]
    frame = frame.assign(**dict.fromkeys(lists, cut.tolist()), **dict.fromkeys(labels, rng.choice(list("AB"), 300)))
    table = read_table(frame)
    assert set(usual_inputs(table, None)) == {"teacher_model", "topic"}
    assert not {"teacher_truncated", "capped_student"} & set(offers(table))
    assert {name for name, offer in offers(table).items() if offer.doubtful} == set(guesses)
