import numpy as np
import pytest

from rarscope.core import analyze, simulate
from tests.core.builders import frame_of, simulated


def noise_table(remeasure="none", **columns):
    frame = simulated(rows=4000, world="no-effect", remeasure=remeasure, k=8)
    jitter = np.random.default_rng(0).standard_normal(len(frame))
    return frame.assign(**{name: make(frame, jitter) for name, make in columns.items()})


def test_a_function_of_the_count_is_found_under_any_name_and_scored_like_headroom():
    analysis = analyze(noise_table(mystery=lambda frame, _: np.exp(-frame["student_reward"])))
    found = analysis.detector("mystery")
    assert found.shares_noise
    assert found.corrected.qini.value == pytest.approx(analysis.detector("headroom").corrected.qini.value)


def test_a_blend_with_the_reward_cannot_win():
    analysis = analyze(noise_table(blend=lambda frame, jitter: 0.02 * jitter - frame["student_reward"]))
    assert analysis.detector("blend").measured.qini.above_zero
    assert analysis.detector("blend").noise.source == "suspected"
    assert analysis.leaderboard.best is None


@pytest.mark.parametrize("skips_deleted", [False, True])
def test_knowing_the_true_rate_is_no_ground_for_suspicion(skips_deleted):
    frame = noise_table(probe=lambda frame, _: frame["true_student_rate"])
    analysis = analyze(frame[frame["skipped_reason"].isna()] if skips_deleted else frame)
    assert {analysis.detector(name).noise.source for name in ("probe", "difficulty", "random_score")} == {"independent"}


def test_a_hard_cut_makes_no_suspects():
    rng = np.random.default_rng(0)
    student = rng.binomial(8, 0.95, 5000)
    student = student[student <= 6]
    analysis = analyze(frame_of(student, student, 8, probe=rng.random(len(student))))
    assert analysis.detector("probe").noise.source == "independent"


def test_heldout_samples_catch_a_leak_that_nothing_else_shows():
    def leak(frame, jitter):
        return frame["true_student_rate"] - frame["student_reward"] + 0.2 * jitter

    frame = noise_table("all", probe=leak)
    assert analyze(frame).detector("probe").noise.source == "confirmed"
    assert analyze(frame).detector("difficulty").noise.source == "independent"
    assert not analyze(frame, samples="heldout").detector("probe").measured.qini.above_zero


def test_remeasured_winners_confirm_nothing():
    assert analyze(noise_table("winners")).detector("difficulty").noise.inflation is None


def test_a_teachers_column_is_never_corrected():
    found = analyze(noise_table(), detectors="teacher_reward").detector("teacher_reward")
    assert (found.noise.source, found.corrected) == ("teacher", None)


def test_a_renamed_delta_is_found_by_its_values_and_a_rare_flag_is_not():
    frame = simulate(rows=600, seed=1, remeasure="none")
    top = frame.index == frame["delta_rar"].idxmax()
    analysis = analyze(frame.assign(clever=3 * frame["delta_rar"] + 1, rare=top * 1.0))
    assert [analysis.detector(name).noise.source for name in ("clever", "rare")] == ["teacher", "independent"]
    assert analysis.leaderboard.best.name == "probe_strong"
