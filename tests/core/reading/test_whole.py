"""Three or more conditions open whole, in every shape, and give the same figures."""

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, compare, read_table
from tests.core.conditions_builders import NAMES, codes, drawn_grades, long_frame

GRADES = drawn_grades(40)
LONG = long_frame(GRADES)
REWARDS = GRADES.mean(axis=2)


def figures(comparison):
    found = comparison.to_dict()
    return {key: found[key] for key in ("conditions", "pairs", "best", "best_per_question", "correlations")}


def wide(values=None, suffix=""):
    if values is None:
        return LONG.pivot(index="id", columns="condition", values="correct").reset_index()
    return pd.DataFrame({"id": LONG["id"].unique(), **{n + suffix: v for n, v in zip(NAMES, values, strict=True)}})


def write_runs(folder, frame=LONG):
    for name, run in frame.groupby("condition"):
        run.drop(columns="condition").to_csv(folder / f"{name}.csv", index=False)
    return folder


SHAPES = {
    "a column called model": lambda folder: compare(LONG.rename(columns={"condition": "model"})),
    "a column called prompt": lambda folder: compare(LONG.rename(columns={"condition": "prompt"})),
    "a row a sample": lambda folder: compare(LONG.assign(correct=GRADES.reshape(-1, 4).tolist()).explode("correct")),
    "rewards and k": lambda folder: compare(LONG.assign(correct=REWARDS.ravel(), k=4)),
    "rows in another order": lambda folder: compare(LONG.sample(frac=1, random_state=0), conditions=NAMES),
    "a column of lists each": lambda folder: compare(wide().iloc[::-1]),
    "a column of rewards each": lambda folder: compare(wide(REWARDS).assign(probe=np.sin(np.arange(40)) ** 2), k=4),
    "named after the conditions": lambda folder: compare(wide(REWARDS, "_acc"), conditions=NAMES, k=4),
    "a run each": lambda folder: compare(write_runs(folder)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_figures(shape, tmp_path):
    found = SHAPES[shape](tmp_path)
    assert figures(found) == figures(compare(LONG))
    assert [found.accuracies[name].accuracy.value for name in NAMES] == pytest.approx(REWARDS.mean(axis=1))
    table = found.table("steps", "bare")
    order = np.argsort(table.column("id").to_numpy())
    assert table.original.delta[order] == pytest.approx(REWARDS[0] - REWARDS[2])
    assert table.detectors["accuracy_of_hint"].scores[order] == pytest.approx(REWARDS[1])


def test_a_preset_is_reported():
    assert "conditions_preset" in codes(compare(LONG.rename(columns={"condition": "model"})))
    assert "conditions_preset" in codes(compare(wide()))
    assert "conditions_preset" not in codes(compare(LONG)) | codes(compare(wide(), conditions=NAMES))


def test_runs_whose_ids_are_shuffled_are_lined_up_by_their_questions(tmp_path):
    frame = long_frame(GRADES, question=[f"What is {row} squared?" for row in range(40)])
    frame.loc[frame["condition"] == "steps", "id"] = frame["id"].unique()[::-1]
    found = compare(write_runs(tmp_path, frame))
    assert figures(found) == figures(compare(LONG))
    assert "runs_mismatched" in codes(found)


def test_the_other_conditions_are_independent_detectors_unless_they_share_samples():
    found = read_table(LONG, pair=("bare", "hint")).detectors["accuracy_of_steps"]
    assert (found.origin, found.built_in, found.needs_answer, found.automatic) == ("independent", True, True, True)
    copied = long_frame(drawn_grades(300)[[0, 1, 1]])
    assert read_table(copied, pair=("bare", "hint")).detectors["accuracy_of_steps"].origin == "teacher"
    assert read_table(copied, pair=("hint", "bare")).detectors["accuracy_of_steps"].origin == "student"


def test_a_detector_has_no_score_where_its_condition_lacks_the_question():
    scores = read_table(LONG.iloc[:-5], pair=("bare", "hint")).detectors["accuracy_of_steps"].scores
    np.testing.assert_allclose(scores, [*REWARDS[2, :-5], *[np.nan] * 5])


def test_two_conditions_stay_a_pair_even_with_a_misspelling_or_a_flag_column():
    two = LONG[LONG["condition"] != "steps"]
    misspelt = pd.concat([two, LONG.tail(1).assign(condition="hnit")])
    flagged = wide(GRADES[:, :, 0]).rename(columns={"steps": "is_hard"})
    assert [read_table(frame, pair=NAMES[:2]).conditions for frame in (two, misspelt, flagged)] == [None] * 3
    with pytest.raises(RarscopeError, match="needs three or more"):
        compare(two.replace({"bare": "student", "hint": "teacher"}))


def test_a_table_needs_its_pair_named():
    with pytest.raises(RarscopeError, match="--pair bare hint"):
        read_table(LONG)


def test_a_fault_in_a_third_condition_stops_the_comparison_but_not_the_pair():
    broken = LONG.assign(correct=[*LONG["correct"][:-1], "[1, 0, oops]"])
    with pytest.raises(RarscopeError, match="oops"):
        compare(broken)
    assert "conditions_unread" in {notice.code for notice in read_table(broken, pair=NAMES[:2]).notices}
    assert not read_table(LONG, pair=NAMES[:2]).notices


@pytest.mark.parametrize(
    ("frame", "conditions", "message"),
    [
        (LONG, ["bare", "hint"], "three or more"),
        (LONG, ["bare", "hint", "stops"], "no condition 'stops'"),
        (wide(), ["bare", "hint", "stops"], "no results for 'stops'"),
        (pd.DataFrame({"id": 1, "condition": np.arange(101), "correct": 1}), None, "the limit is 100"),
    ],
)
def test_a_bad_list_of_conditions_is_named(frame, conditions, message):
    with pytest.raises(RarscopeError, match=message):
        compare(frame, conditions=conditions)


def test_later_samples_come_from_the_lists_or_from_a_second_file():
    later = drawn_grades(40, seed=1)
    in_lists = compare(long_frame(np.concatenate([GRADES, later], axis=2), k_original=4))
    assert in_lists.best_per_question.n_heldout == 40
    assert figures(compare(LONG, remeasured=long_frame(later))) == figures(in_lists)
    with pytest.raises(RarscopeError, match="copy"):
        compare(LONG, remeasured=LONG)


def test_a_skipped_row_is_not_a_wrong_answer():
    frame = LONG.assign(skipped_reason=[None] * 119 + ["timeout"], correct=[*LONG["correct"][:-1], "[0, 0, 0, 0]"])
    assert figures(compare(frame)) == figures(compare(LONG.iloc[:-1]))


def test_a_student_and_a_teacher_can_be_two_of_the_conditions():
    frame = wide(REWARDS, "_reward").rename(columns={"bare_reward": "student_reward", "hint_reward": "teacher_reward"})
    found = compare(frame, conditions=("student", "teacher", "steps"), k=4)
    assert [found.accuracies[name].accuracy.value for name in found.names] == pytest.approx(REWARDS.mean(axis=1))
    assert found.table("steps", "student").original.delta == pytest.approx(REWARDS[0] - REWARDS[2])
    assert read_table(frame).conditions is None


def test_three_runs_may_lie_in_two_folders(tmp_path):
    (tmp_path / "later").mkdir()
    write_runs(tmp_path)
    moved = (tmp_path / "steps.csv").rename(tmp_path / "later" / "steps.csv")
    assert figures(compare([tmp_path / "bare.csv", tmp_path / "hint.csv", moved])) == figures(compare(LONG))


@pytest.mark.parametrize("name", ["rephrased", "prompt", "top_k", "few_shot (k=5)", "temperature_0.7", "second_run"])
def test_a_column_of_grades_is_a_condition_whatever_its_name(name):
    found, expected = figures(compare(wide().rename(columns={"steps": name}))), figures(compare(wide()))
    assert found["conditions"].keys() == {"bare", "hint", name}
    assert found["conditions"][name] == expected["conditions"]["steps"]


def test_fresh_samples_of_one_column_do_not_depend_on_the_gaps_in_another():
    first, later = wide(), wide([list(map(str, each.tolist())) for each in drawn_grades(40, k=3, seed=1)])
    for frame in (first, later):
        frame.loc[:9, "hint"] = None
    table = read_table(first, remeasured=later, pair=("bare", "steps"))
    assert "no_original_samples" not in codes(compare(first, remeasured=later))
    assert np.isnan(table.conditions.later).sum(axis=1).tolist() == [0, 10, 0]


def test_a_first_condition_that_shares_no_question_does_not_stop_the_others():
    apart = LONG.assign(id=LONG["id"] + np.where(LONG["condition"] == "bare", "x", ""))
    assert compare(apart).usual_pair == ("hint", "steps")


def test_a_column_of_prompt_styles_holds_the_conditions_though_their_k_differs():
    samples = LONG.assign(correct=GRADES.reshape(-1, 4).tolist()).explode("correct").astype({"correct": int})
    fewer = samples[(samples["condition"] != "hint") | (np.arange(len(samples)) % 4 == 0)]
    assert figures(compare(fewer.rename(columns={"condition": "prompt_style"}))) == figures(compare(fewer))
