"""Quick versions of the accuracy study. With fewer draws, the limits allow for more chance."""

from functools import partial

import pytest

from benchmarks.study import assumptions, bias, claims, coverage, defaults, real, truth
from benchmarks.study.draws import draws
from benchmarks.study.ordinary_files import files
from rarscope.core import analyze
from rarscope.core.simulation import WORLDS
from tests.core.builders import frame_of


def test_the_studys_tables_are_those_that_a_file_gives():
    draw = next(draws("test", 1, "card", 600))
    counts, labelled = draw.analysis.table.original.counts, draw.analysis.table.labelled
    teacher = [correct if present else None for correct, present in zip(counts.teacher, labelled, strict=True)]
    origins = dict.fromkeys(draw.questions.detectors, "independent")
    from_file = analyze(frame_of(counts.student, teacher, 32, **draw.questions.detectors), origins=origins)
    for key in ("rows", "delta", "detectors"):
        assert draw.analysis.to_dict()[key] == from_file.to_dict()[key]


@pytest.mark.parametrize("world", WORLDS)
def test_estimates_land_on_the_truth(world):
    error = bias.errors(world, count=3).mean().abs()
    assert error["predicted"] < (0.02 if world == "no-effect" else 0.01)
    assert error["corrected mean"] < 0.003
    assert max(error["headroom corrected"], error["difficulty corrected"]) < 0.0008


def test_clustered_intervals_cover():
    found = coverage.coverage("card", coverage.Population("card", 400_000), clustered=True, count=200)
    for shares in found.values():
        assert shares.between(0.89, 0.995).all(), shares
        assert 0.925 < shares.mean() < 0.975


def test_no_effect_is_rarely_claimed():
    rates = claims.claim_rates("no-effect", 2000, count=150)
    assert rates["Real spread"] < 0.09
    assert rates["A detector beats random"] < 0.07
    assert rates["Uncorrected, a detector differs"] > 0.5


@pytest.mark.parametrize("name", real.CRUXEVAL.values())
def test_predictions_hold_on_real_splits(real_data, name):
    errors = real.split_errors(real_data / "tables" / name, gate=0.75).mean()
    assert abs(errors["predicted 0.4"]) < 0.02 < errors["measured 0.4"]


@pytest.mark.parametrize("world", ["no-effect", "card", "only-harm"])
def test_on_small_ordinary_files_intervals_cover_and_a_score_wins_only_if_it_truly_gains(world):
    found = assumptions.findings(world, 300, 8, count=40)
    assert min(found["prediction"], found["mean_nll prediction"], found["cross-validated"]) >= 0.87
    assert found["any check"] <= 0.075
    # Where the teacher only hurts, it hurts least on hard questions, so there mean_nll does rank better than random.
    assert (true_qini_of_mean_nll(world) > 0) == (world == "only-harm")
    assert found["mean_nll wins"] <= 0.075 or world == "only-harm"


def true_qini_of_mean_nll(world):
    file = next(files("none", 1, world, 200_000, 8))
    labelled = file.frame["teacher_correct"].notna().to_numpy()
    return truth.qini(file.frame["mean_nll"].to_numpy()[labelled], file.questions.true_delta[labelled])


@pytest.mark.parametrize("fault", assumptions.CHECKS)
def test_each_fault_is_reported_and_yields_no_discovery(fault):
    rates = assumptions.check_rates(fault, 300, 8, count=8)
    assert rates["raised"] >= 7 / 8
    assert rates["beats random"] <= 1 / 8


def test_intervals_cover_with_twenty_unequal_clusters():
    assert assumptions.cluster_coverage(20, count=200).min() >= 0.9


def test_groups_and_a_gate_of_zero_yield_no_false_claim():
    assert defaults.outcomes(defaults.grouped, 1000, 25).mean().max() <= 0.12
    found = defaults.outcomes(partial(defaults.gate_of_zero, declared=True), 4000, 12).mean()
    assert max(found["effect"], found["wins"]) <= 2 / 12
    assert abs(found["mean"]) < 0.006


@pytest.mark.parametrize(("world", "heldout"), [("no-effect", False), ("card", True)])
def test_a_score_fitted_to_the_deltas_seldom_wins(world, heldout):
    assert defaults.outcomes(partial(defaults.fitted, world=world, k=8, heldout=heldout), 600, 15)["wins"].sum() <= 2


def test_with_no_effect_the_prediction_is_near_zero():
    found = defaults.outcomes(partial(defaults.prediction, world="no-effect"), 300, 25).mean()
    assert max(found["delta"], found["posterior"]) < 0.04


def test_the_corrected_auc_is_nearer_the_true_one():
    error = defaults.outcomes(partial(defaults.auc, world="card", k=8), 2000, 8).mean()
    assert abs(error["probe_strong"]) < 0.08 < 0.15 < abs(error["probe_strong measured"])
    beyond_noise = defaults.outcomes(partial(defaults.auc, world="no-effect", k=8), 8000, 4)["difficulty beyond noise"]
    assert abs(beyond_noise.mean()) < 0.012
