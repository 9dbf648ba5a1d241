"""The planner and the choice of the next round, from files."""

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table
from rarscope.core.text.budget import budget_verdict
from tests.core.builders import no_effect, simulated, simulated_analysis
from tests.core.staged_runs import GENERATIONS, KEEP, staged_frame, staged_run

PILOT = {"rows": 3000, "seed": 1}


def test_a_pilot_foresees_the_flat_protocol_and_a_saving():
    found = simulated_analysis(**PILOT).budget(2610, questions=30_000)
    # Real runs of 30,000 such questions cost 1.64 million generations and deliver 23.0 points.
    assert found.own.generations == pytest.approx(1_640_000, rel=0.02)
    assert abs(found.own.delivers - 0.23) < found.margin < 0.04
    assert 0 <= found.staged.delivers - found.own.delivers < 0.002
    assert 0.35 < found.staged.generations / found.own.generations < 0.5
    assert budget_verdict(found).startswith("Staged sampling would deliver the same")
    assert found.command.endswith(f"--keep 2610 --generations {found.staged.generations}")
    assert found.own.tokens is None
    for kind in ("flat", "staged"):
        assert (np.diff([each.delivers for each in found.designs if each.design == kind]) > 0).all()


def test_tokens_and_a_given_budget():
    frame = simulated(rows=600, k=8, gate=1, remeasure="none")
    analysis = analyze(frame.assign(student_tokens=[[100] * 8] * 600, teacher_tokens=300, rewrite_tokens=50))
    found = analysis.budget(100, questions=1000, generations=41_000)
    assert (found.own.generations, found.own.tokens) == (17_000, 1000 * (8 * 400 + 50))
    assert (found.staged.generations, found.staged.tokens) == (41_000, 1000 * (20 * 400 + 50))
    assert found.staged.delivers > found.flat > found.own.delivers
    assert budget_verdict(found).startswith("With 41,000 generations")


def test_a_staged_file_is_marked_on_the_staged_curve():
    found = analyze(staged_frame()).budget(KEEP)
    assert (found.own.design, found.saves) == ("staged", False)
    assert found.own.generations == found.staged.generations == pytest.approx(GENERATIONS, rel=0.005)
    assert found.own.delivers == pytest.approx(found.staged.delivers, abs=0.015)


def test_the_plan_does_not_depend_on_the_choice_of_samples():
    frame = simulated(rows=600, k=8, remeasure="winners")
    assert analyze(frame, samples="heldout").budget(60) == analyze(frame).budget(60)


def test_no_budget_helps_on_noise_or_where_the_teacher_only_harms():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.3, 1, 2000)
    harmed = {"student_correct": rng.binomial(16, rate), "teacher_correct": rng.binomial(16, rate / 2), "k": 16}
    for frame, noise in ((no_effect(), True), (pd.DataFrame(harmed), False)):
        found = analyze(read_table(frame)).budget(100)
        assert (found.looks_like_noise, found.designs, found.command) == (noise, (), None)
        assert "no budget will help" in budget_verdict(found).lower()


def test_the_next_round_of_a_file_is_that_of_its_counts():
    rounds = staged_run()[2]
    for done, frame in ((1, staged_frame(rounds=1)), (3, staged_frame(rounds=3))):
        found = analyze(frame).next_round(KEEP, generations=GENERATIONS)
        assert found["id"].tolist() == frame["id"][rounds[done] > 0].tolist()
        assert found["k"].tolist() == rounds[done][rounds[done] > 0].tolist()
    assert analyze(staged_frame()).next_round(KEEP, generations=GENERATIONS).empty


def test_a_file_that_cannot_be_planned_from_is_refused():
    one_sample = analyze(simulated(rows=200, k=1, gate=1, remeasure="none"))
    with pytest.raises(RarscopeError, match="With k = 1"):
        one_sample.budget(10)
    with pytest.raises(RarscopeError, match="With k = 1"):
        one_sample.next_round(10, generations=10_000)
    with pytest.raises(RarscopeError, match="has no id"):
        analyze(staged_frame(rounds=1).drop(columns="id")).next_round(KEEP, generations=GENERATIONS)
