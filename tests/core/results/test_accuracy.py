from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rarscope.core import RarscopeError, analyze, read_table
from rarscope.core.results.accuracy import accuracy_curve, accuracy_references
from tests.core.builders import simulated

WORKED = pd.DataFrame(
    {
        "student_reward": [0.0, 0.25, 0.5, 0.75, 1.0],
        "teacher_reward": [0.75, 0.5, 0.5, 0.5, None],
        "probe": [4, 3, 2, 1, 0],
        "tokens": [100, 300, 200, 400, None],
        "k": 4,
    }
)


@cache
def routed():
    """No gate and a declared probe, so that nothing is corrected and pandas can be the twin."""
    frame = simulated(rows=600, gate=1.0, world="few-helped", remeasure="none")
    frame["tokens"] = np.random.default_rng(0).integers(50, 500, len(frame))
    return frame, analyze(frame, origins={"probe_strong": "independent"}, cost_column="tokens")


def every_threshold(frame):
    return frame.groupby("probe_strong")[["delta_rar", "tokens"]].sum()[::-1].cumsum() / len(frame)


def test_worked_accuracies_and_spend():
    analysis = analyze(WORKED, cost_column="tokens").as_measured()
    assert (analysis.accuracy.student.value, analysis.accuracy.teacher.value) == (0.375, 0.5625)
    top = analysis.select("probe", 3)
    assert (top.accuracy.value, top.spend) == (0.625, 100)
    assert top.accuracy.se == pytest.approx(stats.sem([0.75, 0.5, 0.5, 0.75]))
    assert (analysis.accuracy.never, top.overall_accuracy(corrected=False)) == pytest.approx((0.5, 0.7))
    found = analysis.to_dict(top)
    assert (found["accuracy"]["teacher"]["value"], found["selection"]["accuracy"]["value"]) == (0.5625, 0.625)
    assert found["selection"]["spend"] == 100


def test_deltas_alone_have_no_accuracy_and_no_cost_column_has_no_spend():
    analysis = analyze(pd.DataFrame({"delta": [0.5, 0, -0.25]}))
    found = analysis.to_dict(analysis.select("delta", 0))
    assert (found["accuracy"], found["selection"]["accuracy"], found["selection"]["spend"]) == (None, None, None)


def test_the_corrected_accuracy_is_that_of_the_true_rates():
    frame = simulated(k=8)
    analysis = analyze(frame)
    top = analysis.select("headroom", 0.5)
    gets_teacher = frame["student_reward"] <= 0.5
    true_accuracy = (frame["true_student_rate"] + frame["true_delta"] * gets_teacher).mean()
    assert top.overall_accuracy() == pytest.approx(true_accuracy, abs=0.005)
    assert top.overall_accuracy(corrected=False) > true_accuracy + 0.015


def test_a_gated_file_without_its_skipped_rows_starts_from_the_students_true_rate():
    frame = simulated(k=8).dropna(subset="teacher_reward")
    analysis = analyze(read_table(frame, gate=0.75))
    true_rate = frame["true_student_rate"].mean()
    assert analysis.accuracy.never < true_rate - 0.015
    random = accuracy_references(analysis._rule("delta"), None, corrected=True).random
    assert random.accuracy == pytest.approx([true_rate, frame["teacher_reward"].mean()], abs=0.006)
    everyone = analysis.select("question_length", fraction=1)
    for corrected in (True, False):
        assert everyone.overall_accuracy(corrected=corrected) == pytest.approx(frame["teacher_reward"].mean())


def test_the_gain_to_recover_includes_the_rows_that_have_no_score():
    frame = pd.DataFrame({"delta": [0.5, 0.25] * 50, "probe": [*range(60), *[None] * 40]})
    analysis = analyze(frame, origins={"probe": "independent"})
    chosen = analysis.select("probe", recover=0.4)
    assert chosen.recovered() == pytest.approx([chosen.n / 100], abs=0.01)
    assert 40 < chosen.n < 50
    with pytest.raises(RarscopeError, match=r"no score on 40 labelled rows"):
        analysis.select("probe", recover=0.8)


@given(st.floats(0.01, 1))
def test_a_target_takes_the_first_threshold_whose_lower_bound_meets_it(share):
    frame, analysis = routed()

    def lower_bound(threshold):
        excess = frame["delta_rar"] * ((frame["probe_strong"] >= threshold) - share)
        return excess.mean() - stats.t.ppf(0.95, len(frame) - 1) * excess.sem()

    first = next(cut for cut in sorted(set(frame["probe_strong"]), reverse=True) if lower_bound(cut) >= -1e-9)
    # The standard error is interpolated between 50 thresholds, so the two may part by a few rows.
    chosen = analysis.select("probe_strong", recover=share)
    assert chosen.n == pytest.approx((frame["probe_strong"] >= first).sum(), abs=12, rel=0.1)
    assert chosen.recovered()[0] >= share - 1e-9


@given(st.floats(5, 400))
def test_the_best_threshold_within_a_spend_equals_a_search(budget):
    frame, analysis = routed()
    cuts = every_threshold(frame)
    found = analysis.select("probe_strong", spend=budget)
    assert found.spend <= budget
    assert found.payoff.value == pytest.approx(cuts[cuts["tokens"] <= budget]["delta_rar"].max())


def test_no_detector_is_above_the_oracle_at_any_spend():
    frame, analysis = routed()
    references = accuracy_references(analysis._rule("delta"), "tokens", corrected=False)
    assert references.random.accuracy == pytest.approx(frame[["student_reward", "teacher_reward"]].mean().tolist())
    for name in ("delta", "probe_strong"):
        curve = accuracy_curve(analysis._rule(name), "tokens", corrected=False)
        assert (
            curve.accuracy <= np.interp(curve.spend, references.oracle.spend, references.oracle.accuracy) + 1e-4
        ).all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: analyze(WORKED, cost_column="price"), "no column 'price'"),
        (lambda: analyze(WORKED.assign(tokens=[1, None, 2, 3, 4]), cost_column="tokens"), "holds nothing on row 2"),
        (lambda: analyze(WORKED.assign(tokens=[1, 2, -2, 3, 4]), cost_column="tokens"), "holds '-2' on row 3"),
        (lambda: analyze(WORKED.assign(tokens="many"), cost_column="tokens"), "holds 'many' on row 1"),
        (lambda: analyze(WORKED).select("probe", recover=0.8), "no gain to recover"),
        (lambda: analyze(WORKED).select("probe", recover=80), "at most 1"),
        (lambda: analyze(WORKED).select("probe", spend=0.1), "the tightest spends 0.25"),
        (lambda: analyze(WORKED).select("probe", 2, spend=0.5), "give one target"),
    ],
)
def test_what_cannot_be_met_is_refused_with_its_cause(ask, message):
    with pytest.raises(RarscopeError, match=message):
        ask()
