import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from benchmarks.study.transfer import World, measure
from rarscope.core import Estimate, RarscopeError, analyze, apply_detector, read_table, simulate
from rarscope.core.metrics.transfer import p_all_equal
from rarscope.core.results.transfer import dividing_columns
from tests.core.learn.helpers import questions

PAIR = "llama3.1-8b", "llama3.1-405b"


def drawn(world, seed=0):
    frame = world.draw(np.random.default_rng(seed)).drop(columns="theory_id")
    return frame.assign(delta=frame["teacher_reward"] - frame["student_reward"])


@pytest.fixture(scope="module")
def cascade(real_data):
    return read_table(real_data / "cascades_four_datasets.csv.gz", pair=PAIR)


def test_the_cascade_gives_the_figures_worked_out_for_it(cascade):
    found = analyze(cascade, lower="student_confidence").transfer("dataset", "student_confidence", -0.2)
    expected = {
        "medmcqa": (1300, 0.03547, 0.4885, 0.7282),
        "mmlu": (1816, 0.04131, 0.5754, 0.8814),
        "triviaqa": (1300, 0.04807, 0.2246, 0.6321),
        "truthfulqa": (817, 0.02578, 0.6989, 0.8481),
    }
    summary = found.to_dict()
    for cell in summary["transfer"]:
        n, qini, *shares = expected[cell["judged_on"]]
        there = summary["slices"][cell["judged_on"]]
        assert (there["n"], round(there["detectors"]["student_confidence"]["qini"]["value"], 5)) == (n, qini)
        assert [cell["fraction"], cell["recovered"]["value"]] == pytest.approx(shares, abs=5e-5)
    assert "recovers 88% of the teacher's gain on mmlu recovers 63% on triviaqa" in found.verdict
    assert "on mmlu recovers 60% on triviaqa" in analyze(cascade).transfer("dataset").verdict


def test_a_saved_rule_opens_the_kind_of_file_that_it_was_made_from(cascade, real_data):
    analysis, path = analyze(cascade, lower="student_confidence"), real_data / "cascades_four_datasets.csv.gz"
    detector = analysis.to_detector(analysis.select("student_confidence", -0.2))
    delivered = apply_detector(detector, path, where={"dataset": "triviaqa"}).delivered
    assert [delivered.fraction, delivered.recovered.value] == pytest.approx([0.2246, 0.6321], abs=5e-5)
    one_run = pd.read_csv(path).query("model == @PAIR[0]").drop(columns=["model", "correct"], errors="ignore")
    assert apply_detector(detector, one_run).n == apply_detector(detector, cascade).n


def test_each_crossing_equals_a_plain_computation():
    frame = drawn(World([300, 200], shift=-0.5))
    frame["teacher_price"], frame["own_price"] = np.random.default_rng(0).random((2, 500))
    analysis = analyze(frame, cost=0.02, cost_column="teacher_price", student_cost_column="own_price")
    found = analysis.transfer("dataset", "probe", fraction=0.4)
    away = found.crossings[1]
    here, there = (frame[frame["dataset"] == label] for label in (away.chosen_on, away.judged_on))
    use = there["probe"] >= away.threshold
    assert ((here["probe"] >= away.threshold).sum(), away.fraction) == (120, use.mean())
    assert away.payoff.value == pytest.approx((use * (there["delta"] - 0.02)).mean())
    assert away.spend == pytest.approx((there["own_price"] + use * there["teacher_price"]).mean())

    def beyond_chance(share):
        gap, unseen = (use - share) * there["delta"], found_share**2 + (1 - found_share) ** 2
        return abs(gap.sum()) / np.sqrt(len(gap) * gap.var() + unseen) - stats.t.ppf(0.975, len(gap) - 1)

    share = found_share = (use * there["delta"]).sum() / there["delta"].sum()
    ends = [optimize.brentq(beyond_chance, share, far) for far in (-3, 3)]
    assert [away.recovered.value, away.recovered.low, away.recovered.high] == pytest.approx([share, *ends])
    assert found.to_frame()["recovered_low"][1] == away.recovered.low
    within = analysis.transfer("dataset", "probe", spend=0.7).crossings[1].threshold
    assert (here["own_price"] + (here["probe"] >= within) * here["teacher_price"]).mean() <= 0.7


def test_a_student_s_cost_is_always_spent():
    frame = pd.DataFrame(
        {"delta": [0.5, 0.25, 0.25, 0], "probe": [4, 3, 2, 1], "large": [8, 4, 4, 4], "small": [1, 1, 2, 4]}
    )
    cascade = analyze(frame, cost_column="large", student_cost_column="small")
    assert [cascade.select("probe", threshold).spend for threshold in (9, 4, 1)] == [2, 4, 7]
    assert (cascade.select("probe", spend=5).n, analyze(frame, cost_column="large").select("probe", spend=5).n) == (
        2,
        3,
    )
    with pytest.raises(RarscopeError, match="teacher's cost column too"):
        analyze(frame, student_cost_column="small")


