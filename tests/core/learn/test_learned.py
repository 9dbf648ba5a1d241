import gc
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest

from benchmarks.study import learning as study
from benchmarks.study import truth
from rarscope.core import RarscopeError, analyze, apply_detector, read_table, simulate
from rarscope.core.learn.examples import Examples
from rarscope.core.text.learning import standing_of
from tests.core.learn.helpers import codes, learned_from_text, questions, with_answers


def qini(analysis):
    return standing_of(analysis.leaderboard).performance.qini


def test_text_with_signal_is_learned_and_delivers_what_was_reported():
    analysis = learned_from_text()
    assert analysis.leaderboard.best.name == "learned"
    fresh = simulate(rows=8000, seed=9, text_signal=True, remeasure="none").dropna(subset="delta_rar")
    scores = apply_detector(analysis.to_detector(), fresh).frame["learned"].to_numpy()
    assert qini(analysis).low < truth.qini(scores, fresh["true_delta"].to_numpy()) < qini(analysis).high
    slope = analysis.learned.calibration.slope
    assert slope.low < np.polyfit(scores, fresh["true_delta"], 1)[0] < slope.high
    (words,) = analysis.learned.reliance
    assert "unless" in words.raises
    assert "simply" in words.lowers


def test_a_fold_s_ranking_does_not_depend_on_its_own_deltas():
    problem = analyze(questions(400)).learn(["question", "depth", "question_length"]).learned._problem
    fold, examples = problem.folds.of_row, problem.examples
    spoiled = Examples(np.where(fold == 2, -examples.delta, examples.delta), examples.weight, examples.precision)
    before, after = (problem.cross_fit(each, {}).scores - each.mean for each in (examples, spoiled))
    own, other = (np.corrcoef(before[fold == each], after[fold == each])[0, 1] for each in (2, 3))
    assert own == pytest.approx(1, abs=1e-9)
    assert other < 0.99


def test_the_student_s_reward_teaches_no_luck():
    found = study.honesty("no-effect", 3000, 8, study.REWARD_AND_DIFFICULTY, 6)
    assert found["plain"] > 0.02
    assert abs(found["reported"]) < 0.002
    assert found["beats random"] == 0


@pytest.mark.parametrize("gate", [None, 0.75])
def test_per_sample_detectors_teach_no_luck(gate):
    analysis = analyze(read_table(with_answers(), gate=gate), origins={"difficulty": "independent"})
    learned = analysis.learn(["mean_logprobs", "answer_entropy", "student_reward", "difficulty"])
    result = learned.detector("learned")
    assert (result.origin, result.needs_answer) == ("student", True)
    assert result.corrected.qini.low < 0 < result.corrected.qini.high < 0.01
    # The page's own figures come by another route than the leaderboard's.
    assert learned.learned.curve.qini[-1].value == pytest.approx(result.corrected.qini.value, abs=2e-4)


def test_four_weak_probes_beat_each():
    found = study.against_each_probe(6000, 32, 2)
    assert found["truly ahead"] == found["said to be ahead"] == 1


def test_a_curve_that_rises_and_falls_is_learned():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(1000)
    frame = pd.DataFrame(
        {"delta": (0.2 * (np.abs(score) < 0.7) + rng.normal(0, 0.1, 1000)), "score": np.exp(5 * score)}
    )
    analysis = analyze(frame, origins={"score": "independent"}).learn()
    assert qini(analysis).value > 0.9 * truth.qini(-np.abs(score), frame["delta"].to_numpy())
    assert 0.03 < float(analysis.learned.reliance[0].raises[0].removeprefix("values near ")) < 30


@pytest.mark.parametrize("column", ["question", "theory"])
def test_repeated_texts_are_not_memorised(column):
    """Each text has a delta of its own, which says nothing of any other text."""
    rng = np.random.default_rng(0)
    text = np.repeat(np.arange(150), 6)
    frame = pd.DataFrame({column: [f"text{n} of{n}" for n in text], "delta": rng.uniform(-0.5, 0.5, 150)[text]})
    analysis = analyze(frame).learn([column])
    assert analysis.learned._folds.together == (column,)
    assert analysis.leaderboard.best is None
    assert "texts_span_folds" not in codes(analysis.warnings())


def test_texts_that_cannot_share_a_fold_and_a_model_s_output_are_cautioned():
    frame = questions(600, text_signal=False)
    analysis = analyze(frame.assign(response=frame["depth"])).learn(["question", "response"])
    assert {"texts_span_folds", "input_may_share_noise"} <= codes(analysis.warnings())
    assert analysis.detector("learned").origin != "independent"
    with_theory = analyze(frame.assign(theory=frame["theory_id"])).learn(["question", "theory"])
    assert with_theory.learned._folds.apart == ("question",)
    assert "texts_span_folds" not in codes(with_theory.warnings())
    assert "input_may_share_noise" not in codes(learned_from_text().warnings())


