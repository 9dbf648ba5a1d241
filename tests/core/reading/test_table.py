"""What a table with one row a question is taken to mean."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarscope.core.reading import SHARED_STEM, Unclear, check_table, cluster_choices, read_frame, with_cluster
from rarscope.core.reading.lists import read_lists
from tests.core.reading.helpers import (
    assert_same,
    automatic,
    codes,
    jsonl_text,
    no_lists,
    read,
    records,
    refusal,
    snapshot,
    without,
)

ROWS = records()
PLAIN = no_lists(ROWS)


def rewards(student, teacher, **options):
    return read([{"student_reward": s, "teacher_reward": t} for s, t in zip(student, teacher, strict=True)], **options)


def test_the_boundary_separates_original_from_held_out():
    table = read('k_original,student_samples,teacher_samples\n4,"[0,0,0,0,0,0,1,1]","[1,1,1,1,0,0,1,1]"\n')
    assert (table.original.delta[0], table.heldout.delta[0]) == (1, 0)
    assert {column.dtype for column in table.original.counts.columns} == {np.dtype(np.int32)}


def test_lists_win_over_pooled_rewards():
    pooled = [row | {"student_reward": np.mean(row["student_samples"])} for row in ROWS]
    assert_same(read(pooled), read(ROWS), notices=["rewards_disagree"])


def test_rewards_win_over_a_delta_of_the_wrong_sign():
    flipped = [row | {"delta_rar": row["delta_rar"] and -row["delta_rar"]} for row in PLAIN]
    assert_same(read(flipped), read(PLAIN), notices=["delta_disagrees"])


def test_later_samples_on_one_side_are_not_held_out():
    table = read([row | {"student_samples": row["student_samples"][:32]} for row in ROWS])
    assert_same(table, read(ROWS), heldout=None, samples=snapshot(table)["samples"], notices=["one_sided_heldout"])
    assert "half" in table.notices[0].message


def test_counts_with_k_equal_rewards():
    counted = [
        row
        | {f"{side}_correct": row[f"{side}_reward"] and row[f"{side}_reward"] * 32 for side in ("student", "teacher")}
        for row in PLAIN
    ]
    counted = without(counted, "student_reward", "teacher_reward", "k_original")
    assert_same(read(counted, k=32), read(PLAIN))
    assert_same(read([row | {"k": 32} for row in counted]), read(PLAIN))
    assert "out of how many" in refusal(counted)
    assert "more than this row's k" in refusal(counted, k=16)


def test_k_original_is_preferred_to_a_k_that_counts_later_samples():
    assert_same(read([row | {"k": 64} for row in PLAIN]), read(PLAIN))


@pytest.mark.parametrize(("student_k", "teacher_k"), [(1, 1), (3, 3), (10, 10), (32, 32), (50, 50), (32, 8)])
@pytest.mark.parametrize("decimals", [3, 16])
def test_k_is_inferred_from_the_lattice(student_k, teacher_k, decimals):
    rng = np.random.default_rng(1)
    student, teacher = (rng.integers(0, k + 1, 200) for k in (student_k, teacher_k))
    table = rewards(np.round(student / student_k, decimals), np.round(teacher / teacher_k, decimals))
    assert table.k_inferred
    expected = [student.tolist(), [student_k] * 200, teacher.tolist(), [teacher_k] * 200]
    assert [column.tolist() for column in table.original.counts.columns] == expected


@pytest.mark.parametrize("rows", [3, 8, 500])
@pytest.mark.parametrize("decimals", [2, 3, 16])
def test_graded_rewards_get_no_counts(rows, decimals):
    student, teacher = np.random.default_rng(rows).random((2, rows)).round(decimals)
    table = rewards(student, teacher)
    assert table.original.counts is None
    assert "--k" in table.no_counts_reason
    assert table.original.delta == pytest.approx(teacher - student)


def test_a_mixture_of_ks_is_not_taken_for_the_largest():
    rng = np.random.default_rng(2)
    k = np.where(np.arange(400) < 60, 64, 32)
    assert rewards(rng.integers(0, k) / k, rng.integers(0, k) / k).original.counts is None


def test_a_k_that_does_not_fit_is_reported():
    table = read(without(PLAIN, "k_original"), k=10)
    assert table.original.counts is None
    assert set(codes(table)) == {"off_lattice"}
    assert "k is 0" in refusal(PLAIN, k=0)


@pytest.mark.parametrize("rows", [ROWS, PLAIN, without(PLAIN, "k_original"), [{"delta": 0.16}]], ids=range(4))
def test_rewards_said_to_be_scores_get_no_counts(rows):
    table = read(rows, k="none")
    assert (table.original.counts, table.student_samples, table.k_inferred) == (None, None, False)
    assert table.heldout is None or table.heldout.counts is None
    assert "You said" in table.no_counts_reason
    np.testing.assert_array_equal(table.original.delta, np.array([row.get("delta_rar", 0.16) for row in rows], float))


def test_half_credit_is_not_twice_the_samples():
    student, teacher = np.random.default_rng(0).integers(0, 3, (2, 100)) / 2
    assert "half credit" in rewards(student, teacher).no_counts_reason
    assert rewards(student, teacher, k=2).original.counts.student.tolist() == (2 * student).tolist()
    assert read([{"student_reward": 0.125, "teacher_reward": 0.5, "k": 4}]).original.counts is None


def test_graded_lists_give_means():
    table = read('k_original,student_samples,teacher_samples\n2,"[0.5,0,1]","[1,0.5,0.25]"\n')
    assert (table.original.delta[0], table.heldout.delta[0], table.original.counts) == (0.5, -0.75, None)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["0", "1", "0.0", "1.0", "1.", "0.1", "1.1", "0.01", "10", "11"]), min_size=1, max_size=4)
)
def test_a_written_list_holds_the_numbers_that_python_reads_in_it(items):
    found = read_lists(pd.Series(["[1, 0]", f"[{', '.join(items)}]"], dtype="str"))
    assert (found.values.tolist(), found.lengths.tolist()) == ([1, 0, *map(float, items)], [2, len(items)])


def test_a_tenth_of_credit_is_not_two_grades():
    table = read('student_samples,teacher_samples\n"[1.0, 0.0]","[1.0, 1.0]"\n"[0.1, 0.1]","[1.0, 0.1]"\n')
    assert (table.original.student.tolist(), table.original.teacher.tolist()) == ([0.5, 0.1], [1, 0.55])


def test_lists_under_another_name_beside_no_reward_are_not_grades():
    assert read('id,student_correct,teacher_correct,k,student_marks\nq1,1,2,2,"[0,0]"\n').original.delta[0] == 0.5


def test_a_delta_and_a_score_are_enough():
    table = read("delta,score\n0.16,1\n-0.03,2\n", k=32)
    assert table.original.delta.tolist() == [5 / 32, -1 / 32]
    assert automatic(table) == ["score"]
    assert "deltas only" in table.no_counts_reason


def test_a_skipped_row_is_never_a_zero():
    filled = [row | {"teacher_reward": 0, "delta_rar": 0} if row["skipped_reason"] else row for row in PLAIN]
    assert_same(read(filled), read(PLAIN), notices=["skipped_with_values"])
    unmarked = without([row | {"teacher_reward": row["teacher_reward"] or 0} for row in ROWS], "skipped_reason")
    assert_same(read(unmarked), read(ROWS), notices=["zero_filled"])


def test_every_row_skipped_names_the_cause():
    assert "'skipped_reason' is set on all" in refusal([row | {"skipped_reason": "timeout"} for row in ROWS])
    assert "Every row" in refusal("student_reward,teacher_reward\n1,\n0.5,\n")


def test_the_gate_is_stated_inferred_or_lowered():
    top = max(row["student_reward"] for row in ROWS if not row["skipped_reason"])
    assert snapshot(read(ROWS))["gate"] == (top, True)
    assert_same(read([row | {"gate": 0.76} for row in ROWS]), read(ROWS), gate=(0.76, False))
    assert_same(read([row | {"gate": 0.25} for row in ROWS]), read(ROWS), notices=["gate_mismatch"])
    assert read(ROWS, gate=0.5).labelled.tolist() == [row["student_reward"] <= 0.5 for row in ROWS]


def test_a_row_skipped_for_an_error_does_not_hide_the_gate():
    failed = dict.fromkeys(ROWS[0]) | {"id": "x", "student_reward": 0, "skipped_reason": "teacher_error"}
    table = read([*ROWS, failed])
    assert table.gate == read(ROWS).gate
    assert codes(table) == ["unexplained_skips"]


def test_unknown_columns_are_asked_for_and_can_be_given():
    renamed = [{"n": row["id"], "before": row["student_reward"], "after": row["teacher_reward"]} for row in ROWS]
    with pytest.raises(Unclear) as asked:
        read(renamed, columns={"id": "n"})
    assert [offer.flags for offer in asked.value.offers] == [("--pair", "before", "after")]
    assert asked.value.reading.preview["n"][0] == "000"
    table = read(renamed, columns={"id": "n", "student_reward": "Before", "teacher_reward": "after"})
    assert snapshot(table)["original"] == snapshot(read(ROWS))["original"]
    assert "no column 'gain'" in refusal(renamed, columns={"delta": "gain"})
    assert "no role 'gain'" in refusal(renamed, columns={"gain": "after"})


def test_a_role_can_be_switched_off():
    assert_same(read(ROWS, columns={"student_samples": None, "teacher_samples": ""}), read(PLAIN))


def test_two_equally_good_columns_are_ambiguous():
    assert "could be student_reward" in refusal("student_acc,student_accuracy,teacher_acc\n0,1,1\n")


@pytest.mark.parametrize("answers", [["True", "Unknown"], ["True", "False"], [18, 20]])
@pytest.mark.parametrize("write", [list, jsonl_text])
def test_lists_of_answers_are_not_grades(answers, write):
    rows = [row | {"student_samples": answers, "student_capped": [False] * 32} for row in PLAIN]
    assert_same(read(write(rows)), read(PLAIN), notices=["unread_samples"])


def test_which_columns_are_detectors():
    names = "entropy rewrite_tokens theory_id seed n_samples teacher_tokens delta_se fisher_p posterior_delta"
    names += " true_delta true_student_rate label headroom"
    rows = [
        row | dict.fromkeys(names.split(), place) | {"flag": place % 2 == 0, "constant": 3, "task": "a"}
        for place, row in enumerate(without(ROWS, "tokens"))
    ]
    table = read(rows)
    set_aside = {"theory_id", "seed", "n_samples", "true_delta", "true_student_rate", "label"}
    assert automatic(table) == [
        *(n for n in names.split() if n not in set_aside),
        "flag",
        "uncertainty",
        "question_length",
    ]
    assert not table.detectors["headroom"].built_in
    assert table.detectors["rewrite_tokens"].needs_rewrite
    assert {"constant", "theory_id", "student_reward", "true_delta"} <= table.detectors.keys()
    leaking = {name for name, detector in table.detectors.items() if detector.origin == "teacher"}
    assert leaking == {"teacher_reward", "delta_rar", "teacher_tokens", "delta_se"}


def test_built_in_detectors_use_the_original_samples():
    table = read([row | {"rewrite": None if row["skipped_reason"] else "é" * 3} for row in ROWS])
    student = np.array([row["student_reward"] for row in ROWS])
    assert table.detectors["headroom"].scores.tolist() == (1 - student).tolist()
    assert table.detectors["uncertainty"].scores.tolist() == (student * (1 - student)).tolist()
    np.testing.assert_array_equal(table.detectors["rewrite_length"].scores, np.where(table.labelled, 3, np.nan))


def test_simulated_needs_every_row():
    assert read([row | {"simulated": True} for row in ROWS]).simulated
    assert not read([row | {"simulated": row["id"] != "003"} for row in ROWS]).simulated


def test_a_given_cluster_ignores_row_order():
    theories = ["b", None, "a", "b", None]
    rows = [{"id": f"q{place}", "delta": 0.5, "theory_id": theory} for place, theory in enumerate(theories)]
    table = read(rows)
    assert (table.cluster, cluster_choices(table)) == (None, ["theory_id"])
    assert with_cluster(table, "theory_id").cluster.tolist() == [1, 2, 0, 1, 3]
    assert read(rows[::-1], cluster="theory_id").cluster.tolist() == [3, 1, 0, 2, 1]
    assert "no column 'book'" in refusal(rows, cluster="book")


def test_many_groups_are_clustered_by_default_and_a_handful_are_not():
    def rows(groups):
        return [{"id": f"q{n}", "delta": 0.5, "context": f"c{n % groups}"} for n in range(60)]

    table = read(rows(20))
    assert (table.cluster_column, table.cluster_found, len(set(table.cluster))) == ("context", True, 20)
    assert not read(rows(20), cluster="context").cluster_found
    assert read(rows(20), cluster="none").cluster is None
    assert read(rows(20), where={"context": ["c1", "c2"]}).cluster is None
    assert read(rows(5)).cluster is None


def test_a_shared_stem_recovers_real_theories(real_data):
    questions = read_frame(real_data / "proofwriter_questions.csv")
    joined = questions["theory"] + " " + questions["question"] + "\nAnswer True, False or Unknown."
    table = read([{"question": text, "delta": 0} for text in joined])
    assert table.suggested_cluster == SHARED_STEM
    clusters = with_cluster(table, SHARED_STEM).cluster
    assert len(set(zip(clusters, questions["theory"], strict=True))) == len(set(clusters)) == 345


def test_a_prompt_template_is_not_a_passage():
    template = "Think step by step about the problem below. " * 5
    assert (
        read([{"question": f"{template}\nWhat is {n} + {n}?", "delta": 0} for n in range(30)]).suggested_cluster is None
    )


def statuses(rows):
    return [check.status for check in check_table(read(rows))]


def test_checks_pass_warn_and_say_what_they_need():
    tokens = {"student_tokens": [400] * 32, "teacher_tokens": [440] * 32, "teacher_capped": [False] * 32}
    sound = [row | tokens | {"rewrite": "Put another way"} for row in ROWS]
    assert statuses(sound) == ["ok"] * 7
    assert statuses("delta\n0.5\n") == ["skipped"] * 7
    first = next(row for row in sound if not row["skipped_reason"])
    faults = [
        {"delta_rar": -1},
        {"teacher_reward": 1 - round(first["teacher_reward"])},
        {"skipped_reason": "timeout"},
        {"id": "039"},
        {"rewrite": r"So \boxed{True}"},
        {"teacher_tokens": [6] * 900},
        {"teacher_capped": [True] * 32},
    ]
    for place, fault in enumerate(faults):
        found = statuses([row | fault if row is first else row for row in sound])
        assert found == ["warning" if other == place else "ok" for other in range(7)]


def test_answer_lengths_come_from_texts_where_tokens_are_absent():
    checks = check_table(read([row | {"teacher_texts": ["True", "It's so"]} for row in ROWS]))
    assert "80 of 80 have fewer than 80" in checks[5].message


def test_an_accent_adds_nothing_to_a_length_however_it_is_stored():
    questions = ["caf\u00e9", "cafe\u0301", "\u1112\u1161\u11ab", None, "tea"]
    table = read([{"id": row, "delta": 0.5, "question": text} for row, text in enumerate(questions)])
    np.testing.assert_array_equal(table.detectors["question_length"].scores, [4, 4, 1, np.nan, 3])


@pytest.mark.parametrize("pair", [("base_samples", "cot_samples"), ("base", "cot")])
def test_a_condition_takes_its_texts_and_endings_to_its_side(pair):
    row = {"base_samples": [0, 1], "cot_samples": [1, 0], "cot_texts": ["Yes.", "Well,"], "cot_capped": [0, 1]}
    for side, order in (("teacher", pair), ("student", pair[::-1])):
        table = read([{"id": "a"} | row, {"id": "b"} | row], pair=order)
        assert next(table.texts(np.array([1])))[f"{side}_texts"] == ["Yes.", "Well,"]
        assert [name for name in table.frame if name.endswith("_capped")] == ["cot_capped", f"{side}_capped"]
