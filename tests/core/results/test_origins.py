import numpy as np
import pytest

from rarscope.core import RarscopeError, analyze, read_table, simulate
from rarscope.core.results.available import not_scored
from tests.core.builders import frame_of, labelled_column, simulated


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
    assert analyze(frame).detector("probe").origin == "student"
    assert analyze(frame).leaderboard.best is None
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


@pytest.mark.parametrize("name", ["probe", "token_entropy", "expected_gain", "student_confidence", "p", "true_gain"])
def test_a_good_probe_wins_under_any_name(name):
    analysis = analyze(simulated(rows=2000, k=8).rename(columns={"probe_strong": name}))
    assert (analysis.leaderboard.best.name, analysis.detector(name).origin) == (name, "unknown")


@pytest.mark.parametrize("name", ["teacher_confidence", "Delta estimate"])
def test_a_name_presets_the_teachers_origin_until_the_user_says_otherwise(name):
    frame = simulated(rows=2000, k=8).rename(columns={"probe_strong": name})
    preset = analyze(frame).detector(name)
    assert (preset.origin, preset.origin_declared, preset.corrected) == ("teacher", False, None)
    assert analyze(frame, origins={name: "independent"}).leaderboard.best.name == name


def test_a_jittered_delta_is_proved_by_its_values_and_the_true_delta_is_not():
    frame = simulated(rows=700, remeasure="none")
    jitter = np.random.default_rng(0).normal(0, 0.05, 700)
    analysis = analyze(frame.assign(clever=frame["delta_rar"] + jitter, perfect=frame["true_delta"]))
    assert [analysis.detector(name).origin for name in ("clever", "perfect")] == ["teacher", "unknown"]


def test_an_independent_score_of_difficulty_must_be_declared_to_win():
    frame = simulated(rows=4000, k=8, world="hard-helped", remeasure="none")
    undeclared = analyze(frame, detectors="difficulty").leaderboard
    assert undeclared.best is None
    assert undeclared.standings[0].hinges_on_origin
    assert analyze(frame, detectors="difficulty", origins={"difficulty": "independent"}).leaderboard.best


def test_the_verdict_names_the_best_detector_that_can_route():
    frame = simulated(rows=6000, world="hard-helped", gate=1.0)
    verdicts = analyze(frame, detectors=["headroom", "probe_weak"]).to_dict()["verdicts"]
    assert (verdicts["best_detector"], verdicts["best_for_routing"]) == ("headroom", "probe_weak")
    assert verdicts["detectors"].index("probe_weak") < verdicts["detectors"].index("headroom")


@pytest.mark.parametrize(
    ("origins", "message"),
    [({"nope": "student"}, "is not a detector"), ({"difficulty": "mine"}, "choose one of"), (["a"], "Map each")],
)
def test_a_bad_origin_is_named(origins, message):
    with pytest.raises(RarscopeError, match=message):
        analyze(simulated(rows=50), origins=origins)


def test_every_numeric_column_is_either_scored_or_listed_with_its_reason():
    frame = simulated(rows=100).assign(seed=range(100), flat=1)
    analysis = analyze(frame)
    why = {column.name: column.why for column in not_scored(analysis._labelled, analysis.detectors)}
    assert set(frame.select_dtypes("number")) <= {*why, *analysis.detectors}
    assert ("setting" in why["seed"], "one value" in why["flat"], "read as delta" in why["delta_rar"]) == (True,) * 3


def test_a_test_of_variance_does_not_overrule_a_declared_origin():
    frame = simulated(rows=4000, world="no-effect", k=8, gate=1.0, remeasure="none")
    frame["nll"] = frame["true_student_rate"] / 2 - frame["student_reward"] + 0.1 * frame["random_score"]
    found = analyze(frame, origins={"nll": "student"}).detector("nll")
    assert (found.origin, found.origin_declared, found.corrected) == ("student", True, None)


def test_where_the_origin_matters_the_prediction_is_a_range_that_holds_the_truth():
    analysis = analyze(simulated(rows=2000, k=4, world="hard-helped", seed=1))
    top = analysis.select("difficulty", fraction=0.3)
    predicted = analysis.to_dict(top)["selection"]["predicted"]
    assert predicted["value"] is None
    assert predicted["low"] < 0 < labelled_column(analysis, "true_delta")[top.members].mean() < predicted["high"]
    assert top.corrected_payoff.above_zero


def test_no_detector_is_best_while_another_could_beat_it_under_one_reading():
    frame = simulated(rows=8000, k=8, world="hard-helped", remeasure="none")
    jitter = np.random.default_rng(0).standard_normal(8000)
    frame["probe"] = frame["true_delta"] + 0.25 * jitter
    names = ["probe", "difficulty"]
    board = analyze(frame, detectors=names, origins={"probe": "independent"}).leaderboard
    assert (board.best, [entry.name for entry in board.contenders()]) == (None, names)
    assert analyze(frame, detectors=names, origins={"*": "independent"}).leaderboard.best.name == "difficulty"


@pytest.mark.parametrize(
    ("kept", "judged_on"), [("all but one", "heldout"), ("random", "heldout"), ("top", "original")]
)
def test_heldout_samples_judge_if_they_are_a_fair_sample(kept, judged_on):
    first = simulated(rows=2000, k=8, remeasure="none").dropna(subset="delta_rar")
    again = {"all but one": first[1:], "random": first[::3], "top": first.nlargest(700, "probe_strong")}[kept]
    rng, rate = np.random.default_rng(0), again["true_student_rate"]
    fresh = again[["id"]].assign(
        student_samples=[rng.random(8) < each for each in rate],
        teacher_samples=[rng.random(8) < each for each in rate + again["true_delta"]],
    )
    assert analyze(read_table(first, remeasured=fresh)).detector("probe_strong").judged_on == judged_on