def test_row_order_changes_nothing():
    frame = questions(400)
    plain, turned = (analyze(each).learn().learned.scores for each in (frame, frame[::-1]))
    assert turned[::-1] == pytest.approx(plain, abs=1e-4)


def test_intervals_allow_for_the_folds():
    analysis = learned_from_text()
    copy = analyze(questions().assign(copy=analysis.learned.scores), origins={"copy": "independent"})
    plain = copy.detector("copy").corrected.qini
    assert (qini(analysis).value, qini(analysis).se) == pytest.approx((plain.value, plain.se * 2**0.5))
    last = analysis.learned.curve.qini[-1]
    assert (last.value, last.se) == pytest.approx((qini(analysis).value, qini(analysis).se), rel=0.01)


def test_the_learning_curve_climbs():
    curve = learned_from_text().learned.curve
    assert np.array(curve.rows) / curve.rows[-1] == pytest.approx([1 / 8, 1 / 4, 1 / 2, 1], abs=0.03)
    assert curve.qini[-1].value > curve.qini[0].value + 0.002


def test_calibration_agrees_with_a_plain_grouping():
    frame = questions(1000, gate=1)
    learned = analyze(frame).learn().learned
    delta = frame["teacher_reward"] - frame["student_reward"]
    groups = pd.DataFrame({"score": learned.scores, "delta": delta}).groupby(pd.qcut(learned.scores, 10)).mean()
    assert learned.calibration.predicted == pytest.approx(groups["score"].tolist(), abs=5e-4)
    assert [mean.value for mean in learned.calibration.delivered] == pytest.approx(groups["delta"].tolist(), abs=5e-3)
    assert learned.calibration.slope.value == pytest.approx(np.polyfit(learned.scores, delta, 1)[0])


@pytest.mark.parametrize(
    "columns",
    [
        {"delta": 0.0, "question": [f"word{n % 7} q{n}" for n in range(60)]},
        {"delta": np.resize([0, 1, -1], 60), "question": [f"q{n}" for n in range(60)]},
        {"delta": np.resize([0, 1, -1], 60), "score": [1e300, -1e300, 0.5] + [None] * 57},
    ],
    ids=["no variation", "no shared word", "three scores"],
)
def test_files_with_nothing_in_them_find_nothing(columns):
    analysis = analyze(pd.DataFrame(columns), origins={"score": "independent"} if "score" in columns else {}).learn()
    assert not standing_of(analysis.leaderboard).beats_random
    assert analysis.to_dict()["learned"]["n"] == 60
    assert np.isfinite(apply_detector(analysis.to_detector(), pd.DataFrame(columns)).frame["learned"]).all()


def test_refusals():
    with pytest.raises(RarscopeError, match="needs 50 or more"):
        analyze(questions(40)).learn()
    with pytest.raises(RarscopeError, match="already has a column named 'learned'"):
        analyze(questions(200).assign(learned=np.arange(200))).learn()


def test_learning_again_replaces_the_detector_and_its_cautions():
    frame = questions(300)
    again = analyze(frame.assign(response=frame["depth"])).learn(["response"]).learn("question")
    assert (again.learned.inputs, again.detectors.count("learned")) == (("question",), 1)
    assert "input_may_share_noise" not in codes(again.warnings())


def test_what_is_learned_does_not_keep_its_table():
    gc.disable()
    try:
        table = read_table(questions(200))
        learned, alive = analyze(table).learn().learned, weakref.ref(table)
        del table
        assert (alive(), learned.inputs) == (None, ("depth", "question", "question_length"))
    finally:
        gc.enable()


def test_scikit_learn_is_imported_only_to_learn():
    script = "import sys, rarscope.dashboard.cli; print({'sklearn', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_mmlu(real_data):
    frame = pd.read_csv(real_data / study.MMLU)
    assert study.mmlu_apgr(frame, ["question"]) >= 0.67
    assert study.mmlu_apgr(frame, ["question", "subject"]) >= 0.70


def test_folds_follow_the_cluster_that_was_found_unless_it_is_turned_off():
    frame = questions(300).drop(columns=["question", "rewrite"])
    found, none = (analyze(read_table(frame, cluster=name)).learn(["depth"]).learned._folds for name in (None, "none"))
    assert (found.together, none.together) == (("theory_id",), ())
    assert frame.assign(fold=found.of_row).groupby("theory_id")["fold"].nunique().max() == 1