def test_the_diagonal_does_not_credit_a_threshold_with_the_luck_that_chose_it():
    rng, shown, in_sample = np.random.default_rng(0), [], []
    for _ in range(15):
        frame = pd.DataFrame({"delta": rng.uniform(-1, 1, 200), "probe": rng.random(200), "set": list("ab") * 100})
        for each in analyze(frame).transfer("set", "probe", spend=1).crossings:
            if each.chosen_on == each.judged_on:
                shown.append(each.payoff.value)
                in_sample.append(
                    ((frame["probe"] >= each.threshold) * frame["delta"])[frame["set"] == each.judged_on].mean()
                )
    assert np.mean(shown) < np.mean(in_sample) - 0.02


def test_intervals_cover_and_equal_slices_are_seldom_told_apart():
    found = measure(World([300, 300]), 25, "test")
    assert min(found["gain"], found["elsewhere"], found["at home"], found["payoff"]) >= 0.86
    assert max(found["differs"], found["short"]) <= 0.12


def test_the_test_of_slices_is_welch_s():
    pytest.importorskip("scipy", "1.16", "SciPy has Welch's analysis of variance from 1.16.")
    rng = np.random.default_rng(0)
    groups = [mean + stats.zscore(rng.normal(size=size), ddof=1) for mean, size in ((0, 20), (0.3, 50), (0.7, 30))]
    estimates = [Estimate.with_se(each.mean(), stats.sem(each), len(each) - 1) for each in groups]
    assert p_all_equal(list(zip(estimates, [20, 50, 30], strict=True))) == pytest.approx(
        stats.f_oneway(*groups, equal_var=False).pvalue
    )


def test_the_verdict_names_a_change_of_leader_and_a_score_that_only_tells_slices_apart():
    rng, is_b = np.random.default_rng(0), np.arange(3000) >= 2000
    first, second, noise = rng.uniform(-1, 1, (3, 3000))
    delta = 0.3 * np.where(is_b, second + 1, first) + 0.3 * rng.uniform(-1, 1, 3000)
    frame = pd.DataFrame(
        {"delta": delta, "first": -first, "second": second, "size": noise + 3 * is_b, "set": np.where(is_b, "b", "a")}
    )
    found = analyze(frame).transfer("set")
    assert (found.by, found.lower, found.table.differing) == ("first", True, ["first", "second"])
    assert "No detector leads everywhere. first leads overall" in found.detectors_verdict
    assert "behind second on b" in found.detectors_verdict
    assert [each.name for each in found.table.detectors.values() if each.mostly_between] == ["size"]
    assert "its low scores gain more" in analyze(frame).transfer("set", "first", fraction=0.5).verdict


def test_learned_never_sees_the_slice_that_judges_it():
    rng, is_b = np.random.default_rng(0), np.arange(800) >= 400
    first, second = rng.uniform(-1, 1, (2, 800))
    delta = 0.2 + 0.4 * np.where(is_b, second, first) + 0.3 * rng.uniform(-1, 1, 800)
    frame = pd.DataFrame({"delta": delta, "first": first, "second": second, "set": np.where(is_b, "b", "a")})

    def learned_on_b(frame):
        analysis = analyze(frame, origins={"*": "independent"}).learn(["first", "second"])
        found = analysis.transfer("set", "learned", fraction=0.5)
        return found.table.detectors["learned"], [each.threshold for each in found.crossings if each.judged_on == "b"]

    (learned, thresholds), (_, spoiled) = (
        learned_on_b(frame),
        learned_on_b(frame.assign(delta=np.where(is_b, -delta, delta))),
    )
    assert learned.pooled.beats_random
    assert not learned.within.above_zero
    assert thresholds == pytest.approx(spoiled)


@pytest.mark.parametrize(
    "settings",
    [{}, {"remeasure": "all"}, {"world": "no-effect"}, {"k": 1, "gate": 1}, {"gate": 0, "k": 2, "rows": 1500}],
)
def test_every_kind_of_file_gives_strict_json_whatever_the_row_order(settings):
    frame = simulate(seed=1, **{"k": 8, "rows": 500} | settings)
    frame.loc[frame["depth"] == frame["depth"].min(), "probe_weak"] = None
    first, second = (
        analyze(each, detectors=["probe_*", "difficulty", "headroom"]).transfer("depth", fraction=0.5)
        for each in (frame, frame[::-1])
    )
    assert json.dumps(first.to_dict(), allow_nan=False)
    assert first.to_frame()["payoff_low"].tolist() == pytest.approx(second.to_frame()["payoff_low"].tolist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"across": "delta"}, "would be selections"),
        ({"across": "rare"}, "two slices of 30"),
        ({"by": "headroom"}, "headroom cannot be judged fairly"),
        ({"fraction": 30}, "at most 1"),
        ({"fraction": 0.3, "recover": 0.8}, "not both"),
        ({"threshold": 0.3}, "Say which detector"),
    ],
)
def test_refusals(arguments, message):
    frame = drawn(World([100, 100])).assign(rare=["x"] * 190 + ["y"] * 10)
    with pytest.raises(RarscopeError, match=message):
        analyze(frame).transfer(**{"across": "dataset"} | arguments)


def test_only_columns_of_labels_are_offered_with_a_data_set_first():
    frame = questions(300).assign(probe=range(300), dataset=list("abc") * 100)
    assert dividing_columns(read_table(frame)) == ["dataset", "depth"]
