"""Whatever the table, results are strict JSON, intervals have width and hold their value, and nothing warns."""

import json

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table
from rarscope.core.results.deltas import rewards_histogram, true_deltas_of
from rarscope.core.results.retest import retest_histogram
from rarscope.core.text import verdicts
from tests.core.builders import frame_of, simulated

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan
RNG = np.random.default_rng(0)
SCORES, SIZES, RATES = RNG.random(60), RNG.integers(1, 12, 60), RNG.random((2, 60))


def small(**options):
    unused = ["probe_weak", "random_score", "difficulty", "question", "rewrite"]
    return simulated(**{"rows": 60, "k": 8} | options).drop(columns=unused)


def mixed_k():
    return frame_of(*np.random.default_rng(0).binomial(SIZES, RATES), SIZES, score=SCORES)


def preselected():
    analysis = analyze(small())
    return analysis.to_frame(analysis.select("delta", 0.1))


CASES = {
    "one row": lambda: analyze(frame_of([1], [3], 4, score=[1.0]), detectors=["score", "headroom"]),
    "two rows": lambda: analyze(frame_of([1, 0], [3, 0], 4, score=[1.0, 2.0])),
    "one labelled row": lambda: analyze(frame_of([1, 4], [3, None], 4, score=[1.0, 2.0])),
    "all on the gates edge": lambda: analyze(frame_of([3] * 5 + [4], [4, 3, 2, 4, 4, None], 4)),
    "one cluster": lambda: analyze(read_table(small(theory_size=60), cluster="theory_id")),
    "two clusters": lambda: analyze(read_table(small(theory_size=30), cluster="theory_id")),
    "constant deltas": lambda: analyze(frame_of([1] * 60, [3] * 60, 4, score=SCORES)),
    "all wrong": lambda: analyze(frame_of([0] * 60, [0] * 60, 4, score=SCORES), detectors=["score", "headroom"]),
    "all rescued": lambda: analyze(frame_of([0] * 60, [4] * 60, 4, score=SCORES)),
    "constant scores": lambda: analyze(small().assign(score=0.0), detectors=["score", "headroom"]),
    "extreme scores": lambda: analyze(small().assign(huge=(2 * SCORES - 1) * 1.7e308, tiny=SCORES * 1e-310)),
    "partly missing scores": lambda: analyze(small().assign(score=np.where(SCORES < 0.5, SCORES, NAN))),
    "disjoint scores": lambda: analyze(
        pd.DataFrame({"delta": [1, 0, 0, -1], "a": [1, 2, NAN, NAN], "b": [NAN, NAN, 1, 2]})
    ),
    "scores only on the edge": lambda: analyze(
        frame_of(
            [0, 0, 1, 1, 4], [1, 0, 2, 3, None], np.array([1, 1, 4, 4, 4]), a=[1, 2, NAN, NAN, 3], b=[2, 1, 3, 4, 5]
        )
    ),
    "k = 1": lambda: analyze(small(k=1, gate=1.0)),
    "k = 1 gated": lambda: analyze(small(k=1)),
    "k = 2 gated": lambda: analyze(small(k=2)),
    "gate of zero": lambda: analyze(small(gate=0.0, k=4)),
    "mixed k": lambda: analyze(mixed_k()),
    "mixed k gated": lambda: analyze(read_table(mixed_k(), gate=0.6)),
    "k = 100": lambda: analyze(small(k=100)),
    "k = 1024": lambda: analyze(small(k=1024)),
    "k = 1024 all rescued": lambda: analyze(frame_of([0, 0, 500], [1024, 1020, 500], 1024)),
    "k = 4096": lambda: analyze(small(k=4096, rows=10)),
    "delta only": lambda: analyze(pd.DataFrame({"delta": RATES[0] - RATES[1]})),
    "graded rewards": lambda: analyze(pd.DataFrame({"student_reward": RATES[0], "teacher_reward": RATES[1]})),
    "winners": lambda: analyze(small(remeasure="winners")),
    "winners heldout": lambda: analyze(small(remeasure="winners"), samples="heldout"),
    "winners pooled": lambda: analyze(small(remeasure="winners"), samples="pooled"),
    "heldout": lambda: analyze(small(), samples="heldout"),
    "pooled": lambda: analyze(small(gate=1.0), samples="pooled"),
    "preselected": lambda: analyze(preselected()),
    "prohibitive cost": lambda: analyze(small(), cost=1.0, lower="headroom"),
}

WITHOUT_A_MODEL = {"k = 1", "k = 1 gated", "k = 4096", "delta only", "disjoint scores", "graded rewards", "preselected"}


def check_plans(analysis, selection, *, has_model):
    """A plan is refused only for a reason that holds. Otherwise it is made, and meets its goal or says it cannot."""
    clusters, predicted = analysis._labelled.clusters, selection.predicted
    units = selection.n if clusters is None else len(set(clusters[selection.members]))
    no_plan = "needs the noise model" if not has_model else "too few rows or clusters" if units < 2 else None
    no_power = "no prediction" if predicted is None else None
    if predicted is not None and not (predicted.above_zero or predicted.below_zero):
        no_power = "cannot be told from zero"
    for goal, refusal in (({"margin": 0.2}, no_plan), ({"power": 0.8}, no_plan or no_power)):
        if refusal:
            with pytest.raises(RarscopeError, match=refusal):
                analysis.plan(selection, **goal)
            continue
        plan = analysis.plan(selection, **goal)
        assert plan.n == selection.n
        assert np.isfinite([plan.smallest_margin, plan.goal_margin]).all()
        if plan.k is None:
            assert plan.smallest_margin > plan.goal_margin - 1e-3
        else:
            assert plan.k >= 1
            assert plan.smallest_margin <= plan.margin <= plan.goal_margin + 1e-9
        assert "nan" not in verdicts.plan_verdict(plan, for_power="power" in goal)


def check_plain(value):
    assert type(value) in (dict, list, str, int, float, bool, type(None))
    if isinstance(value, dict) and value.get("low") is not None:
        assert value["low"] - 1e-12 <= value["value"] <= value["high"] + 1e-12
        assert value["low"] < value["high"]
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            check_plain(child)


@pytest.mark.parametrize("case", CASES)
def test_every_result(case):
    analysis = CASES[case]()
    selections = [analysis.first_selection(by) for by in analysis.rule_names]
    for selection in [None, analysis.select("delta", 2), *selections]:
        found = analysis.to_dict(selection)
        json.dumps(found, allow_nan=False)
        check_plain(found)
        means = [found["delta"]["mean"], *(map(found["selection"].get, ("measured", "predicted")) if selection else ())]
        assert all(mean["low"] >= -1 and mean["high"] <= 1 for mean in means if mean and mean["low"] is not None)
    for selection in selections:
        assert np.isfinite(analysis.curse_curve(selection.by).measured).all()
        for corrected in (False, True):
            evaluation = selection._rule.evaluation(corrected)
            band = evaluation.band(analysis.cost)
            assert np.isfinite(evaluation.curve(analysis.cost).payoff).all()
            assert band is None or np.isfinite(band.margin).all()
            assert "nan" not in verdicts.payoff_verdict(selection, corrected=corrected)
        check_plans(analysis, selection, has_model=case not in WITHOUT_A_MODEL)
    assert analysis.compare_rules(1)
    assert analysis.ceiling is None or np.isfinite(analysis.ceiling.auc).all()
    for view in (rewards_histogram, retest_histogram, true_deltas_of):
        view(analysis._labelled)
